"""Which action happens when, in an untrimmed recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip, Example
from mfhodg.evaluation._metrics import BACKGROUND, runs_of
from mfhodg.export._files import Arrays
from mfhodg.pipeline._inputs import Inputs, identity
from mfhodg.pipeline._model import Linear, Model
from mfhodg.runtime._cache import fingerprint, key_of
from mfhodg.runtime._runner import Job, Results, Runner
from mfhodg.temporal._params import TimelineParams
from mfhodg.temporal._windows import Sweep, sweep

FLOOR = 1e-3  # no single window can rule an action out
MIN_GAP_FRAMES = 8


@dataclass(frozen=True)
class Segment:
    label: str
    start_frame: int
    end_frame: int
    probability: float


@dataclass(frozen=True, eq=False)
class Timeline:
    """`segments` cover every frame, background included. `scores` (windows, classes) are the
    unsmoothed scores of the windows that end at `end_frames`, counted from the clip's start."""

    segments: list[Segment]
    scores: np.ndarray
    end_frames: np.ndarray

    def frame_labels(self) -> np.ndarray:
        return np.repeat(
            [s.label for s in self.segments], [s.end_frame - s.start_frame for s in self.segments]
        )


def window_frames(model: Model) -> float:
    return model.clip_frames * model.recipe.timeline.window_share


def timelines_of(model: Model, clips: Sequence[Clip], runner: Runner) -> list[Timeline]:
    head, length = model.linear("timeline"), window_frames(model)
    inputs, todo = Inputs(clips, model.channels, model.recipe, runner, timed=True), []
    arrays = [
        a
        for c, own in head.vocabularies.items()
        for a in (head.matrices[c], *own.to_arrays().values())
    ]
    weights = [fingerprint(array) for array in (head.biases, *arrays)]
    method = replace(model.recipe, timeline=TimelineParams(model.recipe.timeline.block_frames))
    for k, clip in enumerate(clips):
        one = inputs.only(k)
        key = key_of(one.fingerprints(), clip.bounds, weights, model.channels, method, length)
        todo.append(
            Job(_sweep, partial(tuple, (head, model.recipe, length, one)), {"sweep": key}, (k,))
        )
    found = {job.clips[0]: results["sweep"] for job, results in runner.run("timelines", todo)}
    return [
        smoothed(
            model,
            _from_arrays(found[k]),
            clip.start_frame,
        )
        for k, clip in enumerate(clips)
    ]


def _sweep(_: list[str], head: Linear, recipe: Recipe, length: float, inputs: Inputs) -> Results:
    windows = sweep(head, recipe, length, inputs, 0)
    sizes = np.array([windows.frames, windows.blocks])
    return {"sweep": {"sizes": sizes, "outputs": windows.outputs, "points": windows.points}}


def _from_arrays(arrays: Arrays) -> Sweep:
    frames, blocks = arrays["sizes"].tolist()
    return Sweep(frames, blocks, arrays["outputs"], arrays["points"])


def quietness(model: Model, points: np.ndarray | float) -> np.ndarray:
    """From 0 to 1: how sure it is that a block with this many motion points holds no action."""
    params = model.recipe.timeline
    limit = params.quiet_share * model.points_per_frame * params.block_frames
    return 1 / (1 + (np.asarray(points) / max(limit, 1e-9)) ** 2)


def _activity(points: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Each block's motion points, less those that only reach into motion before or after it."""
    block, count = recipe.timeline.block_frames, len(points)
    reach = recipe.volume.length_frames // 2 // block
    # No volume is centred in the first and last few blocks, nor in those that a stride skips.
    edge = min(reach + 1, (count - 1) // 2)
    points = maximum_filter1d(points, -(-recipe.volume.stride_frames // block))
    return minimum_filter1d(points[np.arange(count).clip(edge, count - 1 - edge)], 2 * reach + 1)


def smoothed(model: Model, windows: Sweep, first_frame: int = 0) -> Timeline:
    params, count = model.recipe.timeline, -(-windows.frames // model.recipe.timeline.block_frames)
    names = list(dict.fromkeys([*map(str, model.classes), BACKGROUND]))
    quiet = quietness(model, _activity(windows.points[:count], model.recipe))
    shares = np.zeros((count, len(names)))
    centred = windows.outputs[windows.blocks // 2 :][:count]
    shares[:, : len(model.classes)] = model.probabilities(centred) * (1 - quiet[:, None])
    shares[:, names.index(BACKGROUND)] += quiet
    path = best_path(np.log(shares + FLOOR), params.switch_cost * windows.blocks)
    segments = [
        Segment(
            label,
            first_frame + a * params.block_frames,
            first_frame + min(b * params.block_frames, windows.frames),
            float(shares[a:b, path[a]].mean()),
        )
        for label, a, b in runs_of(np.array(names)[path])
    ]
    return Timeline(
        segments, windows.outputs, np.arange(1, len(windows.outputs) + 1) * params.block_frames
    )


def best_path(gains: np.ndarray, switch_cost: float) -> np.ndarray:
    """Viterbi: the states that collect the most of (steps, states) `gains`, paying per change."""
    totals, states = np.zeros(gains.shape[1]), np.arange(gains.shape[1])
    came_from = np.empty(gains.shape, int)
    for step, gain in enumerate(gains):
        switched = totals.max() - switch_cost
        came_from[step] = np.where(totals >= switched, states, totals.argmax())
        totals = np.maximum(totals, switched) + gain
    path = [int(totals.argmax())]
    for row in came_from[:0:-1]:
        path.append(row[path[-1]])
    return np.array(path[::-1])


def by_recording(examples: Sequence[Example]) -> list[list[Example]]:
    """The examples cut from each recording, in order of time."""
    groups: dict[tuple, list[Example]] = {}
    for example in examples:
        clip = example.clip
        groups.setdefault(
            (identity(clip.rgb), identity(clip.depth), identity(clip.events)), []
        ).append(example)
    return [sorted(group, key=lambda e: e.clip.start_frame) for group in groups.values()]


def with_gaps(examples: Sequence[Example]) -> list[Example]:
    """The examples, and the unlabelled stretches before and between them as background."""
    gaps = []
    for group in by_recording(examples):
        reached = np.maximum.accumulate([0, *(e.clip.end_frame or np.inf for e in group)])
        for start, example in zip(reached, group, strict=False):
            if (end := example.clip.start_frame) - start >= MIN_GAP_FRAMES:
                clip = replace(example.clip, start_frame=int(start), end_frame=end)
                gaps.append(
                    replace(example, name=f"before {example.name}", clip=clip, label=BACKGROUND)
                )
    return [*examples, *gaps]


def true_labels(group: Sequence[Example], frames: int) -> np.ndarray:
    """Each frame's label in one recording."""
    labels = np.full(frames, BACKGROUND, object)
    for example in group:
        labels[example.clip.start_frame : example.clip.end_frame] = example.label
    return labels.astype(str)
