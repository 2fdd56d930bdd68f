"""The Fisher vectors of many clips under several training sets, from one pass over the files.

Every key is known before any work, so a repeated run finds its Gram matrices and reads nothing.
"""

import logging
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from mfhodg._channels import CHANNELS, passes_of
from mfhodg._recipes import Recipe
from mfhodg.encoding._vocabulary import MIN_ROWS_PER_COMPONENT, Vocabulary
from mfhodg.errors import bad_input
from mfhodg.export._files import Arrays, from_json, to_json
from mfhodg.pipeline import _jobs as jobs
from mfhodg.pipeline._describe import width_of
from mfhodg.pipeline._inputs import Inputs, Recording
from mfhodg.runtime._cache import key_of
from mfhodg.runtime._runner import Job, Runner
from mfhodg.runtime._scratch import Rows, Scratch

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Training:
    """The clips that may be learnt from, by index, and the seed to do it with."""

    clips: np.ndarray
    seed: int


class Encoded:
    """Vocabulary number v of each channel is fitted on `trainings[v]` alone.

    After `load`, `counts` has each clip's descriptors and `motion` the frames by their motion's
    source, for each channel.
    """

    def __init__(
        self,
        inputs: Inputs,
        channels: list[str],
        recipe: Recipe,
        trainings: list[Training],
        runner: Runner,
    ) -> None:
        self.inputs, self.recipe, self.trainings, self._runner = inputs, recipe, trainings, runner
        self._channels = channels
        by_stream = {CHANNELS[c].stream: CHANNELS[c] for c in channels}
        found = {stream: inputs.recordings(channel) for stream, channel in by_stream.items()}
        self.recordings = {c: found[CHANNELS[c].stream] for c in channels}
        self._described = {
            c: [jobs.described_key(r, c, recipe) for r in self.recordings[c]] for c in channels
        }
        self._sampled = {
            c: [self._sampled_clips(c, training) for training in trainings] for c in channels
        }
        self._keys = {c: self._vocabulary_keys(c) for c in channels}
        self._vocabularies: dict[str, list[Vocabulary]] = {}
        self._vectors: dict[str, list[Rows]] = {}
        self.counts: dict[str, np.ndarray] = {}
        self.motion: dict[str, dict[str, int]] = {}

    def _sampled_clips(self, channel: str, training: Training) -> list[tuple[int, int]]:
        """Recording and segment of evenly spread training clips, whatever order they came in."""
        allowed = set(training.clips.tolist())
        places = sorted(
            (
                os.path.basename(str(r.source)) if not isinstance(r.source, np.ndarray) else "",
                r.segments[s],
                k,
                s,
            )
            for k, r in enumerate(self.recordings[channel])
            for s, clip in enumerate(r.clips)
            if clip in allowed
        )
        count = min(len(places), self.recipe.fisher.sample_clips)
        return [places[i * len(places) // count][2:] for i in range(count)]

    def _vocabulary_keys(self, channel: str) -> list[str]:
        return [
            key_of(
                [(self._described[channel][k], s) for k, s in sampled],
                self.recipe.fisher,
                training.seed,
            )
            for sampled, training in zip(self._sampled[channel], self.trainings, strict=True)
        ]

    def _quota(self, sampled: list[tuple[int, int]]) -> int:
        return -(-self.recipe.fisher.samples // len(sampled))

    def _worker_cache(self) -> object:
        return None if self._runner.client else self._runner.cache

    def _job(self, function: object, recording: Recording, keys: dict, *more: object) -> Job:
        slow = 30 if CHANNELS[next(iter(keys))].method == "tracks" else 1
        cost = slow * sum(recording.lengths()) * recording.info.width * recording.info.height
        arguments = partial(tuple, (recording, self.recipe, *more, self._worker_cache()))
        return Job(function, arguments, keys, recording.clips, cost)  # type: ignore[arg-type]

    def vocabularies(self, channels: list[str]) -> dict[str, list[Vocabulary]]:
        needed, fisher = [c for c in channels if c not in self._vocabularies], self.recipe.fisher
        found = {
            (c, v): self._runner.cache.get(key)
            for c in needed
            for v, key in enumerate(self._keys[c])
        }
        missing = [slot for slot, arrays in found.items() if arrays is None]
        pools = self._pools(list(dict.fromkeys(c for c, _ in missing)))
        slots = {
            Job(
                jobs.fit_vocabulary,
                partial(self._fit_arguments, pools, c, v),
                {c: self._keys[c][v]},
            ): (c, v)
            for c, v in missing
        }
        for channel, v in missing:
            self._check_enough(channel, sum(map(len, self._drawn(pools, channel, v))))
        for job, results in self._runner.run("vocabularies", list(slots)):
            found[slots[job]] = results[slots[job][0]]
        for (channel, _), arrays in found.items():
            self._vocabularies.setdefault(channel, []).append(
                Vocabulary.from_arrays(fisher, arrays or {})
            )
        return {channel: self._vocabularies[channel] for channel in channels}

    def _pools(self, channels: list[str]) -> dict[tuple[str, int], Arrays]:
        """Samples by channel and recording, for all the training sets at once."""
        numbers = {}
        pools: dict[tuple[str, int], Arrays] = {}
        for together in passes_of(channels).values():
            quota = max(map(self._quota, self._sampled[together[0]]))
            for k in sorted({k for sampled in self._sampled[together[0]] for k, _ in sampled}):
                keys = {c: key_of("sample", self._described[c][k], quota) for c in together}
                numbers[self._job(jobs.sample, self.recordings[together[0]][k], keys, quota)] = k
        for job, results in self._runner.run("sampling", list(numbers)):
            pools |= {(channel, numbers[job]): arrays for channel, arrays in results.items()}
        return pools

    def _drawn(self, pools: dict, channel: str, v: int) -> list[np.ndarray]:
        sampled = self._sampled[channel][v]
        return [pools[channel, k][str(s)][: self._quota(sampled)] for k, s in sampled]

    def _fit_arguments(self, pools: dict, channel: str, v: int) -> tuple:
        return (
            np.concatenate(self._drawn(pools, channel, v)),
            self.recipe.fisher,
            self.trainings[v].seed,
        )

    @staticmethod
    def _check_enough(channel: str, count: int) -> None:
        if count < MIN_ROWS_PER_COMPONENT:
            cause = f"the training clips give {count} descriptors, as next to nothing moves in them"
            raise bad_input(channel, cause, "Check that stream, or set volume.sampling=all")

    def vectors(self, channels: list[str]) -> dict[str, list[Rows]]:
        """By channel and vocabulary, the (clips, D) Fisher vectors."""
        needed = [c for c in channels if c not in self._vectors]
        vocabularies, todo, count = self.vocabularies(needed), [], len(self.inputs.clips)
        for together in passes_of(needed).values():
            own = {c: vocabularies[c] for c in together}
            for k, recording in enumerate(self.recordings[together[0]]):
                keys = {c: key_of(self._described[c][k], self._keys[c]) for c in together}
                todo.append(self._job(jobs.encode, recording, keys, own))
        vectors = {c: self._empty_rows(c) for c in needed}
        motion = defaultdict[str, Counter](Counter)
        self.counts |= {channel: np.zeros(count, int) for channel in needed}
        for job, results in self._runner.run("encoding", todo):
            for channel, arrays in results.items():
                self.counts[channel][list(job.clips)] = arrays["counts"]
                motion[channel] += Counter(from_json(arrays["clock"])["motion"])
                for rows, values in zip(vectors[channel], arrays["vectors"], strict=True):
                    for clip, vector in zip(job.clips, values, strict=True):
                        rows[clip] = vector
        self._vectors |= vectors
        self.motion |= {channel: dict(sorted(motion[channel].items())) for channel in needed}
        return {channel: self._vectors[channel] for channel in channels}

    def _empty_rows(self, channel: str) -> list[Rows]:
        scratch = Scratch(self._runner.cache.entries)
        shape = len(self.inputs.clips), self.recipe.fisher.length(width_of(channel, self.recipe))
        return [
            Rows(scratch, 4 * v * shape[0] * shape[1], shape) for v in range(len(self.trainings))
        ]

    def _gram_key(self, channel: str, v: int) -> str:
        order = [recording.clips for recording in self.recordings[channel]]
        return key_of("gram", self._described[channel], order, self._keys[channel][v])

    @property
    def has_grams(self) -> bool:
        return len(self.inputs.clips) <= self.recipe.svm.max_gram_clips

    def unfinished(self) -> list[str]:
        """The channels for which files may have to be read."""
        cache, versions = self._runner.cache, range(len(self.trainings))
        return [
            c
            for c in self._channels
            if not all(cache.path(self._gram_key(c, v)).exists() for v in versions)
        ]

    def load(self) -> None:
        """Do all that needs the files, for all channels together."""
        channels = self.unfinished()
        self.vectors(channels)
        if self.has_grams:
            with self._runner.step("Gram matrices"):
                slots = [(c, v) for c in channels for v in range(len(self.trainings))]
                self._runner.in_threads(lambda c, v: self.gram(c, v) is None, slots)
        for channel in set(self._channels) - set(self.counts):
            self.gram(channel, 0)

    def gram(self, channel: str, v: int) -> np.ndarray:
        """(clips, clips): the products of the Fisher vectors under vocabulary v."""
        if not (arrays := self._runner.cache.get(self._gram_key(channel, v))):
            gram = self.vectors([channel])[channel][v].gram(np.arange(len(self.inputs.clips)))
            arrays = {
                "gram": gram,
                "counts": self.counts[channel],
                "motion": to_json(self.motion[channel]),
            }
            self._runner.cache.put(self._gram_key(channel, v), arrays)
        self.counts[channel], self.motion[channel] = arrays["counts"], from_json(arrays["motion"])
        return arrays["gram"]
