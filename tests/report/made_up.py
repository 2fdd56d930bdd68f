"""Raw tables with generated scores."""

import numpy as np
import pandas as pd

from mfhodg.evaluation._figures import SCORE

RECORD = {"format_version": 2, "command": "mfhodg benchmark", "notes": [], "recipe": "paper"}


def scores_of(labels, values, classes, **columns):
    """One row's table, of one trial unless `columns` say otherwise."""
    clips = [f"clip{index}" for index in range(len(labels))]
    about = {"seed": 0, "split": "", "fold": 1, "clip": clips, "group": "", "label": labels}
    named = pd.DataFrame(np.round(values, 6), columns=[SCORE + name for name in classes])
    return pd.concat([pd.DataFrame(about | columns), named], axis=1)


def noisy(classes, clips, *, skill=2.0, subjects=0, folds=1, rng=0, **columns):
    """Balanced classes, whose own scores are `skill` deviations over the others'."""
    codes = np.arange(clips) % len(classes)
    values = np.random.default_rng(rng).normal(size=(clips, len(classes)))
    values[np.arange(clips), codes] += skill
    turn = np.arange(clips) // len(classes)
    columns = {"fold": turn % folds + 1} | columns
    if subjects:
        columns["group"] = [f"p{index % subjects}" for index in turn]
    return scores_of(np.array(classes, object)[codes], values, classes, **columns)


def tables_of(rows, *, dataset="made up", recipe="paper"):
    """The raw tables of a classification, from each desc's scores."""
    runs = pd.DataFrame(
        {"dataset": dataset, "protocol": "5 folds", "recipe": recipe, "desc": [*rows]}
    )
    scores = pd.concat(rows, names=["desc", "line"]).reset_index("desc").reset_index(drop=True)
    scores.insert(0, "dataset", dataset)
    stages = [("rgb", "decode", 3), ("rgb", "describe", 1.5), ("all", "end to end", 1)]
    fps = [
        (dataset, desc, stream, stage, factor * 4000 / place**2)
        for place, desc in enumerate(rows, 1)
        for stream, stage, factor in stages
    ]
    return {
        "runs": runs.assign(configuration="", skipped=0),
        "scores": scores,
        "scores_parts": scores[:0],
        "scores_val": scores[:0],
        "fps": pd.DataFrame(fps, columns=["dataset", "desc", "stream", "stage", "fps"]),
    }
