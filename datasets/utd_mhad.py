"""UTD-MHAD (Chen, Jafari and Kehtarnavaz, ICIP 2015)."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np

from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._footage import short_clip
from mfhodg.datasets.frames._writing import write_video

SOURCE = "https://personal.utdallas.edu/~kehtar/UTD-MHAD.html"
LAYOUT = "Depth/a1_s1_t1_depth.mat and, for the RGB rows, RGB/a1_s1_t1_color.avi"
TAKE = re.compile(r"a(\d+)_s(\d+)_t(\d+)_(?:depth\.mat|color\.avi)")


@dataclass(frozen=True)
class Protocol:
    """The official split, or folds within its training subjects.

    Args:
        split: "cross-subject" trains on the odd subjects and tests on the even ones.
            "development" leaves each odd subject out in turn, and never touches the even ones.
    """

    split: Literal["cross-subject", "development"] = "cross-subject"


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each take.

    Args:
        root: The folder that holds Depth, RGB or both.
        protocol: The split.
    """
    paths = [*root.glob("Depth/*"), *root.glob("RGB/*")]
    matches = filter(None, (TAKE.fullmatch(path.name) for path in paths))
    examples = []
    for action, subject, take in sorted({tuple(map(int, match.groups())) for match in matches}):
        is_trained = subject % 2 == 1
        if protocol.split == "cross-subject":
            fold = TRAIN_ONLY if is_trained else 0
        elif is_trained:
            fold = subject // 2
        else:
            continue
        name = f"a{action}_s{subject}_t{take}"
        clip = Clip(root / "RGB" / f"{name}_color.avi", root / "Depth" / f"{name}_depth.mat")
        examples.append(Example(name, clip, f"a{action:02d}", f"s{subject}", fold))
    return Dataset("utd_mhad", protocol.split, examples)


def write_demo(root: Path, seed: int) -> None:
    """Write generated clips into `root`, in the real layout."""
    from scipy.io import savemat

    rng = np.random.default_rng(seed)
    for folder in ("Depth", "RGB"):
        (root / folder).mkdir(parents=True)
    for action, subject in product(range(6), range(1, 9)):
        name = f"a{action + 1}_s{subject}_t1"
        rgb, depth = short_clip(action, rng)
        savemat(
            root / "Depth" / f"{name}_depth.mat",
            {"d_depth": np.dstack(list(depth))},
            do_compression=True,
        )
        write_video(
            root / "RGB" / f"{name}_color.avi", rgb[::2], "mjpeg", pix_fmt="yuvj420p", fps=15
        )
