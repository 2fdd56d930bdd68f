"""Prophesee's `.raw` files in EVT 2.0, 2.1 and 3.0, and its `.dat` files, as in OpenEB."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mfhodg._event_type import EVENT_DTYPE
from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.datasets.events._blocks import (
    Block,
    Decoded,
    Size,
    WrappingClock,
    first_bytes,
    records,
    truncated,
)
from mfhodg.errors import bad_input

VGA = (640, 480)
HD = (1280, 720)
# Older headers give only the camera's `system_ID`, which implies its format and size.
SYSTEMS = {
    **dict.fromkeys([21, 23, 25, 28, 29, 33, 34, 35, 41, 151, 153, 161, 162], ("EVT2", VGA)),
    **dict.fromkeys([26, 31, 39], ("EVT2", HD)),
    **dict.fromkeys([30, 46, 48, 49, 50], ("EVT3", HD)),
    40: ("EVT3", VGA),
}
FORMATS = {"2.0": "EVT2", "2.1": "EVT21", "3.0": "EVT3"}
FIRST_LITTLE_ENDIAN_SYSTEM = 55
CONTRAST_DAT_TYPES = (b"\x00\x08", b"\x0c\x08")  # the events' type, and their size in bytes

# A word's type is in its top four bits.
EVT2_ON = 1  # 0 is OFF
TIME_HIGH = 8
EVT3_Y = 0
EVT3_GREY_Y = 1  # a row of exposure measurements, which are no contrast events
EVT3_X = 2
EVT3_FIRST_X = 3
EVT3_12_PIXELS = 4
EVT3_8_PIXELS = 5
EVT3_TIME_LOW = 6

_EVT3_STATE = np.dtype([(name, np.int64) for name in ("high", "low", "y", "x", "p")])
_HEADER_LINE = re.compile(rb"% ([ -~]{2}[^\x00-\x08\n]*)\n")


def read_prophesee(path: Path) -> Decoded:
    """A `.raw` or `.dat` file of contrast events."""
    head = first_bytes(path)
    fields, start = _header(head)
    if not fields:
        cause = "it has no header of lines that start with %, as Prophesee's files have"
        raise bad_input(path, cause, "Check that it is a whole recording of an event camera")
    if re.compile(rb"% [ -~]*").fullmatch(head, start):
        raise truncated(path, "its header")
    if path.suffix.lower() == ".raw":
        return Decoded(_raw_blocks(path, start, fields), _size(fields))
    if head[start : start + 2] not in CONTRAST_DAT_TYPES or fields.get("version", "2") != "2":
        cause = "it does not hold contrast events in version 2 of the DAT format"
        raise bad_input(path, cause, "Give the file that ends in _cd.dat or _td.dat")
    return Decoded(_dat_blocks(path, start + 2), _size(fields))


def _header(head: bytes) -> tuple[dict[str, str], int]:
    """The fields by their lower-case keys, the format's options among them, and the bytes used."""
    fields: dict[str, str] = {}
    at = 0
    while "end" not in fields and (line := _HEADER_LINE.match(head, at)):
        key, _, value = line[1].decode("latin-1").strip().partition(" ")
        fields[key.lower()] = value.strip()
        at = line.end()
    fields.update(re.findall(r";(\w+)=([^;]*)", fields.get("format", "")))
    return fields, at


def _system(fields: dict[str, str]) -> int:
    """Prophesee's number for the camera, or 0. Other makers' numbers mean something else."""
    maker = fields.get("camera_integrator_name", fields.get("integrator_name", "Prophesee"))
    number = fields.get("system_id", "")
    return int(number) if maker == "Prophesee" and number.isdecimal() else 0


def _size(fields: dict[str, str]) -> Size | None:
    for text in (f"{fields.get('width')}x{fields.get('height')}", fields.get("geometry", "")):
        if sides := re.fullmatch(r"(\d+)x(\d+)", text):
            return int(sides[1]), int(sides[2])
    system = SYSTEMS.get(_system(fields))
    return system[1] if system else None


def _format(fields: dict[str, str]) -> str:
    if "format" in fields:
        return fields["format"].partition(";")[0]
    if "evt" in fields:
        return FORMATS.get(fields["evt"], f"EVT {fields['evt']}")
    system = SYSTEMS.get(_system(fields))
    return system[0] if system else "not stated"


