"""Which tables a classification has, and what stands in each."""

from dataclasses import replace

import pandas as pd

from mfhodg._channels import PAPER_DESCS
from mfhodg.benchmarks.report._cells import Cell, Table, marked, number, rate, with_interval
from mfhodg.benchmarks.report._rows import Pair, Row
from mfhodg.evaluation._intervals import MIN_SUBJECTS

SPEED = "Frames per second on one core, from files to encoded clips"
SIGNED = "+z.1f"
TEST_SET = {"clips": "clips", "chance_accuracy": "chance accuracy", "chance_map": "chance mAP"}
RESAMPLED = {
    "subjects": "95% intervals resample the subjects",
    "clips": "95% intervals resample the clips, not the subjects, who are too few or not named",
}


def overview(rows: list[Row], *, side: str = "test") -> Table:
    """Each row's figures on its `side` of the data, which names the clips in the notes."""
    columns = {
        "desc": [row.name for row in rows],
        "mAP": marked(with_interval(row.estimates["map"]) for row in rows),
        "accuracy": marked(with_interval(row.estimates["accuracy"]) for row in rows),
        "class accuracy": marked(number(row.class_accuracy) for row in rows),
    }
    tested = pd.DataFrame(row.test_set for row in rows)[list(TEST_SET)].round(1)
    facts = {heading: tested[name] for name, heading in TEST_SET.items()}
    facts["configuration"] = [row.about["configuration"] for row in rows]
    notes = [*chance_notes(rows, side), *_interval_notes(rows), *configurations(rows)]
    return Table(f"Results on the {side} clips, in percent", pd.DataFrame(columns), notes, facts)


def all_tables(rows: list[Row], pairs: list[Pair]) -> list[Table]:
    """Every figure once: the overview with frames per second, and the details."""
    return [_with_speed(overview(rows), rows), *details(rows, pairs)]


def _with_speed(table: Table, rows: list[Row]) -> Table:
    if all(row.fps.empty for row in rows):
        return table
    cells = table.cells.assign(fps=marked(rate(row.rate) for row in rows))
    return replace(table, cells=cells, notes=[*table.notes, "fps is for one core"])


def details(rows: list[Row], pairs: list[Pair]) -> list[Table]:
    """The tables after the overview, as far as the run has something to put in them."""
    tables = []
    if pairs:
        tables.append(_differences(pairs))
    if any(len(row.splits) for row in rows):
        tables.append(_accuracies(rows, [row.splits for row in rows], "split"))
    if 1 < max(len(row.subjects) for row in rows) < MIN_SUBJECTS:
        tables.append(_accuracies(rows, [row.subjects for row in rows], "subject"))
    validated = [row.validated for row in rows if row.validated]
    if validated:
        tables.append(overview(validated, side="validation"))
    return tables


def first_tables(rows: list[Row], pairs: list[Pair]) -> list[Table]:
    """Table 1. It opens with the HODG paper's layout if that paper's rows were run."""
    tables = [overview(rows), *details(rows, pairs)]
    if not _are_the_papers(rows):
        return tables
    cells = _papers_grid([with_interval(row.estimates["map"]) for row in rows])
    fused = [Pair(rows[5], rows[3], "RGB"), Pair(rows[2], rows[0], "RGB")]
    cells["gain in mAP"] = [with_interval(pair.gain("map"), SIGNED) for pair in fused]
    notes = [*tables[0].notes, "The gain is that of RGB+HODG over RGB"]
    facts = {heading: round(rows[0].test_set[name], 1) for name, heading in TEST_SET.items()}
    return [Table("mAP in percent", cells, notes, facts), *tables]


def speed_table(rows: list[Row]) -> Table:
    """Table 2."""
    rates = [rate(row.rate) for row in rows]
    if _are_the_papers(rows):
        return Table(SPEED, _papers_grid(rates))
    cells = pd.DataFrame({"desc": [row.name for row in rows], "fps": marked(rates)})
    facts = {"configuration": [row.about["configuration"] for row in rows]}
    return Table(SPEED, cells, configurations(rows), facts)


def chance_notes(rows: list[Row], side: str) -> list[str]:
    """The number of clips and the chance level: once, or for each set of rows if they differ."""
    names: dict[str, list[str]] = {}
    for row in rows:
        names.setdefault(_chance_note(row, side), []).append(row.name)
    if len(names) == 1:
        return list(names)
    return [f"{', '.join(own)}: {note}" for note, own in names.items()]


def _chance_note(row: Row, side: str) -> str:
    facts = row.test_set
    clips = f"{facts['clips']:,} {side} clips"
    if facts["classes"] == 1:
        return f"{clips}, all of one class: a guess can get all right, and there is no mAP"
    splits = f" in {facts['splits']} splits" if facts["splits"] > 1 else ""
    chance = f"{number(facts['chance_map'])} mAP and {facts['chance_accuracy']:.1f} accuracy"
    return f"{clips} of {facts['classes']} classes{splits}; chance is {chance}"


def _interval_notes(rows: list[Row]) -> list[str]:
    notes = list(dict.fromkeys(RESAMPLED[row.test_set["resampled"]] for row in rows))
    repeats = []
    for name in ("seeds", "splits"):
        counts = sorted({row.test_set[name] for row in rows} - {1})
        if counts:
            repeats.append(f"{' or '.join(map(str, counts))} {name}")
    if repeats:
        notes.append(f"± is the standard deviation over {' and '.join(repeats)}")
    return notes


def configurations(rows: list[Row]) -> list[str]:
    """A note for each row that has a network, or read another stream than its own."""
    configured = [row for row in rows if row.about["configuration"]]
    return [f"{row.name}: {row.about['configuration']}" for row in configured]


def _differences(pairs: list[Pair]) -> Table:
    columns = {
        "desc": [pair.row.name for pair in pairs],
        "over": [pair.over_name for pair in pairs],
        "mAP": [with_interval(pair.gain("map"), SIGNED) for pair in pairs],
        "accuracy": [with_interval(pair.gain("accuracy"), SIGNED) for pair in pairs],
    }
    return Table("Paired differences, in points", pd.DataFrame(columns))


def _accuracies(rows: list[Row], parts: list[pd.DataFrame], key: str) -> Table:
    """A column for each subject or split, from each row's table with that `key`."""
    wide = pd.DataFrame([part.set_index(key)["accuracy"] for part in parts])
    columns = {"desc": [row.name for row in rows]}
    figures = {f"{key} {name}": marked(map(number, wide[name])) for name in wide}
    return Table(f"Accuracy by {key}, in percent", pd.DataFrame(columns | figures))


def _are_the_papers(rows: list[Row]) -> bool:
    return tuple(row.name for row in rows) == PAPER_DESCS


def _papers_grid(cells: list[Cell]) -> pd.DataFrame:
    cells = marked(cells)
    lines = [["DT", *cells[3:]], ["MF", *cells[:3]]]
    return pd.DataFrame(lines, columns=["method", "RGB", "HODG", "RGB+HODG"])
