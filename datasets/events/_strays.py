"""The few events that cannot belong to a recording: off its sensor, or far from its time."""

import numpy as np

from mfhodg.datasets.events._blocks import BLOCK_EVENTS, Block, Size

MAX_STRAY_SHARE = 0.01  # more than this is a wrong size or a damaged file
MIN_STRAY_GAP_US = 10_000_000
STRAY_GAP_SPANS = 10  # a gap must also be this many times as long as the rest of the recording


def is_on_sensor(block: Block, size: Size) -> np.ndarray:
    """(n,) bool."""
    x = block["x"]
    y = block["y"]
    return (x >= 0) & (x < size[0]) & (y >= 0) & (y < size[1])


def are_few(strays: int, total: int) -> bool:
    """Whether so many of `total` events may be left out."""
    return strays <= MAX_STRAY_SHARE * total


def without_few_beyond(events: np.ndarray, size: Size) -> np.ndarray:
    """The events within `size`, moved up in place, if few lie beyond it. Otherwise all."""
    blocks = np.split(events, range(BLOCK_EVENTS, len(events), BLOCK_EVENTS))
    beyond = sum(np.count_nonzero(~is_on_sensor(block, size)) for block in blocks)
    if not beyond or not are_few(int(beyond), len(events)):
        return events
    count = 0
    for block in blocks:
        kept = block[is_on_sensor(block, size)]
        events[count : count + len(kept)] = kept
        count += len(kept)
    return events[:count]


def without_stray_times(events: np.ndarray) -> np.ndarray:
    """A view of sorted events, without the few that a long silence parts from either end."""
    few = int(MAX_STRAY_SHARE * len(events))
    if not few:
        return events
    t = events["t"]
    gap_us = max(MIN_STRAY_GAP_US, STRAY_GAP_SPANS * int(t[-few - 1] - t[few]))
    early = np.flatnonzero(np.diff(t[: few + 1]) > gap_us)
    late = np.flatnonzero(np.diff(t[-few - 1 :]) > gap_us)
    first = early[-1] + 1 if len(early) else 0
    end = len(t) - few + late[0] if len(late) else len(t)
    return events[first:end]
