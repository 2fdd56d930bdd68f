"""Several descs, each fitted to several training sets, from one reading of the files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mfhodg._channels import channels_of, narrowed
from mfhodg.datasets.motion._view_params import ViewParams
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.cameras._copying import with_copies
from mfhodg.pipeline.cameras._learning import check_applies, learnt_view
from mfhodg.pipeline.heads import head_for
from mfhodg.pipeline.heads._head import Learner, Readout
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._runner import Runner

LISTED_FORMS = 5


class Trainer:
    """Fits any desc whose channels `inputs` were checked for. Files are read when first needed.

    Each training set has the working size and rate of its own clips. Those that agree, as all do
    where one camera was used, share their reading.
    """

    def __init__(
        self, inputs: Inputs, trainings: Sequence[Training], labels: Labels, runner: Runner
    ) -> None:
        check_applies(inputs.recipe.view, inputs.passes)
        members: dict[ViewParams, list[int]] = {}
        for t, training in enumerate(trainings):
            members.setdefault(learnt_view(inputs, training.clips), []).append(t)
        self._groups = [
            _Group(inputs.with_view(view), {t: trainings[t] for t in own}, labels, runner)
            for view, own in members.items()
        ]
        self.trainings = trainings
        self.labels = labels
        self.runner = runner

    def _group(self, t: int) -> "_Group":
        return next(group for group in self._groups if t in group.numbers)

    def inputs(self, t: int) -> Inputs:
        """All clips, at the working size and rate of training set t."""
        return self._group(t).inputs

    def scores(self, desc: str, tests: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each training set t, the (clips, classes) scores of the clips `tests[t]`."""
        scores: dict[int, np.ndarray] = {}
        for group in self._groups:
            learner, channels = group.learner(desc)
            own = learner.scores(channels, [tests[t] for t in group.numbers])
            scores |= zip(group.numbers, own, strict=True)
        return [scores[t] for t in range(len(tests))]

    def model(self, desc: str, t: int) -> Model:
        """The model of training set t."""
        group = self._group(t)
        learner, channels = group.learner(desc)
        head = learner.head(channels, group.numbers.index(t))
        inputs = group.inputs
        streams = inputs.streams_read(head.passes)
        facts = self._facts(t, streams)
        return Model(desc, inputs.recipe, self.labels.classes, head, streams, inputs.sensor, facts)

    def sample_readout(self, desc: str) -> Readout:
        """One that goes with `inputs(0)`."""
        learner, channels = self._group(0).learner(desc)
        return learner.sample_readout(channels)

    def notes(self) -> list[str]:
        learners = (learner for group in self._groups for learner in group.learners.values())
        return list(dict.fromkeys(note for learner in learners for note in learner.notes()))

    def motion(self) -> dict[str, dict[str, int]]:
        """By channel, the frames that were read, by the source of their motion."""
        learners = self._group(0).learners.values()
        pairs = (pair for learner in learners for pair in learner.motion.items())
        return {channel: counts for channel, counts in sorted(pairs) if counts}

    def _facts(self, t: int, streams: Sequence[str]) -> dict[str, Any]:
        clips = self.trainings[t].clips
        placements = self.inputs(t).placements
        labels = self.labels
        per_class = Counter(str(label) for label in labels.classes[labels.codes[clips]])
        facts = {
            "clips": len(clips),
            "groups": len({labels.groups[clip] for clip in clips} - {""}),
            "clips_per_class": dict(sorted(per_class.items())),
        }
        for stream in set(streams) - {"features"}:
            probed = (placements[clip].streams.get(stream) for clip in clips)
            infos = [one.info for one in probed if one]
            forms = Counter(
                f"{i.width}x{i.height}" + (f" at {i.fps:.4g} fps" if i.fps else "") for i in infos
            )
            facts[stream] = dict(forms.most_common(LISTED_FORMS))
        return facts


class _Group:
    """The training sets of one working view, whose `numbers` are those in the whole run."""

    def __init__(
        self, inputs: Inputs, trainings: Mapping[int, Training], labels: Labels, runner: Runner
    ) -> None:
        self.inputs = inputs
        self.numbers = list(trainings)
        self.learners: dict[str, Learner] = {}
        self._trainings = list(trainings.values())
        self._labels = labels
        self._runner = runner

    def learner(self, desc: str) -> tuple[Learner, list[str]]:
        """The learner of a desc, and its channels."""
        channels = channels_of(desc, self.inputs.recipe)
        head = head_for(narrowed(self.inputs.passes, channels))
        if head.name not in self.learners:
            passes = [one for one in self.inputs.passes if one.method.head == head.name]
            inputs, trainings = with_copies(self.inputs, passes, self._trainings)
            learner = head.learner(inputs, passes, trainings, self._labels, self._runner)
            self.learners[head.name] = learner
        return self.learners[head.name], channels
