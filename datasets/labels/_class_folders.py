"""A folder with a folder of recordings for each class."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from natsort import natsorted

from mfhodg.datasets._listing import entries, walk
from mfhodg.datasets._text import decoded
from mfhodg.datasets.clips import Clip, Dataset, Example
from mfhodg.datasets.frames._folders import FRAME_SUFFIXES
from mfhodg.datasets.frames._sources import streams_in
from mfhodg.datasets.labels._names import SIDES, Spellings
from mfhodg.datasets.labels._paths import with_likely_streams
from mfhodg.datasets.labels._splits import sided
from mfhodg.datasets.labels._tables import Unused

NESTED = "clips in subfolders take the class of the top folder"
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
FRAMES_PER_OTHER_FILE = 4  # A folder with fewer holds recordings and their thumbnails.


def read_class_folders(root: Path, name: str, unused: Unused) -> Dataset:
    """An example for each recording at any depth. Its class is the first folder above it that
    is not a side of a split, such as train or test."""
    found = _recordings(root, unused)
    folders = {path: shown(path, root).split("/")[:-1] for path in found}
    is_split = _is_split(list(folders.values()))
    labels = Spellings()
    examples = []
    for path, above in folders.items():
        side, label = _side_and_label(above) if is_split else ("", above[0])
        if not label:
            unused["files and folders"].append(shown(path, root))
            continue
        streams: dict[str, Any] = dict.fromkeys(found[path], path)
        example = Example(shown(path, root), Clip(**streams), labels[label])
        examples.append(sided(example, (side,)) if is_split else example)
    is_nested = any(len(above) > 1 + is_split for above in folders.values())
    dataset = Dataset(name, "", examples, notes=(NESTED,) if is_nested else (), official=False)
    return replace(dataset, protocol="given split", splits=("split",)) if is_split else dataset


def shown(path: Path, root: Path) -> str:
    """The path from `root`, as text even where an older system named it in Windows-1252."""
    return "/".join(map(readable, path.relative_to(root).parts))


def readable(name: str) -> str:
    """A file's name as valid text."""
    if name.isprintable():
        return name
    raw = os.fsencode(name)
    return decoded(raw) or raw.decode("latin-1")


def is_results(folder: Path) -> bool:
    """Whether a benchmark or `mfhodg features` wrote this folder."""
    return any((folder / record).is_file() for record in ("run.json", "features.json"))


def _recordings(root: Path, unused: Unused) -> dict[Path, tuple[str, ...]]:
    """Each recording's streams. Text among recordings of another kind is a stray."""
    paths = natsorted(_candidates(root))
    streams = {p: streams_in(p) for p in paths if p.parent != root and not is_results(p)}
    found = {path: own for path, own in streams.items() if own}
    texts = {path for path in found if path.suffix.lower() in TEXT_SUFFIXES}
    if any("events" not in found[path] for path in found.keys() - texts):
        found = {path: own for path, own in found.items() if path not in texts}
    unused["files and folders"] += [shown(path, root) for path in paths if path not in found]
    return with_likely_streams(found)


def _candidates(root: Path) -> Iterator[Path]:
    """Every file, except that a folder of frames, a bag or results stand for all that they hold."""

    def is_whole(entry: os.DirEntry[str]) -> bool:
        path = Path(entry.path)
        if not entry.is_dir() or is_results(path):
            return True
        return path.parent != root and (_is_bag(path) or _holds_frames(path))

    return walk(root, is_whole)


def _is_bag(folder: Path) -> bool:
    return (folder / "metadata.yaml").is_file() and any(
        path.suffix in (".db3", ".mcap", ".zstd") for path in folder.iterdir()
    )


def _holds_frames(folder: Path) -> bool:
    inside = [Path(entry.path) for entry in entries(folder)]
    others = [path for path in inside if path.suffix.lower() not in FRAME_SUFFIXES]
    if len(others) == len(inside) or not streams_in(folder):
        return False
    recordings = [path for path in others if path.is_dir() or streams_in(path)]
    return FRAMES_PER_OTHER_FILE * len(recordings) <= len(inside) - len(others)


def _is_split(folders: list[list[str]]) -> bool:
    """A lone folder named train may be a class, among others."""
    pairs = [_side_and_label(above) for above in folders]
    if not any(side == "train" and label for side, label in pairs):
        return False
    return {side for side, _ in pairs} != {"train", ""}


def _side_and_label(folders: list[str]) -> tuple[str, str]:
    """Both are "" if no folder is named as a side."""
    for at, folder in enumerate(folders):
        if folder.lower() in SIDES:
            others = folders[:at] + folders[at + 1 :]
            return SIDES[folder.lower()], others[0] if others else ""
    return "", ""
