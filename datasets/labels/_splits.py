"""Entries as examples, in the splits or folds that their table gives."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, replace

from natsort import natsorted

from mfhodg.datasets.clips import TRAIN_ONLY, Dataset, Example
from mfhodg.datasets.labels._manifest import Entry
from mfhodg.datasets.labels._names import Spellings
from mfhodg.errors import Faults, bad_input


def dataset_of(name: str, entries: list[Entry]) -> Dataset:
    """The entries' dataset. Its protocol is "" if they give neither splits nor folds."""
    entries = _respelled(entries)
    if not entries:
        return Dataset(name, "", [], official=False)
    first = entries[0]
    for entry in entries:
        if entry.sides.keys() != first.sides.keys() or bool(entry.fold) != bool(first.fold):
            cause = f"it is not split by the same columns as {first.row.path.name}"
            raise bad_input(entry.row.path, cause, "Give all the tables the same columns")
    if first.sides and first.fold:
        entries = _merged(entries)
    entries = list(_named_apart(entries))
    if first.fold and not first.sides:
        return _given_folds(name, entries)
    splits = tuple(re.sub(r"^split_?(?=\d+$)", "", column) for column in entries[0].sides)
    examples = [sided(_example(entry), tuple(entry.sides.values())) for entry in entries]
    protocol = {0: "", 1: "given split"}.get(len(splits), f"{len(splits)} given splits")
    return Dataset(name, protocol, examples, splits=splits, official=False)


def sided(example: Example, sides: tuple[str, ...]) -> Example:
    """The example with these sides. Under a single split, its `fold` says the same."""
    return replace(example, sides=sides, fold=0 if sides == ("test",) else TRAIN_ONLY)


def _example(entry: Entry) -> Example:
    return Example(entry.name, entry.clip, entry.label, entry.group)


def _respelled(entries: list[Entry]) -> list[Entry]:
    """Where only some rows name a person, each other recording is a group of its own."""
    labels = Spellings()
    groups = Spellings()
    folds = Spellings()
    is_grouped = any(entry.group for entry in entries)
    return [
        replace(
            entry,
            label=labels[entry.label],
            group=groups[entry.group or str(entry.clip)] if is_grouped else "",
            fold=folds[re.sub(r"^0*(-?\d+)([.,]0+)?$", r"\1", entry.fold)],
        )
        for entry in entries
    ]


def _named_apart(entries: list[Entry]) -> Iterator[Entry]:
    """Tables in different folders may name their recordings alike."""
    seen: Counter[str] = Counter()
    for entry in entries:
        seen[entry.name] += 1
        count = seen[entry.name]
        yield entry if count == 1 else replace(entry, name=f"{entry.name} ({count})")


def _given_folds(name: str, entries: list[Entry]) -> Dataset:
    """As in scikit-learn's `PredefinedSplit`, fold -1 is never tested."""
    names = natsorted({entry.fold for entry in entries} - {"-1"})
    if len({entry.fold for entry in entries}) < 2:
        cause = "all its rows are in one fold"
        raise bad_input(entries[0].row.path, cause, "Give two or more, or remove the column")
    numbers = {fold: number for number, fold in enumerate(names)}
    examples = [replace(_example(e), fold=numbers.get(e.fold, TRAIN_ONLY)) for e in entries]
    return Dataset(name, f"{len(names)} given folds", examples, official=False)


def _merged(entries: list[Entry]) -> list[Entry]:
    """With `split` and `fold`, each fold is a split, and lists every clip that it uses."""
    splits = {fold: f"fold {fold}" for fold in natsorted({entry.fold for entry in entries})}
    merged: dict[tuple[object, ...], Entry] = {}
    with Faults() as faults:
        for entry in entries:
            blank = replace(entry, sides=dict.fromkeys(splits.values(), ""))
            first = merged.setdefault((*astuple(entry.clip), entry.label), blank)
            side = next(iter(entry.sides.values()))
            if first.group != entry.group or first.sides[splits[entry.fold]] not in ("", side):
                cause = "gives an earlier row's clip another group, or another side in its fold"
                faults.add(entry.row.fault(cause, "Correct or remove one of the rows"))
            first.sides[splits[entry.fold]] = side
    if len(entries[0].sides) > 1 or (len(merged) == len(entries) and len(splits) > 1):
        cause = "it has both splits and folds, but does not list a clip once for each fold"
        raise bad_input(entries[0].row.path, cause, "Put note_ before the name of one column")
    return list(merged.values())
