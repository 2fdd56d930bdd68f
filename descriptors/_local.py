"""Local descriptors, as the describers give them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from mfhodg.descriptors._orientations import BINS
from mfhodg.errors import bad_input

SLICES = 3  # in time; each is 2 x 2 cells: top left, bottom left, top right, bottom right
MAX_CELL_FRAMES = 200


def check_range(setting: str, value: float, least: float, most: float) -> None:
    """Refuse a setting's value outside its limits."""
    if not least <= value <= most:
        raise bad_input(setting, f"{value} is out of range", f"Give {least} to {most}")


def bins_of(kind: str) -> int:
    """The bins of one cell."""
    return BINS + (kind == "hof")


def length_of(kind: str) -> int:
    """The values of one descriptor."""
    return SLICES * 4 * bins_of(kind)


@cache
def mirror_order(kind: str) -> np.ndarray:
    """The order of a descriptor's values that describes its volume's left-right mirror image."""
    bins = np.arange(BINS)
    # A mirror negates the x of most vectors. It negates the flow's x too, so for the gradient of
    # that only y changes sign; "dz" and "yt" have no part along x.
    turned = {"mbhx": -bins, "dz": bins, "yt": bins}.get(kind, BINS // 2 - bins) % BINS
    places = np.arange(length_of(kind), dtype=np.uint32).reshape(SLICES, 2, 2, BINS)
    return places[:, ::-1, :, turned].ravel()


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
