"""The least-squares SVM in passes over vectors on disk, by block conjugate gradients.

All classes search one shared set of directions (O'Leary 1980), so a pass is two matrix products,
and the directions in which clips differ most are dealt with in the first few passes.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mfhodg.encoding._fused import FusedVectors

MIN_DIRECTIONS = 64  # fewer would make a pass little cheaper, as reading then takes the time
RANK_FLOOR = 1e-10
TOLERANCE = 1e-3  # the root mean square of a class's scores' change, over the last passes
MIN_LAST_PASSES = 2
LAST_PASSES_SHARE = 0.15


def fit_squares(
    vectors: FusedVectors, targets: np.ndarray, ridge: float, max_passes: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The (width, classes) matrix and the biases for (n, classes) targets, if they converge.

    The bias is penalised like a feature of constant 1. It is solved for, and so leaves only a pull
    of the mean vector's scores towards the mean target.
    """
    mean = vectors.mean.astype(np.float64)
    bias_share = vectors.count / (vectors.count + ridge)
    pull = ridge * bias_share * mean

    def times(directions: np.ndarray) -> np.ndarray:
        penalty = ridge * directions + np.outer(pull, mean @ directions)
        return _scatter_times(vectors, directions) + penalty

    classes = targets.shape[1]
    goals = _goals(vectors, targets, pull)
    matrix = np.zeros((vectors.width, classes))
    gains = []
    for step, gain in _conjugate_steps(times, goals, classes):
        matrix += step
        gains.append(gain / vectors.count)
        if _has_converged(gains):
            break
        if len(gains) == max_passes:
            return None
    return matrix, bias_share * (targets.mean(axis=0) - mean @ matrix)


def _goals(vectors: FusedVectors, targets: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """(width, classes or more): the right-hand sides. Those of random targets widen the search."""
    spare = max(MIN_DIRECTIONS - targets.shape[1], 0)
    widened = np.hstack([targets, np.random.default_rng(0).normal(size=(len(targets), spare))])
    centred = (widened - widened.mean(axis=0)).astype(np.float32)
    goals = np.outer(pull, widened.mean(axis=0))
    for clips, block in vectors.blocks():
        goals += block.T @ centred[clips]
    return goals


def _scatter_times(vectors: FusedVectors, directions: np.ndarray) -> np.ndarray:
    """X.T @ X @ directions, in one pass."""
    single = np.ascontiguousarray(directions, np.float32)
    product = np.zeros(directions.shape[::-1], np.float32)
    for _, block in vectors.blocks():
        product += (block @ single).T @ block
    return product.T


def _conjugate_steps(
    times: Callable[[np.ndarray], np.ndarray], goals: np.ndarray, wanted: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Steps towards the x with `times(x) == goals`, and the squared error that each takes away.

    Both are for the first `wanted` columns.
    """
    residuals = goals.copy()
    directions = _orthonormal(residuals)
    while directions.size:
        images = times(directions)
        inverse = np.linalg.inv(directions.T @ images)
        slopes = directions.T @ residuals
        lengths = inverse @ slopes
        yield directions @ lengths[:, :wanted], (lengths * slopes).sum(axis=0)[:wanted]
        residuals -= images @ lengths
        directions = _orthonormal(residuals - directions @ (inverse.T @ (images.T @ residuals)))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of their span. One-vs-rest targets, for one, are never independent."""
    products = columns.T @ columns
    scales = 1 / np.sqrt(np.maximum(products.diagonal(), 1e-300))
    squares, axes = np.linalg.eigh(scales[:, None] * products * scales)
    kept = squares > RANK_FLOOR
    return columns @ (scales[:, None] * axes[:, kept] / np.sqrt(squares[kept]))


def _has_converged(gains: list[np.ndarray]) -> bool:
    """What the last passes gained stands for what is left. The slower it goes, the more count."""
    last = MIN_LAST_PASSES + int(LAST_PASSES_SHARE * len(gains))
    return len(gains) >= last and bool(np.sum(gains[-last:], axis=0).max() < TOLERANCE**2)
