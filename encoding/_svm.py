"""One-vs-rest linear SVMs over several channels of Fisher vectors.

With few clips and many columns, one Gram matrix per channel serves every class, C and fusion.
With more clips than that suits, the same problem is solved in passes over vectors on disk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mfhodg._kernels import exact_kernel
from mfhodg.errors import bad_input

WEIGHT_STEPS = (0.0, 0.5, 2.0)
MIN_GAIN = 0.05  # of the error; less is noise, and equal weights are the better guess
BLOCK_ROWS = 256
MAX_PASSES, TOLERANCE = 40, 0.01


@dataclass(frozen=True)
class SvmParams:
    """`loss="squares"` is the least-squares SVM. With `weigh`, channels get weights by
    cross-validation within the training clips; without, they are concatenated as they are."""

    c: float = 100.0
    loss: Literal["hinge", "squares"] = "hinge"
    weigh: bool = False
    max_gram_clips: int = 6000

    def __post_init__(self) -> None:
        if self.c <= 0:
            raise bad_input("svm.c", f"{self.c} is not positive", "Give a number over 0")


def fit_dual(
    gram: np.ndarray, targets: np.ndarray, params: SvmParams
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (n, classes) and biases, from an (n, n) Gram matrix and (n, classes) of ±1."""
    if params.loss == "squares":
        coefficients = np.linalg.solve(_ridge(gram, params), targets)
        return coefficients, coefficients.sum(axis=0)
    from sklearn.svm import SVC  # slow to import, and only this loss needs it

    gram = np.asarray(gram, np.float64)
    coefficients = np.zeros(targets.shape)
    biases = np.asarray(targets[0], np.float64).copy()
    for k in np.flatnonzero(np.ptp(targets, axis=0)):
        svm = SVC(kernel="precomputed", C=params.c, tol=1e-4).fit(gram, targets[:, k])
        coefficients[svm.support_, k], biases[k] = svm.dual_coef_[0], svm.intercept_[0]
    return coefficients, biases


def _ridge(gram: np.ndarray, params: SvmParams) -> np.ndarray:
    """The bias is one more feature, of constant 1."""
    return gram + 1.0 + np.eye(len(gram)) / (2 * params.c)


def choose_weights(
    grams: Sequence[np.ndarray], targets: np.ndarray, folds: np.ndarray, params: SvmParams
) -> np.ndarray:
    """A weight per channel, with mean 1: each in turn is dropped, halved or doubled if that
    clearly lowers the least-squares error on held-out folds."""

    def error(weights: np.ndarray) -> float:
        inverse = np.linalg.inv(_ridge(np.tensordot(weights / weights.mean(), stacked, 1), params))
        coefficients, total = inverse @ targets, 0.0
        for held in (folds == fold for fold in np.unique(folds)):
            residuals = np.linalg.solve(inverse[np.ix_(held, held)], coefficients[held])
            total += float((np.maximum(residuals * targets[held], 0) ** 2).sum())
        return total

    stacked, weights = np.stack(grams), np.ones(len(grams))
    best = error(weights)
    for channel in [*range(len(grams))] * 2:
        for step in WEIGHT_STEPS:
            trial = np.where(np.arange(len(grams)) == channel, weights * step, weights)
            if trial.any() and weights[channel] and (found := error(trial)) < best * (1 - MIN_GAIN):
                weights, best = trial, found
    return weights / weights.mean()


def fit_primal(
    features: Sequence[np.ndarray],
    weights: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    params: SvmParams,
) -> tuple[list[np.ndarray], np.ndarray]:
    """A (D, classes) matrix per channel, and the biases, from `rows` of each (N, D) array.

    Dual coordinate descent (Hsieh et al., ICML 2008), a block of rows in memory at a time.
    """
    matrices = [np.zeros((x.shape[1], targets.shape[1]), np.float32) for x in features]
    coefficients, biases = np.zeros(targets.shape), np.zeros(targets.shape[1])
    rng = np.random.default_rng(0)
    for _ in range(MAX_PASSES):
        worst = 0.0
        for block in np.array_split(rng.permutation(len(rows)), -(-len(rows) // BLOCK_ROWS)):
            xs = [x[rows[block]] for x in features]
            gram = 1.0 + np.tensordot(weights, [x @ x.T for x in xs], 1)
            scores = biases + sum(x @ matrix for x, matrix in zip(xs, matrices, strict=True))
            step, slack = _descend(
                gram, scores, targets[block], coefficients[block], params.c, params.loss == "hinge"
            )
            coefficients[block] += step
            biases, worst = biases + step.sum(axis=0), max(worst, slack)
            for w, x, matrix in zip(weights, xs, matrices, strict=True):
                matrix += x.T @ np.float32(w * step)
        if worst < TOLERANCE:
            break
    return matrices, biases


@exact_kernel
def _descend(
    gram: np.ndarray,
    scores: np.ndarray,
    targets: np.ndarray,
    start: np.ndarray,
    c: float,
    hinge: bool,
) -> tuple[np.ndarray, float]:
    """The change in one block's coefficients, and the largest move in a score that it asked."""
    step, slack, ridge = np.zeros_like(start), 0.0, 0.0 if hinge else 1 / (2 * c)
    for _ in range(8):
        for i in range(len(gram)):
            for k in range(targets.shape[1]):
                old, sign = start[i, k] + step[i, k], targets[i, k]
                new = old + (sign - scores[i, k] - ridge * old) / (gram[i, i] + ridge)
                change = (sign * min(max(sign * new, 0.0), c) if hinge else new) - old
                if change:
                    step[i, k] += change
                    slack = max(slack, abs(change) * gram[i, i])
                    for j in range(len(gram)):
                        scores[j, k] += change * gram[i, j]
    return step, slack
