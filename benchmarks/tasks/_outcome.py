"""What a task is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mfhodg._channels import channels_of, narrowed
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation._evaluation import Evaluation, EvaluationParams
from mfhodg.evaluation._splits import benchmark_turns
from mfhodg.runtime._runner import Runner


@dataclass(frozen=True)
class Setup:
    """`variant` names the value of a sweep, and is empty without one. `frames` says whether the
    report may show the recordings."""

    descs: list[str]
    recipe_name: str
    variant: str
    recipe: Recipe
    params: EvaluationParams
    seed: int
    frames: bool = False

    def evaluation(self, dataset: Dataset, runner: Runner) -> Evaluation:
        """Of the dataset's own protocol, for each seed."""
        turns = self.params.repeated(benchmark_turns(dataset), self.seed)
        observed = self.params.observed
        return Evaluation(dataset, turns, self.descs, self.recipe, runner, observed=observed)


@dataclass
class Outcome:
    """One variant's raw `tables`, by name. `strips` gives frames of a clip, by its name."""

    dataset: Dataset
    setup: Setup
    tables: dict[str, pd.DataFrame]
    notes: list[str]
    motion: dict[str, dict[str, int]]
    strips: Callable[[str], np.ndarray] | None = None
    skipped: list[dict[str, str]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, evaluation: Evaluation, setup: Setup, tables: dict[str, pd.DataFrame]) -> "Outcome":
        configurations = [_configuration(desc, evaluation) for desc in setup.descs]
        runs = pd.DataFrame({"desc": setup.descs, "configuration": configurations})
        motion = evaluation.trainer.motion()
        return cls(evaluation.dataset, setup, {"runs": runs, **tables}, evaluation.notes(), motion)

    def all_notes(self) -> list[str]:
        left_out = [f"{len(self.skipped)} unusable clips were left out; run.json lists them"]
        return [*self.dataset.notes, *self.notes, *(left_out if self.skipped else [])]

    def table(self, name: str) -> pd.DataFrame:
        """With what was run on each line."""
        table = self.tables[name]
        about = {"dataset": self.dataset.name}
        if name == "runs":
            about |= {"protocol": self.dataset.protocol, "recipe": self.setup.recipe_name}
            table = table.assign(skipped=len(self.skipped))
        if self.setup.variant:
            about["variant"] = self.setup.variant
        return pd.concat([pd.DataFrame(about, index=table.index), table], axis=1)


def _configuration(desc: str, evaluation: Evaluation) -> str:
    inputs = evaluation.inputs
    passes = narrowed(inputs.passes, channels_of(desc, inputs.recipe))
    facts = [evaluation.stand_ins(desc), *(reading.method.configuration() for reading in passes)]
    return ", ".join(filter(None, facts))


def joined(outcomes: list[Outcome]) -> dict[str, pd.DataFrame]:
    """The variants' tables of each name as one."""
    return {
        name: pd.concat([outcome.table(name) for outcome in outcomes], ignore_index=True)
        for name in outcomes[0].tables
    }
