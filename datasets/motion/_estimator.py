"""Motion vectors for frames that have none, from coding them in memory as P-only MPEG-4."""

from fractions import Fraction

import av
import numpy as np

from mfhodg.datasets.frames._pictures import CodedVectors
from mfhodg.datasets.motion._vectors import EXPORT, NO_RECORDS, records_of

MACROBLOCK_PX = 16
ENCODE_OPTIONS = {
    "strict": "experimental",  # lifts the limit of 600 frames between I-frames
    "sc_threshold": "1000000000",  # no I-frame at a cut
}
DECODE_OPTIONS = {**EXPORT, "skip_idct": "all", "flags": "+gray"}  # the pixels are not wanted


class VectorEstimator:
    """Takes consecutive (H, W) uint8 pictures, and gives each one's vectors without delay."""

    def __init__(self, shape: tuple[int, ...], quantiser: int) -> None:
        self._height, padded = (-(-n // MACROBLOCK_PX) * MACROBLOCK_PX for n in shape)
        self._yuv = np.full((self._height * 3 // 2, padded), 128, np.uint8)
        self._frame = av.VideoFrame.from_numpy_buffer(self._yuv, format="yuv420p")
        self._encoder = _encoder(padded, self._height, quantiser)
        self._decoder = av.CodecContext.create("mpeg4", "r")
        self._decoder.options = dict(DECODE_OPTIONS)
        self._decoder.thread_count = 1
        self._count = 0

    def push(self, grey: np.ndarray) -> CodedVectors:
        """The vectors to the picture before; the first picture has none."""
        height, width = grey.shape
        luma = self._yuv[: self._height]
        luma[:height, :width] = grey
        luma[:height, width:] = grey[:, -1:]
        luma[height:] = luma[height - 1]
        self._frame.pts = self._count
        self._count += 1
        packets = self._encoder.encode(self._frame)
        frames = [frame for packet in packets for frame in self._decoder.decode(packet)]
        return CodedVectors(records_of(frames[0]) if frames else NO_RECORDS)


def _encoder(width: int, height: int, quantiser: int) -> av.VideoCodecContext:
    encoder = av.CodecContext.create("mpeg4", "w")
    encoder.width = width
    encoder.height = height
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, 25)
    encoder.gop_size = 2**30
    encoder.options = {**ENCODE_OPTIONS, "qmin": str(quantiser), "qmax": str(quantiser)}
    encoder.thread_count = 1
    return encoder
