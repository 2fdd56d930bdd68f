"""Event-camera recordings in any supported format, as one upright, time-sorted array."""

import logging
import os
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfhodg._event_type import EVENT_DTYPE, MAX_SIDE_PX, check_sensor
from mfhodg.datasets.clips import name_of
from mfhodg.datasets.events._aedat import read_aedat
from mfhodg.datasets.events._arrays import read_array, read_numpy
from mfhodg.datasets.events._blocks import BLOCK_EVENTS, Block, Decoded, Size
from mfhodg.datasets.events._csv import read_csv
from mfhodg.datasets.events._nmnist import read_nmnist
from mfhodg.datasets.events._prophesee import read_prophesee
from mfhodg.datasets.events._strays import (
    are_few,
    is_on_sensor,
    without_few_beyond,
    without_stray_times,
)
from mfhodg.errors import bad_input

log = logging.getLogger(__name__)

SENSORS = ((34, 34), (128, 128), (240, 180), (320, 240), (346, 260), (640, 480), (1280, 720))
LARGEST_REAL_SENSOR = (1280, 1280)  # either way up


@dataclass(frozen=True, eq=False)
class EventRecording:
    """Time-sorted events of `EVENT_DTYPE`, on a sensor of `width` by `height` pixels.

    The size is `stated` if the file or the caller gave it, and otherwise a guess from the events'
    extent. `dropped` counts the stray events that were left out.
    """

    events: np.ndarray
    width: int
    height: int
    stated: bool = True
    dropped: int = 0


def read_events(path: str | os.PathLike[str], *, sensor: Size | None = None) -> np.ndarray:
    """(n,) events: `x`, `y` in pixels from the top left, `t` in microseconds, `p` 1 for ON.

    They are sorted by time, on the clock of the file. A few stray ones, off the sensor or far from
    the others in time, are left out with a warning.

    Args:
        path: An AEDAT, Prophesee, N-MNIST, NumPy or CSV file.
        sensor: The sensor's width and height, for a file that does not state them.
    """
    return read_recording(path, sensor=sensor).events


def read_recording(
    source: str | os.PathLike[str] | np.ndarray, *, sensor: Size | None = None
) -> EventRecording:
    """The events of a file or an array, with the size of their sensor.

    That is the size which the file states, or else `sensor`, or else the smallest of `SENSORS`
    that holds the events, or else their extent.
    """
    if sensor:
        check_sensor("sensor", sensor)
    what = name_of(source)
    if isinstance(source, np.ndarray):
        return _recording(read_array(source, what), sensor, what)
    try:
        return _recording(_decoded(Path(source)), sensor, what)
    except OSError as error:
        cause = f"cannot be read ({error.strerror or error})"
        raise bad_input(what, cause, "Check the path and the file") from error


def cut(events: np.ndarray, start_us: int | None, end_us: int | None) -> np.ndarray:
    """A view of the sorted events with `start_us <= t < end_us`. None leaves that side open."""
    # numpy.searchsorted would first copy the whole strided column.
    first = 0 if start_us is None else bisect_left(events["t"], start_us)
    last = len(events) if end_us is None else bisect_left(events["t"], end_us)
    return events[first:last]


def _decoded(path: Path) -> Decoded:
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        known = ", ".join(EVENT_SUFFIXES)
        raise bad_input(path, "its suffix is not that of an event file", f"Use one of {known}")
    if path.stat().st_size == 0:
        raise bad_input(path, "the file is empty", "Copy or download it again")
    return reader(path)


def _recording(decoded: Decoded, sensor: Size | None, what: str) -> EventRecording:
    size = decoded.size or sensor
    if size:
        check_sensor(what, size)
    largest = max(decoded.possible, default=(MAX_SIDE_PX, MAX_SIDE_PX))
    events, total = _gathered(decoded.blocks, size or largest, what)
    if not size:
        events = without_few_beyond(events, LARGEST_REAL_SENSOR)
    _sort(events)
    events = without_stray_times(events)
    width, height = size or _smallest_sensor(events, decoded.possible or SENSORS)
    for axis in decoded.reversed_axes:
        side = width if axis == "x" else height
        np.subtract(side - 1, events[axis], out=events[axis])
    dropped = total - len(events)
    if dropped:
        message = "%s: left out %d of its %d events, as off the %dx%d sensor or far off in time"
        log.warning(message, what, dropped, total, width, height)
    return EventRecording(events, width, height, stated=bool(size), dropped=dropped)


def _gathered(blocks: Iterable[Block], size: Size, what: str) -> tuple[np.ndarray, int]:
    """The events that lie within `size`, and the count of all."""
    kept = bytearray()  # grows in place, where joining arrays would hold each event twice
    total = 0
    for block in blocks:
        total += len(block["t"])
        kept.extend(_packed(block, is_on_sensor(block, size)).view(np.uint8).data)
    events = np.frombuffer(kept, EVENT_DTYPE)
    if not are_few(total - len(events), total):
        cause = f"{total - len(events)} of its {total} events lie outside the {size[0]}x{size[1]}"
        remedy = "Check that the file is whole, its header and columns, and events.sensor_px"
        raise bad_input(what, f"{cause} pixels that its sensor can have", remedy)
    return events, total


def _packed(block: Block, is_kept: np.ndarray) -> np.ndarray:
    events = np.empty(np.count_nonzero(is_kept), EVENT_DTYPE)
    kept = slice(None) if len(events) == len(is_kept) else is_kept
    for name in "xyt":
        events[name] = block[name][kept]
    events["p"] = block["p"][kept] > 0
    return events


def _sort(events: np.ndarray) -> None:
    """Stably and in place. Cameras misorder only neighbours, which overlapping blocks mend."""
    starts = range(0, len(events), BLOCK_EVENTS // 2)
    blocks = [events[start : start + BLOCK_EVENTS] for start in starts]
    for part in [*blocks, events]:
        if (part["t"][1:] < part["t"][:-1]).any():
            order = np.argsort(part["t"], kind="stable")
            for name in "xytp":
                part[name] = part[name][order]


def _smallest_sensor(events: np.ndarray, sensors: tuple[Size, ...]) -> Size:
    width = int(events["x"].max(initial=0)) + 1
    height = int(events["y"].max(initial=0)) + 1
    fitting = [size for size in sensors if width <= size[0] and height <= size[1]]
    return fitting[0] if fitting else (width, height)


_READERS: dict[str, Callable[[Path], Decoded]] = {
    ".aedat": read_aedat,
    ".aedat2": read_aedat,
    ".aedat3": read_aedat,
    ".aedat4": read_aedat,
    ".raw": read_prophesee,
    ".dat": read_prophesee,
    ".bin": read_nmnist,
    ".bs2": read_nmnist,
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".csv": read_csv,
}
EVENT_SUFFIXES = tuple(_READERS)
