"""Bring pictures to working size, and to the 8 bits that motion is found in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._cut_out import nearest_person, shows_room, standing_out
from mfhodg.datasets.motion._depth import DepthLevels
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._view_params import ViewParams

# Motion is found in the levels of video, 16 to 235, so that most recordings need no conversion.
VIDEO_LEVELS = np.rint(16 + np.arange(256) * 219 / 255).astype(np.uint8)
WHOLE = ViewParams()


class WorkingView:
    """Shows one recording, whose pictures are of `shape` (H, W), as methods see it.

    Attributes:
        depth: Whether the pictures are depth.
        scale: Source pixels per working pixel, the same along both axes.
        shape: (H, W) of the working pictures.
        corner_px: The x and y in the source of their top left corner.
        side_px: The short side that the whole picture would have at this scale.
        is_whole: Whether working pixels are the source's own.
    """

    def __init__(
        self, params: MotionParams, depth: bool, shape: tuple[int, ...], view: ViewParams = WHOLE
    ) -> None:
        rows, cols = view.box(shape)
        sides = rows.stop - rows.start, cols.stop - cols.start
        wanted_px = view.side_px("depth" if depth else "rgb")
        self.depth = depth
        self.scale = _scale_to(wanted_px, min(shape)) if wanted_px else params.scale(*sides)
        self.shape = _working_length(sides[0], self.scale), _working_length(sides[1], self.scale)
        self.corner_px = np.array([cols.start, rows.start], np.float32)
        self.side_px = _working_length(min(shape), self.scale)
        self._box = (rows, cols) if sides != tuple(shape) else None
        # Halving is quicker, but rounds otherwise than models without a working side were taught.
        self._by_area = self.scale > 1 and not wanted_px
        self._range = view.depth_range if depth else ()
        # Where people are wanted without a room, the first picture tells whether there is one.
        self._cuts_out = None if depth and view.cut_out == "yes" else False
        self.is_whole = self.scale == 1 and not self._box
        self._levels: DepthLevels | None = None

    @classmethod
    def unscaled(cls, shape: tuple[int, ...], view: ViewParams, *, depth: bool) -> "WorkingView":
        """The region and range of `view`, at the recording's own size."""
        own_size = replace(view, rgb_side_px=0, depth_side_px=0)
        return cls(MotionParams(max_side_px=0), depth, shape, own_size)

    def __call__(self, picture: Picture) -> Picture:
        """The picture at working size, with its `grey` set."""
        return self.with_grey(self.framed(picture))

    def framed(self, picture: Picture) -> Picture:
        """The part that is looked at, at working size. Its `colour` keeps the source's scale."""
        if picture.pixels is None:
            return picture
        if self._cuts_out is None:
            self._cuts_out = shows_room(picture.pixels)
        if self._box or self._range or self._cuts_out:
            picture = self._looked_at(picture)
        full = picture.pixels
        if full is None:
            return picture
        grey = None
        if picture.grey is not None:
            grey = self._resized(picture.grey)
        elif self.depth:
            self._levels = self._levels or DepthLevels(full)
        elif picture.interlaced:  # its two fields show two moments, so only one is followed
            grey = cv2.resize(full[::2], self.shape[::-1], interpolation=cv2.INTER_LINEAR)
        vectors = picture.vectors if self.scale.is_integer() else None
        pixels = self._resized(full)
        return replace(picture, pixels=pixels, vectors=vectors, grey=grey, interlaced=False)

    def with_grey(self, framed: Picture) -> Picture:
        """A framed picture with the 8-bit image that motion is found in."""
        if framed.pixels is None:
            return framed
        grey = framed.grey
        if grey is None:
            grey = self._levels(framed.pixels) if self._levels else framed.pixels
        if framed.full_range and not self.depth:
            grey = cv2.LUT(grey, VIDEO_LEVELS)
        return replace(framed, grey=grey, full_range=False)

    def in_source(self, points: np.ndarray) -> np.ndarray:
        """Working (..., 2) x and y as the source's."""
        return points * np.float32(self.scale) + self.corner_px

    def _looked_at(self, picture: Picture) -> Picture:
        """Cut to the region, with holes for depth that is shut out. All holes is no picture."""
        assert picture.pixels is not None
        box = self._box or ...
        pixels = self._kept_depth(picture.pixels) if self.depth else picture.pixels[box]
        if self.depth and not pixels.any():
            return Picture(None, elapsed=picture.elapsed)
        grey = None if picture.grey is None else picture.grey[box] * (pixels > 0)
        colour = partial(_cropped, picture.colour, box) if picture.colour else None
        return replace(picture, pixels=pixels, vectors=None, grey=grey, colour=colour)

    def _kept_depth(self, depth: np.ndarray) -> np.ndarray:
        if self._cuts_out:
            depth = standing_out(depth)
        depth = depth[self._box or ...]
        if self._range:
            depth = depth * ((depth >= self._range[0]) & (depth <= self._range[1]))
        return nearest_person(depth) if self._cuts_out else depth

    def _resized(self, image: np.ndarray) -> np.ndarray:
        if self.scale == 1:
            return np.ascontiguousarray(image)
        height, width = self.shape
        image = image[: round(height * self.scale), : round(width * self.scale)]
        if self.depth:  # never averaged, which would blend holes and surfaces
            return cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST)
        if self._by_area:
            return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        return _by_halves(image, width, height)


def _cropped(colour: Callable[[], np.ndarray], box: Any) -> np.ndarray:
    return np.ascontiguousarray(colour()[box])


def _working_length(length: int, scale: float) -> int:
    return max(round(length / scale - 0.499), 1)


def _scale_to(wanted_px: int, side_px: int) -> float:
    """A whole factor if one gives that side, as it does for the camera that was trained on."""
    whole = side_px // wanted_px
    if whole and side_px // whole == wanted_px:
        return float(whole)
    return side_px / wanted_px


def _by_halves(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize by any factor. OpenCV averages areas many times faster by 2 than by a fraction."""
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        rows, cols = (length // 2 for length in image.shape)
        even = image[: 2 * rows, : 2 * cols]
        image = cv2.resize(even, (cols, rows), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
