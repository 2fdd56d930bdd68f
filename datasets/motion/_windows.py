"""What a window of 8 x 8 samples tells about motion: its texture, and its match a picture ago.

A plane is a float32 picture at half size or less, inside a border of `MARGIN` repeated samples.
Windows lie `STEP` samples apart, so at half size each is centred on an 8 px block. A place is a
window's left and top in its plane, and a shift is the (x, y) motion that ends there, in samples.
"""

import cv2
import numpy as np

from mfhodg._kernels import inlined, kernel
from mfhodg._lanes import load_eight, total

SIDE = 8
STEP = 4
MARGIN = 8
AREA = np.float32(SIDE * SIDE)
ZERO = np.float32(0)
ONE = np.float32(1)
TWO = np.float32(2)
MISMATCH_FLOOR = np.float32(0.3)
BLUR_SHARE = np.float32(0.15)  # of the squared curvature, aliasing included
LEAST_BLUR = np.float32(0.15)  # no shift is known exactly


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    """The planes of an (H, W) uint8 picture, from half size down to about a window's."""
    bordered = cv2.copyMakeBorder(grey, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
    planes = [_halved(bordered)]
    while min(planes[-1].shape) - 2 * MARGIN >= 2 * SIDE:
        planes.append(_halved(planes[-1]))
    return planes


@kernel
def _halved(plane: np.ndarray) -> np.ndarray:
    height = (plane.shape[0] + 1) // 2 - MARGIN
    width = (plane.shape[1] + 1) // 2 - MARGIN
    half = np.empty((height + 2 * MARGIN, width + 2 * MARGIN), np.float32)
    for y in range(len(half)):
        top = MARGIN + 2 * min(max(y - MARGIN, 0), height - 1)
        upper = plane[top, MARGIN:]
        lower = plane[top + 1, MARGIN:]
        row = half[y, MARGIN:]
        for x in range(width):
            left = np.float32(upper[2 * x]) + np.float32(lower[2 * x])
            right = np.float32(upper[2 * x + 1]) + np.float32(lower[2 * x + 1])
            row[x] = (left + right) * np.float32(0.25)
        for x in range(MARGIN):
            half[y, x] = row[0]
            row[width + x] = row[width - 1]
    return half


@inlined
def place_of(plane: np.ndarray, row: int, col: int) -> tuple[int, int]:
    """The place of a block's window, which slides inwards at the picture's edge."""
    left = min(STEP * col - STEP // 2, plane.shape[1] - 2 * MARGIN - SIDE)
    top = min(STEP * row - STEP // 2, plane.shape[0] - 2 * MARGIN - SIDE)
    return MARGIN + max(left, 0), MARGIN + max(top, 0)


@inlined
def _slopes(plane: np.ndarray, at: int) -> tuple:
    """[-1, 0, 1] gradients of the eight samples from a flat index."""
    width = plane.shape[1]
    along_x = load_eight(plane, at + 1) - load_eight(plane, at - 1)
    along_y = load_eight(plane, at + width) - load_eight(plane, at - width)
    return along_x, along_y


@inlined
def texture(plane: np.ndarray, place: tuple) -> tuple:
    """A window's mean gradient (x, y), and the sums xx, xy and yy of what is left of it."""
    at = place[1] * plane.shape[1] + place[0]
    x, y = _slopes(plane, at)
    sums = x, y, x * x, x * y, y * y
    for j in range(1, SIDE):
        x, y = _slopes(plane, at + j * plane.shape[1])
        sums = sums[0] + x, sums[1] + y, sums[2] + x * x, sums[3] + x * y, sums[4] + y * y
    mean_x = total(sums[0]) / AREA
    mean_y = total(sums[1]) / AREA
    xx = total(sums[2]) - AREA * mean_x * mean_x
    xy = total(sums[3]) - AREA * mean_x * mean_y
    yy = total(sums[4]) - AREA * mean_y * mean_y
    return mean_x, mean_y, xx, xy, yy


@inlined
def _source(plane: np.ndarray, place: tuple, shift: tuple) -> tuple:
    """Where a window came from: a flat index inside the plane, and the fractions past it."""
    height, width = plane.shape
    x = min(max(np.float32(place[0]) - shift[0], ZERO), np.float32(width - SIDE - 1))
    y = min(max(np.float32(place[1]) - shift[1], ZERO), np.float32(height - SIDE - 1))
    return np.int32(y) * width + np.int32(x), x - np.floor(x), y - np.floor(y)


@inlined
def _between(plane: np.ndarray, at: int, fraction: np.float32) -> object:
    left = load_eight(plane, at)
    return left + (load_eight(plane, at + 1) - left) * fraction


@inlined
def compare(now: np.ndarray, before: np.ndarray, place: tuple, shift: tuple) -> tuple:
    """A window's mismatch, and the sums of its differences: plain, and times each gradient.

    The mismatch is the differences' variance, so that a change of exposure adds nothing.
    """
    width = now.shape[1]
    at = place[1] * width + place[0]
    source, across, down = _source(before, place, shift)
    upper = _between(before, source, across)
    zero = load_eight(now, at) * 0
    sums = zero, zero, zero, zero
    for j in range(SIDE):
        lower = _between(before, source + (j + 1) * width, across)
        d = upper + (lower - upper) * down - load_eight(now, at + j * width)
        x, y = _slopes(now, at + j * width)
        sums = sums[0] + d * d, sums[1] + d, sums[2] + d * x, sums[3] + d * y
        upper = lower
    offset = total(sums[1])
    variance = (total(sums[0]) - offset * offset / AREA) / AREA
    return variance / _noise_left(across, down), offset, total(sums[2]), total(sums[3])


@inlined
def _noise_left(across: np.float32, down: np.float32) -> np.float32:
    """Interpolation averages noise away, which would favour half samples in a still picture."""
    kept = (ONE - TWO * across * (ONE - across)) * (ONE - TWO * down * (ONE - down))
    return (ONE + kept) / TWO


@inlined
def mismatch(now: np.ndarray, before: np.ndarray, place: tuple, shift: tuple) -> np.float32:
    """In squared levels."""
    return compare(now, before, place, shift)[0]


@inlined
def gain(
    now: np.ndarray, before: np.ndarray, place: tuple, vector: tuple, rival: tuple
) -> np.float32:
    """From -1 to 1, how much better `vector` matches than `rival`, both in full-size pixels.

    It shrinks with the share of the window's contrast that `vector` leaves unexplained, since
    among many vectors one will match plain noise a little better by chance.
    """
    shift = rival[0] / TWO, rival[1] / TWO
    if _is_new(now, place, shift):
        return ZERO
    own = mismatch(now, before, place, (vector[0] / TWO, vector[1] / TWO))
    other = max(mismatch(now, before, place, shift) - _blur(now, place, shift), ZERO)
    explained = max(ONE - own / (_variance(now, place) + MISMATCH_FLOOR), ZERO)
    return explained * (other - own) / (other + own + MISMATCH_FLOOR)


@inlined
def _is_new(plane: np.ndarray, place: tuple, shift: tuple) -> bool:
    """Whether `shift` brings a sample or more of the window in from outside the picture."""
    x = place[0] - MARGIN - shift[0]
    y = place[1] - MARGIN - shift[1]
    right = plane.shape[1] - 2 * MARGIN - SIDE
    bottom = plane.shape[0] - 2 * MARGIN - SIDE
    return min(x, y) <= -1 or x >= right + 1 or y >= bottom + 1


@inlined
def _variance(plane: np.ndarray, place: tuple) -> np.float32:
    at = place[1] * plane.shape[1] + place[0]
    first = plane[place[1], place[0]]  # taken off, so that the squares stay small
    sums = squares = load_eight(plane, at) * 0
    for j in range(SIDE):
        row = load_eight(plane, at + j * plane.shape[1]) - first
        sums = sums + row
        squares = squares + row * row
    return total(squares) / AREA - (total(sums) / AREA) ** 2


@inlined
def _blur(plane: np.ndarray, place: tuple, shift: tuple) -> np.float32:
    """The mismatch that interpolation alone may cause. Along a sharp edge, a wrong shift by whole
    samples would otherwise beat the right one."""
    if shift[0] == 0 and shift[1] == 0:
        return ZERO
    _, across, down = _source(plane, place, shift)
    weight = BLUR_SHARE * (across * (ONE - across) + down * (ONE - down) + LEAST_BLUR)
    width = plane.shape[1]
    squares = load_eight(plane, 0) * 0
    for j in range(SIDE):
        at = (place[1] + j) * width + place[0]
        twice = load_eight(plane, at) * TWO
        x = load_eight(plane, at - 1) + load_eight(plane, at + 1) - twice
        y = load_eight(plane, at - width) + load_eight(plane, at + width) - twice
        squares = squares + x * x + y * y
    return weight * total(squares) / AREA
