"""A sliding window, as a running sum over blocks."""

from collections import deque

import numpy as np

from mfhodg.pipeline.heads._head import Readout
from mfhodg.temporal._blocks import Block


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
