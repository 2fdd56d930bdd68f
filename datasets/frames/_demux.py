"""Open a video's track and decode its packets, telling damage from what players play whole."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard

from mfhodg.datasets.frames._containers import (
    chosen_stream,
    is_broken_matroska,
    is_truncated,
    kind_of,
)
from mfhodg.datasets.frames._pictures import MAX_SIDE_PX, check_size
from mfhodg.datasets.frames._reader import Address, version_of
from mfhodg.errors import InputError, bad_input

OPEN_OPTIONS = {"protocol_whitelist": "file"}  # a playlist in disguise never reaches the network
# A packet of up to this many bytes may hold no picture: a filler, a repeat or a mere marker.
DOUBTFUL_BYTES = {"h264": 8, "hevc": 8, "mpeg4": 10, "wmv2": 20}
DOUBTFUL_BYTES |= dict.fromkeys(["av1", "vp9", "ffv1", "png", "rawvideo"], 0)
DOUBTFUL_BYTES |= dict.fromkeys(["flv1", "h263", "msmpeg4v2", "msmpeg4v3", "wmv1"], 0)
OTHER_DOUBTFUL_BYTES = 64
PACKED_MPEG4 = re.compile(rb"DivX\d+(b|Build)\d+p")
MPEG4_PICTURE = b"\0\0\1\xb6"
SEAM_PACKETS = 2  # how long before a seam the parser flags a packet


def damaged(address: Address, cause: str) -> InputError:
    """The error for a video that cannot be read whole."""
    remedy = "Copy it again, or keep what is left with: ffmpeg -i FILE repaired.mp4"
    return bad_input(address, cause, remedy)


@contextmanager
def open_container(address: Address) -> Iterator[InputContainer]:
    """The open file, within which FFmpeg's errors become ours."""
    try:
        container = av.open(address.path, container_options=OPEN_OPTIONS)  # a Path is no pattern
    except av.FFmpegError as error:
        cause = f"it is no video, or a truncated one ({error.strerror})"
        raise bad_input(address, cause, "Check that it plays, and copy it again if not") from error
    try:
        with container:
            yield container
    except av.FFmpegError as error:
        raise damaged(address, f"it is corrupt ({error.strerror})") from error


@contextmanager
def open_track(address: Address, *, depth: bool) -> Iterator["Decoder"]:
    """The decoder of the file's depth or RGB track, after the checks that need no decoding."""
    with open_container(address) as container:
        stream = chosen_stream(address, container, depth=depth)
        fault = _fault_in(address.path, kind_of(container), version_of(address.path))
        if fault:
            raise damaged(address, fault)
        check_size(address, stream.codec_context.width, stream.codec_context.height)
        for other in container.streams:
            if other is not stream:
                other.discard = Discard.all
        yield Decoder(address, container, stream)


@lru_cache(maxsize=256)
def _fault_in(path: Path, kind: str, _version: tuple[int, ...]) -> str | None:
    if is_truncated(path, kind):
        return "it is truncated"
    if kind == "matroska" and is_broken_matroska(path):
        return "it is truncated or corrupt"
    return None


