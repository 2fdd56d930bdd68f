"""Arrays too large for memory, in a file that vanishes with the process, however that ends."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mfhodg.errors import bad_input

BLOCK_VALUES = 2**25  # 128 MB


class Scratch:
    """Plain reads and writes, not a map: a full disk is then an error and not a crash, and pages
    once read do not count as this process's memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._end = 0
        with self._writing():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            cause = f"it cannot be written ({error.strerror})"
            remedy = "Free some space or move --cache, and run again"
            raise bad_input(self._folder, cause, remedy) from error

    def reserve(self, size: int) -> int:
        """The offset of `size` bytes that nothing else uses."""
        with self._lock:
            self._end += size
            return self._end - size

    def write(self, offset: int, array: np.ndarray) -> None:
        with self._writing():
            self._file.seek(offset)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()

    def read(self, offset: int, out: np.ndarray) -> None:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(out.data)  # type: ignore[attr-defined]

    def mapped(self) -> np.ndarray:
        return np.memmap(self._file, np.uint8, "r")


class DiskMatrix:
    """An (n, D) float32 matrix in a scratch file, read by arrays of row numbers."""

    def __init__(self, scratch: Scratch, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._scratch = scratch
        self._row_bytes = 4 * shape[1]
        self._offset = scratch.reserve(shape[0] * self._row_bytes)

    def write(self, row: int, values: np.ndarray) -> None:
        """Store one row, or several from `row` on."""
        self._scratch.write(self._offset + row * self._row_bytes, np.asarray(values, np.float32))

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), self.shape[1]), np.float32)
        for row, into in zip(rows.tolist(), out, strict=True):
            self._scratch.read(self._offset + row * self._row_bytes, into)
        return out

    def _blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """Positions in `rows`, in runs that fit in memory."""
        count = 1 + len(rows) * self.shape[1] // BLOCK_VALUES
        return np.array_split(np.arange(len(rows)), count)

    def gram(self, rows: np.ndarray) -> np.ndarray:
        """`self[rows] @ self[rows].T`"""
        gram = np.empty((len(rows), len(rows)), np.float32)
        blocks = self._blocks(rows)
        for number, first in enumerate(blocks):
            left = self[rows[first]]
            gram[np.ix_(first, first)] = left @ left.T
            for second in blocks[number + 1 :]:
                product = left @ self[rows[second]].T
                gram[np.ix_(first, second)] = product
                gram[np.ix_(second, first)] = product.T
        return gram

    def times(self, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """`self[rows] @ matrix`"""
        return np.concatenate([self[rows[block]] @ matrix for block in self._blocks(rows)])

    def combined(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """`self[rows].T @ coefficients`"""
        out = np.zeros((self.shape[1], coefficients.shape[1]), np.float32)
        for block in self._blocks(rows):
            out += self[rows[block]].T @ coefficients[block].astype(np.float32)
        return out
