"""Find a dataset's files, however its archives were unpacked, and name those that go unused."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

SYSTEM_FILE = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
NAMED_AT_MOST = 20


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What the folder holds, by name, without the files that operating systems leave there."""
    with os.scandir(folder) as found:
        kept = [entry for entry in found if not SYSTEM_FILE.fullmatch(entry.name)]
    return sorted(kept, key=lambda entry: entry.name)


def walk(root: Path, is_wanted: Callable[[os.DirEntry[str]], object]) -> Iterator[Path]:
    """The wanted files and folders under `root`. A wanted folder is not searched further.

    Links are followed, unless they lead back to a folder above them.
    """
    waiting = [(root, frozenset[Path]())] if root.is_dir() else []
    while waiting:
        folder, above = waiting.pop()
        real = folder.resolve()
        if real in above:
            continue
        for entry in entries(folder):
            if is_wanted(entry):
                yield folder / entry.name
            elif entry.is_dir():
                waiting.append((folder / entry.name, above | {real}))


def find(root: Path, name: re.Pattern[str]) -> list[Path]:
    """The files and folders at any depth whose whole name matches, in order."""
    return sorted(walk(root, lambda entry: name.fullmatch(entry.name)), key=str)


def unused_note(what: str, names: Sequence[object]) -> tuple[str, ...]:
    """A note that names what was not used, or none if `names` is empty."""
    names = list(dict.fromkeys(names))
    if not names:
        return ()
    shown = ", ".join(map(str, names[:NAMED_AT_MOST]))
    if len(names) > NAMED_AT_MOST:
        shown += f" and {len(names) - NAMED_AT_MOST:,} more"
    return (f"{what} not used: {shown}",)
