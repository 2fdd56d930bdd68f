"""One clip on its recording's clock, and the reel that each pass reads for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.clips import Clip, name_of
from mfhodg.errors import bad_input
from mfhodg.pipeline._describe import ENDLESS, Stretch
from mfhodg.pipeline.cameras._copies import Copy
from mfhodg.pipeline.reading._clock import Clock, Pace, Span
from mfhodg.pipeline.reading._event_reel import EventReel, SimulatedReel
from mfhodg.pipeline.reading._probing import Probed
from mfhodg.pipeline.reading._reel import FeatureReel, Reel
from mfhodg.runtime._keys import key_of

STAND_INS = {"rgb": "events", "events": "rgb"}
QUIET_END_US = 1_000_000  # a label may outlast the last event, as a still scene gives none
MAX_EVENT_FRAMES = 10_000_000
MAX_SEEK_FRAMES = 300  # between key frames


def feeding(clip: Clip, stream: str) -> str:
    """The clip's stream for a pass over `stream`. Events and RGB stand in for each other."""
    return stream if stream in clip.sources else STAND_INS.get(stream, stream)


@dataclass(frozen=True, eq=False)
class Placement:
    """A clip whose bounds are checked.

    Attributes:
        streams: Those that were looked at.
        clock: That of its RGB and depth; None if it has neither.
        spans: By stream, its own frames, or for events its microseconds.
        sealed: Whether nothing after its end may be read, as in early recognition.
        copy: How it differs from the clip, if it is a copy for training.
    """

    clip: Clip
    streams: Mapping[str, Probed]
    clock: Clock | None
    spans: Mapping[str, Span]
    sealed: bool = False
    copy: Copy | None = None

    @classmethod
    def of(cls, clip: Clip, streams: Mapping[str, Probed], clock: Clock | None) -> "Placement":
        spans = {}
        if clock:
            bounds = clock.bounds(clip)
            spans = {stream: clock.frames_in(stream, clip, bounds) for stream in clock.paces}
        if "events" in streams:
            spans["events"] = _event_bounds(clip, streams["events"])
        if "features" in streams:
            spans["features"] = 0, 1
        return cls(clip, streams, clock, spans)

    def beginning(self, share: float) -> "Placement":
        """The first `share` of the clip, in time."""
        if "features" in self.spans:
            cause = "a clip's own features cannot be cut"
            raise bad_input("evaluation.observed", cause, "Leave it out, or change desc")
        spans = {s: (a, a + max(round(share * (b - a)), 1)) for s, (a, b) in self.spans.items()}
        if self.clock:
            start_s, end_s = self.clock.seconds(self.spans[self.clock.base])
            spans |= self._frames_between(start_s, start_s + share * (end_s - start_s))
        return replace(self, spans=spans, sealed=True)

    def part(self, start: int, end: int) -> "Placement":
        """The part of a clip of frames from `start` to before `end`, in its base stream."""
        assert self.clock
        return replace(self, spans=self._frames_between(*self.clock.seconds((start, end))))

    def _frames_between(self, start_s: float, end_s: float) -> dict[str, Span]:
        """Each stream's, within the clip and at least one."""
        assert self.clock
        spans = {}
        for stream, pace in self.clock.paces.items():
            first, last = self.spans[stream]
            start, end = (round(float(pace.frame_at(second))) for second in (start_s, end_s))
            start = min(max(start, first), last - 1)
            spans[stream] = start, min(max(end, start + 1), last)
        return spans

    def is_copied_for(self, reading: Pass) -> bool:
        """Whether a copy would differ for the pass: only for motion in the clip's own frames."""
        is_filmed = reading.stream in ("rgb", "depth") and reading.stream in self.clip.sources
        return is_filmed and reading.method.follows_motion

    def read(self, reading: Pass) -> tuple[Reel, Stretch]:
        """The reel that a pass reads, and the clip's stretch of it."""
        stream = feeding(self.clip, reading.stream)
        view = reading.method.recipe.view
        if "events" in (stream, reading.stream):
            reel = self._event_reel(reading, stream)
            stretch = Stretch(0, reel.pace.frames)
        else:
            reel = self._working_reel(stream, view.fps(stream))
            copy = self.copy if self.is_copied_for(reading) else None
            start, end = reel.pace.ticks_of(self.spans[stream])
            stretch = Stretch(start, end, end if self.sealed else ENDLESS, copy)
        return replace(reel, key=key_of(reel.key, view.of(reading.stream))), stretch

    def _working_reel(self, stream: str, fps: float) -> Reel:
        """Frames of no known rate are taken to be at the working rate."""
        reel = self.reel(stream)
        return reel.at(fps) if self.clock and stream in self.clock.stated else reel

    def reel(self, stream: str) -> Reel:
        """All of one stream of frames or features."""
        probed = self.streams[stream]
        if stream == "features":
            pace = Pace.even(1, 1.0)
            return FeatureReel(probed.source, probed.info.shape, pace, key=probed.fingerprint)
        assert self.clock
        pace = self.clock.paces[stream]
        key = key_of(probed.fingerprint, stream, pace.digest)
        return Reel(
            probed.source, probed.info.shape, pace, stream == "depth", key, _is_seekable(probed)
        )

    def _event_reel(self, reading: Pass, stream: str) -> Reel:
        recipe = reading.method.recipe
        kind, window_ms = reading.method.event_images()
        probed = self.streams[stream]
        bounds = self.spans[stream]
        own: dict[str, Any] = {"kind": kind, "window_ms": window_ms, "bounds": bounds}
        if stream == "events":
            start_s, end_s = ((us - probed.span_us[0]) / 1e6 for us in bounds)
            pace = _event_pace(probed, start_s, end_s, window_ms)
            key = key_of(probed.fingerprint, probed.info.shape, own, recipe.events)
            return EventReel(probed.source, probed.info.shape, pace, key=key, recipe=recipe, **own)
        video = self.reel(stream)
        start_s, end_s = video.pace.edges_s[list(bounds)].tolist()
        pace = _event_pace(probed, start_s, end_s, window_ms)
        key = key_of(video.key, own, recipe.events, recipe.motion)
        shape = SimulatedReel.view(recipe, video).shape
        return SimulatedReel(video.source, shape, pace, key=key, recipe=recipe, video=video, **own)


