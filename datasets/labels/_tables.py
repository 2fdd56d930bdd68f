"""Tables of labels, saved as CSV, as an Excel workbook or as a JSON list."""

import datetime
import json
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mfhodg.datasets._text import (
    HEADER_WITHIN_LINES,
    Row,
    Table,
    column_name,
    read_csv,
    read_text,
    rows_of,
)
from mfhodg.errors import InputError, bad_input

HEAD_BYTES = 2**14
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 2**29  # unpacked
Unused = defaultdict[str, list[str]]  # the names of what was not used, by its kind
IsHeader = Callable[[list[str]], bool]


@dataclass(frozen=True)
class Export(Table):
    """An annotation tool's rows. Their paths are another computer's, and people are optional."""

    notes: tuple[str, ...] = ()


def read_any(path: Path, is_header: IsHeader, unused: Unused) -> Table | None:
    """The file's table whose column names pass `is_header`, if it has one."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise bad_input(path, "this kind of workbook is not read", "Save it as .xlsx or CSV")
    if suffix in WORKBOOK_SUFFIXES:
        return _workbook_table(path, is_header, unused)
    if suffix != ".json":
        return read_csv(path, is_header)
    entries = enumerate(read_json(path), 1)
    rows = [Row(path, f"entry {number}", cells_of(entry)) for number, entry in entries]
    return Table(rows) if rows and is_header(list(rows[0].cells)) else None


def head_of(path: Path) -> str:
    """The ASCII among a file's first words, in any encoding; "" if it cannot be read."""
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            sheets = _sheets(path).values()
            return " ".join(" ".join(line) for own in sheets for line in own[:HEADER_WITHIN_LINES])
        with path.open("rb") as file:
            return file.read(HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
    except (OSError, InputError):
        return ""


def read_json(path: Path) -> list[dict[str, Any]]:
    """The objects in a JSON file, which holds a list of them or only one."""
    text = read_text(path)
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise bad_input(path, f"it is not valid JSON ({error})", "Correct it there") from error
    entries = found if isinstance(found, list) else [found]
    if not all(isinstance(entry, dict) for entry in entries):
        raise bad_input(path, "it is not a list of objects", "Give an object for each clip")
    return entries


def cells_of(entry: Mapping[str, Any]) -> dict[str, str]:
    """A JSON object as the cells of a row."""
    return {column_name(key): _text_of(value) for key, value in entry.items()}


def _text_of(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return str(value).strip()


def _workbook_table(path: Path, is_header: IsHeader, unused: Unused) -> Table | None:
    """The table of the first sheet that has one."""
    table = None
    for title, lines in _sheets(path).items():
        headers = [[column_name(cell) for cell in line] for line in lines[:HEADER_WITHIN_LINES]]
        at = next((at for at, names in enumerate(headers) if is_header(names)), None)
        if table is None and at is not None:
            names = headers[at] + [""] * (max(map(len, lines)) - len(headers[at]))
            titles = [",".join(line).strip(",") for line in lines[:at] if any(line)]
            table = Table(rows_of(path, names, enumerate(lines[at + 1 :], at + 2)), tuple(titles))
        elif any(map(any, lines)):
            unused["sheets"].append(title)
    return table


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    """Each sheet's cells, as text."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in zipfile.ZipFile(file).filelist) > MAX_WORKBOOK_BYTES:
                raise bad_input(path, "it unpacks to over 512 MiB", "Save it as CSV")
            values = load_workbook(file, read_only=True, data_only=True).worksheets
            formulas = load_workbook(file, read_only=True).worksheets
            pairs = zip(values, formulas, strict=True)
            return {sheet.title: list(_lines(path, sheet, typed)) for sheet, typed in pairs}
    except InputError:
        raise
    except Exception as error:  # openpyxl raises many kinds for a damaged file.
        cause = f"it cannot be read as a workbook ({error})"
        raise bad_input(path, cause, "Check the path, or save it again") from error


def _lines(path: Path, values: Any, formulas: Any) -> Iterator[list[str]]:
    values.reset_dimensions()  # Some writers state them wrongly.
    formulas.reset_dimensions()
    for cells, typed in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        for cell, formula in zip(cells, typed, strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                cause = f"the formula in {formula.coordinate} was never worked out"
                raise bad_input(path, cause, "Open the workbook in a spreadsheet, and save it")
        yield [_cell_text(cell.value, cell.number_format) for cell in cells]


def _cell_text(value: object, number_format: str | None) -> str:
    """Excel stores a typed 1:30 as an hour and a half, so that comes back as it was typed."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return _text_of(value)
    minutes, seconds = divmod(value.total_seconds(), 60)
    hours, minutes = divmod(minutes, 60)
    if not seconds and "s" not in (number_format or "").lower():
        return f"{hours:.0f}:{minutes:02.0f}"
    return f"{hours:.0f}:{minutes:02.0f}:{seconds:09.6f}"
