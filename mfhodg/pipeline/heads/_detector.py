"""What a model knows of how its actions unfold, and what makes one of them a detection."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from mfhodg.pipeline._pooling import Encoder
from mfhodg.runtime._arrays import Arrays, prefixed, under

PARTS = 3  # of an action: its beginning, middle and end
STORED_TYPE = np.float16  # of the matrices, which would otherwise be most of a model's file


@dataclass(frozen=True, eq=False)
class Detector:
    """Evidence for each part of each class, linear in the pooled vectors of a short window.

    Evidence is 0 for an average window, and about 1 for a copy of a training clip's part.

    Attributes:
        matrices: By channel, (D, classes * parts).
        biases: (classes, parts).
        thresholds: (classes,): the mean evidence that a detection needs.
        span_ticks: (classes,): how long a typical take lasts, without its rest.
        steadiness: (classes,): from 0 if its parts have nothing in common, to 1 if they are alike.
        ordered: (classes,): whether its parts are known to differ, so that repeats need no lull.
        holds: (classes,): whether it stands still on the way.
        sharpness: The factor on evidence whose softmax gives probabilities.
        full_motion: The share of the picture that changes while an action is surely going on.
        window_ticks: The window's length.
        fps: The training clips' ticks a second.
        shape: Their pictures' height and width.
    """

    matrices: Mapping[str, np.ndarray]
    biases: np.ndarray
    thresholds: np.ndarray
    span_ticks: np.ndarray
    steadiness: np.ndarray
    ordered: np.ndarray
    holds: np.ndarray
    sharpness: float
    full_motion: float
    window_ticks: float
    fps: float
    shape: np.ndarray

    def to_arrays(self) -> Arrays:
        plain = {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)[1:]}
        matrices = {channel: own.astype(STORED_TYPE) for channel, own in self.matrices.items()}
        return plain | prefixed("matrices", matrices)

    @classmethod
    def from_arrays(cls, arrays: Arrays, encoders: Mapping[str, Encoder], classes: int) -> Self:
        """Raises `KeyError`, `TypeError` or `ValueError` if the arrays do not fit."""
        values: dict[str, Any] = {"shape": arrays["shape"].reshape(2)}
        for name in ("thresholds", "span_ticks", "steadiness", "ordered", "holds"):
            values[name] = arrays[name].reshape(classes)
        for name in ("sharpness", "full_motion", "window_ticks", "fps"):
            values[name] = float(arrays[name])
        stored = under("matrices", arrays)
        matrices = {
            channel: stored[channel].reshape(encoder.length, classes * PARTS).astype(np.float32)
            for channel, encoder in encoders.items()
        }
        return cls(matrices, arrays["biases"].reshape(classes, PARTS), **values)
