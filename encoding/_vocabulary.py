"""Fisher vectors (Perronnin, Sánchez and Mensink, ECCV 2010) over a fitted mixture."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np

from mfhodg.encoding._mixture import Mixture, Statistics, fit_mixture
from mfhodg.encoding._tiles import panels_of
from mfhodg.errors import bad_input

MIN_ROWS_PER_COMPONENT = 4
MAX_WHITEN = 2.0
WHOLE_NUMBER_RANGES = {
    "components": (1, 65_536),
    "order": (1, 2),
    "pca": (0, 1_000_000),
    "iterations": (1, 10_000),
    "samples": (1, 10**12),
    "sample_clips": (1, 10**12),
}


@dataclass(frozen=True)
class FisherParams:
    """How local descriptors become a Fisher vector.

    Args:
        components: The mixture's Gaussians.
        order: 1 for the gradients by their means, 2 for those by their variances too.
        root: Whether each value is first replaced by its signed square root.
        pca: How many principal axes are then kept. 0 keeps descriptors as they are.
        whiten: Each kept axis is divided by its deviation to this power.
        iterations: Of EM.
        samples: The most descriptors that the mixture is fitted on.
        sample_clips: The most training clips that those are drawn from.
    """

    components: int = 256
    order: Literal[1, 2] = 1
    root: bool = False
    pca: int = 0
    whiten: float = 0.0
    iterations: int = 10
    samples: int = 64_000
    sample_clips: int = 1000

    def __post_init__(self) -> None:
        for name, (least, most) in WHOLE_NUMBER_RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                remedy = f"Give a whole number from {least} to {most:,}"
                raise bad_input(f"fisher.{name}", f"{value!r} is not allowed", remedy)
        if self.root not in (True, False):
            raise bad_input("fisher.root", f"{self.root!r} is not allowed", "Give true or false")
        if not isinstance(self.whiten, Real) or not 0 <= self.whiten <= MAX_WHITEN:
            remedy = f"Give 0 (none) to {MAX_WHITEN:g}; 1 whitens fully"
            raise bad_input("fisher.whiten", f"{self.whiten!r} is not allowed", remedy)

    def length(self, width: int) -> int:
        """Of the Fisher vector of descriptors that are `width` long."""
        return self.components * self.order * min(self.pca or width, width)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """All that is fitted to encode one channel. `projection` is (D, pca), or empty."""

    params: FisherParams
    projection: np.ndarray
    mixture: Mixture

    def __reduce__(self) -> tuple:
        """Without the cached arrays, as for a mixture."""
        return Vocabulary, (self.params, self.projection, self.mixture)

    @classmethod
    def fit(cls, values: np.ndarray, params: FisherParams, seed: int) -> Self:
        """Too few (n, D) descriptors get fewer components, whose places in the vector stay 0."""
        components = min(params.components, len(values) // MIN_ROWS_PER_COMPONENT)
        if not components:
            cause = f"there are only {len(values)} descriptors to learn from"
            raise bad_input("vocabulary", cause, "Give more, or longer, training clips")
        projection = np.empty((0, 0), np.float32)
        prepared = _rooted(values, params)
        if params.pca:
            projection = _principal_axes(prepared, params)
            prepared = prepared @ projection
        return cls(params, projection, fit_mixture(prepared, components, params.iterations, seed))

    @classmethod
    def from_arrays(cls, params: FisherParams, arrays: Mapping[str, np.ndarray]) -> Self:
        """The vocabulary that gave `to_arrays`. The kernels trust shapes, so they are checked."""
        mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
        if not _shapes_agree(params, arrays["projection"], mixture):
            raise bad_input("vocabulary", "its arrays do not fit together", "Train it again")
        return cls(params, arrays["projection"], mixture)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """All that was fitted, by name."""
        return {
            "weights": self.mixture.weights,
            "means": self.mixture.means,
            "variances": self.mixture.variances,
            "projection": self.projection,
        }

    @property
    def length(self) -> int:
        """Of its Fisher vectors."""
        return self.params.length(self.mixture.means.shape[1])

    def empty(self) -> Statistics:
        """The statistics of no descriptors."""
        return self.mixture.empty(self.params.order)

    def accumulate(self, values: np.ndarray, into: Statistics) -> Statistics:
        """Add the statistics of (n, D) descriptors."""
        root = bool(self.params.root)
        return self.mixture.accumulate(values, into, root=root, projection=self._projection_panels)

    def gradient(self, stats: Statistics) -> np.ndarray:
        """(length,): the Fisher vector before any norm, which adds up over descriptors.

        All the first-order terms come first, by component, and then any second-order ones.
        """
        means, variances, scale = self._terms
        mass = stats.mass.astype(np.float32)[:, None]
        out = np.zeros((self.params.order, self.params.components, stats.width), np.float32)
        first = stats.moment(1) - mass * means
        out[0, : len(mass)] = first * scale
        if self.params.order == 2:
            second = stats.moment(2) - means * (stats.moment(1) + first)
            out[1, : len(mass)] = (second - mass * variances) * scale / np.sqrt(2 * variances)
        return out.ravel()

    def shares(self, values: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """(n,): the part of `gradient @ direction` that each of (n, D) descriptors gives."""
        means, variances, scale = self._terms
        by_order = direction.reshape(self.params.order, self.params.components, -1)
        parts = by_order[:, : len(means)] * scale
        linear = parts[0]
        square = parts[1:].sum(axis=0) / np.sqrt(2 * variances)
        constant = (square * (means**2 - variances) - linear * means).sum(axis=1)
        prepared = _rooted(values, self.params)
        if self.projection.size:
            prepared = prepared @ self.projection
        x = prepared - self.mixture.centre
        each = x @ (linear - 2 * square * means).T + x**2 @ square.T + constant
        return (each * self.mixture.posteriors(prepared)).sum(axis=1)

    @cached_property
    def _projection_panels(self) -> np.ndarray | None:
        return panels_of(self.projection.astype(np.float32)) if self.projection.size else None

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(K, D) each: the centred means, the variances, and the first-order terms' scale."""
        mixture = self.mixture
        means = (mixture.means - mixture.centre).astype(np.float32)
        variances = mixture.variances.astype(np.float32)
        scale = 1 / np.sqrt(mixture.weights[:, None] * variances)
        return means, variances, scale.astype(np.float32)


