"""A table for the eye, before it has a format."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mfhodg.evaluation._intervals import Estimate

MISSING = "n/a"


@dataclass(frozen=True)
class Cell:
    """A figure as `text`, then its `spread` and its `detail`, such as an interval."""

    value: float
    text: str
    spread: str = ""
    detail: str = ""
    best: bool = False

    def __str__(self) -> str:
        return self.written(self.text)

    def written(self, text: str) -> str:
        """The whole cell, with a format's own markup of the `text`."""
        return " ".join(filter(None, [text, self.spread, self.detail]))


@dataclass(frozen=True)
class Table:
    """`cells` has columns of text and columns of `Cell`s.

    `notes` explain it to a reader; a CSV file has the columns `facts` in their place.
    """

    caption: str
    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    facts: Mapping[str, object] = field(default_factory=dict)


def number(value: float, form: str = ".1f") -> Cell:
    """The cell of a figure, in a format specification."""
    if np.isnan(value):
        return Cell(value, MISSING)
    text = format(value, form)
    return Cell(float(text.replace(",", "")), text)


def rate(fps: float) -> Cell:
    return number(fps, ",.0f" if fps >= 100 else ".1f")


def with_interval(estimate: Estimate, form: str = ".1f") -> Cell:
    cell = number(estimate.value, form)
    if np.isfinite(estimate.deviation):
        cell = replace(cell, spread=f"±{estimate.deviation:.1f}")
    if np.isfinite(estimate.low):
        cell = replace(cell, detail=f"[{estimate.low:{form}}, {estimate.high:{form}}]")
    return cell


def marked(cells: Iterable[Cell], *, lowest: bool = False) -> list[Cell]:
    """The cells with the best marked: all that print as the highest, unless no other is worse."""
    cells = list(cells)
    values = {cell.value for cell in cells if np.isfinite(cell.value)}
    if len(values) < 2:
        return cells
    best = min(values) if lowest else max(values)
    return [replace(cell, best=cell.value == best) for cell in cells]


def holds_figures(column: pd.Series) -> bool:
    return isinstance(column.iloc[0], Cell)


def one_line(text: str) -> str:
    """`text` with a space for each run of white space and control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
