"""Folds for data that brings none."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from mfhodg.datasets.clips import Dataset


def assign_folds(
    labels: Sequence[Hashable], groups: Sequence[Hashable] | None, count: int
) -> list[int]:
    """Each clip's fold, from 0. There are fewer than `count` if the groups or clips run out.

    A group stays whole, and goes to the fold that so far has the least of its classes. Without
    groups, each clip is its own. Nothing here is random, so folds stay the same across seeds.
    """
    members: dict[Hashable, Counter] = {}
    for group, label in zip(groups or range(len(labels)), labels, strict=True):
        members.setdefault(group, Counter())[label] += 1
    held: list[Counter] = [Counter() for _ in range(min(count, len(members)))]
    fold_of = {}
    for group, own in sorted(members.items(), key=lambda item: -item[1].total()):
        crowding = [
            (sum(fold[label] * n for label, n in own.items()), fold.total()) for fold in held
        ]
        fold_of[group] = crowding.index(min(crowding))
        held[fold_of[group]] += own
    return [fold_of[group] for group in groups or range(len(labels))]


def folded(dataset: Dataset, count: int) -> Dataset:
    """The dataset in `count` folds, or with 0 in one for each group."""
    examples = dataset.examples
    # Clips cut from one recording are too alike to be parted.
    by = "group" if examples[0].group else "recording"
    groups: list[str] | None
    groups = [e.group or str(e.clip) for e in examples]
    if by == "recording" and len(set(groups)) in (1, len(groups)):
        by, groups = "clip", None
    folds = assign_folds([e.label for e in examples], groups, count or len(examples))
    examples = [replace(e, fold=fold) for e, fold in zip(examples, folds, strict=True)]
    return replace(
        dataset, protocol=f"{max(folds) + 1} folds by {by}", examples=examples, splits=()
    )
