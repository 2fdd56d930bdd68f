"""Frames per second for each desc: some of the run's own clips, read again on one core.

The run's own passes would not do: they share work among descs and folds, compete for the cores,
and may come from the cache.
"""

import math
import platform
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pandas as pd

from mfhodg._channels import Pass, channels_of, narrowed
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.pipeline._jobs import encode
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.reading._inputs import Recording
from mfhodg.runtime._arrays import from_json, to_json
from mfhodg.runtime._keys import key_of
from mfhodg.runtime._machine import machine
from mfhodg.runtime._runner import Job, Results
from mfhodg.runtime._stopwatch import Stopwatch

MAX_CLIPS = 24
MIN_CLIP_TICKS = 45
MAX_CLIP_TICKS = 300
BUDGET_SECONDS = 2.0
STAGES = ("decode", "describe", "encode")
COLUMNS = ["desc", "stream", "stage", "frames", "size", "seconds", "fps", "measured"]


def _sample(recordings: list[Recording], reading: Pass) -> list[Recording]:
    """One stretch each of recordings drawn by a fixed lot, until the budget is spent."""
    chosen = []
    budget = BUDGET_SECONDS
    for k in np.random.default_rng(0).permutation(len(recordings))[:MAX_CLIPS]:
        recording = recordings[k]
        per_tick = recording.seconds(reading) / recording.ticks
        affordable = min(max(math.floor(budget / per_tick), MIN_CLIP_TICKS), MAX_CLIP_TICKS)
        stretch = recording.stretches[0]
        stretch = replace(stretch, end=min(stretch.end, stretch.start + affordable))
        chosen.append(replace(recording, stretches=(stretch,)))
        budget -= stretch.ticks * per_tick
        if budget <= 0:
            break
    return chosen


def _time(
    sample: list[Recording], channels: tuple[str, ...], _: list[str], readout: Readout
) -> Results:
    """The recordings' times, added up. The first is also run beforehand, to warm up."""
    (reading,) = narrowed(readout.passes, channels)
    encoders = {channel: [readout.encoders[channel]] for channel in channels}
    encode(sample[0], reading, encoders, None, list(channels))
    frames = 0
    seconds: Counter[str] = Counter()
    for recording in sample:
        stopwatch = Stopwatch()
        encode(recording, reading, encoders, None, list(channels), stopwatch)
        frames += recording.reel.source_frames(stopwatch.frames)
        seconds.update(stopwatch.seconds)
    sizes = dict.fromkeys("{1}x{0}".format(*recording.reel.shape) for recording in sample)
    measured = datetime.now(UTC).isoformat(timespec="seconds")
    total = {"frames": frames, "size": " ".join(sizes), "seconds": seconds, "measured": measured}
    return {"times": {"json": to_json(total)}}


def _measure(evaluation: Evaluation, desc: str, reading: Pass) -> dict:
    sample = _sample(evaluation.trainer.inputs(0).recordings(reading), reading)
    poolings = [reading.method.pooling(channel) for channel in reading.channels]
    work = reading.channels, reading.method.params, reading.code, poolings
    key = key_of("fps", work, [one.reel.key for one in sample], machine(), platform.node())
    job = Job(
        partial(_time, sample, reading.channels),
        {"times": key},
        prepare=lambda: (evaluation.trainer.sample_readout(desc),),
    )
    local = replace(evaluation.runner, client=None, jobs=1)
    ((_, results),) = local.run("measuring fps", [job])
    return from_json(results["times"]["json"])


def frames_per_second(evaluation: Evaluation, descs: list[str]) -> pd.DataFrame:
    """A line per desc, stream and stage, and one per desc for all its streams, end to end."""
    lines = []
    for desc in descs:
        inputs = evaluation.trainer.inputs(0)
        passes = narrowed(inputs.passes, channels_of(desc, inputs.recipe))
        timings = [_measure(evaluation, desc, reading) for reading in passes]
        per_frame = 0.0
        for reading, timing in zip(passes, timings, strict=True):
            for stage in (stage for stage in STAGES if stage in timing["seconds"]):
                seconds = timing["seconds"][stage]
                lines.append((desc, reading.stream, stage, *_cells(timing, seconds)))
                per_frame += seconds / timing["frames"]
        first = timings[0]
        lines.append((desc, "all", "end to end", *_cells(first, first["frames"] * per_frame)))
    return pd.DataFrame(lines, columns=COLUMNS).round({"seconds": 5, "fps": 1})


def _cells(timing: dict, seconds: float) -> tuple:
    return timing["frames"], timing["size"], seconds, timing["frames"] / seconds, timing["measured"]
