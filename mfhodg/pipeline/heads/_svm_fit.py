"""One-against-the-rest SVMs on encoded clips, by Gram matrices or from disk."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from mfhodg.encoding._svm import choose_weights, fit_dual, fit_primal
from mfhodg.errors import bad_input
from mfhodg.pipeline._encoded import Encoded
from mfhodg.pipeline._labels import Labels
from mfhodg.runtime._scratch import DiskMatrix

MAX_INNER_CLIPS = 1000  # weights and calibration are chosen on no more than these


class SvmFit(ABC):
    """The SVMs of `channels`, fitted on training set t of `encoded`.

    Attributes:
        seen: For every clip, whether it has a descriptor.
        clips: The training clips that have.
        inner: Those of them that weights and calibration are chosen on.
        weights: Each channel's.
        biases: Each class's.
        unseen: The scores of a clip without descriptors.
    """

    biases: np.ndarray

    def __init__(self, encoded: Encoded, channels: Sequence[str], t: int, labels: Labels) -> None:
        self._encoded = encoded
        self._channels = channels
        self._t = t
        self._labels = labels
        self._params = encoded.inputs.recipe.svm
        self.seen = np.sum([encoded.counts[channel] for channel in channels], axis=0) > 0
        taught = encoded.trainings[t].clips
        # A clip without descriptors is a zero vector, which would pin every bias to its class.
        self.clips = taught[self.seen[taught]]
        self.unseen = _unseen_scores(labels.targets(taught) > 0, self.seen[taught])
        if not len(self.clips):
            cause = "nothing moves in any training clip"
            raise bad_input("+".join(channels), cause, "Add clips, or set volume.sampling=all")
        self.inner = np.sort(np.random.default_rng(0).permutation(self.clips)[:MAX_INNER_CLIPS])
        self.weights = np.ones(len(channels))
        if self._params.weigh and len(channels) > 1:
            targets = labels.targets(self.inner)
            folds = labels.inner_folds(self.inner)
            self.weights = choose_weights(self._inner_grams(), targets, folds, self._params)
        self._solve()

    @abstractmethod
    def _solve(self) -> None: ...

    @abstractmethod
    def _inner_grams(self) -> list[np.ndarray]:
        """Each channel's Gram matrix of the `inner` clips."""

    @abstractmethod
    def _products(self, clips: np.ndarray) -> np.ndarray:
        """The scores of `clips` before the biases."""

    @abstractmethod
    def matrices(self) -> dict[str, np.ndarray]:
        """By channel, the (D, classes) matrix that its vector is multiplied by."""

    def _vectors(self) -> list[DiskMatrix]:
        return [own[self._t] for own in self._encoded.vectors(self._channels).values()]

    def scores(self, clips: np.ndarray) -> np.ndarray:
        """(clips, classes)"""
        return np.where(self.seen[clips, None], self._products(clips) + self.biases, self.unseen)

    def inner_gram(self) -> np.ndarray:
        """(inner clips, inner clips), fused."""
        return np.tensordot(self.weights, self._inner_grams(), 1)

    def held_out_scores(self) -> np.ndarray:
        """(inner clips, classes): each one's scores from SVMs fitted on the other inner folds."""
        gram = self.inner_gram()
        folds = self._labels.inner_folds(self.inner)
        targets = self._labels.targets(self.inner)
        scores = np.zeros(targets.shape)
        for fold in np.unique(folds) if folds.any() else ():
            held = folds == fold
            dual, biases = fit_dual(gram[np.ix_(~held, ~held)], targets[~held], self._params)
            scores[held] = gram[np.ix_(held, ~held)] @ dual + biases
        return scores


class GramFit(SvmFit):
    def _gram(self, clips: np.ndarray) -> np.ndarray:
        """(clips, training clips), fused."""
        gram: Any = 0
        for weight, channel in zip(self.weights.astype(np.float32), self._channels, strict=True):
            gram = gram + weight * self._encoded.gram(channel, self._t, clips)[:, self.clips]
        return gram

    def _solve(self) -> None:
        targets = self._labels.targets(self.clips)
        self._dual, self.biases = fit_dual(self._gram(self.clips), targets, self._params)

    def _inner_grams(self) -> list[np.ndarray]:
        return [self._encoded.gram(c, self._t, self.inner)[:, self.inner] for c in self._channels]

    def _products(self, clips: np.ndarray) -> np.ndarray:
        return self._gram(clips) @ self._dual

    def matrices(self) -> dict[str, np.ndarray]:
        triples = zip(self._channels, self._vectors(), self.weights, strict=True)
        return {c: vectors.combined(self.clips, w * self._dual) for c, vectors, w in triples}


class DiskFit(SvmFit):
    def _solve(self) -> None:
        vectors: list[Any] = self._vectors()
        targets = self._labels.targets(self.clips)
        solved = fit_primal(vectors, self.weights, self.clips, targets, self._params)
        self._matrices, self.biases = solved

    def _inner_grams(self) -> list[np.ndarray]:
        return [vectors.gram(self.inner) for vectors in self._vectors()]

    def _products(self, clips: np.ndarray) -> np.ndarray:
        pairs = zip(self._vectors(), self._matrices, strict=True)
        return np.sum([vectors.times(clips, matrix) for vectors, matrix in pairs], axis=0)

    def matrices(self) -> dict[str, np.ndarray]:
        return dict(zip(self._channels, self._matrices, strict=True))


def _unseen_scores(members: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """-1 for every class, but 1 for those in most of whose clips nothing moves.

    `members` is (clips, classes) of bool.
    """
    still = 2 * members[~seen].sum(axis=0) > members.sum(axis=0)
    return np.where(still, 1.0, -1.0)
