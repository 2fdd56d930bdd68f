"""Fisher vectors (Perronnin, Sánchez and Mensink, ECCV 2010) over a fitted mixture."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from mfhodg.encoding._mixture import Mixture, Statistics, fit_mixture
from mfhodg.errors import bad_input

MIN_ROWS_PER_COMPONENT = 4
CHUNK_ROWS = 2048


@dataclass(frozen=True)
class FisherParams:
    """Descriptors are square-rooted if `root`, then cut to `pca` dimensions (0 keeps them as they
    are), each divided by its deviation to the power `whiten`. The mixture is fitted on up to
    `samples` descriptors from up to `sample_clips` training clips."""

    components: int = 256
    order: Literal[1, 2] = 1
    root: bool = False
    pca: int = 0
    whiten: float = 0.0
    iterations: int = 10
    samples: int = 64_000
    sample_clips: int = 1000

    def __post_init__(self) -> None:
        for name in ("components", "iterations", "samples", "sample_clips"):
            if getattr(self, name) < 1:
                raise bad_input(f"fisher.{name}", "it is under 1", "Give 1 or more")

    def length(self, width: int) -> int:
        """Of the Fisher vector of descriptors that are `width` long."""
        return self.components * self.order * min(self.pca or width, width)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """All that is fitted to encode one channel. `projection` is (D, pca), or empty."""

    params: FisherParams
    projection: np.ndarray
    mixture: Mixture

    @classmethod
    def fit(cls, values: np.ndarray, params: FisherParams, seed: int) -> Self:
        """Too few (n, D) descriptors get fewer components, whose places in the vector stay 0."""
        components = min(params.components, len(values) // MIN_ROWS_PER_COMPONENT)
        if not components:
            cause = f"there are only {len(values)} descriptors to learn from"
            raise bad_input("vocabulary", cause, "Give more, or longer, training clips")
        projection = np.empty((0, 0), np.float32)
        if params.pca:
            projection = _principal_axes(_prepared(values, params, projection), params)
        prepared = _prepared(values, params, projection)
        return cls(params, projection, fit_mixture(prepared, components, params.iterations, seed))

    @property
    def length(self) -> int:
        return self.params.length(self.mixture.means.shape[1])

    def empty(self) -> Statistics:
        return self.mixture.empty(self.params.order)

    def accumulate(self, values: np.ndarray, into: Statistics) -> Statistics:
        return self.mixture.accumulate(_prepared(values, self.params, self.projection), into)

    @cached_property
    def _terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mixture = self.mixture
        means, variances = (
            np.asarray(mixture.means - mixture.centre, np.float32),
            np.asarray(mixture.variances, np.float32),
        )
        return (
            means,
            variances,
            np.asarray(1 / np.sqrt(mixture.weights[:, None] * variances), np.float32),
        )

    def gradient(self, stats: Statistics) -> np.ndarray:
        """The Fisher vector before any norm, which adds up over descriptors: all the first-order
        terms by component, then any second-order ones."""
        means, variances, scale = self._terms
        (count, width), mass = means.shape, np.asarray(stats.mass, np.float32)[:, None]
        out = np.zeros((self.params.order, self.params.components, width), np.float32)
        first = stats.moments[:, :width] - mass * means
        out[0, :count] = first * scale
        if self.params.order == 2:
            second = stats.moments[:, width:] - means * (stats.moments[:, :width] + first)
            out[1, :count] = (second - mass * variances) * scale / np.sqrt(2 * variances)
        return out.ravel()

    def shares(self, values: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """(n,): each descriptor's part of `gradient @ direction`."""
        means, variances, scale = self._terms
        parts = (
            direction.reshape(self.params.order, self.params.components, -1)[:, : len(means)]
            * scale
        )
        linear, square = parts[0], parts[1:].sum(axis=0) / np.sqrt(2 * variances)
        constant = (square * (means**2 - variances) - linear * means).sum(axis=1)
        prepared = _prepared(values, self.params, self.projection)
        x = prepared - self.mixture.centre
        each = x @ (linear - 2 * square * means).T + x**2 @ square.T + constant
        return (each * self.mixture.posteriors(prepared)).sum(axis=1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        mixture = self.mixture
        arrays = {
            "weights": mixture.weights,
            "means": mixture.means,
            "variances": mixture.variances,
        }
        return arrays | {"projection": self.projection}

    @classmethod
    def from_arrays(cls, params: FisherParams, arrays: Mapping[str, np.ndarray]) -> Self:
        mixture = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
        return cls(params, arrays["projection"], mixture)


def _prepared(values: np.ndarray, params: FisherParams, projection: np.ndarray) -> np.ndarray:
    values = np.asarray(values, np.float32)
    if params.root:
        values = (
            np.copysign(np.sqrt(np.abs(values)), values)
            if values.min(initial=0) < 0
            else np.sqrt(values)
        )
    return values @ projection if projection.size else values


def _principal_axes(values: np.ndarray, params: FisherParams) -> np.ndarray:
    centred = values - values.mean(axis=0)
    variances, axes = np.linalg.eigh(np.float64(centred.T @ centred) / len(values))
    variances, axes = variances[::-1][: params.pca], axes[:, ::-1][:, : params.pca]
    floored = np.maximum(variances, 1e-6 * variances[0] + 1e-30)
    return np.ascontiguousarray(axes / floored ** (params.whiten / 2), np.float32)


def normalised(gradient: np.ndarray) -> np.ndarray:
    """Signed square root, then unit length. No descriptors give zeros."""
    size = np.abs(gradient, dtype=np.float32)
    return np.copysign(
        np.sqrt(size / np.float32(max(size.sum(), 1e-30))), gradient, dtype=np.float32
    )


class Tally:
    """Sums one clip's statistics under several vocabularies, as its descriptors arrive.

    They are taken in chunks of one size, so that the sums do not depend on how they arrive.
    """

    def __init__(self, vocabularies: list[Vocabulary]) -> None:
        self._pairs = [(vocabulary, vocabulary.empty()) for vocabulary in vocabularies]
        self._waiting: list[np.ndarray] = []
        self.count = 0

    def add(self, values: np.ndarray) -> None:
        full = (self.count + len(values)) // CHUNK_ROWS > self.count // CHUNK_ROWS
        self._waiting.append(values)
        self.count += len(values)
        if full:
            self._flush(keep=self.count % CHUNK_ROWS)

    def _flush(self, keep: int) -> None:
        values = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
        end = len(values) - keep
        for start in range(0, end, CHUNK_ROWS):
            for vocabulary, stats in self._pairs:
                vocabulary.accumulate(values[start : min(start + CHUNK_ROWS, end)], stats)
        self._waiting = [values[end:]]

    def gradients(self) -> list[np.ndarray]:
        if self._waiting:
            self._flush(keep=0)
        return [vocabulary.gradient(stats) for vocabulary, stats in self._pairs]
