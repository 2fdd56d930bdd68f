"""Generated events for the demos, and writers for the formats that the real datasets use."""

from pathlib import Path

import numpy as np

from mfhodg._event_type import EVENT_DTYPE
from mfhodg.datasets.events._aedat import CHIPS, END_OF_HEADER, PACKET_HEADER, POLARITY_PACKET
from mfhodg.datasets.events._blocks import Size

EVENTS_PER_SECOND = 20_000
NOISE_SHARE = 0.02
DISC_RADIUS = 0.07
PACKET_EVENTS = 4096

Orbit = tuple[float, float, float, float]
"""An ellipse's centre x, y and radii x, y, as fractions of the picture. It is run clockwise
if the radii have the same sign."""


def orbiting_discs(
    orbits: list[Orbit], size: Size, start_us: int, end_us: int, rng: np.random.Generator
) -> np.ndarray:
    """Sorted events of bright discs, ON at their leading edges, with a little noise."""
    count = (end_us - start_us) * EVENTS_PER_SECOND // 10**6
    t = np.sort(rng.integers(start_us, end_us, count))
    x, y, across, down = np.array(orbits)[rng.integers(len(orbits), size=count)].T
    phase = 2 * np.pi * (rng.uniform(1.8, 2.2) * (t - start_us) / 1e6 + rng.random())
    edge = rng.uniform(0, 2 * np.pi, count)
    x = x + rng.normal(0, 0.01) + across * np.cos(phase) + DISC_RADIUS * np.cos(edge)
    y = y + rng.normal(0, 0.01) + down * np.sin(phase) + DISC_RADIUS * np.sin(edge)
    noise = rng.random(count) < NOISE_SHARE
    events = np.empty(count, EVENT_DTYPE)
    for name, position, side in (("x", x, size[0]), ("y", y, size[1])):
        events[name] = np.where(noise, rng.random(count), position).clip(0, 1) * (side - 1)
    events["t"] = t
    events["p"] = down * np.cos(phase) * np.sin(edge) > across * np.sin(phase) * np.cos(edge)
    return events


def write_davis240(path: Path, events: np.ndarray) -> None:
    """An AEDAT 2.0 file of a DAVIS240C, which counts from the bottom right."""
    x, y, t, p = (events[name].astype(np.int64) for name in "xytp")
    width, height = CHIPS["DAVIS240"]
    address = (height - 1 - y) << 22 | (width - 1 - x) << 12 | p << 11
    header = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.DAVIS240C\r\n"
    path.write_bytes(header + np.column_stack([address, t]).astype(">u4").tobytes())


def write_dvs128(path: Path, events: np.ndarray) -> None:
    """An AEDAT 3.1 file of a DVS128, from sorted events."""
    x, y, t, p = (events[name].astype(np.int64) for name in "xytp")
    words = np.column_stack([x << 17 | y << 2 | p << 1 | 1, t & 0x7FFFFFFF]).astype("<u4")
    parts = [b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DVS128\r\n" + END_OF_HEADER + b"\r\n"]
    for overflow in np.unique(t >> 31):
        era = words[t >> 31 == overflow]
        for packet in np.split(era, range(PACKET_EVENTS, len(era), PACKET_EVENTS)):
            header = PACKET_HEADER.pack(POLARITY_PACKET, 1, 8, 4, overflow, *[len(packet)] * 3)
            parts += [header, packet.tobytes()]
    path.write_bytes(b"".join(parts))
