"""Event recordings as stacks of frames, whether recorded or simulated from video."""

from functools import lru_cache
from itertools import chain, takewhile

import numpy as np

from mfhodg._event_type import EVENT_DTYPE
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip, Source
from mfhodg.datasets.events._recording import EventRecording, cut, read_recording
from mfhodg.datasets.frames._sources import probe, read_pictures
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._event_frames import event_frames
from mfhodg.descriptors._event_simulator import simulate_events
from mfhodg.runtime._cache import fingerprint

ASSUMED_FPS = 30.0  # for frames that come without a rate


@lru_cache(maxsize=1)
def _read_once(path: str, _fingerprint: str) -> EventRecording:
    return read_recording(path)


def events_of(source: Source) -> EventRecording:
    """Consecutive clips are often cut from one file, which is then read once."""
    if isinstance(source, np.ndarray):
        return read_recording(source)
    return _read_once(str(source), fingerprint(source))


def simulated(clip: Clip, recipe: Recipe) -> EventRecording:
    """The events that a sensor would have given for the clip's RGB frames, at working size."""
    assert clip.rgb is not None
    info = probe(clip.rgb, depth=False)
    view, end = WorkingView(recipe.motion, False, info.shape), clip.end_frame or np.inf
    pictures = takewhile(
        lambda p: p[0] < end, read_pictures(clip.rgb, False, lambda i: i >= clip.start_frame)
    )
    frames = (grey for _, picture in pictures if (grey := view(picture).grey) is not None)
    parts = simulate_events(frames, info.fps or ASSUMED_FPS, recipe.events.contrast)
    events = np.concatenate(list(chain([np.empty(0, EVENT_DTYPE)], parts)))
    return EventRecording(events, view.shape[1], view.shape[0])


def stack_of(clip: Clip, kind: str, window_ms: float, recipe: Recipe) -> np.ndarray:
    """(T, H, W) uint8 event frames of the clip's events, or else of simulated ones."""
    recording = simulated(clip, recipe) if clip.events is None else events_of(clip.events)
    events = cut(recording.events, clip.start_us, clip.end_us)
    size = recording.width, recording.height
    return event_frames(events, *size, kind=kind, window_ms=window_ms, merge=recipe.events.merge)


def as_video(clip: Clip, recipe: Recipe) -> np.ndarray:
    """Timestamp images, to stand in for an RGB stream."""
    return stack_of(clip, "timestamp", recipe.events.video_window_ms, recipe)
