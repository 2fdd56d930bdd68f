"""An ideal event camera watching a video: no noise, no refractory period, linear in between."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from mfhodg._event_type import EVENT_DTYPE
from mfhodg._kernels import exact_kernel
from mfhodg.errors import bad_input

CONTRAST = 0.2
MIN_CONTRAST = 0.01
# Added before the logarithm, or compression noise in the shadows would drown the motion.
DARK_LEVEL = 8.0
# Returning to an earlier grey level must cross its threshold despite rounding.
_SLACK = 1e-9


def simulate_events(
    frames: Iterable[np.ndarray], fps: float, contrast: float = CONTRAST
) -> Iterator[np.ndarray]:
    """One time-sorted array of `EVENT_DTYPE` for each pair of consecutive (H, W) uint8 frames.

    A pixel fires whenever its log brightness has moved by `contrast` since it last fired. Times
    are microseconds from the first frame.
    """
    if not 0 < fps < math.inf:
        raise bad_input("fps", f"{fps} is no frame rate", "Give a positive number")
    if not MIN_CONTRAST <= contrast < math.inf:
        raise bad_input("contrast", f"{contrast} is out of range", f"Give {MIN_CONTRAST} or more")
    return _simulate(frames, 1e6 / fps, np.log(np.arange(256) + DARK_LEVEL) / contrast)


def _simulate(
    frames: Iterable[np.ndarray], frame_us: float, levels: np.ndarray
) -> Iterator[np.ndarray]:
    """`levels` is each grey level's log brightness, in thresholds."""
    before = fired_at = np.empty(0)
    for index, frame in enumerate(frames):
        if frame.ndim != 2 or frame.dtype != np.uint8 or (index and frame.shape != before.shape):
            cause = f"it has the shape {frame.shape} and the type {frame.dtype}"
            raise bad_input(f"frame {index}", cause, "Give (H, W) uint8 frames of one size")
        after = levels[frame]
        if index:
            events = _crossings(before, after, fired_at, index - 1, frame_us)
            yield events[np.argsort(events["t"], kind="stable")]
        else:
            fired_at = after.copy()
        before = after


@exact_kernel
def _crossings(
    before: np.ndarray, after: np.ndarray, fired_at: np.ndarray, frame: int, frame_us: float
) -> np.ndarray:
    """The events after `frame`, pixel by pixel. Moves `fired_at` to each pixel's last crossing."""
    counts = (np.abs(after - fired_at) + _SLACK).astype(np.int32) * (after != before)
    events = np.empty(counts.sum(), EVENT_DTYPE)
    filled = 0
    for y, x in np.ndindex(counts.shape):
        change = after[y, x] - before[y, x]
        for _ in range(counts[y, x]):
            fired_at[y, x] += np.sign(change)
            fraction = min(max((fired_at[y, x] - before[y, x]) / change, 0.0), 1.0)
            event = events[filled]
            event.x, event.y, event.p = x, y, change > 0
            event.t = round((frame + fraction) * frame_us)
            filled += 1
    return events