class Tally:
    """Sums one clip's statistics under several vocabularies, as its descriptors arrive.

    The sums do not depend on how they arrive. `count` is how many have.
    """

    def __init__(self, vocabularies: list[Vocabulary]) -> None:
        self._pairs = [(vocabulary, vocabulary.empty()) for vocabulary in vocabularies]
        self.count = 0

    def add(self, values: np.ndarray) -> None:
        """Take (n, D) descriptors, which are not kept."""
        if not len(values):
            return
        for vocabulary, stats in self._pairs:
            vocabulary.accumulate(values, stats)
        self.count += len(values)

    def gradients(self) -> list[np.ndarray]:
        """Under each vocabulary, the `gradient` of the descriptors so far."""
        return [vocabulary.gradient(stats) for vocabulary, stats in self._pairs]


def normalised(gradient: np.ndarray) -> np.ndarray:
    """Signed square root, then unit length. No descriptors give zeros."""
    size = np.abs(gradient, dtype=np.float32)
    size /= np.float32(max(size.sum(), 1e-30))
    return np.copysign(np.sqrt(size, out=size), gradient, dtype=np.float32)


def _rooted(values: np.ndarray, params: FisherParams) -> np.ndarray:
    values = np.asarray(values, np.float32)
    return np.copysign(np.sqrt(np.abs(values)), values) if params.root else values


def _principal_axes(values: np.ndarray, params: FisherParams) -> np.ndarray:
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(values))
    variances = variances[::-1][: params.pca]
    axes = axes[:, ::-1][:, : params.pca]
    floored = np.maximum(variances, 1e-6 * variances[0] + 1e-30)
    return np.ascontiguousarray(axes / floored ** (params.whiten / 2), np.float32)


def _shapes_agree(params: FisherParams, projection: np.ndarray, mixture: Mixture) -> bool:
    shape = mixture.means.shape
    if len(shape) != 2 or not mixture.means.size or shape[0] > params.components:
        return False
    if projection.size and projection.shape[1:] != shape[1:]:
        return False
    return mixture.variances.shape == shape and mixture.weights.shape == shape[:1]