def _is_seekable(probed: Probed) -> bool:
    keys = probed.info.key_frames
    return keys is None or int(np.diff(keys, append=probed.info.frames).max()) <= MAX_SEEK_FRAMES


def _event_pace(probed: Probed, start_s: float, end_s: float, window_ms: float) -> Pace:
    frames = 1 + int((end_s - start_s) * 1000 / window_ms)
    if frames > MAX_EVENT_FRAMES:
        cause = f"its {end_s - start_s:,.0f} s make over {MAX_EVENT_FRAMES:,} event frames"
        remedy = "Look for a stray timestamp, cut the recording or lengthen the window"
        raise bad_input(name_of(probed.source), cause, remedy)
    return Pace.even(frames, 1000 / window_ms, start_s)


def _event_bounds(clip: Clip, events: Probed) -> Span:
    """In microseconds on the file's clock. Seconds count from the first event."""
    first, last = events.span_us
    start = _microseconds(clip, clip.start_us, clip.start_s, first)
    end = _microseconds(clip, clip.end_us, clip.end_s, first)
    if start is None and end is None:
        if clip.has_frames:
            raise bad_input(clip, "events are not cut by frame", "Give start_us and end_us")
        return first, last + 1
    start = first if start is None else start
    end = last + 1 if end is None else end
    slack = QUIET_END_US + (last - first) // 50
    if not events.info.frames or start > last or not first < end <= last + slack:
        cause = f"its events run from {first} to {last} us, not from {start} to {end} us"
        remedy = "Give start_us and end_us on the file's clock, or seconds from its first event"
        raise bad_input(name_of(events.source), cause, remedy)
    return max(start, first), end


def _microseconds(clip: Clip, us: int | None, seconds: float | None, first: int) -> int | None:
    if seconds is None:
        return us
    counted = first + round(seconds * 1e6)
    # Beside microseconds, seconds may repeat them on the file's clock too.
    if us is not None and min(abs(us - counted), abs(us - seconds * 1e6)) > 50_000:
        cause = f"its bounds {us} us and {seconds:g} s disagree"
        raise bad_input(clip, cause, "Correct one of them, or give only one")
    return counted if us is None else us
