"""Which clips train and which are scored, turn by turn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mfhodg.datasets._folds import folded
from mfhodg.datasets.clips import TRAIN_ONLY, Dataset
from mfhodg.errors import Faults, bad_input


def _nothing() -> np.ndarray:
    return np.empty(0, int)


@dataclass(frozen=True, eq=False)
class Turn:
    """One fit, on the clips `train`, which is scored on `test` and on `val`. All are indices.

    `split` names a given split, and is "" in a cross-validation. `fold` counts from 1.
    """

    train: np.ndarray
    test: np.ndarray = field(default_factory=_nothing)
    val: np.ndarray = field(default_factory=_nothing)
    split: str = ""
    fold: int = 1
    seed: int = 0


def turns_of(dataset: Dataset) -> list[Turn]:
    """The dataset's own protocol. Without test clips, validation clips take their place."""
    if not dataset.splits:
        folds = np.array([example.fold for example in dataset.examples])
        return [
            Turn(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold), fold=fold + 1)
            for fold in np.unique(folds[folds != TRAIN_ONLY]).tolist()
        ]
    turns = []
    for number, name in enumerate(dataset.splits):
        sides = np.array([example.sides[number] for example in dataset.examples])
        train, test, val = (np.flatnonzero(sides == side) for side in ("train", "test", "val"))
        turns.append(Turn(train, test, val, name))
    return turns


def turn_numbered(dataset: Dataset, number: int) -> Turn:
    """The dataset's fold or given split of that number, from 1."""
    turns = turns_of(dataset) or [Turn(np.arange(len(dataset.examples)))]
    if number > len(turns):
        raise bad_input(f"fold {number}", f"{dataset.name} has {len(turns)}", "Choose another")
    return turns[number - 1]


def benchmark_turns(dataset: Dataset) -> list[Turn]:
    """Checked turns that each have test clips. Without any, validation clips are scored."""
    turns = [
        turn if len(turn.test) else replace(turn, test=turn.val, val=_nothing())
        for turn in turns_of(dataset)
    ]
    if not turns or not all(len(turn.test) for turn in turns):
        raise bad_input(dataset.name, "it has no test clips", "Add some, or drop the split column")
    check_classes(dataset, turns)
    return turns


def check_classes(dataset: Dataset, turns: Sequence[Turn]) -> None:
    """Refuse turns that would score a class which they cannot have learnt."""
    labels = np.array([example.label for example in dataset.examples])
    with Faults() as faults:
        for turn in turns:
            taught = set(labels[turn.train])
            if not taught:
                cause = "it leaves no clip to train on"
                raise bad_input(dataset.name, cause, "Mark some as train, or add other subjects")
            for label in sorted(set(labels[[*turn.test, *turn.val]].tolist()) - taught):
                cause = f"the class {label!r} has too few clips: none is left to train on"
                remedy = "Add clips of it from another subject, or remove it"
                faults.add(bad_input(dataset.name, cause, remedy))
            if len(taught) < 2 and not faults.lines:
                cause = "its training clips are all of one class"
                raise bad_input(dataset.name, cause, "Add another")


@dataclass(frozen=True)
class TrainingPlan:
    """How `train` uses a dataset: `folds` within the training clips, under the name `protocol`,
    then the `final` turn on all of them. The folds cannot score the classes `unscored`."""

    folds: list[Turn]
    final: Turn
    protocol: str
    unscored: list[str]


def training_plan(dataset: Dataset, fold_count: int) -> TrainingPlan:
    """Given folds are kept. A given split's training side is put into `fold_count` folds."""
    own = turns_of(dataset)
    if len(dataset.splits) > 1:
        cause = f"it gives {len(own)} splits, and a model is trained on one"
        raise bad_input(dataset.name, cause, "Keep one split, or run `mfhodg benchmark custom`")
    is_split = len(own) == 1 and len(own[0].train) > 0
    final = own[0] if dataset.splits or is_split else Turn(np.arange(len(dataset.examples)))
    check_classes(dataset, [final])
    taught = replace(dataset, examples=[dataset.examples[k] for k in final.train])
    if is_split:
        taught = folded(taught, fold_count)
    folds, unscored = _scorable(taught)
    folds = [replace(t, train=final.train[t.train], test=final.train[t.test]) for t in folds]
    return TrainingPlan(folds, final, taught.protocol, unscored)


def _scorable(dataset: Dataset) -> tuple[list[Turn], list[str]]:
    """Its turns with only the test clips whose class they teach, and the classes left unscored."""
    labels = np.array([example.label for example in dataset.examples])
    turns = []
    scored = set()
    for turn in turns_of(dataset):
        known = labels[turn.train]
        test = turn.test[np.isin(labels[turn.test], known)]
        if len(test) and len(set(known)) > 1:
            turns.append(replace(turn, test=test))
            scored.update(labels[test].tolist())
    unscored = sorted(set(labels.tolist()) - scored)
    # A lone class would be scored against nothing, and always be right.
    return (turns if len(scored) > 1 else []), unscored
