"""A table's rows as labelled clips."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mfhodg._formulas import unguarded
from mfhodg.datasets._text import Row, Table
from mfhodg.datasets.clips import Clip
from mfhodg.datasets.labels._bounds import Bounds
from mfhodg.datasets.labels._columns import Columns, columns_of
from mfhodg.datasets.labels._names import SIDES
from mfhodg.datasets.labels._numbers import number
from mfhodg.datasets.labels._paths import Recordings, exists, located, with_likely_streams
from mfhodg.datasets.labels._tables import Export, Unused
from mfhodg.errors import Faults


@dataclass(frozen=True)
class Entry:
    """A row as read. `sides` holds its side in each column of splits, and `fold` is its cell."""

    row: Row
    name: str
    clip: Clip
    label: str
    group: str
    sides: dict[str, str]
    fold: str


def entries_of(table: Table, recordings: Recordings, unused: Unused) -> list[Entry]:
    """An entry for each row. The faults of all rows are raised together."""
    unused["lines above the header"] += table.titles
    if not table.rows:
        return []
    reader = _Reader(table, recordings)
    entries = []
    with Faults() as faults:
        for row in table.rows:
            with faults.catch():
                entries.append(reader.entry(row))
    unused["columns"] += reader.unused
    return entries


class _Reader:
    def __init__(self, table: Table, recordings: Recordings) -> None:
        self._columns = columns_of(table)
        self._recordings = recordings
        self._is_export = isinstance(table, Export)
        self._is_timeline = {"file", "probability"} <= table.rows[0].cells.keys()
        self._file = self._columns.file
        self.unused = list(self._columns.unused)
        cells = [(row, _text(row, self._file)) for row in table.rows]
        paths = [self._path(row, cell) for row, cell in cells if cell]
        self._streams = with_likely_streams({path: recordings.streams(path) for path in paths})
        if self._file and self._columns.streams and not any(map(exists, paths)):
            self.unused.append(self._file)
            self._file = ""

    def entry(self, row: Row) -> Entry:
        columns = self._columns
        label = _required(row, columns.label)
        files = self._files(row)
        bounds = columns.times.bounds(row, events="events" in files)
        fields: dict[str, Any] = {**files, **bounds, "fps": _fps(row, columns.fps)}
        named = next(filter(None, (_text(row, c) for c in (self._file, *columns.streams.values()))))
        group = (_text if self._is_export else _required)(row, columns.group)
        name = named + _span(bounds)
        sides = _sides(row, columns)
        return Entry(row, name, Clip(**fields), label, group, sides, _required(row, columns.fold))

    def _path(self, row: Row, cell: str) -> Path:
        if self._is_export:
            return self._recordings.moved(row, cell)
        if self._is_timeline:
            return self._recordings.typed(row, cell)
        return located(row.path.parent, cell)

    def _holds_both(self, path: Path) -> bool:
        return {"rgb", "depth"} <= set(self._recordings.streams(path))

    def _files(self, row: Row) -> dict[str, Path]:
        """Each stream's file. One that holds both RGB and depth gives both."""
        cells = {stream: _text(row, column) for stream, column in self._columns.streams.items()}
        files = {stream: self._path(row, cell) for stream, cell in cells.items() if cell}
        if cell := _text(row, self._file):
            path = self._path(row, cell)
            streams = self._streams[path]
            if "depth" in files and streams == ("depth",) and path != files["depth"]:
                raise row.fault("names two files of depth", "Keep one")
            if path != files.get("depth") or len(streams) > 1:
                files = dict.fromkeys(streams, path) | files
        elif "rgb" in files and "depth" not in files and self._holds_both(files["rgb"]):
            files["depth"] = files["rgb"]
        if not files:
            raise row.fault("names no recording", "Fill in its rgb, depth, events or file")
        return files


def _text(row: Row, column: str) -> str:
    cell = row.cells.get(column, "")
    if "\n" in cell:
        raise row.fault(f"has a line break in its {column}", "Remove it, and check the quotes")
    return unguarded(cell)


def _required(row: Row, column: str) -> str:
    """The cell, which may be empty only if the table has no such column."""
    cell = _text(row, column)
    if column and not cell:
        raise row.fault(f"has no {column}", "Fill it in")
    return cell


def _sides(row: Row, columns: Columns) -> dict[str, str]:
    """One of several splits may leave a row out."""
    cells = {column: _text(row, column) for column in columns.splits}
    if cells and not any(cells.values()):
        raise row.fault(f"has no {columns.splits[0]}", "Fill it in")
    for column, cell in cells.items():
        if cell and cell.lower() not in SIDES:
            raise row.fault(f"has the {column} {cell!r}", "Write train, val or test")
    return {column: SIDES.get(cell.lower(), "") for column, cell in cells.items()}


def _fps(row: Row, column: str) -> float | None:
    if not row.cells.get(column):
        return None
    ratio = re.fullmatch(r"(\d{1,9})/([1-9]\d{0,8})", row.cells[column])
    fps = int(ratio[1]) / int(ratio[2]) if ratio else number(row, column, {".", ","})
    if not fps:
        raise row.fault(f"has 0 for {column}", "Give the frames a second, or leave it empty")
    return fps


def _span(bounds: Bounds) -> str:
    """What follows the file in a clip's name, such as ":120-310" or ":4-10.5s"."""
    keys = [key for key in ("start_frame", "end_frame", "start_us", "end_us") if key in bounds]
    if keys:
        return ":" + "-".join(str(bounds[key]) for key in keys)
    times = [f"{bounds[key]:.10g}" for key in ("start_s", "end_s") if key in bounds]
    return f":{'-'.join(times)}s" if times else ""
