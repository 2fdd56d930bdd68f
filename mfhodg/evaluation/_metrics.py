"""The field's measures, in percent: average precision, and those of action segmentation."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mfhodg.datasets.clips import BACKGROUND

OVERLAPS = (10, 25, 50)
Run = tuple[str, int, int]  # a label, its first frame and its end


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole` in float64, and NaN where the whole is nothing."""
    return part / np.where(whole > 0, whole, np.nan).astype(float)


def precisions(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each positive clip, the share of positives among the clips that score as high or higher.

    Tied clips are taken together, so their order has no say, and NaN is the lowest score.

    Args:
        scores: (clips,) of one class.
        positive: (clips,), true for the clips of that class.
        weights: (clips, draws), how often each clip counts in each draw.

    Returns:
        (positive clips, draws), from 0 to 1.
    """
    thresholds = np.unique(-scores[positive])
    passed_at = np.searchsorted(thresholds, -scores)
    seen = _running_totals(passed_at, passed_at < len(thresholds), weights)
    hits = _running_totals(passed_at, positive, weights)
    return (hits / np.maximum(seen, 1, dtype=float))[passed_at[positive]]


def _running_totals(steps: np.ndarray, counted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(steps, draws): the weight of the `counted` clips up to each step."""
    from scipy.sparse import csr_array  # slow to import, and predicting does not need it

    clips = np.flatnonzero(counted)
    ones = np.ones(len(clips), weights.dtype)
    shape = (steps[clips].max() + 1, len(steps))
    members = csr_array((ones, (steps[clips], clips)), shape)
    return np.cumsum(members @ weights, axis=0)


def average_precision(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(draws,), not interpolated, from the arguments of `precisions`.

    A draw that lacks positives or negatives has nothing to rank, and gives NaN.
    """
    if not positive.any():
        return np.full(weights.shape[1], np.nan)
    own = weights[positive]
    total = (precisions(scores, positive, weights) * own).sum(axis=0)
    has_negatives = (~positive).astype(weights.dtype) @ weights > 0
    return 100 * ratio(total, own.sum(axis=0) * has_negatives)


def chance_precision(positives: int, clips: int) -> float:
    """The mean AP of all orders of the clips. With few clips it is well over the class's share."""
    if positives in (0, clips):
        return np.nan
    mean_inverse_rank = np.mean(1 / np.arange(1, clips + 1))
    others = (positives - 1) / (clips - 1)
    return 100 * float(mean_inverse_rank + others * (1 - mean_inverse_rank))


def runs_of(labels: Sequence[str] | np.ndarray) -> list[Run]:
    """The stretches of equal labels, from a label per frame."""
    runs: list[Run] = []
    start = 0
    for label, frames in groupby(labels):
        end = start + sum(1 for _ in frames)
        runs.append((str(label), start, end))
        start = end
    return runs


def edit_distance(found: Sequence[str], true: Sequence[str]) -> int:
    """The fewest insertions, deletions and replacements that turn `found` into `true`."""
    wanted = np.array(true, dtype=str)
    places = np.arange(len(true) + 1)
    costs = places
    for label in found:
        replaced = costs[:-1] + (wanted != label)
        costs = costs + 1
        costs[1:] = np.minimum(costs[1:], replaced)
        costs = np.minimum.accumulate(costs - places) + places  # any number of insertions
    return int(costs[-1])


def edit_score(found: list[Run], true: list[Run]) -> float:
    """100 less the edit distance between the orders of actions, over the longer's length."""
    distance = edit_distance([run[0] for run in found], [run[0] for run in true])
    return 100 * (1 - distance / max(len(found), len(true), 1))


def matches(found: list[Run], true: list[Run], overlap: float) -> int:
    """True segments that are the best match of a found one, by intersection over union."""
    if not true:
        return 0
    labels, starts, ends = map(np.array, zip(*true, strict=True))
    hit = set()
    for label, start, end in found:
        shared = np.minimum(end, ends) - np.maximum(start, starts)
        union = np.maximum(end, ends) - np.minimum(start, starts)
        shares = (labels == label) * shared / union
        if 100 * shares.max() >= overlap:
            hit.add(shares.argmax())
    return len(hit)


def segmentation_scores(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """From each recording's found and true labels per frame, as Lea et al. (CVPR 2017) do.

    Background counts in frame accuracy, and not in the edit score or F1.
    """
    right = np.concatenate([found == true for found, true in pairs])
    actions = [(_actions(found), _actions(true)) for found, true in pairs]
    edits = [edit_score(found, true) for found, true in actions]
    measures = {"accuracy": 100 * float(right.mean()), "edit": float(np.mean(edits))}
    segments = sum(len(found) + len(true) for found, true in actions)
    for overlap in OVERLAPS:
        hits = sum(matches(found, true, overlap) for found, true in actions)
        measures[f"f1@{overlap}"] = 200 * hits / max(segments, 1)
    return measures


def _actions(labels: np.ndarray) -> list[Run]:
    return [run for run in runs_of(labels) if run[0] != BACKGROUND]
