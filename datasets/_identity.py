"""Whether two mentions are of one recording: by name, or by content under any name."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

import numpy as np

from mfhodg.datasets.clips import Joined, NamedFrames, Source
from mfhodg.datasets.frames._sources import file_of

GLIMPSE_BYTES = 1 << 16
CHUNK_BYTES = 1 << 26
Originals = dict[Hashable, Hashable]


def identity(source: Source | None) -> Hashable:
    """Equal for two mentions of one source under one name."""
    if isinstance(source, str | os.PathLike):
        return os.path.abspath(source)
    if source is None or isinstance(source, NamedFrames | Joined):
        return source
    return id(source)


def files_of(source: str | os.PathLike[str]) -> list[str]:
    """The source's file, or those in its folder; none if it cannot be read."""
    home = file_of(source)
    with suppress(OSError):  # reading it will say what is wrong
        if home.is_dir():
            return sorted(entry.path for entry in os.scandir(home) if entry.is_file())
        if home.is_file():
            return [str(home)]
    return []


def array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(repr((array.shape, array.dtype)).encode())
    for part in np.array_split(np.atleast_1d(array), 1 + array.nbytes // CHUNK_BYTES):
        digest.update(part.tobytes())
    return digest.hexdigest()


def originals(sources: Iterable[Source]) -> Originals:
    """For each source's `identity`, that of the first source with the same content.

    Only sources of equal size are opened, and only those whose middles agree are read whole.
    """
    named = {identity(source): source for source in sources}
    first = {name: name for name in named}
    alike = [list(named)]
    for mark in (_size, _glimpse, _digest):
        alike = [part for names in alike for part in _parted(names, named, mark)]
    for names in alike:
        first |= dict.fromkeys(names, names[0])
    return first


def _parted(
    names: list[Hashable], named: dict[Hashable, Source], mark: Callable[[list[str]], Hashable]
) -> list[list[Hashable]]:
    """The sets of two or more `names` whose files have the same `mark`."""
    parts: dict[Hashable, list[Hashable]] = defaultdict(list)
    for name in names:
        source = named[name]
        if isinstance(source, np.ndarray):
            parts[source.shape if mark is _size else array_digest(source), ""].append(name)
        elif isinstance(source, str | os.PathLike) and (files := files_of(source)):
            track = os.path.abspath(source).removeprefix(os.path.abspath(file_of(source)))
            with suppress(OSError):
                parts[mark(files), track].append(name)
    return [part for part in parts.values() if len(part) > 1]


def _size(files: list[str]) -> Hashable:
    return len(files), sum(map(os.path.getsize, files))


def _glimpse(files: list[str]) -> Hashable:
    path = files[len(files) // 2]
    with open(path, "rb") as file:
        file.seek(os.path.getsize(path) // 2)
        return hashlib.sha256(file.read(GLIMPSE_BYTES)).digest()


def _digest(files: list[str]) -> Hashable:
    digests = []
    for path in files:
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(digests)).digest()
