"""What a loader returns: clips, with their labels, subjects and folds."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mfhodg.errors import bad_input

TRAIN_ONLY = -1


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
    """A recording, or a stretch of one, in up to three streams.

    Each stream is a path or an array. Frames count from 0 in the RGB stream (without one, in
    the depth stream) and `end_frame` is exclusive. Events are cut by `start_us` and `end_us`,
    on the clock of their file.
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

    def __post_init__(self) -> None:
        if self.rgb is None and self.depth is None and self.events is None:
            raise bad_input("Clip", "it has no stream", "Give rgb, depth or events")
        if self.start_frame < 0 or (
            self.end_frame is not None and self.end_frame <= self.start_frame
        ):
            raise bad_input(
                self,
                f"frames {self.start_frame} to {self.end_frame} are no stretch of a recording",
                "Give 0 <= start_frame < end_frame",
            )

    @property
    def is_cut(self) -> bool:
        return self.start_frame > 0 or self.end_frame is not None

    @property
    def bounds(self) -> tuple[int | None, ...]:
        return self.start_frame, self.end_frame, self.start_us, self.end_us

    def __str__(self) -> str:
        return name_of(next(s for s in (self.rgb, self.depth, self.events) if s is not None))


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
