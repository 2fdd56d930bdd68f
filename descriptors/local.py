"""Local descriptors, as the describers give them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfhodg.descriptors.orientations import BINS

SLICES = 3  # in time; each is 2 x 2 cells: top left, bottom left, top right, bottom right


def bins_of(kind: str) -> int:
    return BINS + (kind == "hof")


def length_of(kind: str) -> int:
    return SLICES * 4 * bins_of(kind)


def fresh(kind: str, size: int, spare: int) -> np.ndarray:
    """Room for `size` values of `kind`, followed by `spare` values that may be overwritten."""
    return np.empty(size + spare, np.float32)


Allocate = Callable[[str, int, int], np.ndarray]


@dataclass(slots=True)
class Batch:
    """The descriptors that one frame completes. Lengths are in the describer's pixels.

    `values` has an (n, D) float32 array per kind. `points` is (n, 3): x, y and frame of each
    centre. `sizes_px` is (n,): the side of each patch. `tracks` is (n, steps + 1, 2) for
    trajectories, and None for volumes.
    """

    values: dict[str, np.ndarray]
    points: np.ndarray
    sizes_px: np.ndarray
    tracks: np.ndarray | None = None
