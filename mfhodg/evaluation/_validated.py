"""What `mfhodg train` does: a model, with figures on clips that it has not seen."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation._evaluation import Evaluation, side_of
from mfhodg.evaluation._figures import SCORE, accuracy, mean_ap
from mfhodg.evaluation._splits import TrainingPlan, training_plan
from mfhodg.pipeline._model import Model
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._teaching import detecting_model

SIDES = {"val": "validation", "test": "test"}
NAMED_CLIPS = 5
NAMED_PAIRS = 5


@dataclass(frozen=True)
class Mistake:
    """A held-out clip whose `found` class outscored its `label` by `margin`."""

    clip: str
    label: str
    found: str
    margin: float


def train_validated(
    dataset: Dataset, *, desc: str, recipe: Recipe, runner: Runner, fold_count: int, seed: int
) -> tuple[Model, list[str]]:
    """The model and the lines that tell of it. It is one more training set beside the folds'."""
    plan = training_plan(dataset, fold_count)
    turns = [replace(turn, seed=seed) for turn in (*plan.folds, plan.final)]
    evaluation = Evaluation(dataset, turns, [desc], recipe, runner)
    scores = evaluation.scores(desc)
    model = detecting_model(evaluation.trainer, desc, len(plan.folds))
    lines = [f"{desc}, trained on {len(plan.final.train)} clips of {len(model.classes)} classes"]
    in_folds = scores["turn"] < len(plan.folds)
    lines += _cross_validation(side_of(scores[in_folds], "test"), plan)
    for side, name in SIDES.items():
        own = side_of(scores[~in_folds], side)
        if len(own):
            lines.append(f"{name} accuracy: {accuracy(own):.1f}% ({len(own)} clips)")
    lines += _advice(mistakes(scores[in_folds]))
    return model, lines + [f"Note: {note}." for note in (*dataset.notes, *evaluation.notes())]


def _cross_validation(scores: pd.DataFrame, plan: TrainingPlan) -> list[str]:
    if not plan.folds:
        return ["not cross-validated: that needs two classes with clips from two subjects or takes"]
    figures = f"{accuracy(scores):.1f}%, mAP {mean_ap(scores):.1f}"
    chance = 100 * scores["label"].value_counts(normalize=True).max()
    about = f"{plan.protocol}; {len(scores)} clips, chance {chance:.1f}%"
    lines = [f"cross-validated accuracy: {figures} ({about})"]
    if plan.unscored:
        lines.append(
            f"not cross-validated, as each is in one fold only: {', '.join(plan.unscored)}"
        )
    return lines


def mistakes(scores: pd.DataFrame) -> list[Mistake]:
    """Those among lines of `Evaluation.scores`, the most confident first."""
    columns = [name for name in scores.columns if name.startswith(SCORE)]
    classes = [name.removeprefix(SCORE) for name in columns]
    values = scores[columns].to_numpy()
    found = []
    for clip, label, own in zip(scores["clip"], scores["label"], values, strict=True):
        margin = float(own.max() - own[classes.index(label)])
        if margin > 0:
            found.append(Mistake(clip, label, classes[np.argmax(own)], margin))
    return sorted(found, key=lambda mistake: -mistake.margin)


def _advice(found: list[Mistake]) -> list[str]:
    if not found:
        return []
    lines = ["most confidently wrong, so check their labels and bounds:"]
    for one in found[:NAMED_CLIPS]:
        lines.append(f"  {one.clip}: labelled {one.label}, looks like {one.found}")
    lines.append("classes that get confused:")
    pairs = Counter((one.label, one.found) for one in found)
    for (label, other), count in pairs.most_common(NAMED_PAIRS):
        lines.append(f"  {label} taken for {other}: {count} clip{'s' * (count > 1)}")
    return lines
