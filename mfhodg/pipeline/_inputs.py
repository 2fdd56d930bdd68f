"""Check clips before the long work, and group them by the recordings that they are cut from."""

import os
from collections.abc import Hashable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mfhodg._channels import CHANNELS, Channel
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip, NamedFrames, Source, name_of
from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.datasets.frames._sources import probe
from mfhodg.errors import InputError, bad_input
from mfhodg.export._files import from_json, to_json
from mfhodg.pipeline._describe import ENDLESS, Span, check_fits
from mfhodg.pipeline._event_video import events_of
from mfhodg.runtime._cache import fingerprint, key_of
from mfhodg.runtime._runner import BadClips, Job, Results, Runner


@dataclass(frozen=True, eq=False)
class Stream:
    """A checked source. For events, `info.frames` counts them, and `times_us` is their range."""

    source: Source
    fingerprint: str
    info: StreamInfo
    times_us: tuple[int, int] = (0, 0)


@dataclass(frozen=True, eq=False)
class Recording:
    """What one pass reads: a source, or a clip whose event frames stand in for one, with the
    `segments` of it that are the clips numbered `clips`."""

    source: Source | Clip
    key: str
    info: StreamInfo
    segments: tuple[Span, ...]
    clips: tuple[int, ...]

    def lengths(self) -> list[int]:
        return [min(end, self.info.frames) - start for start, end in self.segments]


def feeding(clip: Clip, channel: Channel) -> str:
    """The clip's stream for a channel. Events and RGB stand in for each other."""
    other = {"rgb": "events", "events": "rgb"}.get(channel.stream, channel.stream)
    return other if getattr(clip, channel.stream) is None else channel.stream


def depth_rate(rgb: StreamInfo, depth: StreamInfo, source: Source | None) -> float:
    """Depth frames per RGB frame: by the rates if both have one, or else by the lengths."""
    if isinstance(source, NamedFrames) or rgb.frames == depth.frames:
        return 1.0
    return depth.fps / rgb.fps if rgb.fps and depth.fps else depth.frames / rgb.frames


def identity(source: Source | None) -> Hashable:
    """Equal for two mentions of one source."""
    if isinstance(source, str | os.PathLike):
        return os.path.abspath(source)
    return id(source) if isinstance(source, np.ndarray | list) else source


def _probe(_: list[str], source: Source, stream: str) -> Results:
    if stream != "events":
        return {"info": {"json": to_json([astuple(probe(source, stream == "depth"))[:4], (0, 0)])}}
    recording = events_of(source)
    times = recording.events["t"][[0, -1]].tolist() if len(recording.events) else (0, 0)
    return {
        "info": {
            "json": to_json([(len(recording.events), recording.width, recording.height), times])
        }
    }


