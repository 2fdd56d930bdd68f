"""The timeline of a model that has no detector: the best path through its windows' scores."""

import numpy as np

from mfhodg.datasets.clips import BACKGROUND
from mfhodg.evaluation._metrics import runs_of
from mfhodg.pipeline._model import Model
from mfhodg.temporal._spotter import Segment, quietness
from mfhodg.temporal._sweep import Ruler

FLOOR = 1e-3  # no single window can rule an action out
BEYOND = 2**40  # a tick past the end of any clip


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


def smoothed(
    model: Model, outputs: np.ndarray, points: np.ndarray, blocks: int, ruler: Ruler
) -> list[Segment]:
    """From the (windows, classes) `outputs` of windows of `blocks`, and each block's `points`."""
    params = model.recipe.timeline
    count = -(-ruler.ticks // params.block_frames)
    names = list(dict.fromkeys([*map(str, model.classes), BACKGROUND]))
    quiet = quietness(model, _activity(points[:count], model))
    centred = outputs[blocks // 2 :][:count]
    shares = np.zeros((count, len(names)))
    shares[:, : len(model.classes)] = model.head.probabilities(centred) * (1 - quiet[:, None])
    shares[:, names.index(BACKGROUND)] += quiet
    path = best_path(np.log(shares + FLOOR), params.switch_cost * blocks)
    segments = []
    for label, first, end in runs_of(np.array(names)[path]):
        start_frame, start_s = ruler.place(first * params.block_frames)
        end_frame, end_s = ruler.place(end * params.block_frames if end < count else BEYOND)
        if start_frame < end_frame:
            probability = float(shares[first:end, path[first]].mean())
            segments.append(Segment(label, start_frame, end_frame, probability, start_s, end_s))
    return segments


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
