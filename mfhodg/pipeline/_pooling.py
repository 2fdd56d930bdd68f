"""How a clip's descriptors become one vector: as a Fisher vector, or as their mean.

Both are a sum over descriptors, then a norm. So a window, a stream or a stretch of one is a sum of
the sums of its blocks.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mfhodg.encoding._vocabulary import (
    MIN_ROWS_PER_COMPONENT,
    FisherParams,
    Tally,
    Vocabulary,
    normalised,
)
from mfhodg.errors import bad_input
from mfhodg.runtime._arrays import Arrays


class Summing(Protocol):
    """Adds up (n, D) descriptors under several encoders of one kind."""

    count: int

    def add(self, values: np.ndarray) -> None: ...

    def gradients(self) -> list[np.ndarray]:
        """Each encoder's sum."""


class Encoder(ABC):
    """What was fitted to pool one channel into vectors of `length` values."""

    @property
    @abstractmethod
    def length(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of the descriptors that it takes."""

    @staticmethod
    @abstractmethod
    def tally(encoders: Sequence[Any]) -> Summing:
        """An empty sum under `encoders`, which are of this kind."""

    @abstractmethod
    def vector(self, total: np.ndarray) -> np.ndarray:
        """The (length,) float32 vector of a sum. No descriptors give zeros."""

    @abstractmethod
    def shares(self, values: np.ndarray, total: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n,): each descriptor's part in `vector(total) @ weights`."""

    @abstractmethod
    def to_arrays(self) -> Arrays: ...


@dataclass(frozen=True, eq=False)
class FisherVectors(Encoder):
    vocabulary: Vocabulary

    @property
    def length(self) -> int:
        return self.vocabulary.length

    @property
    def width(self) -> int:
        return len(self.vocabulary.projection) or self.vocabulary.mixture.means.shape[1]

    @staticmethod
    def tally(encoders: Sequence["FisherVectors"]) -> Summing:
        return Tally([encoder.vocabulary for encoder in encoders])

    def vector(self, total: np.ndarray) -> np.ndarray:
        return normalised(total)

    def shares(self, values: np.ndarray, total: np.ndarray, weights: np.ndarray) -> np.ndarray:
        size = np.abs(total)
        norms = np.sqrt(np.where(size > 0, size * size.sum(), np.inf))
        return self.vocabulary.shares(values, weights / norms)

    def to_arrays(self) -> Arrays:
        return self.vocabulary.to_arrays()


@dataclass(frozen=True, eq=False)
class Means(Encoder):
    """The mean of `(descriptor - centre) * scale`, both (D,), brought to a length of `size`."""

    centre: np.ndarray
    scale: np.ndarray
    size: float = 1.0

    @property
    def length(self) -> int:
        return len(self.centre)

    @property
    def width(self) -> int:
        return len(self.centre)

    @staticmethod
    def tally(encoders: Sequence["Means"]) -> Summing:
        return _MeanTally(encoders)

    def _norm(self, total: np.ndarray) -> float:
        return max(float(np.linalg.norm(total)), 1e-30) / self.size

    def vector(self, total: np.ndarray) -> np.ndarray:
        return np.asarray(total / self._norm(total), np.float32)

    def shares(self, values: np.ndarray, total: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (values - self.centre) * self.scale @ weights / self._norm(total)

    def to_arrays(self) -> Arrays:
        return {"centre": self.centre, "scale": self.scale}


class _MeanTally:
    def __init__(self, encoders: Sequence[Means]) -> None:
        self.count = 0
        self._encoders = encoders
        self._sum: Any = 0.0

    def add(self, values: np.ndarray) -> None:
        self.count += len(values)
        self._sum = self._sum + values.sum(axis=0, dtype=np.float64)

    def gradients(self) -> list[np.ndarray]:
        return [(self._sum - self.count * e.centre) * e.scale for e in self._encoders]


class _CheckedTally:
    """Users' own features and methods may give descriptors of any length."""

    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self.count = 0
        self._width = encoders[0].width
        self._tally = encoders[0].tally(encoders)

    def add(self, values: np.ndarray) -> None:
        if values.shape[1] != self._width:
            cause = f"they have {values.shape[1]} values, and those of training had {self._width}"
            raise bad_input("the descriptors", cause, "Compute them as for training")
        self.count += len(values)
        self._tally.add(values)

    def gradients(self) -> list[np.ndarray]:
        return self._tally.gradients()


def tally_for(encoders: Sequence[Encoder]) -> Summing:
    """An empty sum under `encoders`, which are of one kind."""
    return _CheckedTally(encoders)


class Pooling(ABC):
    """How a channel's encoder is fitted: on up to `samples` descriptors, from up to `sample_clips`
    training clips. Its `repr` is part of the cache's keys."""

    @property
    @abstractmethod
    def samples(self) -> int: ...

    @property
    @abstractmethod
    def sample_clips(self) -> int: ...

    @abstractmethod
    def fit(self, channel: str, drawn: Sequence[np.ndarray], seed: int) -> Encoder:
        """The encoder of `channel`, under `seed`. `drawn` has each sampled clip's (n, D) values."""

    @abstractmethod
    def load(self, arrays: Arrays) -> Encoder:
        """The encoder whose `to_arrays` gave `arrays`."""


@dataclass(frozen=True)
class FisherPooling(Pooling):
    """Fisher vectors, for many local descriptors a clip.

    Args:
        params: The `fisher.*` settings, usually `recipe.fisher`.
    """

    params: FisherParams

    @property
    def samples(self) -> int:
        return self.params.samples

    @property
    def sample_clips(self) -> int:
        return self.params.sample_clips

    def fit(self, channel: str, drawn: Sequence[np.ndarray], seed: int) -> Encoder:
        _check_enough(channel, drawn, MIN_ROWS_PER_COMPONENT)
        return FisherVectors(Vocabulary.fit(np.concatenate(drawn), self.params, seed))

    def load(self, arrays: Arrays) -> Encoder:
        return FisherVectors(Vocabulary.from_arrays(self.params, arrays))


@dataclass(frozen=True)
class MeanPooling(Pooling):
    """The standardised mean, for a few long descriptors a clip, such as a network's.

    Args:
        weight: How much the channel counts in a fusion, where a Fisher vector counts 1.
    """

    weight: float = 1.0

    @property
    def samples(self) -> int:
        return 4000

    @property
    def sample_clips(self) -> int:
        return 1000

    def fit(self, channel: str, drawn: Sequence[np.ndarray], seed: int) -> Encoder:
        _check_enough(channel, drawn, 1)
        values = np.concatenate(drawn, dtype=np.float64)
        variances = values.var(axis=0)
        # The floor keeps a value that barely varies in training from swamping the others later.
        floor = 0.01 * np.median(variances) + 1e-12 * variances.max() + 1e-30
        scale = (variances > 0) / np.sqrt(variances + floor)
        return self.load({"centre": values.mean(axis=0), "scale": scale})

    def load(self, arrays: Arrays) -> Encoder:
        centre = arrays["centre"]
        return Means(centre, arrays["scale"].reshape(centre.shape), self.weight**0.5)


def _check_enough(channel: str, drawn: Sequence[np.ndarray], least: int) -> None:
    count = sum(map(len, drawn))
    if count < least:
        cause = f"the training clips give {count} descriptors, as next to nothing moves in them"
        raise bad_input(channel, cause, "Check that stream, or set volume.sampling=all")
