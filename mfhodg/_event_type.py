"""The layout of an event and the limits on its settings, which readers and frames share."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from mfhodg.errors import bad_input

EVENT_DTYPE = np.dtype([("x", "<u2"), ("y", "<u2"), ("t", "<i8"), ("p", "u1")])
MERGES = ("larger", "difference")
MAX_SIDE_PX = 4096  # over three times the widest event sensor
MIN_WINDOW_MS = 0.001
MAX_WINDOW_MS = 1e9
MIN_CONTRAST = 0.01
MAX_CONTRAST = 100.0


def check_sensor(name: str, size: Sequence[int]) -> None:
    """Refuse all but a width and a height in whole pixels."""
    fitting = [isinstance(side, Integral) and 1 <= side <= MAX_SIDE_PX for side in size]
    if len(size) != 2 or not all(fitting):
        remedy = f"Give a width and a height from 1 to {MAX_SIDE_PX}, such as 346,260"
        raise bad_input(name, f"{','.join(map(str, size))} is no sensor size", remedy)


def check_window(name: str, window_ms: float) -> None:
    """Refuse a window that is shorter than the clock's tick, or longer than any recording."""
    if not MIN_WINDOW_MS <= window_ms <= MAX_WINDOW_MS:
        remedy = f"Give {MIN_WINDOW_MS} to {MAX_WINDOW_MS:,.0f} milliseconds"
        raise bad_input(name, f"{window_ms} is no window", remedy)


def check_merge(name: str, merge: str) -> None:
    """Refuse an unknown way to merge the polarities."""
    if merge not in MERGES:
        raise bad_input(name, f"{merge!r} is unknown", f"Choose from {', '.join(MERGES)}")


def check_contrast(name: str, contrast: float) -> None:
    """Refuse a threshold at which the simulator would fire without end, or never."""
    if not MIN_CONTRAST <= contrast <= MAX_CONTRAST:
        remedy = f"Give {MIN_CONTRAST} to {MAX_CONTRAST:g}"
        raise bad_input(name, f"{contrast} is out of range", remedy)
