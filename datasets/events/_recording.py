"""Event-camera recordings in any supported format, as one upright, time-sorted array."""

import os
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfhodg._event_type import EVENT_DTYPE
from mfhodg.datasets.clips import name_of
from mfhodg.datasets.events._aedat import Columns, Decoded, Size, read_aedat, read_nmnist
from mfhodg.datasets.events._tables import array_columns, read_csv, read_numpy
from mfhodg.datasets.events._vendors import read_aedat4, read_prophesee
from mfhodg.errors import bad_input

SENSORS = ((34, 34), (128, 128), (240, 180), (320, 240), (346, 260), (640, 480), (1280, 720))
MAX_SIDE_PX = 8192


@dataclass(frozen=True, eq=False)
class EventRecording:
    """Time-sorted events of `EVENT_DTYPE`, on a sensor of `width` by `height` pixels."""

    events: np.ndarray
    width: int
    height: int
    stated: bool = True
    dropped: int = 0


def read_events(path: str | os.PathLike[str]) -> np.ndarray:
    """(n,) events: `x`, `y` in pixels from the top left, `t` in microseconds, `p` 1 for ON.

    They are sorted by time, on the clock of the file.
    """
    return read_recording(path).events


def read_recording(
    source: str | os.PathLike[str] | np.ndarray, *, sensor: tuple[int, int] | None = None
) -> EventRecording:
    """The events of a file or a structured array, with the size of their sensor.

    Where the format gives no size, it is the smallest of `SENSORS` that holds the events, or
    else their extent, up to `MAX_SIDE_PX`.
    """
    what = name_of(source)
    if isinstance(source, np.ndarray):
        columns, size = array_columns(source, what), None
    else:
        columns, size = _decode(Path(source))
    size = size or sensor
    _check_inside(columns, size, what)
    events = np.empty(len(columns["t"]), EVENT_DTYPE)
    events["x"], events["y"], events["t"] = columns["x"], columns["y"], columns["t"]
    events["p"] = columns["p"] > 0
    if (events["t"][1:] < events["t"][:-1]).any():
        events = events[np.argsort(events["t"], kind="stable")]
    return EventRecording(events, *(size or _smallest_sensor(events)), stated=bool(size))


def cut(events: np.ndarray, start_us: int | None, end_us: int | None) -> np.ndarray:
    """A view of the sorted events with `start_us <= t < end_us`. None leaves that side open."""
    # numpy.searchsorted would first copy the whole strided column.
    first = 0 if start_us is None else bisect_left(events["t"], start_us)
    last = len(events) if end_us is None else bisect_left(events["t"], end_us)
    return events[first:last]


def _decode(path: Path) -> Decoded:
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        known = ", ".join(EVENT_SUFFIXES)
        raise bad_input(path, "its suffix is not that of an event file", f"Use one of {known}")
    try:
        if path.stat().st_size == 0:
            raise bad_input(path, "the file is empty", "Copy or download it again")
        return reader(path)
    except OSError as error:
        cause = f"cannot be read ({error.strerror or error})"
        raise bad_input(path, cause, "Check the path and the file") from error


def _check_inside(columns: Columns, size: Size | None, what: str) -> None:
    x, y = columns["x"], columns["y"]
    if any(axis.dtype.kind == "f" and (axis % 1).any() for axis in (x, y)):
        raise bad_input(what, "x and y are not whole pixels", "Round them, or check the columns")
    width, height = size or (MAX_SIDE_PX, MAX_SIDE_PX)
    outside = np.flatnonzero((x < 0) | (x >= width) | (y < 0) | (y >= height))
    if outside.size:
        raise bad_input(
            what,
            f"{outside.size} of its events lie outside the {'' if size else 'largest allowed '}"
            f"{width}x{height} sensor, the first at x={x[outside[0]]}, y={y[outside[0]]}",
            "Check that the file is whole, and that its header names the right sensor and columns",
        )


def _smallest_sensor(events: np.ndarray) -> Size:
    width, height = (int(events[axis].max(initial=0)) + 1 for axis in "xy")
    return next(((w, h) for w, h in SENSORS if width <= w and height <= h), (width, height))


_READERS: dict[str, Callable[[Path], Decoded]] = {
    ".aedat": read_aedat,
    ".aedat2": read_aedat,
    ".aedat3": read_aedat,
    ".aedat4": read_aedat4,
    ".raw": read_prophesee,
    ".dat": read_prophesee,
    ".bin": read_nmnist,
    ".bs2": read_nmnist,
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".csv": read_csv,
}
EVENT_SUFFIXES = tuple(_READERS)
