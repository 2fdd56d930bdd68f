"""The datasets that have a loader: every public module of this folder, but `clips`."""

import pkgutil
from importlib import import_module
from pathlib import Path
from types import ModuleType

_MODULES = (module for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
NAMES = tuple(m.name for m in _MODULES if not (m.ispkg or m.name[0] == "_" or m.name == "clips"))


def loader_of(name: str) -> ModuleType:
    """Its `SOURCE`, `LAYOUT`, `Protocol`, `load` and `write_demo`."""
    return import_module(f"mfhodg.datasets.{name}")
