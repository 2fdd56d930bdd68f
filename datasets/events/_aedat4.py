"""AEDAT 4, as iniVation's DV and jAER 3 write it: FlatBuffers packets, each compressed alone."""

import logging
import struct
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from mfhodg.datasets.events._blocks import Block, Decoded, damaged, first_bytes, truncated
from mfhodg.errors import bad_input

log = logging.getLogger(__name__)

MAGIC = b"#!AER-DAT4.0\r\n"
MAX_PACKET_BYTES = 1 << 29
PACKET_HEADER = struct.Struct("<iI")  # the stream's number, and the packet's bytes
STORED_EVENT = np.dtype([("t", "<i8"), ("x", "<i2"), ("y", "<i2"), ("p", "u1")], align=True)

_LZ4 = ("lz4.frame", "LZ4FrameDecompressor")
_ZSTD = (
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    "ZstdDecompressor",
)
_DECOMPRESSORS = {0: None, 1: _LZ4, 2: _LZ4, 3: _ZSTD, 4: _ZSTD}


@dataclass(frozen=True)
class _Header:
    """Packets lie from byte `start` to `end`. `streams` has each one's attributes, by number."""

    start: int
    end: int
    has_index: bool
    decompressor: tuple[str, str] | None
    streams: dict[int, dict[str, str]]


def read_aedat4(path: Path) -> Decoded:
    """The first stream of events. jAER names itself as the module, and counts y from the bottom."""
    try:
        header = _header(first_bytes(path), path.stat().st_size)
    except (struct.error, ElementTree.ParseError, LookupError, ValueError) as error:
        raise bad_input(path, "its header is truncated or damaged", "Copy it again") from error
    number = _event_stream(path, header)
    stream = header.streams[number]
    sides = [stream.get(key, "") for key in ("sizeX", "sizeY")]
    size = (int(sides[0]), int(sides[1])) if all(map(str.isdecimal, sides)) else None
    from_jaer = stream.get("originalModuleName", "").lower() == "jaer"
    return Decoded(_blocks(path, header, number), size, reversed_axes="y" if from_jaer else "")


def _header(head: bytes, file_bytes: int) -> _Header:
    buffer = head[len(MAGIC) :]
    compression_at, index_at, streams_at = _fields(buffer, 3)
    compression = _number("<i", buffer, compression_at) if compression_at else 0
    index_start = _number("<q", buffer, index_at) if index_at else -1
    text_at, text_bytes = _vector(buffer, streams_at)
    description = ElementTree.fromstring(buffer[text_at : text_at + text_bytes])
    streams = {
        int(node.attrib["name"]): {a.attrib["key"]: a.text or "" for a in node.iter("attr")}
        for node in description.iterfind("node[@name='outInfo']/node")
    }
    start = len(MAGIC) + 4 + _number("<I", buffer, 0)
    # A recording that was never closed has no index: its packets run to the end of the file.
    has_index = index_start >= 0
    end = min(index_start, file_bytes) if has_index else file_bytes
    return _Header(start, end, has_index, _DECOMPRESSORS[compression], streams)


def _event_stream(path: Path, header: _Header) -> int:
    numbers = [n for n, stream in header.streams.items() if stream.get("typeIdentifier") == "EVTS"]
    if not numbers:
        raise bad_input(path, "it has no stream of events", "Record the camera's events too")
    if len(numbers) > 1:
        log.warning("%s: only the first of its %d streams of events is read", path, len(numbers))
    return min(numbers)


def _blocks(path: Path, header: _Header, number: int) -> Iterator[Block]:
    decompress = _decompression(path, header)
    if header.has_index:
        _check_index(path, header, decompress)
    for at, packet in _packets(path, header, number):
        try:
            buffer = decompress(packet)
            (events_at,) = _fields(buffer, 1)
            start, count = _vector(buffer, events_at) if events_at else (0, 0)
            block = np.frombuffer(buffer, STORED_EVENT, count, start)
        except (struct.error, ValueError) as error:
            raise damaged(path, f"the packet at byte {at}") from error
        yield block


def _packets(path: Path, header: _Header, number: int) -> Iterator[tuple[int, bytes]]:
    """The place and the bytes of each packet of stream `number`."""
    at = header.start
    with path.open("rb") as file:
        while file.seek(at) + PACKET_HEADER.size <= header.end:
            stream, length = PACKET_HEADER.unpack(file.read(PACKET_HEADER.size))
            if stream not in header.streams:
                raise damaged(path, f"the packet at byte {at}")
            if stream == number and file.tell() + length <= header.end:
                yield at, file.read(length)
            at += PACKET_HEADER.size + length
    if at != header.end:
        raise truncated(path, "a packet")


def _decompression(path: Path, header: _Header) -> Callable[[bytes], bytes]:
    """A function from a packet to its FlatBuffer, which is empty if the packet is damaged."""
    if header.decompressor is None:
        return bytes
    module, name = header.decompressor
    try:
        decompressor: Any = getattr(import_module(module), name)
    except ImportError as error:
        cause = f"its packets are compressed, and need {module}"
        raise bad_input(path, cause, "Run: pip install 'mfhodg[events]'") from error

    def decompress(packet: bytes) -> bytes:
        frame = decompressor()
        try:
            buffer = frame.decompress(packet, max_length=MAX_PACKET_BYTES)
        except Exception:  # Each library has errors of its own.
            return b""
        return buffer if frame.eof else b""

    return decompress


def _check_index(path: Path, header: _Header, decompress: Callable[[bytes], bytes]) -> None:
    """The index ends the file, so a cut anywhere shows there. DV compresses it; jAER does not."""
    with path.open("rb") as file:
        file.seek(header.end)
        index = file.read()
    if not _is_whole(index) and not _is_whole(decompress(index)):
        raise truncated(path, "a packet or the index of packets")


def _is_whole(buffer: bytes) -> bool:
    return len(buffer) >= 4 + int.from_bytes(buffer[:4], "little")


def _number(kind: str, buffer: bytes, at: int) -> int:
    return struct.unpack_from(kind, buffer, at)[0]


def _fields(buffer: bytes, count: int) -> list[int]:
    """Where the first `count` fields of a size-prefixed FlatBuffer's root lie; 0 if left out."""
    table = 4 + _number("<I", buffer, 4)
    layout = table - _number("<i", buffer, table)
    stored = _number("<H", buffer, layout) // 2 - 2
    offsets = [_number("<H", buffer, layout + 4 + 2 * k) for k in range(min(count, stored))]
    places = [table + offset if offset else 0 for offset in offsets]
    return places + [0] * (count - len(places))


def _vector(buffer: bytes, field: int) -> tuple[int, int]:
    """Where the vector or string that `field` points to starts, and how many items it has."""
    at = field + _number("<I", buffer, field)
    return at + 4, _number("<I", buffer, at)
