"""The event paper's CNN, trained on event frames that wait on disk."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from mfhodg._channels import Pass, narrowed
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.pipeline._calibration import Calibration, calibrate
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._pooling import Means
from mfhodg.pipeline.heads._head import Head, Learner, Readout, Scores
from mfhodg.pipeline.methods._event_images import EventImages
from mfhodg.pipeline.methods._networks import needing_torch, torch_versions
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._reel import Reel
from mfhodg.runtime._arrays import Arrays, prefixed, under
from mfhodg.runtime._keys import key_of
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.runtime._scratch import Scratch

if TYPE_CHECKING:
    from mfhodg.encoding.cnn._network import Network

MID_GREY = 128


class _MeanShares(Means):
    """The mean of rows that each add up to 1."""

    def _norm(self, total: np.ndarray) -> float:
        return max(float(total.sum()), 1e-30)


class CnnHead(Head):
    name = "cnn"
    fuses = False

    def __init__(self, reading: Pass, network: "Network", calibration: Calibration) -> None:
        method = copy(reading.method)
        assert isinstance(method, EventImages)
        method.use(network)
        self.passes = [replace(reading, method=method)]
        self.calibration = calibration
        self._network = network

    @staticmethod
    def learner(
        inputs: Inputs,
        passes: Sequence[Pass],
        trainings: Sequence[Training],
        labels: Labels,
        runner: Runner,
    ) -> Learner:
        return CnnLearner(inputs, passes, trainings, labels, runner)

    @property
    def readout(self) -> Readout:
        (channel,) = self.passes[0].channels
        classes = self._network.classes
        encoders = {channel: _MeanShares(np.zeros(classes), np.ones(classes))}
        return Readout(self.passes, encoders, {channel: np.eye(classes)}, np.zeros(classes))

    @property
    def unseen(self) -> np.ndarray:
        return np.full(self._network.classes, 1 / self._network.classes)

    def scores(self, inputs: Inputs, runner: Runner) -> Scores:
        return self.classify(_Stacks(inputs, self.passes[0], runner).arrays)

    def classify(self, stacks: Sequence[np.ndarray]) -> Scores:
        from mfhodg.encoding.cnn._classifier import classify

        values = classify(self._network, stacks, self.passes[0].method.recipe.cnn.batch)
        seen = np.array([any((frame != MID_GREY).any() for frame in own) for own in stacks], bool)
        return Scores(np.where(seen[:, None], values, self.unseen), seen)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.where(scores.any(axis=-1, keepdims=True), scores, self.unseen)

    def to_arrays(self) -> Arrays:
        return prefixed("cnn", self._network.to_arrays())

    @classmethod
    def from_arrays(
        cls, passes: Sequence[Pass], classes: int, calibration: Calibration, arrays: Arrays
    ) -> Self:
        with needing_torch("a CNN model"):
            from mfhodg.encoding.cnn._network import Network
        backbone = passes[0].method.recipe.cnn.network
        return cls(
            passes[0], Network.from_arrays(backbone, classes, under("cnn", arrays)), calibration
        )


def _stack(reel: Reel, view: WorkingView, _: list[str]) -> Results:
    images = [view.framed(picture).pixels for _, picture in reel.pictures(0, lambda _: True)]
    return {"stack": {"frames": np.array(images)}}


class _Stacks:
    """Each clip's (T, H, W) event frames in `arrays`, mapped from disk, and their `keys`."""

    def __init__(self, inputs: Inputs, reading: Pass, runner: Runner) -> None:
        jobs = []
        self.keys = [""] * len(inputs)
        for recording in inputs.recordings(reading):
            key = key_of("stack", recording.reel.key)
            view = reading.method.view(recording.reel.shape, depth=False)
            jobs.append(Job(partial(_stack, recording.reel, view), {"stack": key}, recording.clips))
            for clip in recording.clips:
                self.keys[clip] = key
        scratch = Scratch(runner.cache.entries)
        places: dict[int, tuple[slice, tuple[int, ...]]] = {}
        for job, results in runner.run("event frames", jobs):
            frames = results["stack"]["frames"]
            offset = scratch.reserve(frames.size)
            scratch.write(offset, frames)
            places |= dict.fromkeys(job.clips, (slice(offset, offset + frames.size), frames.shape))
        everything = scratch.mapped()
        self.arrays = [everything[own].reshape(shape) for _, (own, shape) in sorted(places.items())]


class CnnLearner(Learner):
    def __init__(
        self,
        inputs: Inputs,
        passes: Sequence[Pass],
        trainings: Sequence[Training],
        labels: Labels,
        runner: Runner,
    ) -> None:
        self._versions = torch_versions("the CNN")
        self._inputs = inputs
        self._passes = passes
        self._trainings = trainings
        self._labels = labels
        self._runner = runner
        self._stacks = {one.channels[0]: _Stacks(inputs, one, runner) for one in passes}

    def scores(self, channels: Sequence[str], tests: Sequence[np.ndarray]) -> list[np.ndarray]:
        stacks = self._stacks[channels[0]].arrays
        found = [np.empty((0, len(self._labels.classes)))] * len(tests)
        for t, clips in enumerate(tests):
            if len(clips):
                head = self.head(channels, t)
                with self._runner.step("CNN"):
                    found[t] = head.classify([stacks[clip] for clip in clips]).values
        return found

    def head(self, channels: Sequence[str], t: int) -> CnnHead:
        """Training resumes from its checkpoint in the cache, so asking again costs little."""
        from mfhodg.encoding.cnn._classifier import train
        from mfhodg.encoding.cnn._training import TrainingSet

        labels = self._labels
        params = self._inputs.recipe.cnn
        training = self._trainings[t]
        stacks = self._stacks[channels[0]]
        codes = labels.codes[training.clips]
        mirrors = _mirror_codes(labels)[codes]
        data = TrainingSet([stacks.arrays[clip] for clip in training.clips], codes, mirrors)
        keys = [stacks.keys[clip] for clip in training.clips]
        taught = len(labels.classes), codes.tolist(), mirrors.tolist()
        key = key_of(keys, taught, params, training.seed, self._versions)
        checkpoint = self._runner.cache.path(key, ".checkpoint")
        with self._runner.step("CNN"):
            network = train(data, taught[0], params, seed=training.seed, checkpoint=checkpoint)
        passes = narrowed(self._passes, channels)
        return CnnHead(passes[0], network, calibrate(self._inputs, passes, labels, training.clips))

    def sample_readout(self, channels: Sequence[str]) -> Readout:
        from mfhodg.encoding.cnn._network import Network, seeded

        untrained = replace(self._inputs.recipe.cnn.network, pretrained=False)
        with seeded(0):
            network = Network(untrained, len(self._labels.classes)).eval()
        return CnnHead(narrowed(self._passes, channels)[0], network, Calibration()).readout


def _mirror_codes(labels: Labels) -> np.ndarray:
    """For each class, the class of its mirror image, or -1 if that is unknown."""
    code_of = {str(label): code for code, label in enumerate(labels.classes)}
    mirrored = labels.mirrored or {}
    return np.array([code_of.get(mirrored.get(label, ""), -1) for label in code_of])
