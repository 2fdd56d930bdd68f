"""Plain writers of the event formats, from their makers' descriptions."""

import struct

import numpy as np
import pytest


def write_words(path, header, words, kind):
    path.write_bytes(header.encode() + np.array(words, kind).tobytes())


def write_dat(path, events, header="% Version 2\n% Height 128\n% Width 128\n"):
    words = [(t % 2**32, p << 28 | y << 14 | x) for x, y, t, p in events.tolist()]
    write_words(path, header + "\x0c\x08", words, "<u4")


def write_evt2(path, events, header="% format EVT2;height=128;width=128\n% end\n"):
    words = [
        (8 << 28 | (t >> 6) % 2**28, p << 28 | t % 64 << 22 | x << 11 | y)
        for x, y, t, p in events.tolist()
    ]
    write_words(path, header, words, "<u4")


def write_evt21(path, events):
    words = [
        (
            (8 << 28 | (t >> 6) % 2**28) << 32,
            p << 60 | t % 64 << 54 | x - x % 32 << 43 | y << 32 | 1 << x % 32,
        )
        for x, y, t, p in events.tolist()
    ]
    write_words(path, "% format EVT21;height=128;width=128\n% end\n", words, "<u8")


def write_evt3(path, events):
    words = []
    high = 0
    for x, y, t, p in events.tolist():
        words += [0x8000 | h % 4096 for h in [*range(high, t >> 12, 1000), t >> 12]]
        high = t >> 12
        words += [0x6000 | t % 4096, y]
        mask = 1 << x % 32
        vector = [0x4000 | mask % 4096, 0x4000 | (mask >> 12) % 4096, 0x5000 | mask >> 24]
        words += [0x2000 | p << 11 | x] if y % 2 else [0x3000 | p << 11 | x - x % 32, *vector]
    write_words(path, "% evt 3.0\n% geometry 128x128\n% end\n", words, "<u2")


def write_nmnist(path, events):
    fields = [(x, y, *(p << 23 | t % 2**23).to_bytes(3, "big")) for x, y, t, p in events.tolist()]
    write_words(path, "", fields, "u1")


def size_prefixed(buffer):
    return struct.pack("<I", len(buffer)) + buffer


def write_aedat4(path, events, *, compression=0, module="capture", closed=True):
    """Stream 1 has the events, in packets of 50, between those of another stream."""
    compress = bytes
    if compression:
        library = "lz4.frame" if compression < 3 else "backports.zstd"
        compress = pytest.importorskip(library).compress
    packets = b""
    for start in range(0, len(events), 50):
        part = events[start : start + 50].tolist()
        table = struct.pack("<I4s3H2xiII", 16, b"EVTS", 6, 8, 4, 8, 4, len(part))
        body = b"".join(struct.pack("<qhhB3x", t, x, y, p) for x, y, t, p in part)
        packets += struct.pack("<i", 1) + size_prefixed(compress(size_prefixed(table + body)))
        packets += struct.pack("<i", 0) + size_prefixed(b"other")
    description = f"""<dv><node name="outInfo">
        <node name="0"><attr key="typeIdentifier">IMUS</attr></node>
        <node name="1"><attr key="typeIdentifier">EVTS</attr>
        <attr key="originalModuleName">{module}</attr>
        <node name="info"><attr key="sizeX">128</attr><attr key="sizeY">128</attr></node>
        </node></node></dv>""".encode()
    layout = struct.pack("<I4s5H2x", 20, b"IOHE", 10, 20, 4, 8, 16)
    index_at = 14 + 4 + 40 + 4 + len(description) + len(packets) if closed else -1
    table = struct.pack("<iiqI", 12, compression, index_at, 4)
    header = size_prefixed(layout + table + size_prefixed(description))
    index = compress(size_prefixed(bytes(16))) if closed else b""
    path.write_bytes(b"#!AER-DAT4.0\r\n" + header + packets + index)
