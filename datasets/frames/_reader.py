"""What every kind of source can do, and how one of its tracks is chosen."""

import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mfhodg.datasets.frames._clock import nominal_rate, rising
from mfhodg.datasets.frames._pictures import (
    Picture,
    StreamInfo,
    check_size,
    picture_of,
    size_change,
)
from mfhodg.errors import bad_input

Wanted = Callable[[int], bool]
MAX_LISTED = 12
LONE_FRAME_FPS = 30.0  # one time gives no rate
SIDE_CHANNEL = re.compile(r"(?<![a-z])(ir|infra(red)?|conf(idence)?|fisheye)(?![a-z])", re.I)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Track:
    """One series of pictures in a source: a video track, a topic, a variable or a set of names.

    Args:
        name: What follows the `#` to choose it.
        stream: "depth" if it is that for certain, "events", or else "rgb".
        title: A second name that chooses it.
        spare: Whether it is taken only when it is named or alone, as infrared is.
    """

    name: str
    stream: str
    title: str = ""
    spare: bool = False

    def __str__(self) -> str:
        return f"#{self.name} ({self.title})" if self.title else f"#{self.name}"


@dataclass(frozen=True)
class Address:
    """A file or folder, and the name of one of its tracks, or "" to leave that to the reader."""

    path: Path
    track: str = ""

    def __str__(self) -> str:
        return f"{self.path}#{self.track}" if self.track else str(self.path)


class Reader(ABC):
    """One kind of source."""

    @abstractmethod
    def tracks(self) -> list[Track]:
        """What it holds, from headers alone."""

    @abstractmethod
    def probe(self, *, depth: bool) -> StreamInfo:
        """The length, size and times of its depth or RGB track."""

    @abstractmethod
    def pictures(
        self, *, depth: bool, wanted: Wanted, first: int
    ) -> Generator[tuple[int, Picture]]:
        """The index and picture of each wanted frame from `first` on."""


class Frame(NamedTuple):
    """An image as it is stored, or None if it was dropped.

    `colour` gives its RGB picture, where only the luma has been decoded.
    """

    number: int
    image: np.ndarray | None
    colour: Callable[[], np.ndarray] | None = None


class ImageReader(Reader):
    """A source whose frames are each stored whole. `name` is how messages refer to it."""

    name: object

    @abstractmethod
    def frames(self, *, depth: bool, wanted: Wanted, first: int) -> Generator[Frame]:
        """Each wanted frame from `first` on."""

    def pictures(
        self, *, depth: bool, wanted: Wanted, first: int
    ) -> Generator[tuple[int, Picture]]:
        model = None
        with closing(self.frames(depth=depth, wanted=wanted, first=first)) as frames:
            for index, image, colour in frames:
                if image is None:
                    yield index, Picture(None)
                    continue
                model = image if model is None else model
                self._check_alike(index, model, image)
                picture = picture_of(self.name, image, depth=depth)
                picture.colour = colour or picture.colour
                yield index, picture

    def info(self, count: int, *, depth: bool, times_s: np.ndarray | None = None) -> StreamInfo:
        """The info of `count` frames at these sorted times, after a look at the first."""
        with closing(self.frames(depth=depth, wanted=every, first=0)) as frames:
            image = next((frame.image for frame in frames if frame.image is not None), None)
        if image is None:
            raise bad_input(self.name, "none of its frames is there", "Check the recording")
        picture_of(self.name, image, depth=depth)
        height, width = image.shape[:2]
        check_size(self.name, width, height)
        fps = None if times_s is None else nominal_rate(times_s)
        if times_s is None or (fps is None and count > 1):
            return StreamInfo(count, width, height)
        fps = fps or LONE_FRAME_FPS
        return StreamInfo(count, width, height, fps, rising(times_s, fps))

    def _check_alike(self, index: int, model: np.ndarray, image: np.ndarray) -> None:
        if image.shape[:2] != model.shape[:2]:
            raise size_change(self.name, index, model.shape, image.shape)
        if (image.dtype.kind, image.itemsize) != (model.dtype.kind, model.itemsize):
            cause = f"its pixels change from {model.dtype} to {image.dtype} at frame {index}"
            raise bad_input(self.name, cause, "Save every frame in one type and unit")


def every(_: int) -> bool:
    """Want every frame."""
    return True


def choose_track(address: Address, tracks: Sequence[Track], *, depth: bool) -> Track:
    """The track that is named, or else the only one that fits."""
    if address.track:
        return named_track(address, tracks)
    pictured = [track for track in tracks if track.stream != "events"]
    if not pictured:
        raise bad_input(address, "it holds no series of pictures", "Give a recording of frames")
    main = main_tracks(pictured)
    stream = "depth" if depth else "rgb"
    # Without one, the other stream's reader decides: 8-bit grey can be depth.
    fitting = [track for track in main if track.stream == stream] or main
    if len(fitting) > 1:
        cause = f"it holds several series that may be its {stream} stream: {listed(fitting)}"
        raise bad_input(address, cause, f"Choose one, as in {address.path.name}#{fitting[0].name}")
    return fitting[0]


def main_tracks(tracks: Sequence[Track]) -> list[Track]:
    """Those that are not spare, or all if every one is."""
    return [track for track in tracks if not track.spare] or list(tracks)


def named_track(address: Address, tracks: Sequence[Track]) -> Track:
    """The track that the address names, in any letter case if that leaves no doubt."""
    found = [track for track in tracks if track.name == address.track]
    wish = _plain(address.track)
    found = found or [track for track in tracks if wish in map(_plain, (track.name, track.title))]
    if len(found) != 1:
        cause = f"it has {len(found) or 'no'} tracks of that name"
        raise bad_input(address, cause, f"Choose among {listed(tracks) or 'other files'}")
    return found[0]


def _plain(name: str) -> str:
    return name.replace("\\", "/").removeprefix("/").lower()


def listed(things: Sequence[object]) -> str:
    """The first few, for a message."""
    text = ", ".join(map(str, things[:MAX_LISTED]))
    return f"{text} and {len(things) - MAX_LISTED} more" if len(things) > MAX_LISTED else text


def version_of(path: Path) -> tuple[int, ...]:
    """What tells a file from an earlier one of its name, for the keys of short-lived caches."""
    stat = path.stat()
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


@lru_cache(maxsize=4096)
def say_once(message: str) -> None:
    """Log a warning, however often its source is looked at."""
    log.warning("%s", message)
