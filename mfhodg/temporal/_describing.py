"""From streams of pictures to their descriptors and amount of motion, on one count of ticks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import mul

import cv2
import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.descriptors._local import Batch
from mfhodg.pipeline._describe import StreamDescriber, middle_of
from mfhodg.pipeline.reading._clock import JITTER_FRAMES, tick_of

MIN_BREAK_TICKS = 12  # a shorter gap is filled with the picture after it
SIDE_PX = 120  # about the short side that pictures are compared at
APART_TICKS = 2
MIN_LUMA_CHANGE = 10.0
MIN_DEPTH_CHANGE = 0.02  # of the distance
NOISE_FACTOR = 4.0  # times the median change, which noise and exposure set
NOISE_STEP_PX = 7  # between the pixels that the median is taken of
_THICK = np.ones((2, 2), np.uint8)  # thinner change is the flicker of edges


@dataclass(frozen=True)
class Feed:
    """How one pass's stream arrives: at `fps` ticks a second. `to_ruler` turns those ticks into
    the ones that all streams are counted in."""

    fps: float
    to_ruler: Callable[[float], float] = float

    @classmethod
    def scaled(cls, fps: float, ratio: float) -> "Feed":
        """Of a stream that starts with the ruler, and whose tick is `ratio` of the ruler's."""
        return cls(fps, partial(mul, ratio))


@dataclass(frozen=True, eq=False)
class Described:
    """What one picture added. All ticks are the ruler's.

    Attributes:
        batches: Each with the tick of its middle.
        of_motion: Whether they describe only what moves.
        changes: The share of the picture that changed, with its tick, if that was measured.
        settled: No pass will add anything before this tick.
    """

    batches: list[tuple[float, Batch]]
    of_motion: bool
    changes: list[tuple[float, float]]
    settled: float


class Describing:
    """Takes each pass's pictures in turn."""

    def __init__(self, feeds: Mapping[Pass, Feed]) -> None:
        self._feeds = feeds
        self._describers = {reading: self._describer(reading, 0) for reading in feeds}
        one_per_stream = {reading.stream: reading for reading in feeds}.values()
        self._meters = {one: MotionMeter(depth=one.stream == "depth") for one in one_per_stream}

    def _describer(self, reading: Pass, first: int) -> StreamDescriber:
        name = f"the {reading.stream} stream"
        return StreamDescriber(name, reading, self._feeds[reading].fps, first=first, prompt=True)

    def push(self, reading: Pass, picture: Picture, frame: int, position: float) -> Described:
        """The stream's frame number `frame`, at `position` in its ticks."""
        describer = self._describers[reading]
        batches = describer.push(picture, frame, position)
        tick = describer.pacer.tick
        meter = self._meters.get(reading)
        change = meter.push(describer.shown.pixels, tick) if meter else None
        changes = [] if change is None else [(self._on_ruler(reading, tick), change)]
        return self._described(reading, batches, changes)

    def skip_to(self, reading: Pass, position: float) -> None:
        """Start afresh if `position` is far past the last picture, so that a gap costs no work."""
        tick = int(tick_of(position))
        gap = tick - self._describers[reading].pacer.tick
        if gap > max(reading.method.length_ticks, MIN_BREAK_TICKS):
            self._describers[reading] = self._describer(reading, tick)

    @property
    def going(self) -> list[Pass]:
        """The passes that have not ended."""
        return list(self._describers)

    def end(self, reading: Pass) -> Described:
        """The stream has no more pictures, so nothing waits for it any longer."""
        return self._described(reading, self._describers.pop(reading).finish(), [])

    def _on_ruler(self, reading: Pass, tick: int) -> float:
        """A little late, since containers round their times."""
        return self._feeds[reading].to_ruler(tick) + JITTER_FRAMES

    def _described(
        self, reading: Pass, batches: list[Batch], changes: list[tuple[float, float]]
    ) -> Described:
        placed = [(self._on_ruler(reading, middle_of(batch)), batch) for batch in batches]
        settled = [
            self._on_ruler(one, describer.pacer.tick + 1 - one.method.lag_ticks)
            for one, describer in self._describers.items()
        ]
        return Described(placed, reading.method.follows_motion, changes, min(settled, default=0))


class MotionMeter:
    """How much of a stream's picture changes: a sign of rest that is sharp in time and blind to
    noise. Descriptors cannot tell this, as each spans a dozen frames and has unit length."""

    def __init__(self, *, depth: bool) -> None:
        self._depth = depth
        self._before: np.ndarray | None = None
        self._tick = -APART_TICKS

    def push(self, pixels: np.ndarray | None, tick: int) -> float | None:
        """The share of the (H, W) picture that has changed, or None if none is due at `tick`."""
        if pixels is None or tick < self._tick + APART_TICKS:
            return None
        before = self._before
        self._before = self._small(pixels)
        self._tick = tick
        return None if before is None else self._changed(before, self._before)

    def _small(self, pixels: np.ndarray) -> np.ndarray:
        step = max(round(min(pixels.shape) / SIDE_PX), 1)
        small = pixels[::step, ::step].astype(np.float32)
        return small if self._depth else cv2.blur(small, (3, 3))

    def _changed(self, before: np.ndarray, after: np.ndarray) -> float:
        change = cv2.absdiff(before, after)
        sample = np.sort(change[::NOISE_STEP_PX, ::NOISE_STEP_PX], axis=None)
        noise = NOISE_FACTOR * float(sample[len(sample) // 2])
        least = MIN_DEPTH_CHANGE * cv2.max(before, after) if self._depth else MIN_LUMA_CHANGE
        changed = change > np.maximum(least, noise, dtype=np.float32)
        return cv2.countNonZero(cv2.erode(changed.view(np.uint8), _THICK)) / change.size
