"""Train one row's classifier on encoded clips, by Gram matrices or from disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from mfhodg.datasets._folds import assign_folds
from mfhodg.encoding._svm import choose_weights, fit_dual, fit_primal
from mfhodg.errors import bad_input
from mfhodg.pipeline._encoded import Encoded

INNER_FOLDS = 5
MAX_INNER_CLIPS = 1000  # weights and calibration are chosen on no more than these


@dataclass(frozen=True, eq=False)
class Labels:
    """Each clip's class, as a number under `count`, and its group ("" if it has none)."""

    codes: np.ndarray
    count: int
    groups: Sequence[str]

    def targets(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.codes[rows, None] == np.arange(self.count), 1.0, -1.0)

    def inner_folds(self, rows: np.ndarray) -> np.ndarray:
        groups = [self.groups[row] for row in rows]
        grouped = len(set(groups)) > 1
        return np.array(
            assign_folds(self.codes[rows].tolist(), groups if grouped else None, INNER_FOLDS)
        )


class Learner:
    """The SVMs of `channels` under vocabulary number `v`, fitted on that vocabulary's clips."""

    def __init__(self, encoded: Encoded, channels: list[str], v: int, labels: Labels) -> None:
        self._encoded, self._channels, self._v, self._labels = encoded, channels, v, labels
        self._params, clips = encoded.recipe.svm, encoded.trainings[v].clips
        # A clip without descriptors is a zero vector, which would pin every bias to its class.
        self._rows = rows = clips[sum(encoded.counts[c][clips] for c in channels) > 0]
        if len(set(labels.codes[rows])) < 2:
            cause = "fewer than two classes have a training clip in which anything moves"
            raise bad_input("+".join(channels), cause, "Add clips, or set volume.sampling=all")
        self._few = np.sort(np.random.default_rng(0).permutation(rows)[:MAX_INNER_CLIPS])
        self.weights = np.ones(len(channels))
        if self._params.weigh and len(channels) > 1:
            folds = labels.inner_folds(self._few)
            self.weights = choose_weights(
                self._few_grams(), labels.targets(self._few), folds, self._params
            )
        if encoded.has_grams:
            gram: Any = sum(
                w * encoded.gram(c, v)[:, rows]
                for w, c in zip(np.asarray(self.weights, np.float32), channels, strict=True)
            )
            self._gram = gram
            self._dual, self.biases = fit_dual(gram[rows], labels.targets(rows), self._params)
        else:
            self._primal, self.biases = fit_primal(
                self._vectors(), self.weights, rows, labels.targets(rows), self._params
            )

    def _vectors(self) -> list:
        return [rows[self._v] for rows in self._encoded.vectors(self._channels).values()]

    def _few_grams(self) -> list[np.ndarray]:
        if self._encoded.has_grams:
            return [
                self._encoded.gram(c, self._v)[np.ix_(self._few, self._few)] for c in self._channels
            ]
        return [vectors.gram(self._few) for vectors in self._vectors()]

    def scores(self, clips: np.ndarray) -> np.ndarray:
        """(clips, classes)"""
        if self._encoded.has_grams:
            return self._gram[clips] @ self._dual + self.biases
        pairs = zip(self._vectors(), self._primal, strict=True)
        return sum(vectors.times(clips, matrix) for vectors, matrix in pairs) + self.biases

    def matrices(self) -> dict[str, np.ndarray]:
        """By channel, the (D, classes) matrix that its Fisher vector is multiplied by."""
        if not self._encoded.has_grams:
            return dict(zip(self._channels, self._primal, strict=True))
        triples = zip(self._channels, self._vectors(), self.weights, strict=True)
        return {c: vectors.combined(self._rows, w * self._dual) for c, vectors, w in triples}

    def sharpness(self) -> float:
        """The factor on scores whose softmax best predicts the labels of held-out folds."""
        gram = np.tensordot(self.weights, self._few_grams(), 1)
        folds = self._labels.inner_folds(self._few)
        targets = self._labels.targets(self._few)
        scores = np.zeros((len(folds), self._labels.count))
        for held in (folds == fold for fold in np.unique(folds)):
            dual, biases = fit_dual(gram[np.ix_(~held, ~held)], targets[~held], self._params)
            scores[held] = gram[np.ix_(held, ~held)] @ dual + biases
        # As in Platt's method, the labels are doubted a little, so that the factor stays finite.
        doubt = 1 / (len(scores) + 2)
        wanted = (targets > 0) * (1 - doubt) + doubt / self._labels.count
        factors = np.geomspace(0.05, 100, 200)
        fits = [
            (wanted * np.log(softmax(factor * scores, axis=-1) + 1e-300)).sum()
            for factor in factors
        ]
        return float(factors[np.argmax(fits)])
