"""Which frames a video shows and when, from its packets and a decode of its first few."""

from array import array
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import av
import numpy as np
from av.format import Flags

from mfhodg.datasets.frames._clock import nominal_rate, rising, stitched, undo_pulldown
from mfhodg.datasets.frames._containers import kind_of
from mfhodg.datasets.frames._demux import Decoder, damaged, open_track
from mfhodg.datasets.frames._pictures import StreamInfo, check_grey
from mfhodg.datasets.frames._planes import Display
from mfhodg.datasets.frames._reader import Address, version_of

UNSTATED_FPS = 25.0  # as FFmpeg plays a bare stream that names no rate
MAX_JUMP_S = 10  # FFmpeg's own limit, past which a broadcast's clock is taken to have been reset
PACKET = np.dtype([(name, "f8") for name in ("pts", "dts", "size", "key", "pictured")])


class KeyFrame(NamedTuple):
    """A frame's index, and what tells its packet from others."""

    number: int
    stamp: int
    size: int


@dataclass(frozen=True)
class VideoIndex:
    """`stamps` and `sizes` are those of the packets of `info.key_frames`."""

    info: StreamInfo
    stamps: np.ndarray
    sizes: np.ndarray
    reordered: bool

    def key_before(self, index: int) -> KeyFrame:
        """The last key frame up to `index`, or else the first frame."""
        keys = self.info.key_frames
        at = index if keys is None else np.searchsorted(keys, index, "right") - 1
        at = min(at, len(self.stamps) - 1)
        number = at if keys is None else keys[at]
        return KeyFrame(int(number), int(self.stamps[at]), int(self.sizes[at]))


def index_of(address: Address, *, depth: bool) -> VideoIndex:
    """The index of the file's depth or RGB track."""
    return _index_of(address, version_of(address.path), depth=depth)


@lru_cache(maxsize=16)  # each stretch of a long recording asks for it
def _index_of(address: Address, _version: tuple[int, ...], *, depth: bool) -> VideoIndex:
    with open_track(address, depth=depth) as decoder:
        scan = _Scan(decoder, whole=False)
        if scan.is_certain:
            return scan.index(depth=depth)
    with open_track(address, depth=depth) as decoder:
        return _Scan(decoder, whole=True).index(depth=depth)


def stamp_of(decoder: Decoder, packet: av.Packet) -> int | None:
    """The time that the container stores: AVI has only a slot for each packet."""
    return packet.dts if kind_of(decoder.container) == "avi" else packet.pts


class _Scan:
    """Reads every packet, and decodes the head of the stream, or the `whole` of it."""

    def __init__(self, decoder: Decoder, *, whole: bool) -> None:
        self._decoder = decoder
        self._first: av.VideoFrame | None = None
        self._decoded: list[int] = []
        head_frames = 1 if decoder.codec.codec.intra_only else 2
        self._packets = self._read(np.inf if whole else head_frames)
        # Packets that give no frame, as second fields do, show in the head already.
        self.is_certain = not decoder.lost and not np.isnan(self._tail["pictured"]).any()
        self.is_certain |= not len(self._tail)

    @property
    def _tail(self) -> np.ndarray:
        return self._packets[self._decoder.fed :]

    def _read(self, head_frames: float) -> np.ndarray:
        decoder = self._decoder
        values = array("d")
        decoding = True
        for packet in decoder.packets():
            pictured = decoder.holds_picture(packet)
            row = (packet.pts, packet.dts, packet.size, packet.is_keyframe, pictured)
            values.extend([np.nan if value is None else value for value in row])
            if decoding:
                self._note(decoder.decode(packet, pictured=pictured))
                decoding = len(self._decoded) < head_frames
        self._note(decoder.flush())
        return np.frombuffer(values, PACKET)

    def _note(self, frames: list[av.VideoFrame]) -> None:
        self._decoded += [frame.pts or 0 for frame in frames]
        if frames and self._first is None:
            self._first = frames[0]

    def index(self, *, depth: bool) -> VideoIndex:
        decoder = self._decoder
        if self._first is None:
            raise damaged(decoder.address, "it is corrupt: none of its frames can be decoded")
        if depth:
            check_grey(decoder.address, self._first.to_ndarray(format="rgb24"))
        height, width = Display(decoder, self._first).shape
        later = decoder.fed + np.flatnonzero(self._tail["pictured"])
        shown = np.concatenate([np.sort(self._decoded), later])
        timing = _Timing(decoder, self._packets, shown)
        keys, stamps, sizes = timing.key_frames()
        key_frames = None if len(keys) == len(shown) else keys
        info = StreamInfo(len(shown), width, height, timing.fps, timing.times_s, None, key_frames)
        return VideoIndex(info, stamps, sizes, timing.reordered)


