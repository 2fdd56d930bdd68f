"""50 Salads (Stein and McKenna, UbiComp 2013)."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from mfhodg.datasets._text import read_fields, whole_number
from mfhodg.datasets.clips import Clip, Dataset, Example, NamedFrames
from mfhodg.datasets.demo._footage import film, shuffled_script
from mfhodg.datasets.frames._images import image_names
from mfhodg.datasets.frames._writing import write_video
from mfhodg.errors import Faults, bad_input

SOURCE = "the University of Dundee, https://doi.org/10.15132/10000120"
LAYOUT = (
    "rgb/rgb-01-1.avi, depth/depth-01-1/*.pgm (or depth/depth-01-1.zip), "
    "ann-ts/activityAnnotations/01-1-activityAnnotation.txt and "
    "ann-ts/timestamps/timestamps-01-1.txt"
)
TEST_SUBJECTS = {
    "mstcn": (
        "01 02 03 04 05",
        "06 07 09 10 11",
        "13 14 15 16 17",
        "18 19 20 21 22",
        "23 24 25 26 27",
    ),
    "lea": (
        "03 06 14 19 22",
        "07 11 16 20 25",
        "02 10 13 17 26",
        "01 05 09 18 27",
        "04 15 21 23 24",
    ),
}
UNRECORDED_SUBJECTS = ("08", "12")
MAX_ABSENT_SHARE = 0.02  # of the named depth frames; more is a damaged copy, not dropped frames
Segment = tuple[int, int, str]


@dataclass(frozen=True)
class Protocol:
    """`labels` are the paper's core phases by verb, or the 17 actions with all their phases."""

    folds: Literal["mstcn", "lea"] = "mstcn"
    labels: Literal["verbs", "actions"] = "verbs"


def load(root: Path, protocol: Protocol) -> Dataset:
    fold_of = {s: k for k, names in enumerate(TEST_SUBJECTS[protocol.folds]) for s in names.split()}
    examples: list[Example] = []
    notes: list[str] = []
    with Faults() as faults:
        for path in sorted(
            (root / "ann-ts" / "activityAnnotations").glob("[0-9][0-9]-[0-9]-*.txt")
        ):
            take, subject = path.name[:4], path.name[:2]
            if subject in UNRECORDED_SUBJECTS:
                continue
            with faults.catch():
                if subject not in fold_of:
                    raise bad_input(path, f"50 Salads has no subject {subject}", "Remove the file")
                times, names = _timestamps(
                    root / "ann-ts" / "timestamps" / f"timestamps-{take}.txt"
                )
                rgb, depth = root / "rgb" / f"rgb-{take}.avi", _depth(root, take, names, notes)
                examples += [
                    Example(
                        f"{take}:{a}-{b}",
                        Clip(rgb, depth, None, a, b),
                        label,
                        subject,
                        fold_of[subject],
                    )
                    for a, b, label in _segments(path, times, protocol.labels)
                ]
    return Dataset(
        "salads50", f"{protocol.labels}, {protocol.folds} folds", examples, notes=tuple(notes)
    )


def _timestamps(path: Path) -> tuple[np.ndarray, list[str | None]]:
    """Each RGB frame's time and depth file. A repeated name is a dropped frame, as is none."""
    lines = list(read_fields(path))
    times = np.array([whole_number(fields[0], path, line) for line, fields in lines])
    if not len(times) or (np.diff(times) < 0).any():
        raise bad_input(path, "it is empty, or its times are out of order", "Copy it again")
    names = [fields[1] if len(fields) > 1 else None for _, fields in lines]
    return times, [None if a == b else a for a, b in zip(names, [None, *names], strict=False)]


def _depth(root: Path, take: str, names: list[str | None], notes: list[str]) -> NamedFrames:
    homes = [f"depth/{stem}{suffix}" for stem in (f"depth-{take}", take) for suffix in ("", ".zip")]
    home = next((root / h for h in homes if (root / h).exists()), root / homes[0])
    stored = {n.rpartition("/")[2]: n for n in image_names(home)} if home.exists() else {}
    absent = sum(name is not None and name not in stored for name in names)
    if absent > MAX_ABSENT_SHARE * len(names):
        return NamedFrames(home, tuple(names))  # a fault, but only to a run that reads depth
    if absent:
        notes.append(f"{take}: {absent} depth frames are named but absent, and count as dropped")
    return NamedFrames(home, tuple(stored.get(name or "") for name in names))


