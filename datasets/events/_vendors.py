"""AEDAT 4 and Prophesee files, through eventcv.

eventcv returns what it can of a truncated file without a word, so lengths are checked here.
"""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from mfhodg.datasets.events._aedat import Decoded, truncated
from mfhodg.errors import bad_input

AEDAT4_MAGIC = b"#!AER-DAT4.0\r\n"
PROPHESEE_HEADER_WITHIN = 1 << 16

_PROPHESEE_HEADER = re.compile(rb"(?:%(?! end\n)[^\x00-\x08\x0a]*\n)*(?:% end\n)?")


def read_aedat4(path: Path) -> Decoded:
    """The events of an iniVation DV recording."""
    decoded = _load(path)
    with path.open("rb") as file:
        table_at, size = _index_position(file), path.stat().st_size
        # A recording that was never closed has no index: its packets run to the end of the file.
        while table_at < 0 and file.tell() + 8 <= size:
            _, length = struct.unpack("<iI", file.read(8))
            file.seek(length, os.SEEK_CUR)
        if table_at >= size or (table_at < 0 and file.tell() != size):
            raise truncated(path, "a packet")
    return decoded


def read_prophesee(path: Path) -> Decoded:
    """A `.raw` file in EVT2 or EVT3, or a `.dat` file of contrast events."""
    decoded = _load(path)
    with path.open("rb") as file:
        header = _PROPHESEE_HEADER.match(file.read(PROPHESEE_HEADER_WITHIN))
    assert header is not None
    body = path.stat().st_size - header.end()
    if path.suffix.lower() == ".dat":
        left_over = (body - 2) % 8  # Two bytes give the events' type and size.
    else:
        left_over = body % (4 if re.search(rb"(?i)evt ?2", header[0]) else 2)
    if left_over:
        raise truncated(path, "an event")
    return decoded


def _load(path: Path) -> Decoded:
    try:
        import eventcv
    except ImportError as error:
        cause = "AEDAT 4 and Prophesee files need eventcv"
        raise bad_input(path, cause, "Run: pip install 'mfhodg[events]'") from error
    try:
        stream = eventcv.load(str(path))
    except (ValueError, RuntimeError) as error:
        cause = f"it is damaged or in another format ({error})"
        raise bad_input(path, cause, "Copy or download it again") from error
    return dict(zip("xytp", stream.numpy().T, strict=True)), stream.sensor_size


def _index_position(file: BinaryIO) -> int:
    """The second field of the FlatBuffers header, or -1. Leaves `file` at its first packet."""
    file.seek(len(AEDAT4_MAGIC))
    header = file.read(int.from_bytes(file.read(4), "little"))
    (table,) = struct.unpack_from("<I", header)
    layout = table - struct.unpack_from("<i", header, table)[0]
    *_, offset = struct.unpack_from("<4H", header, layout)
    return struct.unpack_from("<q", header, table + offset)[0] if offset else -1
