"""Everything in a results folder that follows from a run's raw tables.

Each writer takes an empty folder, the tables by name and the run's record, and gives the text
for the terminal. "runs" has a line per variant and shown row: dataset, protocol, recipe, variant
(in a sweep), desc, configuration and skipped. The other tables name their rows in the same way.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from mfhodg._channels import channels_of
from mfhodg._recipes import Recipe
from mfhodg.benchmarks.report import _changes, _layouts, _plots, _rows, _timelines
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.benchmarks.report._page import Strips, write_page, write_rows_page
from mfhodg.benchmarks.report._rows import Pair, Row, Tables, gathered, row_of, rows_in, title_of
from mfhodg.benchmarks.report._tables import as_text, write_formats
from mfhodg.evaluation._figures import predictions

Record = Mapping[str, Any]
SCORE_TABLES = ("scores", "scores_parts", "scores_val")


def _files(tables: list[str], plots: list[str]) -> tuple[str, ...]:
    pictures = [f"plots/{name}.{kind}" for name in plots for kind in ("pdf", "svg")]
    formats = ["table1.csv", "table1.md", "table1.tex", "report.html"]
    return (*(f"{name}.csv" for name in tables), *formats, *pictures)


# What each writer may write.
COMPARISON_FILES = _files(["map", "gains"], ["speed", "precision_recall", "confusions", "stages"])
CLASSIFICATION_FILES = (
    *COMPARISON_FILES,
    *(f"{name}.csv" for name in (*SCORE_TABLES, "fps", "ap", "subjects", "splits")),
    *("table2.csv", "table2.md", "table2.tex"),
)
SEGMENTATION_FILES = _files(["segmentation", "segments", "truth"], ["timelines"])
ROBUSTNESS_FILES = _files(["robustness", "scores"], ["robustness"])


def parts_of(desc: str, descs: list[str]) -> list[str]:
    """What a row is compared with: the names that it fuses, and any other row that it contains."""
    if "+" not in desc:
        return []
    channels = {one: set(channels_of(one, Recipe())) for one in (desc, *descs)}
    inside = [other for other in descs if channels[other] < channels[desc]]
    return list(dict.fromkeys([*desc.split("+"), *inside]))


def write_classification(
    folder: Path, tables: Tables, record: Record, *, strips: Strips | None = None
) -> str:
    """The results of trimmed clips.

    Args:
        folder: where to write.
        tables: "runs", "scores" and "fps"; "scores_parts" for the parts of fused rows that are
            not shown, and "scores_val" for validation clips.
        record: what run.json holds.
        strips: gives a strip of a clip's frames, by its name, for the report's worst mistakes.
    """
    rows = rows_in(tables)
    pairs = _fusions(rows, tables)
    for name in SCORE_TABLES:
        _write_scores(folder, name, tables.get(name, pd.DataFrame()))
    _write_any(folder, "fps", tables["fps"])
    _write_any(folder, "ap", gathered(rows, lambda row: row.class_aps).round(4))
    _write_any(folder, "subjects", gathered(rows, lambda row: row.subjects).round(2))
    _write_any(folder, "splits", gathered(rows, lambda row: row.splits).round(2))
    write_summary(folder, rows, pairs)
    title = title_of(tables["runs"])
    write_formats(folder / "table1", _layouts.first_tables(rows, pairs), title, record["notes"])
    write_formats(folder / "table2", [_layouts.speed_table(rows)], title, record["notes"])
    shown = _layouts.all_tables(rows, pairs)
    write_rows_page(folder, title, rows, shown, record, strips=strips)
    return as_text(title, shown, record["notes"])


def write_summary(folder: Path, rows: list[Row], pairs: list[Pair]) -> None:
    _write_any(folder, "map", _rows.summary(rows).round(2))
    _write_any(folder, "gains", _rows.gains(pairs).round(2))


def _fusions(rows: list[Row], tables: Tables) -> list[Pair]:
    """Each fused row against each of its parts, under the same variant."""
    known = {(row.about.get("variant"), row.about["desc"]): row for row in rows}
    pairs = []
    for row in rows:
        variant = row.about.get("variant")
        descs = [other.about["desc"] for other in rows if other.about.get("variant") == variant]
        for part in parts_of(row.about["desc"], descs):
            if (variant, part) not in known:
                known[variant, part] = row_of(tables, {**row.about, "desc": part}, "scores_parts")
            pairs.append(Pair(row, known[variant, part], part))
    return pairs


def write_segmentation(folder: Path, tables: Tables, record: Record) -> str:
    """The results of timelines.

    Args:
        folder: where to write.
        tables: "runs"; "segmentation", with a line of measures per row and mode; "segments", those
            found; and "truth", the labelled ones.
        record: what run.json holds.
    """
    measures = tables["segmentation"]
    truth = tables["truth"]
    described = tables["runs"].merge(measures)
    last = ["skipped", "mode", "configuration"]
    _write_any(folder, "segmentation", described[[*described.columns.drop(last), *last]].round(2))
    write_table(folder / "segments.csv", tables["segments"])
    write_table(folder / "truth.csv", truth)
    title = title_of(tables["runs"])
    table = _timelines.measures_table(measures, truth)
    table.notes.extend(_layouts.configurations(rows_in(tables)))
    write_formats(folder / "table1", [table], title, record["notes"])
    recordings = _timelines.recordings_of(truth, tables["segments"], list(table.cells["desc"]))
    _plots.save_plots(folder, {"timelines": partial(_timelines.plot, recordings)}, record)
    content = {"recordings": recordings, "truth": truth}
    write_page(folder, "segmentation.html", title=title, record=record, tables=[table], **content)
    return as_text(title, [table], record["notes"])


def write_robustness(folder: Path, tables: Tables, record: Record) -> str:
    """The results of changed test clips.

    Args:
        folder: where to write.
        tables: "runs", and "scores" with the column `change`, the unchanged clips first.
        record: what run.json holds.
    """
    rows = rows_in(tables)
    losses = {row: _changes.losses(row) for row in rows}
    _write_scores(folder, "scores", tables["scores"])
    lines = tables["runs"].merge(gathered(rows, losses.__getitem__))
    _write_any(folder, "robustness", lines.round(2))
    title = title_of(tables["runs"])
    table = _changes.losses_table(losses)
    write_formats(folder / "table1", [table], title, record["notes"])
    draw = partial(_plots.changes, _changes.by_change(losses, "accuracy"))
    _plots.save_plots(folder, {"robustness": draw}, record)
    plots = [("robustness", "Accuracy by change")]
    write_page(folder, "report.html", title=title, record=record, tables=[table], wide_plots=plots)
    return as_text(title, [table], record["notes"])


def _write_scores(folder: Path, name: str, scores: pd.DataFrame) -> None:
    if scores.empty:
        return
    named = scores.drop(columns="predicted", errors="ignore").copy()  # a copy is not fragmented
    named.insert(named.columns.get_loc("label") + 1, "predicted", predictions(scores))
    write_table(folder / f"{name}.csv", named)


def _write_any(folder: Path, name: str, table: pd.DataFrame) -> None:
    """Write `table`, unless it has no lines."""
    if len(table):
        write_table(folder / f"{name}.csv", table)
