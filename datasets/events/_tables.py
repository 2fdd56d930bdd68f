"""Events stored as named columns: CSV files and NumPy arrays."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mfhodg.datasets._text import find_header, read_text
from mfhodg.datasets.events._aedat import Columns, Decoded
from mfhodg.errors import bad_input

if TYPE_CHECKING:
    import pandas as pd  # slow to import, and only a CSV needs it

US_PER_UNIT = {"s": 1e6, "sec": 1e6, "seconds": 1e6, "ms": 1e3, "ns": 1e-3}
US_PER_UNIT |= dict.fromkeys(["us", "\u00b5s", "\u03bcs", "usec"], 1.0)
# Later than this in microseconds since 1970 is past the year 5000: surely nanoseconds.
MAX_TIME_US = 10**17

_NAMES = {
    "x": re.compile(r"xs?"),
    "y": re.compile(r"ys?"),
    "t": re.compile(rf"(?:ts?|time(?:_?stamp)?s?)(?:[_ (\[]+({'|'.join(US_PER_UNIT)})[)\]]?)?"),
    "p": re.compile(r"ps?|pol|polarity|polarities|on"),
}
_NAME_THEM = "Name the columns x, y, t (or t_s, t_ms, t_us, t_ns) and, if there is one, p"


def read_csv(path: Path) -> Decoded:
    """A table with a header line. Without a polarity column, every event is ON."""
    lines = read_text(path).split("\n")
    found = find_header(lines, lambda names: all(_matching(names, key) for key in "xyt"))
    if found is None:
        raise bad_input(path, "no header line says which column is which", _NAME_THEM)
    skipped, separator, names = found
    table = _parse("\n".join(lines[skipped:]), separator, len(names), path)
    table = table.set_axis(table.index + skipped + 1).dropna(how="all")
    wanted = _chosen(names, path).values()
    return named_columns({n: _numbers(table[names.index(n)], n, path) for n in wanted}, path), None


def read_numpy(path: Path) -> Decoded:
    """An `.npy` file, or an `.npz` file with one array per column or one array of events."""
    try:
        with path.open("rb") as file:
            stored = np.load(file, allow_pickle=False)
            arrays = {"events": stored} if isinstance(stored, np.ndarray) else dict(stored)
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it is truncated, pickled or not a NumPy file"
        raise bad_input(path, cause, "Save plain arrays with numpy.save or savez") from error
    if "events" in arrays or len(arrays) == 1:
        return array_columns(arrays.get("events", next(iter(arrays.values()))), path), None
    return named_columns(arrays, path), None


def array_columns(array: np.ndarray, what: object) -> Columns:
    """A structured array, or a plain (n, 4) one where only one order puts the times in order."""
    if array.dtype.names:
        return named_columns({name: array[name] for name in array.dtype.names}, what)
    if array.ndim != 2 or array.shape[1] != 4 or array.dtype.kind not in "iuf":
        cause = f"an array of shape {array.shape} and type {array.dtype} does not hold events"
        raise bad_input(what, cause, "Use a structured array with the fields x, y, t and p")
    rising = [(column[1:] >= column[:-1]).all() for column in array.T]
    orders = [order for order in ("xytp", "txyp") if rising[order.index("t")]]
    if len(orders) != 1 and len(array):
        raise bad_input(what, "the order of its columns is ambiguous", _NAME_THEM)
    return named_columns(dict(zip(orders[0], array.T, strict=True)), what)


def named_columns(arrays: Mapping[str, np.ndarray], what: object) -> Columns:
    """x, y, t in microseconds and p, from columns under any of their usual names."""
    names = _chosen(list(arrays), what)
    columns = {key: arrays[name] for key, name in names.items()}
    for key, values in columns.items():
        if values.ndim != 1 or values.shape != columns["x"].shape:
            cause = f"{names[key]} has the shape {values.shape}"
            raise bad_input(what, cause, "Give every column one value per event")
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise bad_input(what, f"{names[key]} is not all finite numbers", "Remove those events")
    columns["t"] = _microseconds(columns["t"], names["t"], what)
    columns.setdefault("p", np.ones(len(columns["t"]), np.uint8))
    if (odd := columns["p"][~np.isin(columns["p"], (-1, 0, 1))]).size:
        raise bad_input(what, f"a polarity is {odd[0]}", "Use 1 for ON, and 0 or -1 for OFF")
    return columns


def _matching(names: list[str], key: str) -> list[str]:
    return [name for name in names if _NAMES[key].fullmatch(name.lower())]


def _chosen(names: list[str], what: object) -> dict[str, str]:
    found = {key: _matching(names, key) for key in _NAMES}
    for key, matches in found.items():
        if len(matches) > 1 or (not matches and key != "p"):
            cause = f"{len(matches)} of its columns ({', '.join(names)}) stand for {key}"
            raise bad_input(what, cause, _NAME_THEM)
    return {key: matches[0] for key, matches in found.items() if matches}


def _microseconds(t: np.ndarray, name: str, what: object) -> np.ndarray:
    named = _NAMES["t"].fullmatch(name.lower())
    scale = US_PER_UNIT[named[1]] if named and named[1] else 1.0
    fractional = scale == 1 and t.dtype.kind == "f" and (t % 1).any()
    if fractional or (len(t) and max(float(t.max()), -float(t.min())) * scale > MAX_TIME_US):
        cause = f"the unit of {name} is unclear, as its values are not plain microseconds"
        raise bad_input(what, cause, "Name the column t_s, t_ms or t_ns, or use whole microseconds")
    return (t if scale == 1 else np.rint(t.astype(np.float64) * scale)).astype(np.int64)


def _parse(body: str, separator: str, width: int, path: Path) -> "pd.DataFrame":
    """Columns by position and a row for each line, so that messages can name the line."""
    import pandas as pd

    if "E+" in body and (rounded := re.search(r"(?<![\d.])\d[.,]\d{1,5}E\+\d+", body)):
        cause = f"a spreadsheet may have rounded a number to {rounded[0]}"
        raise bad_input(path, cause, "Format the column as whole numbers and export it again")
    try:
        table = pd.read_csv(
            io.StringIO(body),
            sep=separator,
            names=range(width + 1),  # One spare, for a separator at the end of each line.
            decimal="," if separator != "," and "," in body else ".",
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise bad_input(path, "it is not valid CSV", "Check its quotes and separators") from error
    if not isinstance(table.index, pd.RangeIndex) or table[width].notna().any():
        raise bad_input(path, "a line has more cells than the header", "Name every column")
    return table


def _numbers(cells: "pd.Series", name: str, path: Path) -> np.ndarray:
    import pandas as pd

    numbers = cells
    if cells.dtype.kind not in "biuf":
        words = cells.astype(str).str.strip().str.lower().str.replace("\u2212", "-")
        if _NAMES["p"].fullmatch(name):
            words = words.replace({"true": "1", "on": "1", "false": "0", "off": "0"})
        numbers = pd.to_numeric(words, errors="coerce")
    if (bad := cells[numbers.isna()]).size:
        found = "nothing" if pd.isna(bad.iloc[0]) else repr(bad.iloc[0])
        cause = f"line {bad.index[0]} has {found} for {name}"
        raise bad_input(path, cause, "Write a plain number there, or remove the line")
    return numbers.to_numpy()
