"""Diagonal Gaussian mixtures and their sufficient statistics.

Posteriors are one matrix product, and few components matter to any one descriptor, so the
statistics are summed sparsely. The same step serves EM and Fisher vectors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfhodg._kernels import kernel

BLOCK_ROWS = 512  # a block's inputs and scores stay in the processor's cache
LOG_POSTERIOR_FLOOR = np.float32(np.log(1e-6))  # relative to the best component
VARIANCE_FLOOR_SHARE = 0.01  # of the data's mean variance, so that no unit is assumed
WEIGHT_FLOOR = 1e-6
# Descriptors per component: for the seeds, and for all but the last few iterations.
SEEDING_ROWS, EARLY_ROWS = 16, 64
FULL_ITERATIONS = 4


@dataclass
class Statistics:
    """Per component, sums over descriptors of posteriors (K,), and of those times x (K, D) or
    times [x, x**2] (K, 2 D), with x measured from the mixture's centre. They add up."""

    mass: np.ndarray
    moments: np.ndarray
    log_likelihood: float = 0.0


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` (K,), `means` and `variances` (K, D)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @cached_property
    def centre(self) -> np.ndarray:
        """Subtracted from descriptors, which keeps float32 exact enough far from the origin."""
        return (self.weights @ self.means).astype(np.float32)

    @cached_property
    def _log_density(self) -> tuple[np.ndarray, np.ndarray]:
        """A (2 D, K) matrix and a (K,) offset that turn [x, x**2] into log joint densities."""
        means, variances = self.means.astype(np.float64) - self.centre, self.variances
        matrix = np.hstack([means / variances, -0.5 / variances]).T
        spread = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
        return np.ascontiguousarray(matrix, np.float32), np.asarray(
            np.log(self.weights) - spread / 2, np.float32
        )

    def empty(self, order: int) -> Statistics:
        count, width = self.means.shape
        return Statistics(np.zeros(count), np.zeros((count, order * width), np.float32))

    def posteriors(self, values: np.ndarray) -> np.ndarray:
        """(n, K), in full."""
        (matrix, offset), x = self._log_density, values - self.centre
        scores = np.hstack([x, x * x]) @ matrix + offset
        return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    def accumulate(self, values: np.ndarray, into: Statistics) -> Statistics:
        """Add the statistics of (n, D) descriptors."""
        matrix, offset = self._log_density
        values = np.ascontiguousarray(values, np.float32)
        rows = min(BLOCK_ROWS, len(values))
        powers, scores = (np.empty((rows, n), np.float32) for n in matrix.shape)
        for start in range(0, len(values), BLOCK_ROWS):
            rows = _powers(values[start : start + BLOCK_ROWS], self.centre, powers)
            np.matmul(powers[:rows], matrix, out=scores[:rows])
            into.log_likelihood += _assign(scores[:rows], offset, powers, into.mass, into.moments)
        return into


@kernel
def _powers(values: np.ndarray, centre: np.ndarray, out: np.ndarray) -> int:
    count, width = values.shape
    for i in range(count):
        row, first, second = values[i], out[i, :width], out[i, width:]
        for d in range(width):
            first[d] = row[d] - centre[d]
            second[d] = first[d] * first[d]
    return count


@kernel
def _assign(
    scores: np.ndarray,
    offset: np.ndarray,
    powers: np.ndarray,
    mass: np.ndarray,
    moments: np.ndarray,
) -> float:
    """Share each row of `powers` among its likely components. Gives the log likelihood."""
    components = len(offset)
    # A byte per component marks the likely ones, and is searched eight at a time.
    marks = np.zeros(-(-components // 8) * 8, np.uint8)
    words, keys = marks.view(np.uint64), scores.view(np.int32)
    chosen, shares = np.empty(len(marks) + 1, np.uint64), np.empty(components, np.float32)
    best, likelihood = np.empty(1, np.float32), 0.0
    best_key = best.view(np.int32)
    for i in range(len(scores)):
        row = scores[i]
        for k in range(components):
            row[k] += offset[k]
        best_key[0] = _largest(keys[i])
        top, limit = best[0], best[0] + LOG_POSTERIOR_FLOOR
        for k in range(components):
            marks[k] = row[k] >= limit
        count, total = 0, np.float32(0)
        for w in range(len(words)):
            if words[w]:
                for k in range(8 * w, 8 * w + 8):
                    chosen[count] = k
                    count += marks[k]
        for j in range(count):
            shares[j] = np.exp(row[chosen[j]] - top)
            total += shares[j]
        likelihood += top + np.log(total)
        for j in range(count):
            share, into, source = shares[j] / total, moments[chosen[j]], powers[i]
            mass[chosen[j]] += share
            for d in range(len(into)):
                into[d] += share * source[d]
    return likelihood


@kernel
def _largest(bits: np.ndarray) -> np.int32:
    """The bits of the largest float. Compared as integers, the search vectorises."""
    top = np.int32(-(2**31))
    for k in range(len(bits)):
        top = max(top, np.int32(bits[k] ^ ((bits[k] >> 31) & 0x7FFFFFFF)))
    return np.int32(top ^ ((top >> 31) & 0x7FFFFFFF))


def em_step(mixture: Mixture, values: np.ndarray, variance_floor: float) -> tuple[Mixture, float]:
    """One EM iteration, and the mean log likelihood before it."""
    stats = mixture.accumulate(values, mixture.empty(order=2))
    alive = (stats.mass > WEIGHT_FLOOR * len(values))[:, None]
    first, second = np.hsplit(stats.moments / np.maximum(stats.mass, 1e-30)[:, None], 2)
    means = np.where(alive, first + mixture.centre, mixture.means)
    variances = np.where(alive, np.maximum(second - first**2, variance_floor), mixture.variances)
    weights = np.maximum(stats.mass / len(values), WEIGHT_FLOOR)
    return Mixture(weights / weights.sum(), means, variances), stats.log_likelihood / len(values)


def fit_mixture(values: np.ndarray, components: int, iterations: int, seed: int) -> Mixture:
    """Fit to (n, D) descriptors by EM, from k-means++ seeds. Needs n >= components."""
    values = np.ascontiguousarray(values, np.float32)
    rng = np.random.default_rng(seed)
    values = values[rng.permutation(len(values))]
    few, some = (values[: rows * components] for rows in (SEEDING_ROWS, EARLY_ROWS))
    floor = max(VARIANCE_FLOOR_SHARE * float(few.var(axis=0).mean()), 1e-12)
    seeds = _spread_seeds(few, rng.random(components)).astype(np.float64)
    # Equal, narrow variances make the first iteration a k-means step.
    mixture = Mixture(np.full(components, 1 / components), seeds, np.full(seeds.shape, 10 * floor))
    for left in reversed(range(iterations)):
        mixture, _ = em_step(mixture, values if left < FULL_ITERATIONS else some, floor)
    return mixture


@kernel
def _spread_seeds(values: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """k-means++: each seed is drawn in proportion to its squared distance from the others."""
    seeds = np.empty((len(draws), values.shape[1]), np.float32)
    nearest = np.full(len(values), 1e30)
    for k in range(len(draws)):
        running = np.cumsum(nearest)
        seeds[k] = values[min(np.searchsorted(running, draws[k] * running[-1]), len(values) - 1)]
        for i in range(len(values)):
            distance = np.float32(0)
            for d in range(values.shape[1]):
                distance += (values[i, d] - seeds[k, d]) ** 2
            nearest[i] = min(nearest[i], distance)
    return seeds
