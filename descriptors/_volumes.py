"""HOG, HOF, MBH and HODG in space-time volumes on a grid, at motion points.

After Kantorov and Laptev (CVPR 2014) and the HODG paper. Volumes overlap, so each pixel votes
once, and a descriptor is a gather and a norm. Votes are summed in units of space and periods of
time that divide every cell and stride.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from mfhodg._lanes import WIDTH
from mfhodg.descriptors._cells import describe, layout, motion, reorder
from mfhodg.descriptors._local import (
    MAX_CELL_FRAMES,
    SLICES,
    Allocate,
    Batch,
    bins_of,
    check_range,
    fresh,
    length_of,
    mirror_order,
)
from mfhodg.descriptors._orientations import BINS
from mfhodg.descriptors._votes import BLOCK_PX, Pooled, Votes
from mfhodg.errors import bad_input

REFERENCE_PX = 32
MIN_SIDEWAYS_PX = 0.01  # less is rounding
MAX_SIZE_PX = 4096
MAX_SIZES = 16
MAX_STRIDE_FRAMES = 10_000
# Weights on HOF's bins, for all that moves and for its part to the right.
MOVING = (np.arange(WIDTH) < BINS).astype(np.float32)
RIGHTWARD = MOVING * np.cos(np.arange(WIDTH) * 2 * np.pi / BINS).round(6).astype(np.float32)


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
        check_range("the number of volume.sizes", len(self.sizes), 1, MAX_SIZES)
        check_range("volume.sizes", max(self.sizes), 16, MAX_SIZE_PX)
        check_range("volume.stride_px", self.stride_px, 0, MAX_SIZE_PX)
        check_range("volume.cell_frames", self.cell_frames, 1, MAX_CELL_FRAMES)
        check_range("volume.stride_frames", self.stride_frames, 1, MAX_STRIDE_FRAMES)

    @property
    def density(self) -> float:
        """Volumes per pixel and frame, if all were kept."""
        return sum((self.stride_px or size // 2) ** -2 for size in self.sizes) / self.stride_frames

    @property
    def length_frames(self) -> int:
        """The frames of one volume."""
        return SLICES * self.cell_frames


class _Grid:
    """The volumes that fit in pictures of `shape`; a size that is too large has none.

    `cells` and `volumes` are as `layout` gives them. `places` is (n, 3): the x and y of each
    volume's centre and half its side, in pixels. `needed_px` is (n,): the motion that keeps it.
    """

    def __init__(self, params: VolumeParams, shape: tuple[int, ...]) -> None:
        sides = [size // 2 for size in params.sizes]
        strides = [params.stride_px or side for side in sides]
        unit = math.gcd(*sides, *strides)
        shapes = tuple((a // unit, b // unit) for a, b in zip(sides, strides, strict=True))
        self.unit_px = unit
        self.cells, self.volumes = layout(shape[0] // unit, shape[1] // unit, shapes)
        # A volume's last cell starts at its centre, and has half its side.
        self.places = (self.cells[self.volumes[:, 3]] * unit).astype(np.float32)
        self.needed_px = params.motion_px * (2 * self.places[:, 2] / REFERENCE_PX) ** 2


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
        if min(shape) < REFERENCE_PX:  # the kernels would read past the rows' ends
            raise ValueError(f"pictures of shape {shape} are too small to describe")
        self._kinds = tuple(kinds)
        self._params = params
        self._first = first
        self._allocate = allocate
        self._grid = _Grid(params, shape)
        self._needs_flow = params.sampling == "motion" or params.mirror
        voters = [*kinds, "hof"] if self._needs_flow else kinds
        self._votes = Votes(voters, shape, unit_px=self._grid.unit_px, still_px=params.still_px)
        self._period = math.gcd(params.cell_frames, params.stride_frames)
        self._per_cell = params.cell_frames // self._period
        self._periods: deque[Pooled] = deque(maxlen=SLICES * self._per_cell)
        self._slices: deque[Pooled] = deque(maxlen=(SLICES - 1) * self._per_cell + 1)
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
        planes = self._votes.motion_planes(flow, valid)
        if pixels is not None:
            planes |= self._votes.picture_planes(pixels, grey, elapsed)
        batches = []
        for _ in range(ticks):
            self._votes.add(planes)
            self._seen += 1
            if self._seen % self._period == 0:
                batches += self._end_period()
        return batches

    def finish(self) -> list[Batch]:
        """A recording shorter than a volume is stretched to fill one."""
        if not 0 < self._seen < self._params.length_frames:
            return []
        periods = list(self._periods)
        if self._seen % self._period:
            periods.append(self._votes.collect(self._grid.cells))
        count = len(periods)
        thirds = [(k * count // SLICES, -(-(k + 1) * count // SLICES)) for k in range(SLICES)]
        return [self._batch([_summed(periods[a:b]) for a, b in thirds], self._seen // 2)]

    def _end_period(self) -> list[Batch]:
        self._periods.append(self._votes.collect(self._grid.cells))
        self._slices.append(_summed(list(self._periods)[-self._per_cell :]))
        start = self._seen - self._params.length_frames
        if start < 0 or start % self._params.stride_frames:
            return []
        middle = start + self._params.length_frames // 2
        return [self._batch(list(self._slices)[:: self._per_cell], middle)]

    def _batch(self, slices: list[Pooled], middle: int) -> Batch:
        volumes = self._grid.volumes
        points = self._grid.places.copy()
        if self._needs_flow:
            flow = reduce(np.add, [pooled["hof"] for pooled in slices])
        if self._params.sampling == "motion":
            kept = np.flatnonzero(motion(flow, volumes, MOVING) > self._grid.needed_px)
            volumes = volumes.take(kept, axis=0)
            points = points.take(kept, axis=0)
        values = {kind: self._values(kind, slices, volumes) for kind in self._kinds}
        if self._params.mirror:
            leftward = np.flatnonzero(motion(flow, volumes, RIGHTWARD) < -MIN_SIDEWAYS_PX)
            for kind in values.keys() - {"hof"}:
                reorder(values[kind], leftward, mirror_order(kind))
        sizes = 2 * points[:, 2]
        points[:, 2] = self._first + middle
        return Batch(values, points, sizes)

    def _values(self, kind: str, slices: list[Pooled], volumes: np.ndarray) -> np.ndarray:
        size = len(volumes) * length_of(kind)
        out = self._allocate(kind, size, WIDTH)
        describe(tuple(pooled[kind] for pooled in slices), bins_of(kind), volumes, out)
        return out[:size].reshape(len(volumes), length_of(kind))


def _summed(periods: list[Pooled]) -> Pooled:
    return {kind: reduce(np.add, [period[kind] for period in periods]) for kind in periods[0]}
