"""What each of a table's columns is for. One that could change a result is never just unused."""

import re
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from mfhodg.datasets._text import Table
from mfhodg.datasets.labels._bounds import TimeColumns
from mfhodg.datasets.labels._names import SIDES, Spellings
from mfhodg.errors import bad_input

STREAMS = ("rgb", "depth", "events", "features")
NUMBERED = r"(_?\(?(id|no|nr|num|number|name|code|index|idx|#)[.)]?){0,2}"
LABEL = re.compile(r"(label|class|action|activity|behaviou?r|gesture|annotation)(_?name)?|labels")
FILE = re.compile(r"(file|video|media|recording|video_?file)(_?(path|name))?|path|clip(_?path)?")
STREAM = re.compile(rf"({'|'.join(STREAMS)})_?(path|file|video|folder|dir)")
PERSON = re.compile(
    r"(?!(n|nb|num|number|has|is)_|\w+_of_)(\w+_)?"  # not a count of people, nor their age
    r"(subject|subj|participant|person|actor|performer|user|signer|patient|speaker"
    rf"|volunteer|individual|animal|child|student|player|operator|worker)s?{NUMBERED}"
    rf"|groups?{NUMBERED}|p_?id|sid|sub|who"
)
SPLIT = re.compile(r"(data_?)?(split|set|subset|partition)s?_?\d*")
FOLD = re.compile(rf"(cv_?|k_?|test_?)?folds?{NUMBERED}|cv")
FPS = re.compile(r"fps|frame_?rate(_?\(?(fps|hz)\)?)?")
REMARK = re.compile(r"(note|comment|remark|score:).*")
SPLIT_WORD = re.compile(
    r"(is)?(train|test|val)(ing|idation|set)?|splits?|k?folds?|holdout|partition|subset"
)
TIME_WORD = re.compile(
    r"(start|begin|onset|time)\w*|\w*(start|time)|end(e|ed|ing)?|stop|offset|frame|secs?|seconds"
    r"|ms|t|tmin|tmax|anfang|d[eé]but|inicio"
)
EDIT_POINT = re.compile(r"(mark_?)?(in|out)(_?point)?")
RANGE_CELL = re.compile(r"[\[(]?\d[\d.:]*\s*(-|–|to|,\s|;|\.\.)\s*\d[\d.:]*[\])]?")
RANGE_WORDS = {"frames", "range", "interval", "span", "segment", "segments", "bounds"}
NOT_TIME_WORDS = {"width", "height", "size", "id", "total"}
TIME_CELL = re.compile(r"(?!\d{1,4}([-/.])\d\d?\1\d{2,4})[\[(]?-?\.?\d.*")  # a number, but no date
Filled = dict[str, list[str]]  # each column's non-empty cells


@dataclass(frozen=True)
class Columns:
    """A table's column for each purpose, or "" for none. `file` names a recording of any kind."""

    label: str
    streams: dict[str, str]
    file: str
    group: str
    splits: list[str]
    fold: str
    fps: str
    times: TimeColumns
    unused: list[str]


def is_header(names: list[str]) -> bool:
    """Whether these column names include a label and a recording."""
    named = any(n in STREAMS or STREAM.fullmatch(n) or FILE.fullmatch(n) for n in names)
    return named and any(map(LABEL.fullmatch, names))


def columns_of(table: Table) -> Columns:
    """Give each column of a table with rows its purpose, and refuse those that are ambiguous."""
    path = table.rows[0].path
    left = _filled(table)
    remarks = _take(left, REMARK)
    label = _only(path, left, LABEL, "label") or "label"
    streams = _streams(left)
    # Beside a stream's own column, `video` or `file` is only the clip's name.
    file = "" if streams.keys() & {"rgb", "events"} else _only(path, left, FILE, "file")
    splits = _splits(path, left)
    group = _group(table, _take(left, PERSON))
    fold = _only(path, left, FOLD, "")
    fps = _only(path, left, FPS, "fps")
    times = TimeColumns(path, left, table.separator)
    rest = {name: cells for name, cells in left.items() if name not in times.read}
    for name, cells in rest.items():
        if name not in times.idle:
            _check_harmless(path, name, cells)
    return Columns(label, streams, file, group, splits, fold, fps, times, [*rest, *remarks])


