"""Write a recording's descriptors as one `.npz`, in constant memory: an hour gives tens of GB."""

import math
import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from mfhodg._channels import CHANNELS
from mfhodg._extraction import side_by_side
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Source
from mfhodg.export._files import replacing
from mfhodg.pipeline._describe import describe, width_of

FORMAT_VERSION = 1


def save_descriptors(
    path: Path, passes: list[tuple[Source, list[str]]], recipe: Recipe, jobs: int
) -> dict[str, int]:
    """Gives each channel's count of descriptors."""
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        parts = side_by_side(partial(_spooled, recipe=recipe, folder=path.parent), passes, jobs)
        with archive.open("format_version.npy", "w") as file:
            np.save(file, FORMAT_VERSION)
        counts = {name: spool.move(archive, name) for name, spool in parts.items()}
    return {name: count for name, count in counts.items() if name in CHANNELS}


class _Spool:
    """Float32 rows of one `shape`, in a nameless file until their count is known."""

    def __init__(self, folder: Path, *shape: int) -> None:
        self.file, self._shape = tempfile.TemporaryFile(dir=folder), shape  # noqa: SIM115

    def move(self, archive: zipfile.ZipFile, name: str) -> int:
        count = self.file.tell() // (4 * math.prod(self._shape))
        header = {
            "descr": np.dtype("f4").str,
            "fortran_order": False,
            "shape": (count, *self._shape),
        }
        with self.file, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(member, header)
            self.file.seek(0)
            shutil.copyfileobj(self.file, member, 2**20)
        return count


def _spooled(
    source: Source, channels: list[str], recipe: Recipe, folder: Path
) -> dict[str, _Spool]:
    places: dict[str, tuple[int, ...]] = {"points": (3,), "sizes_px": ()}
    if CHANNELS[channels[0]].method == "tracks":
        places["tracks"] = (recipe.tracks.length_frames + 1, 2)
    spools = {name: _Spool(folder, width_of(name, recipe)) for name in channels}
    spools |= {f"{c}_{k}": _Spool(folder, *shape) for c in channels for k, shape in places.items()}
    for batch in describe(source, channels, recipe):
        for name, values in batch.values.items():
            spools[name].file.write(values.data)
        for kind in places:
            shared = getattr(batch, kind).astype("f4").tobytes()
            for name in channels:
                spools[f"{name}_{kind}"].file.write(shared)
    return spools
