"""A training clip as another camera might have seen it: from elsewhere, shaking, or slower."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from mfhodg.datasets.frames._pictures import Picture

ZOOMS = ((0.55, 0.85), (0.9, 1.35))  # copies take turns at being far and near
SHAKE = (0.003, 0.012)  # of the width
SHAKE_TONES = 3
SLOW_SHARE = 0.25  # of the copies, which keep every other frame
MIN_HOLES = 0.6  # a depth picture with this share of holes shows a person who is cut out
WALL_DISTANCE = (1.15, 1.8)  # in the person's distances
WALL_TILT = 0.1
WALL_NOISE = (0.001, 0.006)  # of its distance
NOISE_SPARE_PX = 64  # each frame takes its noise from another place of a larger field


@dataclass(frozen=True)
class Copy:
    """How one copy differs from its original.

    Attributes:
        number: Among its original's copies, from 1.
        seed: Of all that is left to chance.
        zoom: About the picture's centre.
        shake: The swing of the camera, as a share of the width.
        step: It keeps one frame in this many.
        walled: Whether a wall is put behind a person who is cut out of depth.
    """

    number: int
    seed: int
    zoom: float
    shake: float
    step: int
    walled: bool


def copies_of(seed: int, count: int) -> list[Copy]:
    """The copies of one clip. Every other one shakes, and every other one has a wall."""
    rng = np.random.default_rng(seed)
    shaken, walled = rng.integers(2, size=2).tolist()
    return [
        Copy(
            number=k + 1,
            seed=int(rng.integers(2**63)),
            zoom=rng.uniform(*ZOOMS[k % 2]),
            shake=rng.uniform(*SHAKE) if k % 2 == shaken else 0.0,
            step=2 if rng.random() < SLOW_SHARE else 1,
            walled=k % 2 == walled,
        )
        for k in range(count)
    ]


class Copier:
    """Makes a copy's pictures from its original's, which are at working size."""

    def __init__(self, copy: Copy, first: np.ndarray, *, depth: bool) -> None:
        rng = np.random.default_rng(copy.seed)
        self._copy = copy
        self._depth = depth
        self._speeds = rng.uniform(0.3, np.pi, (2, SHAKE_TONES))  # radians a tick
        self._phases = rng.uniform(0, 2 * np.pi, (2, SHAKE_TONES))
        self._border = 0.0 if depth else float(first.mean())
        is_cut_out = depth and np.mean(first == 0) > MIN_HOLES and first.any()
        self._wall = _Wall(first, rng) if copy.walled and is_cut_out else None

    def __call__(self, picture: Picture, tick: int) -> Picture:
        if picture.pixels is None:
            return picture
        swing = np.sin(self._speeds * tick + self._phases).sum(axis=1) / np.sqrt(SHAKE_TONES)
        move = partial(self._moved, shift=self._copy.shake * swing)
        pixels = picture.pixels
        if self._wall and picture.grey is None:
            pixels = self._wall.behind(pixels)
        grey = None if picture.grey is None else move(picture.grey)
        colour = partial(_then, picture.colour, move) if picture.colour else None
        return replace(picture, pixels=move(pixels), vectors=None, grey=grey, colour=colour)

    def _moved(self, image: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Zoomed, and moved by `shift`, which is x and y in widths."""
        zoom = self._copy.zoom
        size = image.shape[1], image.shape[0]
        x, y = (1 - zoom) * (np.array(size) - 1) / 2 + shift * size[0]
        matrix = np.array([[zoom, 0, x], [0, zoom, y]])
        flags = cv2.INTER_NEAREST if self._depth else cv2.INTER_LINEAR
        return cv2.warpAffine(image, matrix, size, flags=flags, borderValue=(self._border,) * 3)


def _then(colour: Callable[[], np.ndarray], move: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return move(colour())


class _Wall:
    """A tilted, noisy plane behind the person in the depth picture `first`."""

    def __init__(self, first: np.ndarray, rng: np.random.Generator) -> None:
        height, width = first.shape
        distance = np.median(first[first > 0]) * rng.uniform(*WALL_DISTANCE)
        along_x, along_y = rng.uniform(-WALL_TILT, WALL_TILT, 2)
        x = np.linspace(-along_x, along_x, width)
        y = np.linspace(-along_y, along_y, height)
        self._plane = (distance * (1 + x + y[:, None])).astype(np.float32)
        self._noise = rng.standard_normal(np.add(first.shape, NOISE_SPARE_PX), np.float32)
        self._noise *= distance * rng.uniform(*WALL_NOISE)
        self._farthest = np.iinfo(first.dtype).max - 1 if first.dtype.kind == "u" else np.inf
        self._rng = rng

    def behind(self, depth: np.ndarray) -> np.ndarray:
        top, left = self._rng.integers(NOISE_SPARE_PX, size=2)
        wall = self._plane + self._noise[top : top + depth.shape[0], left : left + depth.shape[1]]
        return np.where(depth > 0, depth, np.minimum(wall, self._farthest).astype(depth.dtype))
