"""Text files and tables, as editors and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from mfhodg.errors import InputError, bad_input

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The first that fits is taken.
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 100
Record = tuple[int, list[str]]  # a line's number and its cells


@dataclass(frozen=True)
class Row:
    """Trimmed cells by `column_name`, and where they stand in their file, such as "line 3"."""

    path: Path
    place: str
    cells: dict[str, str]

    def fault(self, cause: str, remedy: str) -> InputError:
        """The error for this row. `cause` continues a sentence that starts with its place."""
        return bad_input(self.path, f"{self.place} {cause}", remedy)

    def whole_number(self, column: str) -> int:
        """The cell in `column`, as an integer."""
        return whole_number(self.cells[column], self.path, self.place)


@dataclass(frozen=True)
class Table:
    """The non-empty rows under a header, and the non-empty lines above it."""

    rows: list[Row]
    titles: tuple[str, ...] = ()
    separator: str = ","


def decoded(raw: bytes) -> str | None:
    """The bytes as text, or None if they are in none of the `ENCODINGS`."""
    fits = from_bytes(raw, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    return str(min(fits, key=lambda fit: ENCODINGS.index(fit.encoding))) if fits else None


def read_text(path: Path) -> str:
    """The file's text, with plain line ends."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise bad_input(path, f"cannot be read ({error.strerror})", "Check the path") from error
    text = decoded(raw)
    if text is None or "\0" in text:
        raise bad_input(path, "it is not a text file", "Save it as UTF-8 text or CSV")
    return re.sub("\r\n?", "\n", text)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The number and the trimmed text of each non-empty line."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield number, line.strip()


def read_fields(path: Path) -> Iterator[Record]:
    """The number and the fields of each non-empty line, in a file of single words and numbers."""
    for number, line in read_lines(path):
        if fields := re.findall(r'[^\s,;"]+', line):
            yield number, fields


def column_name(cell: str) -> str:
    """A header cell in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def read_table(path: Path, required: Collection[str]) -> Table:
    """The CSV table whose header is the first line that holds all the `required` columns."""
    table = read_csv(path, lambda names: set(required) <= set(names))
    if table is None:
        columns = ", ".join(required)
        raise bad_input(path, f"no header line has the columns {columns}", "Add or rename them")
    return table


def read_csv(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first line whose column names pass `is_header`, if there is one."""
    lines = read_text(path).split("\n")
    found = find_header(lines, is_header)
    if found is None:
        return None
    skipped, separator, names = found
    titles = [line.strip(f"{separator} ") for line in lines[: skipped - 1]]
    rows = rows_of(path, names, _records(path, lines, skipped, separator))
    return Table(rows, tuple(filter(None, titles)), separator)


def find_header(
    lines: list[str], is_header: Callable[[list[str]], bool]
) -> tuple[int, str, list[str]] | None:
    """The count of lines up to and including the header, its separator and its column names."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            names = [column_name(cell) for cell in cells]
            if is_header(names):
                return number, separator, names
    return None


def _records(path: Path, lines: list[str], skipped: int, separator: str) -> Iterator[Record]:
    ended = [f"{line}\n" for line in lines]
    reader = csv.reader(ended[skipped:], delimiter=separator, skipinitialspace=True)
    start = skipped
    try:
        for cells in reader:
            end = skipped + reader.line_num
            if any(line.strip() for line in lines[start + 1 : end]):
                # A cell may span lines, but a stray quote must not swallow rows.
                next(csv.reader(ended[start:end], reader.dialect, strict=True))
            yield start + 1, cells
            start = end
    except csv.Error as error:
        cause = f"line {start + 1} opens a quote that is not closed, or is not valid CSV ({error})"
        raise bad_input(path, cause, "Check its quotes") from error


def rows_of(path: Path, names: list[str], records: Iterable[Record]) -> list[Row]:
    """The records that are neither empty nor the header again. Unnamed columns get a number."""
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise bad_input(path, f"the column {twice[0]} stands twice", "Remove or rename one")
    columns = [name or f"column_{number}" for number, name in enumerate(names, 1)]
    rows = []
    for line, raw in records:
        cells = [cell.strip() for cell in raw] + [""] * (len(names) - len(raw))
        if any(cells[len(names) :]):
            cause = f"line {line} has more cells than the header"
            raise bad_input(path, cause, "Quote any cell that holds the separator")
        is_header = all(column_name(cell) == name for cell, name in zip(cells, names, strict=False))
        if any(cells) and not is_header:
            rows.append(Row(path, f"line {line}", dict(zip(columns, cells, strict=False))))
    return rows


def whole_number(text: str, path: Path, place: int | str) -> int:
    """`text` as an integer. Spreadsheets may have added a zero fraction.

    `place` is a line's number, or other words for where the text stands.
    """
    if match := re.fullmatch(r"([+-]?\d{1,18})(?:[.,]0{1,2})?", text.replace("\u2212", "-")):
        return int(match[1])
    where = f"line {place}" if isinstance(place, int) else place
    raise bad_input(path, f"{where} has {text!r} for a whole number", "Write digits only")
