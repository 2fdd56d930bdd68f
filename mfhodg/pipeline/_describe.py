"""From a reel's pictures to batches of descriptors, in the source's own pixels."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._local import Allocate, Batch, fresh
from mfhodg.pipeline.cameras._copies import Copier, Copy
from mfhodg.pipeline.cameras._fitting import check_fits
from mfhodg.pipeline.methods._method import Describer, Method, Opening
from mfhodg.pipeline.reading._clock import Span, tick_of
from mfhodg.pipeline.reading._reel import Reel
from mfhodg.runtime._ahead import ahead
from mfhodg.runtime._stopwatch import Stopwatch

log = logging.getLogger(__name__)
ENDLESS = 2**62


@dataclass(frozen=True)
class Stretch:
    """Owns the descriptors whose middle is from tick `start` to before `end`. No picture from
    tick `stop` on is read for it. With a `copy`, its pictures are changed as that says."""

    start: int
    end: int
    stop: int = ENDLESS
    copy: Copy | None = None

    @property
    def ticks(self) -> int:
        return self.end - self.start

    def span(self, method: Method) -> Span:
        """The ticks to read for it. They start on the grid of a whole recording."""
        start = max(self.start - method.margin_ticks, 0)
        start -= start % method.stride_ticks
        end = max(self.end + method.margin_ticks, start + method.length_ticks)
        return start, min(end, self.stop)


class Pacer:
    """Puts a stream's pictures on ticks, from tick `first`. `tick` is the last that is filled."""

    def __init__(self, first: int = 0) -> None:
        self.tick = first - 1
        self._position: float | None = None
        self._frame = -1

    def step(self, picture: Picture, frame: int, position: float) -> tuple[Picture, int]:
        """The picture with its `elapsed` set, and the ticks that it fills: 0 if it is not due."""
        ticks = max(int(tick_of(position)) - self.tick, 0)
        if not ticks:
            return picture, 0
        elapsed = 1.0 if self._position is None else position - self._position
        if elapsed != 1 or frame != self._frame + 1:
            # Its own vectors point to the frame before it, not to one tick ago.
            picture = replace(picture, elapsed=elapsed, vectors=None)
        self.tick += ticks
        self._position = position
        self._frame = frame
        return picture, ticks


class StreamDescriber:
    """Takes one stream's frames in order, from tick `first`, and gives a pass's descriptors.

    `shown` is the last frame as the method saw it, without pixels if it was passed over.
    """

    def __init__(
        self,
        name: str,
        reading: Pass,
        fps: float,
        *,
        first: int = 0,
        prompt: bool = False,
        stopwatch: Stopwatch | None = None,
        allocate: Allocate = fresh,
        copy: Copy | None = None,
    ) -> None:
        self.pacer = Pacer(first)
        self.shown = Picture(None)
        self._name = name
        self._reading = reading
        self._fps = fps
        self._prompt = prompt
        self._stopwatch = stopwatch or Stopwatch()
        self._allocate = allocate
        self._copier = Copier(copy, depth=reading.stream == "depth") if copy else None
        self._view: WorkingView | None = None
        self._describer: Describer | None = None

    def push(self, picture: Picture, frame: int, position: float) -> list[Batch]:
        """`picture` is the stream's frame number `frame`, at `position` in ticks."""
        self.shown = Picture(None)
        if self._copier and self._copier.drops(tick_of(position) - self.pacer.tick):
            return []
        picture, ticks = self.pacer.step(picture, frame, position)
        if ticks and not self._view and picture.pixels is not None:
            self._view = self._view_of(picture.pixels.shape)
        if not (ticks and self._view):
            return []
        picture = self.shown = self._seen_through(self._view, picture)
        if not self._describer and picture.pixels is not None:
            self._describer = self._open(self._view, self.pacer.tick + 1 - ticks)
        if not self._describer:
            return []
        self._stopwatch.lap("decode")
        batches = self._describer.push(picture, ticks)
        self._stopwatch.lap("describe")
        if self._copier:
            batches = self._copier.thinned(batches)
        return _in_source_pixels(batches, self._view)

    def finish(self) -> list[Batch]:
        if not self._view:
            return []
        if not self._describer:
            log.warning(
                "%s: none of its depth is left by view.region, view.depth_range and view.cut_out",
                self._name,
            )
            return []
        batches = self._describer.finish()
        self._stopwatch.lap("describe")
        return _in_source_pixels(batches, self._view)

    def _seen_through(self, view: WorkingView, picture: Picture) -> Picture:
        framed = view.framed(picture)
        if self._copier:
            framed = self._copier(framed, self.pacer.tick)
        return view.with_grey(framed)

    def _view_of(self, shape: tuple[int, ...]) -> WorkingView:
        check_fits(self._name, shape, self._reading)
        return self._reading.method.view(shape, depth=self._reading.stream == "depth")

    def _open(self, view: WorkingView, first: int) -> Describer:
        opening = Opening(view, first, self._fps, self._prompt, self._allocate, self._stopwatch)
        return self._reading.method.describer(self._reading.channels, opening)


