"""Recordings kept as one array: `.npy` of (T, H, W[, 3]) or `.mat` of (H, W, T)."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from mfhodg.datasets.containers import is_truncated
from mfhodg.datasets.pictures import StreamInfo, check_size
from mfhodg.errors import InputError, bad_input

ARRAY_SUFFIXES = (".npy", ".mat")
MAX_MAT_VALUES = 2**29  # a .mat cannot be streamed; this is 1 GiB of 16-bit depth


def probe_array(name: object, shape: tuple[int, ...]) -> StreamInfo:
    if len(shape) not in (3, 4) or 0 in shape:
        raise bad_input(name, f"its shape {shape} is no series of pictures", "Give (frames, H, W)")
    check_size(name, shape[2], shape[1])
    return StreamInfo(shape[0], shape[2], shape[1])


def probe_array_file(path: Path) -> StreamInfo:
    if path.suffix.lower() == ".npy":
        return probe_array(path, load_array(path).shape)
    height, width, frames = _mat_variable(path)[1]
    return probe_array(path, (frames, height, width))


def load_array(path: Path) -> np.ndarray:
    """The frames along the first axis."""
    with _reading(path):
        if path.suffix.lower() == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        from scipy.io import loadmat  # slow to import, and most recordings do not need it

        key = _mat_variable(path)[0]
        return np.moveaxis(loadmat(path, variable_names=[key])[key], 2, 0)


def _mat_variable(path: Path) -> tuple[str, tuple[int, ...]]:
    from scipy.io import whosmat

    if is_truncated(path, "mat"):
        raise bad_input(path, "it is truncated", "Copy or save it again")
    with _reading(path):
        found = [(key, shape) for key, shape, _ in whosmat(path) if len(shape) == 3]
    if len(found) != 1:
        cause = f"it holds {len(found)} arrays of (H, W, frames)"
        raise bad_input(path, cause, "Save exactly one in the file")
    if np.prod(found[0][1], dtype=float) > MAX_MAT_VALUES:
        cause = f"it is over the limit of {MAX_MAT_VALUES:,} values for a .mat"
        raise bad_input(path, cause, "Save it as .npy or as images, which are streamed")
    return found[0]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise bad_input(path, "it is in MATLAB's HDF5 format", "Save it with -v7") from error
    except InputError:
        raise
    except Exception as error:  # SciPy raises a dozen types on damaged files
        cause = f"it is truncated, corrupt or not an array of numbers ({error})"
        raise bad_input(path, cause, "Copy or save it again") from error
