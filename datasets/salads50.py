"""50 Salads (Stein and McKenna, UbiComp 2013)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mfhodg.datasets._text import read_fields, whole_number
from mfhodg.datasets.clips import Clip, Dataset, Example, NamedFrames
from mfhodg.datasets.demo._footage import film, shuffled_script, write_image
from mfhodg.datasets.frames._folders import image_names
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
PHASE = re.compile(r"(?P<action>(?P<verb>[a-z]+)_\w+)_(?P<phase>prep|core|post)")
Segment = tuple[int, int, str]


@dataclass(frozen=True)
class Protocol:
    """The folds and the labels.

    Args:
        folds: MS-TCN's five, or those of Lea et al.
        labels: The paper's core phases by verb, or the 17 actions with all their phases.
    """

    folds: Literal["mstcn", "lea"] = "mstcn"
    labels: Literal["verbs", "actions"] = "verbs"


def load(root: Path, protocol: Protocol) -> Dataset:
    """An example for each labelled stretch.

    Args:
        root: The folder that holds rgb, depth and ann-ts.
        protocol: The folds and the labels.
    """
    found = (root / "ann-ts" / "activityAnnotations").glob("[0-9][0-9]-[0-9]-*.txt")
    paths = sorted(path for path in found if path.name[:2] not in UNRECORDED_SUBJECTS)
    examples: list[Example] = []
    notes: list[str] = []
    with Faults() as faults:
        for path in paths:
            with faults.catch():
                examples += _examples(root, path, protocol, notes)
    label_files = (*paths, *(_timestamps_path(root, path.name[:4]) for path in paths))
    name = f"{protocol.labels}, {protocol.folds} folds"
    return Dataset("salads50", name, examples, notes=tuple(notes), label_files=label_files)


def _examples(root: Path, path: Path, protocol: Protocol, notes: list[str]) -> Iterator[Example]:
    take = path.name[:4]
    subject = path.name[:2]
    folds = [k for k, names in enumerate(TEST_SUBJECTS[protocol.folds]) if subject in names.split()]
    if not folds:
        raise bad_input(path, f"50 Salads has no subject {subject}", "Remove the file")
    times, names = _timestamps(_timestamps_path(root, take))
    depth = _depth(root, take, names, notes)
    for start, end, label in _segments(path, times, protocol.labels):
        clip = Clip(root / "rgb" / f"rgb-{take}.avi", depth, start_frame=start, end_frame=end)
        yield Example(f"{take}:{start}-{end}", clip, label, subject, folds[0])


def _timestamps_path(root: Path, take: str) -> Path:
    return root / "ann-ts" / "timestamps" / f"timestamps-{take}.txt"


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
    """Start frame, end frame and label."""
    phases = set()
    for first, last, name in _phases(path, times):
        if labels == "actions":
            phases.add((first, last, name["action"]))
        elif name["phase"] == "core":
            phases.add((first, max(last, first + 1), name["verb"]))
    if not phases:
        raise bad_input(path, "it labels no action", "Copy it again")
    return sorted(phases) if labels == "verbs" else _joined(sorted(phases))


def _phases(path: Path, times: np.ndarray) -> Iterator[tuple[int, int, re.Match[str]]]:
    """Each phase's frames and name. Frames are looked up, as the recordings have gaps."""
    for line, fields in read_fields(path):
        if len(fields) != 3:
            raise bad_input(path, f"line {line} is not 'start end label'", "Correct that line")
        start, end = (whole_number(field, path, line) for field in fields[:2])
        first, last = np.searchsorted(times, [start, end]).tolist()
        name = PHASE.fullmatch(fields[2].lower())
        if not name:
            continue
        if end < start or (first == len(times) and name["phase"] == "core"):
            raise bad_input(path, f"line {line} lies outside the recording", "Correct its times")
        yield first, last, name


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
    """Write ten generated takes into `root`, in the real layout."""
    for folder in ("rgb", "ann-ts/timestamps", "ann-ts/activityAnnotations"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for subject in (s for names in TEST_SUBJECTS["mstcn"] for s in names.split()[1:3]):
        _write_take(root, f"{subject}-1", np.random.default_rng([seed, int(subject)]))


def _write_take(root: Path, take: str, rng: np.random.Generator) -> None:
    script, segments = shuffled_script(len(DEMO_ACTIONS), 2, rng)
    rgb, depth = zip(*film(script, rng), strict=True)
    write_video(root / "rgb" / f"rgb-{take}.avi", rgb)
    times = 30_000_000 + np.cumsum(33_338 * np.where(rng.random(len(rgb)) < 0.02, 9, 1))
    lines = []
    name = ""
    for time, image, luck in zip(times, depth, rng.random(len(rgb)), strict=True):
        if luck > 0.03:  # else the line repeats the name before, or has none
            name = f"{time + 54:016d}-d.pgm"
            write_image(root / "depth" / f"depth-{take}" / name, image)
        lines.append(f"{time} {name if luck > 0.01 else ''}\n")
    _timestamps_path(root, take).write_text("".join(lines))
    path = root / "ann-ts" / "activityAnnotations" / f"{take}-activityAnnotation.txt"
    path.write_text("".join(rng.permutation(_demo_lines(segments, times))), newline="\r\n")


def _demo_lines(segments: list[tuple[int, int, int]], times: np.ndarray) -> list[str]:
    lines = [f"{times[0]} {times[-1]} cut_and_mix_ingredients\n"]
    for action, start, end in segments:
        phases = {"prep": (start - 3, start), "core": (start, end), "post": (end, end + 3)}
        for phase, (first, last) in phases.items():
            lines.append(f"{times[first]} {times[last]} {DEMO_ACTIONS[action]}_{phase}\n")
    return lines
