"""Robustness: what each row loses when its test clips are changed."""

from dataclasses import replace

import pandas as pd

from mfhodg.benchmarks.report._cells import Cell, Table, marked, number
from mfhodg.benchmarks.report._layouts import SIGNED, chance_notes, configurations
from mfhodg.benchmarks.report._rows import Row
from mfhodg.evaluation._intervals import difference, estimate


def unchanged(row: Row) -> Row:
    """The row under its first change, which is none."""
    changes = row.scores["change"]
    return replace(row, scores=row.scores[changes == changes.iloc[0]])


def losses(row: Row) -> pd.DataFrame:
    """A line per change: the accuracy, and the points lost on the same clips, with intervals."""
    before = unchanged(row).scores
    lines = []
    for change, scores in row.scores.groupby("change", sort=False):
        after = estimate(scores, "accuracy")
        lost = difference(estimate(before[before["clip"].isin(scores["clip"])], "accuracy"), after)
        tested = replace(row, scores=scores).test_set
        line = {"change": change, "accuracy": after.value, "lost": lost.value}
        line |= {"accuracy_low": after.low, "accuracy_high": after.high}
        line |= {"lost_low": lost.low, "lost_high": lost.high}
        lines.append(line | {key: tested[key] for key in ("clips", "chance_accuracy", "resampled")})
    return pd.DataFrame(lines)


def by_change(parts: dict[Row, pd.DataFrame], column: str) -> pd.DataFrame:
    """(changes, rows) of one column of each row's `losses`."""
    columns = {row.name: own.set_index("change")[column] for row, own in parts.items()}
    return pd.concat(columns, axis=1)


def losses_table(parts: dict[Row, pd.DataFrame]) -> Table:
    """A line per change and a column per row, from each row's `losses`."""
    accuracies = by_change(parts, "accuracy")
    lost = by_change(parts, "lost")
    lines = [marked(map(number, accuracies.iloc[0]))]
    for change in accuracies.index[1:]:
        lines.append(marked(map(_with_loss, accuracies.loc[change], lost.loc[change])))
    cells = pd.DataFrame(lines, accuracies.index, accuracies.columns).reset_index()
    caption = "Accuracy in percent when the test clips are changed, and the difference in points"
    rows = [unchanged(row) for row in parts]
    tested = rows[0].test_set
    facts = {"clips": tested["clips"], "chance accuracy": round(tested["chance_accuracy"], 1)}
    return Table(caption, cells, [*chance_notes(rows, "test"), *configurations(rows)], facts)


def _with_loss(accuracy: float, lost: float) -> Cell:
    return replace(number(accuracy), detail="" if pd.isna(lost) else f"({-lost:{SIGNED}})")
