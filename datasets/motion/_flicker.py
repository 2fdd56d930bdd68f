"""Keep a depth sensor's flicker from passing for motion.

Noise and blinking holes match some vector or other. True motion carries a surface's relief, or
the outline of a hole, along with it. An offset is (x, y) whole pixels.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.datasets.motion._vectors import BLOCK_PX

WINDOW_PX = 2 * BLOCK_PX
SAMPLES = WINDOW_PX**2 // 2  # every other row
STEP_LEVELS = 32  # a larger difference is another surface, and counts no more than this
SURFACE_RATIO = 0.7
SURFACE_MARGIN = 0.25
OUTLINE_RATIO = 0.5
OUTLINE_MARGIN_PX = 2


@exact_kernel
def still_flicker(
    now: np.ndarray, before: np.ndarray, black: int, flow: np.ndarray, camera: np.ndarray, span: int
) -> None:
    """Where a vector explains a change no better than the camera's does, take that, in place.

    The pictures are (H, W) uint8, whose levels up to `black` are holes. The fields are
    (rows, cols, 2), and `span` x `span` blocks share a vector.
    """
    samples = np.empty(4 * SAMPLES, np.uint8)
    for row in range(0, flow.shape[0], span):
        for col in range(0, flow.shape[1], span):
            found = flow[row, col, 0], flow[row, col, 1]
            rest = camera[row, col, 0], camera[row, col, 1]
            corner = _corner(col, span), _corner(row, span)
            if found == rest or not _gather(now, before, corner, _offsets(found, rest), samples):
                continue
            if not _explains(samples, np.uint8(black)):
                for j in range(row, min(row + span, flow.shape[0])):
                    for i in range(col, min(col + span, flow.shape[1])):
                        flow[j, i, 0], flow[j, i, 1] = rest


@exact_inlined
def _corner(block: int, span: int) -> int:
    return block * BLOCK_PX + (span * BLOCK_PX - WINDOW_PX) // 2


@exact_inlined
def _offsets(found: tuple, rest: tuple) -> tuple:
    """To a window's source: by the camera's vector, and by its own rounded down and up."""
    return (
        (int(np.rint(-rest[0])), int(np.rint(-rest[1]))),
        (int(np.floor(-found[0])), int(np.floor(-found[1]))),
        (int(np.ceil(-found[0])), int(np.ceil(-found[1]))),
    )


@exact_inlined
def _inside(start: int, offsets: tuple, axis: int, size: int) -> int:
    """`start`, slid inwards until a window and its sources fit in `size`; -1 if they cannot."""
    rest, low, high = offsets
    first = -min(rest[axis], low[axis], 0)
    last = size - WINDOW_PX - max(rest[axis], high[axis], 0)
    return min(max(start, first), last) if first <= last else -1


@exact_inlined
def _gather(
    now: np.ndarray, before: np.ndarray, corner: tuple, offsets: tuple, samples: np.ndarray
) -> bool:
    """Copy a window and its three sources to `samples`, if they fit in the picture."""
    height, width = now.shape
    x = _inside(corner[0], offsets, 0, width)
    y = _inside(corner[1], offsets, 1, height)
    if min(x, y) < 0:
        return False
    for j in range(SAMPLES // WINDOW_PX):
        at = (y + 2 * j) * width + x
        _copy_row(samples, j * WINDOW_PX, now, at)
        for k in range(3):
            source = at + offsets[k][1] * width + offsets[k][0]
            _copy_row(samples, (k + 1) * SAMPLES + j * WINDOW_PX, before, source)
    return True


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
    still, moved, pairs = _relief(samples, black)
    margin = SURFACE_MARGIN * pairs
    if pairs >= BLOCK_PX and moved < SURFACE_RATIO * still - margin:
        return True
    if SURFACE_RATIO * moved > still + margin:
        return False
    holes, changed, missed = _outline(samples, black)
    has_outline = min(holes, SAMPLES - holes) >= BLOCK_PX // 2
    return bool(has_outline and missed < OUTLINE_RATIO * changed - OUTLINE_MARGIN_PX)


@exact_inlined
def _pixel(samples: np.ndarray, i: int) -> tuple:
    return samples[i], samples[SAMPLES + i], samples[2 * SAMPLES + i], samples[3 * SAMPLES + i]


@exact_inlined
def _relief(samples: np.ndarray, black: np.uint8) -> tuple:
    """The surface's differences if it stood still and if it moved, and the pixels compared."""
    # Every step is narrowed, so that many pixels go at once.
    still = moved = pairs = np.int16(0)
    for i in range(SAMPLES):
        here, was, a, b = _pixel(samples, i)
        came = np.uint8((a + b + 1) >> 1)
        limit = np.uint8(STEP_LEVELS) if min(here, was, a, b) > black else np.uint8(0)
        still = np.int16(still + min(np.uint8(max(here, was) - min(here, was)), limit))
        moved = np.int16(moved + min(np.uint8(max(here, came) - min(here, came)), limit))
        pairs = np.int16(pairs + (limit > 0))
    return still, moved, pairs


@exact_inlined
def _outline(samples: np.ndarray, black: np.uint8) -> tuple:
    """Counts of pixels: holes, those that opened or closed, and those that the vector misses."""
    holes = opened = closed = missed = np.int16(0)
    for i in range(SAMPLES):
        here, was, a, b = _pixel(samples, i)
        solid = here > black
        holes = np.int16(holes + (not solid))
        opened = np.int16(opened + ((was > black) > solid))
        closed = np.int16(closed + (solid > (was > black)))
        missed = np.int16(missed + ((solid != (a > black)) & (solid != (b > black))))
    return holes, max(opened, closed), missed
