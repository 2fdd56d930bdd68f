"""One clock per recording: when each frame is, and which tick of the working rate it falls on.

Frames count the pictures that a stream decodes to. Ticks are even steps of time, which methods
count in. They are the same numbers unless frames were dropped, or the working rate is another.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mfhodg.datasets._identity import array_digest
from mfhodg.datasets.clips import Clip, NamedFrames, name_of
from mfhodg.datasets.frames._clock import nominal_rate
from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.datasets.motion._view_params import ViewParams
from mfhodg.errors import bad_input

ASSUMED_FPS = 30.0  # for frames that come without a rate
MAX_GAP_TICKS = 300  # a longer pause in a recording costs no more than this
TICK_LEAD = 0.25  # a frame that comes this much early still counts for its tick
JITTER_FRAMES = 0.05  # of containers that round times to milliseconds
ROUNDED_SECONDS = 0.05  # bounds in seconds are often typed with one decimal
ALIKE_RATES = 0.05  # people vary more than this, so a stream is left at its own rate
Span = tuple[int, int]  # the end is exclusive


def tick_of(position: Any) -> Any:
    """The tick of a frame at `position`, which is a time in ticks."""
    return np.floor(position + TICK_LEAD).astype(np.int64)


def ticks_per_frame(fps: float, working_fps: float) -> float:
    """For frames that come at `fps`. A working rate of 0 is none."""
    if not working_fps or math.isclose(fps, working_fps, rel_tol=ALIKE_RATES):
        return 1.0
    return working_fps / fps


def along(x: Any, xs: np.ndarray, ys: np.ndarray) -> Any:
    """Like `numpy.interp`, but the line goes on past both ends."""
    before = np.minimum(x - xs[0], 0) * (ys[1] - ys[0]) / (xs[1] - xs[0])
    after = np.maximum(x - xs[-1], 0) * (ys[-1] - ys[-2]) / (xs[-1] - xs[-2])
    return np.interp(x, xs, ys) + before + after


@dataclass(frozen=True, eq=False)
class Pace:
    """One stream in time. Both arrays are (frames + 1,): each frame's start, then the last's end.

    Attributes:
        edges_s: On the recording's clock.
        positions: In ticks from the first frame.
        fps: Ticks a second.
    """

    edges_s: np.ndarray
    positions: np.ndarray
    fps: float

    @classmethod
    def even(cls, frames: int, fps: float, start_s: float = 0.0) -> "Pace":
        positions = np.arange(frames + 1.0)
        return cls(start_s + positions / fps, positions, fps)

    @classmethod
    def of(cls, info: StreamInfo, fps: float = ASSUMED_FPS) -> "Pace":
        """The stream at its own rate, with a tick for each frame that it dropped. A stream
        without times runs at `fps`."""
        if info.times_s is None or not info.fps:
            return cls.even(info.frames, fps)
        edges = np.append(info.times_s, info.times_s[-1] + 1 / info.fps)
        return cls(edges, _own_positions(edges, info.fps), info.fps)

    def at(self, fps: float) -> "Pace":
        """The same stream at the working rate `fps`; 0 keeps its own."""
        step = ticks_per_frame(self.fps, fps)
        return self if step == 1 else Pace(self.edges_s, self.positions * step, fps)

    @property
    def frames(self) -> int:
        return len(self.edges_s) - 1

    @cached_property
    def digest(self) -> str:
        """Stands for its ticks in cache keys."""
        return f"{self.fps} {array_digest(self.positions)}"

    def frame_at(self, seconds: Any) -> Any:
        """Fractional, and outside 0 to `frames` for times outside the stream."""
        return along(seconds, self.edges_s, np.arange(self.frames + 1))

    def tick_at(self, seconds: Any) -> Any:
        return along(seconds, self.edges_s, self.positions)

    def seconds_at(self, tick: Any) -> Any:
        return along(tick, self.positions, self.edges_s)

    def ticks_of(self, frames: Span) -> Span:
        start, end = tick_of(self.positions[list(frames)]).tolist()
        return start, max(end, start + 1)


def _own_positions(edges_s: np.ndarray, fps: float) -> np.ndarray:
    """Whole ticks, so that jitter is no motion. A frame that comes late, and is followed at once
    by the next, is no gap."""
    frames = np.arange(len(edges_s))
    behind = (edges_s - edges_s[0]) * fps - frames
    lasting = np.minimum(behind, np.append(behind[1:], behind[-1]))
    gaps = np.diff(lasting).round().clip(0, MAX_GAP_TICKS)
    return frames + np.append(0, gaps.cumsum())


class Clock:
    """The `paces` of a recording's RGB and depth, on one clock. Bounds count in its `base`.

    `rates_known` says whether its seconds are more than an assumption. `stated` has the streams
    whose rate is known from the streams that are `read`: one that is only looked at, to count
    frames in, must not change what a model sees.
    """

    def __init__(
        self, clip: Clip, infos: Mapping[str, StreamInfo], view: ViewParams, read: Collection[str]
    ) -> None:
        infos = _with_times(clip, infos)
        self.base = "rgb" if "rgb" in infos else "depth"
        timed = [stream for stream, info in infos.items() if info.times_s is not None]
        leader = self.base if self.base in timed or not timed else timed[0]
        self.rates_known = bool(timed or clip.fps)
        self.stated = set(infos if clip.fps or set(timed) & set(read) else timed)
        assumed_fps = view.fps(leader) or view.fps("depth") or ASSUMED_FPS
        self.paces = {leader: Pace.of(infos[leader], clip.fps or assumed_fps)}
        for stream in infos.keys() - {leader}:
            if stream in timed:
                self.paces[stream] = _beside(clip, infos[leader], infos[stream])
            elif clip.fps and timed and not isinstance(clip.depth, NamedFrames):
                self.paces[stream] = Pace.even(infos[stream].frames, clip.fps)
            else:
                self.paces[stream] = _following(clip, self.paces[leader], infos[stream].frames)

    def bounds(self, clip: Clip) -> Span:
        """The clip in frames of the base stream, checked against it."""
        pace = self.paces[self.base]
        frames = clip.start_frame, clip.end_frame or pace.frames
        if frames[0] >= pace.frames or frames[1] > pace.frames:
            wanted = (
                f"frames {frames[0]} to {frames[1]}" if clip.end_frame else f"frame {frames[0]}"
            )
            raise _too_short(clip, self.base, f"{pace.frames} frames, too few for {wanted}")
        timed = [self._timed_bounds(clip, *seconds) for seconds in _seconds_of(clip)]
        given = [frames] * clip.has_frames + [span for span in timed if span]
        return given[0] if given else frames

    def _timed_bounds(self, clip: Clip, start_s: float | None, end_s: float | None) -> Span | None:
        """Bounds in seconds as frames; None if they only repeat the clip's bounds in frames."""
        pace = self.paces[self.base]
        if clip.has_frames:
            self._check_agreement(clip, start_s, end_s)
            if clip.end_frame or end_s is None:
                return None
        if not self.rates_known:
            cause = "its bounds are times, but its frames carry none"
            raise bad_input(clip, cause, "Give its rate as fps, or the bounds as frames")
        length_s = pace.edges_s[-1]
        slack_s = 1 / pace.fps + ROUNDED_SECONDS
        start_s = start_s or 0.0
        end_s = length_s if end_s is None else end_s
        if start_s >= length_s or not pace.edges_s[0] < end_s <= length_s + slack_s:
            runs = f"frames from {pace.edges_s[0]:.2f} to {length_s:.2f} s"
            raise _too_short(clip, self.base, f"{runs}, not from {start_s:g} to {end_s:g} s")
        start, end = np.rint(pace.frame_at(np.array([start_s, end_s]))).astype(int).tolist()
        start = min(max(start, 0), pace.frames - 1)
        return start, min(max(end, start + 1), pace.frames)

    def _check_agreement(self, clip: Clip, start_s: float | None, end_s: float | None) -> None:
        pace = self.paces[self.base]
        pairs = [(clip.start_frame or None, start_s), (clip.end_frame, end_s)]
        if clip.end_frame:
            pairs[0] = (clip.start_frame, start_s)
        both = [(f, s) for f, s in pairs if f is not None and s is not None]
        if both and both[-1][1] and not self.rates_known:
            pace = Pace.even(pace.frames, both[-1][0] / both[-1][1])  # the rate that they imply
        for frame, seconds in both:
            near = abs(pace.edges_s[frame] - seconds) <= ROUNDED_SECONDS
            if not near and abs(pace.frame_at(seconds) - frame) > 1 + JITTER_FRAMES:
                cause = f"frame {frame} is at {pace.edges_s[frame]:.3f} s, not at {seconds:g} s"
                raise bad_input(clip, cause, "Correct the frames or the seconds, or give only one")

    def seconds(self, bounds: Span) -> tuple[float, float]:
        """When frames of the base stream start and end."""
        start_s, end_s = self.paces[self.base].edges_s[list(bounds)].tolist()
        return start_s, end_s

    def frames_in(self, stream: str, clip: Clip, bounds: Span) -> Span:
        """The frames of `stream` that go with `bounds`. A whole clip has all of each stream."""
        pace = self.paces[stream]
        if stream == self.base:
            return bounds
        if not clip.is_cut:
            return 0, pace.frames
        first, last = pace.frame_at(np.array(self.seconds(bounds))).tolist()
        start = max(math.floor(first + JITTER_FRAMES), 0)
        open_ended = clip.end_frame is clip.end_s is clip.end_us is None
        end = pace.frames if open_ended else round(last)
        if start >= pace.frames or last <= 0 or end > pace.frames + 2 + pace.frames // 50:
            raise _too_short(
                clip, stream, f"{pace.frames} frames, too few for frames {start} to {end}"
            )
        return start, min(max(end, start + 1), pace.frames)


