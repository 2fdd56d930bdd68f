"""The linear SVM over pooled vectors, which fuses any number of channels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from mfhodg._channels import Pass, narrowed
from mfhodg.encoding._vocabulary import MIN_ROWS_PER_COMPONENT
from mfhodg.pipeline import _jobs
from mfhodg.pipeline._calibration import Calibration, Ridge, Trials, calibrate, softmax
from mfhodg.pipeline._encoded import Encoded
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._pooling import Encoder, tally_for
from mfhodg.pipeline.heads._head import Head, Learner, Readout, Scores
from mfhodg.pipeline.heads._svm_fit import DiskFit, GramFit, SvmFit
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._arrays import Arrays, prefixed, under
from mfhodg.runtime._runner import Runner
from mfhodg.runtime._workers import in_threads

TRIAL_PENALTY = 0.02


class SvmHead(Head):
    name = "svm"
    fuses = True

    def __init__(self, readout: Readout, unseen: np.ndarray, calibration: Calibration) -> None:
        self.passes = readout.passes
        self.calibration = calibration
        self._readout = readout
        self._unseen = unseen

    @staticmethod
    def learner(
        inputs: Inputs,
        passes: Sequence[Pass],
        trainings: Sequence[Training],
        labels: Labels,
        runner: Runner,
    ) -> Learner:
        return SvmLearner(Encoded(inputs, passes, trainings, runner), labels, runner)

    @property
    def readout(self) -> Readout:
        return self._readout

    @property
    def unseen(self) -> np.ndarray:
        return self._unseen

    def scores(self, inputs: Inputs, runner: Runner) -> Scores:
        readout = self._readout
        jobs = []
        for reading in self.passes:
            encoders = {channel: [readout.encoders[channel]] for channel in reading.channels}
            for recording in inputs.recordings(reading):
                keys = dict.fromkeys(reading.channels)
                jobs.append(_jobs.job_for(_jobs.encode, recording, reading, keys, encoders, None))
        # Apart by channel, so that the sum does not depend on the order in which jobs end.
        parts = {c: np.zeros((len(inputs), len(readout.biases))) for c in readout.matrices}
        seen = np.zeros(len(inputs), bool)
        for job, results in runner.run("encoding", jobs):
            for channel, arrays in results.items():
                parts[channel][list(job.clips)] = arrays["vectors"][0] @ readout.matrices[channel]
                seen[list(job.clips)] |= arrays["counts"] > 0
        values = np.sum(list(parts.values()), axis=0) + readout.biases
        return Scores(np.where(seen[:, None], values, self._unseen), seen)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.calibration.sharpness * scores)

    def to_arrays(self) -> Arrays:
        arrays = {"biases": self._readout.biases, "unseen": self._unseen}
        for channel, encoder in self._readout.encoders.items():
            own = encoder.to_arrays() | {"matrix": self._readout.matrices[channel]}
            arrays |= prefixed(channel, own)
        for reading in self.passes:
            arrays |= prefixed(f"method:{reading.channels[0]}", reading.method.to_arrays())
        return arrays

    @classmethod
    def from_arrays(
        cls, passes: Sequence[Pass], classes: int, calibration: Calibration, arrays: Arrays
    ) -> Self:
        encoders = {}
        matrices = {}
        for reading in passes:
            reading.method.restore(under(f"method:{reading.channels[0]}", arrays))
            for channel in reading.channels:
                own = under(channel, arrays)
                encoder = encoders[channel] = reading.method.pooling(channel).load(own)
                matrices[channel] = own["matrix"].reshape(encoder.length, classes)
                _check_width(encoder, reading.method.width(channel))
        readout = Readout(passes, encoders, matrices, arrays["biases"].reshape(classes))
        return cls(readout, arrays["unseen"].reshape(classes), calibration)


def _check_width(encoder: Encoder, width: int) -> None:
    """Raises `ValueError` unless the encoder's arrays fit each other and such descriptors."""
    if width:
        tally = tally_for([encoder])
        tally.add(np.ones((1, width), np.float32))
        tally.gradients()


class SvmLearner(Learner):
    def __init__(self, encoded: Encoded, labels: Labels, runner: Runner) -> None:
        self._encoded = encoded
        self._labels = labels
        self._runner = runner
        self.motion = encoded.motion

    def _fit(self, channels: Sequence[str], t: int) -> SvmFit:
        solver = GramFit if self._encoded.has_grams else DiskFit
        return solver(self._encoded, channels, t, self._labels)

    def scores(self, channels: Sequence[str], tests: Sequence[np.ndarray]) -> list[np.ndarray]:
        def score(t: int, clips: np.ndarray) -> np.ndarray:
            if not len(clips):
                return np.empty((0, len(self._labels.classes)))
            return self._fit(channels, t).scores(clips)

        with self._runner.step("SVMs"):
            return in_threads(score, list(enumerate(tests)), self._runner.jobs)

    def head(self, channels: Sequence[str], t: int) -> Head:
        encoded = self._encoded
        passes = narrowed(encoded.passes, channels)
        fit = self._fit(channels, t)
        encoders = {channel: own[t] for channel, own in encoded.encoders(channels).items()}
        moving = [encoded.counts[one.channels[0]] for one in passes if one.method.follows_motion]
        calibration = calibrate(
            encoded.inputs,
            passes,
            self._labels,
            encoded.trainings[t].clips,
            points=np.sum(moving, axis=0) if moving else None,
        )
        readout = Readout(passes, encoders, fit.matrices(), fit.biases)
        return SvmHead(readout, fit.unseen, self._tried(fit, calibration))

    def _tried(self, fit: SvmFit, calibration: Calibration) -> Calibration:
        """With what the training clips score when they are held out."""
        labels = self._labels
        targets = labels.targets(fit.inner)
        ridge = Ridge(fit.inner_gram(), targets / 2, penalty=TRIAL_PENALTY)
        trials = Trials.of(labels.codes[fit.inner], labels.inner_folds(fit.inner), ridge.by_group)
        sharpness = replace(trials, takes=fit.held_out_scores() / 2).sharpness() / 2
        return replace(
            calibration,
            sharpness=sharpness,
            floors=targets.mean(axis=0).tolist(),
            thresholds=trials.thresholds().tolist(),
        )

    def sample_readout(self, channels: Sequence[str]) -> Readout:
        encoders = {channel: own[0] for channel, own in self._encoded.encoders(channels).items()}
        return Readout(narrowed(self._encoded.passes, channels), encoders, {}, np.empty(0))

    def notes(self) -> list[str]:
        encoded = self._encoded
        few = MIN_ROWS_PER_COMPONENT * encoded.inputs.recipe.fisher.components
        notes = []
        for reading in encoded.passes:
            name = "+".join(reading.channels)
            counts = encoded.counts[reading.channels[0]]
            least = min(counts[training.clips].sum() for training in encoded.trainings)
            if empty := np.count_nonzero(counts[: encoded.inputs.originals] == 0):
                notes.append(f"{name}: {empty} clips have no descriptor")
            if least < few and reading.method.follows_motion:
                notes.append(f"{name}: only {least} training descriptors, so fewer components")
        return notes
