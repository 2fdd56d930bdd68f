"""The oriented histogram that every descriptor is made of.

A vector votes with its length for the two nearest of 8 directions; bin k points k * 45 degrees
from +x towards +y. Votes are summed down each image column, a tile of columns at a time, into
`columns`, a float32 array of (bins, `padded(W)`).
"""

from typing import Any

import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg._lanes import (
    LANE_NUMBERS,
    TILE,
    WIDTH,
    absolute,
    if_greater,
    larger,
    load_tile,
    signed,
    smaller,
    store,
)

BINS = 8
STILL_BIN = 8  # HOF's ninth
UNKNOWN = -1e9  # marks a hole in a plane that has negative values too
# With r = short / long side and share = 4 / pi * atan(r), the diagonal's vote is length * share
# and the axis's the rest. Cubics in r give both within 0.0005 of the length, with no square root.
DIAGONAL_CUBIC = (1.271944, 0.006158, 0.224118, -0.088006)
AXIS_CUBIC = (1.000000, -0.276024, 0.255609, -0.079146)


@kernel
def padded(width: int) -> int:
    """`width`, rounded up to whole vectors."""
    return -(-width // WIDTH) * WIDTH


@inlined
def _measured(x: object, y: object) -> tuple:
    """A vector with its short and long side, and their ratio."""
    ax = absolute(x)
    ay = absolute(y)
    short = smaller(ax, ay)
    long = larger(ax, ay)
    return x, y, short, long, short / (long + 1e-30)


@inlined
def _cubic(terms: tuple, r: Any) -> Any:
    return terms[0] + r * (terms[1] + r * (terms[2] + r * terms[3]))


@inlined
def _vote(vector: tuple, sums: tuple) -> tuple:
    """Each octant lies between an axis and a diagonal, and the signs tell which.

    Votes are summed as they are and with their signs, which is cheaper than choosing bins.
    """
    x, y, short, long, r = vector
    diagonal = short * _cubic(DIAGONAL_CUBIC, r)
    axis = (long - short) * _cubic(AXIS_CUBIC, r)
    upright = if_greater(long, absolute(x), axis, 0)
    level = if_greater(long, absolute(x), 0, axis)
    across = signed(diagonal, x)
    s0, s1, s2, s3, s4, s5, s6, s7 = sums
    axes = s0 + level, s1 + signed(level, x), s2 + upright, s3 + signed(upright, y)
    return axes + (s4 + diagonal, s5 + across, s6 + signed(diagonal, y), s7 + signed(across, y))


@inlined
def _no_votes(lanes: object) -> tuple:
    zero = if_greater(lanes, lanes, 0, 0)
    return zero, zero, zero, zero, zero, zero, zero, zero


@inlined
def _keep(columns: np.ndarray, x: int, sums: tuple) -> None:
    """Part the sums into bins, and add those to `columns`."""
    east, west = _parted(sums[0], sums[1])
    south, north = _parted(sums[2], sums[3])
    right, left = _parted(sums[4], sums[5])
    right_y, left_y = _parted(sums[6], sums[7])
    south_east, north_east = _parted(right, right_y)
    south_west, north_west = _parted(left, left_y)
    bins = east, south_east, south, south_west, west, north_west, north, north_east
    for b in range(BINS):
        at = b * columns.shape[1] + x
        store(columns, at, load_tile(columns, at) + larger(bins[b], 0))


@inlined
def _parted(plain: Any, with_signs: Any) -> tuple:
    """The positive and the negative votes, from their sum and their difference."""
    return (plain + with_signs) * 0.5, (plain - with_signs) * 0.5


@inlined
def _tile(x: int, first: int, end: int, width: int) -> tuple:
    """Where to load the tile of columns from x, and 1 in its lanes from `first` to `end`.

    A last, partial tile slides left to stay inside the row, and leaves out what was done.
    """
    start = min(x, width - TILE)
    column = load_tile(LANE_NUMBERS, 0) + start
    return start, if_greater(column, max(x, first) - 1, if_greater(end, column, 1, 0), 0)


@inlined
def _gradient(plane: np.ndarray, at: int, floor: object) -> tuple:
    left = load_tile(plane, at - 1)
    right = load_tile(plane, at + 1)
    above = load_tile(plane, at - plane.shape[1])
    below = load_tile(plane, at + plane.shape[1])
    least = smaller(smaller(smaller(left, right), smaller(above, below)), load_tile(plane, at))
    x = if_greater(least, floor, right - left, 0)
    y = if_greater(least, floor, below - above, 0)
    return _measured(x, y)


@inlined
def add_gradient_rows(
    plane: np.ndarray, hole: float, top: int, end: int, columns: np.ndarray
) -> None:
    """Vote with [1, 0, -1] gradients. Those that touch the outside, or a value of `hole` or
    less, are left out. The plane is at least 16 wide."""
    height, width = plane.shape
    top = max(top, 1)
    end = min(end, height - 1)
    for left in range(0, width if top < end else 0, TILE):
        x, used = _tile(left, 1, width - 1, width)
        sums = _no_votes(used)
        floor = if_greater(used, 0, hole, 3e38)
        at = top * width + x
        # Each row is measured a turn before it votes, so that no vote waits for its division.
        vector = _gradient(plane, at, floor)
        for _ in range(end - top - 1):
            at += width
            ahead = _gradient(plane, at, floor)
            sums = _vote(vector, sums)
            vector = ahead
        _keep(columns, x, _vote(vector, sums))


@inlined
def add_flow_rows(
    flow: np.ndarray, still_px: float, top: int, end: int, columns: np.ndarray
) -> None:
    """Vote with (2, H, W) flow. A known vector of up to `still_px` puts 1 in any ninth bin."""
    _, height, width = flow.shape
    ninth = STILL_BIN * columns.shape[1]
    for left in range(0, width, TILE):
        x, used = _tile(left, 0, width, width)
        sums = _no_votes(used)
        still = used * 0
        for y in range(top, end):
            u = load_tile(flow, y * width + x)
            v = load_tile(flow, (height + y) * width + x)
            known = if_greater(u, UNKNOWN, used, 0)
            moving = if_greater(u * u + v * v, still_px * still_px, known, 0)
            sums = _vote(_measured(u * moving, v * moving), sums)
            still = still + (known - moving)
        _keep(columns, x, sums)
        if len(columns) > STILL_BIN:
            store(columns, ninth + x, load_tile(columns, ninth + x) + still)
