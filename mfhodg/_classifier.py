"""Action recognition as a scikit-learn estimator over clips."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from mfhodg._channels import desc_for, passes_of
from mfhodg._recipes import Recipe, recipe_of
from mfhodg.errors import bad_input
from mfhodg.export._kinds import Kind
from mfhodg.export._writer import OutputFile
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._model import Model
from mfhodg.pipeline._model_file import load_model, model_arrays
from mfhodg.pipeline._training import Trainer
from mfhodg.pipeline.reading._clips import Item, clips_of
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._arrays import write_arrays
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._live import Live
from mfhodg.temporal._teaching import detecting_model
from mfhodg.temporal._timeline import Timeline, timelines_of

Items = Item | Iterable[Item]
Settings = Mapping[str, object] | None


class ActionClassifier(ClassifierMixin, BaseEstimator):
    """Classifies `Clip`s. A path or an array stands for a clip of all that it holds.

    Args:
        desc: Descriptors joined with +. By default they suit the clips' streams.
        recipe: "tuned" or "paper".
        settings: Changes to the recipe by dotted name, such as `{"svm.c": 10}`.
            `set_params(svm__c=10)` does the same.
        n_jobs: The most cores to use; -1 is all.
        cache: The folder that work is kept in, so that searches repeat little. By default it is
            the user's.
        random_state: The seed of the vocabularies and of a CNN's training.
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        desc: str | None = None,
        recipe: str | Recipe = "tuned",
        settings: Settings = None,
        n_jobs: int | None = -1,
        cache: str | os.PathLike[str] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.desc = desc
        self.recipe = recipe
        self.settings = settings
        self.n_jobs = n_jobs
        self.cache = cache
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        """Set parameters, as scikit-learn's searches do.

        Args:
            **params: The constructor's, or settings with `__` for the dot, such as `svm__c`.
        """
        nested = {name.replace("__", "."): v for name, v in params.items() if "__" in name}
        super().set_params(**{name: v for name, v in params.items() if "__" not in name})
        if nested:
            recipe_of(self.recipe, nested)
            self.settings = {**(self.settings or {}), **nested}
        return self

    def _runner(self) -> Runner:
        return Runner(Cache(self.cache), self.n_jobs or 1)

    def _model(self, settings: Settings = None) -> Model:
        check_is_fitted(self, "model_")
        return self.model_.adjusted(settings) if settings else self.model_

    def fit(self, X: Items, y: Any, groups: Sequence | None = None) -> Self:
        """Train on labelled clips.

        Args:
            X: The clips.
            y: Each one's label.
            groups: Each one's subject, for the folds that weigh channels and calibrate.
        """
        recipe = recipe_of(self.recipe, self.settings)
        wanted = [one.stream for one in passes_of([self.desc], recipe)] if self.desc else []
        clips = clips_of(X, list(dict.fromkeys(wanted)))
        labels = _labels(len(clips), np.asarray(y), groups)
        desc = self.desc or desc_for(clips)
        seed = self.random_state
        if seed is None:
            seed = int(np.random.default_rng().integers(2**31))
        runner = self._runner()
        inputs = Inputs(clips, passes_of([desc], recipe), runner)
        trainer = Trainer(inputs, [Training(np.arange(len(clips)), seed)], labels, runner)
        self.model_ = detecting_model(trainer, desc, 0)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The sorted labels."""
        return self.model_.classes

    def class_scores(self, X: Items, *, settings: Settings = None) -> np.ndarray:
        """(clips, classes), with a column for each class even if there are only two.

        Args:
            X: The clips.
            settings: Changes for this call, such as `view.region`.
        """
        model = self._model(settings)
        return model.scores(model.clips(X), self._runner()).values

    def decision_function(self, X: Items, *, settings: Settings = None) -> np.ndarray:
        """(clips, classes); for two classes (clips,), positive for the second.

        Args:
            X: The clips.
            settings: Changes for this call, such as `view.region`.
        """
        scores = self.class_scores(X, settings=settings)
        return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores

    def predict(self, X: Items, *, settings: Settings = None) -> np.ndarray:
        """Each clip's best class, of those that were trained.

        Args:
            X: The clips.
            settings: Changes for this call, such as `view.region`.
        """
        best = self.class_scores(X, settings=settings).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Items, *, settings: Settings = None) -> np.ndarray:
        """(clips, classes): a softmax whose temperature was fitted on held-out training clips.

        Args:
            X: The clips.
            settings: Changes for this call, such as `view.region`.
        """
        scores = self.class_scores(X, settings=settings)
        return self._model().head.probabilities(scores)

    def is_background(self, X: Items, *, settings: Settings = None) -> np.ndarray:
        """(clips,) of bool: whether a clip shows none of the trained actions.

        Args:
            X: The clips.
            settings: Changes for this call, such as `{"timeline.strictness": 1.2}`.
        """
        model = self._model(settings)
        return model.is_background(model.scores(model.clips(X), self._runner()))

    def timeline(self, recording: Item, *, settings: Settings = None) -> Timeline:
        """Which action happens when.

        Args:
            recording: An untrimmed recording.
            settings: Changes for this call, such as `{"timeline.strictness": 1.2}`.
        """
        model = self._model(settings)
        return timelines_of(model, model.clips([recording]), self._runner())[0]

    def live(self, *, fps: float | None = None, settings: Settings = None) -> Live:
        """An object that follows frames or events as they arrive.

        Args:
            fps: The camera's frames a second. By default, that of the training clips.
            settings: Changes for this stream, such as `{"timeline.strictness": 1.2}`.
        """
        return Live(self._model(settings), fps=fps)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model as one file.

        Args:
            path: Where to. An earlier model there is replaced.
            force: Whether to replace a file that is no model.
        """
        arrays = model_arrays(self._model())
        with OutputFile(path, Kind.MODEL, force=force).writing() as draft:
            write_arrays(draft, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The classifier that `save` or `mfhodg train` wrote. No code is run from the file.

        Args:
            path: The model's file.
        """
        model = load_model(path)
        classifier = cls(model.desc, model.recipe)
        classifier.model_ = model
        return classifier


def _labels(clips: int, y: np.ndarray, groups: Sequence | None) -> Labels:
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    subjects = [""] * clips if groups is None else [str(group) for group in groups]
    if y.shape != (clips,) or len(subjects) != clips or len(classes) < 2:
        cause = f"there are {clips} clips, {y.size} labels and {len(classes)} classes"
        raise bad_input(
            "fit", cause, "Give one label (and group) per clip, and two classes or more"
        )
    return Labels(classes, codes, subjects)
