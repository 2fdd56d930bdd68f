"""One evaluation, for `train`, `features` and every benchmark: check, fit and score."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from mfhodg._channels import channels_of, narrowed, passes_of
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Dataset, Example
from mfhodg.errors import bad_input
from mfhodg.evaluation._figures import SCORE
from mfhodg.evaluation._leaks import check_leaks
from mfhodg.evaluation._splits import Turn
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline._training import Trainer
from mfhodg.pipeline.heads import head_for
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import feeding
from mfhodg.runtime._runner import BadClips, Runner

T = TypeVar("T")
MAX_SEEDS = 1000
COLUMNS = ["turn", "side", "desc", "seed", "split", "fold", "clip", "group", "label"]
STAND_INS = {"events": "simulated events", "rgb": "event frames"}


@dataclass(frozen=True)
class EvaluationParams:
    """Everything is repeated for `seeds` seeds. Test clips are cut to their first `observed`."""

    seeds: int = 1
    observed: float = 1.0

    def __post_init__(self) -> None:
        if not (1 <= self.seeds <= MAX_SEEDS and 0 < self.observed <= 1):
            remedy = f"Give seeds of 1 to {MAX_SEEDS}, and observed over 0 and up to 1"
            raise bad_input("evaluation", "a setting is out of range", remedy)

    def repeated(self, turns: Sequence[Turn], seed: int) -> list[Turn]:
        """The turns for each seed, from `seed` on."""
        return [replace(turn, seed=seed + k) for k in range(self.seeds) for turn in turns]


class Evaluation:
    """Checks the clips and the turns at once; `scores` and the `trainer` do the work.

    Raises `BadClips` for unusable clips. `timed` is as for `Inputs`.
    """

    def __init__(
        self,
        dataset: Dataset,
        turns: Sequence[Turn],
        descs: Sequence[str],
        recipe: Recipe,
        runner: Runner,
        *,
        observed: float = 1.0,
        timed: bool = False,
    ) -> None:
        self.dataset = dataset
        self.turns = turns
        self.runner = runner
        examples = dataset.examples
        passes = passes_of(descs, recipe)
        for desc in descs:
            head_for(narrowed(passes, channels_of(desc, recipe)))
        self.inputs = Inputs([example.clip for example in examples], passes, runner, timed=timed)
        self._overlaps = check_leaks(dataset, turns, self.inputs.placements)
        self._scored_as = np.arange(len(examples))
        if observed < 1:
            self._add_beginnings(observed)
        classes, codes = np.unique([example.label for example in examples], return_inverse=True)
        self.labels = Labels(classes, codes, [e.group for e in examples], dataset.mirrored)
        trainings = [Training(turn.train, turn.seed) for turn in turns]
        self.trainer = Trainer(self.inputs, trainings, self.labels, runner)

    def _add_beginnings(self, share: float) -> None:
        scored = np.unique([clip for turn in self.turns for clip in (*turn.test, *turn.val)])
        self._scored_as[scored] = len(self.inputs) + np.arange(len(scored))
        beginnings = [self.inputs.placements[clip].beginning(share) for clip in scored]
        self.inputs = self.inputs.with_only([*self.inputs.placements, *beginnings])

    def scores(self, desc: str) -> pd.DataFrame:
        """A line per turn and scored clip, with a column of scores per class. The column `turn`
        has the turn's index, and `side` is "test" or "val"."""
        scored = [np.concatenate([turn.test, turn.val]) for turn in self.turns]
        values = self.trainer.scores(desc, [self._scored_as[clips] for clips in scored])
        lines = [line for t in range(len(self.turns)) for line in self._lines(t, desc)]
        names = [SCORE + label for label in self.labels.classes]
        numbers = pd.DataFrame(np.concatenate(values).round(6), columns=names)
        return pd.DataFrame(lines, columns=COLUMNS).join(numbers)

    def _lines(self, t: int, desc: str) -> Iterator[tuple]:
        """The `COLUMNS` of each clip that turn t scores."""
        turn = self.turns[t]
        for side, clips in (("test", turn.test), ("val", turn.val)):
            for clip in clips:
                example = self.dataset.examples[clip]
                about = example.name, example.group, example.label
                yield t, side, desc, turn.seed, turn.split, turn.fold, *about

    def stand_ins(self, desc: str) -> str:
        """What a desc read in place of its own stream, if anything."""
        passes = narrowed(self.inputs.passes, channels_of(desc, self.inputs.recipe))
        clips = [placement.clip for placement in self.inputs.placements]
        swapped = {p.stream for p in passes for c in clips if feeding(c, p.stream) != p.stream}
        return ", ".join(STAND_INS[stream] for stream in sorted(swapped))

    def notes(self) -> list[str]:
        """What a reader of the figures should know."""
        return [*self._overlaps, *self._unread_streams(), *self.trainer.notes()]

    def _unread_streams(self) -> list[str]:
        if self.dataset.official:
            return []
        given = {stream for example in self.dataset.examples for stream in example.clip.sources}
        unread = sorted(given - set(self.inputs.streams_read(self.inputs.passes)))
        return [f"not used by these descriptors: {', '.join(unread)}"] if unread else []


def side_of(scores: pd.DataFrame, side: str) -> pd.DataFrame:
    """The lines of `Evaluation.scores` for one side, as results hold them."""
    return scores[scores["side"] == side].drop(columns=["turn", "side"]).reset_index(drop=True)


def skipping(
    dataset: Dataset, work: Callable[[Dataset], T], *, skip: bool
) -> tuple[T, list[tuple[Example, str]]]:
    """Do `work`. With `skip`, do it again without any clips that prove unusable, and give those."""
    skipped: list[tuple[Example, str]] = []
    while True:
        try:
            return work(dataset), skipped
        except BadClips as error:
            examples = list(enumerate(dataset.examples))
            bad = [(example, error.faults[k]) for k, example in examples if k in error.faults]
            good = [example for k, example in examples if k not in error.faults]
            if not (skip and bad and good):
                raise
            skipped += bad
            dataset = replace(dataset, examples=good)
