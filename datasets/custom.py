"""Users' own recordings: a folder of class folders, or a manifest."""

import unicodedata
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from natsort import natsorted

from mfhodg.datasets._folds import folded
from mfhodg.datasets._text import read_table, whole_number
from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._footage import film
from mfhodg.datasets.frames._sources import stream_of
from mfhodg.datasets.frames._writing import write_video
from mfhodg.errors import Faults, bad_input

SOURCE = "your own camera"
LAYOUT = (
    "a folder with a folder of clips for each class, or a CSV with the columns label and "
    "rgb, depth or events"
)
STREAMS = ("rgb", "depth", "events")
BOUNDS = ("start_frame", "end_frame", "start_us", "end_us")
SPLITS = {"train": TRAIN_ONLY, "test": 0}
# Columns that would change the result if they were passed over in silence.
MISTAKEN = {
    **dict.fromkeys(("subject", "person", "groups"), "group"),
    **{
        "start": "start_frame",
        "end": "end_frame",
        "startframe": "start_frame",
        "endframe": "end_frame",
    },
}


@dataclass(frozen=True)
class Protocol:
    """Without a `split` column: this many folds, by `group` if there is one, else stratified."""

    folds: int = 5

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise bad_input(
                "protocol.folds", f"{self.folds} leaves nothing to test", "Give 2 or more"
            )


def load(root: Path, protocol: Protocol) -> Dataset:
    examples, split = (_from_folders(root), False) if root.is_dir() else _from_manifest(root)
    name = root.resolve().name if root.is_dir() else f"{root.resolve().parent.name}/{root.name}"
    if split or not examples:
        return Dataset(name, "given split", examples, official=False)
    return folded(Dataset(name, "", examples, official=False), protocol.folds)


def _from_folders(root: Path) -> list[Example]:
    examples = []
    for path in natsorted(root.glob("*/*")):
        name = path.relative_to(root)
        if not any(part.startswith((".", "__MACOSX")) for part in name.parts) and (
            stream := stream_of(path)
        ):
            examples.append(Example(name.as_posix(), Clip(**{stream: path}), path.parent.name))  # type: ignore[arg-type]
    return examples


def _from_manifest(path: Path) -> tuple[list[Example], bool]:
    """The examples, and whether the manifest splits them itself."""
    rows = [(int(r.place[5:]), r.cells) for r in read_table(path, ["label"]).rows]
    used = {column for _, row in rows for column, cell in row.items() if cell}
    if rows and not used & set(STREAMS):
        raise bad_input(path, "no column names a recording", "Add a column rgb, depth or events")
    for column in sorted(used & set(MISTAKEN)):
        if MISTAKEN[column] not in used:
            raise bad_input(
                path, f"its column {column} is not read", f"Rename it {MISTAKEN[column]}"
            )
    examples, spellings = [], {}  # type: list[Example], dict[tuple[str, str], str]
    with Faults() as faults:
        for line, row in rows:
            with faults.catch():
                for column in {"label"} | used & {"group", "split"}:
                    if not row[column]:
                        raise bad_input(path, f"line {line} has no {column}", "Fill it in")
                    # "Walk" and "walk" are one class, under its first spelling.
                    key = unicodedata.normalize("NFC", " ".join(row[column].casefold().split()))
                    row[column] = spellings.setdefault((column, key), row[column])
                examples.append(_example(path, line, row))
    return examples, "split" in used


def _example(path: Path, line: int, row: dict[str, str]) -> Example:
    files = {stream: _located(path.parent, row[stream]) for stream in STREAMS if row.get(stream)}
    bounds = {key: whole_number(row[key], path, line) for key in BOUNDS if row.get(key)}
    if (split := (row.get("split") or "train").lower()) not in SPLITS:
        raise bad_input(path, f"line {line} has the split {row['split']!r}", "Write train or test")
    try:
        clip = Clip(**files, **bounds)  # type: ignore[arg-type]
    except ValueError as error:
        raise bad_input(path, f"line {line}", str(error).rstrip(".")) from error
    name = row[next(iter(files))] + (f":{'-'.join(map(str, bounds.values()))}" if bounds else "")
    return Example(name, clip, row["label"], row.get("group", ""), SPLITS[split])


def _located(folder: Path, cell: str) -> Path:
    """A backslash is Windows' separator, unless a file really has it in its name."""
    return folder / cell if (folder / cell).exists() else folder / cell.replace("\\", "/")


def write_demo(root: Path, seed: int) -> None:
    rng, lines = np.random.default_rng(seed), ["rgb,depth,label,group\n"]
    for (action, label), person in product(enumerate(("wipe", "chop", "stir")), range(1, 7)):
        (root / label).mkdir(parents=True, exist_ok=True)
        rgb, depth = zip(*film([(action, int(rng.integers(35, 50)))], rng), strict=True)
        write_video(root / label / f"{person}.avi", rgb)
        np.save(root / label / f"{person}.npy", np.stack(depth))
        lines.append(f"{label}/{person}.avi,{label}/{person}.npy,{label},p{person}\n")
    (root / "clips.csv").write_text("".join(lines))
