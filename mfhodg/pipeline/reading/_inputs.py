"""Check clips before the long work, and say what must be read for them."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfhodg._channels import Pass
from mfhodg._recipes import Recipe
from mfhodg.datasets._identity import identity
from mfhodg.datasets.clips import Clip, NamedFrames, name_of
from mfhodg.datasets.frames._sources import file_of
from mfhodg.datasets.motion._view_params import ViewParams
from mfhodg.errors import InputError, bad_input
from mfhodg.pipeline._describe import Stretch
from mfhodg.pipeline.cameras._fitting import check_fits
from mfhodg.pipeline.reading._clips import missing_stream
from mfhodg.pipeline.reading._clock import Clock
from mfhodg.pipeline.reading._placement import Placement, feeding
from mfhodg.pipeline.reading._probing import Probed, Slot, probe_all
from mfhodg.pipeline.reading._reel import Reel
from mfhodg.runtime._runner import BadClips, Runner

PIECE_TICKS = 1000
MAX_PIECES = 16  # each opens the file, and seeks


@dataclass(frozen=True, eq=False)
class Recording:
    """What one job reads: a reel, and the `stretches` of it that are the clips numbered `clips`."""

    reel: Reel
    stretches: tuple[Stretch, ...]
    clips: tuple[int, ...]

    @property
    def ticks(self) -> int:
        return sum(stretch.ticks for stretch in self.stretches)

    def seconds(self, reading: Pass) -> float:
        """Roughly what describing it costs one core."""
        view = reading.method.view(self.reel.shape, depth=self.reel.depth)
        return self.ticks * math.prod(view.shape) / reading.method.pixels_per_second

    def pieces(self) -> list["Recording"]:
        """A long one as several, each with some of its stretches, for several workers.

        Stretches are described apart, so the cuts change no result.
        """
        count = min(self.ticks // PIECE_TICKS, len(self.stretches), MAX_PIECES)
        if count < 2 or not self.reel.seekable:
            return [self]
        by_start = sorted(range(len(self.stretches)), key=lambda k: self.stretches[k].start)
        pieces = []
        for part in np.array_split(by_start, count):
            stretches = tuple(self.stretches[k] for k in part)
            pieces.append(Recording(self.reel, stretches, tuple(self.clips[k] for k in part)))
        return pieces


class Inputs:
    """Clips whose streams for `passes` are there and fit. Raises `BadClips` with every fault.

    With `timed`, frame numbers will be reported, so even whole clips count them in their RGB.
    `sensor` is the size for event files that state none; by default one is found that holds all.
    `placements` has each clip, checked and placed on its clock.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        passes: Sequence[Pass],
        runner: Runner,
        *,
        timed: bool = False,
        sensor: tuple[int, ...] | None = None,
    ) -> None:
        self.passes = passes
        self.recipe: Recipe = passes[0].method.recipe
        self._timed = timed
        self._clocks: dict[Hashable, Clock] = {}
        clips = [_anchored(clip) for clip in clips]
        self._probed, faults = probe_all(self._users(clips), runner)
        usual = self._largest_guess() if sensor is None else sensor
        self.sensor = self.recipe.events.sensor_px or usual
        self.placements: list[Placement] = []
        widths = Counter(p.info.width for (s, _), p in self._probed.items() if s == "features")
        self._feature_width = max(widths, key=widths.__getitem__, default=0)
        for index, clip in enumerate(clips):
            try:
                if index not in faults:
                    self.placements.append(self._placed(clip))
            except InputError as error:
                faults[index] = str(error)
        if faults:
            raise BadClips(faults)

    def __len__(self) -> int:
        return len(self.placements)

    @property
    def originals(self) -> int:
        """How many of the clips are no copies. They come first."""
        return sum(placement.copy is None for placement in self.placements)

    def _needs(self, clip: Clip) -> list[str]:
        """The streams to look at."""
        needs = {feeding(clip, one.stream) for one in self.passes} & set(clip.sources)
        # Bounds count in the RGB stream, so cutting depth takes a look at that too.
        if "depth" in needs and clip.rgb is not None:
            there = not isinstance(clip.rgb, Path) or file_of(clip.rgb).exists()
            aligned = isinstance(clip.depth, NamedFrames)
            if (clip.is_cut and not aligned) or (self._timed and there):
                needs.add("rgb")
        return sorted(needs)

    def _users(self, clips: list[Clip]) -> dict[Slot, tuple[Any, list[int]]]:
        users: dict[Slot, tuple[Any, list[int]]] = {}
        for index, clip in enumerate(clips):
            for stream in self._needs(clip):
                source = clip.sources[stream]
                users.setdefault((stream, identity(source)), (source, []))[1].append(index)
        return users

    def _largest_guess(self) -> tuple[int, ...]:
        guesses = [probed.info for probed in self._probed.values() if not probed.sized]
        if not guesses:
            return ()
        return max(info.width for info in guesses), max(info.height for info in guesses)

    def _placed(self, clip: Clip) -> Placement:
        for reading in self.passes:
            if feeding(clip, reading.stream) not in clip.sources:
                raise missing_stream(clip, reading.stream)
        streams = {s: self._probed[s, identity(clip.sources[s])] for s in self._needs(clip)}
        if "events" in streams:
            streams["events"] = self._on_sensor(streams["events"])
        if (
            "features" in streams
            and (width := streams["features"].info.width) != self._feature_width
        ):
            cause = f"its vectors have {width} values, and most clips' have {self._feature_width}"
            raise bad_input(name_of(streams["features"].source), cause, "Save (n, D), with one D")
        placement = Placement.of(clip, streams, self._clock(clip, streams))
        self._check_fits(placement)
        return placement

    def _check_fits(self, placement: Placement) -> None:
        for reading in self.passes:
            reel, _ = placement.read(reading)
            check_fits(reel.name, reel.shape, reading)

    def _on_sensor(self, events: Probed) -> Probed:
        """With the common size, unless it states its own."""
        if events.sized or not self.sensor:
            return events
        width, height = self.sensor
        right, bottom = events.reach_px
        if right > width or bottom > height:
            cause = f"its events reach {right}x{bottom}, past the {width}x{height} sensor"
            remedy = "Train with the setting events.sensor_px=WIDTH,HEIGHT"
            raise bad_input(name_of(events.source), cause, remedy)
        return replace(events, info=replace(events.info, width=width, height=height))

    def _clock(self, clip: Clip, streams: dict[str, Probed]) -> Clock | None:
        """Clips that are cut from one recording share theirs."""
        framed = {s: probed for s, probed in streams.items() if s in ("rgb", "depth")}
        if not framed:
            return None
        name = (*framed.items(), clip.fps, id(clip.times_s))
        if name not in self._clocks:
            infos = {stream: probed.info for stream, probed in framed.items()}
            read = [reading.stream for reading in self.passes]
            self._clocks[name] = Clock(clip, infos, self.recipe.view, read)
        return self._clocks[name]

    def with_only(self, placements: Sequence[Placement]) -> "Inputs":
        """For other clips of the same recordings, such as parts of these."""
        other = copy(self)
        other.placements = list(placements)
        return other

    def with_view(self, view: ViewParams) -> "Inputs":
        """The same clips at another working size and rate. Raises `BadClips` for misfits."""
        other = copy(self)
        other.recipe = replace(self.recipe, view=view)
        other.passes = [replace(p, method=type(p.method)(other.recipe)) for p in self.passes]
        faults = {}
        for index, placement in enumerate(self.placements):
            try:
                other._check_fits(placement)
            except InputError as error:
                faults[index] = str(error)
        if faults:
            raise BadClips(faults)
        return other

    def recordings(self, reading: Pass) -> list[Recording]:
        """What must be read for a pass, each frame once."""
        members: dict[Hashable, tuple[Reel, list[Stretch], list[int]]] = {}
        for index, placement in enumerate(self.placements):
            reel, stretch = placement.read(reading)
            _, stretches, clips = members.setdefault(reel.key, (reel, [], []))
            stretches.append(stretch)
            clips.append(index)
        whole = (Recording(reel, tuple(own), tuple(clips)) for reel, own, clips in members.values())
        return [piece for recording in whole for piece in recording.pieces()]

    def streams_read(self, passes: Sequence[Pass]) -> tuple[str, ...]:
        """The streams that feed `passes`, which may stand in for their own."""
        clips = [placement.clip for placement in self.placements]
        return tuple(dict.fromkeys(feeding(clip, one.stream) for one in passes for clip in clips))


def _anchored(clip: Clip) -> Clip:
    """With absolute paths, since a worker may stand in another folder."""
    changes: dict[str, Any] = {}
    for stream, source in clip.sources.items():
        if isinstance(source, str | os.PathLike):
            changes[stream] = Path(source).absolute()
        elif isinstance(source, NamedFrames):
            changes[stream] = replace(source, home=source.home.absolute())
    return replace(clip, **changes)
