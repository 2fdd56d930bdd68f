"""What motion in depth needs beyond motion in luma: 8-bit pictures, and a guard against flicker."""

from typing import Any

import cv2
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.datasets.motion._vectors import BLOCK_PX

LEVELS_PER_E_FOLD = 800  # a level is 0.125% of the distance, under a Kinect's noise
DARKEST_LEVEL = 48  # holes are 0, well apart from any surface
SPECKS = np.ones((5, 5), np.uint8)
WINDOW_PX = 2 * BLOCK_PX
SAMPLES = WINDOW_PX**2 // 2  # every other row
STEP_LEVELS = 32  # a larger difference is another surface, and counts no more than this
SURFACE_RATIO, SURFACE_MARGIN = 0.7, 0.25
OUTLINE_RATIO, OUTLINE_MARGIN_PX = 0.5, 2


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


@exact_kernel
def still_flicker(
    now: np.ndarray, before: np.ndarray, black: int, flow: np.ndarray, valid: np.ndarray
) -> None:
    """Zero, in place, the vectors that explain a change no better than standing still does.

    An encoder gives noise and blinking holes whichever vector is cheapest. True motion carries
    a surface's relief, or the outline of a hole, along with it. Levels up to `black` are holes.
    """
    height, width = now.shape
    samples = np.empty((4, SAMPLES), np.uint8)
    for row in range(0, valid.shape[0], 2):
        for col in range(0, valid.shape[1], 2):
            u, v = flow[row, col, 0], flow[row, col, 1]
            left, up = int(np.floor(-u)), int(np.floor(-v))
            right, down = int(np.ceil(-u)), int(np.ceil(-v))
            # At the picture's edge the window slides inwards, until its source is inside too.
            y = max(min(row * BLOCK_PX, height - WINDOW_PX - max(down, 0)), max(-up, 0))
            x = max(min(col * BLOCK_PX, width - WINDOW_PX - max(right, 0)), max(-left, 0))
            if (
                (u == 0 and v == 0)
                or y + max(down, 0) + WINDOW_PX > height
                or x + max(right, 0) + WINDOW_PX > width
            ):
                continue
            for j in range(SAMPLES // WINDOW_PX):
                to, at = j * WINDOW_PX, (y + 2 * j) * width + x
                _copy_row(samples, to, now, at)
                _copy_row(samples, to + SAMPLES, before, at)
                _copy_row(samples, to + 2 * SAMPLES, before, at + up * width + left)
                _copy_row(samples, to + 3 * SAMPLES, before, at + down * width + right)
            if not _explains(samples.ravel(), np.uint8(black)):
                for j in range(row, min(row + 2, valid.shape[0])):
                    for i in range(col, min(col + 2, valid.shape[1])):
                        flow[j, i, 0] = flow[j, i, 1] = 0


def _row_copier(_: Any, target: Any, to: Any, source: Any, at: Any) -> Any:
    """Move a window's row between flat indices in one instruction, where a loop would take 16."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        into, out_of = (
            builder.gep(
                context.make_array(signature.args[k])(context, builder, values[k]).data,
                [values[k + 1]],
            )
            for k in (0, 2)
        )
        cgutils.raw_memcpy(builder, into, out_of, cgutils.intp_t(WINDOW_PX), 1)

    return (types.void(target, to, source, at), generate) if source.layout == "C" else None


_copy_row: Any = intrinsic(_row_copier)


@exact_inlined
def _explains(samples: np.ndarray, black: np.uint8) -> bool:
    """`samples` holds a window, the same place a frame ago, and its source rounded both ways."""
    u8, i16 = np.uint8, np.int16  # every step is narrowed, so that many pixels go at once
    still = moved = pairs = holes = opened = closed = missed = i16(0)
    for i in range(SAMPLES):
        here, was = samples[i], samples[SAMPLES + i]
        a, b = samples[2 * SAMPLES + i], samples[3 * SAMPLES + i]
        came = u8((a + b + 1) >> 1)
        solid, was_solid, a_solid, b_solid = here > black, was > black, a > black, b > black
        limit = u8(STEP_LEVELS) if solid & was_solid & a_solid & b_solid else u8(0)
        still = i16(still + min(u8(max(here, was) - min(here, was)), limit))
        moved = i16(moved + min(u8(max(here, came) - min(here, came)), limit))
        pairs, holes = i16(pairs + (limit > 0)), i16(holes + (not solid))
        opened, closed = i16(opened + (was_solid > solid)), i16(closed + (solid > was_solid))
        missed = i16(missed + ((solid != a_solid) & (solid != b_solid)))
    margin = SURFACE_MARGIN * pairs
    if pairs >= BLOCK_PX and moved < SURFACE_RATIO * still - margin:
        return True
    outline = (
        min(holes, SAMPLES - holes) >= BLOCK_PX // 2 and SURFACE_RATIO * moved <= still + margin
    )
    return bool(outline and missed < OUTLINE_RATIO * max(opened, closed) - OUTLINE_MARGIN_PX)
