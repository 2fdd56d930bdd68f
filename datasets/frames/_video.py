"""Decode a video file into upright pictures, with its own motion vectors where they are right."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from mfhodg._kernels import exact_kernel
from mfhodg.datasets.frames._clock import nominal_rate, rising
from mfhodg.datasets.frames._containers import is_broken_matroska, is_truncated
from mfhodg.datasets.frames._pictures import (
    MAX_SIDE_PX,
    Picture,
    StreamInfo,
    check_grey,
    check_size,
    depth_of,
    size_change,
)
from mfhodg.datasets.motion._vectors import VectorReader
from mfhodg.errors import InputError, bad_input

OPEN_OPTIONS = {"protocol_whitelist": "file"}  # a playlist in disguise never reaches the network
DECODE_OPTIONS = {"err_detect": "+crccheck+explode", "max_pixels": str(MAX_SIDE_PX**2)}
NOT_RECORDINGS = {"tty", "concat", "hls", "bin", "xbin", "idf", "adf"}  # text that FFmpeg "plays"
LOSSLESS_CODECS = {"ffv1", "rawvideo", "png", "huffyuv", "ffvhuff", "utvideo", "magicyuv"}
VIDEO_BLACK = 16
RINGING_LEVELS = 6
GREY_CHECK_EVERY = 500


def _damaged(path: Path, cause: str) -> InputError:
    remedy = "Copy it again, or keep what is left with: ffmpeg -i FILE repaired.mp4"
    return bad_input(path, cause, remedy)


@contextmanager
def _open(path: Path) -> Iterator[av.VideoStream]:
    try:
        container = av.open(path, container_options=OPEN_OPTIONS)  # a Path is never a pattern
    except av.FFmpegError as error:
        cause = f"it is no video, or a truncated one ({error.strerror})"
        raise bad_input(path, cause, "Check that it plays, and copy it again if not") from error
    with container:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in container.streams.video if not s.disposition & cover]
        if not streams or not streams[0].codec_context or container.format.name in NOT_RECORDINGS:
            raise bad_input(path, "it has no video stream that FFmpeg decodes", "Give a video")
        if is_truncated(path, container.format.name):
            raise _damaged(path, "it is truncated")
        if container.format.name.startswith("matroska") and is_broken_matroska(path):
            raise _damaged(path, "it is truncated or corrupt")
        codec = streams[0].codec_context
        check_size(path, codec.width, codec.height)
        codec.thread_count = 1  # recordings run side by side instead
        codec.options = {**DECODE_OPTIONS, **VectorReader.options(codec)}
        try:
            yield streams[0]
        except av.FFmpegError as error:
            raise _damaged(path, f"it is corrupt ({error.strerror})") from error


def _packets(path: Path, stream: av.VideoStream) -> Iterator[av.Packet]:
    """The stream's packets, the flushing one included, checked against the container's index."""
    container, count, end = stream.container, 0, 0
    assert isinstance(container, av.container.InputContainer)
    kind = container.format.name.split(",")[0]
    listed = len(stream.index_entries) if kind in ("avi", "mov") else 0
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise _damaged(path, f"it is truncated or corrupt near frame {count}")
        if packet.size:
            count, end = count + 1, (packet.pos or 0) + packet.size
        yield packet
    if count < listed:
        raise _damaged(path, f"it is corrupt: {listed - count} of its {listed} frames are lost")
    if kind == "yuv4mpegpipe" and end < path.stat().st_size:
        raise _damaged(path, "it is truncated")
    if not count:
        raise bad_input(path, "it has no frames", "Give a video")


def probe_video(path: Path) -> StreamInfo:
    """Count the frames, which headers lie about, decoding only the first."""
    with _open(path) as stream:
        count, first = 0, None
        for packet in _packets(path, stream):
            count += packet.size > 0 and not packet.is_discard
            first = first or next(iter(packet.decode()), None)
        if not isinstance(first, av.VideoFrame):
            raise _damaged(path, "none of its frames can be decoded")
        width, height = (first.width, first.height)[:: -1 if _quarter_turns(first) % 2 else 1]
        fps = float(stream.guessed_rate or 25)
    times_s = video_times(path)
    if len(times_s) != count:
        times_s = np.arange(count) / fps
    fps = nominal_rate(times_s, stated=fps) or fps
    return StreamInfo(count, width, height, fps, rising(times_s, fps), key_frames=np.zeros(1, int))


def video_times(path: Path) -> np.ndarray:
    """Each frame's second, from the first; none if the stream has no timestamps."""
    with _open(path) as stream:
        packets = (p for p in _packets(path, stream) if p.size and not p.is_discard)
        stamps = np.sort([p.pts for p in packets if p.pts is not None])
        return (stamps - stamps[:1]) * float(stream.time_base or 0)


