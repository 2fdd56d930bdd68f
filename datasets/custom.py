"""Users' own recordings: class folders, a manifest, or the labels of an annotation tool."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from mfhodg.datasets._folds import folded
from mfhodg.datasets._listing import unused_note
from mfhodg.datasets.clips import Dataset
from mfhodg.datasets.demo._footage import short_clip
from mfhodg.datasets.frames._writing import write_video
from mfhodg.datasets.labels._class_folders import read_class_folders, readable
from mfhodg.datasets.labels._files import exports_in, manifests_in, read_files
from mfhodg.datasets.labels._params import Protocol
from mfhodg.datasets.labels._tables import Unused
from mfhodg.errors import bad_input

SOURCE = "your own camera"
LAYOUT = (
    "a folder with a folder of clips for each class, a table with the columns label and "
    "rgb, depth or events, or the labels from ELAN, BORIS or Label Studio"
)


def load(root: Path, protocol: Protocol) -> Dataset:
    """The labelled clips, in their given splits or folds, or else in folds made here.

    Args:
        root: A folder of class folders, a file of labels, or a folder of such files.
        protocol: How many folds to make, and how to read the annotation tools' files.
    """
    unused: Unused = defaultdict(list)
    if root.is_dir():
        dataset = _from_folder(root, protocol, unused)
    else:
        name = readable(f"{root.resolve().parent.name}/{root.name}")
        dataset = read_files(root, [root], name, protocol, unused)
    notes = [note for kind, names in unused.items() for note in unused_note(kind, names)]
    dataset = replace(dataset, notes=(*dataset.notes, *notes))
    if dataset.protocol or not dataset.examples:
        return dataset
    if not protocol.fold_count and not dataset.examples[0].group:
        cause = "its clips have no groups to leave out"
        raise bad_input(root, cause, "Give a manifest with a column group, or a number of folds")
    return folded(dataset, protocol.fold_count)


def _from_folder(root: Path, protocol: Protocol, unused: Unused) -> Dataset:
    """An annotation tool's files come first, then class folders, then manifests."""
    name = readable(root.resolve().name)
    if exports := exports_in(root):
        return read_files(root, exports, name, protocol, unused)
    dataset = read_class_folders(root, name, unused)
    if len({example.label for example in dataset.examples}) > 1:
        return dataset
    if manifests := manifests_in(root):
        unused.clear()
        return read_files(root, manifests, name, protocol, unused)
    return dataset


def write_demo(root: Path, seed: int) -> None:
    """Write six people's generated RGB-D clips into `root`, with the manifest `clips.csv`."""
    rng = np.random.default_rng(seed)
    lines = ["rgb,depth,label,group\n"]
    for (action, label), person in product(enumerate(("wipe", "chop", "stir")), range(1, 7)):
        (root / label).mkdir(parents=True, exist_ok=True)
        rgb, depth = short_clip(action, rng)
        write_video(root / label / f"{person}.avi", rgb)
        np.save(root / label / f"{person}.npy", depth)
        lines.append(f"{label}/{person}.avi,{label}/{person}.npy,{label},p{person}\n")
    (root / "clips.csv").write_text("".join(lines))
