"""Folds for data that brings none."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from mfhodg.datasets._identity import Originals, identity, originals
from mfhodg.datasets.clips import Clip, Dataset, Example


def assign_folds(
    labels: Sequence[Hashable], groups: Sequence[Hashable] | None, count: int
) -> list[int]:
    """Each clip's fold, from 0. There are fewer than `count` if the groups or clips run out.

    A group stays whole, and goes to the fold that so far has the least of its classes. Without
    groups, each clip is its own. Nothing here is random, so folds stay the same across seeds.
    """
    groups = groups or range(len(labels))
    members: dict[Hashable, Counter] = defaultdict(Counter)
    for group, label in zip(groups, labels, strict=True):
        members[group][label] += 1
    held: list[Counter] = [Counter() for _ in range(min(count, len(members)))]
    sizes = [0] * len(held)
    fold_of = {}
    for group, own in sorted(members.items(), key=lambda item: -item[1].total()):
        shared = [sum(fold[label] * n for label, n in own.items()) for fold in held]
        crowding = list(zip(shared, sizes, strict=True))
        fold = crowding.index(min(crowding))
        fold_of[group] = fold
        held[fold] += own
        sizes[fold] += own.total()
    return [fold_of[group] for group in groups]


def folded(dataset: Dataset, count: int) -> Dataset:
    """The dataset in `count` folds, or with 0 in one for each group.

    A group stays in one fold, and so do clips that share frames, under any file name.
    """
    examples = dataset.examples
    clips = [example.clip for example in examples]
    original = originals(source for clip in clips for source in clip.sources.values())
    by, units = _units(examples, original)
    units = _merged(units, _sharing_frames(clips, original))
    folds = assign_folds([e.label for e in examples], units, count or len(examples))
    pairs = zip(examples, folds, strict=True)
    examples = [replace(example, fold=fold, sides=()) for example, fold in pairs]
    protocol = f"{max(folds) + 1} folds by {by}"
    return replace(dataset, protocol=protocol, examples=examples, splits=())


def _units(examples: Sequence[Example], original: Originals) -> tuple[str, Sequence[Hashable]]:
    """What stays together, in a word, and each example's."""
    if examples[0].group:
        return "group", [example.group for example in examples]
    # Clips cut from one recording are too alike to be parted.
    firsts = (next(iter(example.clip.sources.values())) for example in examples)
    recordings = [original[identity(source)] for source in firsts]
    if 1 < len(set(recordings)) < len(examples):
        return "recording", recordings
    return "clip", range(len(examples))


def _merged(units: Sequence[Hashable], pairs: Iterator[tuple[int, int]]) -> list[Hashable]:
    """Each clip's unit, once the units of each pair of clips have become one."""
    parents: dict[Hashable, Hashable] = {}

    def root(unit: Hashable) -> Hashable:
        while unit in parents:
            unit = parents[unit]
        return unit

    for first, second in pairs:
        if root(units[first]) != root(units[second]):
            parents[root(units[second])] = root(units[first])
    return [root(unit) for unit in units]


def _sharing_frames(clips: Sequence[Clip], original: Originals) -> Iterator[tuple[int, int]]:
    """Enough pairs of overlapping clips to link all that overlap."""
    cut_from = defaultdict(list)
    for index, clip in enumerate(clips):
        for source in clip.sources.values():
            cut_from[original[identity(source)]].append(index)
    for indices in cut_from.values():
        reach = -math.inf
        furthest = indices[0]
        for start, end, index in sorted(_extents(clips, indices)):
            if start < reach:
                yield furthest, index
            if end > reach:
                reach = end
                furthest = index


def _extents(clips: Sequence[Clip], indices: list[int]) -> list[tuple[float, float, int]]:
    """Start, end and index of the clips, in a unit that all have. Without one, all overlap."""
    for unit in ("frame", "s", "us"):
        extents = []
        for index in indices:
            start = getattr(clips[index], f"start_{unit}")
            end = getattr(clips[index], f"end_{unit}")
            if start or end is not None or not clips[index].is_cut:
                extents.append((start or 0, math.inf if end is None else end, index))
        if len(extents) == len(indices):
            return extents
    return [(0, math.inf, index) for index in indices]
