"""The speed benchmark's rows for a second core: each beside the same work on one."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
from joblib import cpu_count

from mfhodg._classifier import ActionClassifier
from mfhodg.benchmarks.speed._footage import CLASSES, Footage
from mfhodg.benchmarks.speed._work import Work, Yardstick
from mfhodg.cli.main import main
from mfhodg.datasets.frames._sources import probe

GOAL = 0.6
DATASET_CLIPS = 24
SEGMENTS = 30


def _beside_one_core(
    name: str, run: Callable[[int], None], frames: int, goal: float = GOAL
) -> Work:
    alone = Yardstick("the same on one core", partial(run, 1), frames)
    on_two = partial(run, 2)
    return Work(f"two cores: {name}", on_two, frames, alone, goal, repeats=3, in_process=False)


def _command(footage: Footage, words: list[str | Path], jobs: int) -> None:
    """With an empty cache and an empty folder, which stand in `words` as CACHE and OUT."""
    with tempfile.TemporaryDirectory(dir=footage.scratch) as folder, redirect_stdout(StringIO()):
        fresh = {"CACHE": f"{folder}/cache", "OUT": f"{folder}/out"}
        arguments = [fresh.get(str(word), str(word)) for word in words]
        main([*arguments, "--jobs", str(jobs)], standalone_mode=False)


def _manifest(path: Path, recordings: dict[Path, str]) -> Path:
    """Each recording in equal segments, with its split if it has one."""
    lines = ["rgb,label,start_frame,end_frame,split"]
    for video, split in recordings.items():
        edges = np.linspace(0, probe(video, depth=False).frames, SEGMENTS + 1).astype(int)
        for k in range(SEGMENTS):
            lines.append(f"{video.name},class{k % CLASSES},{edges[k]},{edges[k + 1]},{split}")
    path.write_text("\n".join(lines))
    return path


def cores(footage: Footage) -> Iterator[Work]:
    if cpu_count() < 2:
        return
    video = footage.long()
    frames = probe(video, depth=False).frames
    model = footage.scratch / "model.npz"
    footage.model("mf").save(model)
    one = _manifest(footage.scratch / "one.csv", {video: ""})
    two = _manifest(footage.scratch / "two.csv", {footage.training(): "train", video: "test"})
    fresh: list[str | Path] = ["--cache", "CACHE", "--out", "OUT"]
    commands: dict[str, list[str | Path]] = {
        "predict": ["predict", model, video, *fresh],
        "timeline": ["predict", model, video, "--timeline", *fresh],
        "features": ["features", two, *fresh],
        "extract": ["extract", video, "--out", "OUT"],
        "a benchmark of one recording": ["benchmark", "custom", "--root", one, *fresh],
    }
    for name, words in commands.items():
        yield _beside_one_core(name, partial(_command, footage, words), frames)
    source = footage.training()
    copies = [shutil.copy(source, footage.scratch / f"{k}.avi") for k in range(DATASET_CLIPS)]

    def train(jobs: int) -> None:
        with tempfile.TemporaryDirectory(dir=footage.scratch) as cache:
            classifier = ActionClassifier("mf", "paper", n_jobs=jobs, cache=cache)
            classifier.fit(copies, np.arange(len(copies)) % 2)

    yield _beside_one_core("training on many clips", train, len(copies) * len(footage.luma), 0.56)
