"""What other cameras would have made of a test clip. Nothing here is used in training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle, pairwise

import cv2
import numpy as np

SHAKE = 0.01  # of the width, along both axes
SAME_SURFACE = 0.03  # of the depth; two frames that differ more show different things
WALL = 1.35  # the room's lengths are in distances of the person
CUPBOARD = (1.15, 1.3)
HORIZON = 0.5  # of the height
FEET = 0.95
DEPTH_NOISE = 0.002  # at the person's distance; it grows with the square of the distance
DROPOUTS = 0.01
Images = Iterator[np.ndarray]


@dataclass(frozen=True)
class Footage:
    """One stream of a clip.

    Attributes:
        images: Gives its (H, W) or (H, W, 3) pictures, as often as it is called.
        positions: (frames + 1,): when each starts and the last ends, in steps of 1 / `fps`.
        fps: Its rate.
        depth: Whether it is depth, with 0 in its holes.
        seed: Of whatever is left to chance.
    """

    images: Callable[[], Images]
    positions: np.ndarray
    fps: float
    depth: bool
    seed: int

    def through(self, change: Callable[["Footage"], Images]) -> "Footage":
        return replace(self, images=partial(change, self))


def half_rate(footage: Footage) -> Footage:
    """Every other frame is dropped."""

    def images(own: Footage) -> Images:
        return (image for k, image in enumerate(own.images()) if k % 2 == 0)

    starts = footage.positions[:-1:2]
    positions = np.append(starts, starts[-1] + 2) / 2
    return replace(footage.through(images), positions=positions, fps=footage.fps / 2)


def double_rate(footage: Footage) -> Footage:
    """Two blends take each frame's place, so that no frame of the original is left to pick."""

    def images(own: Footage) -> Images:
        for image, following in pairwise(chain(own.images(), [None])):
            assert image is not None
            later = image if following is None else following
            yield _blend(image, later, depth=own.depth)
            yield _blend(later, image, depth=own.depth)

    frames = len(footage.positions) - 1
    positions = 2 * np.interp(np.arange(2 * frames + 1) / 2, range(frames + 1), footage.positions)
    return replace(footage.through(images), positions=positions, fps=footage.fps * 2)


def _blend(nearer: np.ndarray, other: np.ndarray, *, depth: bool) -> np.ndarray:
    blend = cv2.addWeighted(nearer, 0.75, other, 0.25, 0)
    if not depth:
        return blend
    return np.where(cv2.absdiff(nearer, other) < np.float32(SAME_SURFACE) * nearer, blend, nearer)


def sized(footage: Footage, factor: float) -> Footage:
    """The same view with more pixels, or fewer."""
    return footage.through(lambda own: (_resized(one, factor, own) for one in own.images()))


def _resized(image: np.ndarray, factor: float, footage: Footage) -> np.ndarray:
    smooth = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    flags = cv2.INTER_NEAREST_EXACT if footage.depth else smooth
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=flags)


def zoomed(footage: Footage, factor: float) -> Footage:
    """People are `factor` times their size, a little off centre. Depth moves off or comes near."""

    def images(own: Footage) -> Images:
        anchor = np.random.default_rng(own.seed).uniform(0.35, 0.65, 2)
        farther = _distance(own) * (1 / factor - 1) if own.depth else 0
        for image in own.images():
            if own.depth:
                image = cv2.add(image, farther, mask=(image > 0).view(np.uint8))
            resized = _resized(image, factor, own)
            top, left = anchor * np.subtract(resized.shape[:2], image.shape[:2])
            yield _window(resized, round(top), round(left), image.shape)

    return footage.through(images)


def shaken(footage: Footage) -> Footage:
    """Each frame is off by a new random shift."""

    def images(own: Footage) -> Images:
        rng = np.random.default_rng(own.seed)
        for image in own.images():
            shift = rng.uniform(-SHAKE, SHAKE, 2) * image.shape[1]
            if own.depth:
                yield _window(image, round(shift[1]), round(shift[0]), image.shape)
            else:
                size = image.shape[1], image.shape[0]
                yield cv2.getRectSubPix(image, size, tuple((np.array(size) - 1) / 2 + shift))

    return footage.through(images)


def _window(image: np.ndarray, top: int, left: int, shape: tuple[int, ...]) -> np.ndarray:
    """A part of the image, whose rim goes on past its edges."""
    rows = image.take(np.arange(shape[0]) + top, axis=0, mode="clip")
    return rows.take(np.arange(shape[1]) + left, axis=1, mode="clip")


def _distance(footage: Footage) -> float:
    """The median of the first depth that there is."""
    return next((float(np.median(one[one > 0])) for one in footage.images() if one.any()), 1.0)


def in_room(footage: Footage) -> Footage:
    """Depth's holes show a floor, two walls and a cupboard, with a sensor's noise and dropouts."""

    def images(own: Footage) -> Images:
        rng = np.random.default_rng(own.seed)
        distance = _distance(own)
        room = _room(next(own.images()).shape, rng)
        for image in own.images():
            noise = rng.standard_normal(room.shape, np.float32)
            seen = distance * (room + DEPTH_NOISE * room**2 * noise)
            seen *= rng.random(room.shape, np.float32) > DROPOUTS
            yield np.where(image > 0, image, seen.astype(image.dtype))

    return footage.through(images) if footage.depth else footage


def _room(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """(H, W) float32, in distances of the person."""
    y, x = np.mgrid[0 : 1 : shape[0] * 1j, 0 : 1 : shape[1] * 1j]
    floor = (FEET - HORIZON) / np.maximum(y - HORIZON, 1e-3)
    side_wall = 0.35 * WALL / np.maximum(0.5 - x, 1e-3)
    left = rng.uniform(0.3, 0.7)
    back = np.where((x > left) & (x < left + 0.25) & (y > 0.35), rng.uniform(*CUPBOARD), WALL)
    return np.minimum.reduce([floor, side_wall, back]).astype(np.float32)


def beside(footage: Footage, other: Footage) -> Footage:
    """The picture is twice as long, and `other` plays over and over in its second half."""

    def images(own: Footage) -> Images:
        again = chain.from_iterable(images() for images in cycle([other.images]))
        for image, second in zip(own.images(), again, strict=False):
            height, width = image.shape[:2]
            second = cv2.resize(second, (width, height), interpolation=cv2.INTER_NEAREST)
            yield np.concatenate([image, second.astype(image.dtype)], axis=int(width >= height))

    return footage.through(images)


def first_half(region: tuple[float, ...], shape: tuple[int, ...]) -> tuple[float, ...]:
    """Where a region of pictures of `shape` (H, W) lies once they are `beside` others."""
    left, top, right, bottom = region or (0, 0, 1, 1)
    if shape[1] >= shape[0]:
        return left / 2, top, right / 2, bottom
    return left, top / 2, right, bottom / 2
