"""Results on disk, which spare later runs the work. A run gives the same answers without them."""

import logging
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from mfhodg._atomic import DRAFT_PREFIX, replacing
from mfhodg.errors import bad_input
from mfhodg.runtime._arrays import Arrays, DamagedArrays, read_arrays, write_arrays

log = logging.getLogger(__name__)
DEFAULT_LIMIT_GB = 20.0
DRAFT_LIFE_SECONDS = 24 * 3600
TRIMS_PER_LIMIT = 20


@cache
def _substitute(folder: Path) -> tempfile.TemporaryDirectory:
    """A folder that lasts as long as this process."""
    log.warning("%s cannot be written, so this run's work is not kept", folder)
    return tempfile.TemporaryDirectory(prefix="mfhodg-")


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


class Cache:
    """Entries are written whole and checked when read, so runs can share a cache or be killed.

    Only two folders of its own are ever touched, whatever else `folder` holds.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        home = Path(folder or os.environ.get("MFHODG_CACHE") or user_cache_path("mfhodg"))
        self.entries = home.absolute() / "entries-1"
        if not _writable(self.entries):
            self.entries = Path(_substitute(home).name) / self.entries.name
            self.entries.mkdir(exist_ok=True)
        self.demos = self.entries.with_name("generated-demos")
        self._limit_file = self.entries / "limit-gb"
        self._warned = False
        self.limit_gb = DEFAULT_LIMIT_GB
        with suppress(OSError, ValueError):
            self.limit_gb = float(self._limit_file.read_text())

    def set_limit(self, limit_gb: float) -> None:
        """The limit stays with the cache, for every later command."""
        if not limit_gb >= 0:
            raise bad_input("--cache-gb", f"{limit_gb} is no size", "Give 0 or more")
        self.limit_gb = limit_gb
        with replacing(self._limit_file) as draft:
            draft.write_text(repr(limit_gb))

    def path(self, key: str, suffix: str = ".npz") -> Path:
        return self.entries / key[:2] / f"{key}{suffix}"

    def get(self, key: str) -> Arrays | None:
        try:
            arrays = read_arrays(self.path(key))
        except DamagedArrays:
            return None
        with suppress(OSError):
            os.utime(self.path(key))
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        try:
            with replacing(self.path(key)) as draft:
                write_arrays(draft, arrays)
        except OSError as error:
            if not self._warned:
                log.warning("%s: some work is not kept (%s)", self.entries.parent, error.strerror)
            self._warned = True
        # By lot, so that trims keep pace with the writing however many processes do it.
        lot = int(key[-8:], 16) / 16**8
        size = sum(array.nbytes for array in arrays.values())
        if size > lot * self.limit_gb * 1e9 / TRIMS_PER_LIMIT:
            self.trim()

    def clear(self) -> None:
        """Only a limit that was given stays."""
        for folder in (self.entries, self.demos):
            shutil.rmtree(folder, ignore_errors=True)
        if self.limit_gb != DEFAULT_LIMIT_GB:
            self.set_limit(self.limit_gb)

    def size(self) -> int:
        """The entries' bytes."""
        return sum(size for _, size, _ in self._listing())

    def trim(self) -> None:
        """Remove abandoned drafts, and the entries used longest ago until the rest fit."""
        listing = self._listing()
        excess = sum(size for _, size, _ in listing) - self.limit_gb * 1e9
        for used, size, path in sorted(listing):
            if path.name.startswith(DRAFT_PREFIX):
                unwanted = time.time() - used > DRAFT_LIFE_SECONDS
            else:
                unwanted = excess > 0
            if unwanted:
                with suppress(OSError):
                    path.unlink()
                excess -= size

    def _listing(self) -> list[tuple[float, int, Path]]:
        """Each entry's time of last use, its size and its path."""
        listing = []
        for path in self.entries.glob("*/*"):
            with suppress(OSError):  # another run may have removed it
                stat = path.stat()
                listing.append((stat.st_mtime, stat.st_size, path))
        return listing
