"""Recordings kept as one array, and which of its axes is time."""

from abc import abstractmethod
from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from enum import IntEnum
from math import prod
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from mfhodg.datasets.clips import name_of
from mfhodg.datasets.frames._pictures import StreamInfo, check_size, picture_of, stream_of_frame
from mfhodg.datasets.frames._reader import Frame, ImageReader, Track, Wanted, say_once
from mfhodg.errors import bad_input

CHANNELS = (1, 3, 4)
BLOCK_BYTES = 2**26  # of frames read together, where each is spread over the whole array
SENSOR_SIZES = {
    *((160, 120), (256, 192), (320, 240), (320, 288), (424, 240), (512, 424), (640, 360)),
    *((640, 400), (640, 480), (640, 576), (848, 480), (1024, 768), (1280, 720), (1920, 1080)),
}
CAMERA_RATIOS = (1, 11 / 9, 5 / 4, 4 / 3, 3 / 2, 16 / 9)
MIN_CAMERA_PX = 32
MAX_CAMERA_RATIO = 3
CLEAR_RATIO = 1.2  # of evidence, to go with a shape
GLARING_RATIO = 3  # of evidence, by itself
FAST_TYPES = (np.uint8, np.uint16, np.float32, np.float64)


class Likeness(IntEnum):
    """How much a size looks like that of a camera's picture."""

    STRIP = 0
    CROP = 1
    CAMERA = 2
    SENSOR = 3


class Stored(Protocol):
    """An array, in memory or not."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, key: Any, /) -> np.ndarray: ...


class Stack(NamedTuple):
    """An array, and the order of its axes that its format has by custom: "THW", "HWT" or "TWH"."""

    array: Stored
    custom: str = "THW"


# Where an array of four axes may have its channels, by what is customary for three.
COLOUR_LAYOUTS = {
    "THW": ("THWC", "TCHW", "HWCT", "CTHW"),
    "HWT": ("HWCT", "THWC", "TCHW"),
    "TWH": ("TCWH", "CWHT"),
}


def stream_of_array(array: Stored) -> str | None:
    """The stream that an array is of, or None if it is no recording."""
    shape = array.shape
    if array.dtype.names or (len(shape) == 2 and shape[1] == 4):
        return "events"
    if len(shape) not in (3, 4):
        return None
    channels = min(shape) if len(shape) == 4 else 1
    return stream_of_frame((0, 0, channels), array.dtype)


def layout_of(name: object, stack: Stack) -> str:
    """The array's axes in order, as letters of "THWC"."""
    shape = stack.array.shape
    if len(shape) == 3 and 0 not in shape:
        return _plain_layout(name, stack)
    if len(shape) == 4 and 0 not in shape:
        for layout in COLOUR_LAYOUTS[stack.custom]:
            if shape[layout.index("C")] in CHANNELS:
                return layout
    cause = f"its shape {shape} is no series of pictures"
    raise bad_input(name, cause, "Give (frames, H, W) or (frames, H, W, 3)")


def _plain_layout(name: object, stack: Stack) -> str:
    """The customary layout, unless the shape or the values put time at the other end.

    Only a sensor's own size is proof of that. Any weaker sign makes the array ambiguous.
    """
    array, custom = stack
    time_axis = custom.index("T")
    usual = _likeness(array.shape, custom)
    other = custom[1:] + "T" if time_axis == 0 else "T" + custom[:2]
    swapped = _likeness(array.shape, other)
    if usual > swapped or swapped == Likeness.STRIP or min(array.shape) < 2:
        return custom
    evidence = _evidence_of_swap(_mean_steps(array), time_axis)
    is_sensor = swapped == Likeness.SENSOR != usual and evidence > 1 / GLARING_RATIO
    if is_sensor and usual <= Likeness.CROP:
        say_once(f"{name}: its axes are read as {other}, as its shape shows")
        return other
    doubt = 1 / CLEAR_RATIO if swapped > usual else GLARING_RATIO
    if evidence > doubt or is_sensor:
        cause = f"either end of its shape {array.shape} may be time"
        raise bad_input(name, cause, "Save it with an axis for the channel, as (frames, H, W, 1)")
    return custom


