"""Fit each channel's encoder to each of several training sets, from one sampling of the files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mfhodg._channels import Pass, narrowed
from mfhodg.pipeline import _jobs
from mfhodg.pipeline._pooling import Encoder, Pooling
from mfhodg.pipeline.reading._inputs import Recording
from mfhodg.runtime._arrays import Arrays
from mfhodg.runtime._keys import key_of
from mfhodg.runtime._runner import Job, Results, Runner

Place = tuple[int, int]  # the number of a recording, and of a stretch in it
Samples = dict[tuple[str, int], Arrays]  # by channel and recording, what `sample` gave


@dataclass(frozen=True, eq=False)
class Training:
    """The clips that may be learnt from, by index, and the seed to do it with.

    `copies` has the index of each copy of them, with that of its original.
    """

    clips: np.ndarray
    seed: int
    copies: Mapping[int, int] = field(default_factory=dict)


class EncoderFitter:
    """Encoder number t of each channel is fitted on `trainings[t]` alone.

    By channel, `described` has each recording's key and `keys` each encoder's. All are known
    before any work, so a repeated run finds its results and reads nothing.
    """

    def __init__(
        self,
        passes: Sequence[Pass],
        recordings: Mapping[str, list[Recording]],
        trainings: Sequence[Training],
        runner: Runner,
    ) -> None:
        self._passes = passes
        self._recordings = recordings
        self._trainings = trainings
        self._runner = runner
        self._poolings: dict[str, Pooling] = {}
        self._places: dict[str, list[list[Place]]] = {}
        self._fitted: dict[str, list[Encoder]] = {}
        self.described: dict[str, list[str]] = {}
        self.keys: dict[str, list[str]] = {}
        for reading in passes:
            for channel in reading.channels:
                self._plan(reading, channel)

    def _plan(self, reading: Pass, channel: str) -> None:
        recordings = self._recordings[channel]
        pooling = reading.method.pooling(channel)
        described = [_jobs.described_key(one, reading, channel) for one in recordings]
        self._poolings[channel] = pooling
        self.described[channel] = described
        self._places[channel] = []
        self.keys[channel] = []
        for training in self._trainings:
            places = _spread(recordings, training, pooling.sample_clips)
            sampled = [(described[recording], stretch) for recording, stretch in places]
            self._places[channel].append(places)
            self.keys[channel].append(key_of(sampled, pooling, training.seed))

    def encoders(self, channels: Sequence[str]) -> dict[str, list[Encoder]]:
        """By channel, an encoder for each training set."""
        needed = [channel for channel in channels if channel not in self._fitted]
        slots = [(c, t) for c in needed for t in range(len(self._trainings))]
        found = {(c, t): self._runner.cache.get(self.keys[c][t]) for c, t in slots}
        found |= self._fit([slot for slot in slots if found[slot] is None])
        for (channel, _), arrays in found.items():
            encoder = self._poolings[channel].load(arrays or {})
            self._fitted.setdefault(channel, []).append(encoder)
        return {channel: self._fitted[channel] for channel in channels}

    def _fit(self, slots: list[tuple[str, int]]) -> dict[tuple[str, int], Arrays]:
        samples = self._sample([channel for channel, _ in slots])
        jobs = {}
        for channel, t in slots:
            work = partial(_fit_encoder, self._poolings[channel], self._trainings[t].seed)
            prepare = partial(self._drawn, samples, channel, t)
            jobs[Job(work, {channel: self.keys[channel][t]}, prepare=prepare)] = channel, t
        fitted = self._runner.run("vocabularies", list(jobs))
        return {jobs[job]: results[jobs[job][0]] for job, results in fitted}

    def _quota(self, channel: str, t: int) -> int:
        return -(-self._poolings[channel].samples // len(self._places[channel][t]))

    def _sample(self, channels: list[str]) -> Samples:
        """For all the training sets at once."""
        numbers = {}
        cache = self._runner.workers_cache
        for reading in narrowed(self._passes, channels):
            slots = [(c, t) for c in reading.channels for t in range(len(self._trainings))]
            quota = max(self._quota(*slot) for slot in slots)
            for k in sorted({k for c, t in slots for k, _ in self._places[c][t]}):
                keys = {c: key_of("sample", self.described[c][k], quota) for c in reading.channels}
                recording = self._recordings[reading.channels[0]][k]
                numbers[_jobs.job_for(_jobs.sample, recording, reading, keys, quota, cache)] = k
        samples: Samples = {}
        for job, results in self._runner.run("sampling", list(numbers)):
            samples |= {(channel, numbers[job]): arrays for channel, arrays in results.items()}
        return samples

    def _drawn(self, samples: Samples, channel: str, t: int) -> tuple[list[np.ndarray]]:
        quota = self._quota(channel, t)
        found = (samples[channel, k].get(str(stretch)) for k, stretch in self._places[channel][t])
        return ([values[:quota] for values in found if values is not None],)


def _spread(recordings: list[Recording], training: Training, most: int) -> list[Place]:
    """Up to `most` evenly spread training clips, whatever order they came in."""
    allowed = {*training.clips.tolist(), *training.copies}
    ordered = []
    for k, recording in enumerate(recordings):
        source = recording.reel.source
        name = "" if isinstance(source, np.ndarray) else os.path.basename(str(source))
        for number, clip in enumerate(recording.clips):
            stretch = recording.stretches[number]
            if clip in allowed:
                copy = stretch.copy.number if stretch.copy else 0
                ordered.append((copy, name, stretch.start, k, stretch.end, number))
    ordered.sort()
    count = min(len(ordered), most)
    chosen = (ordered[i * len(ordered) // count] for i in range(count))
    return [(k, number) for *_, k, _, number in chosen]


def _fit_encoder(
    pooling: Pooling, seed: int, channels: list[str], drawn: list[np.ndarray]
) -> Results:
    return {channels[0]: pooling.fit(channels[0], drawn, seed).to_arrays()}
