"""Motion fields and local descriptors of one recording."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from mfhodg._channels import CHANNELS, GROUPS, channels_in, passes_of, rows_of
from mfhodg._recipes import Recipe, recipe_of
from mfhodg.datasets.clips import Source
from mfhodg.datasets.frames._sources import probe, read_pictures
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._tracker import MotionField, MotionTracker
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.errors import bad_input
from mfhodg.pipeline._describe import describe, width_of
from mfhodg.runtime._threads import one_thread

T = TypeVar("T")
FIRST_PILE_VALUES = 2**26  # address space only: pages cost nothing until they are written


def motion_fields(
    source: Source, *, depth: bool = False, motion: Literal["auto", "estimate"] = "auto"
) -> Iterator[MotionField]:
    """One field per displayed frame, at the recording's full size, upright.

    `source` is a video, a folder or zip of frames, a `.npy` or `.mat` file, or an array.
    """
    params, tracker = MotionParams(motion, max_side_px=0), None
    for _, picture in read_pictures(source, depth):
        if tracker is None:
            shape = probe(source, depth).shape if picture.pixels is None else picture.pixels.shape
            view = WorkingView(params, depth, shape)
            tracker = MotionTracker(params, view)
        yield tracker.push(view(picture))


@dataclass(frozen=True, eq=False)
class Descriptors:
    """One channel's descriptors, in order of time. Lengths are in the recording's pixels.

    `values` is (n, D) float32. `points` is (n, 3): x, y and frame of each volume's centre.
    `sizes_px` is (n,): each volume's side. `tracks` is (n, 16, 2) for trajectories, else None.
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
    """Local descriptors by channel. `desc` defaults to `mf` for RGB and `hodg` for depth.

    `sampling` and `sizes` are short for the settings `volume.sampling` and `volume.sizes`.
    With `jobs` other than 1, the streams are described side by side.
    """
    short = {"volume.sampling": sampling, "volume.sizes": sizes}
    chosen = recipe_of(
        recipe, {**{k: v for k, v in short.items() if v is not None}, **(settings or {})}
    )
    return side_by_side(partial(_extract_pass, recipe=chosen), plan(rgb, depth, desc, chosen), jobs)


def side_by_side(
    work: Callable[..., dict[str, T]], passes: list[tuple[Source, list[str]]], jobs: int
) -> dict[str, T]:
    """What `work` gives for each pass, from up to `jobs` threads."""
    threads = min(effective_n_jobs(jobs), len(passes))
    with one_thread():
        parts = Parallel(threads, "threading")(delayed(work)(*one) for one in passes)
    return {name: found for part in parts for name, found in part.items()}


def plan(
    rgb: Source | None, depth: Source | None, desc: str | None, recipe: Recipe
) -> list[tuple[Source, list[str]]]:
    """Each pass to make: its source and its channels."""
    sources = {stream: s for stream, s in (("rgb", rgb), ("depth", depth)) if s is not None}
    if not sources:
        raise bad_input("extract", "it has no recording", "Give a video, a depth stream or both")
    desc = desc or "+".join({"rgb": "mf", "depth": "hodg"}[stream] for stream in sources)
    channels = channels_in(rows_of(desc), recipe.volume.change)
    if set(GROUPS["dt"]) <= set(channels):
        channels = list(dict.fromkeys(["dt-shape", *channels]))
    for name in channels:
        if (stream := CHANNELS[name].stream) not in sources:
            remedy = (
                "Give it, or change desc" if stream != "events" else "Use a benchmark or a model"
            )
            raise bad_input(name, f"it needs the {stream} stream", remedy)
    return [(sources[stream], together) for (stream, _), together in passes_of(channels).items()]


class _Pile:
    """One array that batches are written into in turn, which spares joining them at the end."""

    def __init__(self) -> None:
        self._values, self._size = np.empty(FIRST_PILE_VALUES, np.float32), 0

    def take(self, size: int, spare: int) -> np.ndarray:
        """Room for the next batch. Earlier views must not be used again: the array may move."""
        start, self._size = self._size, self._size + size
        if self._size + spare > len(self._values):
            self._values.resize((self._size + spare) * 5 // 4, refcheck=False)
        return self._values[start : self._size + spare]

    def close(self, width: int) -> np.ndarray:
        """The rows written."""
        self._values.resize((self._size // width, width), refcheck=False)
        return self._values


def _extract_pass(source: Source, channels: list[str], recipe: Recipe) -> dict[str, Descriptors]:
    piles = {CHANNELS[name].kind: _Pile() for name in channels}
    steps = recipe.tracks.length_frames
    batches = describe(source, channels, recipe, allocate=lambda kind, *n: piles[kind].take(*n))
    nothing = [np.empty(shape, np.float32) for shape in [(0, 3), (0,), (0, steps + 1, 2)]]
    places = [nothing, *((batch.points, batch.sizes_px, batch.tracks) for batch in batches)]
    points, sizes, tracks = (
        np.concatenate([a for a in column if a is not None]) for column in zip(*places, strict=True)
    )
    return {
        name: Descriptors(
            piles[CHANNELS[name].kind].close(width_of(name, recipe)),
            points,
            sizes,
            tracks if CHANNELS[name].method == "tracks" else None,
        )
        for name in channels
    }
