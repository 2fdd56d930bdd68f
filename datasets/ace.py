"""ACE, Actions for Cooking Eggs (Shimada et al., ICPR 2012 contest)."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mfhodg.datasets._text import read_fields, whole_number
from mfhodg.datasets.clips import TRAIN_ONLY, Clip, Dataset, Example
from mfhodg.datasets.demo._footage import film, shuffled_script
from mfhodg.errors import Faults, bad_input

SOURCE = "Kyushu University, as the data of the ICPR 2012 Kitchen Scene Context contest"
LAYOUT = (
    "folders like ham-egg-1 (training) and test_data_10_01 (test), each with "
    "image_jpg/0.jpg ..., depth_8bit/0.png ... and labels.txt"
)
ACTIONS = ("breaking", "mixing", "baking", "turning", "cutting", "boiling", "seasoning", "peeling")
NO_ACTION = -1000
FOLDER = re.compile(r"test_data_(?P<test>\d+)_\d+|[a-z-]+-(?P<train>\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Protocol:
    """The HODG paper uses six of the eight classes without naming them; all are the default."""

    classes: tuple[str, ...] = ACTIONS

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.classes) - set(ACTIONS)):
            remedy = f"Choose among {', '.join(ACTIONS)}"
            raise bad_input("protocol.classes", f"ACE has no class {unknown[0]!r}", remedy)


def load(root: Path, protocol: Protocol) -> Dataset:
    examples = []
    with Faults() as faults:
        for folder in sorted([*root.glob("*/"), *root.glob("*/*/")]):
            if match := FOLDER.fullmatch(folder.name):
                cook, fold = (match["test"], 0) if match["test"] else (match["train"], TRAIN_ONLY)
                rgb, depth = folder / "image_jpg", _depth_folder(folder)
                with faults.catch():
                    examples += [
                        Example(
                            f"{folder.name}:{a}-{b}",
                            Clip(rgb, depth, None, a, b),
                            label,
                            cook,
                            fold,
                        )
                        for a, b, label in _segments(folder / "labels.txt")
                        if label in protocol.classes
                    ]
    return Dataset("ace", f"official split, {len(set(protocol.classes))} classes", examples)


def _depth_folder(folder: Path) -> Path:
    """The deepest depth there is: an 8-bit copy serves only where it is the only one."""
    found = sorted(folder.glob("[Dd]epth*/"), key=lambda path: ("8bit" in path.name, path.name))
    return found[0] if found else folder / "depth_8bit"


def _segments(path: Path) -> list[tuple[int, int, str]]:
    """Runs of one code in consecutive frames."""
    codes: dict[int, int] = {}
    for line, fields in read_fields(path):
        if not codes and not fields[0].isdigit():
            continue  # a header
        frame, code = (whole_number(field, path, line) for field in [*fields, ""][:2])
        if (
            code not in (NO_ACTION, *range(1, len(ACTIONS) + 1))
            or codes.setdefault(frame, code) != code
        ):
            cause = f"line {line} has an unknown code, or a second one for its frame"
            raise bad_input(path, cause, f"Give each frame one of 1 to 8 and {NO_ACTION}")
    if not codes:
        raise bad_input(path, "it labels no frame", "Give a frame and a code on each line")
    starts = sorted(frame for frame, code in codes.items() if codes.get(frame - 1) != code)
    ends = sorted(frame + 1 for frame, code in codes.items() if codes.get(frame + 1) != code)
    runs = zip(starts, ends, strict=True)
    return [(a, b, ACTIONS[codes[a] - 1]) for a, b in runs if codes[a] != NO_ACTION]


def write_demo(root: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    for name in [
        *(f"ham-egg-{cook}" for cook in range(1, 6)),
        "test_data_10_01",
        "test_data_11_01",
    ]:
        script, segments = shuffled_script(len(ACTIONS), 1 + name.startswith("test"), rng)
        for folder in ("image_jpg", "depth_8bit"):
            (root / name / folder).mkdir(parents=True)
        for index, (rgb, depth) in enumerate(film(script, rng)):
            cv2.imencode(".jpg", rgb[..., ::-1])[1].tofile(
                root / name / "image_jpg" / f"{index}.jpg"
            )
            levels = (depth // 8).astype(np.uint8)
            cv2.imencode(".png", levels)[1].tofile(root / name / "depth_8bit" / f"{index}.png")
        codes = np.full(segments[-1][2] + 4, NO_ACTION)  # fewer labels than images, as in ACE
        for action, start, end in segments:
            codes[start:end] = action + 1
        (root / name / "labels.txt").write_text("".join(f"{i}\t{c}\n" for i, c in enumerate(codes)))
