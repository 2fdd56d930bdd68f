"""Recordings kept as one file a frame, in a folder or a zip archive."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from mfhodg.datasets.clips import NamedFrames
from mfhodg.datasets.frames._array_files import npy_header, reading
from mfhodg.datasets.frames._arrays import CHANNELS
from mfhodg.datasets.frames._images import (
    IMAGE_SUFFIXES,
    decode_colour,
    decode_image,
    header_of,
    is_byte_swapped,
    is_deep,
    is_stack,
)
from mfhodg.datasets.frames._names import Series, series_in
from mfhodg.datasets.frames._pictures import MAX_SIDE_PX, StreamInfo, stream_of_frame
from mfhodg.datasets.frames._reader import (
    SIDE_CHANNEL,
    Address,
    Frame,
    ImageReader,
    Track,
    Wanted,
    choose_track,
    listed,
    say_once,
)
from mfhodg.errors import InputError, bad_input

FRAME_SUFFIXES = (*IMAGE_SUFFIXES, ".npy")
MAX_IMAGE_BYTES = 8 * MAX_SIDE_PX**2
HEADER_BYTES = 2**16  # of a .npy
ReadBytes = Callable[[str, int], bytes]  # up to so many bytes of the file with that name


def _file_names(home: Path) -> list[str]:
    """The files in a folder or archive that are not hidden, in no order."""
    if home.is_dir():
        names = os.listdir(home)
    else:
        with _archive(home) as archive:
            names = archive.namelist()
    return [name for name in names if "/." not in f"/{name}" and not name.endswith("/")]


def image_names(home: Path) -> list[str]:
    """The files in a folder or archive that may be frames, in no order."""
    return [name for name in _file_names(home) if name.lower().endswith(FRAME_SUFFIXES)]


@contextmanager
def _archive(home: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(home) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise bad_input(home, f"the archive is damaged ({error})", "Copy it again") from error


@contextmanager
def _opened(home: Path) -> Iterator[ReadBytes]:
    if home.is_dir():
        yield partial(_read_file, home)
        return
    with _archive(home) as archive:
        yield lambda name, limit: archive.open(name).read(limit)


def _read_file(home: Path, name: str, limit: int) -> bytes:
    try:
        with (home / name).open("rb") as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size))
    except OSError as error:
        cause = f"the frame cannot be read ({error.strerror})"
        raise bad_input(home / name, cause, "Replace or remove it") from error


def _is_array(name: str) -> bool:
    return name.lower().endswith(".npy")


def _frames(
    home: Path, names: Sequence[str | None], numbers: Iterator[int], *, depth: bool
) -> Generator[Frame]:
    """The frames with these numbers. A name of None is a dropped frame."""
    with _opened(home) as read:
        swapped = depth and _are_swapped(home, names, read)
        for number in numbers:
            name = names[number]
            if name is None:
                yield Frame(number, None)
                continue
            data = read(name, MAX_IMAGE_BYTES)
            image = _decode(home / name, data, depth=depth)
            has_colour = not depth and not _is_array(name)
            colour = partial(decode_colour, home / name, data) if has_colour else None
            yield Frame(number, image.byteswap() if swapped else image, colour)


def _decode(path: Path, data: bytes, *, depth: bool) -> np.ndarray:
    if not _is_array(path.name):
        return decode_image(path, data, depth=depth)
    with reading(path):
        image = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if not _is_frame(image.shape):
        cause = f"its shape {image.shape} is no single picture"
        raise bad_input(path, cause, "Save each frame as (H, W) or (H, W, 3)")
    return image


def _is_frame(shape: tuple[int, ...]) -> bool:
    """Whether an array is one picture, and neither a recording nor a table of events."""
    channels = shape[2] if len(shape) == 3 else 1
    return len(shape) in (2, 3) and min(shape[:2]) > max(CHANNELS) and channels in CHANNELS


def _are_swapped(home: Path, names: Sequence[str | None], read: ReadBytes) -> bool:
    """Whether these are 16-bit PGM in the wrong byte order, by the first that is not blank."""
    for name in filter(None, names):
        if not name.lower().endswith(".pgm"):
            return False
        image = decode_image(home / name, read(name, MAX_IMAGE_BYTES), depth=True)
        if image.any():
            return image.dtype == np.uint16 and is_byte_swapped(image)
    return False


class FolderReader(ImageReader):
    """Numbered images or `.npy` frames. Each series of names is a track."""

    def __init__(self, address: Address) -> None:
        self.name = self._address = address

    @cached_property
    def _series(self) -> dict[Track, Series]:
        """A series of no more than half the longest one's length is spare, as previews are."""
        found: dict[Track, Series] = {}
        longest = 0
        with _opened(self._address.path) as read:
            for series in series_in(image_names(self._address.path)):
                stream = self._stream_of(series.names, read)
                if stream is None:
                    continue
                longest = longest or len(series.names)
                spare = 2 * len(series.names) <= longest
                spare |= bool(SIDE_CHANNEL.search(series.pattern))
                found[Track(series.pattern, stream, spare=spare)] = series
        return found

    def _stream_of(self, names: list[str], read: ReadBytes) -> str | None:
        """What the series is of, or None if its files are not frames."""
        path = self._address.path / names[0]
        try:
            if not _is_array(names[0]):
                header = header_of(path, read(names[0], MAX_IMAGE_BYTES))
                return None if is_stack(header) else ("depth" if is_deep(header) else "rgb")
            with reading(path):
                shape, _, dtype = npy_header(io.BytesIO(read(names[0], HEADER_BYTES)))
        except InputError:
            return "rgb"  # it is refused by name when it is read
        return stream_of_frame(shape, dtype) if _is_frame(shape) else None

    def tracks(self) -> list[Track]:
        return list(self._series)

    def _chosen(self, *, depth: bool) -> Series:
        if not self._series:
            remedy = "Name the frames like 1.png, 2.png"
            raise bad_input(self.name, "it holds no numbered images", remedy)
        series = self._series[choose_track(self._address, self.tracks(), depth=depth)]
        if series.twins:
            cause = f"{' and '.join(series.twins)} have the same number"
            raise bad_input(self.name, cause, "Remove or rename one")
        return series

    def probe(self, *, depth: bool) -> StreamInfo:
        series = self._chosen(depth=depth)
        info = self.info(len(series.names), depth=depth, times_s=series.times_s)
        self._name_strays(series)
        return replace(info, epoch_s=series.epoch_s)

    def _name_strays(self, chosen: Series) -> None:
        used = [chosen, *(series for track, series in self._series.items() if not track.spare)]
        strays = set(_file_names(self._address.path)).difference(*(s.names for s in used))
        if strays:
            say_once(f"{self.name}: left out, as no frames of it: {listed(sorted(strays))}")

    def frames(self, *, depth: bool, wanted: Wanted, first: int) -> Generator[Frame]:
        names = self._chosen(depth=depth).names
        numbers = filter(wanted, range(first, len(names)))
        return _frames(self._address.path, names, numbers, depth=depth)


class NamedFramesReader(ImageReader):
    """Depth images whose names and order a dataset gives."""

    def __init__(self, source: NamedFrames) -> None:
        self.name = self._source = source

    def tracks(self) -> list[Track]:
        return [Track("0", "depth")]

    def probe(self, *, depth: bool) -> StreamInfo:
        absent = set(filter(None, self._source.names)) - set(image_names(self._source.home))
        if absent:
            cause = f"{len(absent)} of its frames are missing, such as {min(absent)}"
            raise bad_input(self.name, cause, "Copy it again")
        return self.info(len(self._source.names), depth=depth)

    def frames(self, *, depth: bool, wanted: Wanted, first: int) -> Generator[Frame]:
        names = self._source.names
        numbers = filter(wanted, range(first, len(names)))
        return _frames(self._source.home, names, numbers, depth=depth)
