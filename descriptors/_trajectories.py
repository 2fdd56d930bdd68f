"""Dense Trajectories, after Wang, Kläser, Schmid and Liu (IJCV 2013).

One departure, for depth: HODG adds nothing to its bins before the norm, since any constant
would depend on the unit.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from mfhodg.descriptors._flow import FLOWS, Flow, Prepared
from mfhodg.descriptors._local import Allocate, Batch, fresh
from mfhodg.descriptors._tracks import Ended, TrackParams, Tracks, corner_measure

SCALE_STEP = math.sqrt(2)
FlowPair = tuple[Flow, Flow]  # the one that tracks follow, and the one that is described


class TrackDescriber:
    """Takes consecutive frames of one size, from frame `first`, and gives tracks as they end."""

    _min_move_px = 0.0

    def __init__(
        self,
        kinds: Sequence[str],
        params: TrackParams,
        shape: tuple[int, ...],
        first: int = 0,
        allocate: Allocate = fresh,
    ) -> None:
        self._kinds = tuple(kinds)
        self._params = params
        self._frame = first - 1
        self._allocate = allocate
        scales = [SCALE_STEP**k for k in range(params.scales)]
        self._scales = [s for s in scales if min(shape) / s >= params.patch_px]
        self._sizes = [(round(shape[1] / s), round(shape[0] / s)) for s in self._scales]
        self._flow = FLOWS[params.flow](self._sizes, SCALE_STEP)
        self._tracks = [Tracks([k for k in kinds if k != "shape"], params) for _ in self._sizes]
        self._before: Prepared = []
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
        greys = [grey]
        for size in self._sizes[1:]:
            greys.append(cv2.resize(greys[-1], size, interpolation=cv2.INTER_LINEAR))
        corners = [corner_measure(one) for one in greys]
        flows = self._flows_to(grey, corners[0])
        if elapsed != 1:
            flows = [(a / np.float32(elapsed), b / np.float32(elapsed)) for a, b in flows]
        batches = [batch for _ in range(ticks) for batch in self._tick(corners, flows)]
        self._described = greys if depth is None else self._depths(depth)
        return batches

    def finish(self) -> list[Batch]:
        """Tracks that have not reached their length are dropped."""
        return []

    def _flows_to(self, grey: np.ndarray, corners: np.ndarray) -> list[FlowPair]:
        """Each scale's flows from the picture before; none for the first picture."""
        before = self._before
        self._before = self._flow.prepare(grey)
        return [(flow, flow) for flow in self._flow.between(before, self._before)] if before else []

    def _depths(self, depth: np.ndarray) -> list[np.ndarray]:
        nearest = cv2.INTER_NEAREST_EXACT
        return [cv2.resize(depth, size, interpolation=nearest) for size in self._sizes]

    def _tick(self, corners: list[np.ndarray], flows: list[FlowPair]) -> list[Batch]:
        self._frame += 1
        ended = []
        for k, tracks in enumerate(self._tracks):
            if flows:
                tracks.advance(self._described[k], *flows[k])
                ended.append(tracks.harvest(self._scales[k], self._min_move_px))
            tracks.seed(corners[k])
        return [self._batch(ended)] if any(len(one.paths) for one in ended) else []

    def _batch(self, ended: list[Ended]) -> Batch:
        paths = np.concatenate([one.paths for one in ended])
        values = {}
        for kind in self._kinds:
            parts = self._values(kind, ended).reshape(len(paths), -1)
            values[kind] = self._allocate(kind, parts.size, 0).reshape(parts.shape)
            values[kind][:] = parts
        middle = self._frame - (self._params.length_frames + 1) // 2
        points = np.column_stack([paths.mean(axis=1), np.full(len(paths), middle, np.float32)])
        sizes = np.repeat(np.asarray(self._scales, np.float32), [len(one.paths) for one in ended])
        return Batch(values, points, sizes * np.float32(self._params.patch_px), paths)

    def _values(self, kind: str, ended: list[Ended]) -> np.ndarray:
        if kind == "shape":
            parts = np.concatenate([self._steps_of(one) for one in ended])
            parts /= np.linalg.norm(parts, axis=2).sum(axis=1)[:, None, None]
        else:
            parts = np.concatenate([one.sums[kind] for one in ended])
            parts /= np.float32(self._params.cell_frames)
        return parts

    def _steps_of(self, ended: Ended) -> np.ndarray:
        """(n, steps, 2), which the shape describes."""
        return np.diff(ended.paths, axis=1)
