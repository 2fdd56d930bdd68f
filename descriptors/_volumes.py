"""HOG, HOF, MBH and HODG in space-time volumes on a grid, at motion points.

After Kantorov and Laptev (CVPR 2014) and the HODG paper. Volumes overlap, so each pixel votes
once, and a descriptor is a gather and a norm.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from mfhodg._lanes import WIDTH
from mfhodg.descriptors import _cells as cells
from mfhodg.descriptors import _change as change
from mfhodg.descriptors._local import (
    SLICES,
    Allocate,
    Batch,
    bins_of,
    fresh,
    length_of,
    mirror_order,
)
from mfhodg.descriptors._orientations import BINS, UNKNOWN, padded
from mfhodg.errors import bad_input

BLOCK_PX = 8  # of the motion field
REFERENCE_PX = 32
MIN_SIDEWAYS_PX = 0.01  # less is rounding
SAMPLE_PX = {
    "hog": 2,
    "hodg": 1,
    "hof": BLOCK_PX,
    "mbhx": BLOCK_PX,
    "mbhy": BLOCK_PX,
} | dict.fromkeys(change.KINDS, 2)
# Weights on HOF's bins, for all that moves and for its part to the right.
MOVING = (np.arange(WIDTH) < BINS).astype(np.float32)
RIGHTWARD = MOVING * np.cos(np.arange(WIDTH) * 2 * np.pi / BINS).round(6).astype(np.float32)
Pooled = dict[str, np.ndarray]  # the cells' histograms, by kind


@dataclass(frozen=True)
class VolumeParams:
    """A volume is 2 x 2 x 3 cells; a `stride_px` of 0 is half its size.

    With `sampling="motion"` a volume is kept when its blocks' vectors longer than `still_px`
    add up to more than `motion_px` (for 32 px, and in proportion to area for other sizes).
    With `change`, `dflow` also describes how depth changes between frames. With `mirror`, a
    volume that moves left is described as its mirror image, by all but HOF, which keeps the side.
    """

    sizes: tuple[int, ...] = (32,)
    cell_frames: int = 5
    stride_px: int = 0
    stride_frames: int = 5
    sampling: Literal["motion", "all"] = "motion"
    still_px: float = 0.4
    motion_px: float = 8.0
    change: bool = False
    mirror: bool = False

    def __post_init__(self) -> None:
        if not self.sizes or any(size <= 0 or size % 16 for size in self.sizes):
            raise bad_input(f"sizes={self.sizes}", "cells are 8 px blocks", "Use multiples of 16")
        if self.stride_px % BLOCK_PX:
            raise bad_input(f"stride_px={self.stride_px}", "it is off the grid", "Use 8, 16, ...")
        if min(self.cell_frames, self.stride_frames) < 1:
            raise bad_input("cell_frames or stride_frames", "it is 0", "Use 1 or more")

    @property
    def density(self) -> float:
        """Volumes per pixel and frame, if all were kept."""
        return sum((self.stride_px or size // 2) ** -2 for size in self.sizes) / self.stride_frames

    @property
    def length_frames(self) -> int:
        return SLICES * self.cell_frames


class VolumeDescriber:
    """Takes consecutive frames of one size, from frame `first`, and gives volumes as they end."""

    def __init__(
        self,
        kinds: Sequence[str],
        params: VolumeParams,
        shape: tuple[int, ...],
        first: int = 0,
        allocate: Allocate = fresh,
    ) -> None:
        self._kinds, self._params, self._first = tuple(kinds), params, first
        self._allocate = allocate
        if min(shape) < REFERENCE_PX:  # the kernels would read past the rows' ends
            raise ValueError(f"pictures of shape {shape} are too small to describe")
        strides = [params.stride_px or size // 2 for size in params.sizes]
        # Votes are summed in units of space and ticks of time that divide every cell and stride.
        self._unit = unit = math.gcd(*strides, *(size // 2 for size in params.sizes))
        self._tick = math.gcd(params.cell_frames, params.stride_frames)
        rows, self._cols = shape[0] // unit, shape[1] // unit
        needs_flow = params.sampling == "motion" or params.mirror
        self._columns = {
            kind: np.zeros(
                (rows, bins_of(kind), padded(-(-shape[1] // SAMPLE_PX[kind]))), np.float32
            )
            for kind in dict.fromkeys([*kinds, "hof"] if needs_flow else kinds)
        }
        shapes = tuple(
            (size // (2 * unit), s // unit) for size, s in zip(params.sizes, strides, strict=True)
        )
        self._cells, self._volumes = cells.layout(rows, self._cols, shapes)
        # A volume's last cell starts at its centre, and has half its side.
        self._places = (self._cells[self._volumes[:, 3]] * unit).astype(np.float32)
        self._needed = params.motion_px * (2 * self._places[:, 2] / REFERENCE_PX) ** 2
        self._per_cell = params.cell_frames // self._tick
        self._ticks: deque[Pooled] = deque(maxlen=SLICES * self._per_cell)
        self._slices: deque[Pooled] = deque(maxlen=(SLICES - 1) * self._per_cell + 1)
        self._changes = [kind for kind in kinds if kind in change.KINDS]
        self._before: tuple[np.ndarray, np.ndarray] | None = None
        self._seen = 0

    def push(
        self,
        pixels: np.ndarray | None,
        flow: np.ndarray,
        valid: np.ndarray,
        grey: np.ndarray | None = None,
        *,
        ticks: int = 1,
        elapsed: float = 1.0,
    ) -> list[Batch]:
        """The batches that a picture completes.

        Args:
            pixels: (H, W) luma or depth, or None if the frame was dropped.
            flow: (rows, cols, 2) motion of each block, in pixels per tick.
            valid: (rows, cols), where the motion is known.
            grey: The depth as 8-bit levels, which the kinds of `change` need.
            ticks: How many ticks of the working rate the picture stands for.
            elapsed: The ticks since the picture before.
        """
        planes = None
        if self._changes and pixels is not None and grey is not None:
            planes = self._change_planes(pixels, grey, elapsed)
        field = cells.planar(flow, valid)
        batches = []
        for _ in range(ticks):
            self._vote(pixels, field)
            if planes is not None:
                self._vote_change(planes)
            if (batch := self._advance()) is not None:
                batches.append(batch)
        return batches

    def _advance(self) -> Batch | None:
        self._seen += 1
        if self._seen % self._tick:
            return None
        self._end_tick()
        self._slices.append(_summed(list(self._ticks)[-self._per_cell :]))
        start = self._seen - self._params.length_frames
        if start < 0 or start % self._params.stride_frames:
            return None
        middle = start + self._params.length_frames // 2
        return self._describe(list(self._slices)[:: self._per_cell], middle)

    def finish(self) -> list[Batch]:
        """A recording shorter than a volume is stretched to fill one."""
        if not 0 < self._seen < self._params.length_frames:
            return []
        if self._seen % self._tick:
            self._end_tick()
        ticks, count = list(self._ticks), len(self._ticks)
        thirds = [(k * count // SLICES, -(-(k + 1) * count // SLICES)) for k in range(SLICES)]
        return [self._describe([_summed(ticks[a:b]) for a, b in thirds], self._seen // 2)]

    def _vote(self, pixels: np.ndarray | None, flow: np.ndarray) -> None:
        for kind, columns in self._columns.items():
            rows = self._unit // SAMPLE_PX[kind]
            if kind == "hof":
                cells.add_flow(flow, self._params.still_px, rows, columns)
            elif kind in ("mbhx", "mbhy"):
                cells.add_gradients(flow[int(kind == "mbhy")], UNKNOWN, rows, columns)
            elif pixels is not None and kind == "hog":
                cells.add_gradients(cells.halve(pixels), UNKNOWN, rows, columns)
            elif pixels is not None and kind == "hodg":
                cells.add_gradients(pixels, 0.0, rows, columns)

    def _change_planes(self, depth: np.ndarray, grey: np.ndarray, elapsed: float) -> np.ndarray:
        depth_before, grey_before = self._before or (depth, grey)
        self._before = depth, grey
        return change.change_planes(depth, depth_before, grey, grey_before, float(elapsed))

    def _vote_change(self, planes: np.ndarray) -> None:
        for kind in self._changes:
            cells.add_flow(
                planes[change.KINDS.index(kind)], 0.0, self._unit // 2, self._columns[kind]
            )

    def _end_tick(self) -> None:
        self._ticks.append(
            {
                kind: cells.pool(
                    cells.drain(columns, self._unit // SAMPLE_PX[kind], self._cols), self._cells
                )
                for kind, columns in self._columns.items()
            }
        )

    def _describe(self, slices: list[Pooled], middle: int) -> Batch:
        volumes, points = self._volumes, self._places.copy()
        if "hof" in self._columns:
            flow = reduce(np.add, [pooled["hof"] for pooled in slices])
        if self._params.sampling == "motion":
            kept = np.flatnonzero(cells.motion(flow, volumes, MOVING) > self._needed)
            volumes, points = volumes.take(kept, axis=0), points.take(kept, axis=0)
        values = {}
        for kind in self._kinds:
            size = len(volumes) * length_of(kind)
            out = self._allocate(kind, size, WIDTH)
            cells.describe(tuple(pooled[kind] for pooled in slices), bins_of(kind), volumes, out)
            values[kind] = out[:size].reshape(len(volumes), length_of(kind))
        if self._params.mirror:
            leftward = np.flatnonzero(cells.motion(flow, volumes, RIGHTWARD) < -MIN_SIDEWAYS_PX)
            for kind in values.keys() - {"hof"}:
                cells.reorder(values[kind], leftward, mirror_order(kind))
        sizes, points[:, 2] = 2 * points[:, 2], self._first + middle
        return Batch(values, points, sizes)


def _summed(ticks: list[Pooled]) -> Pooled:
    return {kind: reduce(np.add, [tick[kind] for tick in ticks]) for kind in ticks[0]}