def is_deep_grey(path: Path) -> bool:
    """Whether this is a single-channel video of more than 8 bits, as only depth is."""
    with suppress(InputError), _open(path) as stream:
        layout = stream.codec_context.format
        return bool(layout and layout.name.startswith("gray") and layout.components[0].bits > 8)
    return False


def _frames(path: Path, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    index, shape = 0, None
    for packet in _packets(path, stream):
        for frame in stream.decode(packet):
            if frame.is_corrupt:
                raise _damaged(path, f"it is truncated or corrupt at frame {index}")
            shape = shape or (frame.height, frame.width)
            if shape != (frame.height, frame.width):
                raise size_change(path, index, shape, (frame.height, frame.width))
            yield frame
            index += 1
    if not index:
        raise _damaged(path, "none of its frames can be decoded")


def read_video(
    path: Path, depth: bool, wanted: Callable[[int], bool]
) -> Iterator[tuple[int, Picture]]:
    """The index and picture of each wanted frame, in display order."""
    with _open(path) as stream:
        lossy = stream.codec_context.name not in LOSSLESS_CODECS
        for index, frame in enumerate(_frames(path, stream)):
            if index == 0:
                turns, plane_type = _quarter_turns(frame), _plane_type(frame.format)
                vectors = VectorReader(stream.codec_context, turns)
            if depth and index % GREY_CHECK_EVERY in (0, 8):  # a first frame can be blank
                check_grey(path, frame.to_ndarray(format="rgb24"))
            vectors.advance(frame)
            if not wanted(index):
                continue
            pixels = _plane(frame, plane_type, depth)
            pixels = np.ascontiguousarray(np.rot90(pixels, turns) if turns else pixels)
            picture = Picture(pixels, vectors.read(frame), frame.interlaced_frame and not turns)
            picture.full_range = plane_type is None or frame.color_range == 2
            picture.colour = partial(_colour, frame, turns)
            yield index, _cut_holes(path, picture, frame, lossy) if depth else picture


def _colour(frame: av.VideoFrame, turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), turns))


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


def _plane_type(layout: av.VideoFormat) -> str | None:
    """The NumPy type of the first plane, if that holds luma and nothing else."""
    if not layout.name.startswith(("yuv", "gray", "nv12", "nv21")) or "grayf" in layout.name:
        return None
    if layout.components[0].bits == 8:
        return "u1"
    return ">u2" if layout.is_big_endian else "<u2"


def _plane(frame: av.VideoFrame, plane_type: str | None, depth: bool) -> np.ndarray:
    if plane_type is None or (plane_type != "u1" and not depth):
        deep = depth and frame.format.components[0].bits > 8
        return frame.to_ndarray(format="gray16le" if deep else "gray")
    plane: Any = frame.planes[0]
    rows = np.frombuffer(plane, plane_type).reshape(frame.height, -1)
    return rows[:: 1 if plane.line_size > 0 else -1, : frame.width]


def _cut_holes(path: Path, picture: Picture, frame: av.VideoFrame, lossy: bool) -> Picture:
    """Zero a depth frame's holes, which video stores as black and lossy coding smears."""
    plane = picture.pixels
    assert plane is not None
    name = frame.format.name
    limited = name.startswith(("yuv", "nv")) and frame.color_range != 2 and "yuvj" not in name
    level = 1 << max(frame.format.components[0].bits - 8, 0)
    floor = (VIDEO_BLACK * limited + RINGING_LEVELS * lossy) * level
    if not lossy:
        return Picture(depth_of(path, np.where(plane > floor, plane, 0)))
    picture.pixels, any_left = _without_rims(plane, plane.dtype.type(floor))
    if not any_left:
        return Picture(None)
    if level == 1:
        picture.grey, picture.black = plane, floor
    return picture


@exact_kernel
def _without_rims(plane: np.ndarray, floor: np.integer) -> tuple[np.ndarray, bool]:
    """`plane` with 0 within 2 px of any value up to `floor`, and whether anything is left."""
    height, width = plane.shape
    out, least, left = np.empty_like(plane), np.empty(width + 4, plane.dtype), False
    for y in range(height):
        a, b, row = plane[max(y - 2, 0)], plane[max(y - 1, 0)], plane[y]
        c, d, into = plane[min(y + 1, height - 1)], plane[min(y + 2, height - 1)], out[y]
        for x in range(width):
            least[x + 2] = min(a[x], b[x], row[x], c[x], d[x])
        least[0] = least[1] = least[2]
        least[width + 2] = least[width + 3] = least[width + 1]
        for x in range(width):
            solid = min(least[x], least[x + 1], least[x + 2], least[x + 3], least[x + 4]) > floor
            into[x] = row[x] * solid
        left = left or into.any()
    return out, left
