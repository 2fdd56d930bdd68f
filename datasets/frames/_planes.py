"""Turn a decoded video frame into a picture of luma or depth, as a player would show it."""

import struct
from functools import cache, partial
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange

from mfhodg._kernels import exact_kernel
from mfhodg.datasets.frames._demux import Decoder
from mfhodg.datasets.frames._pictures import (
    UPRIGHT,
    CodedVectors,
    Orientation,
    Picture,
    check_size,
    depth_of,
)

VIDEO_BLACK = 16
RINGING_LEVELS = 6
MAX_RINGING_BITS = 12  # deeper video holds the sensor's own units, and is coded as finely
SQUARE_WITHIN = 0.01
MAX_STRETCH = 8  # no real pixel is wider than this; such a ratio is a writer's mistake
# What encoders that can also lose write into their headers when they do not.
LOSSLESS_MARKS = {"h264": b" qp=0\0", "hevc": b" lossless "}
JPEG2000_CODING_STYLE = b"\xff\x52"


class Display:
    """How a track's frames are shown: cropped, stretched to square pixels, and turned."""

    def __init__(self, decoder: Decoder, frame: av.VideoFrame) -> None:
        self.orientation = _orientation_of(frame)
        self._crop = _crop_of(decoder, frame)
        rows, columns = self._crop
        height = rows.stop - rows.start
        self._width = columns.stop - columns.start
        ratio = float(decoder.stream.sample_aspect_ratio or 1)
        if abs(ratio - 1) > SQUARE_WITHIN and 1 / MAX_STRETCH <= ratio <= MAX_STRETCH:
            self._width = max(round(self._width * ratio), 1)
        check_size(decoder.address, self._width, height)
        self.is_reshaped = (height, self._width) != (frame.height, frame.width)
        self.shape = (self._width, height) if self.orientation.transposed else (height, self._width)

    def show(self, image: np.ndarray, *, depth: bool = False) -> np.ndarray:
        """A coded (H, W, ...) image as it is shown. Depth is never blended with its holes."""
        if self.is_reshaped:
            image = image[self._crop].astype(image.dtype.newbyteorder("="), copy=False)
            method = cv2.INTER_NEAREST if depth else cv2.INTER_LINEAR
            image = cv2.resize(image, (self._width, len(image)), interpolation=method)
        return self.orientation.apply(image)


def _orientation_of(frame: av.VideoFrame) -> Orientation:
    """The display matrix takes (x, y) to (a x + c y, b x + d y); see libavutil/display.h."""
    matrix: Any = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if matrix is None:
        return UPRIGHT
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return Orientation(flip_x=a < 0, flip_y=d < 0)
    return Orientation(transposed=True, flip_x=c < 0, flip_y=b < 0)


def _crop_of(decoder: Decoder, frame: av.VideoFrame) -> tuple[slice, slice]:
    """The rows and columns that the container shows. The codec's own crop is already applied."""
    margins = decoder.codec.coded_side_data.get("frame_cropping", bytes(16))
    top, bottom, left, right = struct.unpack_from("<4I", margins)
    if top + bottom >= frame.height or left + right >= frame.width:
        top = bottom = left = right = 0
    return slice(top, frame.height - bottom), slice(left, frame.width - right)


class _Layout(NamedTuple):
    """`plane_type` is the NumPy type of the first plane, if that holds luma and nothing else."""

    plane_type: str | None
    bits: int
    may_be_limited: bool


@cache
def _layout_of(pix_fmt: str) -> _Layout:
    layout = av.VideoFormat(pix_fmt)
    bits = layout.components[0].bits
    is_yuv = pix_fmt.startswith(("yuv", "nv12", "nv21"))
    if not is_yuv and not pix_fmt.startswith("gray"):
        return _Layout(None, bits, may_be_limited=False)
    order = ">" if layout.is_big_endian else "<"
    kind = "f" if pix_fmt.startswith("grayf") else "u"
    return _Layout(f"{order}{kind}{-(-bits // 8)}", bits, is_yuv and "yuvj" not in pix_fmt)


def _is_limited(frame: av.VideoFrame, layout: _Layout) -> bool:
    return layout.may_be_limited and frame.color_range != ColorRange.JPEG


def _first_plane(frame: av.VideoFrame, plane_type: str) -> np.ndarray:
    plane: Any = frame.planes[0]
    rows = np.frombuffer(plane, plane_type).reshape(frame.height, -1)
    return rows[:: 1 if plane.line_size > 0 else -1, : frame.width]


