"""The hinge-loss SVM in passes over vectors on disk, by dual coordinate descent.

After Hsieh et al., ICML 2008, a block of clips at a time. The bias is not penalised, as in libsvm:
it is the multiplier that brings each class's coefficients to a sum of 0.
"""

import numpy as np

from mfhodg._kernels import kernel
from mfhodg.encoding._fused import FusedVectors

TOLERANCE = 1e-3  # the most by which a score may miss its margin
BIAS_STIFFNESS = 0.1  # as a share of a clip's squared length
MAX_SWEEPS = 100
SWEEP_GAIN = 0.05  # A block is left once its worst miss has shrunk to this share.


def fit_hinge(
    vectors: FusedVectors, targets: np.ndarray, c: float, max_passes: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """The (width, classes) matrix and the biases for (n, classes) of ±1, if they converge."""
    descent = _Descent(vectors, targets, c)
    rng = np.random.default_rng(0)
    for _ in range(max_passes):
        if descent.visit(rng.permutation(vectors.count)) < TOLERANCE:
            return descent.matrix.T, descent.middle_biases() - descent.matrix @ vectors.mean
        # Where few clips lie on a margin, the work is all in those, and visits to them are cheap.
        on_margin = descent.on_margin()
        visits = vectors.count // len(on_margin) if len(on_margin) else 0
        for _ in range(min(visits, MAX_SWEEPS)):
            if descent.visit(rng.permutation(on_margin)) < TOLERANCE:
                break
    return None


class _Descent:
    """The (classes, n) signed coefficients, with their (classes, width) `matrix` and biases."""

    def __init__(self, vectors: FusedVectors, targets: np.ndarray, c: float) -> None:
        self._vectors = vectors
        self._targets = np.ascontiguousarray(targets.T, np.float64)
        self._c = float(c)
        self._coefficients = np.zeros(self._targets.shape)
        self._products = np.zeros(self._targets.shape)  # of each clip and the matrix, as last seen
        squares = sum(float(np.vdot(block, block)) for _, block in vectors.blocks())
        self._stiffness = BIAS_STIFFNESS * max(squares / vectors.count, 1 / c)
        self.matrix = np.zeros((targets.shape[1], vectors.width), np.float32)
        self._biases = np.sign(targets.mean(axis=0))

    def visit(self, clips: np.ndarray) -> float:
        """Improve the coefficients of `clips`. Gives the worst miss that was found."""
        worst = 0.0
        biases = self._biases + self._stiffness * self._coefficients.sum(axis=1)
        for run, block in self._vectors.blocks(clips):
            gram = block @ block.T + np.float64(self._stiffness)
            products = self.matrix @ block.T
            self._products[:, run] = products
            scores = products + biases[:, None]
            before = self._coefficients.take(run, axis=1)
            after = before.copy()
            miss = _descend(gram, scores, self._targets.take(run, axis=1), after, self._c)
            worst = max(worst, miss)
            self._coefficients[:, run] = after
            self.matrix += (after - before).astype(np.float32) @ block
            biases += self._stiffness * (after - before).sum(axis=1)
        worst = max(worst, np.abs(biases - self._biases).max())
        self._biases = biases
        return worst

    def middle_biases(self) -> np.ndarray:
        """Where no clip lies on the margin, a range of biases is as good: take its middle."""
        sizes = np.abs(self._coefficients)
        slack = TOLERANCE / self._stiffness
        may_grow = sizes < self._c - slack
        may_shrink = sizes > slack
        is_positive = self._targets > 0
        is_floor = np.where(is_positive, may_grow, may_shrink)
        is_ceiling = np.where(is_positive, may_shrink, may_grow)
        exact = self._targets - self._products  # the bias that would put each on the margin
        least = exact.max(axis=1, where=is_floor, initial=-np.inf)
        most = exact.min(axis=1, where=is_ceiling, initial=np.inf)
        is_bounded = np.isfinite(least) & np.isfinite(most)
        biases = self._biases.copy()
        biases[is_bounded] = (least[is_bounded] + most[is_bounded]) / 2
        return biases

    def on_margin(self) -> np.ndarray:
        """The clips with a coefficient between its bounds."""
        sizes = np.abs(self._coefficients)
        return np.flatnonzero(((sizes > 0) & (sizes < self._c)).any(axis=0))


@kernel
def _descend(
    gram: np.ndarray, scores: np.ndarray, targets: np.ndarray, coefficients: np.ndarray, c: float
) -> float:
    """Improve a block's (classes, n) coefficients in place. Gives the first sweeps' worst miss."""
    worst = 0.0
    for k in range(len(targets)):
        first = _sweep(gram, scores[k], targets[k], coefficients[k], c)
        worst = max(worst, first)
        for _ in range(MAX_SWEEPS):
            if _sweep(gram, scores[k], targets[k], coefficients[k], c) <= SWEEP_GAIN * first:
                break
    return worst


@kernel
def _sweep(
    gram: np.ndarray, scores: np.ndarray, targets: np.ndarray, coefficients: np.ndarray, c: float
) -> float:
    worst = 0.0
    for i in range(len(gram)):
        miss = targets[i] - scores[i]
        size = targets[i] * (coefficients[i] + miss / gram[i, i])
        coefficient = targets[i] * min(max(size, 0.0), c)
        change = coefficient - coefficients[i]
        if change:
            worst = max(worst, abs(miss))
            coefficients[i] = coefficient
            for j in range(len(gram)):
                scores[j] += change * gram[i, j]
    return worst
