"""Timestamp and count images of an event stream.

After "Event-based Action Recognition Using Timestamp Image Encoding Network". The paper leaves
open how the two polarities become one image; here ON is brighter than mid-grey and OFF darker.
"""

from dataclasses import dataclass

import numpy as np

from mfhodg._event_type import check_merge, check_sensor, check_window
from mfhodg._kernels import exact_kernel
from mfhodg.descriptors._event_images import (
    MID_GREY,
    count_images,
    difference_images,
    latest_images,
)
from mfhodg.errors import bad_input

KINDS = ("timestamp", "count")
WINDOW_MS = 80.0
MAX_BYTES = 2 << 30
# More frames than this are refused if nearly all of them would be empty.
MAX_SPARSE_FRAMES = 20_000
MIN_FILLED_SHARE = 0.01


def event_frames(
    events: np.ndarray,
    width: int,
    height: int,
    *,
    kind: str = "timestamp",
    window_ms: float = WINDOW_MS,
    merge: str = "larger",
) -> np.ndarray:
    """(T, height, width) uint8 images of events. OFF is darker than mid-grey, and ON brighter.

    An empty window is mid-grey, and so is the single frame of an empty recording.

    Args:
        events: (n,), sorted by time, with the fields x, y, t (in microseconds) and p.
        width: The sensor's, in pixels.
        height: The sensor's, in pixels.
        kind: A "timestamp" pixel is the time of its latest event, from 0 at the window's first
            event to 1 at its last. A "count" pixel is its number of events over the frame's peak.
        window_ms: The time that a frame covers. The first starts at the first event, and the last
            may be partial.
        merge: Keep the "larger" polarity with its sign, or take the "difference" ON - OFF.
    """
    framing = _Framing(width, height, kind, window_ms, merge)
    count = frame_count(events, width, height, window_ms=window_ms)
    origin_us = int(events["t"][0]) if len(events) else 0
    bounds = _window_bounds(events, origin_us, _microseconds(window_ms), 0, count)
    bounds[-1] = len(events)
    return framing.frames(events, bounds)


def frame_count(
    events: np.ndarray, width: int, height: int, *, window_ms: float, what: object = "events"
) -> int:
    """How many frames `event_frames` would give. Too many are refused, under the name `what`."""
    _check_fields(events)
    check_window("window_ms", window_ms)
    if not len(events):
        return 1
    count = _window_of(int(events["t"][-1]) - int(events["t"][0]), window_ms) + 1
    _check_count(events, count, width * height, window_ms, what)
    return count


class EventFramer:
    """Makes frames of events as they come: together, those of `event_frames` on the whole.

    The parameters are those of `event_frames`.
    """

    def __init__(
        self,
        width: int,
        height: int,
        *,
        kind: str = "timestamp",
        window_ms: float = WINDOW_MS,
        merge: str = "larger",
    ) -> None:
        self._framing = _Framing(width, height, kind, window_ms, merge)
        self._waiting: list[np.ndarray] = []
        self._origin_us = 0
        self._done = 0

    def push(self, events: np.ndarray) -> np.ndarray:
        """(T, height, width): the frames that the next (n,) time-sorted events complete."""
        _check_fields(events)
        if not len(events):
            return self._framing.blank(0)
        if not self._waiting:
            self._origin_us = int(events["t"][0])
        self._waiting.append(events.copy())
        return self.advance(int(events["t"][-1]))

    def advance(self, time_us: int) -> np.ndarray:
        """(T, height, width): the frames that are complete, if no event before `time_us` is due."""
        latest = _window_of(time_us - self._origin_us, self._framing.window_ms)
        if not self._waiting or latest <= self._done:
            return self._framing.blank(0)
        return self._take(range(self._done, latest))

    def finish(self) -> np.ndarray:
        """(1, height, width): the last, partial frame. The next push starts a new recording."""
        if not self._waiting:
            return self._framing.blank(1)
        events = np.concatenate(self._waiting)
        self._waiting = []
        self._done = 0
        return self._framing.frames(events, np.array([0, len(events)]))

    def _take(self, windows: range) -> np.ndarray:
        framing = self._framing
        events = np.concatenate(self._waiting)
        pixels = framing.width * framing.height
        _check_count(events, len(windows), pixels, framing.window_ms, "events")
        window_us = _microseconds(framing.window_ms)
        bounds = _window_bounds(events, self._origin_us, window_us, windows.start, len(windows))
        frames = framing.frames(events, bounds)
        self._waiting = [events[bounds[-1] :].copy()]
        self._done = windows.stop
        return frames


