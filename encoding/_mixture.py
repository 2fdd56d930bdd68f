"""Diagonal Gaussian mixtures. The same sufficient statistics serve EM and Fisher vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mfhodg._kernels import kernel
from mfhodg._lanes import WIDTH
from mfhodg.encoding._densities import Densities, densities_of
from mfhodg.encoding._statistics import add_statistics
from mfhodg.encoding._tiles import aligned_zeros, padded
from mfhodg.errors import bad_input

VARIANCE_FLOOR_SHARE = 0.01  # of the data's mean variance, so that no unit is assumed
WEIGHT_FLOOR = 1e-6
SEEDING_ROWS = 16  # descriptors per component, for the seeds
EARLY_ROWS = 64  # and for all but the last few iterations
FULL_ITERATIONS = 4


@dataclass(frozen=True, eq=False)
class Statistics:
    """Sums over descriptors x of `width` dimensions, measured from the mixture's centre.

    `mass` (K,) sums the posteriors. `moments` sums them times x, or times [x, x**2], each power
    padded to whole vectors.
    """

    mass: np.ndarray
    moments: np.ndarray
    width: int

    def moment(self, power: int) -> np.ndarray:
        """(K, D): the sums of the posteriors times x to the `power`."""
        start = (power - 1) * padded(self.width)
        return self.moments[:, start : start + self.width]


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights` (K,), `means` and `variances` (K, D)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def __reduce__(self) -> tuple:
        """Workers work the cached arrays out again, since a copy would lose their alignment."""
        return Mixture, (self.weights, self.means, self.variances)

    @cached_property
    def centre(self) -> np.ndarray:
        """Subtracted from descriptors, which keeps float32 exact enough far from the origin."""
        return (self.weights @ self.means).astype(np.float32)

    @cached_property
    def _densities(self) -> tuple[Densities, np.ndarray | None]:
        return densities_of(self.weights, self.means, self.variances, self.centre)

    def empty(self, order: int) -> Statistics:
        """The statistics of no descriptors, with moments up to `order`."""
        count, width = self.means.shape
        return Statistics(np.zeros(count), aligned_zeros(count, order * padded(width)), width)

    def posteriors(self, values: np.ndarray) -> np.ndarray:
        """(n, K), in full, of (n, D) descriptors."""
        densities, _ = self._densities
        count, width = self.means.shape
        linear, square = (half[:count, :width] for half in np.hsplit(densities.matrix, 2))
        x = values - self.centre
        scores = x @ linear.T + x**2 @ square.T + densities.offsets[:count]
        return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))

    def accumulate(
        self,
        values: np.ndarray,
        into: Statistics,
        *,
        root: bool = False,
        projection: np.ndarray | None = None,
    ) -> Statistics:
        """Add descriptors' statistics, after any signed square `root` and `projection` (in panels).

        `values` is (n, D), or as wide as the projection takes.
        """
        width = self.means.shape[1] if projection is None else projection.shape[1]
        if values.shape[1] != width:
            cause = f"it was fitted on {width} dimensions, not {values.shape[1]}"
            raise bad_input("vocabulary", cause, "Give descriptors of the same kind")
        if width < WIDTH:
            values = np.pad(values, [(0, 0), (0, WIDTH - width)])
        values = np.ascontiguousarray(values, np.float32)
        add_statistics(values, root, projection, *self._densities, into.mass, into.moments)
        return into


def em_step(mixture: Mixture, values: np.ndarray, variance_floor: float) -> Mixture:
    """The mixture after one EM iteration on (n, D) descriptors."""
    stats = mixture.accumulate(values, mixture.empty(order=2))
    alive = (stats.mass > WEIGHT_FLOOR * len(values))[:, None]
    mass = np.maximum(stats.mass, 1e-30)[:, None]
    first = stats.moment(1) / mass
    second = stats.moment(2) / mass
    means = np.where(alive, first + mixture.centre, mixture.means)
    variances = np.where(alive, np.maximum(second - first**2, variance_floor), mixture.variances)
    weights = np.maximum(stats.mass / len(values), WEIGHT_FLOOR)
    return Mixture(weights / weights.sum(), means, variances)


def fit_mixture(values: np.ndarray, components: int, iterations: int, seed: int) -> Mixture:
    """Fit to (n, D) descriptors by EM, from k-means++ seeds. Needs n >= components."""
    rng = np.random.default_rng(seed)
    values = np.asarray(values, np.float32)[rng.permutation(len(values))]
    few = values[: SEEDING_ROWS * components]
    some = values[: EARLY_ROWS * components]
    floor = max(VARIANCE_FLOOR_SHARE * float(few.var(axis=0).mean()), 1e-12)
    seeds = _spread_seeds(few, rng.random(components)).astype(np.float64)
    # Equal, narrow variances make the first iteration a k-means step.
    mixture = Mixture(np.full(components, 1 / components), seeds, np.full(seeds.shape, 10 * floor))
    for left in reversed(range(iterations)):
        mixture = em_step(mixture, values if left < FULL_ITERATIONS else some, floor)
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
