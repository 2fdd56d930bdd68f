"""A results folder's CSV files."""

from pathlib import Path

import pandas as pd

from mfhodg.export._exports import as_text


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write `table` so that a spreadsheet runs none of its cells or headers as a formula."""
    words = table.select_dtypes(exclude="number").map(as_text)
    table.assign(**words).rename(columns=as_text).to_csv(path, index=False, lineterminator="\n")
