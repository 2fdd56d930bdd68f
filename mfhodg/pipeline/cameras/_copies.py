"""A training clip as another camera might have seen it: from elsewhere, shaking, or slower."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import cv2
import numpy as np

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.descriptors._local import Batch

ZOOMS = ((0.5, 0.65), (1.0, 1.4), (0.65, 1.0))  # copies take turns at these
SHAKE = (0.004, 0.014)  # of the width
SHAKE_TONES = 3
SHAKEN_SHARE = 0.5
SLOW_SHARE = 0.33  # of the copies, which keep every other frame


@dataclass(frozen=True)
class Copy:
    """How one copy differs from its original.

    Attributes:
        number: Among its original's copies, from 1.
        seed: Of all that is left to chance.
        zoom: About the picture's centre.
        shake: The swing of the camera, as a share of the width.
        step: It keeps one frame in this many.
    """

    number: int
    seed: int
    zoom: float
    shake: float
    step: int


def copies_of(seed: int, count: int) -> list[Copy]:
    """The copies of one clip."""
    rng = np.random.default_rng(seed)
    shaken = (rng.permutation(count) + rng.random()) < SHAKEN_SHARE * count
    return [
        Copy(
            number=k + 1,
            seed=int(rng.integers(2**63)),
            zoom=rng.uniform(*ZOOMS[k % len(ZOOMS)]),
            shake=rng.uniform(*SHAKE) if shaken[k] else 0.0,
            step=2 if rng.random() < SLOW_SHARE else 1,
        )
        for k in range(count)
    ]


class Copier:
    """Makes a copy's pictures from its original's, which are at working size."""

    def __init__(self, copy: Copy, *, depth: bool) -> None:
        rng = np.random.default_rng(copy.seed)
        self._copy = copy
        self._depth = depth
        self._speeds = rng.uniform(0.3, np.pi, (2, SHAKE_TONES))  # radians a tick
        self._phases = rng.uniform(0, 2 * np.pi, (2, SHAKE_TONES))
        self._border: float | None = None  # what is shown past the original's edges
        self._turns = cycle([True, False])

    def drops(self, ticks: int) -> bool:
        """Whether it leaves out a frame that comes `ticks` after the last that it kept."""
        return self._border is not None and ticks < self._copy.step

    def thinned(self, batches: list[Batch]) -> list[Batch]:
        """Every other batch. They overlap in time, so that says as much for half the encoding."""
        return [batch for batch in batches if len(batch.points) and next(self._turns)]

    def __call__(self, picture: Picture, tick: int) -> Picture:
        if picture.pixels is None:
            return picture
        if self._border is None:
            self._border = 0.0 if self._depth else float(picture.pixels.mean())
        swing = np.sin(self._speeds * tick + self._phases).sum(axis=1) / np.sqrt(SHAKE_TONES)
        move = partial(self._moved, shift=self._copy.shake * swing)
        grey = None if picture.grey is None else move(picture.grey)
        return replace(picture, pixels=move(picture.pixels), vectors=None, grey=grey, colour=None)

    def _moved(self, image: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Zoomed, and moved by `shift`, which is x and y in widths."""
        zoom = self._copy.zoom
        size = image.shape[1], image.shape[0]
        x, y = (1 - zoom) * (np.array(size) - 1) / 2 + shift * size[0]
        matrix = np.array([[zoom, 0, x], [0, zoom, y]])
        flags = cv2.INTER_NEAREST if self._depth else cv2.INTER_LINEAR
        return cv2.warpAffine(image, matrix, size, flags=flags, borderValue=(self._border or 0.0,))
