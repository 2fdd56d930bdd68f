"""The task "classify": trimmed clips in, mAP and fps out."""

from pathlib import Path
from typing import Any

import pandas as pd

from mfhodg._channels import CHANNELS, channels_of
from mfhodg.benchmarks.report._results import parts_of, write_classification
from mfhodg.benchmarks.tasks._outcome import (
    Outcome,
    Setup,
    joined,
    write_record,
)
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._fps import throughput
from mfhodg.runtime._runner import Runner


def evaluate(dataset: Dataset, setup: Setup, runner: Runner) -> Outcome:
    evaluation = Evaluation(dataset, setup.rows, setup.recipe, runner, setup.evaluation, setup.seed)
    parts = {row: parts_of(row, setup.rows) for row in setup.rows}
    hidden = [
        p for p in dict.fromkeys(p for own in parts.values() for p in own) if p not in setup.rows
    ]
    scores = {row: evaluation.scores(row) for row in setup.rows + hidden}
    shown = pd.concat([scores[row] for row in setup.rows], ignore_index=True)
    configurations = [_configuration(row, evaluation) for row in setup.rows]
    found = {
        "runs": pd.DataFrame({"desc": setup.rows, "configuration": configurations}),
        "scores": shown,
        "scores_parts": pd.concat([shown[:0], *(scores[row] for row in hidden)], ignore_index=True),
        "fps": throughput(evaluation, setup.rows),
    }
    motion = {c: own for c, own in evaluation.encoded.motion.items() if own}
    return Outcome(dataset, setup, found, evaluation.notes(), dict(sorted(motion.items())))


def _configuration(row: str, evaluation: Evaluation) -> str:
    facts, cnn = [evaluation.stand_ins(row)], evaluation.recipe.cnn
    if CHANNELS[channels_of(row)[0]].method == "cnn":
        facts += [cnn.backbone, "" if cnn.pretrained else "not pretrained", f"{cnn.input_px} px"]
        facts += [
            "frozen" if cnn.frozen else f"{cnn.epochs} epochs",
            f"{evaluation.recipe.events.window_ms:g} ms",
        ]
    return ", ".join(filter(None, facts))


def write(folder: Path, outcomes: list[Outcome], record: dict[str, Any]) -> str:
    found = {name: joined(outcomes, name, described=name == "runs") for name in outcomes[0].tables}
    write_record(folder, record)
    return write_classification(folder, found, record)
