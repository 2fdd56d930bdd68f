"""Scores and detections for frames or events as they arrive, in constant memory."""

import math
from collections.abc import Iterable

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.clips import BACKGROUND
from mfhodg.datasets.frames._pictures import Picture, picture_of, size_change
from mfhodg.errors import bad_input
from mfhodg.pipeline._calibration import ruler_of
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.reading._clock import tick_of, ticks_per_frame
from mfhodg.runtime._threads import one_thread
from mfhodg.temporal._describing import Feed
from mfhodg.temporal._follower import Follower
from mfhodg.temporal._live_events import (
    MAX_GAP_S,
    EventFrame,
    EventFrames,
    event_feed,
    reads_events,
)
from mfhodg.temporal._spotter import Segment, detector_of

MIN_FPS = 0.001
MAX_FPS = 1_000_000
JITTER_FRAMES = 0.3


class Live:
    """Follows a camera. `ActionClassifier.live` makes one.

    For a model of events, the frames that are counted are its event frames.

    Args:
        model: The trained model.
        fps: The camera's frames a second. By default, that of the training clips.

    Attributes:
        classes: The model's labels.
        fps: Frames a second.
        frames: How many have gone by, dropped ones included.
        window_frames: The length of the window that `scores` are of.
        delay_frames: The most that `end_frame` trails the newest frame.
    """

    def __init__(self, model: Model, *, fps: float | None = None) -> None:
        ruler = ruler_of(model.head.passes)
        self._events = EventFrames(model) if reads_events(model) else None
        if self._events and fps is not None:
            raise bad_input("fps", "a model of events sets its own rate", "Leave it out")
        if self._events:
            feeds = {reading: event_feed(reading, ruler) for reading in model.head.passes}
            self._clock = _FrameClock(feeds[ruler].fps)
        else:
            self._clock = _FrameClock(detector_of(model).fps if fps is None else fps)
            feeds = _frame_feeds(model, self._clock.fps)
        self.classes = model.classes
        self.fps = self._clock.fps
        self.frames = 0
        self._model = model
        self._steps = {reading: feed.fps / self.fps for reading, feed in feeds.items()}
        self._ticks_per_frame = self._steps[ruler]
        self._follower = Follower(model, feeds, self._place)
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._pushed = 0
        self._finished = False
        block = model.recipe.timeline.block_frames
        lag = max(feed.to_ruler(reading.method.lag_ticks) for reading, feed in feeds.items())
        self.window_frames = self._frames_in(self._follower.blocks * block)
        self.delay_frames = self._frames_in(lag + block) - 1

    def _frames_in(self, ticks: float) -> int:
        return math.ceil(ticks / self._ticks_per_frame - 1e-6)

    def _place(self, tick: float) -> tuple[int, float]:
        frame = min(self._frames_in(tick), self.frames)
        return frame, (self._clock.origin_s or 0.0) + frame / self.fps

    def push(
        self,
        rgb: np.ndarray | None = None,
        depth: np.ndarray | None = None,
        *,
        events: np.ndarray | None = None,
        time_s: float | None = None,
    ) -> np.ndarray:
        """Take the next frame or events, and give the current `scores`.

        After the first frame, None is a frame that the camera dropped.

        Args:
            rgb: (H, W, 3) RGB or (H, W) grey uint8.
            depth: (H, W), in any unit.
            events: Any number, with the fields x, y, t in microseconds, and p.
            time_s: When the frame was taken, on any clock, so that frames may be left out. With
                events, the time on their clock before which no more will come.
        """
        if self._finished:
            raise bad_input("the live stream", "it was finished", "Start another with live()")
        if time_s is not None and not math.isfinite(time_s):
            raise bad_input("time_s", f"{time_s} is no time", "Give seconds, or leave it out")
        with one_thread():
            if events is None:
                self._push_frame({"rgb": rgb, "depth": depth}, time_s)
            elif self._events:
                self._push_event_frames(self._events.push(events, time_s))
            else:
                raise bad_input("events", "this model reads frames", "Train one on events")
        return self.scores

    def _push_frame(self, images: dict[str, np.ndarray | None], time_s: float | None) -> None:
        passes = self._model.head.passes
        streams = dict.fromkeys(reading.stream for reading in passes)
        pictures = {stream: self._picture(stream, images.get(stream)) for stream in streams}
        place = self._clock.advance(time_s)
        if place is None:
            return
        self.frames = int(tick_of(place)) + 1
        for reading, step in self._steps.items():
            self._follower.push(reading, pictures[reading.stream], self._pushed, place * step)
        self._pushed += 1

    def _picture(self, stream: str, image: np.ndarray | None) -> Picture:
        name = f"the live {stream} stream"
        if image is None:
            if stream not in self._shapes:
                remedy = f"Pass {stream}= from the first frame on"
                raise bad_input(name, "this model needs it", remedy)
            return Picture(None)
        image = np.asarray(image)
        picture = picture_of(name, image, depth=stream == "depth")
        if self._shapes.setdefault(stream, image.shape[:2]) != image.shape[:2]:
            raise size_change(name, self.frames, self._shapes[stream], image.shape)
        return picture

    def _push_event_frames(self, frames: Iterable[EventFrame]) -> None:
        ruler = ruler_of(self._model.head.passes)
        for reading, number, image in frames:
            if reading is ruler:
                self.frames = number + 1
            self._follower.push(reading, Picture(image), number, number)

    def detections(self) -> list[Segment]:
        """The actions that have ended since the last call, each given once."""
        return self._follower.detections()

    def finish(self) -> list[Segment]:
        """End the stream, and give the detections that are left, with any action just done."""
        if not self._finished:
            self._finished = True
            with one_thread():
                self._push_event_frames(self._events.finish() if self._events else [])
                self._follower.finish(int(tick_of(self.frames * self._ticks_per_frame)))
        return self.detections()

    @property
    def scores(self) -> np.ndarray:
        """(classes,), of the latest window. Until the first is complete, the biases."""
        return self._follower.scores

    @property
    def end_frame(self) -> int:
        """Where the latest window ends; 0 before the first."""
        return self._frames_in(self._follower.end_tick)

    @property
    def probabilities(self) -> np.ndarray:
        """(classes,), of the latest window."""
        head = self._model.head
        return head.probabilities(self.scores if self._follower.seen else head.unseen)

    @property
    def label(self) -> str:
        """The latest window's best class, or "background" if it shows none of them."""
        if self._follower.in_background:
            return BACKGROUND
        return str(self.classes[self.scores.argmax()])


