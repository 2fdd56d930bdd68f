"""Everything in a results folder that follows from a run's raw tables."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfhodg._channels import channels_of
from mfhodg.benchmarks.report import _tables
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.benchmarks.report._page import write_report
from mfhodg.benchmarks.report._tables import Tables
from mfhodg.evaluation import _figures


def parts_of(desc: str, descs: list[str]) -> list[str]:
    """What a row is compared with: the names that it fuses, and any other row that it contains."""
    if "+" not in desc:
        return []
    inside = [other for other in descs if set(channels_of(other)) < set(channels_of(desc))]
    return list(dict.fromkeys([*desc.split("+"), *inside]))


def write_classification(
    folder: Path,
    tables: Tables,
    record: dict[str, Any],
    *,
    strips: Callable[[str], np.ndarray] | None = None,
) -> str:
    """Write the figures of trimmed clips into `folder`, and give the text for the terminal."""
    runs = tables["runs"]
    variants = [_derived(tables, own) for _, own in runs.groupby(_keys(runs), sort=False)]
    found = {name: pd.concat([own[name] for own in variants]) for name in variants[0]}
    found = {name: table.reset_index(drop=True) for name, table in found.items()}
    found |= {name: table for name, table in tables.items() if name != "runs"}
    for name, table in found.items():
        if len(table):
            write_table(folder / f"{name}.csv", table)
    title = _tables.title(runs)
    shown = _tables.readable(found)
    for name, table in shown.items():
        _tables.write_formats(folder / name, table, title, record["notes"])
    write_report(folder / "report.html", title, found, shown, record)
    printed = [_tables.overview(found), *_tables.details(found).values()]
    return _tables.as_text(title, printed, record["notes"])


def _keys(runs: pd.DataFrame) -> list[str]:
    return [name for name in ("dataset", "variant") if name in runs]


def _derived(tables: Tables, runs: pd.DataFrame) -> Tables:
    about = runs[_keys(runs)][:1]
    shown = tables["scores"].merge(about)
    scores = dict(list(pd.concat([shown, tables["scores_parts"].merge(about)]).groupby("desc")))
    maps = {desc: _figures.mean_ap(own) for desc, own in scores.items()}
    draws = {desc: _figures.resampled_maps(own) for desc, own in scores.items()}
    descs = runs["desc"].tolist()
    summary = [
        (d, maps[d], _figures.accuracy(scores[d]), *_figures.interval(draws[d])) for d in descs
    ]
    gains = [
        (d, part, maps[d] - maps[part], *_figures.interval(draws[d] - draws[part]))
        for d in descs
        for part in parts_of(d, descs)
    ]
    figures = pd.DataFrame(summary, columns=["desc", "map", "accuracy", "map_low", "map_high"])
    paired = pd.DataFrame(gains, columns=["desc", "over", "gain", "gain_low", "gain_high"])
    return {
        "map": runs.merge(figures.round(2)),
        "ap": about.merge(_figures.class_aps(shown).round(4), "cross"),
        "gains": about.merge(paired.round(2), "cross"),
        "subjects": about.merge(_figures.by_subject(shown).round(2), "cross"),
    }


def write_segmentation(folder: Path, tables: Tables, record: dict[str, Any]) -> str:
    """Write the figures of timelines into `folder`, and give the text for the terminal."""
    summary = tables["runs"].merge(tables["segmentation"]).round(2)
    write_table(folder / "segmentation.csv", summary)
    write_table(folder / "segments.csv", tables["segments"])
    write_table(folder / "truth.csv", tables["truth"])
    shown = tables["segmentation"].drop(columns="dataset", errors="ignore").round(1)
    return _tables.as_text(_tables.title(summary), [shown], record["notes"])


def write_robustness(folder: Path, tables: Tables, record: dict[str, Any]) -> str:
    """Write the accuracy under each change into `folder`, and give the text for the terminal."""
    keys = [*_keys(tables["runs"]), "desc"]
    changes = tables["scores"].groupby([*keys, "change"], sort=False)
    lines = [(*key, _figures.accuracy(own)) for key, own in changes]
    summary = pd.DataFrame(lines, columns=[*keys, "change", "accuracy"])
    summary["lost"] = summary.groupby(keys)["accuracy"].transform("first") - summary["accuracy"]
    write_table(folder / "robustness.csv", summary.round(2))
    write_table(folder / "scores.csv", tables["scores"])
    shown = summary.drop(columns="dataset").round(1)
    return _tables.as_text(_tables.title(tables["runs"]), [shown], record["notes"])
