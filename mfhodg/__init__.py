"""Action recognition in RGB, depth and event-camera recordings."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# In a checkout the subpackages are this folder's siblings; a wheel has them inside it.
_here = Path(__file__).parent
if not (_here / "descriptors").is_dir():
    __path__.append(str(_here.parent))

# Numba keeps kernels beside the source or under the home folder, and fails if it can do neither.
_homes = _here, os.path.expanduser("~"), os.environ.get("XDG_CACHE_HOME", "")
if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(h, os.W_OK) for h in _homes):
    _kernels = import_module("tempfile").TemporaryDirectory()
    os.environ["NUMBA_CACHE_DIR"] = _kernels.name

# Imported on first use, so that `mfhodg --help` loads neither Numba nor scikit-learn.
_HOMES = {
    "ActionClassifier": "_classifier",
    "Clip": "datasets.clips",
    "Descriptors": "_extraction",
    "FisherEncoder": "encoding._fisher",
    "InputError": "errors",
    "Live": "temporal._live",
    "MotionField": "datasets.motion._tracker",
    "Timeline": "temporal._timeline",
    "event_frames": "descriptors._event_frames",
    "extract": "_extraction",
    "motion_fields": "_extraction",
    "read_events": "datasets.events._recording",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mfhodg' has no attribute {name!r}")
    return getattr(import_module(f"mfhodg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
