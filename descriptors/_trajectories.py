"""Dense Trajectories, after Wang, Kläser, Schmid and Liu (IJCV 2013).

One departure, for depth: HODG adds nothing to its bins before the norm, since any constant
would depend on the unit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from mfhodg._kernels import kernel
from mfhodg.descriptors import _patches as patches
from mfhodg.descriptors._flow import FLOWS, Flow
from mfhodg.descriptors._local import SLICES, Allocate, Batch, bins_of, fresh
from mfhodg.descriptors._orientations import UNKNOWN
from mfhodg.errors import bad_input

SCALE_STEP = math.sqrt(2)
MIN_DEVIATION_PX, MAX_DEVIATION_PX = math.sqrt(3), 50
JUMP_PX, JUMP_SHARE = 20, 0.7
FREE = -1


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
        if min(self.scales, self.grid_px, self.cell_frames) < 1 or self.patch_px < 16:
            remedy = "Keep scales, grid_px and cell_frames at 1 or more, and patch_px at 16"
            raise bad_input("tracks", "a setting is too small", remedy)

    @property
    def length_frames(self) -> int:
        return SLICES * self.cell_frames


class _Tracks:
    """The tracks of one scale. Each keeps its slot, so that nothing is moved while it lives."""

    def __init__(self, kinds: Sequence[str], params: TrackParams) -> None:
        self.params = params
        self.steps = np.empty(0, np.int64)
        self.paths = np.empty((0, params.length_frames + 1, 2), np.float32)
        self.sums = {
            k: np.empty((0, SLICES, 4 * bins_of(k) + patches.SPARE), np.float32) for k in kinds
        }

    def seed(self, grey: np.ndarray) -> None:
        """Start a track in each textured square of the grid that has none."""
        grid = self.params.grid_px
        corners = cv2.cornerMinEigenVal(grey, 3, ksize=3)
        threshold = self.params.quality * float(corners.max())
        points = _vacancies(corners, threshold, grid, self.paths, self.steps)
        if (short := len(points) - np.count_nonzero(self.steps == FREE)) > 0:
            self._grow(int(short) + len(self.steps) // 4)
        slots = np.flatnonzero(self.steps == FREE)[: len(points)]
        self.steps[slots], self.paths[slots, 0] = 0, points
        for sums in self.sums.values():
            sums[slots] = 0

    def _grow(self, count: int) -> None:
        def longer(array: np.ndarray) -> np.ndarray:
            return np.concatenate([array, np.full((count, *array.shape[1:]), FREE, array.dtype)])

        self.steps, self.paths = longer(self.steps), longer(self.paths)
        self.sums = {kind: longer(sums) for kind, sums in self.sums.items()}

    def advance(self, pixels: np.ndarray, flow: Flow) -> None:
        """Follow `flow` by one step, and describe where each track stood in `pixels`."""
        slots, points = _step(flow, self.paths, self.steps)
        side = self.params.patch_px
        order, lefts, starts = patches.sort_by_row(points, pixels.shape, side)
        slots = slots[order]
        rows = slots * SLICES + (self.steps[slots] - 1) // self.params.cell_frames
        where, floor = (rows, lefts, starts, side), patches.BIN_FLOOR
        for kind, sums in self.sums.items():
            out = sums.reshape(-1, sums.shape[2])
            if kind == "hof":
                patches.add_flow_patches(flow, self.params.still_px, where, out)
            elif kind == "hodg":
                patches.add_gradient_patches(pixels, 0.0, 0.0, where, out)
            else:
                plane = pixels if kind == "hog" else flow[int(kind == "mbhy")]
                patches.add_gradient_patches(plane, UNKNOWN, floor, where, out)

    def harvest(self, scale: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Free the finished tracks, and give the plausible ones' full-size paths and sums."""
        slots = np.flatnonzero(self.steps == self.params.length_frames)
        self.steps[slots] = FREE
        paths = self.paths[slots] * np.float32(scale)
        kept = _plausible(paths)
        return paths[kept], {
            kind: sums[slots[kept], :, : -patches.SPARE] for kind, sums in self.sums.items()
        }