class Decoder:
    """Decodes one track. A frame's `pts` is the number of the packet that it came from.

    A stream may start anywhere. What comes before its first key frame, or is shown before it,
    refers to pictures that are not there, so it is passed over as players do.
    """

    def __init__(self, address: Address, container: InputContainer, stream: av.VideoStream) -> None:
        self.address = address
        self.container = container
        self.stream = stream
        self.codec = stream.codec_context
        self.name = self.codec.codec.canonical_name
        self.codec.thread_count = 1  # recordings run side by side instead
        # H.264 marks each damaged frame, and "explode" would take a cut's stale references for one.
        checks = "+crccheck" if self.name == "h264" else "+crccheck+explode"
        self.codec.options = {"err_detect": checks, "max_pixels": str(MAX_SIDE_PX**2)}
        self.first_packet = b""
        self.fed = 0
        self._packed = False
        self._owed = False  # a picture that came packed with the one before it
        self.restart()

    def restart(self) -> None:
        """Forget the packets so far, as after a seek."""
        self._key_pts: float | None = None
        self._leading: set[int] = set()
        self._awaited: set[int] = set()
        self._started = False

    def packets(self) -> Iterator[av.Packet]:
        """The packets that hold data, checked against the container's index."""
        count = end = 0
        kind = kind_of(self.container)
        listed = len(self.stream.index_entries) if kind in ("avi", "mov") else 0
        for packet in self.packets_from_here():
            if not count:
                self._note_first(packet)
            count += 1
            end = (packet.pos or 0) + packet.size
            yield packet
        if count < listed:
            cause = f"it is corrupt: {listed - count} of its {listed} frames are lost"
            raise damaged(self.address, cause)
        if kind == "yuv4mpegpipe" and end < self.address.path.stat().st_size:
            raise damaged(self.address, "it is truncated")
        if not count:
            raise bad_input(self.address, "it has no frames", "Give a video")

    def packets_from_here(self) -> Iterator[av.Packet]:
        """The packets that hold data.

        Where transport streams were joined, their counters jump just before a key frame, and
        FFmpeg flags a packet though nothing is lost.
        """
        patience = SEAM_PACKETS if kind_of(self.container) == "mpegts" else 0
        held: deque[av.Packet] = deque()
        for packet in self.container.demux(self.stream):
            if held and packet.is_keyframe:
                yield from held
                held.clear()
            if packet.size and (held or packet.is_corrupt):
                held.append(packet)
            elif packet.size:
                yield packet
            if len(held) > patience:
                break
        if held:
            raise damaged(self.address, "it is truncated or corrupt")

    def _note_first(self, packet: av.Packet) -> None:
        self.first_packet = bytes(packet) + (self.codec.extradata or b"")
        self._packed = self.name == "mpeg4" and bool(PACKED_MPEG4.search(self.first_packet))

    def holds_picture(self, packet: av.Packet) -> bool | None:
        """Whether a frame comes of it, or None if only decoding tells. Ask once for each packet."""
        if packet.is_discard:
            return False
        if self.name == "vp8":
            return bool(memoryview(packet)[0] & 0x10)  # show_frame
        if packet.size > DOUBTFUL_BYTES.get(self.name, OTHER_DOUBTFUL_BYTES):
            self._owed |= self._packed and bytes(packet).count(MPEG4_PICTURE) > 1
            return True
        if self._owed and packet.size > 1:
            self._owed = False
            return True
        return None

    def decode(self, packet: av.Packet, *, pictured: bool | None) -> list[av.VideoFrame]:
        """The frames that this packet brings out. `pictured` is what `holds_picture` said."""
        leading = self._is_leading(packet)
        excused = not pictured or (leading and not self._must_parse())
        if leading:
            self._leading.add(self.fed)
        elif pictured and self._started:
            self._awaited.add(self.fed)
        packet.pts = self.fed
        self.fed += 1
        try:
            return self._checked(self.codec.decode(packet))
        except av.FFmpegError:
            if excused:
                return []
            raise

    def flush(self) -> list[av.VideoFrame]:
        """The frames that are still held back."""
        return self._checked(self.codec.decode(None))

    @property
    def lost(self) -> int:
        """After a flush, how many packets gave no frame though they should have."""
        return len(self._awaited)

    def _must_parse(self) -> bool:
        """H.264 with its headers in the container parses from anywhere, so a first packet that
        does not is a damaged key frame, and no late start."""
        return self.fed == 0 and self.name == "h264" and (self.codec.extradata or b"")[:1] == b"\1"

    def _is_leading(self, packet: av.Packet) -> bool:
        if self._key_pts is None and packet.is_keyframe:
            self._key_pts = -float("inf") if packet.pts is None else packet.pts
            return False
        if self._started:
            return False
        return self._key_pts is None or packet.pts is None or packet.pts < self._key_pts

    def _checked(self, frames: list[av.VideoFrame]) -> list[av.VideoFrame]:
        sound = []
        for frame in frames:
            if frame.pts is None:
                frame.pts = self.fed - 1
            if frame.is_corrupt and frame.pts not in self._leading:
                raise damaged(self.address, f"it is truncated or corrupt near frame {frame.pts}")
            if not frame.is_corrupt:
                self._awaited.discard(frame.pts)
                self._started = True
                sound.append(frame)
        return sound
