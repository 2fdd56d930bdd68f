"""NTU RGB+D (Shahroudy et al., CVPR 2016) and NTU RGB+D 120 (Liu et al., TPAMI 2019)."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from mfhodg.datasets._listing import find
from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._footage import short_clip, write_image
from mfhodg.datasets.frames._writing import write_video
from mfhodg.errors import bad_input

SOURCE = "the ROSE Lab of Nanyang Technological University"
LAYOUT = (
    "a folder with nturgb+d_rgb/S001C001P001R001A001_rgb.avi, "
    "nturgb+d_depth_masked/S001C001P001R001A001/MDepth-00000001.png, or both"
)
RECORDING = re.compile(r"S\d{3}C\d{3}P\d{3}R\d{3}A\d{3}(_rgb\.avi)?")
LAST_SETUP = {60: 17, 120: 32}
CLIPS = {60: 56_880, 120: 114_480}
TRAINING_CAMERAS = (2, 3)
TRAINING_SUBJECTS = {
    *(1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38),
    *(45, 46, 47, 49, 50, 52, 53, 54, 55, 56, 57, 58, 59, 70, 74, 78, 80, 81, 82, 83),
    *(84, 85, 86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103),
}


@dataclass(frozen=True)
class Protocol:
    """One of the four published protocols.

    Args:
        classes: 60 for the first 17 setups, or 120 for all 32.
        split: "cross-subject"; "cross-view" with 60 classes; "cross-setup" with 120.
    """

    classes: Literal[60, 120] = 60
    split: Literal["cross-subject", "cross-view", "cross-setup"] = "cross-subject"

    def __post_init__(self) -> None:
        if (self.classes, self.split) in ((60, "cross-setup"), (120, "cross-view")):
            cause = f"{self.split} is not defined for {self.classes} classes"
            remedy = "Set protocol.classes to 60 for cross-view, and to 120 for cross-setup"
            raise bad_input("protocol.split", cause, remedy)


class _Take(NamedTuple):
    setup: int
    camera: int
    subject: int
    repeat: int
    action: int


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each take. No folder of frames is opened.

    Args:
        root: A folder that holds the unpacked archives, at any depth.
        protocol: The classes and the split.
    """
    rgb, depth = _streams(root)
    examples = []
    for name in sorted(rgb.keys() | depth.keys()):
        take = _Take(*map(int, re.findall(r"\d+", name)))
        if take.setup <= LAST_SETUP[protocol.classes]:
            clip = Clip(rgb.get(name), depth.get(name))
            fold = TRAIN_ONLY if _is_trained(take, protocol.split) else 0
            examples.append(Example(name, clip, f"A{take.action:03}", f"P{take.subject:03}", fold))
    notes: tuple[str, ...] = ()
    if len(examples) != CLIPS[protocol.classes]:
        notes = (f"{len(examples):,} of the protocol's {CLIPS[protocol.classes]:,} clips are here",)
    return Dataset("ntu", f"{protocol.split}, {protocol.classes} classes", examples, notes=notes)


def _streams(root: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Each take's video and its folder of depth. Full depth has the same names as masked."""
    found = find(root, RECORDING)
    rgb = {path.name.removesuffix("_rgb.avi"): path for path in found if path.suffix}
    folders = [path for path in found if not path.suffix]
    masked = [path for path in folders if "masked" in str(path).removeprefix(str(root))]
    return rgb, {path.name: path for path in masked or folders}


def _is_trained(take: _Take, split: str) -> bool:
    if split == "cross-view":
        return take.camera in TRAINING_CAMERAS
    if split == "cross-setup":
        return take.setup % 2 == 0
    return take.subject in TRAINING_SUBJECTS


def write_demo(root: Path, seed: int) -> None:
    """Write generated clips into `root`, in the real layout."""
    rng = np.random.default_rng(seed)
    (root / "nturgb+d_rgb").mkdir(parents=True)
    for action, subject, camera in product(range(3), (1, 2, 3, 6), (1, 2)):
        name = f"S{1 + subject % 2:03}C{camera:03}P{subject:03}R001A{action + 1:03}"
        rgb, depth = short_clip(action, rng)
        write_video(root / "nturgb+d_rgb" / f"{name}_rgb.avi", rgb)
        for number, image in enumerate(depth, 1):
            write_image(root / "nturgb+d_depth_masked" / name / f"MDepth-{number:08}.png", image)
