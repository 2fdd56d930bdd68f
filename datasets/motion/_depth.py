"""Depth as the 8-bit pictures that motion is found in."""

import cv2
import numpy as np

from mfhodg._kernels import exact_kernel

LEVELS_PER_E_FOLD = 800  # a level is 0.125% of the distance, under a Kinect's noise
DARKEST_LEVEL = 48  # holes are 0, well apart from any surface
SPECKS = np.ones((5, 5), np.uint8)


class DepthLevels:
    """One mapping from depth to 8 bits for a whole recording, free of its unit.

    Levels follow the logarithm of depth over the first frame's median, and fold back at either
    end of the range, so that nothing that comes into view later is clipped.
    """

    def __init__(self, first: np.ndarray) -> None:
        sparse = first[::4, ::4]
        self._median = float(np.median(sparse[sparse > 0] if sparse.any() else first[first > 0]))
        self._table = np.empty(0, np.uint8)
        if first.dtype.kind == "u":
            self._table = self._levels(np.arange(65536, dtype=np.float32))

    def _levels(self, depth: np.ndarray) -> np.ndarray:
        span = np.float32(255 - DARKEST_LEVEL)
        turns = np.log(np.maximum(depth / np.float32(self._median), np.float32(1e-9)))
        turns = turns * (LEVELS_PER_E_FOLD / (2 * span)) + np.float32(0.25)
        levels = np.abs(turns - np.rint(turns)) * (2 * span) + np.float32(DARKEST_LEVEL + 0.25)
        return levels.astype(np.uint8) * (depth > 0)

    def __call__(self, depth: np.ndarray) -> np.ndarray:
        """(H, W) uint8 levels; specks of hole are filled, and larger holes are 0."""
        by_table = depth.dtype.kind == "u" and len(self._table)
        levels = _look_up(depth, self._table) if by_table else self._levels(depth)
        closed = cv2.morphologyEx(levels, cv2.MORPH_CLOSE, SPECKS)
        return cv2.copyTo(levels, levels, closed)


@exact_kernel
def _look_up(depth: np.ndarray, table: np.ndarray) -> np.ndarray:
    levels = np.empty(depth.shape, np.uint8)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            levels[y, x] = table[depth[y, x]]
    return levels