def luma_picture(frame: av.VideoFrame, display: Display, vectors: CodedVectors | None) -> Picture:
    """8-bit luma stays as it is stored. FFmpeg converts anything else, to the full range."""
    layout = _layout_of(frame.format.name)
    stored = layout.plane_type == "<u1"
    plane = _first_plane(frame, "u1") if stored else frame.to_ndarray(format="gray")
    return Picture(
        display.show(plane),
        vectors,
        interlaced=frame.interlaced_frame and not display.orientation.transposed,
        full_range=not (stored and _is_limited(frame, layout)),
        colour=partial(_colour, frame, display),
    )


def _colour(frame: av.VideoFrame, display: Display) -> np.ndarray:
    return display.show(frame.to_ndarray(format="rgb24"))


def is_lossless(decoder: Decoder) -> bool:
    """Whether the track holds exactly the values that it was given."""
    header = decoder.first_packet
    if decoder.name in LOSSLESS_MARKS:
        return LOSSLESS_MARKS[decoder.name] in header
    if decoder.name == "jpeg2000":
        at = header.find(JPEG2000_CODING_STYLE)
        return header[at + 13 : at + 14] == b"\1"  # the reversible wavelet
    if decoder.name == "vp9":
        return _vp9_quantiser(header) == 0
    return decoder.codec.codec.lossless


def _vp9_quantiser(key_frame: bytes) -> int | None:
    codec = av.CodecContext.create("vp9", "r")
    codec.thread_count = 1
    codec.options = {"export_side_data": "venc_params"}
    try:
        frames = codec.decode(av.Packet(key_frame))
    except av.FFmpegError:  # a stream that starts late
        return None
    for frame in frames:
        params: Any = SideDataContainer(frame).get("VIDEO_ENC_PARAMS")  # type: ignore[call-arg]
        if params is not None:
            return struct.unpack_from("INNii", params)[-1]  # AVVideoEncParams, up to its qp
    return None


def depth_picture(
    name: object,
    frame: av.VideoFrame,
    display: Display,
    vectors: CodedVectors | None,
    *,
    lossless: bool,
) -> Picture:
    """Depth with 0 in its holes, which video stores as black and lossy coding smears."""
    layout = _layout_of(frame.format.name)
    plane = display.show(_depth_plane(frame, layout), depth=True)
    black = VIDEO_BLACK << (layout.bits - 8) if _is_limited(frame, layout) else 0
    if lossless or plane.dtype.kind == "f":
        return Picture(depth_of(name, np.where(plane > black, plane, 0) if black else plane))
    floor = black + (RINGING_LEVELS << max(min(layout.bits, MAX_RINGING_BITS) - 8, 0))
    plane = plane.astype(plane.dtype.newbyteorder("="), copy=False)
    pixels, any_left = _without_rims(plane, plane.dtype.type(floor))
    if not any_left:
        return Picture(None)
    if layout.bits > 8:
        return Picture(pixels, vectors)
    return Picture(pixels, vectors, grey=plane, black=floor)


def _depth_plane(frame: av.VideoFrame, layout: _Layout) -> np.ndarray:
    if layout.plane_type:
        return _first_plane(frame, layout.plane_type)
    return frame.to_ndarray(format="gray16le" if layout.bits > 8 else "gray")


@exact_kernel
def _without_rims(plane: np.ndarray, floor: np.integer) -> tuple[np.ndarray, bool]:
    """`plane` with 0 within 2 px of any value up to `floor`, and whether anything is left."""
    height, width = plane.shape
    out = np.empty_like(plane)
    least = np.empty(width + 4, plane.dtype)
    left = False
    for y in range(height):
        two_up = plane[max(y - 2, 0)]
        one_up = plane[max(y - 1, 0)]
        row = plane[y]
        one_down = plane[min(y + 1, height - 1)]
        two_down = plane[min(y + 2, height - 1)]
        into = out[y]
        for x in range(width):
            least[x + 2] = min(two_up[x], one_up[x], row[x], one_down[x], two_down[x])
        least[0] = least[1] = least[2]
        least[width + 2] = least[width + 3] = least[width + 1]
        for x in range(width):
            solid = min(least[x], least[x + 1], least[x + 2], least[x + 3], least[x + 4]) > floor
            into[x] = row[x] * solid
        left = left or into.any()
    return out, left
