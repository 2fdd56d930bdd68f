"""Which action happens when, in an untrimmed recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mfhodg.datasets.clips import BACKGROUND, Clip
from mfhodg.pipeline._calibration import softmax
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads._detector import Detector
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.runtime._arrays import Arrays
from mfhodg.runtime._keys import fingerprint
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.temporal._decoder import Action
from mfhodg.temporal._smoothing import smoothed
from mfhodg.temporal._spotter import Segment, Spotter, Step, Stepper, detector_of, window_ticks
from mfhodg.temporal._sweep import Ruler, blocks_of, sweep_keys
from mfhodg.temporal._windows import SlidingWindow, blocks_in

SLIVER_STEPS = 3
SLIVER_SHARE = 0.4  # of the shortest time that a typical action takes, if that is longer
GOING_ON_SHARE = 0.5  # of the motion in the actions beside a gap
PAST_THE_END = 2**30  # steps


@dataclass(frozen=True, eq=False)
class Timeline:
    """Which action happens when.

    Attributes:
        segments: They cover every frame, background included.
        scores: (windows, classes), unsmoothed.
        end_frames: (windows,): where each window ends, counted from the clip's start.
    """

    segments: list[Segment]
    scores: np.ndarray
    end_frames: np.ndarray

    def frame_labels(self) -> np.ndarray:
        """Each frame's label."""
        lengths = [segment.end_frame - segment.start_frame for segment in self.segments]
        return np.repeat([segment.label for segment in self.segments], lengths)


def timelines_of(model: Model, clips: Sequence[Clip], runner: Runner) -> list[Timeline]:
    return [trace.timeline() for trace in traces_of(model, clips, runner)]


def traces_of(model: Model, clips: Sequence[Clip], runner: Runner) -> list["Trace"]:
    readout = model.head.readout
    detector = detector_of(model)
    block_ticks = model.recipe.timeline.block_frames
    sizes = block_ticks, blocks_in(window_ticks(model), block_ticks)
    placements = model.inputs(clips, runner, timed=True).placements
    weights = [fingerprint(array) for array in (detector.biases, *detector.matrices.values())]
    keys = sweep_keys(model, placements, ("trace", sizes, weights, detector.window_ticks))
    threaded = any(reading.method.threaded for reading in readout.passes)
    jobs = []
    for index, (placement, key) in enumerate(zip(placements, keys, strict=True)):
        work = partial(_trace, readout, detector, placement, *sizes)
        jobs.append(Job(work, {"trace": key}, (index,), threaded=threaded))
    found = {job.clips[0]: results["trace"] for job, results in runner.run("timelines", jobs)}
    return [
        Trace(model, detector, Ruler(placement, readout.passes), found[index])
        for index, placement in enumerate(placements)
    ]


def _trace(
    readout: Readout,
    detector: Detector,
    placement: Placement,
    block_ticks: int,
    blocks: int,
    _: list[str],
) -> Results:
    window = SlidingWindow(readout, blocks)
    stepper = Stepper(readout, detector, block_ticks)
    rows = []
    for block in blocks_of(readout, placement, block_ticks, extra_blocks=blocks // 2):
        window.add(block)
        step = stepper.push(block)
        rows.append({"outputs": window.outputs(), "block_points": block.points, **vars(step)})
    return {"trace": {name: np.array([row[name] for row in rows]) for name in rows[0]}}


class Trace:
    """All that a model made of each block of one clip, from which its actions are decoded."""

    def __init__(self, model: Model, detector: Detector, ruler: Ruler, arrays: Arrays) -> None:
        self._model = model
        self._detector = detector
        self._ruler = ruler
        self._arrays = arrays
        self._block_ticks = model.recipe.timeline.block_frames
        count = -(-ruler.ticks // self._block_ticks)
        columns = (arrays[name][:count] for name in ("evidence", "motion", "points"))
        self._steps = [Step(*values) for values in zip(*columns, strict=True)]

    def _spotter(self) -> Spotter:
        return Spotter(self._model, self._detector, self._ruler.fps)

    def detections(self) -> list[Segment]:
        """What `Live` gives for the same pictures, one step at a time and without hindsight."""
        spotter = self._spotter()
        actions = []
        for step in self._steps:
            spotter.push(step)
            actions += spotter.decoder.ended()
        return spotter.segments([*actions, *spotter.decoder.finish()], self._ruler.place)

    def timeline(self) -> Timeline:
        model = self._model
        ruler = self._ruler
        outputs = self._arrays["outputs"]
        if model.detector is None and model.head.calibration.points_per_frame:
            blocks = blocks_in(window_ticks(model), self._block_ticks)
            segments = smoothed(model, outputs, self._arrays["block_points"], blocks, ruler)
        else:
            segments = self._with_hindsight()
        ends = ruler.frame_at(np.arange(1, len(outputs) + 1) * self._block_ticks)
        return Timeline(segments, outputs, ends - ruler.start_frame)

    def _with_hindsight(self) -> list[Segment]:
        """The actions of the best path through the whole clip, with background between them."""
        spotter = self._spotter()
        for step in self._steps:
            spotter.push(step)
        motion = np.array([step.motion for step in self._steps])
        longest = max(SLIVER_SHARE * np.median(spotter.chains.lengths), SLIVER_STEPS)
        found = _without_slivers(spotter.decoder.finish(), motion, longest)
        actions = spotter.segments(found, self._ruler.place)
        restful = np.array([_restfulness(spotter, step) for step in self._steps])
        segments = []
        reached = self._ruler.start_frame
        for action in actions:
            segments += [*self._background(reached, action.start_frame, restful), action]
            reached = action.end_frame
        return segments + self._background(reached, self._ruler.end_frame, restful)

    def _background(self, start: int, end: int, restful: np.ndarray) -> list[Segment]:
        """The segment between two frames, if there is room for one."""
        if start >= end:
            return []
        seconds = self._ruler.frame_seconds([start, end])
        first, last = (self._ruler.tick_at(seconds) // self._block_ticks).astype(int)
        steps = np.arange(first, max(last, first + 1)).clip(0, len(restful) - 1)
        return [Segment(BACKGROUND, start, end, float(restful[steps].mean()), *seconds.tolist())]


def _without_slivers(actions: list[Action], motion: np.ndarray, longest: float) -> list[Action]:
    """A gap of up to `longest` steps, in which the motion goes on, goes to the actions beside it.

    No window is wholly of one action there, nor at the ends of a recording.
    """
    starts = [action.start for action in actions] + [len(motion)]
    ends = [0] + [action.end for action in actions]
    levels = [motion[action.start : action.end].mean() for action in actions]
    for gap, (end, start) in enumerate(zip(ends, starts, strict=True)):
        beside = min(levels[max(gap - 1, 0) : gap + 1], default=0)
        goes_on = start == end or motion[end:start].mean() >= GOING_ON_SHARE * beside
        if start - end <= longest and goes_on:
            starts[gap] = 0 if gap == 0 else (end + start) // 2
            ends[gap] = len(motion) + PAST_THE_END if gap == len(actions) else starts[gap]
    bounds = zip(actions, starts, ends[1:], strict=False)
    return [replace(action, start=start, end=end) for action, start, end in bounds]


def _restfulness(spotter: Spotter, step: Step) -> float:
    """The probability that a step on its own shows none of the actions."""
    chains = spotter.chains
    margins = np.append(step.evidence.max(axis=1) - chains.thresholds, 0)
    unlike = softmax(chains.sharpness * margins)[-1]
    return float(1 - spotter.activity(step) * (1 - unlike))
