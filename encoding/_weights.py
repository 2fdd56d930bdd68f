"""Channel weights that best predict the labels of held-out folds.

The measure is the log loss of the least-squares SVM's held-out scores, which follows accuracy more
closely than their squared error does. It is a sum over clips, and is set against a fixed pull
towards equal weights: few clips move the weights little.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

PULL_TO_EQUAL = 0.3  # in nats, for each e-fold by which a weight shrinks
STEPS = 12
FIRST_STEP = 0.5  # of a weight's logarithm; it is halved whenever the slope turns
WEAK_SHARE = 0.25  # of the largest weight; a channel under it is dropped unless it helps
SHARPNESSES = np.geomspace(1, 100, 1024)


def search_weights(
    grams: np.ndarray, targets: np.ndarray, folds: np.ndarray, ridge: float
) -> np.ndarray:
    """(channels,) weights with mean 1, from (channels, n, n) Gram matrices.

    `targets` is (n, classes) of ±1, and `folds` (n,). If no class is in two folds, nothing can be
    tested, and the weights are equal.
    """
    validation = _Validation(grams, targets, folds, ridge)
    if not validation.is_tested.any():
        return np.ones(len(grams))
    return _without_useless(validation, _descended(validation, len(grams)))


@dataclass(frozen=True)
class _Trial:
    """The held-out loss of some weights, and its (channels,) slopes by them."""

    loss: float
    slopes: np.ndarray


class _Validation:
    """Cross-validation from one inverse of the whole Gram matrix, without a fit for each fold."""

    def __init__(self, grams: np.ndarray, targets: np.ndarray, folds: np.ndarray, ridge: float):
        self._grams = grams
        self._targets = targets
        self._bias_and_ridge = 1 + ridge * np.eye(len(targets))
        self._folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        is_label = targets > 0
        self.is_tested = np.zeros(len(targets), bool)
        for held in self._folds:
            is_taught = is_label.sum(axis=0) > is_label[held].sum(axis=0)
            self.is_tested[held] = (is_label[held] & is_taught).any(axis=1)
        # As in Platt's method, the labels are doubted a little, so that the loss has a minimum.
        doubt = 1 / (self.is_tested.sum() + 2)
        self._wanted = is_label[self.is_tested] * (1 - doubt) + doubt / targets.shape[1]

    def trial(self, weights: np.ndarray) -> _Trial:
        inverse = np.linalg.inv(np.tensordot(weights, self._grams, 1) + self._bias_and_ridge)
        coefficients = inverse @ self._targets
        # Times a fold's coefficients, its block gives its errors, had it been left out.
        blocks = [np.linalg.inv(inverse[np.ix_(held, held)]) for held in self._folds]
        errors = np.empty(self._targets.shape)
        for held, block in zip(self._folds, blocks, strict=True):
            errors[held] = block @ coefficients[held]
        by_scores = np.zeros(errors.shape)
        scores = self._targets - errors
        loss, by_scores[self.is_tested] = _log_loss(scores[self.is_tested], self._wanted)
        by_gram = np.zeros(inverse.shape)
        for held, block in zip(self._folds, blocks, strict=True):
            without_fold = coefficients - inverse[:, held] @ errors[held]
            by_gram += inverse[:, held] @ (block @ by_scores[held]) @ without_fold.T
        return _Trial(loss, np.tensordot(self._grams, by_gram, 2))


def _log_loss(scores: np.ndarray, wanted: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss of (n, classes) scores at the sharpness that suits them best, and its slopes."""
    scores = scores - scores.max(axis=1, keepdims=True)

    def slopes(sharpness: float) -> np.ndarray:
        odds = np.exp(sharpness * scores)
        return sharpness * (odds / odds.sum(axis=1, keepdims=True) - wanted)

    turn = bisect_left(SHARPNESSES[:-1], 0, key=lambda s: np.vdot(slopes(s), scores))
    sharp = SHARPNESSES[turn] * scores
    loss = np.log(np.exp(sharp).sum(axis=1)).sum() - np.vdot(wanted, sharp)
    return float(loss), slopes(SHARPNESSES[turn])


def _descended(validation: _Validation, channels: int) -> np.ndarray:
    """Each weight steps against the sign of its slope, as in Riedmiller and Braun's Rprop."""
    weights = np.ones(channels)
    steps = np.full(channels, FIRST_STEP)
    earlier = np.zeros(channels)
    for _ in range(STEPS):
        by_logarithm = weights * validation.trial(weights).slopes
        # The mean stays 1, so a weight grows only at the others' cost.
        slopes = by_logarithm - weights * by_logarithm.mean() + PULL_TO_EQUAL * (weights - 1)
        signs = np.sign(slopes.round(6))
        steps[signs * earlier < 0] /= 2
        weights *= np.exp(-signs * steps)
        weights /= weights.mean()
        earlier = signs
    return weights


def _without_useless(validation: _Validation, weights: np.ndarray) -> np.ndarray:
    """The pull towards equal weights leaves a useless channel a little, which is taken away."""
    weak = [k for k in np.argsort(weights) if weights[k] < WEAK_SHARE * weights.max()]
    least = validation.trial(weights).loss
    for channel in weak:
        fewer = weights.copy()
        fewer[channel] = 0
        fewer /= fewer.mean()
        loss = validation.trial(fewer).loss
        if loss <= least:
            weights = fewer
            least = loss
    return weights
