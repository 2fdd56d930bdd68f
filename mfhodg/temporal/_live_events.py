"""Events as they come, made into the frames that each of a model's passes reads."""

from collections.abc import Iterator

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.events._recording import cut, read_recording
from mfhodg.descriptors._event_frames import EventFramer
from mfhodg.errors import bad_input
from mfhodg.pipeline._model import Model
from mfhodg.temporal._describing import Feed

NAME = "the live events"
MAX_GAP_S = 3600
PIECE_FRAMES = 16  # made at a time, which bounds memory
EventFrame = tuple[Pass, int, np.ndarray]  # the pass, its frame's number, and the (H, W) image


def reads_events(model: Model) -> bool:
    """Whether events can feed every pass. They stand in for RGB if they did in training."""
    fed = {"events"} if "rgb" in model.streams else {"events", "rgb"}
    return all(reading.stream in fed for reading in model.head.passes)


def event_feed(reading: Pass, ruler: Pass) -> Feed:
    """How the frames of `reading` arrive, when blocks count in those of `ruler`."""
    window_ms = reading.method.event_images()[1]
    ratio = window_ms / ruler.method.event_images()[1]
    return Feed.scaled(1000 / window_ms, ratio)


class EventFrames:
    """Frames start at the first event, as a recording's do."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._framers: dict[Pass, EventFramer] = {}
        self._counts = dict.fromkeys(model.head.passes, 0)
        shortest_ms = min(reading.method.event_images()[1] for reading in self._counts)
        self._piece_us = max(round(PIECE_FRAMES * shortest_ms * 1000), 1)
        self._reached_us: int | None = None

    def _sensor(self) -> tuple[int, int]:
        model = self._model
        trained = tuple(model.detector.shape[::-1].tolist()) if model.detector else ()
        size = model.recipe.events.sensor_px or model.sensor or trained
        if not size:
            remedy = 'Give live() the settings {"events.sensor_px": (WIDTH, HEIGHT)}'
            raise bad_input(NAME, "this model does not know its sensor's size", remedy)
        return size[0], size[1]

    def _open(self, first_us: int) -> None:
        self._reached_us = first_us
        merge = self._model.recipe.events.merge
        for reading in self._counts:
            kind, window_ms = reading.method.event_images()
            framer = EventFramer(*self._sensor(), kind=kind, window_ms=window_ms, merge=merge)
            self._framers[reading] = framer

    def push(self, events: np.ndarray, time_s: float | None) -> Iterator[EventFrame]:
        """The frames that these events, and the passing of time up to `time_s`, complete."""
        events = read_recording(np.asarray(events), sensor=self._sensor()).events
        if self._reached_us is None and len(events):
            self._open(int(events["t"][0]))
        if self._reached_us is None:
            return
        start_us = self._reached_us
        times = [*events["t"][:1].tolist(), *events["t"][-1:].tolist()]
        end_us = max([start_us, *times, round((time_s or 0) * 1e6)])
        if min([start_us, *times]) < start_us or end_us - start_us > MAX_GAP_S * 1e6:
            cause = f"they go back in time, or leap ahead, from {start_us} us"
            raise bad_input(NAME, cause, "Push them in order, or start another live()")
        self._reached_us = end_us
        for piece_us in range(start_us, end_us + 1, self._piece_us):
            piece = cut(events, piece_us, piece_us + self._piece_us)
            for reading, framer in self._framers.items():
                yield from self._numbered(reading, framer.push(piece))
                until_us = min(piece_us + self._piece_us, end_us)
                yield from self._numbered(reading, framer.advance(until_us))

    def finish(self) -> Iterator[EventFrame]:
        """Each pass's last, partial frame."""
        for reading, framer in self._framers.items():
            yield from self._numbered(reading, framer.finish())

    def _numbered(self, reading: Pass, images: np.ndarray) -> Iterator[EventFrame]:
        for image in images:
            self._counts[reading] += 1
            yield reading, self._counts[reading] - 1, image
