"""One field of true motion per displayed frame, from any stream."""

from dataclasses import dataclass

import numpy as np

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._depth import still_flicker
from mfhodg.datasets.motion._estimator import VectorEstimator
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._vectors import BLOCK_PX, bridge, field_of
from mfhodg.datasets.motion._view import WorkingView

MIN_KNOWN_SHARE = 0.1  # a P-frame with fewer vectors is an I-frame in all but name
MAX_BRIDGED_FRAMES = 2
QUANTISER, DEPTH_QUANTISER = 3, 10  # depth levels are steep, and coding their noise only costs time


@dataclass(slots=True)
class MotionField:
    """The motion of each 8 px block since the frame before.

    `flow_px` is (rows, cols, 2) float32: x and y in pixels per frame, the way things move.
    `valid` is (rows, cols) bool; where it is False nothing is known and the flow is 0.
    `source` is "stream", "estimated", "bridged" (the field before, held) or "unknown".
    """

    flow_px: np.ndarray
    valid: np.ndarray
    source: str


class MotionTracker:
    """Takes a view's consecutive pictures, and gives each one's field without delay."""

    def __init__(self, params: MotionParams, view: WorkingView) -> None:
        self._view, self._own = view, params.source == "auto" and view.scale >= 1
        self._estimator: VectorEstimator | None = None
        self._before: np.ndarray | None = None  # the last 8-bit picture, `_age` ticks ago
        self._age = 0.0
        self._field: MotionField | None = None  # the last measured field
        self._held = 0

    def push(self, picture: Picture) -> MotionField:
        self._age += picture.elapsed
        if (grey := picture.grey) is None:
            return self._bridged()
        if (field := self._measure(picture, grey)) is not None:
            if self._view.depth and self._before is not None:
                still_flicker(grey, self._before, picture.black, field.flow_px, field.valid)
            if self._age != 1:
                field.flow_px /= self._age
            bridge(field.flow_px, field.valid)
            self._field, self._held = field, 0
        self._before, self._age = grey, 0
        return field or self._bridged()

    def _measure(self, picture: Picture, grey: np.ndarray) -> MotionField | None:
        if self._own and picture.vectors is not None and self._age == 1:
            flow, valid, known = field_of(picture.vectors, grey.shape, self._view.scale)
            if known >= MIN_KNOWN_SHARE * valid.size:
                self._estimator = None
                return MotionField(flow, valid, "stream")
            if self._field is not None and self._field.source == "stream" and not self._held:
                return None  # a lone I-frame is bridged, which costs nothing
        if self._before is None:
            return None
        if self._estimator is None:
            mapped = self._view.depth and not picture.black
            self._estimator = VectorEstimator(grey.shape, DEPTH_QUANTISER if mapped else QUANTISER)
            self._estimator.push(self._before)
        flow, valid, known = field_of(self._estimator.push(grey), grey.shape)
        return MotionField(flow, valid, "estimated") if known else None

    def _bridged(self) -> MotionField:
        self._held += 1
        if self._field is not None and self._held <= MAX_BRIDGED_FRAMES:
            return MotionField(self._field.flow_px.copy(), self._field.valid.copy(), "bridged")
        shape = tuple(-(-n // BLOCK_PX) for n in self._view.shape)
        return MotionField(np.zeros((*shape, 2), np.float32), np.zeros(shape, np.bool_), "unknown")
