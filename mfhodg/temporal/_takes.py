"""Training clips as a detector sees them: short windows, averaged over each third of the motion."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads._detector import PARTS, STORED_TYPE
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.temporal._decoder import weight_of
from mfhodg.temporal._sweep import Ruler, blocks_of, sweep_keys
from mfhodg.temporal._windows import SlidingWindow, blocks_in

BINS = 24  # of time, in which a long clip's windows are summed until its motion is known


@dataclass(frozen=True, eq=False)
class Take:
    """`parts` is (parts, D), with all channels in a row. `motion` is (steps,)."""

    parts: np.ndarray
    motion: np.ndarray

    @property
    def level(self) -> float:
        """Its typical motion, in which rest counts for little."""
        weights = np.sqrt(self.motion)
        return float(weights @ self.motion / max(weights.sum(), 1e-30))


def takes_of(
    model: Model, inputs: Inputs, clips: np.ndarray, window_ticks: float, runner: Runner
) -> list[Take]:
    """One for each of `clips`."""
    readout = replace(model.head.readout, matrices={})
    block_ticks = model.recipe.timeline.block_frames
    sizes = block_ticks, blocks_in(window_ticks, block_ticks)
    placements = [inputs.placements[clip] for clip in clips]
    keys = sweep_keys(model, placements, ("take", sizes))
    threaded = any(reading.method.threaded for reading in readout.passes)
    jobs = [
        Job(partial(_take, readout, placement, *sizes), {"take": key}, (clip,), threaded=threaded)
        for clip, placement, key in zip(clips.tolist(), placements, keys, strict=True)
    ]
    found = {job.clips[0]: Take(**own["take"]) for job, own in runner.run("detector", jobs)}
    return [found[clip] for clip in clips]


def _take(
    readout: Readout, placement: Placement, block_ticks: int, blocks: int, _: list[str]
) -> Results:
    wider, steps = _with_margins(readout, placement, block_ticks, blocks)
    window = SlidingWindow(readout, blocks)
    width = sum(encoder.length for encoder in readout.encoders.values())
    sums = np.zeros((min(len(steps), BINS), width), np.float32)
    weights = np.zeros(len(sums))
    motions = []
    for step, block in enumerate(blocks_of(readout, wider, block_ticks, extra_blocks=blocks)):
        window.add(block)
        motions.append(block.motion)
        if step in steps and window.vectors:
            place = steps.index(step) * len(sums) // len(steps)
            weight = weight_of(float(np.mean(motions[-blocks:])))
            sums[place] += weight * _joined(readout, window)
            weights[place] += weight
    parts = (_thirds(weights) @ sums).astype(STORED_TYPE)
    return {"take": {"parts": parts, "motion": np.array(motions[steps.start : steps.stop])}}


def _with_margins(
    readout: Readout, placement: Placement, block_ticks: int, blocks: int
) -> tuple[Placement, range]:
    """A cut clip with the frames around it that its descriptors need, and its own steps there."""
    ruler = Ruler(placement, readout.passes)
    start_s, end_s = ruler.seconds_at(np.array([0, ruler.ticks]))
    margin_s = max(reading.method.margin_ticks for reading in readout.passes) / ruler.fps
    spans = dict(placement.spans)
    for stream, pace in placement.clock.paces.items() if placement.clock else ():
        frames = pace.frame_at(np.array([start_s - margin_s, end_s + margin_s]))
        start, end = frames.round().astype(int).clip(0, pace.frames).tolist()
        spans[stream] = min(start, spans[stream][0]), max(end, spans[stream][1])
    wider = replace(placement, spans=spans)
    start_tick = max(float(Ruler(wider, readout.passes).tick_at(start_s)), 0.0)
    first = round(start_tick / block_ticks + (blocks - 1) / 2 - 1e-6)
    return wider, range(first, first + math.ceil(ruler.ticks / block_ticks))


def _joined(readout: Readout, window: SlidingWindow) -> np.ndarray:
    vectors = [
        window.vectors[channel] if channel in window.vectors else np.zeros(encoder.length)
        for channel, encoder in readout.encoders.items()
    ]
    return np.concatenate(vectors, dtype=np.float32)


def _thirds(weights: np.ndarray) -> np.ndarray:
    """(parts, bins): what turns the bins' weighted sums into the means of equally heavy parts."""
    edges = np.append(0, weights.cumsum()) * PARTS / max(weights.sum(), 1e-30)
    starts = np.arange(PARTS)[:, None]
    overlaps = (np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)).clip(0)
    return np.divide(overlaps, weights, out=np.zeros_like(overlaps), where=weights > 0)
