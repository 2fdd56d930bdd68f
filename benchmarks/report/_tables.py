"""Tables in the terminal, and as CSV, Markdown and LaTeX files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from mfhodg.benchmarks.report._cells import Cell, Table, one_line
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.benchmarks.report._latex import as_latex

# An underscore inside a word is no markup, and neither are brackets that no link follows.
MARKUP = re.compile(r"[\\`*|<>&$~#]|\](?=[(:])|\b_+|_+\b")


def as_text(heading: str, tables: Sequence[Table | pd.DataFrame], notes: Sequence[str]) -> str:
    """The `tables` for the terminal, between a heading and notes."""
    blocks = [heading]
    for table in tables:
        if isinstance(table, Table):
            body = _aligned(table.cells, "simple")
            blocks.append("\n".join([f"{table.caption}:", body, *_sentences(table.notes)]))
        else:
            blocks.append(_aligned(table, "simple"))
    return "\n\n".join([*blocks, *(f"Note: {note}." for note in notes)])


def write_formats(stem: Path, tables: list[Table], title: str, notes: list[str]) -> None:
    """Write `tables` as Markdown and LaTeX, and the first as CSV. It also gets the run's notes."""
    first = tables[0]
    lines = first.cells.map(str).assign(**first.facts, run=title)
    write_table(stem.with_suffix(".csv"), lines)
    noted = [replace(first, notes=[*first.notes, *notes]), *tables[1:]]
    titled = [replace(table, caption=f"{table.caption}. {title}") for table in noted]
    stem.with_suffix(".md").write_text("\n".join(map(_as_markdown, titled)), "utf-8")
    stem.with_suffix(".tex").write_text("\n".join(map(as_latex, titled)), "utf-8")


def _sentences(notes: list[str]) -> list[str]:
    return [f"{one_line(note)}." for note in notes]


def _aligned(cells: pd.DataFrame, style: str) -> str:
    lines = cells.map(str).map(one_line).to_numpy()
    headers = [one_line(name) for name in cells.columns]
    return tabulate(lines, headers, style, disable_numparse=True)


def _as_markdown(table: Table) -> str:
    cells = table.cells.map(_markdown).rename(columns=_markdown)
    blocks = [_markdown(f"{table.caption}."), _aligned(cells, "github")]
    if table.notes:
        blocks.append(_markdown(" ".join(_sentences(table.notes))))
    return "\n\n".join(blocks) + "\n"


def _markdown(cell: Cell | str) -> str:
    if isinstance(cell, Cell):
        return cell.written(f"**{cell.text}**" if cell.best else cell.text)
    return MARKUP.sub(lambda match: "".join(f"\\{c}" for c in match[0]), one_line(cell))