def _segments(path: Path, times: np.ndarray, labels: str) -> list[Segment]:
    """Start frame, end frame and label. Frames are looked up, as the recordings have gaps."""
    phases = set()
    for line, fields in read_fields(path):
        if len(fields) != 3:
            raise bad_input(path, f"line {line} is not 'start end label'", "Correct that line")
        start, end = (whole_number(field, path, line) for field in fields[:2])
        first, last = np.searchsorted(times, [start, end]).tolist()
        if match := re.fullmatch(r"(([a-z]+)_\w+)_(prep|core|post)", fields[2].lower()):
            if end < start or (first == len(times) and match[3] == "core"):
                raise bad_input(
                    path, f"line {line} lies outside the recording", "Correct its times"
                )
            if labels == "actions" or match[3] == "core":
                phases.add(
                    (first, max(last, first + (labels == "verbs")), match[1 + (labels == "verbs")])
                )
    if not phases:
        raise bad_input(path, "it labels no action", "Copy it again")
    return sorted(phases) if labels == "verbs" else _joined(sorted(phases))


def _joined(phases: list[Segment]) -> list[Segment]:
    """As in the published per-frame labels, each action lasts until the next one begins."""
    actions: list[Segment] = []
    for start, end, label in phases:
        if actions and actions[-1][2] == label:
            actions[-1] = (actions[-1][0], max(end, actions[-1][1]), label)
        elif end > start:
            actions.append((start, end, label))
    ends = [start for start, _, _ in actions[1:]] + [end for _, end, _ in actions[-1:]]
    return [(a, b, label) for (a, _, label), b in zip(actions, ends, strict=True) if b > a]


DEMO_ACTIONS = (
    *("peel_cucumber", "cut_tomato", "mix_dressing"),
    *("place_tomato_into_bowl", "serve_salad_onto_plate", "add_oil"),
)


def write_demo(root: Path, seed: int) -> None:
    for subject in (s for names in TEST_SUBJECTS["mstcn"] for s in names.split()[1:3]):
        _write_take(root, f"{subject}-1", np.random.default_rng([seed, int(subject)]))


def _write_take(root: Path, take: str, rng: np.random.Generator) -> None:
    script, segments = shuffled_script(len(DEMO_ACTIONS), 2, rng)
    rgb, depth = zip(*film(script, rng), strict=True)
    for folder in ("rgb", f"depth/depth-{take}", "ann-ts/timestamps", "ann-ts/activityAnnotations"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    write_video(root / "rgb" / f"rgb-{take}.avi", rgb)
    times = 30_000_000 + np.cumsum(33_338 * np.where(rng.random(len(rgb)) < 0.02, 9, 1))
    lines, name = [], ""
    for time, image, luck in zip(times, depth, rng.random(len(rgb)), strict=True):
        if luck > 0.03:  # else the line repeats the name before, or has none
            name = f"{time + 54:016d}-d.pgm"
            cv2.imencode(".pgm", image)[1].tofile(root / "depth" / f"depth-{take}" / name)
        lines.append(f"{time} {name if luck > 0.01 else ''}\n")
    (root / "ann-ts" / "timestamps" / f"timestamps-{take}.txt").write_text("".join(lines))
    lines = [f"{times[0]} {times[-1]} cut_and_mix_ingredients\n"] + [
        f"{times[a]} {times[b]} {DEMO_ACTIONS[action]}_{phase}\n"
        for action, start, end in segments
        for a, b, phase in [
            (start - 3, start, "prep"),
            (start, end, "core"),
            (end, end + 3, "post"),
        ]
    ]
    path = root / "ann-ts" / "activityAnnotations" / f"{take}-activityAnnotation.txt"
    path.write_text("".join(rng.permutation(lines)), newline="\r\n")