def _in_source_pixels(batches: list[Batch], view: WorkingView) -> list[Batch]:
    batches = [batch for batch in batches if len(batch.points)]
    if view.is_whole:
        return batches
    for batch in batches:
        batch.points[:, :2] = view.in_source(batch.points[:, :2])
        batch.sizes_px *= np.float32(view.scale)
        if batch.tracks is not None:
            batch.tracks = view.in_source(batch.tracks)
    return batches


def middle_of(batch: Batch) -> int:
    """The tick that the batch's descriptors are centred on."""
    return int(batch.points[0, 2])


def describe_whole(reel: Reel, reading: Pass, allocate: Allocate = fresh) -> Iterator[Batch]:
    """All of a reel's descriptors in order of time, with frames in place of ticks in `points`."""
    frame_ticks = tick_of(reel.pace.positions[:-1])
    for _, batch in describe(reel, reading, [Stretch(0, ENDLESS)], allocate=allocate):
        if batch:
            batch.points[:, 2] = np.searchsorted(frame_ticks, middle_of(batch), "right") - 1
            yield batch


def describe(
    reel: Reel,
    reading: Pass,
    stretches: Sequence[Stretch],
    *,
    stopwatch: Stopwatch | None = None,
    allocate: Allocate = fresh,
) -> Iterator[tuple[int, Batch | None]]:
    """A stretch's number with each of its batches, and with None once it is complete.

    The reel is decoded once. Each stretch has a describer of its own, so that its descriptors
    do not depend on which others are asked for. Equal stretches share one, and its batches.
    """
    numbers = defaultdict(list)
    for number, stretch in enumerate(stretches):
        numbers[stretch].append(number)
    distinct = list(numbers)
    for k, batch in _describe(reel, reading, distinct, stopwatch or Stopwatch(), allocate):
        for number in numbers[distinct[k]]:
            yield number, batch


def _describe(
    reel: Reel, reading: Pass, stretches: list[Stretch], stopwatch: Stopwatch, allocate: Allocate
) -> Iterator[tuple[int, Batch | None]]:
    plan = _Plan(reel, reading.method, stretches)
    active: dict[int, StreamDescriber] = {}

    def start(number: int) -> StreamDescriber:
        copy = stretches[number].copy
        own = Stopwatch() if copy else stopwatch  # no figure counts a copy's frames
        first = plan.spans[number][0]
        fps = reel.pace.fps
        return StreamDescriber(
            reel.name, reading, fps, first=first, stopwatch=own, allocate=allocate, copy=copy
        )

    def owned(number: int, batches: list[Batch]) -> Iterator[tuple[int, Batch]]:
        stretch = stretches[number]
        return ((number, b) for b in batches if stretch.start <= middle_of(b) < stretch.end)

    def close(number: int) -> Iterator[tuple[int, Batch | None]]:
        yield from owned(number, active.pop(number).finish())
        yield number, None

    for frame, picture in plan.pictures():
        stopwatch.lap("decode" if active or not frame else "skip")
        for number in plan.starting(frame):
            active[number] = start(number)
        position = float(reel.pace.positions[frame])
        for number, describer in list(active.items()):
            yield from owned(number, describer.push(picture, frame, position))
            if frame >= plan.last_frames[number]:
                yield from close(number)
    for number in list(active):
        yield from close(number)
    stopwatch.frames += plan.frames


class _Plan:
    """Which frames are read for some stretches: `frames` in all."""

    def __init__(self, reel: Reel, method: Method, stretches: Sequence[Stretch]) -> None:
        self._reel = reel
        self.spans = [stretch.span(method) for stretch in stretches]
        ticks = tick_of(reel.pace.positions[:-1])
        starts, ends = np.array(self.spans).T
        firsts = np.searchsorted(ticks, starts).clip(max=len(ticks) - 1)
        # The frame after a gap tells what moved during it.
        allowed = np.searchsorted(ticks, [stretch.stop for stretch in stretches]) - 1
        self.last_frames = np.minimum(np.searchsorted(ticks, ends - 1), allowed).clip(firsts)
        self._waiting = sorted(zip(firsts.tolist(), range(len(firsts)), strict=True), reverse=True)
        self._wanted = np.zeros(len(ticks) + 1, bool)
        for first, last in zip(firsts, self.last_frames, strict=True):
            self._wanted[first : last + 1] = True
        self.frames = int(self._wanted.sum())
        self._wanted[1:-1] &= np.diff(ticks) > 0

    def pictures(self) -> Iterator[tuple[int, Picture]]:
        with closing(ahead(self._read())) as pictures:
            yield from pictures

    def _read(self) -> Iterator[tuple[int, Picture]]:
        wanted = set(np.flatnonzero(self._wanted).tolist())
        last = max(wanted, default=0)
        with closing(self._reel.pictures(min(wanted, default=0), wanted.__contains__)) as pictures:
            for frame, picture in pictures:
                yield frame, picture
                if frame == last:
                    return

    def starting(self, frame: int) -> Iterator[int]:
        """The stretches whose reading starts with `frame`."""
        while self._waiting and self._waiting[-1][0] <= frame:
            yield self._waiting.pop()[1]