class Inputs:
    """Clips whose streams for `channels` are there and fit. Raises `BadClips` with every fault.

    With `timed`, frame numbers will be reported, so even whole clips count them in their RGB.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        channels: list[str],
        recipe: Recipe,
        runner: Runner,
        timed: bool = False,
    ) -> None:
        self._timed = timed
        self.clips, self._recipe = [_anchored(clip) for clip in clips], recipe
        self._channels = [CHANNELS[name] for name in channels]
        self._streams: dict[tuple[str, Hashable], Stream] = {}
        faults = self._probe_all(runner)
        for index in sorted(set(range(len(clips))) - set(faults)):
            try:
                self._check(index)
            except InputError as error:
                faults[index] = str(error)
        if faults:
            raise BadClips(faults)

    def _needs(self, clip: Clip) -> set[str]:
        needs = {feeding(clip, channel) for channel in self._channels}
        # Frame numbers count in the RGB stream, so cutting depth takes a look at that too.
        if "depth" in needs and clip.rgb is not None:
            aligned = isinstance(clip.depth, NamedFrames)
            missing = isinstance(clip.rgb, Path) and not clip.rgb.exists()
            if (clip.is_cut and not aligned) or (self._timed and not missing):
                needs.add("rgb")
        return needs

    def _probe_all(self, runner: Runner) -> dict[int, str]:
        users: dict[tuple[str, Hashable], list[int]] = {}
        for index, clip in enumerate(self.clips):
            for stream in sorted(self._needs(clip)):
                if (source := getattr(clip, stream)) is not None:
                    users.setdefault((stream, identity(source)), []).append(index)
        jobs, faults = {}, {}
        for (stream, name), clips in users.items():
            source = getattr(self.clips[clips[0]], stream)
            mark = fingerprint(source)
            job = Job(
                _probe,
                partial(tuple, (source, stream)),
                {"info": key_of("probe", mark, stream)},
                tuple(clips),
            )
            jobs[job] = (stream, name), source, mark
        try:
            for job, results in runner.run("checking", list(jobs)):
                (slot, source, mark), (info, times) = jobs[job], from_json(results["info"]["json"])
                self._streams[slot] = Stream(source, mark, StreamInfo(*info), tuple(times))
        except BadClips as error:
            faults = error.faults
        return faults

    def _check(self, index: int) -> None:
        clip = self.clips[index]
        for channel in self._channels:
            stream = feeding(clip, channel)
            if getattr(clip, stream) is None:
                cause = f"it has no {channel.stream} stream, which the chosen descriptors need"
                raise bad_input(clip, cause, "Add that stream, or change desc")
            found = self.stream(index, stream)
            if channel.method != "cnn":
                check_fits(name_of(found.source), found.info.shape, channel.method, self._recipe)
            if stream == "events" and clip.is_cut and clip.start_us is clip.end_us is None:
                raise bad_input(clip, "events are not cut by frame", "Give start_us and end_us")
            if stream != "events":
                start, end = self.segment(index, stream)
                slack = 0 if found is self._timebase(index) else 2 + found.info.frames // 50
                if start >= found.info.frames or found.info.frames + slack < end < ENDLESS:
                    span = f"frames {start} to {end}" if clip.end_frame else f"frame {start}"
                    cause = f"it has {found.info.frames} frames, too few for {span}"
                    raise bad_input(
                        name_of(found.source), cause, "Correct the labels, or copy it again"
                    )

    def stream(self, index: int, stream: str) -> Stream:
        return self._streams[stream, identity(getattr(self.clips[index], stream))]

    def _timebase(self, index: int) -> Stream | None:
        """The stream that the clip's frames count in, of those that were looked at."""
        for stream in ("rgb", "depth"):
            if found := self._streams.get((stream, identity(getattr(self.clips[index], stream)))):
                return found
        return None

    def rate(self, index: int, stream: str) -> float:
        """The stream's frames per frame of the clip."""
        if stream == "depth" and (base := self._timebase(index)):
            return depth_rate(base.info, self.stream(index, "depth").info, self.clips[index].depth)
        return 1.0

    def read(self, index: int) -> Clip:
        """The clip without the streams that are not read."""
        clip = self.clips[index]
        unread: dict[str, Any] = dict.fromkeys({"rgb", "depth", "events"} - self._needs(clip))
        return replace(clip, **unread)

    def only(self, index: int) -> "Inputs":
        """One clip with its streams, to send to a worker."""
        one, clip = copy(self), self.clips[index]
        one.clips = [clip]
        one._streams = {
            slot: found
            for slot, found in self._streams.items()
            if slot[1] == identity(getattr(clip, slot[0]))
        }
        return one

    def fingerprints(self) -> list[str]:
        return sorted(f"{name} {found.fingerprint}" for (name, _), found in self._streams.items())

    def segment(self, index: int, stream: str) -> Span:
        """The clip in the stream's own frames."""
        clip, rate = self.clips[index], self.rate(index, stream)
        start = int(clip.start_frame * rate)
        return start, ENDLESS if clip.end_frame is None else max(
            round(clip.end_frame * rate), start + 1
        )

    def times_us(self, index: int) -> tuple[int, int]:
        clip, (first, last) = self.clips[index], self.stream(index, "events").times_us
        return (
            first if clip.start_us is None else clip.start_us,
            last + 1 if clip.end_us is None else clip.end_us,
        )

    def frames(self, index: int) -> int:
        """The clip's length, in the frames that its bounds count in, or else in event frames."""
        if base := self._timebase(index):
            return (self.clips[index].end_frame or base.info.frames) - self.clips[index].start_frame
        return self._event_frames(index)

    def _event_frames(self, index: int) -> int:
        start, end = self.times_us(index)
        return 1 + max(
            int((end - start) / 1000 / max(self._recipe.events.video_window_ms, 1e-3)), 0
        )

    def beginning(self, index: int, share: float) -> Clip:
        """The first `share` of a clip."""
        clip = self.clips[index]
        if self._timebase(index):
            clip = replace(
                clip, end_frame=clip.start_frame + max(round(share * self.frames(index)), 1)
            )
        with suppress(KeyError):  # no channel reads its events
            start, end = self.times_us(index)
            clip = replace(
                clip, start_us=start, end_us=start + max(round(share * (end - start)), 1)
            )
        return clip

    def recordings(self, channel: Channel) -> list[Recording]:
        """What must be read for `channel`, each recording once."""
        found, members = [], {}  # type: list[Recording], dict[Stream, list[int]]
        for index, clip in enumerate(self.clips):
            stream = self.stream(index, feeding(clip, channel))
            if channel.method == "cnn" or feeding(clip, channel) == "events":
                key = key_of(
                    stream.fingerprint, clip.bounds, self._recipe.events, self._recipe.motion
                )
                frames = (
                    self._event_frames(index) if clip.events is not None else self.frames(index)
                )
                found.append(
                    Recording(
                        clip, key, replace(stream.info, frames=frames), ((0, ENDLESS),), (index,)
                    )
                )
            else:
                members.setdefault(stream, []).append(index)
        for stream, clips in members.items():
            segments = tuple(self.segment(index, channel.stream) for index in clips)
            key = key_of(stream.fingerprint, segments)
            found.append(Recording(stream.source, key, stream.info, segments, tuple(clips)))
        return found


def _anchored(clip: Clip) -> Clip:
    """With absolute paths, since a worker may stand in another folder."""
    changes: dict[str, Any] = {}
    for stream in ("rgb", "depth", "events"):
        source = getattr(clip, stream)
        if isinstance(source, str | os.PathLike):
            changes[stream] = Path(source).absolute()
        elif isinstance(source, NamedFrames):
            changes[stream] = replace(source, home=source.home.absolute())
    return replace(clip, **changes)
