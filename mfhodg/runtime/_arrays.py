"""Named arrays in one `.npz`, as the cache and model files hold them. Reading runs nothing."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


class DamagedArrays(ValueError):
    """The file is missing, damaged or no archive of plain arrays."""


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As `numpy.savez`, which cannot refuse to pickle before NumPy 2.2."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_arrays(path: Path) -> Arrays:
    """Raises `DamagedArrays` unless every array's checksum holds."""
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                checked = io.BytesIO(archive.read(name))
                array = np.lib.format.read_array(checked, allow_pickle=False)
                arrays[name.removesuffix(".npy")] = array
    except Exception as error:  # zipfile and NumPy's header parser raise a dozen types
        raise DamagedArrays(str(error)) from error
    return arrays


def to_json(value: Any) -> np.ndarray:
    """JSON text, as an array that can be stored beside others."""
    return np.array(json.dumps(value))


def from_json(array: np.ndarray) -> Any:
    return json.loads(str(array))


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays under the names `prefix/name`."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The inverse of `prefixed`, which leaves all other arrays out."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
