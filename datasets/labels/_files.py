"""Read a file of labels, or a folder of them, whichever tool wrote it."""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from natsort import natsorted

from mfhodg.datasets._listing import entries, walk
from mfhodg.datasets._text import Table
from mfhodg.datasets.clips import Dataset
from mfhodg.datasets.frames._sources import file_of
from mfhodg.datasets.labels import _boris, _elan, _label_studio
from mfhodg.datasets.labels._class_folders import is_results, shown
from mfhodg.datasets.labels._columns import STREAMS, is_header
from mfhodg.datasets.labels._manifest import Entry, entries_of
from mfhodg.datasets.labels._names import SIDES
from mfhodg.datasets.labels._params import Protocol
from mfhodg.datasets.labels._paths import Recordings
from mfhodg.datasets.labels._splits import dataset_of
from mfhodg.datasets.labels._tables import Export, Unused, head_of, read_any
from mfhodg.errors import Faults, InputError, bad_input

TOOLS = (_elan, _boris, _label_studio)  # Each has `recognises` and `read`.
SUFFIXES = (".eaf", ".csv", ".tsv", ".txt", ".json", ".xlsx")


def exports_in(root: Path) -> list[Path]:
    """The annotation tools' files at any depth."""
    found = walk(root, lambda entry: _may_hold_labels(entry) or is_results(Path(entry.path)))
    return natsorted(path for path in found if path.is_file() and _tool_of(path))


def manifests_in(root: Path) -> list[Path]:
    """The manifests and timelines in the folder itself."""
    paths = [Path(entry.path) for entry in entries(root) if _may_hold_labels(entry)]
    return natsorted(filter(_is_manifest, paths))


def read_files(
    root: Path, paths: list[Path], name: str, protocol: Protocol, unused: Unused
) -> Dataset:
    """The dataset of the files at `paths`. `root` is the only one, or the folder of them."""
    recordings = Recordings(root if root.is_dir() else root.parent)
    found: list[Entry] = []
    exports = []
    with Faults() as faults:
        for path in paths:
            with faults.catch():
                table = _table(path, protocol, unused)
                found += entries_of(table, recordings, unused)
                if isinstance(table, Export):
                    exports.append(table)
    notes = [note for export in exports for note in export.notes]
    if _is_one_person(found):
        notes.append(f"all clips are of {found[0].group}, so no figure is about new people")
        found = [replace(entry, group="") for entry in found]
    if root.is_dir():
        unused["files and folders"] += _left_over(root, found)
        found = _sided_by_name(root, found)
    dataset = dataset_of(name, found)
    return replace(dataset, notes=tuple(dict.fromkeys(notes)), label_files=tuple(paths))


def _is_one_person(found: list[Entry]) -> bool:
    """One person is no way to make folds. A column named `group` insists that it is."""
    people = {entry.group.casefold() for entry in found}
    return len(people) == 1 and "" not in people and "group" not in found[0].row.cells


def _may_hold_labels(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(SUFFIXES) and entry.is_file()


def _tool_of(path: Path) -> ModuleType | None:
    head = head_of(path)
    return next((tool for tool in TOOLS if tool.recognises(path, head)), None)


def _is_manifest(path: Path) -> bool:
    try:
        return read_any(path, is_header, defaultdict(list)) is not None
    except InputError:
        return "label" in head_of(path).lower()  # Then its fault is raised when it is read.


def _table(path: Path, protocol: Protocol, unused: Unused) -> Table:
    """A table with a manifest's own columns is a manifest, whatever else it mentions."""
    tool = _tool_of(path)
    if tool and not _has_manifest_columns(path):
        return tool.read(path, protocol, unused)
    table = read_any(path, is_header, unused)
    if table is None:
        cause = "no header line has the columns label and one of rgb, depth, events, features, file"
        raise bad_input(path, cause, "Add or rename them")
    return table


def _has_manifest_columns(path: Path) -> bool:
    def is_plain_header(names: list[str]) -> bool:
        return "label" in names and any(stream in names for stream in STREAMS)

    return read_any(path, is_plain_header, defaultdict(list)) is not None


def _sided_by_name(root: Path, found: list[Entry]) -> list[Entry]:
    """Files like train.csv and test.csv, or in folders of those names, are a split."""
    sides = {}
    for path in {entry.row.path for entry in found}:
        words = re.findall(r"[a-z]+", str(path.relative_to(root)).lower())
        sides[path] = next((SIDES[word] for word in words if word in SIDES), "")
    if "train" not in sides.values() or len(set(sides.values()) - {""}) < 2:
        return found
    if unnamed := sorted(path for path, side in sides.items() if not side):
        raise bad_input(
            unnamed[0], "it is on no side of the split", "Put train or test in its name"
        )
    return [
        replace(entry, sides=entry.sides or {"split": sides[entry.row.path]}) for entry in found
    ]


def _left_over(root: Path, found: list[Entry]) -> list[str]:
    """The files that gave no clip, and are no clip's recording."""
    sources = {getattr(entry.clip, stream) for entry in found for stream in STREAMS} - {None}
    used = {os.path.realpath(file_of(p)) for p in sources | {entry.row.path for entry in found}}

    def is_whole(entry: os.DirEntry[str]) -> bool:
        return entry.is_file() or os.path.realpath(entry) in used or is_results(Path(entry.path))

    return natsorted(
        shown(p, root) for p in walk(root, is_whole) if os.path.realpath(p) not in used
    )
