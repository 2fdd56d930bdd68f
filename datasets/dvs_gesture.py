"""DVS128 Gesture (Amir et al., CVPR 2017), with its official split by user."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfhodg.datasets._listing import find
from mfhodg.datasets._text import read_fields, read_table
from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._events import Orbit, orbiting_discs, write_dvs128
from mfhodg.datasets.events._aedat import CHIPS
from mfhodg.errors import bad_input

SOURCE = "IBM Research's DVS128 Gesture dataset (Amir et al., CVPR 2017; CC BY 4.0)"
LAYOUT = (
    "one folder with user01_lab.aedat, user01_lab_labels.csv and so on, "
    "trials_to_train.txt and trials_to_test.txt"
)
GESTURES = (
    "hand_clapping",
    "right_hand_wave",
    "left_hand_wave",
    "right_arm_clockwise",
    "right_arm_counter_clockwise",
    "left_arm_clockwise",
    "left_arm_counter_clockwise",
    "arm_roll",
    "air_drums",
    "air_guitar",
    "other_gestures",
)
MIRRORED_CLASSES = {2: 3, 3: 2, 4: 7, 7: 4, 5: 6, 6: 5}
TRIAL_LISTS = {"trials_to_train.txt": TRAIN_ONLY, "trials_to_test.txt": 0}
COLUMNS = ("class", "starttime_usec", "endtime_usec")

DEMO_USERS = {"trials_to_train.txt": (1, 2, 3, 4, 5, 6), "trials_to_test.txt": (24, 25)}
DEMO_GESTURE_US = 400_000
DEMO_ORBITS: dict[int, list[Orbit]] = {
    1: [(0.35, 0.5, 0.1, 0), (0.65, 0.5, -0.1, 0)],
    2: [(0.25, 0.2, 0.15, 0)],
    3: [(0.75, 0.2, 0.15, 0)],
    4: [(0.27, 0.55, 0.17, 0.17)],
    5: [(0.27, 0.55, 0.17, -0.17)],
    6: [(0.73, 0.55, 0.17, 0.17)],
    7: [(0.73, 0.55, 0.17, -0.17)],
    8: [(0.5, 0.5, 0, 0.3)],
    9: [(0.2, 0.7, 0, 0.15), (0.8, 0.7, 0, -0.15)],
    10: [(0.5, 0.85, 0.3, 0)],
    11: [(0.5, 0.2, 0.3, 0), (0.5, 0.8, -0.3, 0)],
}


@dataclass(frozen=True)
class Protocol:
    """The classes to keep.

    Args:
        classes: 10 leave out "other_gestures", as the event paper does; 11 keep it.
    """

    classes: int = 10

    def __post_init__(self) -> None:
        if self.classes not in (10, 11):
            raise bad_input("classes", f"{self.classes} is not a protocol", "Choose 10 or 11")


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each labelled stretch, on the official split.

    Args:
        root: The dataset's folder, or one that holds it at any depth.
        protocol: The classes to keep.
    """
    names = GESTURES[: protocol.classes]
    folder = _find_folder(root)
    examples = []
    label_files = []
    for listing, fold in TRIAL_LISTS.items():
        label_files.append(folder / listing)
        for recording in _recordings(folder / listing):
            label_files.append(_labels_path(recording))
            examples += [e for e in _examples(recording, fold) if e.label in names]
    _check_users(folder, examples)
    mirrored = {name: names[MIRRORED_CLASSES.get(n, n) - 1] for n, name in enumerate(names, 1)}
    split = f"official split, {len(names)} classes"
    return Dataset("dvs_gesture", split, examples, mirrored, label_files=tuple(label_files))


def _check_users(folder: Path, examples: list[Example]) -> None:
    trained = {example.group for example in examples if example.fold == TRAIN_ONLY}
    tested = {example.group for example in examples if example.fold != TRAIN_ONLY}
    if both := trained & tested:
        cause = f"{min(both)} is listed for both training and testing"
        raise bad_input(folder, cause, "Keep each user in one of the two lists")


def write_demo(root: Path, seed: int) -> None:
    """Eight users' generated gestures, in the real layout and format."""
    rng = np.random.default_rng(seed)
    root.mkdir(parents=True, exist_ok=True)
    mapping = "".join(f"{name},{number},\n" for number, name in enumerate(GESTURES, 1))
    (root / "gesture_mapping.csv").write_text("action,label,\n" + mapping)
    for listing, users in DEMO_USERS.items():
        recordings = [root / f"user{user:02}_lab.aedat" for user in users]
        (root / listing).write_text("".join(f"{path.name}\n" for path in recordings))
        for recording in recordings:
            _write_demo_recording(recording, rng)


def _find_folder(root: Path) -> Path:
    """`root`, or the folder in it that the archive unpacks to."""
    listing = next(iter(TRIAL_LISTS))
    found = find(root, re.compile(re.escape(listing)))
    if not found:
        raise bad_input(root, f"it holds no {listing}", f"Expected {LAYOUT}, from {SOURCE}")
    return min(found, key=lambda path: len(path.parts)).parent


def _recordings(listing: Path) -> list[Path]:
    names = dict.fromkeys(name for _, fields in read_fields(listing) for name in fields)
    recordings = [listing.parent / name for name in names]
    if not recordings:
        raise bad_input(listing, "it lists no recording", "Write one .aedat file name a line")
    if missing := [path.name for path in recordings if not path.is_file()]:
        cause = f"{len(missing)} of its recordings are missing, such as {missing[0]}"
        raise bad_input(listing, cause, "Unpack the whole dataset, or remove those lines")
    return recordings


def _labels_path(recording: Path) -> Path:
    return recording.with_name(f"{recording.stem}_labels.csv")


def _examples(recording: Path, fold: int) -> Iterator[Example]:
    user = recording.stem.partition("_")[0]
    for index, (start_us, end_us, number) in enumerate(_stretches(_labels_path(recording))):
        clip = Clip(events=recording, start_us=start_us, end_us=end_us)
        yield Example(f"{recording.stem}_{index:02}", clip, GESTURES[number - 1], user, fold)


def _stretches(path: Path) -> list[tuple[int, int, int]]:
    """Start, end and class of each row, in order of time."""
    stretches = set()
    for row in read_table(path, COLUMNS).rows:
        number, start_us, end_us = map(row.whole_number, COLUMNS)
        if not 1 <= number <= len(GESTURES) or not 0 <= start_us < end_us:
            cause = f"has class {number} from {start_us} to {end_us}"
            raise row.fault(cause, "Give a class from 1 to 11, and an end after the start")
        stretches.add((start_us, end_us, number))
    if not stretches:
        raise bad_input(path, "it labels no gesture", "Copy or download it again")
    return sorted(stretches)


def _write_demo_recording(path: Path, rng: np.random.Generator) -> None:
    rows = ["class,startTime_usec,endTime_usec"]
    parts = []
    end_us = int(rng.integers(10**8))
    for number in sorted([*DEMO_ORBITS, 8]):  # Real recordings have two arm rolls too.
        start_us = end_us + DEMO_GESTURE_US
        end_us = start_us + DEMO_GESTURE_US
        parts.append(orbiting_discs(DEMO_ORBITS[number], CHIPS["DVS128"], start_us, end_us, rng))
        rows.append(f"{number},{start_us},{end_us}")
    write_dvs128(path, np.concatenate(parts))
    _labels_path(path).write_text("\n".join(rows) + "\n")
