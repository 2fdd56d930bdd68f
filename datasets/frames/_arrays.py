"""Recordings kept as one array: `.npy` of (T, H, W[, 3]) or `.mat` of (H, W, T)."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np

from mfhodg.datasets.frames._containers import is_truncated
from mfhodg.datasets.frames._pictures import StreamInfo, check_size
from mfhodg.errors import InputError, bad_input

ARRAY_SUFFIXES = (".npy", ".mat")
T = TypeVar("T")
MAX_INFLATION = 1032  # of zlib
MAX_MAT_VALUES = 2**29  # a .mat cannot be streamed; this is 1 GiB of 16-bit depth


def probe_array(name: object, shape: tuple[int, ...]) -> StreamInfo:
    if len(shape) not in (3, 4) or 0 in shape:
        raise bad_input(name, f"its shape {shape} is no series of pictures", "Give (frames, H, W)")
    check_size(name, shape[2], shape[1])
    return StreamInfo(shape[0], shape[2], shape[1])


def probe_array_file(path: Path) -> StreamInfo:
    if path.suffix.lower() == ".npy":
        return probe_array(path, load_array(path).shape)
    from scipy.io import whosmat  # slow to import, and most recordings do not need it

    with _reading(path):
        shapes = [shape for _, shape, _ in whosmat(path)]
    if sum(np.prod(shape, dtype=float) for shape in shapes) > MAX_MAT_VALUES:
        cause = f"it is over the limit of {MAX_MAT_VALUES:,} values for a .mat"
        raise bad_input(path, cause, "Save it as .npy or as images, which are streamed")
    height, width, frames = _only(path, [shape for shape in shapes if len(shape) == 3])
    return probe_array(path, (frames, height, width))


def load_array(path: Path) -> np.ndarray:
    """The frames along the first axis."""
    with _reading(path):
        if path.suffix.lower() == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        from scipy.io import loadmat

        # A look at the shapes costs most of a load, and a small file cannot inflate past the limit.
        if path.stat().st_size * MAX_INFLATION > 2 * MAX_MAT_VALUES:
            probe_array_file(path)
        return np.moveaxis(
            _only(path, [a for a in loadmat(path).values() if np.ndim(a) == 3]), 2, 0
        )


def _only(path: Path, found: list[T]) -> T:
    if len(found) != 1:
        cause = f"it holds {len(found)} arrays of (H, W, frames)"
        raise bad_input(path, cause, "Save exactly one in the file")
    return found[0]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if path.suffix.lower() == ".mat" and is_truncated(path, "mat"):
        raise bad_input(path, "it is truncated", "Copy or save it again")
    try:
        yield
    except NotImplementedError as error:
        raise bad_input(path, "it is in MATLAB's HDF5 format", "Save it with -v7") from error
    except InputError:
        raise
    except Exception as error:  # SciPy raises a dozen types on damaged files
        cause = f"it is truncated, corrupt or not an array of numbers ({error})"
        raise bad_input(path, cause, "Copy or save it again") from error