class _FrameClock:
    """Where each frame falls, counted in frames at `fps` from the first, which is at `origin_s`."""

    def __init__(self, fps: float) -> None:
        if not MIN_FPS <= fps <= MAX_FPS:
            raise bad_input("fps", f"{fps} is no frame rate", f"Give {MIN_FPS} to {MAX_FPS:,}")
        self.fps = fps
        self.origin_s: float | None = None
        self._place = -1.0

    def advance(self, time_s: float | None) -> float | None:
        """The next frame's place, or None if it is not after the last one's."""
        due = self._place + 1
        place = due if time_s is None else due + self._lateness(time_s, due)
        if place <= self._place:
            return None
        self._place = place
        return place

    def _lateness(self, time_s: float, due: float) -> float:
        """In frames. A frame that comes about when one is due is on time."""
        if self.origin_s is None:
            self.origin_s = time_s - due / self.fps
        late = (time_s - self.origin_s) * self.fps - due
        if not -2 - self.fps <= late <= MAX_GAP_S * self.fps:
            cause = f"it jumps by {late / self.fps:,.1f} s"
            raise bad_input("time_s", cause, "Give seconds on one clock, or start another live()")
        return round(late) if abs(late - round(late)) < JITTER_FRAMES else late


def _frame_feeds(model: Model, fps: float) -> dict[Pass, Feed]:
    """For frames that come at `fps`, each pass at its working rate."""
    passes = model.head.passes
    steps = {one: ticks_per_frame(fps, model.recipe.view.fps(one.stream)) for one in passes}
    ruler_step = steps[ruler_of(passes)]
    return {one: Feed.scaled(fps * step, ruler_step / step) for one, step in steps.items()}
