"""Find damaged containers at once. FFmpeg plays what is left of them without complaint."""

from pathlib import Path
from typing import BinaryIO

TS_SYNC = 0x47
# Each size of transport packet, and where its sync byte is: plain, AVCHD's and with parity.
TS_SYNC_OFFSETS = {188: 0, 192: 4, 204: 0}
SEGMENT = 0x18538067
CLUSTER = 0x1F43B675
# The IDs of what may stand at the top, in a segment and in a cluster.
MATROSKA_ELEMENTS = {
    *(0x1A45DFA3, SEGMENT, 0xEC, 0xBF),
    *(0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367, CLUSTER),
    *(0xE7, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF, 0x5854),
}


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
        return 128 if file.read(128).endswith(b"\x01IM") else None  # version 5, little-endian
    length = int.from_bytes(file.read(8)[4:], "little")
    return file.tell() + length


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
