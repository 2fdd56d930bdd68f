"""Motion fields and local descriptors of one recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mfhodg._channels import GROUPS, Pass, channels_of, descs_of, passes_of
from mfhodg._recipes import Recipe, recipe_of
from mfhodg._settings import changed
from mfhodg.datasets.clips import Source
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._tracker import MotionField
from mfhodg.errors import bad_input
from mfhodg.pipeline._describe import describe_whole
from mfhodg.pipeline.methods._fields import fields_of
from mfhodg.pipeline.methods._method import Method
from mfhodg.pipeline.reading._reel import Reel, reel_of
from mfhodg.runtime._workers import in_threads

FIRST_PILE_VALUES = 2**26  # address space only: pages cost nothing until they are written
DEFAULT_DESCS = {"rgb": "mf", "depth": "hodg"}


def motion_fields(
    source: Source, *, depth: bool = False, motion: Literal["auto", "estimate"] = "auto"
) -> Iterator[MotionField]:
    """One field per displayed frame, at the recording's full size, upright.

    Args:
        source: A recording's path, or an array of frames.
        depth: Whether to read it as depth.
        motion: "auto" takes the stream's own vectors where they are right; "estimate" never does.
    """
    params = changed(MotionParams(max_side_px=0, estimator="search"), {"source": motion})
    for _, field in fields_of(reel_of(source, depth=depth), params):
        yield field


@dataclass(frozen=True, eq=False)
class Descriptors:
    """One channel's descriptors, in order of time. Lengths are in the recording's pixels.

    Attributes:
        values: (n, D) float32.
        points: (n, 3): x, y and frame of each volume's centre.
        sizes_px: (n,): each volume's side.
        tracks: (n, 16, 2) for trajectories, and else None.
    """

    values: np.ndarray
    points: np.ndarray
    sizes_px: np.ndarray
    tracks: np.ndarray | None = None


def extract(
    rgb: Source | None = None,
    depth: Source | None = None,
    desc: str | None = None,
    *,
    recipe: str | Recipe = "paper",
    sampling: Literal["motion", "all"] | None = None,
    sizes: Sequence[int] | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int = -1,
) -> dict[str, Descriptors]:
    """A recording's local descriptors, by channel.

    Args:
        rgb: The RGB stream's path or array.
        depth: The depth stream's.
        desc: Descriptors joined with +. By default `mf` for RGB and `hodg` for depth.
        recipe: "paper" or "tuned".
        sampling: Short for the setting `volume.sampling`.
        sizes: Short for the setting `volume.sizes`.
        settings: Changes to the recipe, by dotted name.
        jobs: The most cores to use; -1 is all.
    """
    short = {"volume.sampling": sampling, "volume.sizes": sizes}
    given = {name: value for name, value in short.items() if value is not None}
    chosen = recipe_of(recipe, {**given, **(settings or {})})
    parts = in_threads(_extract_pass, plan(rgb, depth, desc, chosen), jobs)
    return {channel: found for part in parts for channel, found in part.items()}


def plan(
    rgb: Source | None, depth: Source | None, desc: str | None, recipe: Recipe
) -> list[tuple[Reel, Pass]]:
    """Each pass to make, with its reel."""
    sources = {stream: s for stream, s in (("rgb", rgb), ("depth", depth)) if s is not None}
    if not sources:
        raise bad_input("extract", "it has no recording", "Give a video, a depth stream or both")
    descs = descs_of(desc or "+".join(DEFAULT_DESCS[stream] for stream in sources))
    if set(GROUPS["dt"]) <= {channel for one in descs for channel in channels_of(one, recipe)}:
        descs.insert(0, "dt-shape")
    passes = passes_of(descs, recipe)
    for reading in passes:
        if reading.stream not in sources:
            given = reading.stream in DEFAULT_DESCS
            remedy = "Give it, or change desc" if given else "Use a benchmark or a model"
            raise bad_input(reading.channels[0], f"it needs the {reading.stream} stream", remedy)
        reading.method.load()
    streams = {reading.stream for reading in passes}
    reels = {stream: reel_of(sources[stream], depth=stream == "depth") for stream in streams}
    return [(reels[one.stream].at(recipe.view.fps(one.stream)), one) for one in passes]


def place_shapes(method: Method) -> dict[str, tuple[int, ...]]:
    """The members of a batch that say where a descriptor is, with one descriptor's shape."""
    shapes: dict[str, tuple[int, ...]] = {"points": (3,), "sizes_px": ()}
    if method.path_points:
        shapes["tracks"] = (method.path_points, 2)
    return shapes


class _Pile:
    """One array that batches are written into in turn, which spares joining them at the end."""

    def __init__(self) -> None:
        self._values = np.empty(FIRST_PILE_VALUES, np.float32)
        self._taken = 0
        self._kept = 0

    def take(self, size: int, spare: int) -> np.ndarray:
        """Room for the next batch. Earlier views must not be used again: the array may move."""
        start = self._taken
        self._taken += size
        if self._taken + spare > len(self._values):
            self._values.resize((self._taken + spare) * 5 // 4, refcheck=False)
        return self._values[start : self._taken + spare]

    def keep(self, values: np.ndarray) -> None:
        """Copy a batch's values in, unless they were written to room from `take`."""
        self._kept += values.size
        if self._kept > self._taken:
            self.take(values.size, 0)[:] = values.ravel()

    def close(self, width: int) -> np.ndarray:
        self._values.resize((self._kept // width, width), refcheck=False)
        return self._values


def _extract_pass(reel: Reel, reading: Pass) -> dict[str, Descriptors]:
    piles = {channel: _Pile() for channel in reading.channels}
    shapes = place_shapes(reading.method)
    parts = {name: [np.empty((0, *shape), np.float32)] for name, shape in shapes.items()}
    for batch in describe_whole(reel, reading, lambda channel, *n: piles[channel].take(*n)):
        for channel, values in batch.values.items():
            piles[channel].keep(values)
        for name, own in parts.items():
            own.append(getattr(batch, name))
    places = {name: np.concatenate(own) for name, own in parts.items()}
    return {
        channel: Descriptors(pile.close(reading.method.width(channel)), **places)
        for channel, pile in piles.items()
    }
