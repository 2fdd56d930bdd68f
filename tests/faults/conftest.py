import shutil
from functools import cache

import pytest

from mfhodg.datasets.frames._writing import write_video
from tests.commands import run
from tests.faults.own_data import QUICK, footage


@pytest.fixture(autouse=True)
def home(tmp_path, manifest, monkeypatch):
    """An empty working folder, but for a link `clips` to the generated clips, which must stay."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clips").symlink_to(manifest.parent)
    return tmp_path


@pytest.fixture
def own(home, manifest):
    """A copy of the generated clips that may be spoilt."""
    return shutil.copytree(manifest.parent, home / "own")


@pytest.fixture(scope="session")
def model_of(manifest, tmp_path_factory):
    """Gives the file of a small model for a desc."""

    @cache
    def train(desc):
        path = tmp_path_factory.mktemp("model") / "model.npz"
        run("train", manifest, "-o", path, *QUICK, "--desc", desc, "--set", "protocol.folds=2")
        return path

    return train


@pytest.fixture(scope="session")
def model(model_of):
    return model_of("hof")


@pytest.fixture(scope="session")
def sessions(tmp_path_factory):
    """Four people's videos of 6 s: wipe, chop, stir, wipe, chop and stir for a second each."""
    folder = tmp_path_factory.mktemp("sessions")
    script = [(second % 3, 30) for second in range(6)]
    return [write_video(folder / f"{n}.avi", footage(script, n)[0]) for n in range(4)]
