"""What `mfhodg train` does: a model, with figures on clips that it has not seen."""

from dataclasses import replace

import pandas as pd

from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation._evaluation import Evaluation, side_of
from mfhodg.evaluation._figures import accuracy, mean_ap
from mfhodg.evaluation._splits import TrainingPlan, training_plan
from mfhodg.pipeline._model import Model
from mfhodg.runtime._runner import Runner
from mfhodg.temporal._teaching import detecting_model

SIDES = {"val": "validation", "test": "test"}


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
