"""Let pictures and their motion vote, kind by kind, for the cells of volumes."""

from collections.abc import Sequence

import numpy as np

from mfhodg.descriptors._cells import add_flow, add_gradients, drain, halve, planar, pool
from mfhodg.descriptors._change import CHANGE_KINDS, change_planes
from mfhodg.descriptors._local import bins_of
from mfhodg.descriptors._orientations import UNKNOWN, padded

BLOCK_PX = 8  # of the motion field
# The side of the square that casts one vote.
SAMPLE_PX = {
    "hog": 2,
    "hodg": 1,
    **dict.fromkeys(["hof", "mbhx", "mbhy"], BLOCK_PX),
    **dict.fromkeys(CHANGE_KINDS, 2),
}
Planes = dict[str, np.ndarray]  # by kind: (2, H, W) vectors, or an (H, W) image for its gradients
Pooled = dict[str, np.ndarray]  # by kind: the cells' (m, 16) histograms


class Votes:
    """Sums the votes of consecutive pictures of `shape`, in squares of `unit_px`."""

    def __init__(
        self, kinds: Sequence[str], shape: tuple[int, ...], *, unit_px: int, still_px: float
    ) -> None:
        self._unit_px = unit_px
        self._still_px = still_px
        self._cols = shape[1] // unit_px
        self._columns = {}
        for kind in kinds:
            width = padded(-(-shape[1] // SAMPLE_PX[kind]))
            self._columns[kind] = np.zeros((shape[0] // unit_px, bins_of(kind), width), np.float32)
        self._wants_change = any(kind in CHANGE_KINDS for kind in kinds)
        self._before: tuple[np.ndarray, np.ndarray] | None = None

    def motion_planes(self, flow: np.ndarray, valid: np.ndarray) -> Planes:
        """What votes of a (rows, cols, 2) field, which is known where `valid`."""
        vectors = planar(flow, valid)
        return {"hof": vectors, "mbhx": vectors[0], "mbhy": vectors[1]}

    def picture_planes(self, pixels: np.ndarray, grey: np.ndarray | None, elapsed: float) -> Planes:
        """What votes of the next picture. Change needs `grey`, the depth as 8-bit levels."""
        planes = {"hodg": pixels}
        if "hog" in self._columns:
            planes["hog"] = halve(pixels)
        if self._wants_change and grey is not None:
            pixels_before, grey_before = self._before or (pixels, grey)
            self._before = pixels, grey
            changes = change_planes(pixels, pixels_before, grey, grey_before, float(elapsed))
            planes.update(zip(CHANGE_KINDS, changes, strict=True))
        return planes

    def add(self, planes: Planes) -> None:
        """Count one tick's votes."""
        for kind, columns in self._columns.items():
            if kind not in planes:
                continue
            rows = self._unit_px // SAMPLE_PX[kind]
            if planes[kind].ndim == 3:
                add_flow(planes[kind], self._still_px if kind == "hof" else 0.0, rows, columns)
            else:
                add_gradients(planes[kind], 0.0 if kind == "hodg" else UNKNOWN, rows, columns)

    def collect(self, cells: np.ndarray) -> Pooled:
        """The votes since the last call, for (m, 3) `cells`: left, top and side in units."""
        return {
            kind: pool(drain(columns, self._unit_px // SAMPLE_PX[kind], self._cols), cells)
            for kind, columns in self._columns.items()
        }
