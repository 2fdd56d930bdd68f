"""Keep noise and aliasing from passing for motion."""

import cv2
import numpy as np

from mfhodg._kernels import kernel
from mfhodg.datasets.motion._windows import gain, place_of

DOUBTFUL_PX = 0.35  # a tick; under the length from which descriptors count a vector as motion
MIN_GAIN = 0.12  # the mean over 3 x 3 blocks


def shorten_doubtful(
    now: np.ndarray, before: np.ndarray, flow: np.ndarray, camera: np.ndarray, elapsed: float
) -> None:
    """Pull `flow` close to `camera`, in place, wherever it does not match clearly better.

    The planes are at half size, and both fields are (rows, cols, 2) pixels over `elapsed` ticks.
    Doubtful vectors keep their direction, since faint motion still tells actions apart.
    """
    limit = np.float32(DOUBTFUL_PX * elapsed)
    gains = cv2.blur(_gains(now, before, flow, camera, limit), (3, 3))
    _shorten(flow, camera, gains > MIN_GAIN, limit)


@kernel
def _gains(
    now: np.ndarray, before: np.ndarray, flow: np.ndarray, camera: np.ndarray, limit: float
) -> np.ndarray:
    """(rows, cols): how much better each vector matches than the camera's."""
    gains = np.zeros(flow.shape[:2], np.float32)
    for row in range(flow.shape[0]):
        for col in range(flow.shape[1]):
            found = flow[row, col, 0], flow[row, col, 1]
            rest = camera[row, col, 0], camera[row, col, 1]
            if (found[0] - rest[0]) ** 2 + (found[1] - rest[1]) ** 2 > limit * limit:
                gains[row, col] = gain(now, before, place_of(now, row, col), found, rest)
    return gains


@kernel
def _shorten(flow: np.ndarray, camera: np.ndarray, likely: np.ndarray, limit: float) -> None:
    for row in range(flow.shape[0]):
        for col in range(flow.shape[1]):
            u = flow[row, col, 0] - camera[row, col, 0]
            v = flow[row, col, 1] - camera[row, col, 1]
            if not likely[row, col] and u * u + v * v > limit * limit:
                share = limit / np.sqrt(u * u + v * v)
                flow[row, col, 0] = camera[row, col, 0] + share * u
                flow[row, col, 1] = camera[row, col, 1] + share * v
