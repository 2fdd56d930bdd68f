"""Files of arrays: `.npy`, `.npz` and MATLAB's. Each array in one is a track."""

import zipfile
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from mfhodg.datasets.frames._arrays import ArrayReader, Stack, stream_of_array
from mfhodg.datasets.frames._containers import MAT_HEADER_BYTES, is_truncated, mat_outline
from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.datasets.frames._reader import (
    SIDE_CHANNEL,
    Address,
    Track,
    choose_track,
    listed,
    say_once,
)
from mfhodg.errors import InputError, bad_input

MAX_HELD_VALUES = 2**29  # of an array that cannot be streamed; this is 1 GiB of 16-bit depth
EVENT_COLUMNS = ({"x", "y"}, {"xs", "ys"})
MATLAB_TYPES = {"double": "f8", "single": "f4"}
MATLAB_TYPES |= {f"{u}int{bits}": f"{u}int{bits}" for u in ("u", "") for bits in (8, 16, 32, 64)}
Stacks = dict[str, Stack]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Within this, what a library raises about a file of arrays becomes our error."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # NumPy, SciPy and HDF5 raise a dozen types on damaged files
        reason = " ".join(str(error).split())
        cause = f"it is truncated, corrupt or not an array of numbers ({reason})"
        raise bad_input(path, cause, "Copy or save it again") from error


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is in Fortran's order, and the type. The values come next."""
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


