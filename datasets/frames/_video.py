"""Decode a video file into upright pictures, with its own motion vectors where they are right."""

from collections.abc import Generator, Iterator
from itertools import chain

import av
from av.video.frame import PictureType

from mfhodg.datasets.frames._containers import kind_of, video_tracks
from mfhodg.datasets.frames._demux import Decoder, damaged, open_container, open_track
from mfhodg.datasets.frames._pictures import Picture, StreamInfo, check_grey, size_change
from mfhodg.datasets.frames._planes import Display, depth_picture, is_lossless, luma_picture
from mfhodg.datasets.frames._reader import Address, Reader, Track, Wanted
from mfhodg.datasets.frames._video_index import KeyFrame, VideoIndex, index_of, stamp_of
from mfhodg.datasets.motion._vectors import VectorReader

VIDEO_SUFFIXES = (
    *(".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"),
    *(".wmv", ".asf", ".flv", ".ogv", ".3gp", ".vob", ".mxf", ".nut", ".dv", ".y4m", ".ivf"),
    *(".264", ".h264", ".265", ".h265", ".hevc", ".m2v", ".mjpeg", ".mjpg"),
)
GREY_CHECK_EVERY = 500
SEEK_MARGIN_S = 1  # some containers land just after the time that is asked for
Decoded = tuple[av.VideoFrame, av.Packet]  # a frame, and the packet that brought it out


class _SeekMissed(Exception):
    """The container or codec did not start at the key frame."""


class VideoReader(Reader):
    """Any file that FFmpeg decodes."""

    def __init__(self, address: Address) -> None:
        self._address = address

    def tracks(self) -> list[Track]:
        with open_container(self._address) as container:
            kind = kind_of(container)
            is_still = kind == "image2" or kind.endswith("_pipe")
            if is_still and self._address.path.suffix.lower() not in VIDEO_SUFFIXES:
                return []
            return video_tracks(container)

    def probe(self, *, depth: bool) -> StreamInfo:
        return index_of(self._address, depth=depth).info

    def pictures(
        self, *, depth: bool, wanted: Wanted, first: int
    ) -> Generator[tuple[int, Picture]]:
        index = index_of(self._address, depth=depth) if first else None
        try:
            with open_track(self._address, depth=depth) as decoder:
                yield from _Playback(decoder, depth=depth).pictures(wanted, first, index)
        except _SeekMissed:
            with open_track(self._address, depth=depth) as decoder:
                yield from _Playback(decoder, depth=depth).pictures(wanted, first, None)


class _Playback:
    """One pass over a track, in display order."""

    def __init__(self, decoder: Decoder, *, depth: bool) -> None:
        self._decoder = decoder
        self._depth = depth
        decoder.codec.options.update(VectorReader.options(decoder.codec))
        self._decoded = self._decode(decoder.packets())

    def pictures(
        self, wanted: Wanted, first: int, index: VideoIndex | None
    ) -> Iterator[tuple[int, Picture]]:
        """With an `index`, it jumps to the key frame before `first` once that changes nothing."""
        key = index.key_before(first) if index else None
        number = 0
        while decoded := next(self._decoded, None):
            frame, packet = decoded
            self._follow(number, frame, packet)
            if number >= first and wanted(number):
                yield number, self._picture(frame)
            number += 1
            if key and index and number < key.number and self._is_settled(index):
                self._decoded = self._decode_from(key)
                number = key.number
        self._check_whole(number)

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[Decoded]:
        decoder = self._decoder
        for packet in packets:
            for frame in decoder.decode(packet, pictured=decoder.holds_picture(packet)):
                yield frame, packet
        for frame in decoder.flush():
            yield frame, av.Packet()

    def _follow(self, number: int, frame: av.VideoFrame, packet: av.Packet) -> None:
        address = self._decoder.address
        shape = (frame.height, frame.width)
        if number == 0:
            self._shape = shape
            self._display = Display(self._decoder, frame)
            self._vectors = VectorReader(self._decoder.codec, self._display.orientation)
            self._vectors.trusted &= not self._display.is_reshaped
            self._lossless = self._depth and is_lossless(self._decoder)
            self._interlaced = False
        if shape != self._shape:
            raise size_change(address, number, self._shape, shape)
        if self._depth and number % GREY_CHECK_EVERY in (0, 8):  # a first frame can be blank
            check_grey(address, frame.to_ndarray(format="rgb24"))
        self._interlaced |= frame.interlaced_frame
        self._vectors.advance(frame, packet)

    def _picture(self, frame: av.VideoFrame) -> Picture:
        vectors = self._vectors.read(frame)
        if not self._depth:
            return luma_picture(frame, self._display, vectors)
        address = self._decoder.address
        return depth_picture(address, frame, self._display, vectors, lossless=self._lossless)

    def _check_whole(self, count: int) -> None:
        decoder = self._decoder
        if not count:
            raise damaged(decoder.address, "it is corrupt: none of its frames can be decoded")
        if decoder.lost and not self._interlaced:  # each field may have a packet of its own
            raise damaged(decoder.address, f"it is corrupt: {decoder.lost} of its frames are lost")

    def _is_settled(self, index: VideoIndex) -> bool:
        """Whether the frames so far have shown if the stream's vectors can be trusted."""
        if not self._vectors.trusted:
            return True
        # The top layer of a layered stream, which ends the trust, starts at its second frame.
        return self._decoder.fed > 2 and not self._vectors.undecided and not index.reordered

    def _decode_from(self, key: KeyFrame) -> Iterator[Decoded]:
        packets = self._packets_from(key)
        self._decoder.restart()
        number = self._decoder.fed
        decoded = self._decode(packets)
        # An open group starts with frames that are shown before its key frame.
        for frame, packet in decoded:
            if frame.pts == number and frame.pict_type == PictureType.I:
                return chain([(frame, packet)], decoded)
            if frame.pts == number:
                break
        raise _SeekMissed

    def _packets_from(self, key: KeyFrame) -> Iterator[av.Packet]:
        decoder = self._decoder
        margin = int(SEEK_MARGIN_S / (decoder.stream.time_base or 1))
        earliest = decoder.stream.start_time or 0
        try:
            decoder.container.seek(max(key.stamp - margin, earliest), stream=decoder.stream)
        except av.FFmpegError as error:
            raise _SeekMissed from error
        packets = decoder.packets_from_here()
        for packet in packets:
            stamp = stamp_of(decoder, packet)
            if (stamp, packet.size) == (key.stamp, key.size):
                return chain([packet], packets)
            if stamp is not None and stamp > key.stamp:
                break
        raise _SeekMissed
