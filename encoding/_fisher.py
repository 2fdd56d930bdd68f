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

    A sample with no descriptors gives zeros.

    Args:
        components: The mixture's Gaussians.
        order: 1 for the gradients by their means, 2 for those by their variances too.
        root: Whether each value is first replaced by its signed square root.
        pca: How many principal axes are then kept. 0 keeps descriptors as they are.
        whiten: Each kept axis is divided by its deviation to this power.
        iterations: Of EM.
        samples: About the most descriptors that the mixture is fitted on.
        random_state: The seed of that sample, and of the mixture.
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
        self.components = components
        self.order = order
        self.root = root
        self.pca = pca
        self.whiten = whiten
        self.iterations = iterations
        self.samples = samples
        self.random_state = random_state

    def fit(self, X: Sequence[np.ndarray], y: object = None) -> Self:
        """Learn the vocabulary from the (n, D) arrays in `X`. `y` is not used."""
        settings = self.get_params()
        rng = np.random.default_rng(settings.pop("random_state"))
        params = FisherParams(**settings)
        sets = [_checked(values) for values in X]
        widths = sorted({values.shape[1] for values in sets})
        if len(widths) != 1:
            cause = f"its samples have {widths or 'no'} dimensions"
            raise bad_input("FisherEncoder", cause, "Give (n, D) arrays with one D")
        share = min(params.samples / max(sum(map(len, sets)), 1), 1)
        pool = np.concatenate([values[rng.random(len(values)) < share] for values in sets])
        self.vocabulary_ = Vocabulary.fit(pool, params, int(rng.integers(2**31)))
        return self

    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        """(samples, components * order * dimensions) float32, for the (n, D) arrays in `X`."""
        check_is_fitted(self)
        vocabulary = self.vocabulary_
        out = np.empty((len(X), vocabulary.length), np.float32)
        for vector, values in zip(out, X, strict=True):
            stats = vocabulary.accumulate(_checked(values), vocabulary.empty())
            vector[:] = normalised(vocabulary.gradient(stats))
        return out


def _checked(values: np.ndarray) -> np.ndarray:
    return check_array(values, dtype=np.float32, ensure_min_samples=0)
