"""Score every test clip of a dataset, for several rows, folds and seeds at once."""

import logging
import shutil
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from mfhodg._channels import CHANNELS, channels_in, channels_of, passes_of
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import TRAIN_ONLY, Dataset, Example
from mfhodg.encoding._vocabulary import MIN_ROWS_PER_COMPONENT
from mfhodg.errors import Faults, bad_input
from mfhodg.pipeline._describe import width_of
from mfhodg.pipeline._encoded import Encoded, Training
from mfhodg.pipeline._event_learning import EventInputs, cnn_class
from mfhodg.pipeline._inputs import Inputs, feeding
from mfhodg.pipeline._learning import Labels, Learner
from mfhodg.runtime._runner import BadClips, Runner

log = logging.getLogger(__name__)
T = TypeVar("T")
SCORE = "score:"
# Rough rates of one core, for the estimate of a run's length.
PIXELS_PER_SECOND = {"volumes": 1.2e8, "tracks": 6e6}
FISHER_VALUES_PER_SECOND = 1e10


@dataclass(frozen=True)
class EvaluationParams:
    """Everything is repeated for `seeds` seeds. Test clips are cut to their first `observed`."""

    seeds: int = 1
    observed: float = 1.0

    def __post_init__(self) -> None:
        if self.seeds < 1 or not 0 < self.observed <= 1:
            remedy = "Give seeds of 1 or more, and observed over 0 and up to 1"
            raise bad_input("evaluation", "a setting is out of range", remedy)


def check_folds(dataset: Dataset, faults: Faults) -> None:
    examples, name = dataset.examples, dataset.name
    folds = sorted({e.fold for e in examples} - {TRAIN_ONLY})
    if not folds or len({e.label for e in examples}) < 2:
        faults.add(bad_input(name, "it has no test clips, or only one class", "Add some"))
        return
    for fold in folds:
        taught = {e.label for e in examples if e.fold != fold}
        for label in sorted({e.label for e in examples} - taught):
            cause = (
                f"the class {label!r} has too few clips: none is left to train on when it is tested"
            )
            faults.add(bad_input(name, cause, "Add clips of it from another subject, or remove it"))
    trained = {e.group for e in examples if e.fold == TRAIN_ONLY}
    if both := sorted(trained & {e.group for e in examples if e.fold != TRAIN_ONLY} - {""}):
        cause = f"the group {both[0]!r} is in both the training and the test split"
        faults.add(bad_input(name, cause, "Keep each group on one side, or drop the group column"))


