"""mAP and accuracy in percent, from one row's table of scores alone.

The table has a line per seed and test clip, with the columns seed, split, fold, clip, group and
label, and a column of scores per class. A trial is one seed of one given split, or of a whole
cross-validation. Each figure is taken over all of a trial's clips together, since a small fold
would flatter AP, and is then averaged over the trials.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mfhodg.evaluation._metrics import average_precision, chance_precision, precisions, ratio

SCORE = "score:"
TRIAL = ["seed", "split"]
ALL_FOLDS = 0  # folds are numbered from 1
UNDECIDED = ""


def classes_of(scores: pd.DataFrame) -> list[str]:
    return [name.removeprefix(SCORE) for name in scores.columns if name.startswith(SCORE)]


def values_of(scores: pd.DataFrame) -> np.ndarray:
    """(lines, classes), with a missing score as the lowest."""
    values = scores[[SCORE + name for name in classes_of(scores)]].to_numpy(float)
    return np.where(np.isnan(values), -np.inf, values)


def predictions(scores: pd.DataFrame) -> np.ndarray:
    """Each line's class of highest score. A tie is `UNDECIDED`, and so is never right."""
    values = values_of(scores)
    winners = values == values.max(axis=1, keepdims=True)
    names = np.array(classes_of(scores), object)[winners.argmax(axis=1)]
    return np.where(winners.sum(axis=1) == 1, names, UNDECIDED)


def are_right(scores: pd.DataFrame) -> np.ndarray:
    return predictions(scores) == scores["label"].to_numpy()


def trials_of(scores: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for _, trial in scores.groupby(TRIAL, sort=False):
        yield trial


def rankings(trial: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each class that the trial tests, with its (clips,) scores and which clips are its own."""
    codes, labels = pd.factorize(trial["label"], sort=True)
    for code, label in enumerate(labels):
        yield label, trial[SCORE + label].to_numpy(float), codes == code


def once(scores: pd.DataFrame) -> np.ndarray:
    """(lines, 1) weights under which each clip counts once."""
    return np.ones((len(scores), 1), np.float32)


def mean_of_known(values: list | np.ndarray) -> np.ndarray:
    """The mean along the first axis of what is not NaN, and NaN if nothing is."""
    return ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def _map(trial: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    aps = [average_precision(values, own, weights) for _, values, own in rankings(trial)]
    return mean_of_known(aps)


def _accuracy(trial: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    return _percent(are_right(trial), weights)


def _class_accuracy(trial: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    right = are_right(trial)
    return mean_of_known([_percent(right[own], weights[own]) for _, _, own in rankings(trial)])


def _percent(right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return 100 * ratio(right.astype(weights.dtype) @ weights, weights.sum(axis=0))


# Each takes a trial and (clips, draws) weights, and gives (draws,) figures.
MEASURES = {"map": _map, "accuracy": _accuracy, "class_accuracy": _class_accuracy}


def per_trial(scores: pd.DataFrame, measure: str) -> np.ndarray:
    """(trials,) figures of one of `MEASURES`."""
    return np.concatenate([MEASURES[measure](trial, once(trial)) for trial in trials_of(scores)])


def accuracy(scores: pd.DataFrame) -> float:
    """The share of clips whose own class scores highest."""
    return float(mean_of_known(per_trial(scores, "accuracy")))


def mean_ap(scores: pd.DataFrame) -> float:
    """The mean AP of the tested classes. It is NaN if all test clips are of one class."""
    return float(mean_of_known(per_trial(scores, "map")))


def chance_levels(scores: pd.DataFrame) -> dict[str, float]:
    """The mAP of random scores, and the accuracy of always naming the commonest test class."""
    maps = []
    accuracies = []
    for trial in trials_of(scores):
        counts = trial["label"].value_counts()
        maps.append(np.mean([chance_precision(count, len(trial)) for count in counts]))
        accuracies.append(100 * counts.max() / len(trial))
    return {"map": float(mean_of_known(maps)), "accuracy": float(np.mean(accuracies))}


def class_aps(scores: pd.DataFrame) -> pd.DataFrame:
    """A line per trial and class that it tests."""
    lines = []
    for trial in trials_of(scores):
        seed, split, fold = trial[[*TRIAL, "fold"]].iloc[0]
        if trial["fold"].nunique() > 1:
            fold = ALL_FOLDS
        for label, values, own in rankings(trial):
            (ap,) = average_precision(values, own, once(trial))
            chance = chance_precision(own.sum(), len(own))
            lines.append((seed, fold, label, ap, split, own.sum(), chance))
    return pd.DataFrame(lines, columns=["seed", "fold", "class", "ap", "split", "clips", "chance"])


def clip_precisions(trial: pd.DataFrame) -> np.ndarray:
    """(clips,): each clip's precision in the ranking of its class, whose mean is the class's AP."""
    found = np.full(len(trial), np.nan)
    for _, values, own in rankings(trial):
        if not own.all():
            found[own] = 100 * precisions(values, own, once(trial))[:, 0]
    return found


def by_subject(scores: pd.DataFrame) -> pd.DataFrame:
    """A line per named group.

    A subject's few clips would be easy to rank among themselves. So its mAP is its part in the
    whole's: its clips keep the precisions that they have among all test clips.
    """
    clips = pd.concat(
        trial[["group", "clip", "label"]].assign(
            precision=clip_precisions(trial), right=100.0 * are_right(trial)
        )
        for trial in trials_of(scores)
    )
    clips = clips[clips["group"] != ""].rename(columns={"group": "subject"})
    aps = clips.groupby(["subject", "label"], sort=False)["precision"].mean()
    subjects = clips.groupby("subject", sort=False)
    columns = {
        "map": aps.groupby("subject", sort=False).mean(),
        "accuracy": subjects["right"].mean(),
        "clips": subjects["clip"].nunique(),
    }
    return pd.DataFrame(columns).reset_index()
