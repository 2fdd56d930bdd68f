"""Frames per second for each row: some of the run's own clips, read again on one core.

The run's own passes would not do: they share work among rows and folds, compete for the cores,
and may come from the cache.
"""

import platform
from dataclasses import replace

import numpy as np
import pandas as pd

from mfhodg._channels import CHANNELS, channels_of, passes_of
from mfhodg.benchmarks.tasks._outcome import machine
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._timing import time_pass
from mfhodg.export._files import from_json
from mfhodg.pipeline._inputs import Recording
from mfhodg.runtime._cache import key_of
from mfhodg.runtime._runner import Job

MAX_CLIPS, MAX_CLIP_FRAMES = 24, 300
PIXEL_BUDGET = {"volumes": 150e6, "tracks": 15e6, "cnn": 5e6}  # about two seconds each
STAGES = ("decode", "describe", "encode")
COLUMNS = ["desc", "stream", "stage", "frames", "size", "seconds", "fps", "measured"]


def _sample(recordings: list[Recording], budget: float) -> list[Recording]:
    """One stretch each of recordings drawn by a fixed lot, until the budget is spent."""
    chosen: list[Recording] = []
    for k in np.random.default_rng(0).permutation(len(recordings))[:MAX_CLIPS]:
        recording, pixels = recordings[k], recordings[k].info.width * recordings[k].info.height
        start, end = recording.segments[0]
        length = min(recording.lengths()[0], MAX_CLIP_FRAMES, max(int(budget / pixels), 45))
        chosen.append(replace(recording, segments=((start, min(end, start + length)),)))
        if (budget := budget - length * pixels) <= 0:
            break
    return chosen


def _measure(evaluation: Evaluation, channels: list[str]) -> dict:
    channel, recipe = CHANNELS[channels[0]], evaluation.recipe
    sample = _sample(evaluation.inputs.recordings(channel), PIXEL_BUDGET[channel.method])

    def arguments() -> tuple:
        fitted = evaluation.encoded.vocabularies([c for c in channels if c in evaluation.classical])
        return channels, sample, recipe, {c: own[:1] for c, own in fitted.items()}

    timed = recipe.motion, recipe.volume, recipe.tracks, recipe.fisher, recipe.events, recipe.cnn
    key = key_of("fps", channels, [r.key for r in sample], timed, machine(), platform.node())
    ((_, results),) = evaluation.runner.run(
        "measuring fps", [Job(time_pass, arguments, {"clock": key})]
    )
    return from_json(results["clock"]["json"])


def throughput(evaluation: Evaluation, rows: list[str]) -> pd.DataFrame:
    """A line per row, stream and stage, and one per row for all its streams, end to end."""
    lines = []
    for row in rows:
        passes = passes_of(channels_of(row, evaluation.recipe.volume.change))
        clocks = [
            (stream, _measure(evaluation, together)) for (stream, _), together in passes.items()
        ]
        per_frame, first = 0.0, clocks[0][1]
        for stream, clock in clocks:
            for stage in (stage for stage in STAGES if stage in clock["seconds"]):
                seconds, frames = clock["seconds"][stage], clock["frames"]
                lines.append(
                    (
                        row,
                        stream,
                        stage,
                        frames,
                        clock["size"],
                        seconds,
                        frames / seconds,
                        clock["measured"],
                    )
                )
                per_frame += seconds / frames
        seconds = first["frames"] * per_frame
        lines.append(
            (
                row,
                "all",
                "end to end",
                first["frames"],
                first["size"],
                seconds,
                1 / per_frame,
                first["measured"],
            )
        )
    return pd.DataFrame(lines, columns=COLUMNS).round({"seconds": 5, "fps": 1})
