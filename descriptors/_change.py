"""How depth changes from one frame to the next, as planes of vectors at half size."""

import numpy as np

from mfhodg._kernels import kernel
from mfhodg.descriptors._orientations import padded

CHANGE_KINDS = ("dz", "xt", "yt")
STEP_SHARE = np.float32(0.015)  # of the distance; a surface does not move further in one frame
JUMP_SHARE = np.float32(0.05)  # more than this, and another surface has come into view


@kernel
def change_planes(
    depth: np.ndarray,
    depth_before: np.ndarray,
    grey: np.ndarray,
    grey_before: np.ndarray,
    elapsed: float,
) -> np.ndarray:
    """(3, 2, H / 2, padded W / 2), in the order of `CHANGE_KINDS`, per tick of the `elapsed` ones.

    "dz" pairs a surface's movement away from the camera with the arrival of a nearer surface.
    "xt" and "yt" pair the grey levels' gradient along x, or y, with their change in time.
    """
    height = grey.shape[0] // 2
    width = grey.shape[1] // 2
    planes = np.zeros((3, 2, height, padded(width)), np.float32)
    level = np.zeros((height, width), np.float32)
    rows = np.empty((4, 2 * width), np.float32)
    rate = np.float32(1 / elapsed)
    for y in range(2 * height):
        _row_changes(depth[y], depth_before[y], grey[y], grey_before[y], rate, rows)
        _add_pairs(rows[0], planes[0, 0, y // 2, :width])
        _add_pairs(rows[1], planes[0, 1, y // 2, :width])
        _add_pairs(rows[2], planes[1, 1, y // 2, :width])
        _add_pairs(rows[3], level[y // 2])
    _add_slopes(level, planes)
    return planes


@kernel
def _add_slopes(level: np.ndarray, planes: np.ndarray) -> None:
    """Complete "xt" and "yt" with the gradients of `level`."""
    height, width = level.shape
    for y in range(1, height - 1):
        for x in range(width - 2):
            planes[1, 0, y, x + 1] = level[y, x + 2] - level[y, x]
        for x in range(width):
            planes[2, 0, y, x] = level[y + 1, x] - level[y - 1, x]
            planes[2, 1, y, x] = planes[1, 1, y, x]


@kernel
def _row_changes(
    depth: np.ndarray,
    before: np.ndarray,
    grey: np.ndarray,
    grey_before: np.ndarray,
    rate: float,
    out: np.ndarray,
) -> None:
    one = np.float32(1)
    far = np.float32(1e30)
    for x in range(out.shape[1]):
        now = np.float32(depth[x])
        was = np.float32(before[x])
        share = ((now if now > 0 else far) - (was if was > 0 else far)) / max(now, was, one / far)
        solid = min(now, was) > 0 and abs(share) <= JUMP_SHARE
        out[0, x] = min(max(share * (rate / STEP_SHARE), -one), one) * np.float32(solid)
        out[1, x] = (np.float32(share < -JUMP_SHARE) - np.float32(share > JUMP_SHARE)) * rate
        out[2, x] = (np.float32(grey[x]) - np.float32(grey_before[x])) * rate
        out[3, x] = (np.float32(grey[x]) + np.float32(grey_before[x])) / np.float32(2)


@kernel
def _add_pairs(row: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(out)):
        out[x] += row[2 * x] + row[2 * x + 1]
