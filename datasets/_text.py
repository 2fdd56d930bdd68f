"""Text files and tables, as editors and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from mfhodg.errors import bad_input

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 20


def read_text(path: Path) -> str:
    """The file's text, with plain line ends."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise bad_input(path, f"cannot be read ({error.strerror})", "Check the path") from error
    decoded = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in str(decoded):
        raise bad_input(path, "it is not a text file", "Save it as UTF-8 text or CSV")
    return re.sub("\r\n?", "\n", str(decoded))


def read_fields(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each non-empty line, in a file of single words and numbers."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := re.findall(r'[^\s,;"]+', line):
            yield number, fields


def column_name(cell: str) -> str:
    """A header cell in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def read_table(path: Path, required: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """The line number and the trimmed cells, by `column_name`, of each non-empty row.

    The header is the first line that holds all the `required` columns.
    """
    lines = read_text(path).split("\n")
    found = find_header(lines, lambda names: set(required) <= set(names))
    if found is None:
        columns = ", ".join(required)
        raise bad_input(path, f"no header line has the columns {columns}", "Add or rename them")
    skipped, separator, names = found
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise bad_input(path, f"the column {twice[0]} stands twice", "Remove or rename one")
    body = io.StringIO("\n".join(lines[skipped:]))
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for raw in reader:
            cells, line = [cell.strip() for cell in raw], skipped + reader.line_num
            if any(cells[len(names) :]):
                cause = f"line {line} has more cells than the header"
                raise bad_input(path, cause, f"Quote any cell that holds {separator!r}")
            if any(cells) and [column_name(cell) for cell in cells] != names:
                rows.append((line, dict(zip(names, cells + [""] * len(names), strict=False))))
    except csv.Error as error:
        raise bad_input(path, f"it is not valid CSV ({error})", "Check its quotes") from error
    return rows


def find_header(
    lines: list[str], is_header: Callable[[list[str]], bool]
) -> tuple[int, str, list[str]] | None:
    """The count of lines up to and including the header, its separator and its column names."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            if is_header(names := [column_name(cell) for cell in cells]):
                return number, separator, names
    return None


def whole_number(text: str, path: Path, line: int) -> int:
    """`text` as an integer. Spreadsheets may have added a zero fraction."""
    if match := re.fullmatch(r"([+-]?\d{1,18})(?:[.,]0{1,2})?", text.replace("\u2212", "-")):
        return int(match[1])
    raise bad_input(path, f"line {line} has {text!r} for a whole number", "Write digits only")
