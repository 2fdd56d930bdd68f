"""What a container's structure shows at once: its tracks, and damage that FFmpeg plays past."""

import io
import struct
import zlib
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition

from mfhodg.datasets.frames._pictures import depth_as_rgb
from mfhodg.datasets.frames._reader import SIDE_CHANNEL, Address, Track, choose_track
from mfhodg.errors import bad_input

NOT_RECORDINGS = {"tty", "concat", "hls", "bin", "xbin", "idf", "adf"}  # text that FFmpeg "plays"
COVERS = Disposition.attached_pic | Disposition.timed_thumbnails
TS_SYNC = 0x47
# Each size of transport packet, and where its sync byte is: plain, AVCHD's and with parity.
TS_SYNC_OFFSETS = {188: 0, 192: 4, 204: 0}
MAT_HEADER_BYTES = 128
MAT_VERSION_5 = b"\x01IM"  # little-endian
MAT_COMPRESSED = 15
MAT_OUTLINE_BYTES = 1024
SEGMENT = 0x18538067
CLUSTER = 0x1F43B675
# The IDs of what may stand at the top, in a segment and in a cluster.
MATROSKA_ELEMENTS = {
    *(0x1A45DFA3, SEGMENT, 0xEC, 0xBF),
    *(0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367, CLUSTER),
    *(0xE7, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF, 0x5854),
}


def kind_of(container: InputContainer) -> str:
    """FFmpeg's first name for the container's format."""
    return container.format.name.split(",")[0]


def video_tracks(container: InputContainer) -> list[Track]:
    """Its tracks. The main colour track is the one marked as default, or else the largest."""
    if kind_of(container) in NOT_RECORDINGS:
        return []
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & COVERS]
    if len(streams) == 1:
        return [Track(str(streams[0].index), _stream_of(streams[0]), _title(streams[0]))]
    sides = [s for s in streams if SIDE_CHANNEL.search(_title(s))]
    depths = [s for s in streams if s not in sides and _is_depth(s)]
    others = [s for s in streams if s not in sides + depths]
    main = max(others, key=_prominence, default=None)
    return [
        Track(
            str(stream.index),
            "depth" if stream in depths else _stream_of(stream),
            _title(stream),
            spare=stream is not main and stream not in depths,
        )
        for stream in streams
    ]


def _title(stream: av.VideoStream) -> str:
    names = {key.lower(): value for key, value in stream.metadata.items()}
    return names.get("title") or names.get("name", "")


def _is_grey(stream: av.VideoStream) -> bool:
    layout = stream.codec_context.format
    return bool(layout and layout.name.startswith("gray"))


def _stream_of(stream: av.VideoStream) -> str:
    layout = stream.codec_context.format
    return "depth" if layout and _is_grey(stream) and layout.components[0].bits > 8 else "rgb"


def _is_depth(stream: av.VideoStream) -> bool:
    return _stream_of(stream) == "depth" or "depth" in _title(stream).lower()


def _prominence(stream: av.VideoStream) -> tuple[bool, bool, int]:
    codec = stream.codec_context
    is_default = bool(stream.disposition & Disposition.default)
    return not _is_grey(stream), is_default, codec.width * codec.height


def chosen_stream(address: Address, container: InputContainer, *, depth: bool) -> av.VideoStream:
    """The depth or RGB stream of an open video."""
    tracks = video_tracks(container)
    if not tracks:
        raise bad_input(address, "it has no video stream that FFmpeg decodes", "Give a video")
    if depth and not address.track and not any(t.stream == "depth" and not t.spare for t in tracks):
        # Any 8-bit track may be the depth, so the main colour track has no better claim.
        tracks = [Track(t.name, "rgb", t.title, bool(SIDE_CHANNEL.search(t.title))) for t in tracks]
    stream = container.streams[int(choose_track(address, tracks, depth=depth).name)]
    assert isinstance(stream, av.VideoStream)
    if not depth and _stream_of(stream) == "depth":
        raise depth_as_rgb(address)
    return stream


