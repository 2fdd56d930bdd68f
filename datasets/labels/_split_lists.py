"""Video datasets that list their clips in three official splits: JHMDB, HMDB51 and UCF101."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from mfhodg.datasets._folds import folded
from mfhodg.datasets._listing import find, unused_note
from mfhodg.datasets._text import read_lines
from mfhodg.datasets.clips import Clip, Dataset, Example
from mfhodg.errors import bad_input

SPLITS = ("1", "2", "3")
DEVELOPMENT_FOLDS = 5
VIDEO = re.compile(r".+\.avi", re.IGNORECASE)
HMDB_LIST = re.compile(r"(?P<label>.+)_test_split(?P<split>[123])\.txt")
HMDB_LINE = re.compile(r"(?P<video>.+\.avi)\s+(?P<code>[012])")
HMDB_SIDES = {"0": "", "1": "train", "2": "test"}


@dataclass(frozen=True)
class Protocol:
    """Which of the official splits to run.

    Args:
        split: "all" three, or one by its number. "development" makes folds by source video
            within the first split's training clips.
    """

    split: Literal["all", "1", "2", "3", "development"] = "all"


class Entry(NamedTuple):
    """A line of a split's list. `source` is the longer video that the clip was cut from."""

    listing: Path
    split: str
    side: str
    video: str
    label: str
    source: str


def hmdb_entries(root: Path) -> Iterator[Entry]:
    """The lines of every `CLASS_test_splitN.txt`, except those of JHMDB's subset."""
    for listing in find(root, HMDB_LIST):
        if listing.parent.name == "sub_splits":
            continue
        label, _, split = listing.stem.rpartition("_test_split")
        for number, line in read_lines(listing):
            match = HMDB_LINE.fullmatch(line)
            if not match:
                cause = f"line {number} is not a video's name and 0, 1 or 2"
                raise bad_input(listing, cause, "Download it again")
            source = match["video"].rpartition(f"_{label}_")[0] or match["video"]
            yield Entry(listing, split, HMDB_SIDES[match["code"]], match["video"], label, source)


def listed_dataset(name: str, root: Path, entries: list[Entry], protocol: Protocol) -> Dataset:
    """The dataset that `entries` list. It is empty if `root` holds no lists or no videos."""
    videos = _videos(root)
    if not any(entry.video in videos for entry in entries):
        return Dataset(name, "", [])
    splits = {"all": SPLITS, "development": SPLITS[:1]}.get(protocol.split, (protocol.split,))
    _check_whole(root, entries, splits)
    unlisted = sorted(videos.keys() - {entry.video for entry in entries})
    dataset = Dataset(
        name,
        "three official splits" if protocol.split == "all" else f"official split {splits[0]}",
        _examples(root, entries, splits, videos),
        notes=unused_note("unlisted videos", unlisted),
        splits=splits,
        label_files=tuple(dict.fromkeys(entry.listing for entry in entries)),
    )
    if protocol.split == "development":
        return _development(dataset, entries)
    return replace(dataset, notes=dataset.notes + _shared_sources(entries, splits))


def _videos(root: Path) -> dict[str, Path]:
    """Each video by its name, which is unique in these datasets."""
    videos: dict[str, Path] = {}
    for path in find(root, VIDEO):
        first = videos.setdefault(path.name, path)
        if first is not path and not first.samefile(path):
            raise bad_input(path, f"{first} has the same name", "Keep one copy under --root")
    return videos


def _check_whole(root: Path, entries: list[Entry], splits: tuple[str, ...]) -> None:
    listed = {(entry.split, entry.label, entry.side) for entry in entries}
    for label in sorted({entry.label for entry in entries}):
        for split in splits:
            if not {(split, label, "train"), (split, label, "test")} <= listed:
                cause = f"split {split} lacks the training or test clips of {label}"
                raise bad_input(root, cause, "Unpack all the lists of the splits")


def _examples(
    root: Path, entries: list[Entry], splits: tuple[str, ...], videos: dict[str, Path]
) -> list[Example]:
    """A listed video that is absent stays a clip, so that the run names it."""
    sides: dict[tuple[str, str], dict[str, str]] = {}
    for entry in entries:
        own = sides.setdefault((entry.label, entry.video), {})
        if own.setdefault(entry.split, entry.side) != entry.side:
            cause = f"another line puts {entry.video} on another side"
            raise bad_input(entry.listing, cause, "Keep one copy of the lists under --root")
    examples = []
    for (label, video), own in sorted(sides.items()):
        clip = Clip(videos.get(video) or root / label / video)
        chosen = tuple(own.get(split, "") for split in splits)
        if any(chosen):
            examples.append(Example(f"{label}/{video}", clip, label, sides=chosen))
    return examples


def _development(dataset: Dataset, entries: list[Entry]) -> Dataset:
    sources = {f"{entry.label}/{entry.video}": entry.source for entry in entries}
    examples = [
        replace(example, group=sources[example.name], sides=())
        for example in dataset.examples
        if example.sides == ("train",)
    ]
    dataset = folded(replace(dataset, examples=examples), DEVELOPMENT_FOLDS)
    return replace(dataset, protocol=f"development, {dataset.protocol}")


def _shared_sources(entries: list[Entry], splits: tuple[str, ...]) -> tuple[str, ...]:
    counts = []
    for split in splits:
        own = [entry for entry in entries if entry.split == split]
        trained = {entry.source for entry in own if entry.side == "train"}
        tested = [entry.source in trained for entry in own if entry.side == "test"]
        if any(tested):
            counts.append(f"{sum(tested)} of {len(tested)} in split {split}")
    if not counts:
        return ()
    return (f"test clips cut from a source video that is also trained on: {', '.join(counts)}",)
