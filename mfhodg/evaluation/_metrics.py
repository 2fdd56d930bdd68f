"""The field's measures, in percent: average precision, and those of action segmentation."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

BACKGROUND = "background"
OVERLAPS = (10, 25, 50)
Run = tuple[str, int, int]  # a label, its first frame and its end


def precision_recall(
    scores: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both at each distinct score from the top, for (n,) clips with `weights` of (..., n)."""
    order = np.argsort(-scores, kind="stable")
    last = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    hits = np.cumsum(weights[..., order] * positive[order], axis=-1)[..., last]
    seen = np.cumsum(weights[..., order], axis=-1)[..., last]
    return hits / np.maximum(seen, 1), hits / np.where(hits[..., -1:] > 0, hits[..., -1:], np.nan)


def average_precision(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Not interpolated. `weights` say how often each clip counts; with no positive it is NaN."""
    precision, recall = precision_recall(scores, positive, weights)
    return 100 * (precision * np.diff(recall, prepend=0, axis=-1)).sum(axis=-1)


def runs_of(labels: Sequence[str] | np.ndarray) -> list[Run]:
    runs: list[Run] = []
    for label, frames in groupby(labels):
        start = runs[-1][2] if runs else 0
        runs.append((str(label), start, start + sum(1 for _ in frames)))
    return runs


def edit_score(found: list[Run], true: list[Run]) -> float:
    """100 less the Levenshtein distance between the orders of actions, over the longer's length."""
    row = list(range(len(true) + 1))
    for i, (a, _, _) in enumerate(found, 1):
        above, row = row, [i]
        for j, (b, _, _) in enumerate(true, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (a != b)))
    return 100 * (1 - row[-1] / max(len(found), len(true), 1))


def matches(found: list[Run], true: list[Run], overlap: float) -> int:
    """True segments that are the best match of a found one, by intersection over union."""
    hit = set()
    for label, a, b in found:
        ious = [
            (name == label) * (min(b, d) - max(a, c)) / (max(b, d) - min(a, c))
            for name, c, d in true
        ]
        if ious and 100 * max(ious) >= overlap:
            hit.add(int(np.argmax(ious)))
    return len(hit)


def segmentation_scores(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """From each recording's found and true labels per frame, as Lea et al. (CVPR 2017) do.

    Background counts in frame accuracy, and not in the edit score or F1.
    """
    runs = [
        [[r for r in runs_of(labels) if r[0] != BACKGROUND] for labels in pair] for pair in pairs
    ]
    segments = sum(len(found) + len(true) for found, true in runs)
    return {
        "accuracy": 100 * float(np.concatenate([found == true for found, true in pairs]).mean()),
        "edit": float(np.mean([edit_score(found, true) for found, true in runs])),
        **{
            f"f1@{k}": 200 * sum(matches(f, t, k) for f, t in runs) / max(segments, 1)
            for k in OVERLAPS
        },
    }
