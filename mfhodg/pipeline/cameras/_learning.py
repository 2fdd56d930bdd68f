"""What a set of training clips says of the camera: the working size, the rate, and any room."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from statistics import median_low
from typing import Any

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.motion._cut_out import is_cut_out
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.datasets.motion._view_params import ViewParams
from mfhodg.errors import InputError, bad_input
from mfhodg.pipeline.reading._clock import ASSUMED_FPS
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import Placement

GLANCES = 5  # clips that are looked at, to tell whether people are cut out


def learnt_view(inputs: Inputs, clips: np.ndarray) -> ViewParams:
    """The recipe's view, with each open side and rate set to the median of the `clips`."""
    view = inputs.recipe.view
    placements = [inputs.placements[clip] for clip in clips]
    readings = {reading.stream: reading for reading in inputs.passes}
    found: dict[str, Any] = {}
    for stream in readings.keys() & {"rgb", "depth"} if view.learn else ():
        found[f"{stream}_side_px"] = view.side_px(stream) or _side_px(placements, readings[stream])
        found[f"{stream}_fps"] = view.fps(stream) or _fps(placements, stream)
    if view.cut_out == "auto":
        cut_out = "depth" in readings and _are_cut_out(placements)
        found["cut_out"] = "yes" if cut_out else "no"
    return replace(view, **found)


def check_applies(view: ViewParams, passes: Sequence[Pass]) -> None:
    """Refuse a region or a range that none of the passes would heed."""
    streams = {reading.stream for reading in passes}
    if view.depth_range and "depth" not in streams:
        raise bad_input("view.depth_range", "no depth is read", "Leave it out, or use view.region")
    if view.region and streams == {"features"}:
        raise bad_input("view.region", "features have no picture", "Leave it out")


def _side_px(placements: Sequence[Placement], reading: Pass) -> int:
    recipe = reading.method.recipe
    reels = [placement.read(reading)[0] for placement in placements]
    views = [WorkingView(recipe.motion, reel.depth, reel.shape, recipe.view) for reel in reels]
    return median_low(view.side_px for view in views)


def _are_cut_out(placements: Sequence[Placement]) -> bool:
    """Whether most of a few clips start with a person who is cut out of the depth."""
    votes = []
    for placement in placements[:: -(-len(placements) // GLANCES)]:
        first, _ = placement.spans["depth"]
        pictures = placement.reel("depth").pictures(first, lambda _: True)
        with suppress(InputError), closing(pictures):  # describing it will say what is wrong
            shown = (one.pixels for _, one in pictures if one.pixels is not None)
            votes += [is_cut_out(depth) for depth in islice(shown, 1)]
    return 2 * sum(votes) > len(votes)


def _fps(placements: Sequence[Placement], stream: str) -> float:
    """Frames that state no rate have no say."""
    clocks = [placement.clock for placement in placements if placement.clock]
    rates = [clock.paces[stream].fps for clock in clocks if stream in clock.stated]
    return float(median_low(rates or [ASSUMED_FPS]))
