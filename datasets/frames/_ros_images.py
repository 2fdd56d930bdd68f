"""Decode ROS image messages.

The layouts are those of sensor_msgs and of image_transport_plugins. The two messages are read
here, not by a type store, since RealSense adds a field of its own to one of them.
"""

import struct
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from mfhodg._kernels import exact_inlined, exact_kernel
from mfhodg.datasets.frames._images import decode_colour, decode_image, header_of, is_deep
from mfhodg.datasets.frames._pictures import check_size
from mfhodg.datasets.frames._reader import Frame
from mfhodg.errors import bad_input

RAW_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
DEPTH_HEADER = struct.Struct("<iff")  # of compressedDepth: a format, and two numbers to invert by


class Encoding(NamedTuple):
    """A raw encoding's NumPy type, its channels, and OpenCV's code for converting it to RGB."""

    value_type: str
    channels: int = 1
    to_rgb: int | None = None


ENCODINGS = {
    **dict.fromkeys(["mono8", "8uc1"], Encoding("u1")),
    **dict.fromkeys(["mono16", "16uc1"], Encoding("u2")),
    "16sc1": Encoding("i2"),
    "32fc1": Encoding("f4"),
    "64fc1": Encoding("f8"),
    "rgb8": Encoding("u1", 3),
    "rgba8": Encoding("u1", 4),
    **dict.fromkeys(["bgr8", "8uc3"], Encoding("u1", 3, cv2.COLOR_BGR2RGB)),
    **dict.fromkeys(["bgra8", "8uc4"], Encoding("u1", 4, cv2.COLOR_BGRA2RGB)),
    **dict.fromkeys(["yuv422", "uyvy"], Encoding("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], Encoding("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "bayer_rggb8": Encoding("u1", 1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": Encoding("u1", 1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": Encoding("u1", 1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": Encoding("u1", 1, cv2.COLOR_BayerGRBG2RGB),
}


class _Fields:
    """Reads a message's fields in turn. ROS 2's CDR has a byte order, and aligns its numbers."""

    def __init__(self, data: bytes, *, cdr: bool) -> None:
        self._data = memoryview(data)
        self._cdr = cdr
        self._order = ">" if cdr and data[1] == 0 else "<"
        self._at = 4  # past CDR's preamble, or ROS 1's sequence number

    def number(self, code: str = "I") -> int:
        size = struct.calcsize(code)
        if self._cdr:
            self._at += -self._at % size
        (value,) = struct.unpack_from(self._order + code, self._data, self._at)
        self._at += size
        return value

    def data(self) -> memoryview:
        length = self.number()
        self._at += length
        return self._data[self._at - length : self._at]

    def text(self) -> str:
        return bytes(self.data()).rstrip(b"\0").decode(errors="replace")


def stamp_ns(data: bytes, *, cdr: bool) -> int:
    """The time in a message's header."""
    fields = _Fields(data, cdr=cdr)
    return fields.number() * 10**9 + fields.number()


class ImageMessage:
    """An Image or CompressedImage. `name` is how errors refer to it."""

    def __init__(self, name: object, data: bytes, message_type: str, *, cdr: bool) -> None:
        self._name = name
        self._is_raw = message_type == RAW_TYPE
        fields = _Fields(data, cdr=cdr)
        fields.number()  # the header: seconds, nanoseconds and a frame's name
        fields.number()
        fields.text()
        if self._is_raw:
            self._height = fields.number()
            self._width = fields.number()
        self.encoding = fields.text().lower()
        if self._is_raw:
            self._order = ">" if fields.number("B") else "<"
            fields.number()  # the bytes in a row, which the length of the data gives too
        self._data = fields.data()

    @property
    def kind(self) -> str:
        """What it shows: "depth", "colour", "grey", or "unknown" if it cannot be decoded."""
        if self._is_raw:
            return _kind_of(ENCODINGS.get(self.encoding))
        if "compresseddepth" in self.encoding:
            return "depth"
        if bytes(self._data[:2]) not in (b"\x89P", b"\xff\xd8", b"II", b"MM", b"RI", b"BM"):
            return "unknown"
        header = header_of(self._name, bytes(self._data))
        if is_deep(header):
            return "depth"
        return "grey" if header.mode == "L" else "colour"

    def frame(self, number: int, *, depth: bool) -> Frame:
        """Its picture, as frame `number` of a depth or RGB stream."""
        if self._is_raw:
            return Frame(number, self._raw())
        data = bytes(self._data)
        if "compresseddepth" in self.encoding:
            return Frame(number, self._compressed_depth(data))
        colour = None if depth else partial(decode_colour, self._name, data)
        return Frame(number, decode_image(self._name, data, depth=depth), colour)

    def _raw(self) -> np.ndarray:
        if self.encoding not in ENCODINGS:
            cause = f"its encoding {self.encoding} is not read"
            raise bad_input(self._name, cause, f"Record one of {', '.join(ENCODINGS)}")
        check_size(self._name, self._width, self._height)
        value_type, channels, to_rgb = ENCODINGS[self.encoding]
        dtype = np.dtype(self._order + value_type)
        row_bytes = self._width * channels * dtype.itemsize
        rows = np.frombuffer(self._data, np.uint8).reshape(self._height, -1)[:, :row_bytes]
        image: Any = rows.view(dtype).reshape(self._height, self._width, channels)
        if to_rgb is not None:
            return cv2.cvtColor(image, to_rgb)
        return image[..., 0] if channels == 1 else image

    def _compressed_depth(self, data: bytes) -> np.ndarray:
        """Whole numbers are stored as they are, and floats as their quantised inverse."""
        _, scale, offset = DEPTH_HEADER.unpack_from(data)
        body = data[DEPTH_HEADER.size :]
        if "rvl" in self.encoding:
            stored = self._rvl(body)
        else:
            stored = decode_image(self._name, body, depth=True)
        if not self.encoding.startswith("32"):
            return stored
        depth = np.zeros(stored.shape, np.float32)
        return np.divide(scale, stored - np.float32(offset), out=depth, where=stored > 0)

    def _rvl(self, body: bytes) -> np.ndarray:
        width, height = struct.unpack_from("<II", body)
        check_size(self._name, width, height)
        image = np.zeros((height, width), np.uint16)
        if not _decode_rvl(np.frombuffer(body, "<u4", offset=8), image.ravel()):
            raise bad_input(self._name, "a frame is truncated or corrupt", "Copy it again")
        return image


def _kind_of(encoding: Encoding | None) -> str:
    if encoding is None:
        return "unknown"
    if encoding.value_type != "u1":
        return "depth"
    return "grey" if encoding == Encoding("u1") else "colour"


@exact_kernel
def _decode_rvl(words: np.ndarray, pixels: np.ndarray) -> bool:
    """Fill zeroed `pixels`, and say whether the code was whole.

    Wilson's RVL has runs of holes and of values in turn, each value as a step from the last.
    """
    at = pixel = value = 0
    while pixel < len(pixels):
        holes, at = _rvl_number(words, at)
        count, at = _rvl_number(words, at)
        pixel += holes
        if holes < 0 or count < 0 or pixel + count > len(pixels):
            return False
        for _ in range(count):
            step, at = _rvl_number(words, at)
            if step < 0:
                return False
            value += (step >> 1) ^ -(step & 1)
            pixels[pixel] = value
            pixel += 1
    return True


@exact_inlined
def _rvl_number(words: np.ndarray, at: int) -> tuple[int, int]:
    """The number that starts at nibble `at`, or -1 if it has no end, and the next one's start."""
    number = 0
    for shift in range(0, 33, 3):
        if at >= 8 * len(words):
            break
        nibble = int(words[at >> 3]) >> (28 - 4 * (at & 7)) & 15
        at += 1
        number |= (nibble & 7) << shift
        if nibble < 8:
            return number, at
    return -1, at
