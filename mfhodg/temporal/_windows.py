"""Descriptors summed in blocks of ticks, and a sliding window as a running sum over those."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mfhodg.pipeline._jobs import Tallies
from mfhodg.pipeline._pooling import Encoder
from mfhodg.pipeline.heads._head import Readout
from mfhodg.temporal._describing import Described


@dataclass(frozen=True, eq=False)
class Block:
    """The ticks up to `end_tick`, since the block before.

    Attributes:
        sums: Of the descriptors that are centred in it, for each channel that has any.
        points: How many of them are of motion.
        motion: The share of the picture that changes.
    """

    end_tick: int
    sums: Mapping[str, np.ndarray]
    points: int
    motion: float


class BlockSums:
    """Takes what is described, and gives a block once all of it is known."""

    def __init__(self, encoders: Mapping[str, Encoder], block_ticks: int) -> None:
        each = {channel: [encoder] for channel, encoder in encoders.items()}
        self._block_ticks = block_ticks
        self._tallies: dict[int, Tallies] = defaultdict(lambda: Tallies(each))
        self._points: Counter[int] = Counter()
        self._changes: dict[int, list[float]] = defaultdict(list)
        self._motion = 0.0
        self._done = 0

    def add(self, described: Described) -> Iterator[Block]:
        """The blocks that it completes."""
        for tick, batch in described.batches:
            block = self._block_of(tick)
            self._points[block] += len(batch.points) * described.of_motion
            self._tallies[block].add(batch.values)
        for tick, change in described.changes:
            self._changes[self._block_of(tick)].append(change)
        while (self._done + 1) * self._block_ticks <= described.settled:
            yield self._next()

    def finish(self, ticks: int) -> Iterator[Block]:
        """The rest of the blocks that cover `ticks` ticks."""
        while self._done * self._block_ticks < ticks:
            yield self._next()

    def _block_of(self, tick: float) -> int:
        return max(int(tick // self._block_ticks), self._done)

    def _next(self) -> Block:
        tallies = self._tallies.pop(self._done, Tallies({})).by_channel
        sums = {channel: tally.gradients()[0] for channel, tally in tallies.items()}
        points = self._points.pop(self._done, 0)
        if changes := self._changes.pop(self._done, None):
            self._motion = sum(changes) / len(changes)
        self._done += 1
        return Block(self._done * self._block_ticks, sums, points, self._motion)


def blocks_in(window_ticks: float, block_ticks: int) -> int:
    return max(round(window_ticks / block_ticks), 1)


class SlidingWindow:
    """The last `blocks` blocks.

    Attributes:
        vectors: The window's pooled vector, for each channel that has descriptors in it.
    """

    def __init__(self, readout: Readout, blocks: int) -> None:
        self.vectors: dict[str, np.ndarray] = {}
        self._readout = readout
        self._sums = {c: _RunningSum(e.length, blocks) for c, e in readout.encoders.items()}
        self._points: deque[int] = deque(maxlen=blocks)
        # A network describes a few pictures a second, which stand until the next.
        sparse = [reading for reading in readout.passes if not reading.method.follows_motion]
        self._lasting = {channel for reading in sparse for channel in reading.channels}

    def add(self, block: Block) -> None:
        self._points.append(block.points)
        for channel, running in self._sums.items():
            running.add(block.sums.get(channel))
            if running.filled:
                self.vectors[channel] = self._readout.encoders[channel].vector(running.total)
            elif channel not in self._lasting:
                self.vectors.pop(channel, None)

    @property
    def points(self) -> float:
        """The descriptors of motion in its mean block."""
        return sum(self._points) / len(self._points)

    def outputs(self) -> np.ndarray:
        """(outputs,), of the readout."""
        outputs = self._readout.biases.copy()
        for channel, matrix in self._readout.matrices.items():
            if channel in self.vectors:
                outputs += self.vectors[channel] @ matrix
        return outputs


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
