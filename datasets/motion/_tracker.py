"""One field of true motion per displayed frame, from any stream."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfhodg.datasets.frames._pictures import CodedVectors, Picture
from mfhodg.datasets.motion._camera import camera_flow
from mfhodg.datasets.motion._estimator import MACROBLOCK_PX, VectorEstimator
from mfhodg.datasets.motion._flicker import still_flicker
from mfhodg.datasets.motion._noise import shorten_doubtful
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._search import search
from mfhodg.datasets.motion._vectors import BLOCK_PX, bridge, field_of
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.datasets.motion._windows import pyramid

MIN_KNOWN_SHARE = 0.1  # a P-frame with fewer vectors is an I-frame in all but name
MAX_BRIDGED_FRAMES = 2
QUANTISER = 3
DEPTH_QUANTISER = 10  # depth levels are steep, and coding their noise only costs time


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


@dataclass
class _Frame:
    """An (H, W) uint8 picture, whose levels up to `black` are holes if it shows depth."""

    grey: np.ndarray
    black: int

    @cached_property
    def planes(self) -> list[np.ndarray]:
        return pyramid(self.grey)


class MotionTracker:
    """Takes a view's consecutive pictures, and gives each one's field without delay."""

    def __init__(self, params: MotionParams, view: WorkingView) -> None:
        self._params = params
        self._view = view
        self._estimator: VectorEstimator | None = None
        self._before: _Frame | None = None
        self._age = 0.0  # ticks since `_before`
        self._field: MotionField | None = None  # the last that was measured
        self._held = 0

    def push(self, picture: Picture) -> MotionField:
        """The field of a picture that came through the view, in pixels per tick."""
        self._age += picture.elapsed
        if picture.grey is None:
            return self._bridged()
        now = _Frame(picture.grey, picture.black)
        field = self._measure(now, picture.vectors)
        if field is not None:
            if self._age != 1:
                field.flow_px /= self._age
            bridge(field.flow_px, field.valid)
            self._field = field
            self._held = 0
        self._before = now
        self._age = 0
        return field or self._bridged()

    def _measure(self, now: _Frame, vectors: CodedVectors | None) -> MotionField | None:
        trusted = self._params.source == "auto" and self._view.scale >= 1 and self._age == 1
        if trusted and vectors is not None:
            flow, valid, known = field_of(vectors, now.grey.shape, self._view.scale)
            if known >= MIN_KNOWN_SHARE * valid.size:
                self._estimator = None
                return self._cleaned(MotionField(flow, valid, "stream"), now)
            if self._field is not None and self._field.source == "stream" and not self._held:
                return None  # a lone I-frame is bridged, which costs nothing
        if self._before is None:
            return None
        if self._params.estimator == "search":
            return self._searched(now, self._before)
        return self._encoded(now, self._before)

    def _encoded(self, now: _Frame, before: _Frame) -> MotionField | None:
        if self._estimator is None:
            mapped = self._view.depth and not now.black
            quantiser = DEPTH_QUANTISER if mapped else QUANTISER
            self._estimator = VectorEstimator(now.grey.shape, quantiser)
            self._estimator.push(before.grey)
        flow, valid, known = field_of(self._estimator.push(now.grey), now.grey.shape)
        return self._cleaned(MotionField(flow, valid, "estimated"), now) if known else None

    def _cleaned(self, field: MotionField, now: _Frame) -> MotionField:
        """A field of coded vectors, less any flicker and camera motion."""
        if self._before is None:
            return field
        flow = field.flow_px
        if self._view.depth:
            span = MACROBLOCK_PX // BLOCK_PX
            still_flicker(now.grey, self._before.grey, now.black, flow, np.zeros_like(flow), span)
        if self._params.steady:
            flow -= self._separate_camera(field, now, self._before)
            flow[~field.valid] = 0
        return field

    def _searched(self, now: _Frame, before: _Frame) -> MotionField:
        flow = search(now.planes, before.planes)
        field = MotionField(flow, np.ones(flow.shape[:2], np.bool_), "estimated")
        camera = self._separate_camera(field, now, before)
        if self._view.depth:
            still_flicker(now.grey, before.grey, now.black, flow, camera, 1)
        if self._params.steady:
            flow -= camera
        return field

    def _separate_camera(self, field: MotionField, now: _Frame, before: _Frame) -> np.ndarray:
        """The camera's flow. Vectors of `field` that differ from it for no reason are mended."""
        holes = np.zeros_like(field.valid)
        if self._view.depth:
            holes = now.grey[::BLOCK_PX, ::BLOCK_PX] <= now.black
        camera = camera_flow(now.planes[0], before.planes[0], field.flow_px, field.valid, holes)
        shorten_doubtful(now.planes[0], before.planes[0], field.flow_px, camera, self._age)
        return camera

    def _bridged(self) -> MotionField:
        self._held += 1
        if self._field is not None and self._held <= MAX_BRIDGED_FRAMES:
            return MotionField(self._field.flow_px.copy(), self._field.valid.copy(), "bridged")
        shape = tuple(-(-n // BLOCK_PX) for n in self._view.shape)
        return MotionField(np.zeros((*shape, 2), np.float32), np.zeros(shape, np.bool_), "unknown")
