"""The task "classify": trimmed clips in, mAP and fps out."""

from pathlib import Path
from typing import Any

import pandas as pd

from mfhodg._channels import CHANNELS, channels_of
from mfhodg.benchmarks.report import _tables as tables
from mfhodg.benchmarks.tasks._outcome import (
    OPTIONAL_FILES,
    Outcome,
    Setup,
    joined,
    write_record,
    write_table,
)
from mfhodg.datasets.clips import Dataset
from mfhodg.evaluation import _figures as figures
from mfhodg.evaluation._evaluation import Evaluation
from mfhodg.evaluation._fps import throughput
from mfhodg.runtime._runner import Runner


def evaluate(dataset: Dataset, setup: Setup, runner: Runner) -> Outcome:
    evaluation = Evaluation(dataset, setup.rows, setup.recipe, runner, setup.evaluation, setup.seed)
    parts = {row: _parts(row, setup.rows) for row in setup.rows}
    hidden = [
        p for p in dict.fromkeys(p for own in parts.values() for p in own) if p not in setup.rows
    ]
    scores = {row: evaluation.scores(row) for row in setup.rows + hidden}
    maps = {row: figures.mean_ap(own) for row, own in scores.items()}
    draws = {row: figures.resampled_maps(own) for row, own in scores.items()}
    summary = [
        (
            row,
            maps[row],
            figures.accuracy(scores[row]),
            *figures.interval(draws[row]),
            _configuration(row, evaluation),
        )
        for row in setup.rows
    ]
    gains = [
        (
            row,
            part,
            maps[row] - maps[part],
            *figures.interval(draws[row] - draws[part]),
        )
        for row in setup.rows
        for part in parts[row]
    ]
    shown = pd.concat([scores[row] for row in setup.rows], ignore_index=True)
    found = {
        "map": pd.DataFrame(
            summary, columns=["desc", "map", "accuracy", "map_low", "map_high", "configuration"]
        ).round(2),
        "ap": figures.class_aps(shown).round(4),
        "scores": shown,
        "scores_parts": pd.concat([shown[:0], *(scores[row] for row in hidden)], ignore_index=True),
        "gains": pd.DataFrame(
            gains, columns=["desc", "over", "gain", "gain_low", "gain_high"]
        ).round(2),
        "subjects": figures.by_subject(shown).round(2),
        "fps": throughput(evaluation, setup.rows),
    }
    motion = {c: own for c, own in evaluation.encoded.motion.items() if own}
    return Outcome(dataset, setup, found, evaluation.notes(), dict(sorted(motion.items())))


def _parts(row: str, rows: list[str]) -> list[str]:
    """What a row is compared with: the names that it fuses, and any other row that it contains."""
    if "+" not in row:
        return []
    inside = [other for other in rows if set(channels_of(other)) < set(channels_of(row))]
    return list(dict.fromkeys([*row.split("+"), *inside]))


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
    from mfhodg.benchmarks.report._page import write_report  # Matplotlib is slow to import

    found = {name: joined(outcomes, name, described=name == "map") for name in outcomes[0].tables}
    for name, table in found.items():
        if len(table) or f"{name}.csv" not in OPTIONAL_FILES:
            write_table(folder / f"{name}.csv", table)
    write_record(folder, record)
    title, shown = tables.title(found["map"]), tables.readable(found)
    for name, table in shown.items():
        tables.write_formats(folder / name, table, title, record["notes"])
    write_report(folder / "report.html", title, found, shown, record)
    return tables.as_text(
        title, [tables.overview(found), *tables.details(found).values()], record["notes"]
    )
