"""A results folder's CSV files."""

import csv
from pathlib import Path

import pandas as pd

from mfhodg._formulas import guarded


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write `table` so that a spreadsheet runs none of its cells or headers as a formula."""
    words = table.select_dtypes(exclude="number").map(guarded)
    safe = table.assign(**words).rename(columns=guarded)
    # A carriage return ends a line for every reader, yet the csv module leaves it unquoted.
    has_return = any("\r" in str(text) for text in (*table.columns, *words.to_numpy().flat))
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    safe.to_csv(path, index=False, lineterminator="\n", quoting=quoting)
