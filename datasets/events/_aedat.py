"""AEDAT 2.0, with the axes and polarities of jAER, and AEDAT 3.1, with those of libcaer."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mfhodg.datasets.events._aedat4 import MAGIC, read_aedat4
from mfhodg.datasets.events._blocks import (
    BLOCK_EVENTS,
    Block,
    Decoded,
    WrappingClock,
    damaged,
    first_bytes,
    records,
    truncated,
)
from mfhodg.errors import bad_input

CHIPS = {
    "DVS128": (128, 128),
    "TMPDIFF128": (128, 128),
    "DAVIS128": (128, 128),
    "DAVIS240": (240, 180),
    "DAVIS346": (346, 260),
    "DAVIS640": (640, 480),
}
UNNAMED_DAVIS_SIZES = (CHIPS["DAVIS240"], CHIPS["DAVIS346"], CHIPS["DAVIS640"])
PACKET_HEADER = struct.Struct("<2h6i")
POLARITY_PACKET = 1
END_OF_HEADER = b"#!END-HEADER"

_TEXT = rb"#[^\x00-\x08\x0a-\x1f]*"
_HEADER_LINES = re.compile(rb"(%b\r*\n)*" % _TEXT)


def read_aedat(path: Path) -> Decoded:
    """An AEDAT file of version 2.0, 3.1 or 4.0, told apart by its first line."""
    head = first_bytes(path)
    if head.startswith(b"#!AER-DAT2.0"):
        return _version_2(path, head)
    if head.startswith(b"#!AER-DAT3.1"):
        return _version_3(path, head)
    if head.startswith(MAGIC):
        return read_aedat4(path)
    cause = f"it starts with {head[:12]!r}, not with #!AER-DAT2.0, 3.1 or 4.0"
    raise bad_input(path, cause, "Convert it to one of those versions")


def _version_2(path: Path, head: bytes) -> Decoded:
    start = _records_start(path, head)
    chip = _named_chip(path, head[:start])
    if chip is None and _has_long_addresses(path, start):
        return Decoded(_davis(path, start), possible=UNNAMED_DAVIS_SIZES, reversed_axes="xy")
    if chip is not None and chip.startswith("DAVIS"):
        return Decoded(_davis(path, start), CHIPS[chip], reversed_axes="xy")
    return Decoded(_dvs128(path, start), CHIPS["DVS128"], reversed_axes="xy")


def _records_start(path: Path, head: bytes) -> int:
    header = _HEADER_LINES.match(head)
    assert header is not None
    start = header.end()
    # A DAVIS address may begin with "#\n", which looks like one more, very short, line.
    if start and (path.stat().st_size - start) % 8 and len(header[1]) < 4:
        start = header.start(1)
    if re.compile(_TEXT + rb"\r?").fullmatch(head, start):
        raise truncated(path, "its header")
    return start


def _named_chip(path: Path, header: bytes) -> str | None:
    named = re.search(rb"^#\s*AEChip:(.*)", header, re.MULTILINE)
    if named is None:
        return None
    chip = _chip_in(named[1])
    if chip is None:
        cause = f"the sensor {named[1].strip().decode('latin-1')} is not supported"
        raise bad_input(path, cause, f"Use one of {', '.join(CHIPS)}, or export to CSV")
    return chip


def _chip_in(text: bytes) -> str | None:
    return next((chip for chip in CHIPS if chip.encode() in text.upper()), None)


def _has_long_addresses(path: Path, start: int) -> bool:
    """DVS128 addresses have 16 bits, where a DAVIS keeps its rows in bits 22 to 30."""
    addresses = np.fromfile(path, ">u4", BLOCK_EVENTS, offset=start)[::2]
    return bool(2 * np.count_nonzero(addresses >> 16) > len(addresses))


def _addresses(path: Path, start: int, other_bits: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The addresses and times of the records that have none of `other_bits` set."""
    clock = WrappingClock(bits=32)
    for addresses, stamps in records(path, start, ">u4", words=2):
        is_pixel = addresses & other_bits == 0
        yield addresses[is_pixel], clock.unwrapped(stamps[is_pixel])


def _dvs128(path: Path, start: int) -> Iterator[Block]:
    """Bits 31 and 15 mark external events, and a clear bit 0 is ON."""
    for address, t in _addresses(path, start, other_bits=1 << 31 | 1 << 15):
        yield {"x": address >> 1 & 0x7F, "y": address >> 8, "t": t, "p": ~address & 1}


def _davis(path: Path, start: int) -> Iterator[Block]:
    """Bit 31 marks frames and IMU samples, and bit 10 triggers."""
    for address, t in _addresses(path, start, other_bits=1 << 31 | 1 << 10):
        yield {"x": address >> 12 & 0x3FF, "y": address >> 22, "t": t, "p": address >> 11 & 1}


def _version_3(path: Path, head: bytes) -> Decoded:
    end = re.search(END_OF_HEADER + rb"\r?\n", head)
    if end is None:
        raise truncated(path, "its header")
    header = head[: end.end()]
    if re.search(rb"^#Format:(?! *RAW\b)", header, re.MULTILINE):
        raise bad_input(path, "its packets are compressed", "Save it with the format RAW")
    chip = _chip_in(b" ".join(re.findall(rb"^#-?Source \d+:(.*)", header, re.MULTILINE)))
    return Decoded(_polarity_blocks(path, end.end()), CHIPS[chip] if chip else None)


def _polarity_blocks(path: Path, start: int) -> Iterator[Block]:
    """A packet may hold a single event, so many are decoded together."""
    waiting = bytearray()
    waiting_overflow = 0
    for overflow, body in _polarity_packets(path, start):
        if overflow != waiting_overflow or len(waiting) >= 8 * BLOCK_EVENTS:
            yield _polarity_events(waiting, waiting_overflow)
            waiting = bytearray()
            waiting_overflow = overflow
        waiting += body
    yield _polarity_events(waiting, waiting_overflow)


def _polarity_events(raw: bytearray, overflow: int) -> Block:
    words, stamps = np.frombuffer(raw, "<u4").reshape(-1, 2).T
    is_valid = words & 1 == 1
    words = words[is_valid]
    t = stamps[is_valid].astype(np.int64) + (overflow << 31)
    return {"x": words >> 17, "y": words >> 2 & 0x7FFF, "t": t, "p": words >> 1 & 1}


def _polarity_packets(path: Path, at: int) -> Iterator[tuple[int, bytes]]:
    """The time overflow count and the events of each polarity packet from byte `at` on."""
    file_bytes = path.stat().st_size
    with path.open("rb") as file:
        while file.seek(at) < file_bytes:
            header = file.read(PACKET_HEADER.size)
            if len(header) < PACKET_HEADER.size:
                raise truncated(path, "a packet header")
            kind, _, size, _, overflow, capacity, number, _ = PACKET_HEADER.unpack(header)
            if size <= 0 or not 0 <= number <= capacity or (kind == POLARITY_PACKET and size != 8):
                raise damaged(path, f"the packet at byte {at}")
            at += PACKET_HEADER.size + capacity * size
            if at > file_bytes:
                raise truncated(path, "a packet")
            if kind == POLARITY_PACKET:
                yield overflow, file.read(number * size)
