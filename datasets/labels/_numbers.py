"""Times as people and spreadsheets write them: 90.5, 90,5 or 1:30.5."""

import re
from collections.abc import Iterable

from mfhodg.datasets._text import Row

CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
DECIMAL = re.compile(r"\+?(?:\d{1,18}(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?")
THOUSANDS = re.compile(r"[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # 1,234: a thousand or so, or one or so


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these cells prove to be decimal."""
    marks = set()
    for cell in cells:
        if not AMBIGUOUS.fullmatch(cell):
            marks |= set(re.findall(r"[.,](?=\d+$)", _ungrouped(cell)))
    return marks


def marks_of_seconds(cells: list[str], separator: str) -> set[str]:
    """The decimal marks of cells that hold seconds, which often have three decimals."""
    if proven := decimal_marks(cells):
        return proven
    if not any(cell.isdigit() and cell.strip("0") for cell in cells):
        return {".", ","}
    return {","} if separator == ";" else {"."}


def number(row: Row, column: str, marks: set[str]) -> float:
    """The cell as a number of 0 or more. Before three digits, only `marks` are decimal."""
    cell = row.cells[column]
    ambiguous = AMBIGUOUS.fullmatch(cell)
    if ambiguous and ambiguous[1] not in marks:
        cause = f"has {cell!r} for {column}, which could be thousands or decimals"
        raise row.fault(cause, "Write no thousands separator, and the same decimal mark throughout")
    text = cell if ambiguous else _ungrouped(cell)
    if not DECIMAL.fullmatch(text):
        remedy = "Write a number of 0 or more, or a time as mm:ss.ff or hh:mm:ss.ff"
        raise row.fault(f"has {cell!r} for {column}", remedy)
    return float(text.replace(",", "."))


def seconds(row: Row, column: str, marks: set[str], *, unit_s: float = 1.0) -> float:
    """The cell in seconds, from a clock's reading or from a number of `unit_s`."""
    clock = CLOCK.fullmatch(row.cells[column])
    if not clock:
        return round(number(row, column, marks) * unit_s, 9)
    hours, minutes, rest = clock.groups("0")
    return round(3600 * int(hours) + 60 * int(minutes) + float(rest.replace(",", ".")), 9)


def _ungrouped(cell: str) -> str:
    grouped = THOUSANDS.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped else cell