def is_truncated(path: Path, format_name: str) -> bool:
    """Whether the file is shorter than its own structure says."""
    if format_name == "mpegts":
        return not _ends_on_a_packet(path)
    part_end = {"avi": _riff_end, "mov": _box_end, "mat": _mat_end}.get(format_name)
    size = path.stat().st_size
    position = 0
    with path.open("rb") as file:
        while part_end and position + 16 <= size:
            file.seek(position)
            end = part_end(file)
            if end is None or end <= position:
                break
            position = end
    return position > size


def _ends_on_a_packet(path: Path) -> bool:
    """A capture may start anywhere, so only the end of a transport stream tells."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - 3 * max(TS_SYNC_OFFSETS), 0))
        tail = file.read()
    for length, offset in TS_SYNC_OFFSETS.items():
        syncs = tail[offset - 3 * length :: length]
        if set(syncs) == {TS_SYNC} or size % length == 0 == tail[-1]:  # or padded with zeros
            return True
    return False


# Each reads the top-level part that starts here and gives its end, or None where none is
# declared: files written to a pipe have no lengths, and some cameras append a trailer.


def _riff_end(file: BinaryIO) -> int | None:
    tag = file.read(4)
    length = int.from_bytes(file.read(4), "little")
    return file.tell() + length if tag == b"RIFF" and 0 < length < 0xFFFFFFFF else None


def _box_end(file: BinaryIO) -> int | None:
    start = file.tell()
    length = int.from_bytes(file.read(4))
    tag = file.read(4)
    if length == 1:
        length = int.from_bytes(file.read(8))
    return start + length if length and tag.isalnum() else None


def _mat_end(file: BinaryIO) -> int | None:
    if file.tell() == 0:
        return MAT_HEADER_BYTES if file.read(MAT_HEADER_BYTES).endswith(MAT_VERSION_5) else None
    length = int.from_bytes(file.read(8)[4:], "little")
    return file.tell() + length


def mat_outline(path: Path) -> BinaryIO | None:
    """A version 5 `.mat` with each variable cut down to its header, or None for another version.

    SciPy inflates much of each variable merely to list it.
    """
    with path.open("rb") as file:
        parts = [file.read(MAT_HEADER_BYTES)]
        if not parts[0].endswith(MAT_VERSION_5):
            return None
        while len(tag := file.read(8)) == 8:
            kind, length = struct.unpack("<II", tag)
            end = file.tell() + length
            start = file.read(min(length, 4 * MAT_OUTLINE_BYTES))
            element = tag + start
            if kind == MAT_COMPRESSED:
                element = zlib.decompressobj().decompress(start, MAT_OUTLINE_BYTES)
            parts += [element[:4], struct.pack("<I", len(element) - 8), element[8:]]
            file.seek(end)
    return io.BytesIO(b"".join(parts))


def is_broken_matroska(path: Path) -> bool:
    """Whether the chain of elements is cut or garbled. FFmpeg would skip to the next cluster."""
    size = end = path.stat().st_size
    with path.open("rb") as file:
        while file.tell() < end:
            tag, stop = _ebml_element(file)
            if tag not in MATROSKA_ELEMENTS or stop > size:
                return True
            if tag == SEGMENT and stop > file.tell():
                end = stop
            if tag not in (SEGMENT, CLUSTER):
                file.seek(stop)
    return False


def _ebml_element(file: BinaryIO) -> tuple[int, int]:
    """The ID of the element that starts here, and its end, or its body's start if none is given."""
    tag, _ = _ebml_number(file)
    coded, width = _ebml_number(file)
    unknown = (1 << 7 * width) - 1  # of files written to a pipe
    length = coded & unknown
    return tag, file.tell() + (0 if length == unknown else length)


def _ebml_number(file: BinaryIO) -> tuple[int, int]:
    """Its bytes as an integer, and their count, which the first one's leading zeros give."""
    first = file.read(1)
    width = 9 - int.from_bytes(first).bit_length()
    return int.from_bytes(first + file.read(width - 1)), width
