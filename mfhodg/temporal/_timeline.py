"""Which action happens when, in an untrimmed recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mfhodg.datasets.clips import Clip
from mfhodg.errors import bad_input
from mfhodg.evaluation._metrics import BACKGROUND, runs_of
from mfhodg.pipeline._model import Model
from mfhodg.pipeline._placement import Placement
from mfhodg.pipeline.heads._head import Readout
from mfhodg.runtime._keys import fingerprint, key_of
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.temporal._sweep import Ruler, Sweep, sweep

FLOOR = 1e-3  # no single window can rule an action out


@dataclass(frozen=True)
class Segment:
    """One action, or a stretch of background.

    Attributes:
        label: The class, or "background".
        start_frame: Its first frame, from 0.
        end_frame: The frame after its last.
        probability: How sure the model is of the label.
        start_s: When it starts, as a player counts.
        end_s: When it ends.
    """

    label: str
    start_frame: int
    end_frame: int
    probability: float
    start_s: float
    end_s: float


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


def window_ticks(model: Model) -> float:
    if "features" in model.streams:
        cause = "a clip's own features have no times, so it gives no windows"
        raise bad_input(model.desc, cause, "Train a model without features")
    return model.head.calibration.clip_frames * model.recipe.timeline.window_share


def timelines_of(model: Model, clips: Sequence[Clip], runner: Runner) -> list[Timeline]:
    readout = model.head.readout
    sizes = model.recipe.timeline.block_frames, window_ticks(model)
    placements = model.inputs(clips, runner, timed=True).placements
    weights = [fingerprint(array) for array in model.head.to_arrays().values()]
    methods = [(one.channels, one.method.params, one.code) for one in readout.passes]
    threaded = any(reading.method.threaded for reading in readout.passes)
    jobs = []
    for index, placement in enumerate(placements):
        read = [placement.read(reading) for reading in readout.passes]
        marks = [(reel.key, fingerprint(reel.pace.edges_s), stretch) for reel, stretch in read]
        keys = {"sweep": key_of(marks, weights, methods, model.recipe.fisher, sizes)}
        jobs.append(
            Job(partial(_sweep, readout, placement, *sizes), keys, (index,), threaded=threaded)
        )
    timelines = {}
    for job, results in runner.run("timelines", jobs):
        (index,) = job.clips
        arrays = results["sweep"]
        windows = Sweep(int(arrays["blocks"]), arrays["outputs"], arrays["points"])
        timelines[index] = smoothed(model, windows, Ruler(placements[index], readout.passes))
    return [timelines[index] for index in range(len(clips))]


def _sweep(
    readout: Readout, placement: Placement, block: int, window: float, _: list[str]
) -> Results:
    windows = sweep(readout, placement, block, window)
    return {"sweep": {name: np.asarray(value) for name, value in vars(windows).items()}}


def quietness(model: Model, points: np.ndarray | float) -> np.ndarray:
    """From 0 to 1: how sure it is that a block with this many motion points holds no action."""
    if not any(reading.method.follows_motion for reading in model.head.passes):
        return np.zeros(np.shape(points))
    params = model.recipe.timeline
    limit = params.quiet_share * model.head.calibration.points_per_frame * params.block_frames
    return 1 / (1 + (np.asarray(points) / max(limit, 1e-9)) ** 2)


def _activity(points: np.ndarray, model: Model) -> np.ndarray:
    """Each block's motion points, less those that only reach into motion before or after it."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d  # slow to import

    block = model.recipe.timeline.block_frames
    volume = model.recipe.volume
    reach = volume.length_frames // 2 // block
    # No volume is centred in the first and last few blocks, nor in those that a stride skips.
    edge = min(reach + 1, (len(points) - 1) // 2)
    inner = np.arange(len(points)).clip(edge, len(points) - 1 - edge)
    points = maximum_filter1d(points, -(-volume.stride_frames // block))
    return minimum_filter1d(points[inner], 2 * reach + 1)


def smoothed(model: Model, windows: Sweep, ruler: Ruler) -> Timeline:
    params = model.recipe.timeline
    count = -(-ruler.ticks // params.block_frames)
    names = list(dict.fromkeys([*map(str, model.classes), BACKGROUND]))
    quiet = quietness(model, _activity(windows.points[:count], model))
    centred = windows.outputs[windows.blocks // 2 :][:count]
    shares = np.zeros((count, len(names)))
    shares[:, : len(model.classes)] = model.head.probabilities(centred) * (1 - quiet[:, None])
    shares[:, names.index(BACKGROUND)] += quiet
    path = best_path(np.log(shares + FLOOR), params.switch_cost * windows.blocks)
    ends = ruler.frame_at(np.arange(1, len(windows.outputs) + 1) * params.block_frames)
    edges = np.array([ruler.start_frame, *ends[: count - 1], ruler.end_frame])
    edges = edges.clip(ruler.start_frame, ruler.end_frame)
    segments = []
    for label, first, end in runs_of(np.array(names)[path]):
        frames = edges[[first, end]].tolist()
        if frames[0] < frames[1]:
            probability = float(shares[first:end, path[first]].mean())
            seconds = ruler.frame_seconds(frames).tolist()
            segments.append(Segment(label, frames[0], frames[1], probability, *seconds))
    return Timeline(segments, windows.outputs, ends - ruler.start_frame)


def best_path(gains: np.ndarray, switch_cost: float) -> np.ndarray:
    """Viterbi: the states that collect the most of (steps, states) `gains`, paying per change."""
    totals = np.zeros(gains.shape[1])
    states = np.arange(gains.shape[1])
    came_from = np.empty(gains.shape, int)
    for step, gain in enumerate(gains):
        switched = totals.max() - switch_cost
        came_from[step] = np.where(totals >= switched, states, totals.argmax())
        totals = np.maximum(totals, switched) + gain
    path = [int(totals.argmax())]
    for origins in came_from[:0:-1]:
        path.append(origins[path[-1]])
    return np.array(path[::-1])
