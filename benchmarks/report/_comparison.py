"""Several runs on the same test clips, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from mfhodg.benchmarks.report import _layouts
from mfhodg.benchmarks.report._page import write_rows_page
from mfhodg.benchmarks.report._results import write_summary
from mfhodg.benchmarks.report._rows import Pair, Row, Tables, row_of, title_of
from mfhodg.benchmarks.report._stored import NEWEST_VERSION, RUNS, read_results
from mfhodg.benchmarks.report._tables import as_text, write_formats
from mfhodg.errors import bad_input
from mfhodg.evaluation._figures import trials_of
from mfhodg.export._writer import write_record

SAME_CLIPS = "Compare runs of the same data, protocol and labels"
Split = list[tuple[str, str]]  # its test clips' names and labels


@dataclass(frozen=True)
class Run:
    folder: Path
    tables: Tables
    record: dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    title: str
    rows: list[Row]
    pairs: list[Pair]
    record: dict[str, Any]


def compare(folders: Sequence[Path], *, against: str | None = None) -> Comparison:
    """Read and check the runs in `folders`.

    Args:
        folders: results folders of classifications.
        against: the name of the row that all others are set against. Without it, each is set
            against the first of the same desc, or else against the first of all.
    """
    runs = [Run(folder, *read_results(folder)) for folder in folders]
    _check_sources(runs)
    rows = []
    for run, name in zip(runs, _names(runs), strict=True):
        rows += _rows_of(run, name)
    _check_clips(rows)
    rows = _with_common_subjects(rows)
    described = pd.DataFrame(row.about for row in rows)
    if described["recipe"].nunique() > 1:
        described["recipe"] = ""
    return Comparison(title_of(described), rows, _pairs(rows, against), _record(runs, rows))


def write_comparison(folder: Path, comparison: Comparison, command: str) -> str:
    """Write the tables, plots and report into `folder`, and give the text for the terminal."""
    record: dict[str, Any] = {**comparison.record, "command": command}
    write_record(folder, record)
    write_summary(folder, comparison.rows, comparison.pairs)
    tables = _layouts.all_tables(comparison.rows, comparison.pairs)
    write_formats(folder / "table1", tables, comparison.title, record["notes"])
    write_rows_page(folder, comparison.title, comparison.rows, tables, record)
    return as_text(comparison.title, tables, record["notes"])


def _check_sources(runs: list[Run]) -> None:
    for index, run in enumerate(runs):
        if any(run.folder.samefile(other.folder) for other in runs[:index]):
            raise bad_input(run.folder, "it is given twice", "Give each run once")
        if _generated_from(run) != _generated_from(runs[0]):
            cause = f"its clips and those of {runs[0].folder} were not generated alike"
            raise bad_input(run.folder, cause, "Give both the same --demo and --seed")


def _generated_from(run: Run) -> object:
    """Generated clips have the same names under every seed, and may have those of real ones."""
    return run.record.get("seed") if run.record.get("generated") else "recorded"


def _names(runs: list[Run]) -> list[str]:
    """The shortest names that tell the runs apart: recipes, folders' names, or their paths."""
    recipes = [run.tables["runs"]["recipe"].iloc[0] for run in runs]
    for names in (recipes, [run.folder.resolve().name for run in runs]):
        if len(set(names) - {""}) == len(runs):
            return names
    return [str(run.folder) for run in runs]


def _rows_of(run: Run, name: str) -> list[Row]:
    rows = []
    for about in run.tables["runs"].to_dict("records"):
        row = row_of(run.tables, {"run": name, **dict.fromkeys(RUNS, ""), **about})
        facts = ", ".join(filter(None, [name, about.get("variant")]))
        rows.append(replace(row, name=f"{about['desc']} ({facts})", validation=pd.DataFrame()))
    return rows


def _check_clips(rows: list[Row]) -> None:
    """Every seed of every row must have the same splits, whatever it calls them."""
    first = rows[0]
    wanted = _splits(first.scores[first.scores["seed"] == first.scores["seed"].min()])
    for row in rows:
        for _, scores in row.scores.groupby("seed"):
            splits = _splits(scores)
            if splits != wanted:
                cause = f"its test clips are not those of {first.name}: {_unlike(splits, wanted)}"
                raise bad_input(row.name, cause, SAME_CLIPS)


def _splits(scores: pd.DataFrame) -> list[Split]:
    """Each split's sorted names and labels, in an order that does not depend on the run."""
    return sorted(
        sorted(zip(trial["clip"], trial["label"], strict=True)) for trial in trials_of(scores)
    )


def _unlike(own: list[Split], other: list[Split]) -> str:
    """How two results of `_splits` differ, by an example."""
    labels = dict(chain(*own))
    other_labels = dict(chain(*other))
    if labels.keys() != other_labels.keys():
        clip = min(labels.keys() ^ other_labels.keys())
        counts = f"it has {len(labels):,} to the other's {len(other_labels):,}"
        return f"{counts}, and {'adds' if clip in labels else 'lacks'} {clip!r}"
    for clip, label in labels.items():
        if other_labels[clip] != label:
            return f"it labels {clip!r} as {label!r}, not {other_labels[clip]!r}"
    return "the same clips are split otherwise"


def _with_common_subjects(rows: list[Row]) -> list[Row]:
    """Paired draws need one grouping: that of the first row that names any subject."""
    grouped = next((row for row in rows if (row.scores["group"] != "").any()), rows[0])
    groups = grouped.scores.drop_duplicates("clip").set_index("clip")["group"]
    return [
        replace(row, scores=row.scores.assign(group=row.scores["clip"].map(groups))) for row in rows
    ]


def _pairs(rows: list[Row], against: str | None) -> list[Pair]:
    named = {row.name: row for row in rows}
    if against is not None and against not in named:
        remedy = f"Give one of {', '.join(map(repr, named))}"
        raise bad_input("--against", f"there is no row {against!r}", remedy)
    firsts: dict[str, Row] = {}
    pairs = []
    for row in rows:
        over = named[against] if against else firsts.get(row.about["desc"], rows[0])
        firsts.setdefault(row.about["desc"], row)
        if over is not row:
            pairs.append(Pair(row, over, over.name))
    return pairs


def _record(runs: list[Run], rows: list[Row]) -> dict[str, Any]:
    return {
        "format_version": NEWEST_VERSION,
        "runs": {str(run.folder): run.record.get("command") for run in runs},
        "generated": bool(runs[0].record.get("generated")),
        "notes": _notes(runs, rows),
    }


def _notes(runs: list[Run], rows: list[Row]) -> list[str]:
    """The runs' own notes, and what makes the comparison less than even."""
    noted: dict[str, list[str]] = {}
    for run, name in zip(runs, _names(runs), strict=True):
        for note in run.record["notes"]:
            noted.setdefault(str(note), []).append(name)
    notes = [
        note if len(names) == len(runs) else f"{', '.join(names)}: {note}"
        for note, names in noted.items()
    ]
    if len({str(run.record["machine"].get("processor")) for run in runs}) > 1:
        notes.append("The runs' frames per second are not known to be of one kind of processor")
    folds = {frozenset(zip(r.scores["clip"], r.scores["fold"], strict=True)) for r in rows}
    if len(folds) > 1:
        notes.append("The rows test the same clips in different folds, so their training differs")
    if any(len(run.tables["scores_val"]) for run in runs):
        notes.append("Validation clips are not compared")
    return notes
