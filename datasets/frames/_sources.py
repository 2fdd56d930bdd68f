"""One way to read a stream's pictures, whatever it is stored as."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mfhodg.datasets.clips import Clip, Joined, NamedFrames, Source, name_of
from mfhodg.datasets.events._recording import EVENT_SUFFIXES
from mfhodg.datasets.frames._arrays import ARRAY_SUFFIXES, load_array, probe_array, probe_array_file
from mfhodg.datasets.frames._images import IMAGE_SUFFIXES, frame_names, image_names, image_reader
from mfhodg.datasets.frames._pictures import Picture, StreamInfo, depth_of, picture_of, size_change
from mfhodg.datasets.frames._video import is_deep_grey, probe_video, read_video, video_times
from mfhodg.errors import InputError, bad_input

STRAY_SUFFIXES = {"", ".db", ".ini", ".log", ".py", ".srt", ".xml", ".json"}
STRAY_SUFFIXES |= {".txt", ".md", ".pdf", ".xlsx"}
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


def file_of(source: str | os.PathLike[str]) -> Path:
    """The file or folder itself, without the `#track` that may follow its name."""
    text = os.fspath(source)
    heads = [text[:at] for at, letter in enumerate(text) if letter == "#" and at]
    return Path(next(filter(os.path.exists, [text, *reversed(heads)]), text))


def streams_in(source: Source) -> tuple[str, ...]:
    """Which of "rgb", "depth" and "events" a path or array holds; none for a stray file."""
    if isinstance(source, NamedFrames):
        return ("depth",)
    if isinstance(source, Joined):
        return streams_in(source.parts[0])
    if isinstance(source, np.ndarray):
        if source.ndim < 3:
            return ("events",)
        return ("depth",) if source.itemsize > 1 else ("rgb",)
    try:
        stream = stream_of(file_of(source))
    except InputError:
        stream = "rgb"
    return (stream,) if stream else ()


def frame_times(source: Source, frames: int, fps: float) -> np.ndarray:
    """(frames + 1,) seconds: when each frame starts and the last ends. Only a video knows its
    own; anything else is taken to run at `fps`."""
    if isinstance(source, str | os.PathLike) and is_video(source):
        times, fps = video_times(Path(source)), probe(source, False).fps or fps
        if len(times) >= frames:
            return np.append(times, times[-1] + 1 / fps)
    return np.arange(frames + 1) / fps


def is_video(source: Source) -> bool:
    if isinstance(source, np.ndarray | NamedFrames | Joined):
        return False
    path = existing(source)
    return path.is_file() and path.suffix.lower() not in (*ARRAY_SUFFIXES, ".zip")


def stream_of(path: Path) -> str | None:
    """Whether a file or folder of frames is "rgb", "depth" or "events"; None if it is a stray.

    Frames deeper than 8 bits are depth. A file that cannot be read is left to fail as a video.
    """
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".zip":
        if not image_names(path):
            return None
        with image_reader(path, depth=True) as read:
            image = read(frame_names(path)[0])
        return "depth" if image.ndim == 2 and image.itemsize > 1 else "rgb"
    if suffix == ".npy" and (array := load_array(path)).ndim >= 3:
        return "depth" if array.itemsize > 1 else "rgb"
    if suffix in (*EVENT_SUFFIXES, ".mat"):
        return "depth" if suffix == ".mat" else "events"
    if suffix in (*IMAGE_SUFFIXES, *STRAY_SUFFIXES):
        return None
    return "depth" if is_deep_grey(path) else "rgb"


def clip_of(item: Any, likely: str | None = None) -> Clip:
    """A clip as it is, or the clip of a path. `likely` is the stream of a video or of frames."""
    if isinstance(item, Clip):
        return item
    stream = stream_of(existing(item)) or "rgb"
    return Clip(**{likely if likely in ("rgb", "depth") and stream != "events" else stream: item})


def probe(source: Source, depth: bool) -> StreamInfo:
    """The stream's length and size, after the checks that are quick."""
    if isinstance(source, np.ndarray):
        return probe_array(name_of(source), source.shape)
    if isinstance(source, Joined):
        parts = [probe(part, depth) for part in source.parts]
        if len({part.shape for part in parts}) > 1:
            raise bad_input(source, "they differ in size", "Scale them to one size")
        return replace(parts[0], frames=sum(part.frames for part in parts), times_s=None)
    if not isinstance(source, NamedFrames):
        if is_video(source):
            info = probe_video(Path(source))
            if depth:
                next(read_video(Path(source), True, lambda _: True))  # refuses colour
            return info
        if Path(source).is_file() and Path(source).suffix.lower() in ARRAY_SUFFIXES:
            return probe_array_file(Path(source))
    elif absent := set(filter(None, source.names)) - set(image_names(existing(source.home))):
        cause = f"{len(absent)} of its frames are missing, such as {min(absent)}"
        raise bad_input(source, cause, "Copy it again")
    with _images(source, depth) as (count, image_at):
        first = next((i for i in map(image_at, range(count)) if i is not None), None)
    if first is None:
        raise bad_input(source, "none of its frames is there", "Check the folder")
    if depth:
        depth_of(source, first)
    return StreamInfo(count, first.shape[1], first.shape[0])


def read_pictures(
    source: Source, depth: bool, wanted: Callable[[int], bool] = lambda _: True, *, first: int = 0
) -> Generator[tuple[int, Picture]]:
    """The index and picture of each wanted frame. Only a video has to decode the others."""
    if first:
        yield from read_pictures(source, depth, lambda index: index >= first and wanted(index))
        return
    if isinstance(source, Joined):
        pictures = (picture for part in source.parts for _, picture in read_pictures(part, depth))
        yield from (pair for pair in enumerate(pictures) if wanted(pair[0]))
        return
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
            yield index, picture_of(name, image, depth=depth)


def read_images(source: Source, depth: bool) -> Iterator[np.ndarray]:
    """The pixels of every frame that was not dropped."""
    return (p.pixels for _, p in read_pictures(source, depth) if p.pixels is not None)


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
        frames = load_array(home)
        count = probe_array(home, frames.shape).frames
        fast = frames.dtype in (np.uint8, np.uint16, np.float32, np.float64)
        yield count, lambda index: cv2.transpose(frames[index].T) if fast else frames[index]
    else:
        names: Sequence[str | None]
        names = source.names if isinstance(source, NamedFrames) else frame_names(home)
        with image_reader(home, depth) as read:
            yield len(names), lambda index: read(name) if (name := names[index]) else None
