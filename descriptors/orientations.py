"""The oriented histogram that every descriptor is made of.

A vector votes with its length for the two nearest of 8 directions; bin k points k * 45 degrees
from +x towards +y. Votes are summed down each image column, 16 columns at a time, into
`columns`, a float32 array of (bins, `padded(W)`).
"""

from typing import Any

import numpy as np
from numba import njit

from mfhodg.descriptors.lanes import (
    LANE_NUMBERS,
    WIDTH,
    absolute,
    filled,
    if_greater,
    larger,
    load,
    smaller,
    store,
)

BINS = 8
STILL_BIN = 8  # HOF's ninth
UNKNOWN = -1e9  # marks a hole in a plane that has negative values too
# With r = short / long side and share = 4 / pi * atan(r), the diagonal's vote is length * share
# and the axis's the rest. Cubics in r give both within 0.0005 of the length, with no square root.
_D0, _D1, _D2, _D3 = 1.271944, 0.006158, 0.224118, -0.088006
_A0, _A1, _A2, _A3 = 1.000000, -0.276024, 0.255609, -0.079146

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
inlined = njit(fastmath=True, error_model="numpy", **_INLINED)


@kernel
def padded(width: int) -> int:
    return -(-width // WIDTH) * WIDTH


@inlined
def _vote(x: object, y: object, sums: tuple) -> tuple:
    """Each octant lies between an axis and a diagonal, and the signs tell which."""
    ax, ay = absolute(x), absolute(y)
    short, long = smaller(ax, ay), larger(ax, ay)
    r = short / (long + 1e-30)
    diagonal = short * (_D0 + r * (_D1 + r * (_D2 + r * _D3)))
    axis = (long - short) * (_A0 + r * (_A1 + r * (_A2 + r * _A3)))
    upright, level = if_greater(ay, ax, axis, 0), if_greater(ax, ay, axis, 0)
    down, up = if_greater(y, 0, diagonal, 0), if_greater(0, y, diagonal, 0)
    s0, s1, s2, s3, s4, s5, s6, s7 = sums
    return (
        if_greater(x, 0, s0 + level, s0),
        if_greater(x, 0, s1 + down, s1),
        if_greater(y, 0, s2 + upright, s2),
        if_greater(0, x, s3 + down, s3),
        if_greater(0, x, s4 + level, s4),
        if_greater(0, x, s5 + up, s5),
        if_greater(0, y, s6 + upright, s6),
        if_greater(x, 0, s7 + up, s7),
    )


@inlined
def _sums(columns: np.ndarray, x: int) -> tuple:
    c, w = columns, columns.shape[1]
    first = load(c, x), load(c, w + x), load(c, 2 * w + x), load(c, 3 * w + x)
    return first + (load(c, 4 * w + x), load(c, 5 * w + x), load(c, 6 * w + x), load(c, 7 * w + x))


@inlined
def _keep(columns: np.ndarray, x: int, sums: tuple) -> None:
    for b in range(BINS):
        store(columns, b * columns.shape[1] + x, sums[b])


@inlined
def _tile(x: int, first: int, end: int, width: int) -> tuple:
    """Where to load the tile of columns from x, and 1 in its lanes from `first` to `end`.

    A last, partial tile slides left to stay inside the row, and leaves out what was done.
    """
    start = min(x, width - WIDTH)
    column = load(LANE_NUMBERS, 0) + start
    return start, if_greater(column, max(x, first) - 1, if_greater(end, column, 1, 0), 0)


@inlined
def add_gradient_rows(
    plane: np.ndarray, hole: float, top: int, end: int, columns: np.ndarray
) -> None:
    """Vote with [1, 0, -1] gradients. Those that touch the outside, or a value of `hole` or
    less, are left out. The plane is at least 16 wide."""
    height, width = plane.shape
    top, end = max(top, 1), min(end, height - 1)
    for tile in range(0, width if top < end else 0, WIDTH):
        x, used = _tile(tile, 1, width - 1, width)
        sums, floor, at = _sums(columns, x), if_greater(used, 0, hole, 3e38), top * width + x
        above, here = load(plane, at - width), load(plane, at)
        for _ in range(end - top):
            left, right, below = load(plane, at - 1), load(plane, at + 1), load(plane, at + width)
            least = smaller(smaller(smaller(left, right), smaller(above, below)), here)
            gx = if_greater(least, floor, right - left, 0)
            sums = _vote(gx, if_greater(least, floor, below - above, 0), sums)
            above, here, at = here, below, at + width
        _keep(columns, x, sums)


@inlined
def add_flow_rows(
    flow: np.ndarray, still_px: float, top: int, end: int, columns: np.ndarray
) -> None:
    """Vote with (2, H, W) flow. A known vector of up to `still_px` puts 1 in any ninth bin."""
    _, height, width = flow.shape
    ninth = STILL_BIN * columns.shape[1]
    for tile in range(0, width, WIDTH):
        x, used = _tile(tile, 0, width, width)
        sums, still = _sums(columns, x), filled(0)
        for y in range(top, end):
            u, v = load(flow, y * width + x), load(flow, (height + y) * width + x)
            known = if_greater(u, UNKNOWN, used, 0)
            moving = if_greater(u * u + v * v, still_px * still_px, known, 0)
            sums, still = _vote(u * moving, v * moving, sums), still + (known - moving)
        _keep(columns, x, sums)
        if len(columns) > STILL_BIN:
            store(columns, ninth + x, load(columns, ninth + x) + still)
