"""Bring pictures to working size, and to the 8 bits that motion is found in."""

import cv2
import numpy as np

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._depth import DepthLevels
from mfhodg.datasets.motion._params import MotionParams

# Motion is found in the levels of video, 16 to 235, so that most recordings need no conversion.
VIDEO_LEVELS = np.rint(16 + np.arange(256) * 219 / 255).astype(np.uint8)


def to_working_size(pixels: np.ndarray, scale: float, depth: bool) -> np.ndarray:
    if scale == 1:
        return pixels
    # Depth is never averaged, which would blend holes and surfaces.
    smooth = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
    height, width = (round(n / scale - 0.499) for n in pixels.shape)
    whole = pixels[: round(height * scale), : round(width * scale)]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_NEAREST if depth else smooth)


class WorkingView:
    """Brings a recording's pictures to working size, and to the 8 bits that motion is found in."""

    def __init__(self, params: MotionParams, depth: bool, shape: tuple[int, ...]) -> None:
        self.scale, self.depth = params.scale(*shape), depth
        self.shape = to_working_size(np.zeros(shape, np.uint8), self.scale, depth).shape
        self._levels: DepthLevels | None = None

    def __call__(self, picture: Picture) -> Picture:
        """The picture at working size, with its `grey` set."""
        if (full := picture.pixels) is None:
            return picture
        pixels = grey = to_working_size(full, self.scale, self.depth)
        if picture.grey is not None:
            grey = to_working_size(picture.grey, self.scale, self.depth)
        elif self.depth:
            self._levels = self._levels or DepthLevels(full)
            grey = self._levels(pixels)
        elif picture.interlaced:  # its two fields show two moments, so only one is followed
            grey = cv2.resize(full[::2], pixels.shape[::-1], interpolation=cv2.INTER_LINEAR)
        if picture.full_range and not self.depth:
            grey = cv2.LUT(grey, VIDEO_LEVELS)
        return Picture(
            pixels, picture.vectors, grey=grey, black=picture.black, elapsed=picture.elapsed
        )
