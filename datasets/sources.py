"""One way to read a stream's pictures, whatever it is stored as."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mfhodg.datasets.arrays import ARRAY_SUFFIXES, load_array, probe_array, probe_array_file
from mfhodg.datasets.clips import NamedFrames, Source, name_of
from mfhodg.datasets.images import frame_names, image_reader
from mfhodg.datasets.pictures import Picture, StreamInfo, depth_of, luma_of, size_change
from mfhodg.datasets.video import probe_video, read_video
from mfhodg.errors import bad_input

Images = tuple[int, Callable[[int], np.ndarray | None]]  # their count, and each by its index


def existing(source: Any) -> Path:
    """The source as a path to something that can be read."""
    try:
        path = Path(source)
    except TypeError as error:
        cause = "it is no recording"
        raise bad_input(type(source).__name__, cause, "Give a path or an array") from error
    if not (path.is_file() or path.is_dir()):
        raise bad_input(path, "there is no such file or folder", "Check the path")
    if path.is_file() and path.stat().st_size == 0:
        raise bad_input(path, "the file is empty", "Copy or record it again")
    return path


def is_video(source: Source) -> bool:
    if isinstance(source, np.ndarray | NamedFrames):
        return False
    path = existing(source)
    return path.is_file() and path.suffix.lower() not in (*ARRAY_SUFFIXES, ".zip")


def probe(source: Source, depth: bool) -> StreamInfo:
    """The stream's length and size, after the checks that are quick."""
    if isinstance(source, np.ndarray):
        return probe_array(name_of(source), source.shape)
    if not isinstance(source, NamedFrames):
        if is_video(source):
            info = probe_video(Path(source))
            if depth:
                next(read_video(Path(source), True, lambda _: True))  # refuses colour
            return info
        if Path(source).is_file() and Path(source).suffix.lower() in ARRAY_SUFFIXES:
            return probe_array_file(Path(source))
    with _images(source, depth) as (count, image_at):
        first = next((i for i in map(image_at, range(count)) if i is not None), None)
    if first is None:
        raise bad_input(source, "none of its frames is there", "Check the folder")
    if depth:
        depth_of(source, first)
    return StreamInfo(count, first.shape[1], first.shape[0])


def read_pictures(
    source: Source, depth: bool, wanted: Callable[[int], bool] = lambda _: True
) -> Generator[tuple[int, Picture]]:
    """The index and picture of each wanted frame. Only a video has to decode the others."""
    if not isinstance(source, np.ndarray | NamedFrames) and is_video(source):
        yield from read_video(Path(source), depth, wanted)
        return
    name, shape = name_of(source), None
    with _images(source, depth) as (count, image_at):
        for index in filter(wanted, range(count)):
            if (image := image_at(index)) is None:
                yield index, Picture(None)
                continue
            shape = shape or image.shape[:2]
            if image.shape[:2] != shape:
                raise size_change(name, index, shape, image.shape)
            yield index, Picture(depth_of(name, image) if depth else luma_of(name, image))


@contextmanager
def _images(source: Source, depth: bool) -> Iterator[Images]:
    if isinstance(source, np.ndarray):
        yield probe_array(name_of(source), source.shape).frames, source.__getitem__
        return
    home = existing(source.home if isinstance(source, NamedFrames) else source)
    if home.is_file() and home.suffix.lower() == ".npy":
        # A map of its own for each frame, so that pages once read do not pile up in memory.
        yield probe_array_file(home).frames, lambda index: np.array(load_array(home)[index])
    elif home.is_file() and home.suffix.lower() == ".mat":
        count, frames = probe_array_file(home).frames, load_array(home)
        fast = frames.dtype in (np.uint8, np.uint16, np.float32, np.float64)
        yield count, lambda index: cv2.transpose(frames[index].T) if fast else frames[index]
    else:
        names: Sequence[str | None]
        names = source.names if isinstance(source, NamedFrames) else frame_names(home)
        with image_reader(home, depth) as read:
            yield len(names), lambda index: read(name) if (name := names[index]) else None