def _likeness(shape: tuple[int, ...], layout: str) -> Likeness:
    height = shape[layout.index("H")]
    width = shape[layout.index("W")]
    if (width, height) in SENSOR_SIZES:
        return Likeness.SENSOR
    short, long = sorted((height, width))
    if short < MIN_CAMERA_PX or long > MAX_CAMERA_RATIO * short:
        return Likeness.STRIP
    is_usual = any(abs(long - short * ratio) < 0.5 for ratio in CAMERA_RATIOS)
    return Likeness.CAMERA if is_usual else Likeness.CROP


def _evidence_of_swap(steps: np.ndarray, time_axis: int) -> float:
    """Over 1 if the other end is more like time, and 0 for a drawing that is flat somewhere.

    The middle axis is one of space, and the two of space are about as rough as each other.
    """
    if not steps[1] or not steps[time_axis]:
        return 0
    ratios = np.maximum(steps, steps[1] / 100) / steps[1]
    unlike = np.maximum(ratios, 1 / ratios)
    return float(unlike[2 - time_axis] / unlike[time_axis])


def _mean_steps(array: Stored) -> np.ndarray:
    """(3,) the mean step between neighbours along each axis, in a few slices, holes left out."""
    sums = np.zeros(3)
    counts = np.zeros(3)
    for start in (np.array([0.25, 0.5, 0.75]) * (array.shape[0] - 1)).astype(int).tolist():
        pair = np.array(array[(slice(start, start + 2),)], np.float32)
        pair[~(pair > 0) | (pair == 65535) | np.isinf(pair)] = np.nan
        for axis in range(3):
            steps = np.abs(np.diff(pair, axis=axis))
            sums[axis] += np.nansum(steps)
            counts[axis] += np.count_nonzero(~np.isnan(steps))
    return sums / np.maximum(counts, 1)


class ArrayReader(ImageReader):
    """A source that holds its frames in one array."""

    @abstractmethod
    def opened(self, *, depth: bool) -> AbstractContextManager[Stack]:
        """Its depth or RGB array."""

    def probe(self, *, depth: bool) -> StreamInfo:
        with self.opened(depth=depth) as stack:
            sides = self._sides(stack, layout_of(self.name, stack))
            dtype = stack.array.dtype
        if depth and sides.get("C", 1) > 1:
            return self.info(sides["T"], depth=depth)  # only its pixels show that it is in colour
        picture_of(self.name, np.zeros((1, 1, sides.get("C", 1)), dtype), depth=depth)
        return StreamInfo(sides["T"], sides["W"], sides["H"])

    def _sides(self, stack: Stack, layout: str) -> dict[str, int]:
        sides = dict(zip(layout, stack.array.shape, strict=True))
        check_size(self.name, sides["W"], sides["H"])
        return sides

    def frames(self, *, depth: bool, wanted: Wanted, first: int) -> Generator[Frame]:
        with self.opened(depth=depth) as stack:
            layout = layout_of(self.name, stack)
            count = self._sides(stack, layout)["T"]
            step = _block_frames(stack.array, layout)
            start = -step
            for number in filter(wanted, range(first, count)):
                if number >= start + step:
                    start = number
                    block = _block(stack.array, layout, slice(start, start + step))
                yield Frame(number, _contiguous(block[number - start]))


def _block_frames(array: Stored, layout: str) -> int:
    """How many frames to read at a time: whole chunks of HDF5, and many where time is not first."""
    time_axis = layout.index("T")
    frame_bytes = prod(array.shape) // array.shape[time_axis] * array.dtype.itemsize
    most = max(BLOCK_BYTES // frame_bytes, 1)
    chunks = getattr(array, "chunks", None)
    if chunks:
        return min(chunks[time_axis], most)
    return most if time_axis else 1


def _block(array: Stored, layout: str, frames: slice) -> np.ndarray:
    """(frames, H, W) or (frames, H, W, C)."""
    block = array[(slice(None),) * layout.index("T") + (frames,)]
    return block.transpose([layout.index(axis) for axis in "THWC" if axis in layout])


def _contiguous(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2 and image.flags.f_contiguous and image.dtype in FAST_TYPES:
        return cv2.transpose(image.T)  # as MATLAB stores it; far quicker than NumPy's copy
    return np.ascontiguousarray(image)


class MemoryReader(ArrayReader):
    """An array that the caller holds."""

    def __init__(self, array: np.ndarray) -> None:
        self.name = name_of(array)
        self._array = array

    def tracks(self) -> list[Track]:
        stream = stream_of_array(self._array)
        return [Track("0", stream)] if stream else []

    def opened(self, *, depth: bool) -> AbstractContextManager[Stack]:
        return nullcontext(Stack(self._array))
