"""mAP, accuracy and their uncertainty, from a table of scores alone."""

import numpy as np
import pandas as pd

from mfhodg.evaluation._metrics import average_precision

SCORE = "score:"
MIN_SUBJECTS = 8  # fewer give an interval that misleads
RESAMPLES, MAX_RESAMPLED_VALUES = 2000, 20_000_000


def classes_of(scores: pd.DataFrame) -> list[str]:
    return [column.removeprefix(SCORE) for column in scores if column.startswith(SCORE)]


def predictions(scores: pd.DataFrame) -> np.ndarray:
    classes = classes_of(scores)
    return np.array(classes)[scores[[SCORE + c for c in classes]].to_numpy().argmax(axis=1)]


def accuracy(scores: pd.DataFrame) -> float:
    return 100 * float(np.mean(predictions(scores) == scores["label"].to_numpy()))


def _class_aps(fold: pd.DataFrame, weights: np.ndarray) -> dict[str, np.ndarray]:
    labels = fold["label"].to_numpy()
    return {
        c: average_precision(fold[SCORE + c].to_numpy(), labels == c, weights)
        for c in np.unique(labels)
    }


def class_aps(scores: pd.DataFrame) -> pd.DataFrame:
    """A line per row, seed, fold and class that the fold tests."""
    lines = [
        (*key, label, float(ap))
        for key, fold in scores.groupby(["desc", "seed", "fold"], sort=False)
        for label, ap in _class_aps(fold, np.ones(len(fold))).items()
    ]
    return pd.DataFrame(lines, columns=["desc", "seed", "fold", "class", "ap"])


def mean_ap(scores: pd.DataFrame) -> float:
    """Of one row: the mean over classes, then over folds and seeds."""
    return float(class_aps(scores).groupby(["seed", "fold"])["ap"].mean().mean())


def resampled_maps(scores: pd.DataFrame) -> np.ndarray:
    """One row's mAP under each resampling of its subjects, or NaN if they are too few.

    Every row of a run gets the same draws, so that their differences are paired.
    """
    subjects, member = np.unique(scores["group"], return_inverse=True)
    if len(subjects) < MIN_SUBJECTS:
        return np.full(1, np.nan)
    count = int(np.clip(MAX_RESAMPLED_VALUES // len(scores), 200, RESAMPLES))
    draws = np.random.default_rng(0).multinomial(
        len(subjects), np.full(len(subjects), 1 / len(subjects)), count
    )
    total, weight = np.zeros(count), np.zeros(count)
    for rows in scores.groupby(["seed", "fold"]).indices.values():
        aps = np.array(list(_class_aps(scores.iloc[rows], draws[:, member[rows]]).values()))
        share = draws[:, np.unique(member[rows])].mean(axis=1)  # a fold counts as its subjects do
        total += share * np.nansum(aps, axis=0) / np.maximum(np.isfinite(aps).sum(axis=0), 1)
        weight += share
    return total / weight


def interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def by_subject(scores: pd.DataFrame) -> pd.DataFrame:
    named = scores[scores["group"] != ""].groupby(["desc", "group"], sort=False)
    lines = [(*key, mean_ap(own), accuracy(own)) for key, own in named]
    return pd.DataFrame(lines, columns=["desc", "subject", "map", "accuracy"])
