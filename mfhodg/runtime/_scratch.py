"""Arrays too large for memory, in a file that vanishes with the process, however that ends."""

import tempfile
import threading
from pathlib import Path

import numpy as np

from mfhodg.errors import bad_input


class Scratch:
    """Plain reads and writes, not a map: a full disk is then an error and not a crash, and pages
    once read do not count as this process's memory."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> Exception:
        cause = f"it cannot be written ({error.strerror})"
        return bad_input(self._folder, cause, "Free some space or move --cache, and run again")

    def write(self, offset: int, array: np.ndarray) -> None:
        try:
            self._file.seek(offset)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        except OSError as error:
            raise self._unwritable(error) from error

    def read(self, offset: int, out: np.ndarray) -> None:
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(out.data)  # type: ignore[attr-defined]

    def mapped(self) -> np.ndarray:
        return np.memmap(self._file, np.uint8, "r")


class Rows:
    """An (n, D) float32 matrix at `offset` in a scratch file, read by arrays of row numbers."""

    def __init__(self, scratch: Scratch, offset: int, shape: tuple[int, int]) -> None:
        self._scratch, self._offset, self.shape = scratch, offset, shape

    def __setitem__(self, row: int, values: np.ndarray) -> None:
        self._scratch.write(self._offset + 4 * row * self.shape[1], values)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), self.shape[1]), np.float32)
        for row, into in zip(rows.tolist(), out, strict=True):
            self._scratch.read(self._offset + 4 * row * self.shape[1], into)
        return out

    def blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """Positions in `rows`, in runs whose vectors take at most about 128 MB."""
        return np.array_split(np.arange(len(rows)), 1 + len(rows) * self.shape[1] // 2**25)

    def gram(self, rows: np.ndarray) -> np.ndarray:
        gram, blocks = np.empty((len(rows), len(rows)), np.float32), self.blocks(rows)
        for k, a in enumerate(blocks):
            left = self[rows[a]]
            for b in blocks[k:]:
                gram[np.ix_(a, b)] = product = left @ (left if b is a else self[rows[b]]).T
                gram[np.ix_(b, a)] = product.T
        return gram

    def times(self, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """`self[rows] @ matrix`"""
        return np.concatenate([self[rows[block]] @ matrix for block in self.blocks(rows)])

    def combined(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """`self[rows].T @ coefficients`"""
        out = np.zeros((self.shape[1], coefficients.shape[1]), np.float32)
        for block in self.blocks(rows):
            out += self[rows[block]].T @ coefficients[block].astype(np.float32)
        return out
