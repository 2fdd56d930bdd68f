"""Outputs for a sliding window, as a running sum of the sums of blocks of ticks."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.descriptors._local import Batch
from mfhodg.pipeline._describe import StreamDescriber, middle_of
from mfhodg.pipeline._jobs import Tallies
from mfhodg.pipeline.heads._head import Readout

ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Window:
    """The `outputs` of the window up to `end_tick`.

    `points` counts the descriptors of motion in its last block, and `seen` says whether it has
    any descriptor at all.
    """

    end_tick: int
    outputs: np.ndarray
    points: int
    seen: bool


@dataclass(frozen=True)
class Feed:
    """How one pass's stream arrives: at `fps` ticks a second. `to_ruler` turns those ticks into
    the ones that windows count in."""

    fps: float
    to_ruler: Callable[[float], float] = float


class WindowScorer:
    """Takes each pass's pictures in turn. A window of `blocks` blocks ends every `block_ticks`,
    once every descriptor in it is known."""

    def __init__(
        self, readout: Readout, feeds: Mapping[Pass, Feed], block_ticks: int, window_ticks: float
    ) -> None:
        self.block_ticks = block_ticks
        self.blocks = max(round(window_ticks / block_ticks), 1)
        self._readout = readout
        self._feeds = feeds
        self._describers = {
            reading: StreamDescriber(f"the {reading.stream} stream", reading, feed.fps, prompt=True)
            for reading, feed in feeds.items()
        }
        self._encoders = {channel: [encoder] for channel, encoder in readout.encoders.items()}
        self._open: dict[int, Tallies] = {}
        self._points: Counter[int] = Counter()
        self._sums = {c: _RunningSum(e.length, self.blocks) for c, e in readout.encoders.items()}
        self._done = 0

    def push(self, reading: Pass, picture: Picture, frame: int, position: float) -> None:
        """The stream's frame number `frame`, at `position` in its ticks."""
        self._file(reading, self._describers[reading].push(picture, frame, position))

    def end(self, reading: Pass) -> None:
        """The stream has no more pictures, so windows no longer wait for it."""
        self._file(reading, self._describers.pop(reading).finish())

    def _file(self, reading: Pass, batches: list[Batch]) -> None:
        for batch in batches:
            middle = self._feeds[reading].to_ruler(middle_of(batch)) + ROUNDING
            block = max(math.floor(middle / self.block_ticks), self._done)
            if reading.method.follows_motion:
                self._points[block] += len(batch.points)
            self._open.setdefault(block, Tallies(self._encoders)).add(batch.values)

    def ready(self) -> Iterator[Window]:
        """The windows that have become complete."""
        settled = [
            self._feeds[reading].to_ruler(describer.pacer.tick + 1 - reading.method.lag_ticks)
            for reading, describer in self._describers.items()
        ]
        while (self._done + 1) * self.block_ticks <= min(settled, default=0) + ROUNDING:
            yield self._step()

    def finish(self, ticks: int) -> Iterator[Window]:
        """The rest, until a window is centred on the last of `ticks` ticks."""
        for reading in list(self._describers):
            self.end(reading)
        while self._done < -(-ticks // self.block_ticks) + self.blocks // 2:
            yield self._step()

    def _step(self) -> Window:
        tallies = self._open.pop(self._done, Tallies({})).by_channel
        points = self._points.pop(self._done, 0)
        outputs = self._readout.biases.copy()
        for channel, running in self._sums.items():
            running.add(tallies[channel].gradients()[0] if channel in tallies else None)
            if running.filled:
                vector = self._readout.encoders[channel].vector(running.total)
                outputs += vector @ self._readout.matrices[channel]
        self._done += 1
        seen = any(running.filled for running in self._sums.values())
        return Window(self._done * self.block_ticks, outputs, points, seen)


class _RunningSum:
    """The `total` of the last `blocks` sums, of which `filled` are not empty."""

    def __init__(self, length: int, blocks: int) -> None:
        self.total = np.zeros(length)
        self.filled = 0
        self._blocks = blocks
        self._held: deque[np.ndarray | None] = deque()

    def add(self, block: np.ndarray | None) -> None:
        self._held.append(block)
        if block is not None:
            self.total += block
            self.filled += 1
        oldest = self._held.popleft() if len(self._held) > self._blocks else None
        if oldest is not None:
            self.total -= oldest
            self.filled -= 1
            if not self.filled:
                self.total[:] = 0  # of what rounding left
