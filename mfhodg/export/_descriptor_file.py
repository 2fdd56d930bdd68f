"""Write a recording's descriptors as one `.npz`, in constant memory: an hour gives tens of GB."""

import math
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mfhodg._channels import Pass
from mfhodg._extraction import place_shapes
from mfhodg.pipeline._describe import describe_whole
from mfhodg.pipeline.reading._reel import Reel
from mfhodg.runtime._workers import in_threads

FORMAT_VERSION = 1
COPY_BYTES = 1 << 20


def save_descriptors(draft: Path, plan: Sequence[tuple[Reel, Pass]], jobs: int) -> dict[str, int]:
    """Gives each channel's count of descriptors."""
    counts: dict[str, int] = {}
    with zipfile.ZipFile(draft, "w") as archive:
        with archive.open("format_version.npy", "w") as file:
            np.save(file, FORMAT_VERSION)
        for spools in in_threads(partial(_spooled, draft.parent), plan, jobs):
            counts |= {name: spool.move(archive, name) for name, spool in spools.items()}
    return {channel: counts[channel] for _, reading in plan for channel in reading.channels}


class _Spool:
    """Float32 items of one `shape`, in a nameless file until their count is known."""

    def __init__(self, folder: Path, shape: tuple[int, ...]) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._shape = shape

    def add(self, items: np.ndarray) -> None:
        self._file.write(np.ascontiguousarray(items, np.float32).data)

    def move(self, archive: zipfile.ZipFile, name: str) -> int:
        count = self._file.tell() // (4 * math.prod(self._shape))
        header = {
            "descr": np.dtype("f4").str,
            "fortran_order": False,
            "shape": (count, *self._shape),
        }
        with self._file, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            self._file.seek(0)
            shutil.copyfileobj(self._file, member, COPY_BYTES)
        return count


def _spooled(folder: Path, reel: Reel, reading: Pass) -> dict[str, _Spool]:
    places = place_shapes(reading.method)
    spools = {}
    for channel in reading.channels:
        spools[channel] = _Spool(folder, (reading.method.width(channel),))
        spools |= {f"{channel}_{name}": _Spool(folder, shape) for name, shape in places.items()}
    for batch in describe_whole(reel, reading):
        for channel, values in batch.values.items():
            spools[channel].add(values)
            for name in places:
                spools[f"{channel}_{name}"].add(getattr(batch, name))
    return spools
