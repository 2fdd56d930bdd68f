"""What a loader returns: clips, with their labels, subjects and folds."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path

import numpy as np

from mfhodg.errors import bad_input

BACKGROUND = "background"  # the label of whatever is no action
TRAIN_ONLY = -1
STREAMS = ("rgb", "depth", "events", "features")
NUMBERS = {
    **dict.fromkeys(("start_frame", "end_frame", "start_us", "end_us"), int),
    **dict.fromkeys(("start_s", "end_s", "fps"), float),
}
MIN_FPS = 0.01
MAX_FPS = 100_000


@dataclass(frozen=True)
class NamedFrames:
    """Depth images in a folder or zip archive, one name per RGB frame; None is a dropped frame."""

    home: Path
    names: tuple[str | None, ...] = field(repr=False)

    def __str__(self) -> str:
        return str(self.home)


@dataclass(frozen=True)
class Joined:
    """Streams of one size, played one after the other."""

    parts: tuple["Source", ...]

    def __str__(self) -> str:
        return f"{len(self.parts)} joined clips, from {name_of(self.parts[0])}"


Source = str | os.PathLike[str] | np.ndarray | NamedFrames | Joined


@dataclass(frozen=True, eq=False)
class Clip:
    """A recording, or a stretch of one. Each stream is a path or an array.

    Args:
        rgb: Colour or grey frames.
        depth: Depth frames. A file that holds both streams is named twice.
        events: An event camera's recording.
        start_frame: The first frame, from 0, of the RGB stream or else of the depth stream.
        end_frame: The frame after the last.
        start_us: The start in microseconds; for events, on the clock of their file.
        end_us: The end on the same clock, exclusive.
        start_s: The start in seconds, as a player counts; for events, from the first one.
        end_s: The end on the same clock, exclusive.
        fps: The rate of frames that carry no times, such as an array's.
        features: The clip's own vector (D,) or local vectors (n, D), for `desc="features"`.
        times_s: When each frame of the whole recording was taken, in rising seconds from any
            start. It holds for each stream of that many frames, in place of any rate or times.
    """

    rgb: Source | None = None
    depth: Source | None = None
    events: Source | None = None
    start_frame: int = 0
    end_frame: int | None = None
    start_us: int | None = None
    end_us: int | None = None
    start_s: float | None = None
    end_s: float | None = None
    fps: float | None = None
    features: Source | None = None
    times_s: Sequence[float] | np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.sources:
            raise bad_input("Clip", "it has no stream", "Give rgb, depth or events")
        for name, kind in NUMBERS.items():
            object.__setattr__(self, name, self._number(name, kind))
        object.__setattr__(self, "start_frame", self.start_frame or 0)
        self._check_order("frame", earliest=0)
        self._check_order("s", earliest=0)
        self._check_order("us", earliest=-math.inf)
        if self.fps is not None and not MIN_FPS <= self.fps <= MAX_FPS:
            cause = f"{self.fps} is no frame rate"
            raise bad_input(self, cause, f"Give fps from {MIN_FPS} to {MAX_FPS:,}")
        if self.times_s is not None:
            object.__setattr__(self, "times_s", self._checked_times())

    def _checked_times(self) -> np.ndarray:
        times = np.asarray(self.times_s)
        remedy = "Give one number of seconds for each frame, each later than the one before"
        if times.ndim != 1 or times.dtype.kind not in "uif" or not np.isfinite(times).all():
            raise bad_input(self, "its times_s are not a list of numbers", remedy)
        times = times.astype(float, copy=False)
        if (np.diff(times) <= 0).any():
            raise bad_input(self, "its times_s do not rise", remedy)
        return times

    def _number(self, name: str, kind: type) -> float | None:
        """A field as `kind`. Tables give whole numbers as floats, and empty cells as NaN."""
        value = getattr(self, name)
        if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
            return None
        if isinstance(value, Real) and math.isfinite(value) and kind(value) == value:
            return kind(value)
        remedy = "Give a whole number" if kind is int else "Give a number"
        raise bad_input(self, f"its {name} is {value!r}", remedy)

    def _check_order(self, unit: str, *, earliest: float) -> None:
        start = getattr(self, f"start_{unit}")
        end = getattr(self, f"end_{unit}")
        start = earliest if start is None else start
        if start < earliest or (end is not None and end <= start):
            cause = f"{unit}s {start} to {end}" if unit == "frame" else f"{start} to {end} {unit}"
            remedy = f"Give 0 <= start_{unit} < end_{unit}"
            raise bad_input(self, f"{cause} are no stretch of a recording", remedy)

    @property
    def sources(self) -> dict[str, Source]:
        """The streams that it has, by name."""
        named = {stream: getattr(self, stream) for stream in STREAMS}
        return {stream: source for stream, source in named.items() if source is not None}

    @property
    def has_frames(self) -> bool:
        """Whether it has bounds in frames."""
        return self.start_frame > 0 or self.end_frame is not None

    @property
    def is_cut(self) -> bool:
        """Whether it has bounds in any unit."""
        times = (self.start_s, self.end_s, self.start_us, self.end_us)
        return self.has_frames or any(time is not None for time in times)

    def whole(self) -> "Clip":
        """The recording that it is cut from."""
        return Clip(fps=self.fps, times_s=self.times_s, **self.sources)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return name_of(next(iter(self.sources.values())))


def name_of(source: Source) -> str:
    """How messages refer to a stream."""
    return f"array of shape {source.shape}" if isinstance(source, np.ndarray) else str(source)


@dataclass(frozen=True)
class Example:
    """A labelled clip, and the part that it plays.

    Args:
        name: What tables call it.
        clip: The recording, or the stretch of one.
        label: Its class.
        group: Its subject, who never crosses a fold; "" if that is unknown.
        fold: It is tested in this fold, from 0, and trained on in all the others.
        sides: In place of `fold`, its side in each of the dataset's `splits`: "train", "val",
            "test", or "" where that split leaves it out.
    """

    name: str
    clip: Clip
    label: str
    group: str = ""
    fold: int = TRAIN_ONLY
    sides: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset:
    """Examples under one protocol.

    Args:
        name: What tables call it.
        protocol: How it is split, in a few words.
        examples: Its labelled clips.
        mirrored: The label of each label's left-right mirror image, where that is known.
        notes: Sentences to show beside the figures, such as what was not used.
        splits: The names of its given splits, which are scored apart and averaged. Without
            any, the examples' folds apply.
        official: Whether the protocol is a published one. That runs as defined, and any overlap
            between its sides is stated; in other data an overlap is refused.
        label_files: The files that the labels were read from, which no output may replace.
    """

    name: str
    protocol: str
    examples: list[Example]
    mirrored: dict[str, str] | None = None
    notes: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()
    official: bool = True
    label_files: tuple[Path, ...] = ()