@kernel
def _vacancies(
    corners: np.ndarray, threshold: float, grid: int, paths: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    rows, cols = corners.shape[0] // grid, corners.shape[1] // grid
    taken = np.zeros((rows + 1, cols + 1), np.bool_)
    for i in range(len(steps)):
        if steps[i] != FREE:
            taken[int(paths[i, steps[i], 1]) // grid, int(paths[i, steps[i], 0]) // grid] = True
    points, count = np.empty((rows * cols, 2), np.float32), 0
    for row in range(rows):
        for col in range(cols):
            x, y = col * grid + grid // 2, row * grid + grid // 2
            if not taken[row, col] and corners[y, x] > threshold:
                points[count, 0], points[count, 1], count = x, y, count + 1
    return points[:count]


@kernel
def _step(flow: Flow, paths: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move each track, dropping those that leave. Gives the others' slots and former places."""
    _, height, width = flow.shape
    slots, points, count = np.empty_like(steps), np.empty((len(steps), 2), np.float32), 0
    for i in range(len(steps)):
        if steps[i] == FREE:
            continue
        x, y = paths[i, steps[i], 0], paths[i, steps[i], 1]
        col, row = min(int(np.rint(x)), width - 1), min(int(np.rint(y)), height - 1)
        to_x, to_y = x + flow[0, row, col], y + flow[1, row, col]
        if 0 < to_x < width and 0 < to_y < height:
            steps[i] += 1
            paths[i, steps[i], 0], paths[i, steps[i], 1] = to_x, to_y
            slots[count], points[count, 0], points[count, 1], count = i, x, y, count + 1
        else:
            steps[i] = FREE
    return slots[:count], points[:count]


@kernel
def _plausible(paths: np.ndarray) -> np.ndarray:
    """Which paths are neither static, nor wild, nor mostly one jump."""
    kept = np.empty(len(paths), np.bool_)
    for i, path in enumerate(paths):
        spread = max(path[:, 0].std(), path[:, 1].std())
        total = longest = 0.0
        for k in range(len(path) - 1):
            step = math.hypot(path[k + 1, 0] - path[k, 0], path[k + 1, 1] - path[k, 1])
            total, longest = total + step, max(longest, step)
        jumps = longest > JUMP_PX and longest > JUMP_SHARE * total
        kept[i] = MIN_DEVIATION_PX <= spread <= MAX_DEVIATION_PX and not jumps
    return kept


class TrackDescriber:
    """Takes consecutive frames of one size, from frame `first`, and gives tracks as they end."""

    def __init__(
        self,
        kinds: Sequence[str],
        params: TrackParams,
        shape: tuple[int, ...],
        first: int = 0,
        allocate: Allocate = fresh,
    ) -> None:
        self._kinds, self._params, self._frame = tuple(kinds), params, first - 1
        self._allocate = allocate
        scales = [SCALE_STEP**k for k in range(params.scales)]
        self._scales = [s for s in scales if min(shape) / s >= params.patch_px]
        self._sizes = [(round(shape[1] / s), round(shape[0] / s)) for s in self._scales]
        self._flow = FLOWS[params.flow](self._sizes, SCALE_STEP)
        self._tracks = [_Tracks([k for k in kinds if k != "shape"], params) for _ in self._sizes]
        self._described: list[np.ndarray] = []

    def push(
        self,
        grey: np.ndarray,
        depth: np.ndarray | None = None,
        *,
        ticks: int = 1,
        elapsed: float = 1.0,
    ) -> list[Batch]:
        """The batches that a picture completes.

        Args:
            grey: (H, W) uint8, in which points are tracked.
            depth: (H, W), which HODG describes.
            ticks: How many ticks of the working rate the picture stands for.
            elapsed: The ticks since the picture before.
        """
        flows = self._flow.push(grey)
        if elapsed != 1:
            flows = [flow / np.float32(elapsed) for flow in flows]
        greys = [grey]
        for size in self._sizes[1:]:
            greys.append(cv2.resize(greys[-1], size, interpolation=cv2.INTER_LINEAR))
        batches = [batch for _ in range(ticks) for batch in self._tick(greys, flows)]
        self._described = greys if depth is None else self._depths(depth)
        return batches

    def finish(self) -> list[Batch]:
        """Tracks that have not reached their length are dropped."""
        return []

    def _depths(self, depth: np.ndarray) -> list[np.ndarray]:
        nearest = cv2.INTER_NEAREST_EXACT
        return [cv2.resize(depth, size, interpolation=nearest) for size in self._sizes]

    def _tick(self, greys: list[np.ndarray], flows: list[Flow]) -> list[Batch]:
        self._frame += 1
        ended = []
        for k, tracks in enumerate(self._tracks):
            if flows:
                tracks.advance(self._described[k], flows[k])
                ended.append(tracks.harvest(self._scales[k]))
            tracks.seed(greys[k])
        return [self._batch(ended)] if any(len(paths) for paths, _ in ended) else []

    def _batch(self, ended: list[tuple[np.ndarray, dict[str, np.ndarray]]]) -> Batch:
        paths = np.concatenate([paths for paths, _ in ended])
        values = {}
        for kind in self._kinds:
            if kind == "shape":
                parts = np.diff(paths, axis=1)
                parts /= np.linalg.norm(parts, axis=2).sum(axis=1)[:, None, None]
            else:
                parts = np.concatenate([sums[kind] for _, sums in ended])
                parts /= np.float32(self._params.cell_frames)
            values[kind] = self._allocate(kind, parts.size, 0).reshape(len(paths), -1)
            values[kind][:] = parts.reshape(len(paths), -1)
        middle = self._frame - (self._params.length_frames + 1) // 2
        points = np.column_stack([paths.mean(axis=1), np.full(len(paths), middle, np.float32)])
        sizes = np.repeat(np.asarray(self._scales, np.float32), [len(p) for p, _ in ended])
        return Batch(values, points, sizes * np.float32(self._params.patch_px), paths)
