"""Generated videos in class folders, with three splits, as JHMDB, HMDB51 and UCF101 have."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mfhodg.datasets.demo._footage import short_clip
from mfhodg.datasets.frames._writing import write_video

SOURCES = range(1, 7)


def write_classes(folder: Path, labels: Sequence[str], name: str, seed: int) -> None:
    """A video for each label and source. `name` is a format with those two fields."""
    rng = np.random.default_rng(seed)
    for action, label in enumerate(labels):
        (folder / label).mkdir(parents=True)
        for source in SOURCES:
            rgb, _ = short_clip(action, rng)
            write_video(folder / label / name.format(label=label, source=source), rgb)


def listed(label: str, name: str, split: int) -> Iterator[tuple[str, bool]]:
    """The name of each of a class's videos, and whether that split tests it."""
    for source in SOURCES:
        yield name.format(label=label, source=source), source % 3 == split % 3


def write_hmdb(videos: Path, lists: Path, labels: Sequence[str], seed: int) -> None:
    """Videos and lists with the names that HMDB51 and JHMDB use."""
    name = "film{source}_{label}_f_nm_np1_fr_med_0.avi"
    write_classes(videos, labels, name, seed)
    lists.mkdir(parents=True)
    for label in labels:
        for split in (1, 2, 3):
            lines = [f"{video} {1 + tested} \n" for video, tested in listed(label, name, split)]
            (lists / f"{label}_test_split{split}.txt").write_text("".join(lines))
