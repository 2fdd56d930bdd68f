"""Timestamp and count images of an event stream.

After "Event-based Action Recognition Using Timestamp Image Encoding Network". The paper leaves
open how the two polarities become one image; here ON is brighter than mid-grey and OFF darker.
"""

import math

import numpy as np

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.errors import bad_input

KINDS = ("timestamp", "count")
MERGES = ("larger", "difference")
WINDOW_MS = 80.0
ON_SHIFT = 32  # a pixel counts both polarities in one word
MID_GREY = 128
MAX_BYTES = 2 << 30


def event_frames(
    events: np.ndarray,
    width: int,
    height: int,
    *,
    kind: str = "timestamp",
    window_ms: float = WINDOW_MS,
    merge: str = "larger",
) -> np.ndarray:
    """(T, height, width) uint8 images of time-sorted events with the fields x, y, t (us) and p.

    Windows start at the first event, and the last may be partial. An empty window is mid-grey,
    and so is the single frame of an empty recording. A "timestamp" pixel is the time of its
    latest event, from 0 at the window's first event to 1 at its last. A "count" pixel is its
    number of events over the frame's peak. `merge` keeps the "larger" polarity with its sign,
    or takes the "difference" ON - OFF. The range -1 to 1 then becomes 0 to 255.
    """
    _check_settings(width, height, kind, window_ms, merge)
    if events.ndim != 1 or not set("xytp") <= set(events.dtype.names or ()):
        raise bad_input("events", "they lack the fields x, y, t and p", "Use read_events")
    # Rounded, because 1.1 ms times 1000 is a hair over 1100 us.
    window_us = round(window_ms * 1000.0, 6)
    count = _frame_count(events, window_us, width * height)
    frames = np.full((count, height, width), MID_GREY, np.uint8)
    bounds = _window_bounds(events, window_us, count)
    if kind == "count":
        valid = _count_images(events, bounds, frames, merge == "larger")
    else:
        valid = (_latest_images if merge == "larger" else _difference_images)(
            events, bounds, frames
        )
    if not valid:
        cause = f"they are unsorted, or lie outside the {width}x{height} sensor"
        raise bad_input("events", cause, "Pass them through read_recording and use its size")
    return frames


def _check_settings(width: int, height: int, kind: str, window_ms: float, merge: str) -> None:
    for name, value, allowed in (("kind", kind, KINDS), ("merge", merge, MERGES)):
        if value not in allowed:
            raise bad_input(name, f"{value!r} is unknown", f"Choose from {', '.join(allowed)}")
    if not 0.001 <= window_ms < math.inf:
        raise bad_input("window_ms", f"{window_ms} is no window", "Give at least 0.001")
    if min(width, height) < 1:
        raise bad_input("sensor", f"{width}x{height} is no size", "Give at least 1x1")


def _frame_count(events: np.ndarray, window_us: float, pixels: int) -> int:
    span_us = max(int(events["t"][-1]) - int(events["t"][0]), 0) if len(events) else 0
    count = int(span_us // window_us) + 1
    if count * pixels > MAX_BYTES:
        raise bad_input(
            "events",
            f"their {span_us / 1e6:,.0f} s make {count:,} frames, over {MAX_BYTES >> 30} GiB",
            "Look for a stray timestamp, cut the recording or lengthen the window",
        )
    return count


@exact_kernel
def _window_bounds(events: np.ndarray, window_us: float, count: int) -> np.ndarray:
    """(count + 1,) indices: window k is `events[bounds[k] : bounds[k + 1]]`."""
    bounds = np.full(count + 1, len(events))
    bounds[0] = low = 0
    for k in range(1, count):
        high = len(events)
        while low < high:
            middle = (low + high) // 2
            if events[middle].t - events[0].t < k * window_us:
                low = middle + 1
            else:
                high = middle
        bounds[k] = low
    return bounds


@exact_inlined
def _is_valid(event: np.record, previous_us: np.int64, width: int, height: int) -> bool:
    return 0 <= event.x < width and 0 <= event.y < height and event.t >= previous_us


@exact_inlined
def _time_scale(window: np.ndarray) -> tuple[np.int64, float]:
    """The origin and factor that map the window's times to 0..1. A lone instant maps to 1."""
    span = np.int64(window[-1].t - window[0].t)
    return (np.int64(window[0].t), 1.0 / span) if span > 0 else (np.int64(window[0].t) - 1, 1.0)


@exact_inlined
def _grey(signed: float) -> np.uint8:
    return np.uint8(np.int32(MID_GREY + 127.5 * signed))


@exact_kernel
def _latest_images(events: np.ndarray, bounds: np.ndarray, frames: np.ndarray) -> bool:
    """The larger of two timestamps is the later, so each event simply overwrites its pixel."""
    count, height, width = frames.shape
    for k in range(count):
        window, frame = events[bounds[k] : bounds[k + 1]], frames[k]
        if len(window) == 0:
            continue
        origin, scale = _time_scale(window)
        previous = origin
        for event in window:
            if not _is_valid(event, previous, width, height):
                return False
            previous = event.t
            sign = 2 * np.int64(event.p > 0) - 1  # Not a branch: polarity is unpredictable.
            frame[event.y, event.x] = _grey(sign * (event.t - origin) * scale)
    return True


@exact_kernel
def _difference_images(events: np.ndarray, bounds: np.ndarray, frames: np.ndarray) -> bool:
    count, height, width = frames.shape
    latest = np.empty((height, width, 2), np.float32)
    for k in range(count):
        window, frame = events[bounds[k] : bounds[k + 1]], frames[k]
        if len(window) == 0:
            continue
        origin, scale = _time_scale(window)
        previous = origin
        latest[:] = 0
        for event in window:
            if not _is_valid(event, previous, width, height):
                return False
            previous = event.t
            pair = latest[event.y, event.x]
            pair[np.int64(event.p > 0)] = (event.t - origin) * scale
            frame[event.y, event.x] = _grey(pair[1] - pair[0])
    return True


@exact_kernel
def _count_images(events: np.ndarray, bounds: np.ndarray, frames: np.ndarray, larger: bool) -> bool:
    count, height, width = frames.shape
    counts = np.zeros(height * width, np.int64)
    for k in range(count):
        window = events[bounds[k] : bounds[k + 1]]
        if len(window) == 0:
            continue
        previous = window[0].t
        for event in window:
            if not _is_valid(event, previous, width, height):
                return False
            previous = event.t
            counts[np.uint64(event.y * width + event.x)] += 1 << ON_SHIFT * (event.p > 0)
        _flush_counts(counts, frames[k].reshape(-1), larger)
    return True


@exact_kernel
def _flush_counts(counts: np.ndarray, frame: np.ndarray, larger: bool) -> None:
    """Merge the counts into the flat `frame`, and clear them for the next window."""
    peak, i32 = np.int32(1), np.int32  # every step is narrowed, so that many pixels go at once
    merged = np.empty(len(frame), np.int32)
    for i in range(len(frame)):
        on, off = i32(counts[i] >> ON_SHIFT), i32(counts[i])
        merged[i] = signed = (on if on >= off else i32(-off)) if larger else i32(on - off)
        peak = max(peak, signed, i32(-signed))
    scale = 1.0 / peak
    for i in range(len(frame)):
        frame[i] = _grey(merged[i] * scale)
        counts[i] = 0
