"""What a model learns of its training clips beside the classes: how sure it may be, how long an
action lasts, and how much moves in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfhodg._channels import Pass
from mfhodg.evaluation._metrics import BACKGROUND
from mfhodg.pipeline._inputs import Inputs
from mfhodg.pipeline._labels import Labels

SHARPNESSES = np.geomspace(0.05, 100, 200)


@dataclass(frozen=True)
class Calibration:
    """A model file holds these fields as JSON. One that it lacks takes its default.

    Attributes:
        sharpness: The factor on scores before their softmax.
        clip_frames: The median training clip's ticks, which set a timeline's window.
        points_per_frame: Its descriptors of motion a tick, which set what counts as quiet.
    """

    sharpness: float = 1.0
    clip_frames: float = 0.0
    points_per_frame: float = 0.0


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis. SciPy's would add a tenth of a second to every command's start."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def ruler_of(passes: Sequence[Pass]) -> Pass:
    """The pass whose ticks a model's windows count in: RGB's, if it reads that."""
    return next((one for one in passes if one.stream == "rgb"), passes[0])


def calibrate(
    inputs: Inputs,
    passes: Sequence[Pass],
    labels: Labels,
    clips: np.ndarray,
    *,
    points: np.ndarray | None = None,
    sharpness: float = 1.0,
) -> Calibration:
    """From the training `clips`. `points` has every clip's count of descriptors of motion."""
    actions = clips[labels.classes[labels.codes[clips]].astype(str) != BACKGROUND]
    ruler = ruler_of(passes)
    ticks = np.array([inputs.placements[clip].read(ruler)[1].ticks for clip in actions])
    per_tick = 0.0 if points is None else float(np.median(points[actions] / ticks))
    return Calibration(sharpness, float(np.median(ticks)), per_tick)


def best_sharpness(held_out: np.ndarray, targets: np.ndarray) -> float:
    """The factor on (clips, classes) scores whose softmax best predicts the `targets` of ±1."""
    # As in Platt's method, the labels are doubted a little, so that the factor stays finite.
    doubt = 1 / (len(held_out) + 2)
    wanted = (targets > 0) * (1 - doubt) + doubt / targets.shape[1]
    fits = [(wanted * np.log(softmax(f * held_out) + 1e-300)).sum() for f in SHARPNESSES]
    return float(SHARPNESSES[np.argmax(fits)])
