"""A batch of the ChaLearn Gesture Dataset (Guyon et al., 2014): one example of each gesture."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mfhodg.datasets._listing import find
from mfhodg.datasets._text import read_fields, read_table, whole_number
from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._footage import film, shuffled_script
from mfhodg.datasets.frames._writing import write_video
from mfhodg.errors import bad_input

SOURCE = "ChaLearn's gesture challenge of 2011, with the temporal segments of its sample code"
LAYOUT = (
    "a folder with devel01/M_1.avi, K_1.avi and so on, devel01_train.csv, devel01_test.csv, "
    "and tempo_segment/devel01.mat"
)
TRAINING_LIST = re.compile(r"[a-z]+\d+_train\.csv")
TESTED = {"all": range(1, 48), "development": range(1, 29), "held-out": range(29, 48)}
Bounds = dict[int, list[tuple[int, int]]]  # each recording's gestures, as start and end frames


@dataclass(frozen=True)
class Protocol:
    """The batch, and which of its test recordings are scored.

    Args:
        split: "all", "development" for those up to 28, or "held-out" for 29 to 47.
        batch: Its name, such as "devel02". By default it is the first that is there.
    """

    split: Literal["all", "development", "held-out"] = "all"
    batch: str = ""


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each gesture, on the official one-shot split.

    Args:
        root: A batch's folder, or one that holds it at any depth.
        protocol: The batch and its test recordings.
    """
    found = [p for p in find(root, TRAINING_LIST) if p.name.startswith(protocol.batch)]
    if not found:
        return Dataset("cgd2011", "", [])
    training = found[0]
    batch = training.name.removesuffix("_train.csv")
    testing = training.with_name(f"{batch}_test.csv")
    segments, bounds = _bounds(root, training.parent, batch)
    examples = _examples(training, bounds, TESTED["all"], fold=TRAIN_ONLY)
    examples += _examples(testing, bounds, TESTED[protocol.split], fold=0)
    name = f"{batch}, one-shot, {protocol.split} test recordings"
    return Dataset("cgd2011", name, examples, label_files=(training, testing, segments))


def _examples(listing: Path, bounds: Bounds, wanted: range, *, fold: int) -> list[Example]:
    """A line of `listing` is a recording's name and its gestures, in order."""
    examples = []
    for line, (name, *gestures) in read_fields(listing):
        number = whole_number(name.rpartition("_")[2], listing, line)
        if number not in wanted:
            continue
        if len(bounds.get(number, [])) != len(gestures):
            cause = f"line {line} has {len(gestures)} gestures, unlike that recording's segments"
            raise bad_input(listing, cause, "Correct or remove the line")
        rgb, depth = (listing.with_name(f"{stream}_{number}.avi") for stream in "MK")
        for gesture, (start, end) in zip(gestures, bounds[number], strict=True):
            clip = Clip(rgb, depth, start_frame=start, end_frame=end)
            label = f"g{whole_number(gesture, listing, line):02}"
            examples.append(Example(f"{name}:{start}-{end}", clip, label, f"rec{number:02}", fold))
    return examples


def _bounds(root: Path, folder: Path, batch: str) -> tuple[Path, Bounds]:
    """The organisers publish the segments apart from the batch. A manifest can stand in."""
    for path in (*find(root, re.compile(rf"{batch}\.mat")), folder.parent / f"{batch}.mat"):
        if path.is_file():
            return path, _matlab_bounds(path)
    for path in sorted(folder.resolve().parent.glob("clips*.csv")):
        if bounds := _manifest_bounds(path, folder.resolve().name):
            return path, bounds
    cause = f"{batch}.mat, which says where each gesture starts and ends, is not there"
    raise bad_input(root, cause, "Copy it from Examples/tempo_segment in ChaLearn's sample code")


def _matlab_bounds(path: Path) -> Bounds:
    """Its frames count from 1, and include the last."""
    from scipy.io import loadmat

    try:
        cells = loadmat(path)["saved_annotation"].ravel()
        return {
            number: [(int(first) - 1, int(last)) for first, last in cell]
            for number, cell in enumerate(cells, 1)
        }
    except Exception as error:  # SciPy raises many kinds for a damaged file.
        raise bad_input(path, "it holds no readable segments", "Download it again") from error


def _manifest_bounds(path: Path, folder_name: str) -> Bounds:
    bounds: Bounds = {}
    for row in read_table(path, ("rgb", "start_frame", "end_frame")).rows:
        if match := re.fullmatch(rf"{re.escape(folder_name)}/M_(\d+)\.avi", row.cells["rgb"]):
            span = row.whole_number("start_frame"), row.whole_number("end_frame")
            bounds.setdefault(int(match[1]), []).append(span)
    return {number: sorted(spans) for number, spans in bounds.items()}


def write_demo(root: Path, seed: int) -> None:
    """Write a generated batch of four gestures into `root`, in the real layout."""
    from scipy.io import savemat

    rng = np.random.default_rng(seed)
    folder = root / "devel01"
    folder.mkdir(parents=True)
    takes = {n + 1: ([(None, 4), (n, 36), (None, 4)], [(n, 4, 40)]) for n in range(4)}
    cells = np.empty((47, 1), object)
    cells.fill(np.zeros((0, 2)))
    tests = {number: shuffled_script(4, 1, rng) for number in (11, 12, 29, 30)}
    for side, own in (("train", takes), ("test", tests)):
        lines = []
        for number, (script, segments) in own.items():
            rgb, depth = zip(*film(script, rng), strict=True)
            write_video(folder / f"M_{number}.avi", rgb, fps=10)
            levels = (np.stack(depth) // 8).astype(np.uint8)
            write_video(folder / f"K_{number}.avi", levels, fps=10)
            cells[number - 1, 0] = np.array([(start + 1, end) for _, start, end in segments])
            lines.append(f"devel01_{number}, {' '.join(str(s[0] + 1) for s in segments)}\n")
        (folder / f"devel01_{side}.csv").write_text("".join(lines))
    savemat(root / "devel01.mat", {"saved_annotation": cells})
