"""N-MNIST's format: five bytes an event, x, y, then a polarity bit and a 23-bit big-endian time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mfhodg.datasets.events._blocks import Block, Decoded, WrappingClock, records

OVERFLOW_ROW = 240  # a record with this y is no event, and makes all the following ones later
OVERFLOW_US = 1 << 13


def read_nmnist(path: Path) -> Decoded:
    """A `.bin` or `.bs2` file, which states no size."""
    return Decoded(_blocks(path))


def _blocks(path: Path) -> Iterator[Block]:
    clock = WrappingClock(bits=23)
    earlier_overflows = 0
    for fields in records(path, 0, "u1", words=5):
        is_event = fields[1] != OVERFLOW_ROW
        overflows = earlier_overflows + np.cumsum(~is_event)
        earlier_overflows = overflows[-1]
        x, y, high, middle, low = fields[:, is_event].astype(np.int32)
        t = clock.unwrapped((high & 0x7F) << 16 | middle << 8 | low)
        yield {"x": x, "y": y, "t": t + OVERFLOW_US * overflows[is_event], "p": high >> 7}
