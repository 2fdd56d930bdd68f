"""Events as a reel of images, whether they were recorded or are simulated from video."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, tee

import numpy as np

from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Source
from mfhodg.datasets.events._recording import EventRecording, cut, read_recording
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._event_frames import EventFramer, frame_count
from mfhodg.descriptors._event_simulator import simulate_events
from mfhodg.pipeline.reading._clock import Span
from mfhodg.pipeline.reading._reel import Pictures, Reel, Wanted
from mfhodg.runtime._keys import fingerprint

Size = tuple[int, int]  # width and height
PIECE_FRAMES = 16  # framed at a time, which bounds memory


@lru_cache(maxsize=1)
def _read_once(path: str, sensor: Size | None, _fingerprint: str) -> EventRecording:
    return read_recording(path, sensor=sensor)


def events_of(source: Source, sensor: Size | None = None) -> EventRecording:
    """Consecutive clips are often cut from one file, which is then read once."""
    if isinstance(source, np.ndarray):
        return read_recording(source, sensor=sensor)
    return _read_once(str(source), sensor, fingerprint(source))


@dataclass(frozen=True, eq=False, kw_only=True)
class EventReel(Reel):
    """Images of `kind` of the events within `bounds`, in microseconds, one for each `window_ms`.

    They start at the first of those events, so `pace` may count more than there are.
    """

    recipe: Recipe
    kind: str
    window_ms: float
    bounds: Span

    def events(self) -> Iterator[np.ndarray]:
        """Sorted events, a piece at a time."""
        height, width = self.shape
        events = cut(events_of(self.source, (width, height)).events, *self.bounds)
        count = frame_count(events, width, height, window_ms=self.window_ms, what=self.name)
        step_us = round(PIECE_FRAMES * self.window_ms * 1000) + 1
        start_us = int(events["t"][0]) if len(events) else 0
        for piece in range(-(-count // PIECE_FRAMES)):
            yield cut(events, start_us + piece * step_us, start_us + (piece + 1) * step_us)

    def images(self) -> Iterator[np.ndarray]:
        """(H, W) uint8 each. There is at least one."""
        height, width = self.shape
        merge = self.recipe.events.merge
        framer = EventFramer(width, height, kind=self.kind, window_ms=self.window_ms, merge=merge)
        for events in self.events():
            yield from framer.push(events)
        yield from framer.finish()

    def pictures(self, first: int, wanted: Wanted) -> Pictures:
        for index, image in enumerate(self.images()):
            if index >= first and wanted(index):
                yield index, Picture(image)


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedReel(EventReel):
    """The events that a sensor would have given for the frames `bounds` of `video`."""

    video: Reel

    @staticmethod
    def view(recipe: Recipe, video: Reel) -> WorkingView:
        """The sensor has the working size."""
        return WorkingView(recipe.motion, False, video.shape)

    def source_frames(self, frames: int) -> int:
        start, end = self.bounds
        return max(round((end - start) * frames / self.pace.frames), 1)

    def events(self) -> Iterator[np.ndarray]:
        start, end = self.bounds
        pace = self.video.pace
        view = self.view(self.recipe, self.video)
        with closing(self.video.pictures(start, lambda _: True)) as pictures:
            greys = ((k, view(picture).grey) for k, picture in islice(pictures, end - start))
            shown, timed = tee(pair for pair in greys if pair[1] is not None)
            frames = (grey for _, grey in shown if grey is not None)
            times_s = ((pace.positions[k] - pace.positions[start]) / pace.fps for k, _ in timed)
            yield from simulate_events(
                frames, pace.fps, self.recipe.events.contrast, times_s=times_s
            )
