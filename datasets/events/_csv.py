"""Events in a CSV file with a header line, read a block of lines at a time."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mfhodg.datasets._text import HEADER_WITHIN_LINES, find_header
from mfhodg.datasets.events._blocks import Block, Decoded
from mfhodg.datasets.events._columns import NAME_THEM, checked_block, chosen_columns, names_events
from mfhodg.errors import bad_input

if TYPE_CHECKING:
    import pandas as pd  # slow to import, and only a CSV needs it

BLOCK_CHARACTERS = 1 << 20
POLARITY_WORDS = {"true": "1", "on": "1", "false": "0", "off": "0"}

# A million or more in six digits or fewer, as a spreadsheet saves a long timestamp.
_ROUNDED_NUMBER = re.compile(r"(?<![\d.])\d[.,]\d{1,5}E\+0*(?:[6-9]|[1-9]\d)")


@dataclass(frozen=True)
class _Header:
    """The header's own `text`, and what it says of the lines under it."""

    text: str
    separator: str
    names: list[str]


def read_csv(path: Path) -> Decoded:
    """A table of events, which states no size."""
    return Decoded(_blocks(path))


def _blocks(path: Path) -> Iterator[Block]:
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.peek(4))  # UTF-8 or UTF-16, by the byte order mark
        file = io.TextIOWrapper(raw, encoding, errors="replace")
        lines = list(islice(file, HEADER_WITHIN_LINES))
        header, lines_read = _header(lines, path)
        chosen = chosen_columns(header.names, path)
        text = "".join(lines[lines_read:])
        while text := text + file.read(BLOCK_CHARACTERS) + file.readline():
            table = _table(text, header, lines_read, path)
            columns = {key: _numbers(table, header, chosen, key, path) for key in chosen}
            yield checked_block(columns, chosen, path)
            lines_read += text.count("\n")
            text = ""


def _header(lines: list[str], path: Path) -> tuple[_Header, int]:
    """The header, and the count of lines up to and including it."""
    if any("\0" in line for line in lines):
        raise bad_input(path, "it is not a text file", "Save it as UTF-8 text or CSV")
    # numpy.savetxt writes its header as a comment.
    found = find_header([line.rstrip("\n").lstrip("# ") for line in lines], names_events)
    if found is None:
        raise bad_input(path, "no header line says which column is which", NAME_THEM)
    count, separator, names = found
    return _Header(lines[count - 1].rstrip("\n"), separator, names), count


def _table(text: str, header: _Header, lines_read: int, path: Path) -> "pd.DataFrame":
    """The non-empty rows by their line numbers, with columns by position."""
    import pandas as pd

    _check_not_rounded(text, path)
    width = len(header.names)
    try:
        table = pd.read_csv(
            io.BytesIO(text.replace(header.text, "").encode()),  # Joined files repeat the header.
            sep=header.separator,
            names=range(width + 1),  # One spare, for a separator at the end of each line.
            decimal="," if header.separator != "," and "," in text else ".",
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise bad_input(path, "it is not valid CSV", "Check its quotes and separators") from error
    if not isinstance(table.index, pd.RangeIndex) or table[width].notna().any():
        raise bad_input(path, "a line has more cells than the header", "Name every column")
    table.index += lines_read + 1
    return table.dropna(how="all") if table[0].hasnans else table


def _check_not_rounded(text: str, path: Path) -> None:
    rounded = _ROUNDED_NUMBER.search(text) if "E" in text else None
    if rounded:
        cause = f"a spreadsheet may have rounded a number to {rounded[0]}"
        raise bad_input(path, cause, "Format the column as whole numbers and export it again")


def _numbers(
    table: "pd.DataFrame", header: _Header, chosen: dict[str, str], key: str, path: Path
) -> np.ndarray:
    """(n,): the column that is `chosen` for `key`."""
    import pandas as pd

    cells = table[header.names.index(chosen[key])]
    numbers = cells
    if cells.dtype.kind not in "biuf":
        words = cells.astype(str).str.strip().str.lower().str.replace("\u2212", "-")
        if key == "p":
            words = words.replace(POLARITY_WORDS)
        numbers = pd.to_numeric(words, errors="coerce")
    if numbers.hasnans:
        bad = cells[numbers.isna()]
        found = "nothing" if pd.isna(bad.iloc[0]) else repr(bad.iloc[0])
        cause = f"line {bad.index[0]} has {found} for {chosen[key]}"
        raise bad_input(path, cause, "Write a plain number there, or remove the line")
    return numbers.to_numpy()
