"""UCF101 (Soomro, Zamir and Shah, 2012): 13,320 web clips of 101 classes."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from mfhodg.datasets._listing import find
from mfhodg.datasets._text import read_lines
from mfhodg.datasets.clips import Dataset
from mfhodg.datasets.demo._listed import listed, write_classes
from mfhodg.datasets.labels._split_lists import Entry, Protocol, listed_dataset
from mfhodg.errors import bad_input

SOURCE = "https://www.crcv.ucf.edu/data/UCF101.php, with the splits for action recognition"
LAYOUT = (
    "a folder with UCF-101/Archery/v_Archery_g01_c01.avi and "
    "ucfTrainTestlist/trainlist01.txt and so on"
)
LIST = re.compile(r"(train|test)list0[123]\.txt")
LINE = re.compile(r"(?P<label>\w+)/(?P<video>(?P<source>v_\w+_g\d+)_c\d+\.avi)(\s+\d+)?")


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each listed video.

    Args:
        root: A folder that holds the videos and the splits, at any depth.
        protocol: The splits to run.
    """
    return listed_dataset("ucf101", root, list(_entries(root)), protocol)


def _entries(root: Path) -> Iterator[Entry]:
    for listing in find(root, LIST):
        # The lists for action detection have the same names, and 24 of the classes.
        if "detection" in listing.parent.name.lower():
            continue
        side, _, split = listing.stem.partition("list0")
        for number, line in read_lines(listing):
            match = LINE.fullmatch(line)
            if not match:
                raise bad_input(listing, f"line {number} names no video", "Download it again")
            yield Entry(listing, split, side, match["video"], match["label"], match["source"])


def write_demo(root: Path, seed: int) -> None:
    """Write generated clips into `root`, in the real layout."""
    labels = ("Archery", "JumpRope", "YoYo")
    name = "v_{label}_g{source:02}_c01.avi"
    write_classes(root / "UCF-101", labels, name, seed)
    (root / "ucfTrainTestlist").mkdir()
    for split, side in product((1, 2, 3), ("train", "test")):
        lines = [
            f"{label}/{video}\n" if tested else f"{label}/{video} {number}\n"
            for number, label in enumerate(labels, 1)
            for video, tested in listed(label, name, split)
            if tested == (side == "test")
        ]
        path = root / "ucfTrainTestlist" / f"{side}list0{split}.txt"
        path.write_text("".join(lines), newline="\r\n")
