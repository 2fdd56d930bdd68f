"""How much of a picture changes: a measure of rest that is sharp in time, and blind to noise.

Descriptors cannot tell this. Each spans a dozen frames, and is scaled to unit length.
"""

import cv2
import numpy as np

SIDE_PX = 120  # about the short side that pictures are compared at
APART_TICKS = 2
MIN_LUMA_CHANGE = 10.0
MIN_DEPTH_CHANGE = 0.02  # of the distance
NOISE_FACTOR = 4.0  # times the median change, which noise and exposure set
NOISE_STEP_PX = 7  # between the pixels that the median is taken of
_THICK = np.ones((2, 2), np.uint8)  # thinner change is the flicker of edges


class MotionMeter:
    """Takes one stream's pictures in order."""

    def __init__(self, *, depth: bool) -> None:
        self._depth = depth
        self._before: np.ndarray | None = None
        self._tick = -APART_TICKS

    def push(self, pixels: np.ndarray | None, tick: int) -> float | None:
        """The share of the (H, W) picture that has changed, or None if none is due at `tick`."""
        if pixels is None or tick < self._tick + APART_TICKS:
            return None
        before = self._before
        self._before = self._small(pixels)
        self._tick = tick
        return None if before is None else self._changed(before, self._before)

    def _small(self, pixels: np.ndarray) -> np.ndarray:
        step = max(round(min(pixels.shape) / SIDE_PX), 1)
        small = pixels[::step, ::step].astype(np.float32)
        return small if self._depth else cv2.blur(small, (3, 3))

    def _changed(self, before: np.ndarray, after: np.ndarray) -> float:
        change = cv2.absdiff(before, after)
        sample = np.sort(change[::NOISE_STEP_PX, ::NOISE_STEP_PX], axis=None)
        noise = NOISE_FACTOR * float(sample[len(sample) // 2])
        least = MIN_DEPTH_CHANGE * cv2.max(before, after) if self._depth else MIN_LUMA_CHANGE
        changed = change > np.maximum(least, noise, dtype=np.float32)
        return cv2.countNonZero(cv2.erode(changed.view(np.uint8), _THICK)) / change.size
