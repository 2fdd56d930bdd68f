"""The cache's keys, which change with the input, the parameters and the code."""

import hashlib
import os
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import mfhodg
from mfhodg.datasets._identity import array_digest, files_of
from mfhodg.datasets.clips import Joined, NamedFrames, Source

LIBRARIES = ("av", "numba", "numpy", "opencv-python-headless", "scikit-learn", "scipy")
SIBLINGS = ("datasets", "descriptors", "encoding")  # beside the package's folder in a checkout
PRESENTATION = {"benchmarks", "cli", "export"}  # nothing that is cached is computed there


def source_files() -> list[Path]:
    """Every module, at any depth, that cached results may depend on."""
    home = Path(mfhodg.__path__[0])
    files = {f for f in home.rglob("*.py") if f.relative_to(home).parts[0] not in PRESENTATION}
    for name in SIBLINGS:
        files.update(Path(mfhodg.__path__[-1], name).rglob("*.py"))
    return sorted(files)


@cache
def _code_version() -> str:
    # Sorted by content, so that a checkout and its installed copy agree.
    sources = sorted(file.read_bytes() for file in source_files())
    return hashlib.sha256(b"".join(sources)).hexdigest() + " ".join(map(version, LIBRARIES))


def key_of(*parts: object) -> str:
    """`parts` must have a `repr` that says all about them."""
    return hashlib.sha256(repr((_code_version(), parts)).encode()).hexdigest()[:40]


def fingerprint(source: Source) -> str:
    """Changes whenever the source does. The change time catches edits that keep the date."""
    if isinstance(source, np.ndarray):
        return array_digest(source)
    if isinstance(source, Joined):
        return key_of([fingerprint(part) for part in source.parts])
    if isinstance(source, NamedFrames):
        return key_of(fingerprint(source.home), source.names)
    marks = []
    for path in files_of(source):
        stat = os.stat(path)
        marks.append((os.path.basename(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return key_of(os.path.abspath(source), marks)
