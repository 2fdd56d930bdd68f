"""From a stream's pictures to batches of descriptors, in the source's own pixels."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from mfhodg._channels import CHANNELS
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Source, name_of
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.frames._sources import read_pictures
from mfhodg.datasets.motion._tracker import MotionTracker
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._local import Allocate, Batch, fresh, length_of
from mfhodg.descriptors._trajectories import TrackDescriber
from mfhodg.descriptors._volumes import VolumeDescriber
from mfhodg.errors import bad_input
from mfhodg.runtime._stopwatch import Clock

ENDLESS = 2**62
MIN_SIDE_PX = 32  # the kernels take 16 columns at a time, at half size
Span = tuple[int, int]  # frames, the end exclusive


def check_fits(name: object, shape: tuple[int, ...], method: str, recipe: Recipe) -> None:
    """Refuse pictures of `shape` (H, W) that cannot hold a single volume or patch."""
    side = max(
        MIN_SIDE_PX, *(recipe.volume.sizes if method == "volumes" else [recipe.tracks.patch_px])
    )
    if min(shape) / recipe.motion.scale(*shape) < side:
        cause = f"its {shape[1]}x{shape[0]} pictures are smaller than a {side} px volume"
        raise bad_input(name, cause, f"Enlarge them with the setting motion.min_side_px={side}")


def width_of(channel: str, recipe: Recipe) -> int:
    """The length of a channel's descriptors."""
    kind = CHANNELS[channel].kind
    return 2 * recipe.tracks.length_frames if kind == "shape" else length_of(kind)


class StreamDescriber:
    """Takes one stream's consecutive pictures, from frame `first`. `channels` share one pass."""

    def __init__(
        self,
        name: str,
        channels: Sequence[str],
        recipe: Recipe,
        clock: Clock,
        first: int = 0,
        allocate: Allocate = fresh,
    ) -> None:
        self._name, self._recipe, self._clock, self._first = name, recipe, clock, first
        self._allocate = allocate
        self._channels = {CHANNELS[channel].kind: channel for channel in channels}
        self._method = CHANNELS[channels[0]].method
        self._depth = CHANNELS[channels[0]].stream == "depth"
        self._view: WorkingView | None = None

    def _start(self, shape: tuple[int, ...]) -> WorkingView:
        recipe, kinds = self._recipe, list(self._channels)
        check_fits(self._name, shape, self._method, recipe)
        self._clock.size = f"{shape[1]}x{shape[0]}"
        view = WorkingView(recipe.motion, self._depth, shape)
        if self._method == "volumes":
            self._tracker = MotionTracker(recipe.motion, view)
            self._volumes = VolumeDescriber(
                kinds, recipe.volume, view.shape, self._first, self._allocate
            )
        else:
            self._tracks = TrackDescriber(
                kinds, recipe.tracks, view.shape, self._first, self._allocate
            )
        return view

    def push(self, picture: Picture) -> Batch | None:
        clock = self._clock
        clock.frames += 1
        if self._view is None:
            if picture.pixels is None:
                self._first += 1
                return None
            self._view = self._start(picture.pixels.shape)
        picture = self._view(picture)
        if self._method == "volumes":
            field = self._tracker.push(picture)
            clock.motion[field.source] += 1
            clock.lap("decode")
            batches = self._volumes.push(picture.pixels, field.flow_px, field.valid, picture.grey)
        else:
            clock.lap("decode")
            if picture.grey is not None:  # a dropped frame repeats the one before
                self._shown = picture.grey, picture.pixels if self._depth else None
            batches = self._tracks.push(*self._shown)
        clock.lap("describe")
        return self._named(batches)

    def finish(self) -> Batch | None:
        return (
            self._named(self._volumes.finish())
            if self._view and self._method == "volumes"
            else None
        )

    def _named(self, batches: list[Batch]) -> Batch | None:
        batch = batches[0] if batches else None
        if batch is None or self._view is None or not len(batch.points):
            return None
        batch.values = {self._channels[kind]: values for kind, values in batch.values.items()}
        if (scale := np.float32(self._view.scale)) != 1:
            batch.points[:, :2] *= scale
            batch.sizes_px *= scale
            batch.tracks = None if batch.tracks is None else batch.tracks * scale
        return batch


def spans_around(segments: Iterable[Span], method: str, recipe: Recipe) -> list[Span]:
    """The frames to read for every descriptor whose middle lies in one of `segments`."""
    length = (recipe.volume if method == "volumes" else recipe.tracks).length_frames
    grid = recipe.volume.stride_frames if method == "volumes" else 1
    spans: list[Span] = []
    for start, end in sorted(segments):
        # One frame more, since a span's first has no motion; on the grid of a whole recording.
        start, end = max(start - length // 2 - 1, 0) // grid * grid, end + length // 2 + 1
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, max(end, start + length)))
    return spans


def describe(
    source: Source,
    channels: Sequence[str],
    recipe: Recipe,
    spans: Sequence[Span] = ((0, ENDLESS),),
    clock: Clock | None = None,
    allocate: Allocate = fresh,
) -> Iterator[Batch]:
    """The descriptors of one pass over `spans`, which are sorted and apart, in order of time."""
    clock, pending, describer = clock or Clock(), list(spans)[::-1], None
    depth = CHANNELS[channels[0]].stream == "depth"
    with closing(read_pictures(source, depth, lambda index: index >= pending[-1][0])) as pictures:
        for index, picture in pictures:
            if describer is None:
                clock.lap("skip" if index else "decode")
                describer = StreamDescriber(
                    name_of(source), channels, recipe, clock, index, allocate
                )
            if batch := describer.push(picture):
                yield batch
            if index + 1 == pending[-1][1]:
                describer = None
                pending.pop()
            if not pending:
                return
    if describer and (batch := describer.finish()):
        yield batch
