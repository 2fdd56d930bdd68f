"""The task "classify": trimmed clips in, mAP and fps out."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from mfhodg.benchmarks.report._results import CLASSIFICATION_FILES, parts_of, write_classification
from mfhodg.benchmarks.tasks._outcome import Outcome, Setup, joined
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation._evaluation import Evaluation, side_of
from mfhodg.evaluation._fps import frames_per_second
from mfhodg.export._canvas import Canvas
from mfhodg.runtime._runner import Runner

RECIPE = "paper"
FILES = CLASSIFICATION_FILES
STRIP_FRAMES = 6
STRIP_PX = 96


def prepare(dataset: Dataset) -> Dataset:
    return dataset


def evaluate(dataset: Dataset, setup: Setup, runner: Runner) -> Outcome:
    evaluation = setup.evaluation(dataset, runner)
    parts = dict.fromkeys(part for desc in setup.descs for part in parts_of(desc, setup.descs))
    shown = pd.concat([evaluation.scores(desc) for desc in setup.descs])
    hidden = [evaluation.scores(part) for part in parts if part not in setup.descs]
    tables = {
        "scores": side_of(shown, "test"),
        "scores_parts": side_of(pd.concat([shown[:0], *hidden]), "test"),
        "scores_val": side_of(shown, "val"),
        "fps": frames_per_second(evaluation, setup.descs),
    }
    outcome = Outcome.of(evaluation, setup, tables)
    if setup.frames:
        outcome.strips = partial(_strip, evaluation)
    return outcome


def _strip(evaluation: Evaluation, name: str) -> np.ndarray:
    """(H, W, 3): some of a clip's frames, side by side."""
    inputs = evaluation.inputs
    index = [example.name for example in evaluation.dataset.examples].index(name)
    reading = min(inputs.passes, key=lambda one: one.stream == "features")
    reel, stretch = inputs.placements[index].read(reading)
    ticks = np.linspace(stretch.start, stretch.end - 1, STRIP_FRAMES)
    wanted = set(np.searchsorted(reel.pace.positions, ticks).tolist())
    canvas = Canvas(reel, inputs.recipe)
    size = round(STRIP_PX * canvas.size[0] / canvas.size[1]), STRIP_PX
    images: list[np.ndarray] = [np.zeros((STRIP_PX, 1, 3), np.uint8)]
    if reading.stream != "features":
        with closing(reel.pictures(min(wanted), wanted.__contains__)) as pictures:
            for _, (_, picture) in zip(wanted, pictures, strict=False):
                image = (
                    picture.colour() if picture.colour and not reel.depth else canvas.blank(picture)
                )
                images.append(cv2.resize(image, size, interpolation=cv2.INTER_AREA))
    return np.hstack(images)


def write(folder: Path, outcomes: list[Outcome], record: dict[str, Any]) -> str:
    return write_classification(folder, joined(outcomes), record, strips=outcomes[0].strips)