def _filled(table: Table) -> Filled:
    filled: Filled = {}
    for row in table.rows:
        for name, cell in row.cells.items():
            filled.setdefault(name, []).append(cell)
    return {name: list(filter(None, cells)) for name, cells in filled.items() if any(cells)}


def _take(left: Filled, pattern: re.Pattern[str]) -> list[str]:
    names = [name for name in left if pattern.fullmatch(name)]
    for name in names:
        del left[name]
    return names


def _only(path: Path, left: Filled, pattern: re.Pattern[str], usual: str) -> str:
    """Take the column of the `usual` name, or else the one that matches."""
    names = [usual] if usual in left else [name for name in left if pattern.fullmatch(name)]
    if len(names) > 1:
        remedy = f"Rename the right one {usual}" if usual else "Remove one"
        raise bad_input(path, f"its columns {names[0]} and {names[1]} have one purpose", remedy)
    if not names:
        return ""
    del left[names[0]]
    return names[0]


def _streams(left: Filled) -> dict[str, str]:
    streams = {match[1]: name for name in left if (match := STREAM.fullmatch(name))}
    streams |= {name: name for name in left if name in STREAMS}
    for name in streams.values():
        del left[name]
    return {stream: streams[stream] for stream in STREAMS if stream in streams}


def _splits(path: Path, left: Filled) -> list[str]:
    """A column is a split by its name, or by holding words like "train"."""
    splits = []
    for name, cells in list(left.items()):
        words = {cell.lower() for cell in cells}
        sides = {SIDES[word] for word in words if word in SIDES}
        if SPLIT.fullmatch(name) and not sides:
            cause = f"its column {name} looks like a split, but holds {cells[0]!r}"
            remedy = f"Write train, val or test; or rename it fold, or note_{name} to leave it out"
            raise bad_input(path, cause, remedy)
        if SPLIT.fullmatch(name) or (len(sides) > 1 and "train" in sides):
            splits.append(name)
            del left[name]
    return natsorted(splits)


def _group(table: Table, names: list[str]) -> str:
    """Of several columns of people, the one that keeps all the others' people together."""
    for name in sorted(names, key=lambda name: name != "group"):
        if all(_keeps_together(table, name, other) for other in names):
            return name
        if name == "group":
            break
    if not names:
        return ""
    cause = f"its columns {' and '.join(names)} group the clips differently"
    remedy = "Name the one to split by group, and put note_ before the others' names"
    raise bad_input(table.rows[0].path, cause, remedy)


def _keeps_together(table: Table, group: str, other: str) -> bool:
    spellings = Spellings()
    pairs = {
        (spellings[row.cells[other]], spellings[row.cells.get(group, "")])
        for row in table.rows
        if row.cells.get(other)
    }
    people = {person for person, _ in pairs}
    return len(people) in (1, len(pairs))


def _check_harmless(path: Path, name: str, cells: list[str]) -> None:
    words = set(re.findall(r"[^\W\d_]+", name))
    if any(map(SPLIT_WORD.fullmatch, words)):
        cause = f"its column {name} looks like a split"
        wanted = "split, with train, val or test in it, or fold"
    elif _looks_like_time(name, words, cells):
        cause = f"its column {name} looks like a time"
        wanted = "start_s, end_s, start_frame or end_frame (from 0, the end exclusive)"
    else:
        return
    raise bad_input(path, cause, f"Rename it {wanted}; or note_{name} to leave it out")


def _looks_like_time(name: str, words: set[str], cells: list[str]) -> bool:
    if words & RANGE_WORDS and any(map(RANGE_CELL.fullmatch, cells)):
        return True
    is_named = EDIT_POINT.fullmatch(name) or any(map(TIME_WORD.fullmatch, words))
    return bool(is_named) and not words & NOT_TIME_WORDS and any(map(TIME_CELL.fullmatch, cells))
