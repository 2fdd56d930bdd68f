"""One way to read a stream's pictures, whatever it is stored as."""

import json
import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from mfhodg.datasets._text import find_header
from mfhodg.datasets.clips import Joined, NamedFrames, Source
from mfhodg.datasets.events._columns import names_events
from mfhodg.datasets.events._recording import EVENT_SUFFIXES
from mfhodg.datasets.frames._array_files import MatReader, NpyReader, NpzReader
from mfhodg.datasets.frames._arrays import MemoryReader
from mfhodg.datasets.frames._bags import BAG_SUFFIXES, BagReader, is_bag_folder
from mfhodg.datasets.frames._folders import FolderReader, NamedFramesReader
from mfhodg.datasets.frames._images import IMAGE_SUFFIXES, TIFF_SUFFIXES, TiffReader
from mfhodg.datasets.frames._pictures import Picture, StreamInfo
from mfhodg.datasets.frames._reader import (
    Address,
    Reader,
    Track,
    Wanted,
    every,
    main_tracks,
    named_track,
)
from mfhodg.datasets.frames._video import VIDEO_SUFFIXES, VideoReader
from mfhodg.errors import InputError, bad_input

STREAMS = ("rgb", "depth", "events")
# The reader of each suffix. FFmpeg is tried on any other file.
READERS: dict[str, Callable[[Address], Reader]] = {
    ".npy": NpyReader,
    ".npz": NpzReader,
    ".mat": MatReader,
    ".zip": FolderReader,
    **dict.fromkeys(TIFF_SUFFIXES, TiffReader),
    **dict.fromkeys(BAG_SUFFIXES, BagReader),
}
# What a file is taken for when it cannot be read, so that it is refused and not passed over.
LIKELY_STREAMS = {
    **dict.fromkeys([*VIDEO_SUFFIXES, *BAG_SUFFIXES, *TIFF_SUFFIXES, ".zip", ".npy"], "rgb"),
    **dict.fromkeys([".mat", ".npz"], "depth"),
}
DOCUMENT_SUFFIXES = (".txt", ".md", ".pdf", ".json", ".xml", ".srt", ".log", ".ini", ".db", ".py")
TABLE_HEAD_BYTES = 2**16
BARE_EVENT = re.compile(r"(-?[\d.]+[,; \t]+){3}-?[\d.]+\r?\n")


def _address_of(source: Any) -> Address:
    """A name that exists is taken whole. Otherwise a `#` may set off a track."""
    try:
        path = Path(source)
    except TypeError as error:
        cause = "it is no recording"
        raise bad_input(type(source).__name__, cause, "Give a path or an array") from error
    text = str(path)
    at = len(text)
    while at > 0:
        if os.path.exists(text[:at]):
            return Address(Path(text[:at]), text[at + 1 :])
        at = text.rfind("#", 0, at)
    return Address(path)


def file_of(source: str | os.PathLike[str]) -> Path:
    """The file or folder itself, without the `#track` that may follow its name."""
    return _address_of(source).path


def existing(source: Any) -> Path:
    """The source as a path, with any `#track`, to something that can be read."""
    path = file_of(source)
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise bad_input(path, "there is no such file or folder", "Check the path")
    if not os.access(path, os.R_OK):
        raise bad_input(path, "it may not be read", "Check its permissions")
    if path.is_file() and path.stat().st_size == 0:
        raise bad_input(path, "the file is empty", "Copy or record it again")
    return Path(source)


def _reader_of(source: Source) -> Reader:
    if isinstance(source, np.ndarray):
        return MemoryReader(source)
    if isinstance(source, Joined):
        return _JoinedReader(source)
    if isinstance(source, NamedFrames):
        existing(source.home)
        return NamedFramesReader(source)
    address = _address_of(existing(source))
    if address.path.is_dir():
        return BagReader(address) if is_bag_folder(address.path) else FolderReader(address)
    return READERS.get(address.path.suffix.lower(), VideoReader)(address)


def probe(source: Source, *, depth: bool) -> StreamInfo:
    """The length, size and times of the source's depth or RGB, after the checks that are quick."""
    return _reader_of(source).probe(depth=depth)


