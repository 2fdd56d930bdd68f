"""The one way that a file reaches the user: checked before the long work, and written whole.

No input is ever replaced. Without `force`, a file that the user named is replaced only by one of
its own kind, and a file that they did not name only if an earlier run wrote it.
"""

import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mfhodg._atomic import draft_beside, replacing
from mfhodg.datasets.clips import Dataset, Joined, NamedFrames, Source
from mfhodg.datasets.frames._sources import file_of
from mfhodg.errors import Faults, bad_input
from mfhodg.export._kinds import Kind, kind_of
from mfhodg.export._ledger import FOLDER_LEDGER, Digests, digest_of, write_ledger, written_earlier

FORCE = "Choose another name, or give --force to replace it"
FRAME_KINDS = (Kind.OTHER, Kind.DRAWING)
Inputs = Iterable[Source | None]


def sources_of(dataset: Dataset) -> Iterator[Source]:
    """All that was or will be read for a dataset."""
    yield from dataset.label_files
    for example in dataset.examples:
        yield from example.clip.sources.values()


def _homes(sources: Inputs) -> Iterator[Path]:
    for source in sources:
        if isinstance(source, Joined):
            yield from _homes(source.parts)
        elif isinstance(source, NamedFrames):
            yield source.home
        elif isinstance(source, str | os.PathLike):
            yield file_of(source)


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _inputs_among(paths: Sequence[Path], inputs: Inputs) -> Iterator[Path]:
    """Those that are an input under any name, or a frame in a folder that is one."""
    existing = [path for path in paths if path.is_file()]
    read = {_inode(home) for home in set(_homes(inputs))} if existing else set()
    for path in existing:
        in_read_folder = _inode(path.resolve().parent) in read
        if _inode(path) in read or (in_read_folder and kind_of(path) in FRAME_KINDS):
            yield path


def _check_not_inputs(paths: Sequence[Path], inputs: Inputs) -> None:
    for path in _inputs_among(paths, inputs):
        raise bad_input(path, "it is also the input", "Choose another name for the output")


def _is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor, which is written to and never replaced."""
    descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0 and not _is_stream(path)


@contextmanager
def _writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"it cannot be written ({error.strerror or error})"
        remedy = "Free some space or choose another place, and run again"
        raise bad_input(path, cause, remedy) from error


def _check_writable(folder: Path, path: Path) -> None:
    with _writing_to(path):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def _check_replaceable(path: Path, kind: Kind) -> None:
    if not path.stat().st_mode & stat.S_IWUSR:
        raise bad_input(path, "it is read-only", FORCE)
    found = kind_of(path) if _has_content(path) else kind
    if found is not kind:
        raise bad_input(path, f"it is {found.value}, and {kind.value} would replace it", FORCE)


class OutputFile:
    """A file of `kind` that the user has named. Making one refuses all that may not be replaced."""

    def __init__(
        self, path: str | os.PathLike[str], kind: Kind, *, inputs: Inputs = (), force: bool = False
    ) -> None:
        self.path = Path(path)
        self.is_stream = _is_stream(self.path)
        if self.path.is_dir():
            raise bad_input(path, "it is a folder", "Give the name of a file")
        if self.is_stream:
            return
        _check_not_inputs([self.path], inputs)
        if self.path.exists() and not force:
            _check_replaceable(self.path, kind)
        _check_writable(self.path.resolve().parent, self.path)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A draft of the same suffix, which becomes the file if the block ends well."""
        with _writing_to(self.path), _draft_of(self.path) as draft:
            yield draft

    def write_text(self, text: str) -> None:
        with self.writing() as draft:
            draft.write_text(text, "utf-8", errors="backslashreplace", newline="\n")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    if not _is_stream(path):
        with replacing(path.resolve(), suffix=path.suffix) as draft:  # through any link
            yield draft
        return
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, f"draft{path.suffix}")
        yield draft
        with draft.open("rb") as source, path.open("ab") as target:
            shutil.copyfileobj(source, target)


class OutputSet:
    """Files in `folder` that the user has not named, of which it holds one run's.

    `names` are those that may be written, relative to the folder. The hidden file `ledger` there
    lists what the last run wrote. Making one refuses all that may not be replaced.
    """

    def __init__(
        self,
        folder: Path,
        names: Iterable[str],
        *,
        inputs: Inputs = (),
        force: bool = False,
        ledger: str = FOLDER_LEDGER,
    ) -> None:
        self._folder = folder
        self._ledger = folder / ledger
        self._inputs = list(_homes(inputs))
        self._force = force
        if folder.exists() and not folder.is_dir():
            raise bad_input(folder, "it is a file", "Give the name of a folder")
        self._check(list(names), written_earlier(self._ledger))
        _check_writable(folder, folder)

    def _check(self, names: Sequence[str], earlier: Digests) -> None:
        _check_not_inputs([self._folder / name for name in names], self._inputs)
        with Faults() as faults:
            for name in names:
                path = self._folder / name
                if path.is_dir():
                    faults.add(bad_input(path, "it is a folder", "Move it, or write elsewhere"))
                elif _has_content(path) and name not in earlier and not self._force:
                    cause = "it would be replaced, and is not as an earlier run left it"
                    remedy = "Move it, write elsewhere, or give --force to replace it"
                    faults.add(bad_input(path, cause, remedy))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder, whose files take the place of the last run's once all are written."""
        with draft_beside(self._folder / "run") as draft:
            with _writing_to(self._folder):
                draft.mkdir()
            yield draft
            with _writing_to(self._folder):
                self._publish(draft)

    def _publish(self, draft: Path) -> None:
        files = (path for path in sorted(draft.rglob("*")) if path.is_file())
        digests = {path.relative_to(draft).as_posix(): digest_of(path) for path in files}
        earlier = written_earlier(self._ledger)
        self._check(list(digests), earlier)
        write_ledger(self._ledger, digests, earlier=earlier)
        self._remove([name for name in earlier if name not in digests])
        for name in digests:
            with _draft_of(self._folder / name) as target:
                shutil.move(draft / name, target)
        write_ledger(self._ledger, digests)

    def _remove(self, names: list[str]) -> None:
        """An input stays, as does a folder that holds more."""
        paths = [self._folder / name for name in names]
        for path in set(paths) - set(_inputs_among(paths, self._inputs)):
            with suppress(OSError):
                path.unlink()
                if path.parent != self._folder:
                    path.parent.rmdir()


@contextmanager
def output_folder(
    out: Path, *, names: Iterable[str], inputs: Inputs = (), force: bool = False
) -> Iterator[Path]:
    """A draft of the results folder `out`, whose record is `run.json`."""
    with OutputSet(out, [*names, "run.json"], inputs=inputs, force=force).writing() as draft:
        yield draft


def write_record(folder: Path, record: dict, name: str = "run.json") -> None:
    """Into a draft."""
    (folder / name).write_text(json.dumps(record, indent=1) + "\n", "utf-8")
