"""A trained model: a head, with all that is needed to feed it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mfhodg._channels import passes_of
from mfhodg._recipes import Recipe, recipe_of
from mfhodg._settings import flatten
from mfhodg.datasets.clips import BACKGROUND, Clip
from mfhodg.errors import bad_input
from mfhodg.pipeline.cameras._learning import check_applies
from mfhodg.pipeline.heads._detector import Detector
from mfhodg.pipeline.heads._head import Head, Scores
from mfhodg.pipeline.reading._clips import Item, clips_of, missing_stream
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import feeding
from mfhodg.runtime._runner import BadClips, Runner

# The settings that training does not fix.
ADJUSTABLE = ("timeline.", "events.sensor_px", "view.region", "view.depth_range", "view.cut_out")


@dataclass(frozen=True, eq=False)
class Model:
    """A head and its classes.

    Attributes:
        streams: Those that training read, which may have stood in for the channels' own.
        sensor: The width and height that event files without a size had in training, if any.
        trained_on: Plain facts about the training clips, for people to read.
        detector: What finds its actions in a stream. The first release stored none.
    """

    desc: str
    recipe: Recipe
    classes: np.ndarray
    head: Head
    streams: tuple[str, ...]
    sensor: tuple[int, ...] = ()
    trained_on: Mapping[str, Any] = field(default_factory=dict)
    detector: Detector | None = None

    def adjusted(self, settings: Mapping[str, object]) -> "Model":
        """With other values for the settings that can change after training."""
        for name in settings:
            if not name.startswith(ADJUSTABLE):
                allowed = ", ".join(prefix + "*" * prefix.endswith(".") for prefix in ADJUSTABLE)
                raise bad_input(name, "training fixed it", f"Only {allowed} can change here")
        recipe = recipe_of(self.recipe, settings)
        if recipe.view == self.recipe.view:
            return replace(self, recipe=recipe)
        if recipe.view.cut_out == "auto":
            raise bad_input("view.cut_out", "only training can tell", "Give yes or no")
        passes = passes_of([self.desc], recipe)
        check_applies(recipe.view, passes)
        head = self.head
        head = head.from_arrays(passes, len(self.classes), head.calibration, head.to_arrays())
        return replace(self, recipe=recipe, head=head)

    def clips(self, items: Item | Iterable[Item]) -> list[Clip]:
        """What users give, as clips of the streams that this model reads."""
        return clips_of(items, self.streams)

    def inputs(self, clips: Sequence[Clip], runner: Runner, *, timed: bool = False) -> Inputs:
        faults = {}
        for index, clip in enumerate(clips):
            if stream := self._lacking(clip):
                faults[index] = str(missing_stream(clip, stream))
        if faults:
            raise BadClips(faults)
        read = [self._as_in_training(clip) for clip in clips]
        return Inputs(read, self.head.passes, runner, timed=timed, sensor=self.sensor)

    def _lacking(self, clip: Clip) -> str | None:
        """A stream that the model was trained on, and that nothing in the clip can stand in for.

        Events can be simulated from any video, but what was learnt of video says nothing of events.
        """
        for reading in self.head.passes:
            stream = feeding(self._as_in_training(clip), reading.stream)
            if reading.stream != "events" and stream not in self.streams:
                return reading.stream if reading.stream in self.streams else "events"
        return None

    def _as_in_training(self, clip: Clip) -> Clip:
        """Without RGB, if the model learnt from events in its place."""
        if clip.events is not None and "events" in self.streams and "rgb" not in self.streams:
            return replace(clip, rgb=None)
        return clip

    def scores(self, clips: Sequence[Clip], runner: Runner) -> Scores:
        """SVM scores, or the CNN's mean probabilities."""
        if not len(clips):
            return Scores(np.empty((0, len(self.classes))), np.empty(0, bool))
        return self.head.scores(self.inputs(clips, runner), runner)

    def is_background(self, scores: Scores) -> np.ndarray:
        """(clips,): whether a clip shows none of the actions that were taught."""
        strictness = self.recipe.timeline.strictness
        recognised = self.head.calibration.recognised(scores.values, strictness)
        named = self.classes.astype(str)[scores.values.argmax(axis=1)] != BACKGROUND
        return ~(recognised & named)

    def summary(self) -> dict[str, Any]:
        """What `mfhodg info` shows."""
        return {
            "desc": self.desc,
            "classes": self.classes.tolist(),
            "streams": list(self.streams),
            "trained_on": dict(self.trained_on),
            "settings": flatten(self.recipe),
        }
