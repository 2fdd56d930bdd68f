"""The vectors of many clips under several training sets, from one pass over the files."""

import logging
import math
import shutil
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mfhodg._channels import Pass, narrowed
from mfhodg.errors import bad_input
from mfhodg.pipeline import _jobs
from mfhodg.pipeline._encoders import EncoderFitter, Training
from mfhodg.pipeline._pooling import Encoder
from mfhodg.pipeline.reading._inputs import Inputs, Recording
from mfhodg.runtime._arrays import from_json, to_json
from mfhodg.runtime._keys import key_of
from mfhodg.runtime._runner import Job, Runner
from mfhodg.runtime._scratch import DiskMatrix, Scratch
from mfhodg.runtime._workers import in_threads

log = logging.getLogger(__name__)
ENCODING_SHARE = 0.7  # of the time for describing, for each training set; for the estimate


class Encoded:
    """Does all the work that scoring needs when it is made, so that threads only read from it.

    Attributes:
        has_grams: Whether the clips are few enough for Gram matrices.
        counts: By channel, each clip's descriptors.
        motion: By channel, the frames by the source of their motion.
    """

    def __init__(
        self, inputs: Inputs, passes: Sequence[Pass], trainings: Sequence[Training], runner: Runner
    ) -> None:
        self.inputs = inputs
        self.passes = passes
        self.trainings = trainings
        self.has_grams = len(inputs) <= inputs.recipe.svm.max_gram_clips
        self.counts: dict[str, np.ndarray] = {}
        self.motion: dict[str, dict[str, int]] = {}
        self._runner = runner
        self._scratch = Scratch(runner.cache.entries)
        self._recordings: dict[str, list[Recording]] = {}
        for reading in passes:
            self._recordings |= dict.fromkeys(reading.channels, inputs.recordings(reading))
        self._fitter = EncoderFitter(passes, self._recordings, trainings, runner)
        self._vectors: dict[str, list[DiskMatrix]] = {}
        self._grams: dict[tuple[str, int], DiskMatrix] = {}
        self._load()

    def _load(self) -> None:
        slots = [(c, t) for c in self._recordings for t in range(len(self.trainings))]
        missing = [slot for slot in slots if not (self.has_grams and self._fetch_gram(*slot))]
        channels = list(dict.fromkeys(channel for channel, _ in missing))
        if channels:
            self._announce(channels)
            self.vectors(channels)
        if self.has_grams and missing:
            with self._runner.step("Gram matrices"):
                in_threads(self._compute_gram, missing, self._runner.jobs)

    def _announce(self, channels: list[str]) -> None:
        ticks = 0
        seconds = 0.0
        for reading in narrowed(self.passes, channels):
            reading.method.load()
            recordings = self._recordings[reading.channels[0]]
            ticks += sum(recording.ticks for recording in recordings)
            seconds += sum(recording.seconds(reading) for recording in recordings)
        seconds *= 1 + ENCODING_SHARE * len(self.trainings)
        minutes = math.ceil(seconds / 60 / self._runner.workers)
        log.info("%s frames to describe: roughly %d min", f"{ticks:,}", minutes)

    def encoders(self, channels: Sequence[str]) -> dict[str, list[Encoder]]:
        """By channel, an encoder for each training set."""
        return self._fitter.encoders(channels)

    def vectors(self, channels: Sequence[str]) -> dict[str, list[DiskMatrix]]:
        """By channel and training set, the (clips, D) vectors. Where only Gram matrices were
        needed so far this may do work, and is not for threads."""
        needed = [channel for channel in channels if channel not in self._vectors]
        if needed:
            self._encode(needed)
        return {channel: self._vectors[channel] for channel in channels}

    def _encode(self, channels: list[str]) -> None:
        encoders = self.encoders(channels)
        clips = len(self.inputs)
        self._check_disk(4 * clips * sum(e.length for own in encoders.values() for e in own))
        vectors = {
            channel: [DiskMatrix(self._scratch, (clips, encoder.length)) for encoder in own]
            for channel, own in encoders.items()
        }
        counts = {channel: np.zeros(clips, int) for channel in channels}
        motion: dict[str, Counter] = {channel: Counter() for channel in channels}
        for job, results in self._runner.run("encoding", self._jobs(encoders)):
            for channel, arrays in results.items():
                counts[channel][list(job.clips)] = arrays["counts"]
                motion[channel].update(from_json(arrays["motion"]))
                _write(vectors[channel], job.clips, arrays["vectors"])
        self._vectors |= vectors
        self.counts |= counts
        self.motion |= {channel: dict(sorted(own.items())) for channel, own in motion.items()}

    def _jobs(self, encoders: dict[str, list[Encoder]]) -> list[Job]:
        jobs = []
        cache = self._runner.workers_cache
        described = self._fitter.described
        for reading in narrowed(self.passes, list(encoders)):
            own = {channel: encoders[channel] for channel in reading.channels}
            for k, recording in enumerate(self._recordings[reading.channels[0]]):
                keys = {c: key_of(described[c][k], self._fitter.keys[c]) for c in own}
                jobs.append(_jobs.job_for(_jobs.encode, recording, reading, keys, own, cache))
        return jobs

    def _check_disk(self, size: int) -> None:
        folder = self._runner.cache.entries
        if size > 1e9:
            log.info("the vectors take %.1f GB of disk, and as much again in the cache", size / 1e9)
        if shutil.disk_usage(folder).free < size:
            cause = f"this run needs over {size / 1e9:.1f} GB there"
            raise bad_input(folder.parent, cause, "Free some space, or move --cache")

    def gram(self, channel: str, t: int, clips: np.ndarray) -> np.ndarray:
        """(len(clips), all clips): the products of the vectors under training set t's encoder."""
        return self._grams[channel, t][clips]

    def _gram_key(self, channel: str, t: int) -> str:
        order = [recording.clips for recording in self._recordings[channel]]
        return key_of("gram", self._fitter.described[channel], order, self._fitter.keys[channel][t])

    def _fetch_gram(self, channel: str, t: int) -> bool:
        arrays = self._runner.cache.get(self._gram_key(channel, t))
        if arrays:
            self._hold_gram(channel, t, arrays["gram"])
            self.counts[channel] = arrays["counts"]
            self.motion[channel] = from_json(arrays["motion"])
        return bool(arrays)

    def _compute_gram(self, channel: str, t: int) -> None:
        gram = self._vectors[channel][t].gram(np.arange(len(self.inputs)))
        self._hold_gram(channel, t, gram)
        arrays = {"counts": self.counts[channel], "motion": to_json(self.motion[channel])}
        self._runner.cache.put(self._gram_key(channel, t), {"gram": gram, **arrays})

    def _hold_gram(self, channel: str, t: int, gram: np.ndarray) -> None:
        """In the scratch file, where no other run's trim can remove it."""
        matrix = DiskMatrix(self._scratch, (len(gram), len(gram)))
        matrix.write(0, gram)
        self._grams[channel, t] = matrix


def _write(matrices: list[DiskMatrix], clips: Sequence[int], vectors: np.ndarray) -> None:
    """`vectors` is (matrices, clips, D)."""
    for matrix, own in zip(matrices, vectors, strict=True):
        for clip, vector in zip(clips, own, strict=True):
            matrix.write(clip, vector)
