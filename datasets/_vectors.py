"""A clip's own features, from a `.npy` file or an array."""

from pathlib import Path

import numpy as np

from mfhodg.datasets.clips import Source, name_of
from mfhodg.datasets.frames._sources import existing
from mfhodg.errors import bad_input

MAX_WIDTH = 1 << 20
REMEDY = "Save one vector (D,) or a set of them (n, D) with numpy.save"


def read_vectors(source: Source) -> np.ndarray:
    """(n, D) float32. Axes of length 1 before the last two, as networks give, are dropped."""
    name = name_of(source)
    values = source if isinstance(source, np.ndarray) else _mapped(existing(source))
    while values.ndim > 2 and len(values) == 1:
        values = values[0]
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2):
        raise bad_input(name, f"it holds {values.dtype} of shape {values.shape}", REMEDY)
    if not 0 < values.shape[-1] <= MAX_WIDTH:
        raise bad_input(name, f"its vectors' length is not 1 to {MAX_WIDTH:,}", REMEDY)
    with np.errstate(over="ignore"):
        values = np.array(values, np.float32, ndmin=2)
    if not np.isfinite(values).all():
        raise bad_input(name, "some of its values are NaN or infinite", "Compute them again")
    return values


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy's header parser raises a dozen types
        raise bad_input(path, "it is damaged, pickled or no .npy file", REMEDY) from error
