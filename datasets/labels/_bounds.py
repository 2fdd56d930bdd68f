"""The columns that say where a clip starts and ends, in any of their usual spellings."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mfhodg.datasets._text import Row
from mfhodg.datasets.labels._numbers import decimal_marks, marks_of_seconds, seconds
from mfhodg.errors import bad_input

EDGES = {
    "start": "start|begin|beginning|onset|from",
    "end": "end|stop|finish|offset|to|until",
    "duration": "duration|dur|length",
}
UNITS = {
    "frame": "frames?(?:idx|index|id|number|num|no)?",
    "s": "s|secs?|seconds?|ssmsec|hhmmss(?:ms|f+)?|mmss(?:ms|f+)?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "[uµμ]s|usecs?|microseconds?",
    "min": "mins?|minutes?",
}
UNIT_S = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0}
TIME = "timestamp|timecode|time|ts|t"
ANY_UNIT = "|".join(UNITS.values())
NAME = re.compile(
    rf"(?:clip|action|segment|event|gesture)?(?P<time>{TIME})?(?P<before>frame|sec|ms)?"
    rf"(?P<edge>{'|'.join(EDGES.values())})(?P<when>{TIME})?(?:in)?(?P<unit>{ANY_UNIT})?"
)
FRAME_COUNT = re.compile(r"(n|num|nb)?frames|framecount")
EVERYDAY_WORDS = ("from", "to", "length")
WHOLE = re.compile(r"\d+([.,]0*)?")
AGREE_S = 0.11  # Two times that were each rounded to tenths.
Bounds = dict[str, float]  # by the names of `Clip`'s fields


class TimeColumn(NamedTuple):
    """`unit` is a key of `UNITS`, "time" for a time in no stated unit, or "" for not even that."""

    edge: str
    unit: str


class TimeColumns:
    """Reads each row's bounds.

    Args:
        path: The table's file.
        filled: The non-empty cells of each column that may be a time.
        separator: The table's, which hints at its decimal mark.
    """

    def __init__(self, path: Path, filled: Mapping[str, list[str]], separator: str) -> None:
        self._path = path
        self._filled = filled
        found = {name: _time_column(name, cells) for name, cells in filled.items()}
        self._named = {name: column for name, column in found.items() if column}
        self.idle = [name for name in self._named if self._is_idle(name)]
        self.read = {
            name: column._replace(unit=self._unit(name))
            for name, column in self._named.items()
            if name not in self.idle
        }
        timed = {n: filled[n] for n, column in self.read.items() if column.unit != "frame"}
        self._marks = decimal_marks(cell for cells in timed.values() for cell in cells)
        in_seconds = [cell for n in timed if self.read[n].unit == "s" for cell in timed[n]]
        self._second_marks = self._marks or marks_of_seconds(in_seconds, separator)

    def bounds(self, row: Row, *, events: bool) -> Bounds:
        """The row's bounds. Microseconds become seconds, except on the clock of `events`."""
        bounds: Bounds = {}
        for name, (edge, unit) in self.read.items():
            if not row.cells.get(name):
                continue
            if unit == "frame" or (unit == "us" and events):
                key = f"{edge}_{unit}"
                value: float = row.whole_number(name)
            else:
                key = f"{edge}_s"
                marks = self._second_marks if unit == "s" else self._marks
                value = seconds(row, name, marks, unit_s=UNIT_S[unit])
            if abs(bounds.setdefault(key, value) - value) > AGREE_S:
                raise row.fault(f"has two different values for {key}", "Remove one of the columns")
        for unit in ("frame", "us", "s"):
            _settle_end(row, bounds, unit)
        return bounds

    def _with_edge(self, edge: str) -> list[str]:
        return [name for name, column in self._named.items() if column.edge == edge]

    def _is_idle(self, name: str) -> bool:
        """Whether it is a duration that only describes: of a whole file, or of given frames."""
        if self._named[name].edge != "duration":
            return False
        ends = {self._named[end].unit for end in self._with_edge("end")}
        counts_frames = self._named[name].unit == "frame"
        return not self._with_edge("start") or "frame" in ends or (bool(ends) and counts_frames)

    def _unit(self, name: str) -> str:
        edge, unit = self._named[name]
        if name == "offset" and not self._with_edge("start"):
            cause = "its column offset could be a start or an end"
            raise bad_input(self._path, cause, "Rename it start_s or end_s")
        if unit in UNITS:
            return unit
        if edge == "duration":
            inherited = {self._unit(start) for start in self._with_edge("start")} - {"frame"}
            if inherited:
                return "s" if "s" in inherited else min(inherited)
        elif self._filled[name] == self._filled.get(f"{edge}_frame"):
            return "frame"
        elif unit == "time" or f"{edge}_frame" in self._named or self._look_like_seconds():
            return "s"
        cause = f"its column {name} could be in frames or in seconds"
        raise bad_input(self._path, cause, f"Rename it {edge}_frame or {edge}_s")

    def _look_like_seconds(self) -> bool:
        """Frames are whole numbers. `onset` with `duration` is BIDS' pair, in seconds."""
        bare = [name for name, column in self._named.items() if not column.unit]
        edges = [name for name in bare if self._named[name].edge != "duration"]
        if {"onset", "duration"} <= set(bare):
            return True
        return not all(WHOLE.fullmatch(cell) for name in edges for cell in self._filled[name])


def _time_column(name: str, cells: list[str]) -> TimeColumn | None:
    squashed = re.sub(r"[\W_]", "", name)
    if FRAME_COUNT.fullmatch(squashed) and all(map(WHOLE.fullmatch, cells)):
        return TimeColumn("duration", "frame")
    match = NAME.fullmatch(squashed)
    if not match or (name in EVERYDAY_WORDS and not any(cell[0].isdigit() for cell in cells)):
        return None
    unit = _key_of(UNITS, match["unit"] or match["before"] or "")
    if not unit and (match["time"] or match["when"]):
        unit = "time"
    return TimeColumn(_key_of(EDGES, match["edge"]), unit)


def _key_of(patterns: Mapping[str, str], word: str) -> str:
    return next((key for key, pattern in patterns.items() if re.fullmatch(pattern, word)), "")


def _settle_end(row: Row, bounds: Bounds, unit: str) -> None:
    """Turn a duration into an end, and check that the end follows the start."""
    start = bounds.get(f"start_{unit}", 0)
    duration = bounds.pop(f"duration_{unit}", None)
    if duration is not None:
        if f"start_{unit}" not in bounds and any(key.startswith("start") for key in bounds):
            raise row.fault("has its start and its duration in different units", "Use one unit")
        end = bounds.setdefault(f"end_{unit}", round(start + duration, 9))
        if abs(end - start - duration) > (AGREE_S if duration % 1 else 0.5):
            raise row.fault("has a duration that is not its end less its start", "Correct one")
    end = bounds.get(f"end_{unit}", start + 1)
    if start < 0 or end <= start:
        cause = f"runs from {start} to {end}, which is no stretch of a recording"
        raise row.fault(cause, f"Give 0 <= start_{unit} < end_{unit}")