class _Timing:
    """The times of a track's frames. `shown` is the number of each one's packet, rising."""

    def __init__(self, decoder: Decoder, packets: np.ndarray, shown: np.ndarray) -> None:
        self._decoder = decoder
        self._packets = packets[shown]
        self._shown = shown
        self._flags = Flags(decoder.container.format.flags)
        self._slots = kind_of(decoder.container) == "avi"
        self._stamps = self._packets["dts" if self._slots else "pts"]
        self._tick_s = float(decoder.stream.time_base or 0)
        self._timed = not (self._flags & Flags.no_timestamps or np.isnan(self._stamps).all())
        self.reordered = bool((np.diff(self._packets["pts"]) < 0).any())
        self.fps = self._stated_rate()
        self._breaks = self._find_breaks()
        self.times_s = self._from_stamps() if self._timed else np.arange(len(shown)) / self.fps

    def _stated_rate(self) -> float:
        stream = self._decoder.stream
        rates = [stream.guessed_rate, stream.average_rate]
        if not self._timed:
            rates.insert(0, self._decoder.codec.framerate)
        return next((float(rate) for rate in rates if rate), UNSTATED_FPS)

    def _find_breaks(self) -> np.ndarray:
        """The frames at which the clock starts anew, as where two files were joined."""
        steps_s = np.diff(self._packets["dts"]) * self._tick_s
        if self._flags & Flags.ts_discont:
            jumps = (steps_s < 0) | (steps_s > max(MAX_JUMP_S, 2 / self.fps))
        else:
            jumps = (steps_s < -2 / self.fps) & (self._packets["key"][1:] > 0)
        return np.flatnonzero(jumps) + 1

    def _from_stamps(self) -> np.ndarray:
        stamps = _filled(self._stamps, 1 / (self.fps * self._tick_s))
        if self._slots and len(stamps) > 1:
            # Fillers after the first frame stand for an encoder's delay, and take no time.
            stamps[1:] -= max(self._shown[1] - self._shown[0] - 1, 0)
        times_s = np.sort(stitched(stamps * self._tick_s, self._breaks, 1 / self.fps))
        start_s = 0 if self._slots else (self._decoder.container.start_time or 0) / av.time_base
        if times_s[0] < start_s + 2 / av.time_base:  # the start is rounded to a microsecond
            start_s = times_s[0]
        self.fps = nominal_rate(times_s, stated=self.fps) or self.fps
        if self._slots:
            times_s, self.fps = undo_pulldown(times_s, self.fps)
        return rising(times_s - start_s, self.fps)

    def key_frames(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The index, stamp and size of the first frame and each key frame that can be sought."""
        stamps = self._stamps
        hidden_order = self._slots and (self.reordered or self._decoder.codec.has_b_frames)
        distinct = len(np.unique(stamps)) == len(stamps) and not np.isnan(stamps).any()
        if not self._timed or len(self._breaks) or hidden_order or not distinct:
            return np.zeros(1, int), np.zeros(1), np.zeros(1)
        ordered = self._packets[np.argsort(stamps)]
        keys = np.union1d([0], np.flatnonzero(ordered["key"]))
        return keys, np.sort(stamps)[keys], ordered["size"][keys]


def _filled(stamps: np.ndarray, step: float) -> np.ndarray:
    """A copy in which frames without a stamp follow their neighbours at the usual step."""
    known = np.flatnonzero(~np.isnan(stamps))
    steady = np.arange(len(stamps)) * step
    guessed = steady + np.interp(np.arange(len(stamps)), known, (stamps - steady)[known])
    return np.where(np.isnan(stamps), guessed, stamps)