class Evaluation:
    """Checks the inputs at once; `scores` does the work. Raises `BadClips` for unusable clips."""

    def __init__(
        self,
        dataset: Dataset,
        rows: list[str],
        recipe: Recipe,
        runner: Runner,
        params: EvaluationParams,
        seed: int,
    ) -> None:
        self.dataset, self.recipe, self.runner, examples = dataset, recipe, runner, dataset.examples
        self.channels = channels_in(rows, recipe.volume.change)
        self.classical = [c for c in self.channels if CHANNELS[c].method != "cnn"]
        if self.classical != self.channels:
            cnn_class()
        with Faults() as faults:
            check_folds(dataset, faults)
            with faults.catch() if faults.lines else nullcontext():
                self.inputs = Inputs([e.clip for e in examples], self.channels, recipe, runner)
        self.folds = np.array([e.fold for e in examples])
        self._tested_as = np.arange(len(examples))
        if params.observed < 1:
            self._add_beginnings(params.observed)
        self.classes, codes = np.unique([e.label for e in examples], return_inverse=True)
        self.labels = Labels(codes, len(self.classes), [e.group for e in examples])
        self.turns = [
            (s, f)
            for s in range(seed, seed + params.seeds)
            for f in np.unique(self.folds[self.folds >= 0])
        ]
        self.trainings = [Training(np.flatnonzero(self.folds != fold), s) for s, fold in self.turns]

    def _add_beginnings(self, share: float) -> None:
        tested, clips = np.flatnonzero(self.folds >= 0), self.inputs.clips
        self._tested_as[tested] = len(clips) + np.arange(len(tested))
        clips = clips + [self.inputs.beginning(index, share) for index in tested.tolist()]
        self.inputs = Inputs(clips, self.channels, self.recipe, self.runner)

    @cached_property
    def encoded(self) -> Encoded:
        encoded = Encoded(self.inputs, self.classical, self.recipe, self.trainings, self.runner)
        self._announce(encoded)
        encoded.load()
        return encoded

    def _announce(self, encoded: Encoded) -> None:
        """Say what the run will take, and refuse one that the disk cannot hold."""
        if not (channels := encoded.unfinished()):
            return
        lengths = {
            c: self.recipe.fisher.length(width_of(c, self.recipe)) * len(self.turns)
            for c in channels
        }
        seconds, total = 0.0, 0
        for (_, method), together in passes_of(channels).items():
            for recording in encoded.recordings[together[0]]:
                frames, shape = sum(recording.lengths()), recording.info.shape
                pixels = frames * shape[0] * shape[1] / self.recipe.motion.scale(*shape) ** 2
                values = pixels * self.recipe.volume.density * sum(lengths[c] for c in together)
                seconds += (
                    pixels / PIXELS_PER_SECOND[method] + values / FISHER_VALUES_PER_SECOND / 2
                )
                total += frames
        gigabytes = 4 * len(self.inputs.clips) * sum(lengths.values()) / 1e9
        minutes, folder = np.ceil(seconds / 60 / self.runner.workers), self.runner.cache.entries
        log.info(
            "%s frames to describe: roughly %d min and %.1f GB of disk",
            f"{total:,}",
            minutes,
            2 * gigabytes,
        )
        folder.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(folder).free < gigabytes * 1e9:
            cause = f"this run needs over {gigabytes:.1f} GB there"
            raise bad_input(folder.parent, cause, "Free some space, or move --cache")

    def scores(self, row: str) -> pd.DataFrame:
        """A line per seed and test clip, with a column of scores per class."""
        channels, parts = channels_of(row, self.recipe.volume.change), []
        tests = [np.flatnonzero(self.folds == fold) for _, fold in self.turns]
        if CHANNELS[channels[0]].method == "cnn":
            found = self._cnn_scores(channels[0], [self._tested_as[test] for test in tests])
        else:
            encoded = self.encoded
            with self.runner.step("SVMs"):
                found = self.runner.in_threads(
                    lambda v, test: Learner(encoded, channels, v, self.labels).scores(
                        self._tested_as[test]
                    ),
                    list(enumerate(tests)),
                )
        for (seed, fold), test, scores in zip(self.turns, tests, found, strict=True):
            examples = [self.dataset.examples[index] for index in test]
            about = [(row, seed, "", fold + 1, e.name, e.group, e.label) for e in examples]
            parts.append(
                pd.DataFrame(
                    about, columns=["desc", "seed", "split", "fold", "clip", "group", "label"]
                )
            )
            parts[-1] = parts[-1].join(
                pd.DataFrame(scores.round(6), columns=[SCORE + c for c in self.classes])
            )
        return pd.concat(parts, ignore_index=True)

    def _cnn_scores(self, channel: str, tests: list[np.ndarray]) -> list[np.ndarray]:
        events = EventInputs(self.inputs, channel, self.recipe, self.runner)
        code = {c: str(k) for k, c in enumerate(self.classes)}
        pairs = (self.dataset.mirrored or {}).items()
        mirrored = {code[a]: code[b] for a, b in pairs if a in code and b in code} or None
        return [
            events.scores(
                events.fit(training, self.labels.codes, mirrored), test, len(self.classes)
            )
            for training, test in zip(self.trainings, tests, strict=True)
        ]

    def stand_ins(self, row: str) -> str:
        """What the row read in place of its own stream, if anything."""
        channels = [CHANNELS[c] for c in channels_of(row)]
        swaps = {
            c.stream for c in channels for clip in self.inputs.clips if feeding(clip, c) != c.stream
        }
        return ", ".join(
            {"events": "simulated events", "rgb": "event frames"}[s] for s in sorted(swaps)
        )

    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        notes, few = [], MIN_ROWS_PER_COMPONENT * self.recipe.fisher.components
        for together in passes_of(self.classical).values():
            name, counts = "+".join(together), self.encoded.counts[together[0]]
            if empty := np.count_nonzero(counts == 0):
                notes.append(f"{name}: {empty} clips have no descriptor, and are only scored")
            if (least := min(counts[training.clips].sum() for training in self.trainings)) < few:
                notes.append(f"{name}: only {least} training descriptors, so fewer components")
        return notes


def skipping(
    dataset: Dataset, skip: bool, work: Callable[[Dataset], T]
) -> tuple[T, list[tuple[Example, str]]]:
    """Do `work`. With `skip`, do it again without any clips that prove unusable, and give those."""
    skipped: list[tuple[Example, str]] = []
    while True:
        try:
            return work(dataset), skipped
        except BadClips as error:
            bad = [
                (e, error.faults[k]) for k, e in enumerate(dataset.examples) if k in error.faults
            ]
            if not skip or not bad or len(bad) == len(dataset.examples):
                raise
            skipped += bad
            dataset = replace(
                dataset,
                examples=[e for k, e in enumerate(dataset.examples) if k not in error.faults],
            )
