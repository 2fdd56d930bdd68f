"""The motion of each 8 px block, by a patch search from coarse to fine.

After dense inverse search (Kroeger et al., ECCV 2016), but with one window per block and no
dense field. A window takes the best of its neighbours' shifts, and improves it by inverse
compositional Lucas-Kanade steps. It then yields to its neighbours in the directions that its own
texture leaves open. A field depends on its two pictures alone.
"""

import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg.datasets.motion._windows import (
    AREA,
    MARGIN,
    ONE,
    STEP,
    TWO,
    ZERO,
    compare,
    mismatch,
    place_of,
    texture,
)

UNCHANGED = np.float32(0.1)  # a mismatch that rounding to 8 bits explains
RIVAL_DISTANCE = np.float32(0.5)  # samples; a step of Lucas-Kanade reaches anything nearer
RIVAL_SHARE = np.float32(0.95)  # of the best mismatch, which a rival must get under
DAMPING = np.float32(0.4)  # a squared gradient that is added at each sample
MISMATCH_DAMPING = np.float32(0.4)  # and more, per unit of mismatch
MAX_STEPS = 2
LAST_STEP = np.float32(0.3)  # samples; a shorter step is not followed by another
SMOOTHING = np.float32(2)  # the neighbours' weight, in the same unit
SURE_MISMATCH = np.float32(0.5)  # no match is trusted more than one of this mismatch
SWEEPS = 2


def search(now: list[np.ndarray], before: list[np.ndarray]) -> np.ndarray:
    """(rows, cols, 2) float32: the motion between two pyramids, in full-size pixels."""
    flow = np.zeros((1, 1, 2), np.float32)
    for planes in zip(now[::-1], before[::-1], strict=True):
        flow, slack = _search_level(*planes, flow)
        flow *= 2
    # At coarser levels, smoothing would wipe out small, fast things.
    return _smoothed(flow, slack)


@kernel
def _search_level(now: np.ndarray, before: np.ndarray, coarse: np.ndarray) -> tuple:
    """Each window's shift and its `_slack`, from the level above's, in this level's samples."""
    rows = -(-(now.shape[0] - 2 * MARGIN) // STEP)
    cols = -(-(now.shape[1] - 2 * MARGIN) // STEP)
    flow = np.zeros((rows, cols, 2), np.float32)
    slack = np.zeros((rows, cols, 3), np.float32)
    for row in range(rows):
        for col in range(cols):
            place = place_of(now, row, col)
            guesses = _guesses(flow, coarse, row, col)
            still = mismatch(now, before, place, (ZERO, ZERO))
            if still < UNCHANGED and _distance(guesses[0], (ZERO, ZERO)) == 0:
                continue
            shift, least = _best(now, before, place, guesses, still)
            shift, give = _refined(now, before, place, shift, least)
            flow[row, col, 0], flow[row, col, 1] = shift
            slack[row, col, 0], slack[row, col, 1], slack[row, col, 2] = give
    return flow, slack


@inlined
def _guesses(flow: np.ndarray, coarse: np.ndarray, row: int, col: int) -> tuple:
    """The level above's shift, and four neighbours': two just found, and two from above."""
    return (
        _shift_at(coarse, row // 2, col // 2),
        _shift_at(flow, row, col - 1),
        _shift_at(flow, row - 1, col),
        _shift_at(coarse, row // 2, col // 2 + 1),
        _shift_at(coarse, row // 2 + 1, col // 2),
    )


@inlined
def _shift_at(flow: np.ndarray, row: int, col: int) -> tuple:
    y = np.uint64(min(max(row, 0), flow.shape[0] - 1))
    x = np.uint64(min(max(col, 0), flow.shape[1] - 1))
    return flow[y, x, 0], flow[y, x, 1]


@inlined
def _distance(a: tuple, b: tuple) -> float:
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


@inlined
def _best(now: np.ndarray, before: np.ndarray, place: tuple, guesses: tuple, still: float) -> tuple:
    """The best of `guesses` and standing still, whose mismatch is `still`, with its mismatch."""
    best = guesses[0]
    least = mismatch(now, before, place, best)
    for rival in guesses[1:]:
        if _distance(rival, best) > RIVAL_DISTANCE:
            found = mismatch(now, before, place, rival)
            if found < RIVAL_SHARE * least:
                best = rival
                least = found
    if _distance(best, (ZERO, ZERO)) > RIVAL_DISTANCE and still < RIVAL_SHARE * least:
        return (ZERO, ZERO), still
    return best, least


@inlined
def _refined(now: np.ndarray, before: np.ndarray, place: tuple, shift: tuple, left: float) -> tuple:
    """`shift` after Lucas-Kanade, and its slack. `left` is its mismatch, which damps the steps."""
    mean_x, mean_y, xx, xy, yy = texture(now, place)
    inverse = _inverse(xx, xy, yy, AREA * (DAMPING + MISMATCH_DAMPING * left))
    for _ in range(MAX_STEPS):
        left, offset, pull_x, pull_y = compare(now, before, place, shift)
        # The gradients span two samples.
        step = _times(inverse, TWO * (pull_x - offset * mean_x), TWO * (pull_y - offset * mean_y))
        shift = shift[0] + step[0], shift[1] + step[1]
        if _distance(step, (ZERO, ZERO)) < LAST_STEP:
            break
    return shift, _slack(xx, xy, yy, left)


@inlined
def _slack(xx: float, xy: float, yy: float, left: float) -> tuple:
    """A matrix from 0 to 1: how far a window of this texture and mismatch yields to others."""
    pull = AREA * SMOOTHING * (left + SURE_MISMATCH)
    inverse = _inverse(xx, xy, yy, pull)
    return pull * inverse[0], pull * inverse[1], pull * inverse[2]


@inlined
def _inverse(xx: float, xy: float, yy: float, ridge: float) -> tuple:
    """Of a symmetric 2 x 2 matrix with `ridge` added to its diagonal, as xx, xy and yy."""
    scale = ONE / (np.maximum(xx * yy - xy * xy, ZERO) + ridge * (xx + yy + ridge))
    return (yy + ridge) * scale, -xy * scale, (xx + ridge) * scale


@inlined
def _times(matrix: tuple, x: float, y: float) -> tuple:
    return matrix[0] * x + matrix[1] * y, matrix[1] * x + matrix[2] * y


@kernel
def _smoothed(found: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Each shift, drawn towards the mean of its four neighbours as far as its slack allows."""
    flow = found.copy()
    for _ in range(SWEEPS):
        for row in range(flow.shape[0]):
            for col in range(flow.shape[1]):
                u, v = _mean_around(flow, row, col)
                give = slack[row, col, 0], slack[row, col, 1], slack[row, col, 2]
                x, y = _times(give, u - found[row, col, 0], v - found[row, col, 1])
                flow[row, col, 0] = found[row, col, 0] + x
                flow[row, col, 1] = found[row, col, 1] + y
    return flow


@inlined
def _mean_around(flow: np.ndarray, row: int, col: int) -> tuple:
    a = _shift_at(flow, row - 1, col)
    b = _shift_at(flow, row + 1, col)
    c = _shift_at(flow, row, col + 1)
    d = _shift_at(flow, row, col - 1)
    quarter = np.float32(0.25)
    return (a[0] + b[0] + c[0] + d[0]) * quarter, (a[1] + b[1] + c[1] + d[1]) * quarter
