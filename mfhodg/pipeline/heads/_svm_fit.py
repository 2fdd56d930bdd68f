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
        clips: The training clips that have, and then their copies that have.
        inner: The originals among them that weights and calibration are chosen on.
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
        training = encoded.trainings[t]
        taught = training.clips
        # A clip without descriptors is a zero vector, which would pin every bias to its class.
        originals = taught[self.seen[taught]]
        copies = {k: own for k, own in training.copies.items() if self.seen[k] and self.seen[own]}
        self.clips = np.array([*originals, *copies], int)
        self._originals = np.array([*originals, *copies.values()], int)  # of each of `clips`
        self.unseen = _unseen_scores(labels.targets(taught) > 0, self.seen[taught])
        if not len(self.clips):
            cause = "nothing moves in any training clip"
            raise bad_input("+".join(channels), cause, "Add clips, or set volume.sampling=all")
        self.inner = np.sort(np.random.default_rng(0).permutation(originals)[:MAX_INNER_CLIPS])
        self.weights = np.ones(len(channels))
        if self._params.weigh and len(channels) > 1:
            targets = labels.targets(self.inner)
            folds = labels.inner_folds(self.inner)
            self.weights = choose_weights(self._grams(self.inner), targets, folds, self._params)
        self._solve()

    @abstractmethod
    def _solve(self) -> None: ...

    @abstractmethod
    def _grams(self, clips: np.ndarray) -> list[np.ndarray]:
        """Each channel's Gram matrix of `clips`."""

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
        return np.tensordot(self.weights, self._grams(self.inner), 1)

    def held_out_scores(self) -> np.ndarray:
        """(inner clips, classes): each one's scores from SVMs fitted on the other inner folds.

        A copy is in its original's fold, where it is learnt from and never scored.
        """
        is_used = np.isin(self._originals, self.inner)
        clips = self.clips[is_used]
        places = np.searchsorted(self.inner, self._originals[is_used])
        gram = np.tensordot(self.weights, self._grams(clips), 1)
        folds = self._labels.inner_folds(self.inner)[places]
        targets = self._labels.targets(self.inner)[places]
        scores = np.zeros((len(self.inner), targets.shape[1]))
        for fold in np.unique(folds) if folds.any() else ():
            taught = folds != fold
            scored = ~taught & (clips == self.inner[places])
            dual, biases = fit_dual(gram[np.ix_(taught, taught)], targets[taught], self._params)
            scores[places[scored]] = gram[np.ix_(scored, taught)] @ dual + biases
        return scores


class GramFit(SvmFit):
    def _gram(self, clips: np.ndarray) -> np.ndarray:
        """(clips, training clips), fused."""
        gram: Any = 0
        for weight, channel in zip(self.weights.astype(np.float32), self._channels, strict=True):
            gram = gram + weight * self._encoded.gram(channel, self._t, clips)[:, self.clips]
        return gram

    def _solve(self) -> None:
        targets = self._labels.targets(self._originals)
        self._dual, self.biases = fit_dual(self._gram(self.clips), targets, self._params)

    def _grams(self, clips: np.ndarray) -> list[np.ndarray]:
        return [self._encoded.gram(c, self._t, clips)[:, clips] for c in self._channels]

    def _products(self, clips: np.ndarray) -> np.ndarray:
        return self._gram(clips) @ self._dual

    def matrices(self) -> dict[str, np.ndarray]:
        triples = zip(self._channels, self._vectors(), self.weights, strict=True)
        return {c: vectors.combined(self.clips, w * self._dual) for c, vectors, w in triples}


class DiskFit(SvmFit):
    def _solve(self) -> None:
        vectors: list[Any] = self._vectors()
        targets = self._labels.targets(self._originals)
        solved = fit_primal(vectors, self.weights, self.clips, targets, self._params)
        self._matrices, self.biases = solved

    def _grams(self, clips: np.ndarray) -> list[np.ndarray]:
        return [vectors.gram(clips) for vectors in self._vectors()]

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
