"""Binary event formats: AEDAT 2.0, AEDAT 3.1 and N-MNIST's."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mfhodg.errors import InputError, bad_input

Columns = dict[str, np.ndarray]
"""x and y in pixels from the top left, t in microseconds and p, in the order of the file."""
Size = tuple[int, int]
Decoded = tuple[Columns, Size | None]
"""The events, and the sensor's width and height where the file gives them."""

CHIPS = {
    "DVS128": (128, 128),
    "TMPDIFF128": (128, 128),
    "DAVIS240": (240, 180),
    "DAVIS346": (346, 260),
    "DAVIS640": (640, 480),
}
PACKET_HEADER = struct.Struct("<2h6i")
POLARITY_PACKET = 1
END_OF_HEADER = b"#!END-HEADER"
NMNIST_OVERFLOW_ROW = 240
NMNIST_OVERFLOW_US = 1 << 13

_TEXT = rb"#[^\x00-\x08\x0a-\x1f]*"
_HEADER_LINES = re.compile(rb"(%b\r*\n)*" % _TEXT)


def read_aedat(path: Path) -> Decoded:
    """An AEDAT 2.0 or 3.1 file, told apart by its first line."""
    raw = path.read_bytes()
    if raw.startswith(b"#!AER-DAT2.0"):
        return _version_2(raw, path)
    if raw.startswith(b"#!AER-DAT3.1"):
        return _version_3(raw, path)
    raise bad_input(
        path,
        f"it starts with {raw[:12]!r}, not with #!AER-DAT2.0 or #!AER-DAT3.1",
        "Convert it to one of those versions; AEDAT 4 needs the suffix .aedat4",
    )


def read_nmnist(path: Path) -> Decoded:
    """Five bytes an event: x, y, then a polarity bit and a 23-bit big-endian time."""
    raw = np.fromfile(path, np.uint8)
    if len(raw) % 5:
        raise truncated(path, "a 5-byte event")
    x, y, high, middle, low = raw.reshape(-1, 5).T.astype(np.int64)
    overflow = y == NMNIST_OVERFLOW_ROW
    t = _unwrap(((high & 0x7F) << 16 | middle << 8 | low)[~overflow], bits=23)
    t += NMNIST_OVERFLOW_US * np.cumsum(overflow)[~overflow]
    return {"x": x[~overflow], "y": y[~overflow], "t": t, "p": high[~overflow] >> 7}, None


def _version_2(raw: bytes, path: Path) -> Decoded:
    start = _records_start(raw, path)
    address, time = np.frombuffer(raw, ">u4", offset=start).reshape(-1, 2).T.astype(np.int64)
    if named := re.search(rb"^#\s*AEChip:(.*)", raw[:start], re.MULTILINE):
        if (size := _chip_size(named[1])) is None:
            cause = f"the sensor {named[1].strip().decode('latin-1')} is not supported"
            raise bad_input(path, cause, f"Use one of {', '.join(CHIPS)}, or export to CSV")
    else:
        # DVS128 addresses have 16 bits, where DAVIS keeps its rows in bits 22 to 30.
        size = CHIPS["DAVIS240" if (address >> 16).any() else "DVS128"]
    pixel, columns = _dvs128(address) if size == CHIPS["DVS128"] else _davis(address, size[1])
    return columns | {"t": _unwrap(time[pixel], bits=32)}, size


def _records_start(raw: bytes, path: Path) -> int:
    header = _HEADER_LINES.match(raw)
    assert header is not None
    start = header.end()
    # A DAVIS address may begin with "#\n", which looks like one more, very short, line.
    if start and (len(raw) - start) % 8 and len(header[1]) < 4:
        start = header.start(1)
    if re.compile(_TEXT + rb"\r?").fullmatch(raw, start):
        raise truncated(path, "its header")
    if (len(raw) - start) % 8:
        raise truncated(path, "an 8-byte record")
    return start


def _dvs128(address: np.ndarray) -> tuple[np.ndarray, Columns]:
    """As in the vendor's jAER, both axes are reversed and a clear bit 0 is ON."""
    pixel = (address & 1 << 15) == 0
    kept = address[pixel]
    return pixel, {"x": 127 - (kept >> 1 & 0x7F), "y": 127 - (kept >> 8), "p": ~kept & 1}


def _davis(address: np.ndarray, height: int) -> tuple[np.ndarray, Columns]:
    """Bit 31 marks frames and IMU samples, and bit 10 triggers."""
    pixel = (address & (1 << 31 | 1 << 10)) == 0
    kept = address[pixel]
    return pixel, {"x": kept >> 12 & 0x3FF, "y": height - 1 - (kept >> 22), "p": kept >> 11 & 1}


def _version_3(raw: bytes, path: Path) -> Decoded:
    end = re.search(END_OF_HEADER + rb"\r?\n", raw)
    if end is None:
        raise truncated(path, "its header")
    header = raw[: end.end()]
    if re.search(rb"^#Format:(?! *RAW\b)", header, re.MULTILINE):
        raise bad_input(path, "its packets are compressed", "Save it with the format RAW")
    packets = [np.empty((0, 2), np.int64), *_polarity_packets(raw, end.end(), path)]
    word, t = np.concatenate(packets).T
    word, t = word[word & 1 == 1], t[word & 1 == 1]
    size = _chip_size(b" ".join(re.findall(rb"^#Source \d+:(.*)", header, re.MULTILINE)))
    return {"x": word >> 17, "y": word >> 2 & 0x7FFF, "t": t, "p": word >> 1 & 1}, size


def _polarity_packets(raw: bytes, at: int, path: Path) -> Iterator[np.ndarray]:
    """(n, 2) address words and full times of each polarity packet from byte `at` on."""
    while at < len(raw):
        body = at + PACKET_HEADER.size
        if body > len(raw):
            raise truncated(path, "a packet header")
        kind, _, size, _, overflow, capacity, number, _ = PACKET_HEADER.unpack_from(raw, at)
        if size <= 0 or not 0 <= number <= capacity or (kind == POLARITY_PACKET and size != 8):
            raise bad_input(path, f"the packet at byte {at} is damaged", "Copy the file again")
        at = body + capacity * size
        if at > len(raw):
            raise truncated(path, "a packet")
        if kind == POLARITY_PACKET:
            words = np.frombuffer(raw, "<u4", 2 * number, body).reshape(-1, 2)
            yield words + np.array([0, overflow << 31], np.int64)


def _chip_size(name: bytes) -> Size | None:
    return next((size for chip, size in CHIPS.items() if chip.encode() in name.upper()), None)


def _unwrap(t: np.ndarray, bits: int) -> np.ndarray:
    """Continue a counter of `bits` bits wherever it drops by more than half its range."""
    step, half = np.diff(t, prepend=t[:1]), 1 << bits - 1
    # A rise as large is a late event from before the wrap, but only if there has been a wrap.
    turns = np.cumsum((step < -half).astype(np.int64) - (step > half))
    return t + (turns - np.minimum.accumulate(np.minimum(turns, 0)) << bits)


def truncated(path: Path, inside: str) -> InputError:
    """The error for a file that ends too soon."""
    return bad_input(path, f"it is truncated inside {inside}", "Copy or download it again")
