"""ACE, Actions for Cooking Eggs (Shimada et al., ICPR 2012 contest)."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfhodg.datasets._listing import walk
from mfhodg.datasets._text import read_fields, whole_number
from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._footage import film, shuffled_script, write_image
from mfhodg.errors import Faults, bad_input

SOURCE = "Kyushu University, as the data of the ICPR 2012 Kitchen Scene Context contest"
LAYOUT = (
    "folders like ham-egg-1 (training) and test_data_10_01 (test), each with "
    "image_jpg/0.jpg ..., depth_8bit/0.png ... and labels.txt"
)
ACTIONS = ("breaking", "mixing", "baking", "turning", "cutting", "boiling", "seasoning", "peeling")
NO_ACTION = -1000
FOLDER = re.compile(r"test_data_\d+_\d+|[a-z-]+-\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Protocol:
    """The HODG paper uses six of the eight classes without naming them.

    Args:
        classes: The classes to keep; all by default.
    """

    classes: tuple[str, ...] = ACTIONS

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.classes) - set(ACTIONS)):
            remedy = f"Choose among {', '.join(ACTIONS)}"
            raise bad_input("protocol.classes", f"ACE has no class {unknown[0]!r}", remedy)


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each labelled stretch, on the official split.

    Args:
        root: A folder that holds the sequences' folders, at any depth.
        protocol: The classes to keep.
    """
    folders = sorted(walk(root, _is_sequence))
    examples = []
    with Faults() as faults:
        for folder in folders:
            with faults.catch():
                examples += [e for e in _examples(folder) if e.label in protocol.classes]
    name = f"official split, {len(set(protocol.classes))} classes"
    return Dataset("ace", name, examples, label_files=tuple(f / "labels.txt" for f in folders))


def _is_sequence(entry: os.DirEntry[str]) -> bool:
    """An archive may unpack into a folder that is named like the sequence in it."""
    if not FOLDER.fullmatch(entry.name):
        return False
    return any(Path(entry, name).exists() for name in ("labels.txt", "image_jpg"))


def _examples(folder: Path) -> Iterator[Example]:
    cook = re.findall(r"\d+", folder.name)[0]
    fold = 0 if folder.name.lower().startswith("test_data") else TRAIN_ONLY
    depth = _depth_folder(folder)
    for start, end, label in _segments(folder / "labels.txt"):
        clip = Clip(folder / "image_jpg", depth, start_frame=start, end_frame=end)
        yield Example(f"{folder.name}:{start}-{end}", clip, label, cook, fold)


def _depth_folder(folder: Path) -> Path:
    """The deepest depth there is: an 8-bit copy serves only where it is the only one."""
    found = sorted(folder.glob("[Dd]epth*/"), key=lambda path: ("8bit" in path.name, path.name))
    return found[0] if found else folder / "depth_8bit"


def _codes(path: Path) -> dict[int, int]:
    """Each labelled frame's code."""
    codes: dict[int, int] = {}
    for line, fields in read_fields(path):
        if not codes and not fields[0].isdigit():
            continue  # a header
        frame, code = (whole_number(field, path, line) for field in [*fields, ""][:2])
        is_known = code == NO_ACTION or 1 <= code <= len(ACTIONS)
        if not is_known or codes.setdefault(frame, code) != code:
            cause = f"line {line} has an unknown code, or a second one for its frame"
            raise bad_input(path, cause, f"Give each frame one of 1 to 8 and {NO_ACTION}")
    if not codes:
        raise bad_input(path, "it labels no frame", "Give a frame and a code on each line")
    return codes


def _segments(path: Path) -> list[tuple[int, int, str]]:
    """Runs of one code in consecutive frames."""
    codes = _codes(path)
    starts = sorted(frame for frame, code in codes.items() if codes.get(frame - 1) != code)
    ends = sorted(frame + 1 for frame, code in codes.items() if codes.get(frame + 1) != code)
    runs = zip(starts, ends, strict=True)
    return [(a, b, ACTIONS[codes[a] - 1]) for a, b in runs if codes[a] != NO_ACTION]


def write_demo(root: Path, seed: int) -> None:
    """Write generated sequences into `root`, in the real layout."""
    rng = np.random.default_rng(seed)
    for cook in range(1, 6):
        _write_sequence(root / f"ham-egg-{cook}", rng, repeats=1)
    for cook in (10, 11):
        _write_sequence(root / f"test_data_{cook}_01", rng, repeats=2)


def _write_sequence(folder: Path, rng: np.random.Generator, *, repeats: int) -> None:
    script, segments = shuffled_script(len(ACTIONS), repeats, rng)
    for index, (rgb, depth) in enumerate(film(script, rng)):
        write_image(folder / "image_jpg" / f"{index}.jpg", rgb[..., ::-1])
        write_image(folder / "depth_8bit" / f"{index}.png", (depth // 8).astype(np.uint8))
    codes = np.full(segments[-1][2] + 4, NO_ACTION)  # fewer labels than images, as in ACE
    for action, start, end in segments:
        codes[start:end] = action + 1
    (folder / "labels.txt").write_text("".join(f"{i}\t{c}\n" for i, c in enumerate(codes)))
