"""From streams of pictures to blocks of ticks, each with the sum of its descriptors."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.descriptors._local import Batch
from mfhodg.pipeline._clock import JITTER_FRAMES, tick_of
from mfhodg.pipeline._describe import StreamDescriber, middle_of
from mfhodg.pipeline._jobs import Tallies
from mfhodg.pipeline._pooling import Encoder
from mfhodg.temporal._motion_meter import MotionMeter

MIN_BREAK_TICKS = 12  # a shorter gap is filled with the picture after it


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


@dataclass(frozen=True)
class Feed:
    """How one pass's stream arrives: at `fps` ticks a second. `to_ruler` turns those ticks into
    the ones that blocks count in."""

    fps: float
    to_ruler: Callable[[float], float] = float


class BlockStream:
    """Takes each pass's pictures in turn, and gives a block once all of it is known."""

    def __init__(
        self, encoders: Mapping[str, Encoder], feeds: Mapping[Pass, Feed], block_ticks: int
    ) -> None:
        self._encoders = {channel: [encoder] for channel, encoder in encoders.items()}
        self._feeds = feeds
        self._block_ticks = block_ticks
        self._describers = {reading: self._describer(reading, 0) for reading in feeds}
        one_per_stream = {reading.stream: reading for reading in feeds}.values()
        self._meters = {one: MotionMeter(depth=one.stream == "depth") for one in one_per_stream}
        self._tallies: dict[int, Tallies] = defaultdict(lambda: Tallies(self._encoders))
        self._points: Counter[int] = Counter()
        self._changes: dict[int, list[float]] = defaultdict(list)
        self._motion = 0.0
        self._done = 0

    def _describer(self, reading: Pass, first: int) -> StreamDescriber:
        name = f"the {reading.stream} stream"
        return StreamDescriber(name, reading, self._feeds[reading].fps, first=first, prompt=True)

    def push(self, reading: Pass, picture: Picture, frame: int, position: float) -> None:
        """The stream's frame number `frame`, at `position` in its ticks."""
        describer = self._describers[reading]
        self._file(reading, describer.push(picture, frame, position))
        if meter := self._meters.get(reading):
            tick = describer.pacer.tick
            change = meter.push(picture.pixels, tick)
            if change is not None:
                self._changes[self._block_of(reading, tick)].append(change)

    def skip_to(self, reading: Pass, position: float) -> None:
        """Start afresh if `position` is far past the last picture, so that a gap costs no work."""
        tick = int(tick_of(position))
        gap = tick - self._describers[reading].pacer.tick
        if gap > max(reading.method.length_ticks, MIN_BREAK_TICKS):
            self._describers[reading] = self._describer(reading, tick)

    def end(self, reading: Pass) -> None:
        """The stream has no more pictures, so blocks no longer wait for it."""
        self._file(reading, self._describers.pop(reading).finish())

    def _block_of(self, reading: Pass, tick: int) -> int:
        place = self._feeds[reading].to_ruler(tick) + JITTER_FRAMES
        return max(math.floor(place / self._block_ticks), self._done)

    def _file(self, reading: Pass, batches: list[Batch]) -> None:
        for batch in batches:
            block = self._block_of(reading, middle_of(batch))
            if reading.method.follows_motion:
                self._points[block] += len(batch.points)
            self._tallies[block].add(batch.values)

    def ready(self) -> Iterator[Block]:
        """The blocks that have become complete."""
        settled = [
            self._feeds[reading].to_ruler(describer.pacer.tick + 1 - reading.method.lag_ticks)
            for reading, describer in self._describers.items()
        ]
        while (self._done + 1) * self._block_ticks <= min(settled, default=0) + JITTER_FRAMES:
            yield self._next()

    def finish(self, ticks: int) -> Iterator[Block]:
        """The rest of the blocks that cover `ticks` ticks."""
        for reading in list(self._describers):
            self.end(reading)
        while self._done * self._block_ticks < ticks:
            yield self._next()

    def _next(self) -> Block:
        tallies = self._tallies.pop(self._done, Tallies({})).by_channel
        sums = {channel: tally.gradients()[0] for channel, tally in tallies.items()}
        points = self._points.pop(self._done, 0)
        if changes := self._changes.pop(self._done, None):
            self._motion = sum(changes) / len(changes)
        self._done += 1
        return Block(self._done * self._block_ticks, sums, points, self._motion)
