"""One-vs-rest linear SVMs over several channels of Fisher vectors.

With few clips and many columns, one Gram matrix per channel serves every class, C and fusion.
With more clips than that suits, the same problem is solved in passes over vectors on disk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mfhodg.encoding._fused import FusedVectors
from mfhodg.encoding._hinge import fit_hinge
from mfhodg.encoding._squares import fit_squares
from mfhodg.encoding._weights import search_weights
from mfhodg.errors import bad_input

MAX_PASSES = 1000
MIN_C = 1e-12
MAX_C = 1e12
LOSSES = ("hinge", "squares")


@dataclass(frozen=True)
class SvmParams:
    """How clips' vectors become a classifier.

    Args:
        c: The cost of an error.
        loss: "hinge", or "squares" for the least-squares SVM.
        weigh: Whether channels get weights by cross-validation within the training clips.
            Otherwise they are concatenated as they are.
        max_gram_clips: With more clips than this, the SVM is fitted from disk.
    """

    c: float = 100.0
    loss: Literal["hinge", "squares"] = "hinge"
    weigh: bool = False
    max_gram_clips: int = 6000

    def __post_init__(self) -> None:
        if not MIN_C <= self.c <= MAX_C:
            remedy = f"Give a number over 0, from {MIN_C:g} to {MAX_C:g}"
            raise bad_input("svm.c", f"{self.c} is out of range", remedy)
        if self.loss not in LOSSES:
            raise bad_input("svm.loss", f"{self.loss!r} is unknown", "Choose hinge or squares")
        if self.max_gram_clips < 0:
            raise bad_input("svm.max_gram_clips", "it is negative", "Give 0 or more")

    @property
    def ridge(self) -> float:
        """What the least-squares SVM adds to the Gram matrix's diagonal."""
        return 1 / (2 * self.c)


def fit_dual(
    gram: np.ndarray, targets: np.ndarray, params: SvmParams
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (n, classes) and biases, from an (n, n) Gram matrix and (n, classes) of ±1."""
    if params.loss == "squares":
        system = np.asarray(gram + 1.0, np.float64)  # The bias is one more feature, of constant 1.
        system[np.diag_indices(len(gram))] += params.ridge
        coefficients = np.linalg.solve(system, targets)
        return coefficients, coefficients.sum(axis=0)
    from sklearn.svm import SVC  # slow to import, and only this loss needs it

    gram = np.asarray(gram, np.float64)
    coefficients = np.zeros(targets.shape)
    biases = np.array(targets[0], np.float64)
    for k in np.flatnonzero(np.ptp(targets, axis=0)):
        svm = SVC(kernel="precomputed", C=params.c, tol=1e-4).fit(gram, targets[:, k])
        coefficients[svm.support_, k] = svm.dual_coef_[0]
        biases[k] = svm.intercept_[0]
    return coefficients, biases


def choose_weights(
    grams: Sequence[np.ndarray], targets: np.ndarray, folds: np.ndarray, params: SvmParams
) -> np.ndarray:
    """A weight per channel, with mean 1, by cross-validation of the least-squares SVM.

    Args:
        grams: By channel, the (n, n) Gram matrix of the training clips.
        targets: (n, classes) of ±1.
        folds: (n,) each clip's fold.
        params: Its cost is used, whatever its loss.
    """
    return search_weights(np.array(grams, np.float64), targets, folds, params.ridge)


def fit_primal(
    features: Sequence[np.ndarray],
    weights: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    params: SvmParams,
) -> tuple[list[np.ndarray], np.ndarray]:
    """A (D, classes) matrix per channel and the biases, which score as `fit_dual`'s solution does.

    Memory does not grow with the clips, beyond a few numbers per clip and class.

    Args:
        features: By channel, an (N, D) array, or anything that gives one's rows as `x[rows]`.
        weights: By channel, the factor on its Gram matrix.
        rows: The (n,) training clips.
        targets: (n, classes) of ±1.
        params: The loss and its cost.
    """
    vectors = FusedVectors(features, weights, rows)
    if params.loss == "squares":
        solution = fit_squares(vectors, targets, params.ridge, MAX_PASSES)
    else:
        solution = fit_hinge(vectors, targets, params.c, MAX_PASSES)
    if solution is None:
        cause = f"at {params.c:g}, the SVM did not converge in {MAX_PASSES} passes over the clips"
        remedy = "Lower it, set svm.loss=squares, or raise svm.max_gram_clips to hold all clips"
        raise bad_input("svm.c", cause, remedy)
    matrix, biases = solution
    return vectors.by_channel(matrix), biases
