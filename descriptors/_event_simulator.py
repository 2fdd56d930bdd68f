"""An ideal event camera watching a video: no noise, no refractory period, linear in between."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from mfhodg._event_type import EVENT_DTYPE, check_contrast
from mfhodg._kernels import exact_kernel
from mfhodg.errors import bad_input

CONTRAST = 0.2
# Added before the logarithm, or compression noise in the shadows would drown the motion.
DARK_LEVEL = 8.0
# Returning to an earlier grey level must cross its threshold despite rounding.
_SLACK = 1e-9


def simulate_events(
    frames: Iterable[np.ndarray],
    fps: float,
    contrast: float = CONTRAST,
    *,
    times_s: Iterable[float] | None = None,
) -> Iterator[np.ndarray]:
    """One time-sorted array of `EVENT_DTYPE` for each pair of consecutive frames.

    Args:
        frames: (H, W) uint8 grey levels.
        fps: Their rate. Without `times_s`, the first frame is at time 0.
        contrast: A pixel fires whenever its log brightness has moved so far since it last fired.
        times_s: Each frame's own time, read in step with the frames. Events are on that clock.
    """
    if not 0 < fps < math.inf:
        raise bad_input("fps", f"{fps} is no frame rate", "Give a positive number")
    check_contrast("contrast", contrast)
    levels = np.log(np.arange(256) + DARK_LEVEL) / contrast
    if times_s is None:
        return _simulate(frames, itertools.count(0.0), 1e6 / fps, levels)
    return _simulate(frames, iter(times_s), 1e6, levels)


def _simulate(
    frames: Iterable[np.ndarray], times: Iterator[float], unit_us: float, levels: np.ndarray
) -> Iterator[np.ndarray]:
    """`times` are in units of `unit_us`. `levels` is each grey's log brightness, in thresholds."""
    before = fired_at = np.empty(0)
    start = -math.inf
    for index, frame in enumerate(frames):
        if frame.ndim != 2 or frame.dtype != np.uint8 or (index and frame.shape != before.shape):
            cause = f"it has the shape {frame.shape} and the type {frame.dtype}"
            raise bad_input(f"frame {index}", cause, "Give (H, W) uint8 frames of one size")
        end = float(next(times, math.nan))
        if not math.isfinite(end) or end < start:
            cause = "its time is missing, or before that of the frame before"
            raise bad_input(f"frame {index}", cause, "Give each frame a time, in order")
        after = levels[frame]
        if index:
            events = _crossings(before, after, fired_at, start, end, unit_us)
            yield events[np.argsort(events["t"], kind="stable")]
        else:
            fired_at = after.copy()
        before = after
        start = end


@exact_kernel
def _crossings(
    before: np.ndarray,
    after: np.ndarray,
    fired_at: np.ndarray,
    start: float,
    end: float,
    unit_us: float,
) -> np.ndarray:
    """The events between two frames, pixel by pixel. Moves `fired_at` to the last crossings."""
    counts = (np.abs(after - fired_at) + _SLACK).astype(np.int32) * (after != before)
    events = np.empty(counts.sum(), EVENT_DTYPE)
    filled = 0
    for y, x in np.ndindex(counts.shape):
        change = after[y, x] - before[y, x]
        for _ in range(counts[y, x]):
            fired_at[y, x] += np.sign(change)
            fraction = min(max((fired_at[y, x] - before[y, x]) / change, 0.0), 1.0)
            event = events[filled]
            event.x = x
            event.y = y
            event.p = change > 0
            event.t = round((start + fraction * (end - start)) * unit_us)
            filled += 1
    return events
