"""Several descs, each fitted to several training sets, from one reading of the files."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from mfhodg._channels import channels_of, narrowed
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._inputs import Inputs
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads import head_for
from mfhodg.pipeline.heads._head import Learner, Readout
from mfhodg.runtime._runner import Runner

LISTED_FORMS = 5


class Trainer:
    """Fits any desc whose channels `inputs` were checked for. Files are read when first needed."""

    def __init__(
        self, inputs: Inputs, trainings: Sequence[Training], labels: Labels, runner: Runner
    ) -> None:
        self.inputs = inputs
        self.trainings = trainings
        self.labels = labels
        self.runner = runner
        self._learners: dict[str, Learner] = {}

    def _learner(self, desc: str) -> tuple[Learner, list[str]]:
        """The learner of a desc, and its channels."""
        channels = channels_of(desc, self.inputs.recipe)
        head = head_for(narrowed(self.inputs.passes, channels))
        if head.name not in self._learners:
            passes = [one for one in self.inputs.passes if one.method.head == head.name]
            learner = head.learner(self.inputs, passes, self.trainings, self.labels, self.runner)
            self._learners[head.name] = learner
        return self._learners[head.name], channels

    def scores(self, desc: str, tests: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each training set t, the (clips, classes) scores of the clips `tests[t]`."""
        learner, channels = self._learner(desc)
        return learner.scores(channels, tests)

    def model(self, desc: str, t: int) -> Model:
        """The model of training set t."""
        learner, channels = self._learner(desc)
        head = learner.head(channels, t)
        inputs = self.inputs
        streams = inputs.streams_read(head.passes)
        facts = self._facts(self.trainings[t].clips, streams)
        return Model(desc, inputs.recipe, self.labels.classes, head, streams, inputs.sensor, facts)

    def sample_readout(self, desc: str) -> Readout:
        learner, channels = self._learner(desc)
        return learner.sample_readout(channels)

    def notes(self) -> list[str]:
        return [note for learner in self._learners.values() for note in learner.notes()]

    def motion(self) -> dict[str, dict[str, int]]:
        """By channel, the frames that were read, by the source of their motion."""
        pairs = (pair for learner in self._learners.values() for pair in learner.motion.items())
        return {channel: counts for channel, counts in sorted(pairs) if counts}

    def _facts(self, clips: np.ndarray, streams: Sequence[str]) -> dict[str, Any]:
        labels = self.labels
        per_class = Counter(str(label) for label in labels.classes[labels.codes[clips]])
        facts = {
            "clips": len(clips),
            "groups": len({labels.groups[clip] for clip in clips} - {""}),
            "clips_per_class": dict(sorted(per_class.items())),
        }
        for stream in set(streams) - {"features"}:
            probed = (self.inputs.placements[clip].streams.get(stream) for clip in clips)
            infos = [one.info for one in probed if one]
            forms = Counter(
                f"{i.width}x{i.height}" + (f" at {i.fps:.4g} fps" if i.fps else "") for i in infos
            )
            facts[stream] = dict(forms.most_common(LISTED_FORMS))
        return facts
