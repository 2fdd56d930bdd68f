"""The camera's part of a motion field: one affine map, fitted to the rim of the picture.

People fill the middle, and seldom both sides. So only the rim votes, and the camera is taken to
stand still unless blocks on the left and on the right agree that it moves. Places run from -1 to
1 across the picture, and a map is (3, 2): the flow at the centre, and its change along x and y.
"""

import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg.datasets.motion._windows import AREA, ZERO, gain, place_of, texture

RIM = 2 / 3  # the places further out than this
MIN_TEXTURE = 0.8  # squared [-1, 0, 1] gradient, in the weaker direction
TOLERANCE_PX = 0.5
TOLERANCE_SHARE = 0.1  # of the camera's speed, added to that
WIDENINGS = (4.0, 2.0, 1.0, 1.0)  # of the tolerance, round by round
STIFFNESS = (1e-3, 0.5, 0.5)  # in votes; with few of them, the map is a plain shift
MIN_SUPPORT = 0.08  # of each side's voters
MIN_GAIN = 0.02  # with less, the map may have been fitted to noise


@kernel
def camera_flow(
    now: np.ndarray, before: np.ndarray, flow: np.ndarray, valid: np.ndarray, holes: np.ndarray
) -> np.ndarray:
    """The camera's flow at each block of (rows, cols, 2) `flow`, in pixels.

    The planes are at half size. `holes` is (rows, cols): blocks without depth vote for a
    still camera, since a person who is cut out is not the scene.
    """
    votes = _votes(now, flow, valid, holes)
    camera = np.zeros_like(flow)
    if not len(votes):
        return camera
    affine, backers = _fit(votes)
    if not _on_both_sides(backers, valid.size):
        return camera
    if _mean_gain(now, before, affine, backers, valid.shape) < MIN_GAIN:
        return camera
    for row in range(flow.shape[0]):
        y = _place(row, flow.shape[0])
        for col in range(flow.shape[1]):
            x = _place(col, flow.shape[1])
            camera[row, col, 0], camera[row, col, 1] = _mapped(affine, x, y)
    return camera


@inlined
def _place(index: int, count: int) -> float:
    return (2 * index + 1) / count - 1


@inlined
def _mapped(affine: np.ndarray, x: float, y: float) -> tuple[float, float]:
    u = affine[0, 0] + affine[1, 0] * x + affine[2, 0] * y
    v = affine[0, 1] + affine[1, 1] * x + affine[2, 1] * y
    return u, v


@inlined
def _votes(plane: np.ndarray, flow: np.ndarray, valid: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """(n, 4): place and flow of every other block of the rim, if it could show motion."""
    rows, cols = valid.shape
    votes = np.empty((valid.size, 4))
    count = 0
    for row in range(rows):
        for col in range(row % 2, cols, 2):
            x = _place(col, cols)
            y = _place(row, rows)
            if max(abs(x), abs(y)) < RIM:
                continue
            if holes[row, col]:
                votes[count] = x, y, 0.0, 0.0
                count += 1
            elif valid[row, col] and _is_textured(plane, row, col):
                votes[count] = x, y, np.float64(flow[row, col, 0]), np.float64(flow[row, col, 1])
                count += 1
    return votes[:count]


@inlined
def _is_textured(plane: np.ndarray, row: int, col: int) -> bool:
    _, _, xx, xy, yy = texture(plane, place_of(plane, row, col))
    return xx * yy - xy * xy > MIN_TEXTURE * AREA * (xx + yy)


@inlined
def _fit(votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tukey's biweight from the median: the map, and the votes that back it."""
    affine = np.zeros((3, 2))
    affine[0, 0] = np.median(votes[:, 2])
    affine[0, 1] = np.median(votes[:, 3])
    tolerance = TOLERANCE_PX + TOLERANCE_SHARE * np.hypot(affine[0, 0], affine[0, 1])
    weights = np.empty(len(votes))
    for widening in WIDENINGS:
        for i in range(len(votes)):
            u, v = _mapped(affine, votes[i, 0], votes[i, 1])
            error = (u - votes[i, 2]) ** 2 + (v - votes[i, 3]) ** 2
            weights[i] = max(1 - error / (widening * tolerance) ** 2, 0) ** 2
        affine = _least_squares(votes, weights)
    return affine, votes[weights > 0]


@inlined
def _on_both_sides(backers: np.ndarray, blocks: int) -> bool:
    left = right = 0
    for x in backers[:, 0]:
        left += x < -RIM
        right += x > RIM
    voters = blocks * (1 - RIM) / 4
    return min(left, right) > MIN_SUPPORT * voters


@inlined
def _mean_gain(
    now: np.ndarray, before: np.ndarray, affine: np.ndarray, backers: np.ndarray, shape: tuple
) -> float:
    """How much better the map matches its backers' windows than standing still does."""
    gains = 0.0
    for i in range(len(backers)):
        x = backers[i, 0]
        y = backers[i, 1]
        u, v = _mapped(affine, x, y)
        place = place_of(now, int((y + 1) / 2 * shape[0]), int((x + 1) / 2 * shape[1]))
        gains += gain(now, before, place, (np.float32(u), np.float32(v)), (ZERO, ZERO))
    return gains / len(backers)


@inlined
def _least_squares(votes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By Gauss-Jordan elimination, as Numba's own solver would import SciPy."""
    system = np.zeros((3, 5))
    for i in range(len(votes)):
        terms = 1.0, votes[i, 0], votes[i, 1], votes[i, 2], votes[i, 3]
        for j in range(3):
            for k in range(5):
                system[j, k] += weights[i] * terms[j] * terms[k]
    for j in range(3):
        system[j, j] += STIFFNESS[j]
    for pivot in range(3):
        for j in range(3):
            factor = (system[j, pivot] - (j == pivot)) / system[pivot, pivot]
            for k in range(5):
                system[j, k] -= factor * system[pivot, k]
    return system[:, 3:].copy()
