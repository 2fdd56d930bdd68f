"""Calls in this thread, in other threads, in worker processes or on a cluster.

joblib is slow to import, so it is used only where calls do run side by side.
"""

import os
import pickle
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, TypeVar

from mfhodg.errors import bad_input
from mfhodg.runtime._ahead import using_cores
from mfhodg.runtime._threads import one_thread

T = TypeVar("T")
Backend = Literal["threading", "loky", "dask"]


def cores_for(jobs: int) -> int:
    """The cores that `jobs` allows: -1 is all, -2 all but one, and so on."""
    if jobs >= 0:
        return max(jobs, 1)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((usable or 1) + 1 + jobs, 1)


def outcomes(
    function: Callable[..., T], arguments: Iterable[tuple], count: int, jobs: int, backend: Backend
) -> Iterator[tuple[int, T]]:
    """The index and result of `function` for each of `count` tuples of `arguments`, in any order.

    Cores that no call needs are shared out among the calls.
    """
    local = backend != "dask"
    cores = max(cores_for(jobs) // max(count, 1), 1) if local else 1
    calls = ((index, cores, function, one) for index, one in enumerate(arguments))
    with one_thread():
        if local and min(count, cores_for(jobs)) < 2:
            yield from (_call(*call) for call in calls)
        elif backend == "loky":
            yield from _in_processes(calls, jobs)
        else:
            yield from _side_by_side(_call, calls, jobs if local else -1, backend)


def in_threads(function: Callable[..., T], arguments: Sequence[tuple], jobs: int) -> list[T]:
    """What `function` gives for each tuple of `arguments`, from up to `jobs` threads."""
    found = dict(outcomes(function, arguments, len(arguments), jobs, "threading"))
    return [found[index] for index in range(len(arguments))]


def _call(index: int, cores: int, function: Callable[..., T], arguments: tuple) -> tuple[int, T]:
    with one_thread(), using_cores(cores):
        return index, function(*arguments)


def _side_by_side(
    function: Callable[..., T], calls: Iterable[tuple], jobs: int, backend: Backend, **options: Any
) -> Generator[T, None, None]:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(backend, n_jobs=jobs, **options):
        parallel = Parallel(return_as="generator_unordered", max_nbytes=None)
    yield from parallel(delayed(function)(*call) for call in calls)


def _in_processes(calls: Iterable[tuple], jobs: int) -> Iterator[tuple[int, Any]]:
    """Results come back in files of a private folder. A worker that was killed halfway through
    sending one down the pool's pipe would leave the pool waiting for the rest, for ever."""
    from concurrent.futures.process import BrokenProcessPool

    watch = {"initializer": _end_with, "initargs": (os.getpid(),)}
    with tempfile.TemporaryDirectory(prefix="mfhodg-", ignore_cleanup_errors=True) as folder:
        own_calls = ((Path(folder), *call) for call in calls)
        try:
            with closing(_side_by_side(_call_to_file, own_calls, jobs, "loky", **watch)) as done:
                for index in done:
                    path = Path(folder, str(index))
                    outcome = pickle.loads(path.read_bytes())
                    path.unlink()
                    yield outcome
        except BrokenProcessPool as error:
            remedy = "Run again to resume, with fewer --jobs if memory is short"
            raise bad_input("worker", "it was killed", remedy) from error


def _call_to_file(folder: Path, index: int, *call: Any) -> int:
    (folder / str(index)).write_bytes(pickle.dumps(_call(index, *call)))
    return index


def _end_with(parent: int) -> None:
    """Make this worker exit once the process that started it has, however that ended."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
