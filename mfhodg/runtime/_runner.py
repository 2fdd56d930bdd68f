"""Run jobs on every core or on a cluster, sparing those whose results are in the cache."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from tqdm import tqdm

from mfhodg.errors import InputError, bad_input
from mfhodg.runtime._arrays import Arrays
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._threads import one_thread

log = logging.getLogger(__name__)
FEW_JOBS = 4  # run in threads, since starting processes would take longer
BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"
Results = dict[str, Arrays]
Task = tuple["Job", list[str]]  # with the names of the results that the cache lacks
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job:
    """Work that gives one or more named results.

    Attributes:
        work: Takes the names that are wanted, and gives their results. It is sent to a worker.
        keys: Each result's key in the cache, or None if it is not to be kept.
        clips: The indices of the clips that are to blame if the work meets bad input.
        cost: Its share of the progress bar. Costly jobs start first.
        prepare: Gives further arguments of `work`, which are too large to hold for every job.
        threaded: Whether it needs what this process has loaded, such as a network.
    """

    work: Callable[..., Results]
    keys: Mapping[str, str | None]
    clips: tuple[int, ...] = ()
    cost: float = 1.0
    prepare: Callable[[], tuple] = tuple
    threaded: bool = False


class BadClips(InputError):
    """Some clips cannot be used; `faults` has the message for each, by its index."""

    def __init__(self, faults: dict[int, str]) -> None:
        messages = dict.fromkeys(faults[index] for index in sorted(faults))
        super().__init__("\n".join(messages))
        self.faults = faults

    @staticmethod
    @contextmanager
    def blamed_on(origins: Sequence[Iterable[int]]) -> Iterator[None]:
        """Around work on derived clips: a fault of clip k becomes one of each of `origins[k]`."""
        try:
            yield
        except BadClips as error:
            faults: dict[int, str] = {}
            for index, fault in error.faults.items():
                faults |= dict.fromkeys(origins[index], fault)
            raise BadClips(faults) from error

    def __reduce__(self) -> tuple:
        return BadClips, (self.faults,)


def _attempt(
    index: int, work: Callable[..., Results], *arguments: Any
) -> tuple[int, Results | str]:
    """The job's results, or the message of the bad input that it met."""
    try:
        with one_thread():
            return index, work(*arguments)
    except InputError as error:
        return index, str(error)


def _end_with(parent: int) -> None:
    """Make this worker exit once the process that started it has, however that ended."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def in_threads(function: Callable[..., T], arguments: Sequence[tuple], jobs: int) -> list[T]:
    """What `function` gives for each tuple of `arguments`, from up to `jobs` threads."""
    threads = max(min(effective_n_jobs(jobs), len(arguments)), 1)
    with one_thread():
        return Parallel(threads, "threading")(delayed(function)(*one) for one in arguments)


@dataclass
class Runner:
    """`client` is a Dask client, if there is a cluster. `seconds` is the wall time by step."""

    cache: Cache
    jobs: int = -1
    progress: bool = False
    client: Any = None
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[title] = self.seconds.get(title, 0) + time.perf_counter() - start

    @property
    def workers(self) -> int:
        if self.client:
            return sum(self.client.nthreads().values())
        return effective_n_jobs(self.jobs)

    @property
    def workers_cache(self) -> Cache | None:
        """The cache, if workers can reach it."""
        return None if self.client else self.cache

    def run(self, title: str, jobs: Sequence[Job]) -> Iterator[tuple[Job, Results]]:
        """Each job with its results, in any order, and perhaps in two parts.

        A job that meets bad input stops no other; all such faults are raised at the end.
        """
        with self.step(title):
            todo = []
            for job in jobs:
                found = self._cached(job)
                if found:
                    yield job, found
                missing = [name for name in job.keys if name not in found]
                if missing:
                    todo.append((job, missing))
            if todo:
                todo.sort(key=lambda pair: -pair[0].cost)
                yield from self._compute(title, todo)

    def _cached(self, job: Job) -> Results:
        found = {name: self.cache.get(key) for name, key in job.keys.items() if key}
        return {name: arrays for name, arrays in found.items() if arrays is not None}

    def _compute(self, title: str, todo: list[Task]) -> Iterator[tuple[Job, Results]]:
        faults: dict[int, str] = {}
        with self._bar(title, [job for job, _ in todo]) as bar:
            for index, results in self._attempts(todo):
                job = todo[index][0]
                bar.update(min(job.cost, bar.total - bar.n))
                if not isinstance(results, str):
                    self._store(job, results)
                    yield job, results
                elif job.clips:
                    faults |= dict.fromkeys(job.clips, results)
                else:
                    raise InputError(results)
        if faults:
            raise BadClips(faults)

    def _bar(self, title: str, jobs: list[Job]) -> tqdm:
        if self.progress and not sys.stderr.isatty():
            log.info("%s: %d to do", title, len(jobs))
        total = sum(job.cost for job in jobs)
        hidden = None if self.progress else True  # None hides it outside a terminal
        return tqdm(desc=title, total=total, leave=False, disable=hidden, bar_format=BAR_FORMAT)

    def _store(self, job: Job, results: Results) -> None:
        for name, arrays in results.items():
            if key := job.keys[name]:
                self.cache.put(key, arrays)

    def _attempts(self, todo: list[Task]) -> Iterator[tuple[int, Results | str]]:
        """Each task's index and outcome. Those for worker processes go first."""
        for threaded in (False, True):
            some = {k: task for k, task in enumerate(todo) if task[0].threaded == threaded}
            if some:
                yield from self._attempt_all(some, threaded=threaded or len(some) <= FEW_JOBS)

    def _attempt_all(
        self, tasks: dict[int, Task], *, threaded: bool
    ) -> Iterator[tuple[int, Results | str]]:
        attempt = delayed(_attempt)
        calls = (attempt(k, job.work, names, *job.prepare()) for k, (job, names) in tasks.items())
        try:
            with one_thread():
                yield from self._parallel(threaded=threaded)(calls)
        except BrokenProcessPool as error:
            remedy = "Run again to resume, with fewer --jobs if memory is short"
            raise bad_input("worker", "it was killed", remedy) from error

    def _parallel(self, *, threaded: bool) -> Parallel:
        if self.client:
            backend = parallel_config("dask", n_jobs=-1)
        elif threaded:
            backend = parallel_config("threading", n_jobs=self.jobs)
        else:
            watch = {"initializer": _end_with, "initargs": (os.getpid(),)}
            backend = parallel_config("loky", n_jobs=self.jobs, **watch)
        with backend:
            return Parallel(return_as="generator_unordered", max_nbytes=None)
