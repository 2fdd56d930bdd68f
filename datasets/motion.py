"""One field of true motion per displayed frame, from any stream."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from mfhodg.datasets.depth_motion import DepthLevels, still_flicker
from mfhodg.datasets.estimator import VectorEstimator
from mfhodg.datasets.pictures import Picture
from mfhodg.datasets.vectors import BLOCK_PX, bridge, field_of

MIN_KNOWN_SHARE = 0.1  # a P-frame with fewer vectors is an I-frame in all but name
MAX_BRIDGED_FRAMES = 2
QUANTISER, DEPTH_QUANTISER = 3, 10  # depth levels are steep, and coding their noise only costs time


@dataclass(frozen=True)
class MotionParams:
    """Where vectors come from, and the working size.

    Pictures shrink by the least whole factor that brings their short side to `max_side_px` or
    under, and grow by the least that brings it to `min_side_px`. 0 turns either off.
    """

    source: Literal["auto", "estimate"] = "auto"
    max_side_px: int = 576
    min_side_px: int = 0

    def scale(self, height: int, width: int) -> float:
        """Source pixels per working pixel."""
        side = min(height, width)
        if side < self.min_side_px:
            return 1 / -(-self.min_side_px // side)
        return float(-(-side // self.max_side_px)) if self.max_side_px else 1.0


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


def to_working_size(pixels: np.ndarray, scale: float, depth: bool) -> np.ndarray:
    if scale == 1:
        return pixels
    # Depth is never averaged, which would blend holes and surfaces.
    smooth = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
    height, width = (round(n / scale - 0.499) for n in pixels.shape)
    whole = pixels[: round(height * scale), : round(width * scale)]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_NEAREST if depth else smooth)


class WorkingView:
    """Brings a recording's pictures to working size, and to the 8 bits that motion is found in."""

    def __init__(self, params: MotionParams, depth: bool, shape: tuple[int, ...]) -> None:
        self.scale, self.depth = params.scale(*shape), depth
        self.shape = to_working_size(np.zeros(shape, np.uint8), self.scale, depth).shape
        self._levels: DepthLevels | None = None

    def __call__(self, picture: Picture) -> Picture:
        """The picture at working size, with its `grey` set."""
        if (full := picture.pixels) is None:
            return picture
        pixels = grey = to_working_size(full, self.scale, self.depth)
        if picture.grey is not None:
            grey = to_working_size(picture.grey, self.scale, self.depth)
        elif self.depth:
            self._levels = self._levels or DepthLevels(full)
            grey = self._levels(pixels)
        elif picture.interlaced:  # its two fields show two moments, so only one is followed
            grey = cv2.resize(full[::2], pixels.shape[::-1], interpolation=cv2.INTER_LINEAR)
        return Picture(pixels, picture.vectors, grey=grey, black=picture.black)


class MotionTracker:
    """Takes a view's consecutive pictures, and gives each one's field without delay."""

    def __init__(self, params: MotionParams, view: WorkingView) -> None:
        self._view, self._own = view, params.source == "auto" and view.scale >= 1
        self._estimator: VectorEstimator | None = None
        self._before: np.ndarray | None = None  # the last 8-bit picture, `_age` frames ago
        self._age = 0
        self._field: MotionField | None = None  # the last measured field
        self._held = 0

    def push(self, picture: Picture) -> MotionField:
        self._age += 1
        if (grey := picture.grey) is None:
            return self._bridged()
        if (field := self._measure(picture, grey)) is not None:
            if self._view.depth and self._before is not None:
                still_flicker(grey, self._before, picture.black, field.flow_px, field.valid)
            if self._age > 1:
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
