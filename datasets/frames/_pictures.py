"""One decoded picture, and the rules that every kind of source shares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from mfhodg.errors import InputError, bad_input

MAX_SIDE_PX = 8176  # the largest multiple of 16 that MPEG-4 can code
MAX_GREY_TINT = 4.0  # mean levels of colour that lossy coding may leave in a grey picture


@dataclass(frozen=True, eq=False)
class StreamInfo:
    """What is known of a stream before it is decoded.

    `times_s` is (frames,), rising: when each frame is shown, from the start of its file as a
    player counts it. `fps` is the rate between gaps. Both are None for a stream without a clock.
    `epoch_s` is the time of that start on a clock that other streams share, as for frames that
    are named by time. `key_frames` are the indices that reading can start at for nothing, and
    None where that is every frame.
    """

    frames: int
    width: int
    height: int
    fps: float | None = None
    times_s: np.ndarray | None = None
    epoch_s: float | None = None
    key_frames: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


@dataclass(frozen=True)
class Orientation:
    """How a coded picture is turned and mirrored for display: transposed first, then flipped."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        """The (H, W, ...) image as it is shown, contiguous."""
        if self.transposed:
            image = image.swapaxes(0, 1)
        if self.flip_x:
            image = image[:, ::-1]
        if self.flip_y:
            image = image[::-1]
        return np.ascontiguousarray(image)


UPRIGHT = Orientation()


@dataclass(slots=True)
class CodedVectors:
    """FFmpeg's vectors for one frame, which point to the frame before."""

    records: np.ndarray
    orientation: Orientation = UPRIGHT


@dataclass(slots=True)
class Picture:
    """One frame, upright.

    Attributes:
        pixels: (H, W) luma, or depth with 0 in its holes. None is a dropped frame.
        vectors: The stream's own motion vectors, if they can be trusted.
        interlaced: Whether its rows show two moments.
        grey: The (H, W) uint8 image that motion is found in. Describers always get one; among
            sources, only lossy depth video comes with it.
        black: The levels of `grey` up to this are holes.
        full_range: Whether luma runs from 0 to 255, and not from 16 to 235 as in most video.
        colour: Gives the (H, W, 3) RGB uint8 picture, for the few frames where that is wanted.
        elapsed: The time since the picture before, in ticks of the working rate.
    """

    pixels: np.ndarray | None
    vectors: CodedVectors | None = None
    interlaced: bool = False
    grey: np.ndarray | None = None
    black: int = 0
    full_range: bool = False
    colour: Callable[[], np.ndarray] | None = None
    elapsed: float = 1.0


def check_size(name: object, width: int, height: int) -> None:
    """Refuse pictures over the limit."""
    if max(width, height) > MAX_SIDE_PX:
        cause = f"its {width}x{height} pictures are over the limit of {MAX_SIDE_PX} px a side"
        raise bad_input(name, cause, "Scale the recording down")


def size_change(name: object, index: int, old: tuple[int, ...], new: tuple[int, ...]) -> InputError:
    """The error for a stream whose (H, W) shape changes at frame `index`."""
    cause = f"the size changes from {old[1]}x{old[0]} to {new[1]}x{new[0]} at frame {index}"
    return bad_input(name, cause, "Split the recording there, or scale it to one size")


def depth_as_rgb(name: object) -> InputError:
    """The error for certain depth where RGB is asked for."""
    cause = "it is depth (one channel of more than 8 bits), and RGB is asked for"
    return bad_input(name, cause, "Pass it as depth, or give the RGB stream in 8 bits")


def check_grey(name: object, colour: np.ndarray) -> None:
    """Refuse an (H, W, 3) depth picture whose channels differ."""
    sample = colour[::4, ::4, :3]
    allowed = MAX_GREY_TINT if colour.dtype.kind in "ui" else 0
    if np.ptp(sample, axis=2).mean() > allowed:
        cause = "it is in colour, so it is an RGB stream or colourised depth"
        raise bad_input(name, cause, "Give the sensor's own single-channel depth")


def stream_of_frame(shape: tuple[int, ...], dtype: np.dtype) -> str:
    """The stream that such a frame is of: depth if it has one channel of more than 8 bits."""
    return "depth" if shape[2:] in [(), (1,)] and dtype.itemsize > 1 else "rgb"


def picture_of(name: object, image: np.ndarray, *, depth: bool) -> Picture:
    """The picture of one frame in memory: (H, W) depth, or (H, W) grey or (H, W, 3) RGB uint8."""
    if depth:
        return Picture(depth_of(name, image))
    return Picture(luma_of(name, image), full_range=True, colour=partial(_rgb_of, image))


def _rgb_of(image: np.ndarray) -> np.ndarray:
    channels = np.atleast_3d(image)[..., :3]
    return np.array(np.broadcast_to(channels, (*image.shape[:2], 3)), order="C")


def luma_of(name: object, image: np.ndarray) -> np.ndarray:
    """(H, W) uint8 luma of a grey or RGB uint8 image."""
    if image.ndim >= 2 and stream_of_frame(image.shape, image.dtype) == "depth":
        raise depth_as_rgb(name)
    if image.dtype != np.uint8 or image.shape[2:] not in [(), (1,), (3,), (4,)] or image.ndim < 2:
        cause = f"a {image.dtype} frame of shape {image.shape} is no grey or RGB picture"
        raise bad_input(name, cause, "Give uint8 frames of (H, W) or (H, W, 3)")
    if image.ndim == 2 or image.shape[2] == 1:
        return np.array(image.reshape(image.shape[:2]), order="C")
    return cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2GRAY)


def depth_of(name: object, image: np.ndarray) -> np.ndarray | None:
    """(H, W) uint16 or float32 depth with 0 in its holes, or None if it is all holes."""
    if image.ndim == 3 and image.shape[2] <= 4:
        check_grey(name, image)
        image = image[..., 0]
    if image.ndim != 2 or image.dtype.kind not in "uif":
        cause = f"a {image.dtype} frame of shape {image.shape} is no depth picture"
        raise bad_input(name, cause, "Give (H, W) frames of numbers")
    if image.dtype.kind == "u" and image.itemsize <= 2:
        whole = np.ascontiguousarray(image, np.uint16)
        depth: np.ndarray = cv2.threshold(whole, 65534, 0, cv2.THRESH_TOZERO_INV)[1]
    else:
        depth = np.array(image, np.float32, order="C")
        depth[~((depth > 0) & (depth < np.inf)) | (depth == 65535)] = 0
    return depth if cv2.hasNonZero(depth) else None
