"""Find truncated files at once. FFmpeg plays them without complaint up to where they stop."""

from pathlib import Path
from typing import BinaryIO

TS_PACKET_BYTES = 188


def is_truncated(path: Path, format_name: str) -> bool:
    """Whether the file is shorter than its own structure says."""
    size = path.stat().st_size
    if format_name == "mpegts":
        return size % TS_PACKET_BYTES != 0 and size % (TS_PACKET_BYTES + 4) != 0
    part_end = {"avi": _riff_end, "mov": _box_end, "matroska": _ebml_end, "mat": _mat_end}.get(
        format_name.split(",")[0]
    )
    position = 0
    with path.open("rb") as file:
        while part_end and position + 16 <= size:
            file.seek(position)
            if (end := part_end(file)) is None or end <= position:
                break
            position = end
    return position > size


# Each reads the top-level part that starts here and gives its end, or None where none is
# declared: files written to a pipe have no lengths, and some cameras append a trailer.


def _riff_end(file: BinaryIO) -> int | None:
    tag, length = file.read(4), int.from_bytes(file.read(4), "little")
    return file.tell() + length if tag == b"RIFF" and 0 < length < 0xFFFFFFFF else None


def _box_end(file: BinaryIO) -> int | None:
    start, length, tag = file.tell(), int.from_bytes(file.read(4)), file.read(4)
    if length == 1:
        length = int.from_bytes(file.read(8))
    return start + length if length and tag.isalnum() else None


def _mat_end(file: BinaryIO) -> int | None:
    if file.tell() == 0:
        return 128 if file.read(128).endswith(b"\x01IM") else None  # version 5, little-endian
    length = int.from_bytes(file.read(8)[4:], "little")
    return file.tell() + length


def _ebml_end(file: BinaryIO) -> int | None:
    if file.read(4) not in (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"):  # header, segment
        return None
    first = file.read(1)
    width = 9 - first[0].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(first + file.read(width - 1)) & unknown
    return None if length == unknown else file.tell() + length
