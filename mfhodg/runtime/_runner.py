"""Run jobs on every core or on a cluster, sparing those whose results are in the cache."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from mfhodg.errors import InputError
from mfhodg.runtime._arrays import Arrays
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._workers import Backend, outcomes

log = logging.getLogger(__name__)
FEW_JOBS = 4  # run in threads, since starting processes would take longer
BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"
Results = dict[str, Arrays]
Task = tuple["Job", list[str]]  # with the names of the results that the cache lacks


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


def _attempt(work: Callable[..., Results], *arguments: Any) -> Results | str:
    """The job's results, or the message of the bad input that it met."""
    try:
        return work(*arguments)
    except InputError as error:
        return str(error)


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
        from joblib import effective_n_jobs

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
        with self._progress(title, [job for job, _ in todo]) as advance:
            for job, results in self._attempts(todo):
                advance(job.cost)
                if not isinstance(results, str):
                    self._store(job, results)
                    yield job, results
                elif job.clips:
                    faults |= dict.fromkeys(job.clips, results)
                else:
                    raise InputError(results)
        if faults:
            raise BadClips(faults)

    @contextmanager
    def _progress(self, title: str, jobs: list[Job]) -> Iterator[Callable[[float], object]]:
        """Gives what to call with each finished job's cost. Only a terminal shows a bar."""
        if self.progress and sys.stderr.isatty():
            from tqdm import tqdm

            total = sum(job.cost for job in jobs)
            with tqdm(desc=title, total=total, leave=False, bar_format=BAR_FORMAT) as bar:
                yield lambda cost: bar.update(min(cost, total - bar.n))
            return
        if self.progress:
            log.info("%s: %d to do", title, len(jobs))
        yield lambda _: None

    def _store(self, job: Job, results: Results) -> None:
        for name, arrays in results.items():
            if key := job.keys[name]:
                self.cache.put(key, arrays)

    def _attempts(self, todo: list[Task]) -> Iterator[tuple[Job, Results | str]]:
        """Each job with its outcome. Those for worker processes go first."""
        for threaded in (False, True):
            tasks = [task for task in todo if task[0].threaded == threaded]
            if not tasks:
                continue
            backend = self._backend(threaded=threaded or len(tasks) <= FEW_JOBS)
            arguments = ((job.work, names, *job.prepare()) for job, names in tasks)
            for index, outcome in outcomes(_attempt, arguments, len(tasks), self.jobs, backend):
                yield tasks[index][0], outcome

    def _backend(self, *, threaded: bool) -> Backend:
        if self.client:
            return "dask"
        return "threading" if threaded else "loky"
