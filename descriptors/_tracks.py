"""The tracks of one scale: seeded on a grid, moved by the flow, and described as they go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from mfhodg._kernels import kernel
from mfhodg.descriptors._flow import Flow
from mfhodg.descriptors._local import MAX_CELL_FRAMES, SLICES, bins_of, check_range
from mfhodg.descriptors._orientations import UNKNOWN
from mfhodg.descriptors._patches import (
    BIN_FLOOR,
    SPARE,
    add_flow_patches,
    add_gradient_patches,
    sort_by_row,
)

MIN_DEVIATION_PX = math.sqrt(3)
MAX_DEVIATION_PX = 50
JUMP_PX = 20
JUMP_SHARE = 0.7
FREE = -1
MAX_SCALES = 32  # more than fit in any picture
MAX_PATCH_PX = 1024


@dataclass(frozen=True)
class TrackParams:
    """Seeds lie `grid_px` apart, where the corner measure is over `quality` of its maximum."""

    flow: Literal["farneback", "dis"] = "farneback"
    scales: int = 8
    grid_px: int = 5
    quality: float = 0.001
    cell_frames: int = 5
    patch_px: int = 32
    still_px: float = 0.4

    def __post_init__(self) -> None:
        check_range("tracks.scales", self.scales, 1, MAX_SCALES)
        check_range("tracks.grid_px", self.grid_px, 1, MAX_PATCH_PX)
        check_range("tracks.quality", self.quality, 0, 1)
        check_range("tracks.cell_frames", self.cell_frames, 1, MAX_CELL_FRAMES)
        check_range("tracks.patch_px", self.patch_px, 16, MAX_PATCH_PX)

    @property
    def length_frames(self) -> int:
        """The steps of a track."""
        return SLICES * self.cell_frames


@dataclass(slots=True)
class Ended:
    """Finished tracks, in full-size pixels.

    `paths` is (n, steps + 1, 2). `moves` is (n, steps, 2): the flow that was described at each
    step. `sums` has each kind's (n, 3, 4 * bins) histograms, summed over a slice's frames.
    """

    paths: np.ndarray
    moves: np.ndarray
    sums: dict[str, np.ndarray]


class Tracks:
    """Each track keeps its slot, so that nothing is moved while it lives."""

    def __init__(self, kinds: Sequence[str], params: TrackParams) -> None:
        self._params = params
        self._steps = np.empty(0, np.int64)
        self._paths = np.empty((0, params.length_frames + 1, 2), np.float32)
        self._moves = np.empty((0, params.length_frames, 2), np.float32)
        self._sums = {k: np.empty((0, SLICES, 4 * bins_of(k) + SPARE), np.float32) for k in kinds}

    def seed(self, corners: np.ndarray) -> None:
        """Start a track in each square of the grid that has none, if `corners` finds texture."""
        threshold = self._params.quality * float(corners.max())
        points = _vacancies(corners, threshold, self._params.grid_px, self._paths, self._steps)
        missing = len(points) - int(np.count_nonzero(self._steps == FREE))
        if missing > 0:
            self._grow(missing + len(self._steps) // 4)
        slots = np.flatnonzero(self._steps == FREE)[: len(points)]
        self._steps[slots] = 0
        self._paths[slots, 0] = points
        for sums in self._sums.values():
            sums[slots] = 0

    def _grow(self, count: int) -> None:
        def longer(array: np.ndarray) -> np.ndarray:
            return np.concatenate([array, np.full((count, *array.shape[1:]), FREE, array.dtype)])

        self._steps = longer(self._steps)
        self._paths = longer(self._paths)
        self._moves = longer(self._moves)
        self._sums = {kind: longer(sums) for kind, sums in self._sums.items()}

    def advance(self, pixels: np.ndarray, followed: Flow, described: Flow) -> None:
        """Take a step along `followed`, and describe `pixels` and a flow where each track stood."""
        slots, points = _step(followed, described, self._paths, self._moves, self._steps)
        side = self._params.patch_px
        order, lefts, starts = sort_by_row(points, pixels.shape, side)
        slots = slots[order]
        rows = slots * SLICES + (self._steps[slots] - 1) // self._params.cell_frames
        patches = rows, lefts, starts, side
        for kind, sums in self._sums.items():
            out = sums.reshape(-1, sums.shape[2])
            if kind == "hof":
                add_flow_patches(described, self._params.still_px, patches, out)
            elif kind == "hodg":
                add_gradient_patches(pixels, 0.0, 0.0, patches, out)
            else:
                plane = pixels if kind == "hog" else described[int(kind == "mbhy")]
                add_gradient_patches(plane, UNKNOWN, BIN_FLOOR, patches, out)

    def harvest(self, scale: float, min_move_px: float) -> Ended:
        """Free the finished tracks. Give the plausible ones that have a move over `min_move_px`."""
        slots = np.flatnonzero(self._steps == self._params.length_frames)
        self._steps[slots] = FREE
        paths = self._paths[slots] * np.float32(scale)
        moves = self._moves[slots] * np.float32(scale)
        kept = _plausible(paths, moves, min_move_px)
        sums = {kind: sums[slots[kept], :, :-SPARE] for kind, sums in self._sums.items()}
        return Ended(paths[kept], moves[kept], sums)


def corner_measure(grey: np.ndarray) -> np.ndarray:
    """(H, W): the smaller eigenvalue of the gradients around each pixel."""
    return cv2.cornerMinEigenVal(grey, 3, ksize=3)


@kernel
def _vacancies(
    corners: np.ndarray, threshold: float, grid: int, paths: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    rows = corners.shape[0] // grid
    cols = corners.shape[1] // grid
    taken = np.zeros((rows + 1, cols + 1), np.bool_)
    for i in range(len(steps)):
        if steps[i] != FREE:
            taken[int(paths[i, steps[i], 1]) // grid, int(paths[i, steps[i], 0]) // grid] = True
    points = np.empty((rows * cols, 2), np.float32)
    count = 0
    for row in range(rows):
        for col in range(cols):
            x = col * grid + grid // 2
            y = row * grid + grid // 2
            if not taken[row, col] and corners[y, x] > threshold:
                points[count, 0] = x
                points[count, 1] = y
                count += 1
    return points[:count]


@kernel
def _step(
    followed: Flow, described: Flow, paths: np.ndarray, moves: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move each track, dropping those that leave. Gives the others' slots and former places."""
    _, height, width = followed.shape
    slots = np.empty_like(steps)
    points = np.empty((len(steps), 2), np.float32)
    count = 0
    for i, step in enumerate(steps):
        if step == FREE:
            continue
        col = min(int(np.rint(paths[i, step, 0])), width - 1)
        row = min(int(np.rint(paths[i, step, 1])), height - 1)
        for axis in range(2):
            points[count, axis] = paths[i, step, axis]
            paths[i, step + 1, axis] = paths[i, step, axis] + followed[axis, row, col]
            moves[i, step, axis] = described[axis, row, col]
        inside = 0 < paths[i, step + 1, 0] < width and 0 < paths[i, step + 1, 1] < height
        steps[i] = step + 1 if inside else FREE
        slots[count] = i
        count += inside
    return slots[:count], points[:count]


@kernel
def _plausible(paths: np.ndarray, moves: np.ndarray, min_move_px: float) -> np.ndarray:
    """Which paths are neither static, nor wild, nor mostly one jump, nor all the camera's."""
    kept = np.empty(len(paths), np.bool_)
    for i, path in enumerate(paths):
        spread = max(path[:, 0].std(), path[:, 1].std())
        total = longest = 0.0
        moved = False
        for k in range(len(path) - 1):
            step = math.hypot(path[k + 1, 0] - path[k, 0], path[k + 1, 1] - path[k, 1])
            total += step
            longest = max(longest, step)
            moved |= moves[i, k, 0] ** 2 + moves[i, k, 1] ** 2 > min_move_px**2
        jumps = longest > JUMP_PX and longest > JUMP_SHARE * total
        kept[i] = MIN_DEVIATION_PX <= spread <= MAX_DEVIATION_PX and moved and not jumps
    return kept
