"""The kernels that draw events into frames.

Each draws `events[bounds[k] : bounds[k + 1]]` into the mid-grey (H, W) uint8 `frames[k]`, and
gives False if an event is out of order or off the frame.
"""

import numpy as np

from mfhodg._kernels import exact_inlined, exact_kernel

MID_GREY = 128
ON_SHIFT = 32  # a pixel counts both polarities in one word


@exact_inlined
def _is_valid(event: np.record, previous_us: np.int64, width: int, height: int) -> bool:
    return 0 <= event.x < width and 0 <= event.y < height and event.t >= previous_us


@exact_inlined
def _time_scale(window: np.ndarray) -> tuple[np.int64, float]:
    """The origin and factor that map the window's times to 0..1. A lone instant maps to 1."""
    span = np.int64(window[-1].t - window[0].t)
    if span > 0:
        return np.int64(window[0].t), 1.0 / span
    return np.int64(window[0].t) - 1, 1.0


@exact_inlined
def _grey(signed: float) -> np.uint8:
    return np.uint8(np.int32(MID_GREY + 127.5 * signed))


@exact_kernel
def latest_images(events: np.ndarray, bounds: np.ndarray, frames: np.ndarray) -> bool:
    """The larger of two timestamps is the later, so each event simply overwrites its pixel."""
    count, height, width = frames.shape
    for k in range(count):
        window = events[bounds[k] : bounds[k + 1]]
        frame = frames[k]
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
def difference_images(events: np.ndarray, bounds: np.ndarray, frames: np.ndarray) -> bool:
    count, height, width = frames.shape
    latest = np.empty((height, width, 2), np.float32)
    for k in range(count):
        window = events[bounds[k] : bounds[k + 1]]
        frame = frames[k]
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
def count_images(events: np.ndarray, bounds: np.ndarray, frames: np.ndarray, larger: bool) -> bool:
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
    peak = np.int32(1)  # Every step is narrowed to 32 bits, so that many pixels go at once.
    merged = np.empty(len(frame), np.int32)
    for i in range(len(frame)):
        on = np.int32(counts[i] >> ON_SHIFT)
        off = np.int32(counts[i])
        stronger = on if on >= off else np.int32(-off)
        signed = stronger if larger else np.int32(on - off)
        merged[i] = signed
        peak = max(peak, signed, np.int32(-signed))
    scale = 1.0 / peak
    for i in range(len(frame)):
        frame[i] = _grey(merged[i] * scale)
        counts[i] = 0
