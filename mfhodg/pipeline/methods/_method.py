"""All that the pipeline must know of one way to describe a stream."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._local import Allocate, Batch
from mfhodg.pipeline._pooling import FisherPooling, Pooling
from mfhodg.runtime._arrays import Arrays
from mfhodg.runtime._stopwatch import Stopwatch


@dataclass(frozen=True)
class Opening:
    """What a describer is told of the stream that it will follow.

    Attributes:
        view: Has the working `shape` (H, W) of its pictures, and whether they are `depth`.
        first: The tick of its first picture.
        fps: Ticks a second.
        prompt: Whether batches are wanted as early as can be. If not, work may be gathered.
        allocate: Gives room for a channel's values, which spares a copy. It need not be used.
        stopwatch: Takes the time of any stage before describing.
    """

    view: WorkingView
    first: int
    fps: float
    prompt: bool
    allocate: Allocate
    stopwatch: Stopwatch


class Describer(Protocol):
    """Follows consecutive pictures of one stream, at working size."""

    def push(self, picture: Picture, ticks: int) -> list[Batch]:
        """The batches that `picture` completes. It stands for `ticks` ticks; usually for one."""

    def finish(self) -> list[Batch]:
        """The batches that are left when the stream ends."""


class Method(ABC):
    """One way to describe a stream. A subclass names its `channels`, and gives their `width` and
    a `describer`; all else has a default. `mfhodg.register` makes it known.

    Args:
        recipe: The settings of the run.

    Attributes:
        channels: The name that `desc` takes for each channel, with its stream: "rgb", "depth"
            or "events". The channels of one stream are computed in one pass.
        follows_motion: Whether it describes only what moves, so that no descriptors mean rest.
        head: The name of the head that learns from it.
        threaded: Whether it runs in this process's threads, since it is slow to load.
        compact: Whether its descriptors are few and costly, so that all are worth caching.
        margin_ticks: How far before and after its middle a descriptor needs pictures.
        length_ticks: The fewest pictures that give a whole descriptor.
        stride_ticks: Describing starts at a multiple of this.
        lag_ticks: A descriptor is given at most this long after its middle.
        min_side_px: The shortest side of a working picture.
        path_points: The points in each descriptor's track, or 0 if it has none.
        pixels_per_second: One core's rough rate, for progress bars and estimates.
    """

    channels: ClassVar[Mapping[str, str]]
    follows_motion: bool = False
    head: str = "svm"
    threaded: bool = False
    compact: bool = False
    margin_ticks: int = 0
    length_ticks: int = 1
    stride_ticks: int = 1
    lag_ticks: int = 0
    min_side_px: int = 1
    path_points: int = 0
    pixels_per_second: float = 1e8

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @property
    def params(self) -> object:
        """All that its descriptors depend on, besides its code. The `repr` goes into cache keys."""
        return self.recipe

    @abstractmethod
    def width(self, channel: str) -> int:
        """The length of the descriptors of `channel`."""

    @abstractmethod
    def describer(self, channels: Sequence[str], opening: Opening) -> Describer:
        """A describer of `channels`, for the stream that `opening` tells of."""

    def pooling(self, channel: str) -> Pooling:
        """How a clip's descriptors of `channel` become one vector."""
        return FisherPooling(self.recipe.fisher)

    def view(self, shape: tuple[int, ...], *, depth: bool) -> WorkingView:
        """What brings pictures of `shape` (H, W), which may be `depth`, to working size.

        It also applies the region and the range of depth.
        """
        return WorkingView(self.recipe.motion, depth, shape, self.recipe.view)

    def event_images(self) -> tuple[str, float]:
        """The kind of the images that events are shown to it as, and their window in ms."""
        return "timestamp", self.recipe.events.video_window_ms

    def configuration(self) -> str:
        """What a table should say of it beside its figures, if anything."""
        return ""

    def load(self) -> None:  # noqa: B027
        """Fetch whatever describing needs, so that a failure comes before the long work."""

    def to_arrays(self) -> Arrays:
        """What a model must store to describe as it was trained, such as a network's weights."""
        return {}

    def restore(self, arrays: Arrays) -> None:  # noqa: B027
        """Take back the `arrays` that `to_arrays` gave."""


class FrameMethod(Method):
    """A method that describes single pictures. A subclass gives `describe` for `describer`.

    Args:
        recipe: The settings of the run.

    Attributes:
        per_second: The pictures a second that it describes; 0 is all.
    """

    per_second: float = 0.0

    @abstractmethod
    def describe(self, picture: Picture) -> Mapping[str, np.ndarray]:
        """By channel, the (n, D) descriptors of `picture`, with the same n for each."""

    def describer(self, channels: Sequence[str], opening: Opening) -> Describer:
        step = max(round(opening.fps / self.per_second), 1) if self.per_second else 1
        return _EveryFewFrames(self.describe, channels, opening, step)


class _EveryFewFrames:
    """Describes the middle picture of every `step` ticks, and of a shorter stream its last."""

    def __init__(
        self,
        describe: Callable[[Picture], Mapping[str, np.ndarray]],
        channels: Sequence[str],
        opening: Opening,
        step: int,
    ) -> None:
        self._describe = describe
        self._channels = channels
        self._shape = opening.view.shape
        self._step = step
        self._tick = opening.first - 1
        self._due = opening.first + step // 2
        self._reserve: tuple[Picture, int] | None = None
        self._described = False

    def push(self, picture: Picture, ticks: int) -> list[Batch]:
        self._tick += ticks
        if picture.pixels is None:
            return []
        if self._tick < self._due:
            self._reserve = None if self._described else (picture, self._tick)
            return []
        self._due = self._tick + self._step
        return self._batches(picture, self._tick)

    def finish(self) -> list[Batch]:
        return self._batches(*self._reserve) if self._reserve else []

    def _batches(self, picture: Picture, tick: int) -> list[Batch]:
        self._described = True
        self._reserve = None
        found = self._describe(picture)
        return [whole_picture({name: found[name] for name in self._channels}, self._shape, tick)]


def whole_picture(values: Mapping[str, np.ndarray], shape: tuple[int, ...], tick: int) -> Batch:
    """The batch of descriptors that are about all of a picture of `shape` (H, W), at `tick`.

    Args:
        values: By channel, (n, D) descriptors or one (D,), with the same n for each.
        shape: The working picture's.
        tick: When the picture is shown.
    """
    arrays = {name: np.array(own, np.float32, order="C", ndmin=2) for name, own in values.items()}
    count = len(next(iter(arrays.values())))
    centre = np.array([shape[1] / 2, shape[0] / 2, tick], np.float32)
    return Batch(arrays, np.tile(centre, (count, 1)), np.full(count, min(shape), np.float32))


class Renaming:
    """Between a method's channels and the kinds of histogram that its kernels know them as."""

    def __init__(self, channels: Sequence[str], opening: Opening) -> None:
        self._channels = {channel.rpartition("-")[2]: channel for channel in channels}
        self._allocate = opening.allocate
        self.kinds = list(self._channels)

    def allocate(self, kind: str, size: int, spare: int) -> np.ndarray:
        return self._allocate(self._channels[kind], size, spare)

    def __call__(self, batches: list[Batch]) -> list[Batch]:
        for batch in batches:
            batch.values = {self._channels[kind]: own for kind, own in batch.values.items()}
        return batches
