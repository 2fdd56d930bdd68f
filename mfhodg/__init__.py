"""Action recognition in RGB, depth and event-camera recordings."""

import os
from importlib import import_module
from pathlib import Path

import lazy_loader

__version__ = "0.2.0"

# In a checkout the subpackages are this folder's siblings; a wheel has them inside it.
_here = Path(__file__).parent
if not (_here / "descriptors").is_dir():
    __path__.append(str(_here.parent))

# Numba keeps kernels beside the source or under the home folder, and fails if it can do neither.
_homes = _here, os.path.expanduser("~"), os.environ.get("XDG_CACHE_HOME", "")
if "NUMBA_CACHE_DIR" not in os.environ and not any(os.access(h, os.W_OK) for h in _homes):
    _kernel_folder = import_module("tempfile").TemporaryDirectory()
    os.environ["NUMBA_CACHE_DIR"] = _kernel_folder.name

# The public names stand in `__init__.pyi`, for type checkers too. Each is imported on first use,
# so that `mfhodg --help` loads neither Numba nor scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
