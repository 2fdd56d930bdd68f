"""BORIS's exports of aggregated events (a row for each) and tabular events (a row for each edge).

Their times are seconds on the observation's clock: its videos end to end, plus its time offset.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mfhodg.datasets._text import Row, Table
from mfhodg.datasets.labels._numbers import seconds
from mfhodg.datasets.labels._params import Protocol
from mfhodg.datasets.labels._tables import Export, Unused, read_any
from mfhodg.errors import bad_input

MARKS = {".", ","}  # BORIS writes three decimals, and no thousands.
FILES = ("media_file_name", "media_file_path", "media_file")
# The columns that are read here or only describe. The rest are the user's own variables.
OWN = re.compile(
    r"observation_.*|description|source|time(_offset_\(s\))?|coding_duration|media_.*|total_length"
    r"|fps.*|subject|behavior(_type)?|status|(start|stop|duration)_\(s\)|image_.*"
)
SAME_EVENT = re.compile(r"observation_id|subject|behavior|modifier.*")
NOBODY = "no focal subject"


def recognises(path: Path, head: str) -> bool:
    """Whether the file, whose text starts with `head`, is BORIS's."""
    return "observation id" in head.lower() and "behavior" in head.lower()


def read(path: Path, protocol: Protocol, unused: Unused) -> Export:
    """A row for each state event. A point event has no length to learn from."""
    table = read_any(path, _is_header, unused)
    if table is None:
        cause = "it holds no events with their media files"
        raise bad_input(path, cause, "In BORIS, export the aggregated or the tabular events")
    points = [row for row in table.rows if _status(row) == "POINT"]
    unused["point events"] += [row.cells["behavior"] for row in points]
    states = [row for row in table.rows if _status(row) != "POINT"]
    if states and "start_(s)" not in states[0].cells:
        states = list(_paired(states))
    _check_playlists(table)
    return Export([_clip_row(row, table) for row in states])


def _is_header(names: list[str]) -> bool:
    timed = {"start_(s)", "stop_(s)"} <= set(names) or "time" in names
    return timed and "behavior" in names and any(name in names for name in FILES)


def _status(row: Row) -> str:
    return (row.cells.get("status") or row.cells.get("behavior_type", "")).upper()


def _file(row: Row) -> str:
    return next(row.cells[name] for name in FILES if name in row.cells)


def _paired(rows: list[Row]) -> Iterator[Row]:
    """Each START row, with the time of its STOP."""
    running: dict[tuple[str, ...], Row] = {}
    for row in rows:
        key = tuple(cell for name, cell in row.cells.items() if SAME_EVENT.fullmatch(name))
        if _status(row) == "START" and key not in running:
            running[key] = row
        elif _status(row) == "STOP" and key in running:
            start = running.pop(key)
            times = {"start_(s)": start.cells["time"], "stop_(s)": row.cells["time"]}
            yield replace(start, cells=start.cells | times)
        else:
            raise row.fault("is not one of a START and its STOP", "Fix unpaired events in BORIS")
    for row in running.values():
        raise row.fault("has a START without a STOP", "Fix unpaired events in BORIS")


def _check_playlists(table: Table) -> None:
    """Before version 8, an export does not say how long each of several videos is."""
    in_first_player = [title for title in table.titles if title.startswith("Player #1")]
    files: dict[str, str] = {}
    for row in table.rows:
        first = files.setdefault(row.cells.get("observation_id", ""), _file(row))
        if "source" not in row.cells and (first != _file(row) or len(in_first_player) > 1):
            cause = "is in an observation of several videos, whose lengths are not given"
            raise row.fault(cause, "Export it again from BORIS 8 or later")


def _clip_row(row: Row, table: Table) -> Row:
    origin_s = _offset_s(row, table) + _earlier_videos_s(row)
    subject = row.cells.get("subject", "")
    cells = {name: cell for name, cell in row.cells.items() if not OWN.fullmatch(name)}
    cells["subject"] = "" if subject.lower() == NOBODY else subject
    cells |= {"file": _file(row), "label": row.cells["behavior"]}
    for column, edge in (("start_(s)", "start_s"), ("stop_(s)", "end_s")):
        cells[edge] = f"{round(seconds(row, column, MARKS) - origin_s, 4) + 0.0:.4f}"
    return replace(row, cells=cells)


def _offset_s(row: Row, table: Table) -> float:
    """Older tabular exports give it above the header."""
    stated = [title for title in table.titles if title.lower().startswith("time offset (s)")]
    above = stated[0].partition(")")[2].strip(',;\t" ') if stated else ""
    return _decimal(row, row.cells.get("time_offset_(s)") or above or "0")


def _earlier_videos_s(row: Row) -> float:
    """`source` is like "player #1:a.mp4;b.mp4|player #2:c.mp4", and the durations match it."""
    videos = row.cells.get("source", "").partition("|")[0].partition(":")[2].split(";")
    if _file(row) not in videos[1:]:
        return 0.0
    durations = row.cells.get("media_duration_(s)", "").partition("|")[0].split(";")
    if len(durations) != len(videos):
        raise row.fault("does not give each video's duration", "Export it again")
    return sum(_decimal(row, text) for text in durations[: videos.index(_file(row))])


def _decimal(row: Row, text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError as error:
        raise row.fault(f"has {text!r} for a number of seconds", "Export it again") from error
