"""Event UCF-11: eleven classes of DVS UCF-50 (Hu et al. 2016), split by group."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfhodg.datasets._listing import find
from mfhodg.datasets.clips import Clip, Dataset, Example
from mfhodg.datasets.demo._events import Orbit, orbiting_discs, write_davis240
from mfhodg.datasets.events._aedat import CHIPS
from mfhodg.errors import bad_input

SOURCE = "the DVS recordings of UCF-50 (Hu et al. 2016), in AEDAT 2.0"
LAYOUT = "a folder per class, as in Biking/v_Biking_g01_c01.aedat; UCF-50's others are ignored"
ACTIONS = (
    "Basketball",
    "Biking",
    "Diving",
    "GolfSwing",
    "HorseRiding",
    "SoccerJuggling",
    "Swing",
    "TennisSwing",
    "TrampolineJumping",
    "VolleyballSpiking",
    "WalkingWithDog",
)
GROUPS = 25

DEMO_GROUPS = (1, 2, 6, 11, 16, 21)
DEMO_CLIP_US = 400_000

_LABELS = {action.lower(): action for action in ACTIONS}
_FILE_NAME = re.compile(rf"v_({'|'.join(_LABELS)})_g\d+_c\d+\.aedat", re.IGNORECASE)


@dataclass(frozen=True)
class Protocol:
    """The folds.

    Args:
        folds: 25 leave one group out; 5 leave out groups 1-5, then 6-10 and so on.
    """

    folds: int = 25

    def __post_init__(self) -> None:
        if self.folds not in (25, 5):
            raise bad_input("folds", f"{self.folds} is not a protocol", "Choose 25 or 5")


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each file. Folds that hold no file are left out.

    Args:
        root: A folder that holds the recordings, at any depth.
        protocol: The folds.
    """
    files = _find_files(root)
    block = {group: (group - 1) * protocol.folds // GROUPS for _, group, _ in files}
    blocks = sorted(set(block.values()))
    if len(blocks) < 2:
        cause = f"its clips of UCF-11 fill {len(blocks)} of the {protocol.folds} folds"
        raise bad_input(root, cause, f"Expected {SOURCE}: {LAYOUT}")
    examples = [
        Example(path.stem, Clip(events=path), label, f"g{group:02}", blocks.index(block[group]))
        for (label, group, _), path in sorted(files.items())
    ]
    name = "leave one group out" if protocol.folds == GROUPS else "blocks of 5 groups"
    mirrored = {action: action for action in ACTIONS}
    return Dataset("ucf11_events", f"{name}, {len(blocks)} folds", examples, mirrored)


def write_demo(root: Path, seed: int) -> None:
    """A generated clip per class in each of six groups, in the real layout and format."""
    rng = np.random.default_rng(seed)
    for index, action in enumerate(ACTIONS):
        (root / action).mkdir(parents=True, exist_ok=True)
        for group in DEMO_GROUPS:
            start_us = int(rng.integers(10**8))
            span_us = start_us, start_us + DEMO_CLIP_US
            events = orbiting_discs(_demo_orbits(index), CHIPS["DAVIS240"], *span_us, rng)
            write_davis240(root / action / f"v_{action}_g{group:02}_c01.aedat", events)


def _find_files(root: Path) -> dict[tuple[str, int, int], Path]:
    """The file of each label, group and clip number."""
    files: dict[tuple[str, int, int], Path] = {}
    for path in find(root, _FILE_NAME):
        _, label, group, number = path.stem.lower().split("_")
        key = _LABELS[label], int(group[1:]), int(number[1:])
        if key in files:
            raise bad_input(path, f"it is the same clip as {files[key]}", "Remove one")
        if not 1 <= key[1] <= GROUPS:
            raise bad_input(path, f"its group is not 1 to {GROUPS}", "Rename or remove it")
        files[key] = path
    return files


def _demo_orbits(index: int) -> list[Orbit]:
    """Classes differ in height and in where their discs are, in ways that survive a mirror."""
    columns = [(0.5,), (0.15, 0.85), (0.38, 0.62), (0.15, 0.5, 0.85)][index % 4]
    return [(x, 0.2 + 0.3 * (index // 4), 0.04, 0.06) for x in columns]