def _with_times(clip: Clip, infos: Mapping[str, StreamInfo]) -> Mapping[str, StreamInfo]:
    """With the times that the clip states, for each stream of as many frames."""
    if clip.times_s is None:
        return infos
    times = np.asarray(clip.times_s)
    matching = [stream for stream, info in infos.items() if info.frames == len(times)]
    if not matching:
        frames = " and ".join(str(info.frames) for info in infos.values())
        cause = f"it has {len(times)} times_s for {frames} frames"
        raise bad_input(clip, cause, "Give one time for each frame of the whole recording")
    times = times - times[0]
    fps = nominal_rate(times) or ASSUMED_FPS
    timed = {s: replace(infos[s], times_s=times, fps=fps, epoch_s=None) for s in matching}
    return {**infos, **timed}


def _seconds_of(clip: Clip) -> list[tuple[float | None, float | None]]:
    """The clip's bounds in time. Microseconds belong to its events, if it has any."""
    found = [(clip.start_s, clip.end_s)]
    if clip.events is None:
        start_s, end_s = (None if us is None else us / 1e6 for us in (clip.start_us, clip.end_us))
        found.append((start_s, end_s))
    return [pair for pair in found if pair != (None, None)]


def _beside(clip: Clip, leader: StreamInfo, info: StreamInfo) -> Pace:
    """A stream with times of its own. Unless both have an epoch, the two start together."""
    pace = Pace.of(info)
    if leader.epoch_s is None or info.epoch_s is None:
        return pace
    edges = pace.edges_s + (info.epoch_s - leader.epoch_s)
    others = Pace.of(leader).edges_s
    if edges[0] >= others[-1] or edges[-1] <= others[0]:
        cause = (
            f"by their times, its RGB and depth start {abs(edges[0]):,.1f} s apart and never meet"
        )
        raise bad_input(clip, cause, "Give streams of one take, or number the frames from 0")
    return Pace(edges, pace.positions, pace.fps)


def _following(clip: Clip, leader: Pace, frames: int) -> Pace:
    """A stream without times: frame for frame with the other, or else stretched to its length."""
    if frames == leader.frames:
        return leader
    if isinstance(clip.depth, NamedFrames):
        counted = np.arange(leader.frames + 1)
        edges = along(np.arange(frames + 1), counted, leader.edges_s)
        return Pace(edges, along(np.arange(frames + 1), counted, leader.positions), leader.fps)
    length_s = leader.edges_s[-1] - leader.edges_s[0]
    return Pace.even(frames, frames / length_s, leader.edges_s[0])


def _too_short(clip: Clip, stream: str, what: str) -> Exception:
    name = name_of(clip.sources[stream])
    return bad_input(name, f"it has {what}", "Correct the labels, or copy it again")
