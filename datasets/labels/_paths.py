"""Find the recordings that a table of labels names."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from mfhodg.datasets._listing import walk
from mfhodg.datasets._text import Row
from mfhodg.datasets.frames._sources import file_of, streams_in, tracks_in
from mfhodg.errors import InputError

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # Label Studio puts it before an upload's name.


class Recordings:
    """Finds each recording, and what it holds, once.

    Args:
        root: The folder in which recordings that have moved are looked for.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, list[Path]] | None = None
        self.streams = cache(_streams)

    def typed(self, row: Row, cell: str) -> Path:
        """A path that was typed in a command: relative to the table, or to the working folder."""
        beside = located(row.path.parent, cell)
        here = located(Path(), cell)
        if not exists(here):
            return beside
        if exists(beside) and not file_of(here).samefile(file_of(beside)):
            cause = f"names {cell}, which is both beside the table and in the working folder"
            raise row.fault(cause, "Write its full path, or run this in the table's folder")
        return beside if exists(beside) else here

    def moved(self, row: Row, cell: str) -> Path:
        """A path from another computer: where it says, or else the file of that name."""
        path = located(row.path.parent, cell)
        if exists(path):
            return path
        parts = PurePosixPath(cell.replace("\\", "/")).parts or (cell,)
        found = self._named(parts[-1]) or self._named(UPLOAD_PREFIX.sub("", parts[-1]))
        if not found:
            return path
        likeness = [(p.parent == row.path.parent, _common_end(p.parts, parts)) for p in found]
        if likeness.count(max(likeness)) > 1:
            cause = f"names {parts[-1]}, which could be {found[0]} or {found[1]}"
            raise row.fault(cause, "Put the right one beside this file")
        return found[likeness.index(max(likeness))]

    def _named(self, name: str) -> list[Path]:
        if self._files is None:
            self._files = {}
            for path in walk(self._root, lambda entry: entry.is_file()):
                for name_there in {path.name, _as_uploaded(path.name)}:
                    self._files.setdefault(name_there, []).append(path)
        return self._files.get(name, [])


def located(folder: Path, cell: str) -> Path:
    """A backslash is Windows' separator, unless a file really has it in its name."""
    if "\\" not in cell or exists(folder / cell):
        return folder / cell
    return folder / cell.replace("\\", "/")


def exists(path: Path) -> bool:
    """Whether the recording is there. Its name may end in `#track`."""
    return os.path.exists(file_of(path))


def _as_uploaded(name: str) -> str:
    """The name as Django, and so Label Studio, stores it."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))


def with_likely_streams(found: Mapping[Path, tuple[str, ...]]) -> dict[Path, tuple[str, ...]]:
    """Give each absent or damaged recording the streams that most of the others hold.

    It is then refused by name when it is read, and does not decide what the others must hold.
    """
    usual = Counter(streams for streams in found.values() if streams).most_common(1)
    likely = usual[0][0] if usual else ("rgb",)
    return {
        path: own if own and (own == likely or _is_readable(path)) else likely
        for path, own in found.items()
    }


def _is_readable(path: Path) -> bool:
    try:
        return bool(tracks_in(path))
    except InputError:
        return False


def _streams(path: Path) -> tuple[str, ...]:
    return streams_in(path) if exists(path) else ()


def _common_end(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return len(os.path.commonprefix([first[::-1], second[::-1]]))
