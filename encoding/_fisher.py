"""The Fisher encoder as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from mfhodg.encoding._vocabulary import FisherParams, Vocabulary, normalised
from mfhodg.errors import bad_input


class FisherEncoder(TransformerMixin, BaseEstimator):
    """Turns each sample, an (n, D) array of any local descriptors, into one Fisher vector.

    The parameters are those of `FisherParams`. A sample with no descriptors gives zeros.
    """

    def __init__(
        self,
        components: int = 256,
        order: Literal[1, 2] = 1,
        root: bool = False,
        pca: int = 0,
        whiten: float = 0.0,
        iterations: int = 10,
        samples: int = 64_000,
        random_state: int | None = 0,
    ) -> None:
        self.components, self.order, self.root = components, order, root
        self.pca, self.whiten = pca, whiten
        self.iterations, self.samples, self.random_state = iterations, samples, random_state

    def fit(self, X: Sequence[np.ndarray], y: object = None) -> Self:
        settings = self.get_params()
        rng = np.random.default_rng(settings.pop("random_state"))
        params, sets = FisherParams(**settings), [_checked(values) for values in X]
        share = min(params.samples / max(sum(map(len, sets)), 1), 1)
        pool = np.concatenate([values[rng.random(len(values)) < share] for values in sets])
        self.vocabulary_ = Vocabulary.fit(pool, params, int(rng.integers(2**31)))
        self.width_ = pool.shape[1]
        return self

    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        """(samples, components * order * dimensions) float32."""
        check_is_fitted(self)
        vocabulary = self.vocabulary_
        out = np.empty((len(X), vocabulary.length), np.float32)
        for row, values in zip(out, map(_checked, X), strict=True):
            if values.shape[1] != self.width_:
                cause = f"it was fitted on {self.width_} dimensions, not {values.shape[1]}"
                raise bad_input("FisherEncoder", cause, "Give descriptors of the same kind")
            row[:] = normalised(
                vocabulary.gradient(vocabulary.accumulate(values, vocabulary.empty()))
            )
        return out


def _checked(values: np.ndarray) -> np.ndarray:
    return check_array(values, dtype=np.float32, ensure_min_samples=0)
