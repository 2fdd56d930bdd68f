"""Results on disk, under keys that change with the input, the parameters and the code."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

import mfhodg
from mfhodg.datasets.clips import Joined, NamedFrames, Source
from mfhodg.export._files import DAMAGED, Arrays, read_arrays, write_arrays

LIMIT_GB = 20.0
DRAFT_LIFE_SECONDS = 24 * 3600
LIBRARIES = ("av", "numba", "numpy", "opencv-python-headless", "scikit-learn", "scipy")


def default_folder() -> Path:
    return Path(os.environ.get("MFHODG_CACHE") or user_cache_path("mfhodg"))


@cache
def _code_version() -> str:
    roots = [Path(folder) for folder in mfhodg.__path__]
    files = [*roots[0].rglob("*.py")]
    files += [
        f
        for part in ("datasets", "descriptors", "encoding")
        for f in roots[-1].glob(f"{part}/**/*.py")
    ]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files)))
    return digest.hexdigest() + " ".join(map(version, LIBRARIES))


def key_of(*parts: object) -> str:
    """`parts` must have a `repr` that says all about them."""
    return hashlib.sha256(repr((_code_version(), parts)).encode()).hexdigest()[:40]


def fingerprint(source: Source) -> str:
    """Changes whenever the source does. The change time catches edits that keep the date."""
    if isinstance(source, np.ndarray):
        digest = hashlib.sha256()
        for part in np.array_split(np.atleast_1d(source), 1 + source.nbytes // 2**26):
            digest.update(part.tobytes())
        return key_of(source.shape, source.dtype, digest.hexdigest())
    if isinstance(source, Joined):
        return key_of([fingerprint(part) for part in source.parts])
    if isinstance(source, NamedFrames):
        return key_of(fingerprint(source.home), source.names)
    path = Path(source).absolute()
    try:
        entries: list = sorted(os.scandir(path), key=lambda e: e.name) if path.is_dir() else [path]
        stats = [(e.name, e.stat()) for e in entries if e.is_file()]
    except OSError:
        stats = []  # reading it will say what is wrong
    return key_of(str(path), [(n, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats])


class Cache:
    """Entries are written whole and checked when read, so runs can share a cache or be killed.

    Only two folders of its own are ever touched, whatever else `folder` holds.
    """

    def __init__(
        self, folder: str | os.PathLike[str] | None = None, limit_gb: float = LIMIT_GB
    ) -> None:
        self.entries = Path(folder or default_folder()).absolute() / "entries-1"
        self.demos = self.entries.with_name("generated-demos")
        self._limit = limit_gb * 1e9

    def path(self, key: str, suffix: str = ".npz") -> Path:
        return self.entries / key[:2] / f"{key}{suffix}"

    def get(self, key: str) -> Arrays | None:
        try:
            arrays = read_arrays(self.path(key))
        except DAMAGED:
            return None
        with suppress(OSError):
            os.utime(self.path(key))
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        write_arrays(self.path(key), arrays)
        # By lot, about once per twentieth of the limit, however many processes do the writing.
        lot = int(key[-8:], 16) / 16**8
        if sum(array.nbytes for array in arrays.values()) > lot * self._limit / 20:
            self.trim()

    def clear(self) -> None:
        for folder in (self.entries, self.demos):
            shutil.rmtree(folder, ignore_errors=True)

    def trim(self) -> int:
        """Remove the entries used longest ago until the rest fit. Gives the bytes that remain."""
        found = []
        for path in self.entries.glob("*/*"):
            with suppress(OSError):  # another run may have removed it
                stat = path.stat()
                found.append((stat.st_mtime, stat.st_size, path))
        size = sum(length for _, length, _ in found)
        for used, length, path in sorted(found):
            if (
                time.time() - used > DRAFT_LIFE_SECONDS
                if path.name[0] == "."
                else size > self._limit
            ):
                path.unlink(missing_ok=True)
                size -= length
        return size
