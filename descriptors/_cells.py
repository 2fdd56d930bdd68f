"""The kernels behind volumes: pixels to columns of votes, to units, cells and descriptors.

A unit is a square that divides every cell. `columns` is (unit rows, bins, padded plane width),
and `units` is (rows, cols, 16): a histogram each, padded with zeros.
"""

from functools import lru_cache

import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg._lanes import WIDTH, filled, load, store, total
from mfhodg.descriptors._orientations import UNKNOWN, add_flow_rows, add_gradient_rows, padded


@kernel
def halve(image: np.ndarray) -> np.ndarray:
    """Sums of 2 x 2 pixels."""
    half = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.uint16)
    for y in range(half.shape[0]):
        for x in range(half.shape[1]):
            top = image[2 * y, 2 * x] + image[2 * y, 2 * x + 1]
            half[y, x] = top + image[2 * y + 1, 2 * x] + image[2 * y + 1, 2 * x + 1]
    return half


@kernel
def planar(flow: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """A field as (2, rows, padded cols), with `UNKNOWN` where it is not valid."""
    rows, cols = valid.shape
    planes = np.full((2, rows, padded(cols)), UNKNOWN, np.float32)
    for y in range(rows):
        pairs = flow[y].ravel()
        known = valid[y]
        us = planes[0, y]
        vs = planes[1, y]
        for x in range(cols):
            u = pairs[2 * x]
            v = pairs[2 * x + 1]
            us[x] = u if known[x] else np.float32(UNKNOWN)
            vs[x] = v if known[x] else np.float32(UNKNOWN)
    return planes


@kernel
def add_gradients(plane: np.ndarray, hole: float, rows: int, columns: np.ndarray) -> None:
    """Vote with the gradients of `plane`, of which `rows` make a unit."""
    for k in range(len(columns)):
        add_gradient_rows(plane, hole, k * rows, (k + 1) * rows, columns[k])


@kernel
def add_flow(flow: np.ndarray, still_px: float, rows: int, columns: np.ndarray) -> None:
    """Vote with (2, H, W) vectors, of which `rows` make a unit."""
    for k in range(len(columns)):
        add_flow_rows(flow, still_px, k * rows, (k + 1) * rows, columns[k])


@kernel
def drain(columns: np.ndarray, width: int, cols: int) -> np.ndarray:
    """Empty `columns` into units of `width` columns each."""
    units = np.zeros((len(columns), cols, WIDTH), np.float32)
    for y in range(len(columns)):
        # The usual widths are spelt out, so that their loops unroll.
        if width == 1:
            _sum_runs(columns, y, 1, units)
        elif width == 2:
            _sum_runs(columns, y, 2, units)
        elif width == 4:
            _sum_runs(columns, y, 4, units)
        elif width == 8:
            _sum_runs(columns, y, 8, units)
        elif width == 16:
            _sum_runs(columns, y, 16, units)
        else:
            _sum_runs(columns, y, width, units)
        columns[y].ravel()[:] = 0
    return units


@inlined
def _sum_runs(columns: np.ndarray, y: int, width: int, units: np.ndarray) -> None:
    for b in range(columns.shape[1]):
        for i in range(units.shape[1]):
            votes = np.float32(0)
            for j in range(width):
                votes += columns[np.uint64(y), b, np.uint64(i * width + j)]
            units[np.uint64(y), i, b] = votes


@lru_cache(maxsize=16)
def layout(
    rows: int, cols: int, shapes: tuple[tuple[int, int], ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The cells of every volume that fits, for `shapes` of (cell side, stride), all in units.

    Gives the distinct cells as (m, 3) left, top and side, and each volume's (n, 4) among them.
    """
    index: dict[tuple[int, int, int], int] = {}
    volumes = [
        [index.setdefault((x + i, y + j, side), len(index)) for i in (0, side) for j in (0, side)]
        for side, stride in shapes
        for y in range(0, rows - 2 * side + 1, stride)
        for x in range(0, cols - 2 * side + 1, stride)
    ]
    cells = np.array(list(index), np.int64).reshape(-1, 3)
    return cells, np.array(volumes, np.int64).reshape(-1, 4)


@kernel
def pool(units: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(m, 16): each cell's histogram."""
    out = np.empty((len(cells), WIDTH), np.float32)
    for i in range(len(cells)):
        left = cells[i, 0]
        top = cells[i, 1]
        side = cells[i, 2]
        votes = filled(0)
        for y in range(top, top + side):
            for x in range(left, left + side):
                votes = votes + load(units, (y * units.shape[1] + x) * WIDTH)
        store(out, i * WIDTH, votes)
    return out


@inlined
def _quad(pooled: np.ndarray, volumes: np.ndarray, i: int) -> tuple:
    a = load(pooled, volumes[i, 0] * WIDTH)
    b = load(pooled, volumes[i, 1] * WIDTH)
    return a, b, load(pooled, volumes[i, 2] * WIDTH), load(pooled, volumes[i, 3] * WIDTH)


@kernel
def motion(hof: np.ndarray, volumes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n,): each volume's votes for flow, summed with the bins' `weights` of (16,)."""
    directed = load(weights, 0)
    moved = np.empty(len(volumes), np.float32)
    for i in range(len(volumes)):
        a, b, c, d = _quad(hof, volumes, i)
        moved[i] = total((a + b + c + d) * directed)
    return moved


@kernel
def describe(slices: tuple, bins: int, volumes: np.ndarray, out: np.ndarray) -> None:
    """Fill flat `out` with each volume's slices at unit length. It needs 16 values to spare,
    as each cell's padding is overwritten by the next."""
    first, second, third = slices
    for i in range(len(volumes)):
        _write(_quad(first, volumes, i), bins, out, 12 * bins * i)
        _write(_quad(second, volumes, i), bins, out, 12 * bins * i + 4 * bins)
        _write(_quad(third, volumes, i), bins, out, 12 * bins * i + 8 * bins)


@kernel
def reorder(values: np.ndarray, rows: np.ndarray, order: np.ndarray) -> None:
    """`values[rows] = values[rows][:, order]`, in place."""
    old = np.empty(len(order), np.float32)
    for row in rows:
        for k in range(len(order)):
            old[k] = values[row, order[k]]
        for k in range(len(order)):
            values[row, k] = old[k]


@inlined
def _write(quad: tuple, bins: int, out: np.ndarray, at: int) -> None:
    a, b, c, d = quad
    scale = np.float32(1) / np.sqrt(max(total(a * a + b * b + c * c + d * d), np.float32(1e-30)))
    for k in range(4):
        store(out, at + k * bins, quad[k] * scale)
