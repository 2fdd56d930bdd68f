"""From what users give, a path, an array or a `Clip`, to clips of the streams that are wanted."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from mfhodg.datasets.clips import Clip, name_of
from mfhodg.datasets.frames._sources import existing, streams_in
from mfhodg.errors import Faults, bad_input

Item = Clip | str | os.PathLike[str] | np.ndarray


def clip_of(item: Any, wanted: Sequence[str] = ()) -> Clip:
    """A clip as it is, or the clip of all that a recording holds.

    `wanted` are the streams that will be read. They settle what 8-bit grey footage is.
    """
    if isinstance(item, Clip):
        return item
    if not isinstance(item, np.ndarray):
        existing(item)
    if tuple(wanted) == ("features",):
        return Clip(features=item)
    held = streams_in(item) or ("rgb",)
    if tuple(wanted) == ("depth",) and held == ("rgb",):
        held = ("depth",)  # colour is refused when it is read
    return Clip(**dict.fromkeys(held, item))


def clips_of(items: Item | Iterable[Item], wanted: Sequence[str] = ()) -> list[Clip]:
    """A clip for each item, with all their faults at once. One recording stands for itself."""
    if not _is_several(items):
        return [clip_of(items, wanted)]
    clips = []
    with Faults() as faults:
        for item in cast(Iterable[Item], items):
            with faults.catch():
                clips.append(clip_of(item, wanted))
    return clips


def _is_several(items: object) -> bool:
    """An array is one recording if it holds events, (T, H, W) or (T, H, W, channels)."""
    if not isinstance(items, np.ndarray):
        return isinstance(items, Iterable) and not isinstance(items, str)
    in_colour = items.ndim == 4 and items.shape[3] <= 4
    return not (items.dtype.names or items.ndim in (0, 3) or in_colour)


def missing_stream(clip: Clip, stream: str) -> Exception:
    name = name_of(next(iter(clip.sources.values())))
    cause = f"it has no {stream} stream, only {' and '.join(clip.sources)}"
    return bad_input(name, cause, f"Add its {stream}, or use other descriptors or another model")


def paired(video: Any, depth: Any, wanted: Sequence[str] = ()) -> Clip:
    """The clip of a command's VIDEO and --depth, either of which may be None."""
    if video is None and depth is None:
        remedy = "Give a video, a depth stream or both"
        raise bad_input("the command", "it has no recording", remedy)
    return clip_of(video, wanted) if depth is None else Clip(video, depth)