def read_pictures(
    source: Source, *, depth: bool, wanted: Wanted = every, first: int = 0
) -> Generator[tuple[int, Picture]]:
    """The index and picture of each wanted frame from `first` on.

    Only a video has to decode the others, and it starts at the key frame before `first`.
    """
    yield from _reader_of(source).pictures(depth=depth, wanted=wanted, first=first)


def read_images(source: Source, *, depth: bool) -> Iterator[np.ndarray]:
    """The pixels of every frame that was not dropped."""
    return (p.pixels for _, p in read_pictures(source, depth=depth) if p.pixels is not None)


def tracks_in(source: Source) -> list[Track]:
    """Every track of the source, or the one that its `#` names."""
    if not isinstance(source, str | os.PathLike):
        return _reader_of(source).tracks()
    address = _address_of(existing(source))
    suffix = address.path.suffix.lower() if address.path.is_file() else ""
    if suffix not in READERS and suffix in (*IMAGE_SUFFIXES, *DOCUMENT_SUFFIXES):
        return []
    if suffix not in READERS and suffix in EVENT_SUFFIXES:
        is_stray = suffix == ".csv" and not _is_event_table(address.path)
        return [] if is_stray else [Track("events", "events")]
    tracks = _reader_of(source).tracks()
    if not tracks and suffix in (*VIDEO_SUFFIXES, *BAG_SUFFIXES):
        raise bad_input(address, "it holds no pictures", "Give a recording of frames")
    return [named_track(address, tracks)] if address.track else tracks


def _is_event_table(path: Path) -> bool:
    """Whether a CSV names the columns of events, or is bare numbers that may be such columns."""
    with path.open("rb") as file:
        head = file.read(TABLE_HEAD_BYTES)
    text = head.decode(json.detect_encoding(head), errors="replace")
    lines = [line.lstrip("# ") for line in text.splitlines()]
    return bool(BARE_EVENT.match(text) or find_header(lines, names_events))


def streams_in(source: Source) -> tuple[str, ...]:
    """Which of "rgb", "depth" and "events" the source holds; none if it is no recording.

    Frames of one channel and more than 8 bits are depth. A damaged file is judged by its suffix,
    and left to fail when it is probed.
    """
    try:
        tracks = main_tracks(tracks_in(source))
    except InputError:
        return _likely_streams(source)
    return tuple(stream for stream in STREAMS if any(t.stream == stream for t in tracks))


def _likely_streams(source: Source) -> tuple[str, ...]:
    if not isinstance(source, str | os.PathLike):
        return ("depth",) if isinstance(source, NamedFrames) else ()
    address = _address_of(source)
    suffix = address.path.suffix.lower()
    if suffix in LIKELY_STREAMS:
        return (LIKELY_STREAMS[suffix],)
    if address.track or os.path.isdir(address.path):
        return ("rgb",)
    return ("events",) if suffix in EVENT_SUFFIXES and suffix != ".csv" else ()


class _JoinedReader(Reader):
    """Sources of one size, played one after the other, without a clock."""

    def __init__(self, source: Joined) -> None:
        self._source = source

    def tracks(self) -> list[Track]:
        return tracks_in(self._source.parts[0])

    def probe(self, *, depth: bool) -> StreamInfo:
        parts = [probe(part, depth=depth) for part in self._source.parts]
        if len({part.shape for part in parts}) > 1:
            raise bad_input(self._source, "they differ in size", "Scale them to one size")
        return StreamInfo(sum(part.frames for part in parts), parts[0].width, parts[0].height)

    def pictures(
        self, *, depth: bool, wanted: Wanted, first: int
    ) -> Generator[tuple[int, Picture]]:
        start = 0
        for part in self._source.parts:
            frames = probe(part, depth=depth).frames
            if start + frames > first:
                with closing(
                    read_pictures(part, depth=depth, first=max(first - start, 0))
                ) as pairs:
                    for number, picture in pairs:
                        if wanted(start + number):
                            yield start + number, picture
            start += frames
