"""The motion of each 8 px block, by a patch search from coarse to fine.

After dense inverse search (Kroeger et al., ECCV 2016), but with one window per block and no
dense field. A window takes the best of its neighbours' shifts, and improves it by inverse
compositional Lucas-Kanade steps. A field depends on its two pictures alone.
"""

import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg.datasets.motion._windows import (
    AREA,
    MARGIN,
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
DAMPING = np.float32(0.4)  # per sample, and as much again per unit of mismatch
MAX_STEPS = 2
LAST_STEP = np.float32(0.3)  # samples; a shorter step is not followed by another


def search(now: list[np.ndarray], before: list[np.ndarray]) -> np.ndarray:
    """(rows, cols, 2) float32: the motion between two pyramids, in full-size pixels."""
    flow = np.zeros((1, 1, 2), np.float32)
    for planes in zip(now[::-1], before[::-1], strict=True):
        flow = _search_level(*planes, flow)
        flow *= 2
    return flow


@kernel
def _search_level(now: np.ndarray, before: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Each window's shift, starting from the level above's, in this level's samples."""
    rows = -(-(now.shape[0] - 2 * MARGIN) // STEP)
    cols = -(-(now.shape[1] - 2 * MARGIN) // STEP)
    flow = np.zeros((rows, cols, 2), np.float32)
    for row in range(rows):
        for col in range(cols):
            place = place_of(now, row, col)
            guesses = _guesses(flow, coarse, row, col)
            still = mismatch(now, before, place, (ZERO, ZERO))
            if still < UNCHANGED and _distance(guesses[0], (ZERO, ZERO)) == 0:
                continue
            shift, least = _best(now, before, place, guesses, still)
            flow[row, col, 0], flow[row, col, 1] = _refined(now, before, place, shift, least)
    return flow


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
    """`shift` after Lucas-Kanade, damped where texture is weak beside the mismatch `left`."""
    mean_x, mean_y, xx, xy, yy = texture(now, place)
    damping = AREA * DAMPING * (np.float32(1) + left)
    xx += damping
    yy += damping
    scale = TWO / (xx * yy - xy * xy)  # the gradients span two samples
    for _ in range(MAX_STEPS):
        _, offset, pull_x, pull_y = compare(now, before, place, shift)
        pull_x -= offset * mean_x
        pull_y -= offset * mean_y
        step = (yy * pull_x - xy * pull_y) * scale, (xx * pull_y - xy * pull_x) * scale
        shift = shift[0] + step[0], shift[1] + step[1]
        if _distance(step, (ZERO, ZERO)) < LAST_STEP:
            break
    return shift
