"""Action recognition as a scikit-learn estimator over clips."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mfhodg._channels import desc_for
from mfhodg._recipes import Recipe, recipe_of
from mfhodg.datasets.clips import Clip
from mfhodg.datasets.frames._sources import clip_of
from mfhodg.errors import bad_input
from mfhodg.pipeline._learning import Labels
from mfhodg.pipeline._model import Model
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._live import Live
from mfhodg.temporal._timeline import Timeline, timelines_of

Clips = Iterable[Clip | str | os.PathLike[str]]


class ActionClassifier(ClassifierMixin, BaseEstimator):
    """Classifies `Clip`s; a path stands for a clip of that one stream.

    `desc` is one row of descriptors, and by default suits the clips' streams. `settings` change
    the recipe by dotted name, such as `{"svm.c": 10}`; `set_params(svm__c=10)` does the same.
    Work is kept in the folder `cache`, by default the user's, so that searches repeat little.
    """

    def __init__(
        self,
        desc: str | None = None,
        recipe: str | Recipe = "tuned",
        settings: Mapping[str, object] | None = None,
        n_jobs: int | None = -1,
        cache: str | os.PathLike[str] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.desc, self.recipe, self.settings = desc, recipe, settings
        self.n_jobs, self.cache, self.random_state = n_jobs, cache, random_state

    def set_params(self, **params: Any) -> Self:
        nested = {
            name.replace("__", "."): params.pop(name) for name in list(params) if "__" in name
        }
        super().set_params(**params)
        if nested:
            recipe_of(self.recipe, nested)
            self.settings = {**(self.settings or {}), **nested}
        return self

    def _runner(self) -> Runner:
        return Runner(Cache(self.cache), self.n_jobs or 1)

    def fit(self, X: Clips, y: Any, groups: Sequence | None = None) -> Self:
        """`groups` name each clip's subject, for the folds that weigh channels and calibrate."""
        clips, y = [clip_of(item) for item in X], np.asarray(y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        subjects = [""] * len(clips) if groups is None else [str(group) for group in groups]
        if y.shape != (len(clips),) or len(subjects) != len(clips) or len(classes) < 2:
            cause = f"there are {len(clips)} clips, {y.size} labels and {len(classes)} classes"
            raise bad_input(
                "fit", cause, "Give one label (and group) per clip, and two classes or more"
            )
        seed = (
            int(np.random.default_rng().integers(2**31))
            if self.random_state is None
            else self.random_state
        )
        recipe = recipe_of(self.recipe, self.settings)
        labels = Labels(codes, len(classes), subjects)
        self.model_ = Model.fit(
            self.desc or desc_for(clips), recipe, clips, classes, labels, self._runner(), seed
        )
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes

    def class_scores(self, X: Clips) -> np.ndarray:
        """(clips, classes), with a column for each class even if there are only two."""
        check_is_fitted(self, "model_")
        return self.model_.scores([clip_of(item) for item in X], self._runner())

    def decision_function(self, X: Clips) -> np.ndarray:
        """(clips, classes); for two classes (clips,), positive for the second."""
        scores = self.class_scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def predict(self, X: Clips) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Clips) -> np.ndarray:
        """A softmax of the scores, whose temperature was fitted on held-out training folds."""
        scores = self.class_scores(X)
        return self.model_.probabilities(scores)

    def timeline(self, recording: Clip | str | os.PathLike[str]) -> Timeline:
        """Which action happens when, in an untrimmed recording."""
        check_is_fitted(self, "model_")
        return timelines_of(self.model_, [clip_of(recording)], self._runner())[0]

    def live(self) -> Live:
        """An object that scores frames as they arrive."""
        check_is_fitted(self, "model_")
        return Live(self.model_)

    def save(self, path: str | os.PathLike[str]) -> None:
        check_is_fitted(self, "model_")
        self.model_.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        model = Model.load(path)
        classifier = cls(model.desc, model.recipe)
        classifier.model_ = model
        return classifier
