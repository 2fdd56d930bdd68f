"""The blocks and windows of a stored clip, through the same code that live frames go through."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.pipeline._calibration import ruler_of
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.reading._clock import JITTER_FRAMES, tick_of
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.runtime._ahead import ahead
from mfhodg.runtime._keys import fingerprint, key_of
from mfhodg.temporal._describing import Described, Describing, Feed
from mfhodg.temporal._windows import Block, BlockSums, SlidingWindow, blocks_in

# A frame's second, its pass, and its picture, number and position; no picture ends the pass.
Arrival = tuple[float, Pass, tuple[Picture, int, float] | None]


class Ruler:
    """A clip's `ticks`, counted from its start, as seconds and as the frames that users count.

    Those frames run from `start_frame` to before `end_frame`.
    """

    def __init__(self, placement: Placement, passes: Sequence[Pass]) -> None:
        reel, stretch = placement.read(ruler_of(passes))
        self.ticks = stretch.ticks
        self.fps = reel.pace.fps
        self._pace = reel.pace
        self._start = stretch.start
        clock = placement.clock
        self._counted = clock.paces[clock.base] if clock else reel.pace
        bounds = placement.spans[clock.base] if clock else (0, reel.pace.frames)
        self.start_frame, self.end_frame = bounds

    def tick_at(self, seconds: Any) -> Any:
        return self._pace.tick_at(seconds) - self._start

    def seconds_at(self, ticks: Any) -> Any:
        return self._pace.seconds_at(ticks + self._start)

    def frame_at(self, ticks: Any) -> Any:
        """The first frame that starts no earlier. Ticks past the end give frames past it."""
        frames = self._counted.frame_at(self.seconds_at(ticks))
        return np.ceil(frames - JITTER_FRAMES).astype(int)

    def place(self, tick: float) -> tuple[int, float]:
        """The frame of the clip that starts there or next, and its second."""
        frame = int(np.clip(self.frame_at(tick), self.start_frame, self.end_frame))
        if tick <= 0:
            frame = self.start_frame
        return frame, float(self.frame_seconds(frame))

    def frame_seconds(self, frames: Any) -> Any:
        """When frames start; `end_frame` gives the last one's end."""
        return self._counted.edges_s[frames]


@dataclass(frozen=True, eq=False)
class Sweep:
    """A clip's windows of `blocks` blocks: `outputs` is (windows, outputs).

    Window k ends with block k, and is centred on block k - `blocks` // 2.
    """

    blocks: int
    outputs: np.ndarray


def sweep(readout: Readout, placement: Placement, block_ticks: int, window_ticks: float) -> Sweep:
    blocks = blocks_in(window_ticks, block_ticks)
    window = SlidingWindow(readout, blocks)
    outputs = []
    for block in blocks_of(readout, placement, block_ticks, extra_blocks=blocks // 2):
        window.add(block)
        outputs.append(window.outputs())
    return Sweep(blocks, np.array(outputs))


def blocks_of(
    readout: Readout, placement: Placement, block_ticks: int, *, extra_blocks: int
) -> Iterator[Block]:
    """The blocks that cover a clip, and `extra_blocks` after it."""
    ruler = Ruler(placement, readout.passes)
    sums = BlockSums(readout.encoders, block_ticks)
    with closing(ahead(_described(placement, readout.passes))) as all_described:
        for described in all_described:
            yield from sums.add(described)
    yield from sums.finish(ruler.ticks + extra_blocks * block_ticks)


def _described(placement: Placement, passes: Sequence[Pass]) -> Iterator[Described]:
    describing = Describing(feeds_of(placement, passes))
    with closing(ahead(arrivals(placement, passes))) as all_arrivals:
        for _, reading, arrived in all_arrivals:
            yield describing.push(reading, *arrived) if arrived else describing.end(reading)


def sweep_keys(model: Model, placements: Sequence[Placement], about: object) -> list[str]:
    """For each clip, the cache's key of what is made of its blocks in the way that `about` says."""
    passes = model.head.passes
    weights = [fingerprint(array) for array in model.head.to_arrays().values()]
    methods = [(one.channels, one.method.params, one.code) for one in passes]
    keys = []
    for placement in placements:
        read = [placement.read(reading) for reading in passes]
        marks = [(reel.key, fingerprint(reel.pace.edges_s), stretch) for reel, stretch in read]
        keys.append(key_of(marks, weights, methods, model.recipe.fisher, about))
    return keys


def feeds_of(placement: Placement, passes: Sequence[Pass]) -> dict[Pass, Feed]:
    ruler = Ruler(placement, passes)
    return {reading: _feed(placement, reading, ruler) for reading in passes}


def _feed(placement: Placement, reading: Pass, ruler: Ruler) -> Feed:
    reel, stretch = placement.read(reading)
    return Feed(
        reel.pace.fps, lambda tick: ruler.tick_at(reel.pace.seconds_at(stretch.start + tick))
    )


def arrivals(placement: Placement, passes: Sequence[Pass]) -> Iterator[Arrival]:
    """Every pass's pictures of the clip, in order of time. Positions count from its start."""
    return heapq.merge(*(_arrivals(placement, reading) for reading in passes), key=itemgetter(0))


def _arrivals(placement: Placement, reading: Pass) -> Iterator[Arrival]:
    reel, stretch = placement.read(reading)
    pace = reel.pace
    ticks = tick_of(pace.positions[:-1])
    first, end = np.searchsorted(ticks, [stretch.start, stretch.end]).tolist()
    due = set((first + np.flatnonzero(np.diff(ticks[first:end], prepend=-1))).tolist())
    last = max(due, default=first)
    with closing(reel.pictures(first, due.__contains__)) as pictures:
        for frame, picture in pictures:
            position = float(pace.positions[frame]) - stretch.start
            yield float(pace.edges_s[frame]), reading, (picture, frame, position)
            if frame == last:
                break
    yield float(pace.edges_s[last]), reading, None
