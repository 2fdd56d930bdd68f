"""Write files whole or not at all, and read stored arrays without running anything."""

import json
import os
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mfhodg.errors import bad_input

Arrays = dict[str, np.ndarray]
DAMAGED = (
    OSError,
    ValueError,
    KeyError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, of the same suffix, which becomes `path` if the block ends well."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        os.replace(draft, path)
    except OSError as error:
        cause = f"it cannot be written ({error.strerror or error})"
        raise bad_input(
            path, cause, "Free some space or choose another place, and run again"
        ) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> Arrays:
    """Raises one of `DAMAGED` unless every array's checksum holds."""
    with zipfile.ZipFile(path) as archive:
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(
                archive.open(name), allow_pickle=False
            )
            for name in archive.namelist()
        }


def to_json(value: Any) -> np.ndarray:
    """JSON text, as an array that can be stored beside others."""
    return np.array(json.dumps(value))


def from_json(array: np.ndarray) -> Any:
    return json.loads(str(array))


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def check_writable(out: Path) -> None:
    """Find out before the long work."""
    if out.is_dir():
        raise bad_input(out, "it is a folder", "Give the name of a file")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()


def check_not_input(out: Path, *inputs: Path | None) -> None:
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise bad_input(out, "it is also the input", "Choose another name for the output")
