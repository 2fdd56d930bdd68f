import os
from pathlib import Path

import numpy as np
import pytest

from mfhodg import ActionClassifier
from mfhodg.datasets import custom
from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.frames._writing import write_video

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings, which is no part of the repository."""
    if not SHARED.is_dir():
        pytest.skip("needs the real recordings in ../shared/data")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MFHODG_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Generated RGB-D clips: six people wipe, chop and stir."""
    folder = tmp_path_factory.mktemp("clips")
    custom.write_demo(folder, seed=0)
    return folder / "clips.csv"


@pytest.fixture(scope="session")
def examples(manifest):
    return custom.load(manifest, custom.Protocol()).examples


@pytest.fixture(scope="session")
def classifier(examples):
    """The default model, which has not seen person 6."""
    taught = [e for e in examples if e.group != "p6"]
    columns = zip(*((e.clip, e.label, e.group) for e in taught), strict=True)
    return ActionClassifier(n_jobs=1).fit(*columns)


@pytest.fixture(scope="session")
def untrimmed(tmp_path_factory):
    """RGB and depth files: rest, chop from frame 40, wipe from 100, rest from 160 to 210."""
    folder, script = (
        tmp_path_factory.mktemp("untrimmed"),
        [(None, 40), (1, 60), (0, 60), (None, 50)],
    )
    rgb, depth = zip(*film(script, np.random.default_rng(7)), strict=True)
    np.save(folder / "depth.npy", depth)
    return write_video(folder / "rgb.avi", rgb), folder / "depth.npy"
