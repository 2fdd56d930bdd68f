"""Histograms of 2 x 2 cells at arbitrary places, for trajectories.

The picture is swept once from top to bottom. Of the integral image, only as many rows as a patch
is high are ever kept.
"""

import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg._lanes import (
    LANE_NUMBERS,
    WIDTH,
    filled,
    if_greater,
    load,
    prefetch,
    root,
    store,
    total,
)
from mfhodg.descriptors._orientations import BINS, add_flow_rows, add_gradient_rows, padded

BIN_FLOOR = 0.05
ROUNDING = 1e-6  # of the integral; less than this is no vote, or the norm would blow it up
SPARE = WIDTH - BINS
AHEAD = 8


@kernel
def sort_by_row(points: np.ndarray, shape: tuple[int, int], side: int) -> tuple:
    """For (n, 2) patch centres, kept inside the picture: an order from top to bottom, the left
    edges in that order, and where in it each top row starts."""
    height, width = shape
    tops = np.empty(len(points), np.int64)
    starts = np.zeros(height + 2, np.int64)
    for i in range(len(points)):
        tops[i] = min(max(int(np.rint(points[i, 1])) - side // 2, 0), height - side)
        starts[tops[i] + 2] += 1
    starts = np.cumsum(starts)
    order = np.empty_like(tops)
    lefts = np.empty_like(tops)
    for i in range(len(points)):
        at = starts[tops[i] + 1]
        starts[tops[i] + 1] += 1
        order[at] = i
        lefts[at] = min(max(int(np.rint(points[i, 0])) - side // 2, 0), width - side)
    return order, lefts, starts


@kernel
def add_gradient_patches(
    plane: np.ndarray, hole: float, floor: float, patches: tuple, sums: np.ndarray
) -> None:
    """Add each patch's root-normalised histogram of gradients to its row of `sums`.

    `patches` is (rows of `sums`, left edges, starts, side), in the order of `sort_by_row`.
    A row of `sums` is 4 cells and `SPARE` more values, which stay as they are.
    """
    spare, columns, integral = _buffers(plane.shape[1], BINS, patches[3])
    for y in range(len(plane)):
        add_gradient_rows(plane, hole, y, y + 1, columns)
        _integrate(columns, BINS, spare, integral[(y + 1) % len(integral)])
        _serve(y + 1, BINS, floor, integral, patches, sums)


@kernel
def add_flow_patches(flow: np.ndarray, still_px: float, patches: tuple, sums: np.ndarray) -> None:
    """The same for the flow itself, (2, H, W)."""
    spare, columns, integral = _buffers(flow.shape[2], BINS + 1, patches[3])
    for y in range(flow.shape[1]):
        add_flow_rows(flow, still_px, y, y + 1, columns)
        _integrate(columns, BINS + 1, spare, integral[(y + 1) % len(integral)])
        _serve(y + 1, BINS + 1, BIN_FLOOR, integral, patches, sums)


@inlined
def _buffers(width: int, bins: int, side: int) -> tuple:
    return (
        np.zeros(padded(width) * bins + WIDTH, np.float32),
        np.zeros((bins, padded(width)), np.float32),
        np.zeros((side + 1, (padded(width) + 1) * bins + WIDTH), np.float32),
    )


@inlined
def _integrate(columns: np.ndarray, bins: int, spare: np.ndarray, row: np.ndarray) -> None:
    """One row of the integral image, with each pixel's bins side by side."""
    for x in range(columns.shape[1]):
        for b in range(bins):
            spare[x * bins + b] = columns[b, x]
    running = filled(0)
    for x in range(columns.shape[1]):
        running = running + load(spare, x * bins)
        store(row, (x + 1) * bins, running)


@inlined
def _serve(
    y: int, bins: int, floor: float, integral: np.ndarray, patches: tuple, sums: np.ndarray
) -> None:
    """Describe the patches whose bottom is at row y."""
    rows, lefts, starts, side = patches
    if y < side:
        return
    ring, length = integral.shape
    top = (y - side) % ring * length
    middle = (y - side // 2) % ring * length
    bottom = y % ring * length
    step = side // 2 * bins
    used = if_greater(bins, load(LANE_NUMBERS, 0), 1, 0)
    for i in range(starts[y - side], starts[y - side + 1]):
        x = lefts[i] * bins
        at = rows[i] * sums.shape[1]
        for line in range(3):  # tracks are met in order of place, and lie anywhere in `sums`
            prefetch(sums, rows[min(i + AHEAD, len(rows) - 1)] * sums.shape[1] + line * WIDTH)
        a = (_cell(integral, top + x, middle + x, step) + floor) * used
        b = (_cell(integral, middle + x, bottom + x, step) + floor) * used
        c = (_cell(integral, top + x + step, middle + x + step, step) + floor) * used
        d = (_cell(integral, middle + x + step, bottom + x + step, step) + floor) * used
        share = np.float32(1) / max(total(a + b + c + d), np.float32(1e-30))
        a = load(sums, at) + root(a * share)
        b = load(sums, at + bins) + root(b * share)
        c = load(sums, at + 2 * bins) + root(c * share)
        d = load(sums, at + 3 * bins) + root(d * share)
        store(sums, at, a)
        store(sums, at + bins, b)
        store(sums, at + 2 * bins, c)
        store(sums, at + 3 * bins, d)


@inlined
def _cell(integral: np.ndarray, top: int, bottom: int, step: int) -> object:
    corner = load(integral, bottom + step)
    votes = (corner - load(integral, bottom)) - (load(integral, top + step) - load(integral, top))
    return if_greater(votes, corner * ROUNDING, votes, 0)