@dataclass(frozen=True)
class _Framing:
    """The checked parameters of `event_frames`."""

    width: int
    height: int
    kind: str
    window_ms: float
    merge: str

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise bad_input("kind", f"{self.kind!r} is unknown", f"Choose from {', '.join(KINDS)}")
        check_sensor("sensor", (self.width, self.height))
        check_window("window_ms", self.window_ms)
        check_merge("merge", self.merge)

    def blank(self, count: int) -> np.ndarray:
        return np.full((count, self.height, self.width), MID_GREY, np.uint8)

    def frames(self, events: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Frame k shows `events[bounds[k] : bounds[k + 1]]`."""
        frames = self.blank(len(bounds) - 1)
        if self.kind == "count":
            is_valid = count_images(events, bounds, frames, larger=self.merge == "larger")
        elif self.merge == "larger":
            is_valid = latest_images(events, bounds, frames)
        else:
            is_valid = difference_images(events, bounds, frames)
        if not is_valid:
            cause = f"they are unsorted, or lie outside the {self.width}x{self.height} sensor"
            raise bad_input("events", cause, "Pass them through read_events, and check the size")
        return frames


def _check_fields(events: np.ndarray) -> None:
    if events.ndim != 1 or not set("xytp") <= set(events.dtype.names or ()):
        raise bad_input("events", "they lack the fields x, y, t and p", "Use read_events")


def _microseconds(window_ms: float) -> float:
    """Rounded, because 1.1 ms times 1000 is a hair over 1100 us."""
    return round(window_ms * 1000.0, 6)


def _window_of(elapsed_us: int, window_ms: float) -> int:
    return int(max(elapsed_us, 0) // _microseconds(window_ms))


def _check_count(
    events: np.ndarray, count: int, pixels: int, window_ms: float, what: object
) -> None:
    if count * pixels > MAX_BYTES:
        excess = f"over {MAX_BYTES >> 30} GiB"
    elif count > MAX_SPARSE_FRAMES and (
        _filled_windows(events, _microseconds(window_ms)) < MIN_FILLED_SHARE * count
    ):
        excess = "nearly all of them empty"
    else:
        return
    cause = f"{count * window_ms / 1000:,.0f} s of events make {count:,} frames, {excess}"
    remedy = "Look for a stray timestamp, cut the recording or lengthen the window"
    raise bad_input(what, cause, remedy)


@exact_kernel
def _filled_windows(events: np.ndarray, window_us: float) -> int:
    """About how many windows hold an event."""
    count = 1
    start = events[0].t if len(events) else 0
    for event in events:
        if event.t - start >= window_us:
            count += 1
            start = event.t
    return count


@exact_kernel
def _window_bounds(
    events: np.ndarray, origin_us: int, window_us: float, first: int, count: int
) -> np.ndarray:
    """(count + 1,) indices: window `first + k` is `events[bounds[k] : bounds[k + 1]]`."""
    bounds = np.zeros(count + 1, np.int64)
    low = 0
    for k in range(1, count + 1):
        high = len(events)
        while low < high:
            middle = (low + high) // 2
            if events[middle].t - origin_us < (first + k) * window_us:
                low = middle + 1
            else:
                high = middle
        bounds[k] = low
    return bounds
