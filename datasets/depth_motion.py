"""What motion in depth needs beyond motion in luma: 8-bit pictures, and a guard against flicker."""

import cv2
import numpy as np
from numba import njit

from mfhodg.datasets.vectors import BLOCK_PX

LEVELS_PER_E_FOLD = 400  # a level is 0.25% of the distance, about a Kinect's noise
DARKEST_LEVEL = 48  # holes are 0, well apart from any surface
SPECKS = np.ones((5, 5), np.uint8)
WINDOW_PX = 2 * BLOCK_PX
STEP_LEVELS = 32  # a larger difference is another surface, and counts no more than this
SURFACE_RATIO, SURFACE_MARGIN = 0.7, 0.25
OUTLINE_RATIO, OUTLINE_MARGIN_PX = 0.5, 4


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


@njit(cache=True, nogil=True)
def _look_up(depth: np.ndarray, table: np.ndarray) -> np.ndarray:
    levels = np.empty(depth.shape, np.uint8)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            levels[y, x] = table[depth[y, x]]
    return levels


@njit(cache=True, nogil=True, error_model="numpy")
def still_flicker(
    now: np.ndarray, before: np.ndarray, black: int, flow: np.ndarray, valid: np.ndarray
) -> None:
    """Zero, in place, the vectors that explain a change no better than standing still does.

    An encoder gives noise and blinking holes whichever vector is cheapest. True motion carries
    a surface's relief, or the outline of a hole, along with it. Levels up to `black` are holes.
    """
    height, width = now.shape
    if min(height, width) <= WINDOW_PX + 1:
        return
    for row in range(0, valid.shape[0], 2):
        for col in range(0, valid.shape[1], 2):
            u, v = flow[row, col, 0], flow[row, col, 1]
            if u == 0 and v == 0:
                continue
            y, x = min(row * BLOCK_PX, height - WINDOW_PX), min(col * BLOCK_PX, width - WINDOW_PX)
            if not _explains(now, before, black, y, x, u, v):
                flow[row : row + 2, col : col + 2] = 0


@njit(cache=True, nogil=True, error_model="numpy")
def _explains(
    now: np.ndarray, before: np.ndarray, black: int, y: int, x: int, u: float, v: float
) -> bool:
    height, width = now.shape
    y0, y1, x0, x1 = int(np.floor(y - v)), int(np.ceil(y - v)), int(np.floor(x - u)), int(np.ceil(x - u))
    still = moved = pairs = holes = opened = closed = missed = 0
    for j in range(max(0, -y0), min(WINDOW_PX, height - y1)):
        for i in range(max(0, -x0), min(WINDOW_PX, width - x1)):
            here, was = np.int32(now[y + j, x + i]), np.int32(before[y + j, x + i])
            a, b = np.int32(before[y0 + j, x0 + i]), np.int32(before[y1 + j, x1 + i])
            solid, was_solid, came_solid = here > black, was > black, min(a, b) > black
            all_solid = solid & was_solid & came_solid
            still += all_solid * min(2 * abs(here - was), 2 * STEP_LEVELS)
            moved += all_solid * min(abs(2 * here - a - b), 2 * STEP_LEVELS)
            pairs += all_solid
            holes += not solid
            opened += was_solid & (not solid)
            closed += solid & (not was_solid)
            missed += (solid != (a > black)) & (solid != (b > black))
    surface = pairs >= WINDOW_PX and moved < SURFACE_RATIO * still - 2 * SURFACE_MARGIN * pairs
    contradicted = SURFACE_RATIO * moved > still + 2 * SURFACE_MARGIN * pairs
    outline = min(holes, WINDOW_PX**2 - holes) >= BLOCK_PX and not contradicted
    return surface or (outline and missed < OUTLINE_RATIO * max(opened, closed) - OUTLINE_MARGIN_PX)
