"""Label Studio's exports: JSON, and the flat JSON-MIN and CSV.

`TimelineLabels` count frames from 1 and include the last, `Labels` on a video's sound are in
seconds, and `Choices` label the whole video.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mfhodg.datasets._text import Row
from mfhodg.datasets.labels._params import Protocol
from mfhodg.datasets.labels._tables import Export, Unused, cells_of, read_any, read_json
from mfhodg.errors import InputError, bad_input

BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
VIDEO_KEYS = ("video", "video_url", "file", "url")
RATE_KEYS = ("fps", "framerate", "frame_rate")
SIGNS = re.compile(r'"annotations"\s*:|"timelinelabels"|\blead_time\b')
OWN_RATE = (
    "Label Studio's frames are taken as the video's own: if the project's frameRate (24 unless "
    "set) is not the video's, give it as protocol.label_fps"
)
Value = dict[str, Any]  # a region or a choice, as Label Studio stores it
Task = tuple[str, dict[str, str], list[Value]]  # its name, its data and its values


def recognises(path: Path, head: str) -> bool:
    """Whether the file, whose text starts with `head`, is Label Studio's."""
    return bool(SIGNS.search(head))


def read(path: Path, protocol: Protocol, unused: Unused) -> Export:
    """A row for each labelled region of each task. Fields of the task's data become columns."""
    try:
        tasks = list(_tasks(path, unused))
        rows = [row for task in tasks for row in _rows(path, task, protocol, unused)]
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        cause = "it is not laid out as Label Studio exports its tasks"
        raise bad_input(path, cause, "Export them again, as JSON") from error
    is_counted = any("start_frame" in row.cells for row in rows)
    return Export(rows, notes=(OWN_RATE,) if is_counted else ())


def _tasks(path: Path, unused: Unused) -> Iterator[Task]:
    entries = read_json(path) if path.suffix.lower() == ".json" else []
    if entries and "data" in entries[0]:
        for number, entry in enumerate(entries, 1):
            name = f"task {entry.get('id', number)}"
            yield name, cells_of(entry["data"]), _values(name, entry["annotations"], unused)
        return
    table = read_any(path, lambda names: "id" in names, unused)
    if table is None:
        raise bad_input(path, "it holds no tasks", "Export them again, as JSON")
    latest: dict[str, Row] = {}
    for row in sorted(table.rows, key=lambda row: int(row.cells.get("annotation_id") or 0)):
        if row.cells["id"] in latest:
            unused["earlier annotations"].append(f"task {row.cells['id']}")
        latest[row.cells["id"]] = row
    yield from (_flat_task(row) for row in table.rows if latest[row.cells["id"]] is row)


def _values(name: str, annotations: list[dict[str, Any]], unused: Unused) -> list[Value]:
    """Those of the annotation that is marked as the ground truth, or else of the latest."""
    done = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    if not done:
        return []
    if len(done) > 1:
        unused["earlier annotations"].append(name)
    done.sort(key=lambda own: (bool(own.get("ground_truth")), int(own.get("id", 0))))
    return [result["value"] for result in done[-1]["result"] if "value" in result]


def _flat_task(row: Row) -> Task:
    """Regions are JSON in a cell, and a single choice is plain text."""
    data = {}
    values: list[Value] = []
    for name, cell in row.cells.items():
        if cell.startswith(("[{", '{"choices"')):
            stored = json.loads(cell)
            values += stored if isinstance(stored, list) else [stored]
        elif name in ("choice", "label", "class", "action") and cell:
            values.append({"choices": [cell]})
        elif name not in BOOKKEEPING:
            data[name] = cell
    return f"task {row.cells['id']}", data, values


def _rows(path: Path, task: Task, protocol: Protocol, unused: Unused) -> Iterator[Row]:
    name, data, values = task
    fps = protocol.label_fps or _stated_fps(data, values)
    regions = [cells for value in values for cells in _regions(value, fps)]
    choices = [{"label": label} for value in values for label in value.get("choices", [])]
    if len(choices) > 1 and not regions:
        raise bad_input(path, f"{name} has several choices", "Give each video one class")
    if regions and choices:
        unused["choices beside regions"].append(name)
    if not regions and not choices:
        unused["tasks without labels"].append(name)
    if any("sequence" in value for value in values):
        unused["boxes"].append(name)
    for cells in regions or choices:
        yield Row(path, name, _shared_cells(path, name, data) | cells_of(cells))


def _stated_fps(data: dict[str, str], values: list[Value]) -> float:
    """The rate that frames were counted at, or 0. A task's data may give it, or its boxes."""
    rates = [float(data[key]) for key in RATE_KEYS if data.get(key)]
    boxes = [value for value in values if value.get("framesCount") and value.get("duration")]
    rates += [box["framesCount"] / box["duration"] for box in boxes]
    return rates[0] if rates else 0.0


def _regions(value: Value, fps: float) -> Iterator[dict[str, Any]]:
    for label in value.get("timelinelabels", []):
        for span in value["ranges"]:
            start = max(span["start"] - 1, 0)
            if fps:
                yield {"label": label, "start_s": start / fps, "end_s": span["end"] / fps}
            else:
                yield {"label": label, "start_frame": start, "end_frame": span["end"]}
    if "start" in value:
        for label in value.get("labels", []):
            yield {"label": label, "start_s": value["start"], "end_s": value["end"]}


def _shared_cells(path: Path, name: str, data: dict[str, str]) -> dict[str, str]:
    """The task's data, with its video's address as a path."""
    keys = [key for key in VIDEO_KEYS if key in data] or list(data)[: len(data) == 1]
    if not keys:
        raise bad_input(path, f"{name} does not say which is its video", "Name that field video")
    address = data[keys[0]]
    local = address.partition("/local-files/?d=")[2]
    others = {key: cell for key, cell in data.items() if key not in (keys[0], *RATE_KEYS)}
    return others | {"file": unquote(local or address.partition("?")[0])}