def _raw_blocks(path: Path, start: int, fields: dict[str, str]) -> Iterator[Block]:
    name = _format(fields)
    if name == "EVT3":
        return _evt3_blocks(records(path, start, "<u2", words=1))
    if name == "EVT2":
        singles = records(path, start, "<u4", words=1)
        return _evt2_blocks((words, np.ones_like(words)) for (words,) in singles)
    if name != "EVT21":
        cause = f"its format is {name}"
        raise bad_input(path, cause, "Record in EVT 2.0, 2.1 or 3.0, or convert it to .dat")
    usual = "legacy" if 0 < _system(fields) < FIRST_LITTLE_ENDIAN_SYSTEM else "little"
    pairs = records(path, start, "<u4", words=2)
    if fields.get("endianness", usual) == "legacy":
        return _evt2_blocks((words, masks) for words, masks in pairs)
    return _evt2_blocks((words, masks) for masks, words in pairs)


def _dat_blocks(path: Path, start: int) -> Iterator[Block]:
    clock = WrappingClock(bits=32)
    for stamps, words in records(path, start, "<u4", words=2):
        t = clock.unwrapped(stamps)
        yield {"x": words & 0x3FFF, "y": words >> 14 & 0x3FFF, "t": t, "p": words >> 28 & 1}


def _evt2_blocks(parts: Iterator[tuple[np.ndarray, np.ndarray]]) -> Iterator[Block]:
    """From words and their masks. EVT 2.1 is EVT 2.0 with a mask of up to 32 pixels a word."""
    clock = WrappingClock(bits=34)
    high = -1
    for words, masks in parts:
        events = np.empty(np.bitwise_count(masks).sum(), EVENT_DTYPE)
        count, high = _decode_evt2(words.astype(np.int64), masks.astype(np.int64), high, events)
        events["t"][:count] = clock.unwrapped(events["t"][:count])
        yield events[:count]


def _evt3_blocks(parts: Iterator[np.ndarray]) -> Iterator[Block]:
    state = np.full(1, -1, _EVT3_STATE)
    for (words,) in parts:
        events = np.empty(12 * len(words), EVENT_DTYPE)
        yield events[: _decode_evt3(words, state, events)]


@exact_inlined
def _emit(events: np.ndarray, count: int, mask: int, x: int, y: int, t: int, p: int) -> int:
    """Write an event at `x` plus the place of each set bit of `mask`. Gives the new count."""
    while mask:
        if mask & 1:
            event = events[count]
            event.x = min(x, 0xFFFF)
            event.y = y
            event.t = t
            event.p = p
            count += 1
        mask >>= 1
        x += 1
    return count


@exact_kernel
def _decode_evt2(
    words: np.ndarray, masks: np.ndarray, high: int, events: np.ndarray
) -> tuple[int, int]:
    """The count of events, and the time's upper bits. Until those come, events have no time."""
    count = 0
    for i in range(len(words)):
        word = words[i]
        kind = word >> 28
        if kind == TIME_HIGH:
            high = word & 0xFFFFFFF
        elif kind <= EVT2_ON and high >= 0:
            t = high << 6 | word >> 22 & 0x3F
            count = _emit(events, count, masks[i], word >> 11 & 0x7FF, word & 0x7FF, t, kind)
    return count, high


@exact_kernel
def _decode_evt3(words: np.ndarray, states: np.ndarray, events: np.ndarray) -> int:
    """The count of events. Each word changes a part of the state, which is -1 until it is known."""
    state = states[0]
    count = 0
    for word in words:
        kind = np.int64(word) >> 12
        value = np.int64(word) & 0xFFF
        t = state.high << 12 | state.low
        is_placed = t >= 0 and state.y >= 0
        if kind == EVT3_X and is_placed:
            count = _emit(events, count, 1, value & 0x7FF, state.y, t, value >> 11)
        elif EVT3_12_PIXELS <= kind <= EVT3_8_PIXELS and is_placed and state.x >= 0:
            pixels = 12 if kind == EVT3_12_PIXELS else 8
            count = _emit(events, count, value & (1 << pixels) - 1, state.x, state.y, t, state.p)
            state.x += pixels
        else:
            _update_evt3(state, kind, value)
    return count


@exact_inlined
def _update_evt3(state: np.record, kind: int, value: int) -> None:
    if kind == EVT3_Y:
        state.y = value & 0x7FF
    elif kind == EVT3_GREY_Y:
        state.y = -1
    elif kind == EVT3_FIRST_X:
        state.x = value & 0x7FF
        state.p = value >> 11
    elif kind == EVT3_TIME_LOW:
        state.low = value
    elif kind == TIME_HIGH:
        # Twelve bits wrap every 17 s. They come even in silence, so no wrap is missed.
        high = max(state.high, 0) & ~0xFFF | value
        if state.high - high >= 0x800:
            high += 0x1000
        if high != state.high:
            state.low = 0
        state.high = high
