"""What every event reader gives: blocks of events, so that no file is held whole."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfhodg._kernels import exact_kernel
from mfhodg.errors import InputError, bad_input

BLOCK_EVENTS = 1 << 16
HEADER_WITHIN_BYTES = 1 << 22

Block = Mapping[str, np.ndarray] | np.ndarray
"""By name, (n,) x and y in pixels, t in microseconds and p, in the order of the file."""
Size = tuple[int, int]


@dataclass(frozen=True)
class Decoded:
    """A file's events, and how its format places them on the sensor.

    Args:
        blocks: The events, read as they are asked for.
        size: The sensor's width and height, where the file states them.
        possible: Otherwise the only sizes that the format has, smallest first.
        reversed_axes: "x" if it counts from the right, and "y" if from the bottom.
    """

    blocks: Iterable[Block]
    size: Size | None = None
    possible: tuple[Size, ...] = ()
    reversed_axes: str = ""


def first_bytes(path: Path) -> bytes:
    """Enough of the file to hold any text header."""
    with path.open("rb") as file:
        return file.read(HEADER_WITHIN_BYTES)


def records(path: Path, start: int, kind: str, words: int) -> Iterator[np.ndarray]:
    """(words, n) arrays of the NumPy type `kind`: the file's records from byte `start` on."""
    record_bytes = np.dtype(kind).itemsize * words
    with path.open("rb") as file:
        file.seek(start)
        while raw := file.read(BLOCK_EVENTS * record_bytes):
            if len(raw) % record_bytes:
                raise truncated(path, f"a record of {record_bytes} bytes")
            yield np.frombuffer(raw, kind).reshape(-1, words).T


def truncated(path: Path, inside: str) -> InputError:
    """The error for a file that ends too soon."""
    return bad_input(path, f"it is truncated inside {inside}", "Copy or download it again")


def damaged(path: Path, part: str) -> InputError:
    """The error for a part of a file that breaks its format."""
    return bad_input(path, f"{part} is damaged", "Copy or download it again")


class WrappingClock:
    """Continues a counter of `bits` bits wherever it drops by more than half its range."""

    def __init__(self, bits: int) -> None:
        self._period = 1 << bits
        self._latest = np.full(2, -1)

    def unwrapped(self, stamps: np.ndarray) -> np.ndarray:
        """(n,) int64 times of the next (n,) stamps."""
        times = stamps.astype(np.int64)
        if len(times) and self._latest[0] < 0:
            self._latest[:] = times[0]
        _unwrap(times, self._period, self._latest)
        return times


@exact_kernel
def _unwrap(times: np.ndarray, period: int, latest: np.ndarray) -> None:
    """Move each time by whole periods to lie nearest the two `latest`, but never below 0."""
    older = latest[0]
    newer = latest[1]
    for i in range(len(times)):
        # The earlier of the two, so that one stray time does not pass for a wrap.
        ahead = min(older, newer) - times[i] + period // 2 - 1
        times[i] += max(ahead & -period, 0)
        older = newer
        newer = times[i]
    latest[0] = older
    latest[1] = newer
