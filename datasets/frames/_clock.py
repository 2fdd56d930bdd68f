"""Turn the stamps that a recording carries into times that rise, and a rate."""

import numpy as np

MAX_STEP_RATIO = 1.5  # a step this much longer than is usual is a gap
STATED_RATE_TOLERANCE = 0.02
PAL_STEP = 30 / 25  # in frames of 30 a second


def nominal_rate(times_s: np.ndarray, *, stated: float | None = None) -> float | None:
    """The frames a second between gaps. `stated`, a header's rate, holds if the times bear it out.

    Containers round times, often to a millisecond, so the usual steps are averaged.
    """
    steps = np.diff(times_s)
    steps = steps[steps > 0]
    if not len(steps):
        return stated
    if stated and np.mean(np.abs(steps * stated - 1) < 0.1) >= 1 / 3:
        return stated
    usual = np.quantile(steps, 0.5, method="lower")
    ordinary = steps[(steps < usual * MAX_STEP_RATIO) & (steps > usual / MAX_STEP_RATIO)]
    measured = float(1 / ordinary.mean())
    if stated and abs(measured / stated - 1) < STATED_RATE_TOLERANCE:
        return stated
    return round(measured, 3) or measured


def rising(times_s: np.ndarray, fps: float) -> np.ndarray:
    """Sorted times, with frames that share a time spread out towards the next."""
    distinct, firsts, counts = np.unique(times_s, return_index=True, return_counts=True)
    room = np.append(np.diff(distinct), np.inf)
    steps = np.minimum(room / counts, 1 / fps)
    places = np.arange(len(times_s)) - np.repeat(firsts, counts)
    return times_s + places * np.repeat(steps, counts)


def undo_pulldown(times_s: np.ndarray, fps: float) -> tuple[np.ndarray, float]:
    """Even times and their rate, if these are 25 frames a second stamped in thirtieths.

    AVI has no finer stamps, so such a video skips every sixth slot though no frame is lost.
    """
    slots = np.rint((times_s - times_s[0]) * fps)
    even = np.arange(len(slots)) * PAL_STEP
    skipped = slots[-1] + 1 - len(slots)
    if round(fps) != 30 or skipped < 2 or np.ptp(slots - even) > 1.001:
        return times_s, fps
    return times_s[0] + even / fps, fps / PAL_STEP


def gaps_in(times_s: np.ndarray, fps: float) -> np.ndarray:
    """(gaps,) seconds: the steps between frames in which at least one frame is missing."""
    steps = np.diff(times_s)
    return steps[steps * fps > MAX_STEP_RATIO]


def stitched(times_s: np.ndarray, breaks: np.ndarray, step_s: float) -> np.ndarray:
    """Times in which each part follows the one before by a step. A part starts at each break."""
    parts = [part for part in np.split(times_s, breaks) if len(part)]
    for at in range(1, len(parts)):
        parts[at] = parts[at] - parts[at].min() + parts[at - 1].max() + step_s
    return np.concatenate(parts)