class _Held:
    """An array that cannot be streamed, and is loaded whole when it is first indexed."""

    def __init__(
        self, path: Path, shape: tuple[int, ...], dtype: np.dtype, load: Callable[[], np.ndarray]
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self._path = path
        self._load = load

    def check_size(self) -> None:
        if prod(self.shape) > MAX_HELD_VALUES:
            cause = f"it is over the limit of {MAX_HELD_VALUES:,} values for an array held whole"
            raise bad_input(self._path, cause, "Save it as .npy or with -v7.3, which are streamed")

    @cached_property
    def _whole(self) -> np.ndarray:
        self.check_size()
        return self._load()

    def __getitem__(self, key: Any) -> np.ndarray:
        return self._whole[key]


class _Mapped:
    """A `.npy`, mapped anew for each read so that pages once read do not pile up in memory."""

    def __init__(self, path: Path) -> None:
        array = np.lib.format.open_memmap(path, mode="r")
        self.shape = array.shape
        self.dtype = array.dtype
        order = "F" if np.isfortran(array) else "C"
        self._map = partial(np.memmap, path, self.dtype, "r", array.offset, self.shape, order)

    def __getitem__(self, key: Any) -> np.ndarray:
        return np.array(self._map()[key])


class _Zipped(_Held):
    """An array in a `.npz`. Slices along its first axis are streamed."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        shape, self._fortran, dtype = npy_header(file)
        super().__init__(path, shape, dtype, self._read_whole)
        self._file = file
        self._start = file.tell()

    def _read_whole(self) -> np.ndarray:
        self._file.seek(0)
        return np.lib.format.read_array(self._file, allow_pickle=False)

    def __getitem__(self, key: Any) -> np.ndarray:
        if self._fortran or len(key) > 1:
            return super().__getitem__(key)
        start, stop, _ = key[0].indices(self.shape[0])
        slice_bytes = prod(self.shape[1:]) * self.dtype.itemsize
        self._file.seek(self._start + start * slice_bytes)
        data = self._file.read((stop - start) * slice_bytes)
        return np.frombuffer(data, self.dtype).reshape(stop - start, *self.shape[1:])


class _FileReader(ArrayReader):
    def __init__(self, address: Address) -> None:
        self.name = self._address = address

    @abstractmethod
    def _stacks(self) -> AbstractContextManager[Stacks]:
        """Its arrays by name."""

    def _tracks_of(self, stacks: Stacks) -> list[Track]:
        streams = {name: stream_of_array(stack.array) for name, stack in stacks.items()}
        return [
            Track(name, "depth" if _says_depth(name, stream) else stream, spare=_is_side(name))
            for name, stream in streams.items()
            if stream
        ]

    def tracks(self) -> list[Track]:
        with reading(self._address.path), self._stacks() as stacks:
            return self._tracks_of(stacks)

    @contextmanager
    def opened(self, *, depth: bool) -> Iterator[Stack]:
        with reading(self._address.path), self._stacks() as stacks:
            if len(stacks) == 1 and not self._address.track:
                yield next(iter(stacks.values()))
            else:
                yield stacks[choose_track(self._address, self._tracks_of(stacks), depth=depth).name]


def _says_depth(name: str, stream: str) -> bool:
    return stream == "rgb" and "depth" in name.lower()


def _is_side(name: str) -> bool:
    return bool(SIDE_CHANNEL.search(name))


class NpyReader(_FileReader):
    """One NumPy array."""

    @contextmanager
    def _stacks(self) -> Iterator[Stacks]:
        yield {"0": Stack(_Mapped(self._address.path))}


class NpzReader(_FileReader):
    """Named NumPy arrays, compressed or not."""

    @contextmanager
    def _stacks(self) -> Iterator[Stacks]:
        path = self._address.path
        with zipfile.ZipFile(path) as archive, ExitStack() as files:
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            opened = {name[:-4]: files.enter_context(archive.open(name)) for name in names}
            yield {name: Stack(_Zipped(path, file)) for name, file in opened.items()}

    def _tracks_of(self, stacks: Stacks) -> list[Track]:
        """A table of four columns beside other arrays is events only if it is called that."""
        tracks = super()._tracks_of(stacks)
        if len(stacks) > 1:
            tracks = [t for t in tracks if t.stream != "events" or t.name == "events"]
        if any(columns <= set(map(str.lower, stacks)) for columns in EVENT_COLUMNS):
            tracks.append(Track("events", "events"))
        return tracks

    def probe(self, *, depth: bool) -> StreamInfo:
        info = super().probe(depth=depth)
        with reading(self._address.path), self._stacks() as stacks:
            unused = [name for name, stack in stacks.items() if not stream_of_array(stack.array)]
        if unused:
            say_once(f"{self.name}: left out, as no series of pictures: {listed(unused)}")
        return info


class MatReader(_FileReader):
    """MATLAB's variables. Version 7.3 is HDF5, whose axes are in the reverse order."""

    @contextmanager
    def _stacks(self) -> Iterator[Stacks]:
        path = self._address.path
        with path.open("rb") as file:
            is_hdf5 = file.read(MAT_HEADER_BYTES)[-4:-2] in (b"\0\2", b"\2\0")
        if not is_hdf5:
            yield self._held_variables()
            return
        import h5py

        with h5py.File(path, "r", locking=False) as file:
            # A link may lead to another file.
            own = [name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]
            found = {name: file[name] for name in own if isinstance(file[name], h5py.Dataset)}
            yield {name: Stack(data, "TWH") for name, data in found.items() if _is_plain(data)}

    def _held_variables(self) -> Stacks:
        from scipy.io import loadmat, whosmat  # slow to import, and most recordings do not need it

        path = self._address.path
        if is_truncated(path, "mat"):
            raise bad_input(path, "it is truncated", "Copy or save it again")

        def load(name: str) -> np.ndarray:
            return loadmat(path, variable_names=[name])[name]

        held = {
            name: _Held(path, shape, np.dtype(MATLAB_TYPES[kind]), partial(load, name))
            for name, shape, kind in whosmat(mat_outline(path) or path)
            if kind in MATLAB_TYPES and len(shape) > 2
        }
        for array in held.values():
            array.check_size()
        return {name: Stack(array, "HWT") for name, array in held.items()}

    def tracks(self) -> list[Track]:
        """Variables of one channel count as depth even in 8 bits, unless another is deeper."""
        with reading(self._address.path), self._stacks() as stacks:
            if [len(stack.array.shape) for stack in stacks.values()] == [3]:
                return [Track(name, "depth") for name in stacks]
            return self._tracks_of(stacks)


def _is_plain(dataset: Any) -> bool:
    """Whether an HDF5 dataset may hold frames, and holds them in this very file."""
    is_here = not dataset.external and not dataset.is_virtual
    return is_here and dataset.ndim > 2 and dataset.dtype.kind in "uif"
