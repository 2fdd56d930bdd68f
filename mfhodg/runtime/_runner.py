"""Run jobs on every core or on a cluster, sparing those whose results are in the cache."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from tqdm import tqdm

from mfhodg.errors import InputError, bad_input
from mfhodg.export._files import Arrays
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._threads import one_thread

log = logging.getLogger(__name__)
FEW_JOBS = 4  # run in threads, since starting processes would take longer
Results = dict[str, Arrays]


@dataclass(frozen=True, eq=False)
class Job:
    """`function(names, *arguments())` gives the results of `names`; `keys` has each one's key in
    the cache, or None. `clips` are the indices of the clips that it is about."""

    function: Callable[..., Results]
    arguments: Callable[[], tuple]
    keys: Mapping[str, str | None]
    clips: tuple[int, ...] = ()
    cost: float = 1.0


class BadClips(InputError):
    """Some clips cannot be used; `faults` has the message for each, by its index."""

    def __init__(self, faults: dict[int, str]) -> None:
        super().__init__("\n".join(dict.fromkeys(faults[k] for k in sorted(faults))))
        self.faults = faults

    @staticmethod
    @contextmanager
    def renumbered(indices: list[int]) -> Iterator[None]:
        """Around work on some of the clips: number its faults as `indices` of all of them."""
        try:
            yield
        except BadClips as error:
            raise BadClips({indices[k]: fault for k, fault in error.faults.items()}) from error

    def __reduce__(self) -> tuple:
        return BadClips, (self.faults,)


def _work(
    index: int, function: Callable[..., Results], *arguments: Any
) -> tuple[int, Results | str]:
    try:
        with one_thread():
            return index, function(*arguments)
    except InputError as error:
        return index, str(error)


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
        start = perf_counter()
        yield
        self.seconds[title] = self.seconds.get(title, 0) + perf_counter() - start

    @property
    def workers(self) -> int:
        return sum(self.client.nthreads().values()) if self.client else effective_n_jobs(self.jobs)

    def run(self, title: str, jobs: list[Job]) -> Iterator[tuple[Job, Results]]:
        """Each job with its results, in any order, and perhaps in two parts.

        A job that meets bad input stops no other; all such faults are raised at the end.
        """
        with self.step(title):
            todo = []
            for job in jobs:
                found = {n: a for n, key in job.keys.items() if key and (a := self.cache.get(key))}
                if found:
                    yield job, found
                if len(found) < len(job.keys):
                    todo.append((job, [name for name in job.keys if name not in found]))
            if todo:
                yield from self._compute(title, sorted(todo, key=lambda pair: -pair[0].cost))

    def _compute(
        self, title: str, todo: list[tuple[Job, list[str]]]
    ) -> Iterator[tuple[Job, Results]]:
        faults: dict[int, str] = {}
        calls = (
            delayed(_work)(k, job.function, names, *job.arguments())
            for k, (job, names) in enumerate(todo)
        )
        if self.progress and not sys.stderr.isatty():
            log.info("%s: %d to do", title, len(todo))
        shape = "{l_bar}{bar}| {elapsed}<{remaining}"
        total, hidden = sum(job.cost for job, _ in todo), None if self.progress else True
        with tqdm(desc=title, total=total, leave=False, disable=hidden, bar_format=shape) as bar:
            for index, results in self._parallel(calls, len(todo)):
                job = todo[index][0]
                bar.update(min(job.cost, total - bar.n))
                if isinstance(results, str):
                    if not job.clips:
                        raise InputError(results)
                    faults |= dict.fromkeys(job.clips, results)
                    continue
                for name, arrays in results.items():
                    if key := job.keys[name]:
                        self.cache.put(key, arrays)
                yield job, results
        if faults:
            raise BadClips(faults)

    def _parallel(self, calls: Iterator, count: int) -> Iterator[tuple[int, Results | str]]:
        backend = "dask" if self.client else "threading" if count <= FEW_JOBS else "loky"
        jobs = -1 if self.client else self.jobs
        try:
            with parallel_config(backend):  # only this way knows Dask's by name
                parallel = Parallel(jobs, return_as="generator_unordered", max_nbytes=None)
            with one_thread():
                yield from parallel(calls)
        except BrokenProcessPool as error:
            remedy = "Run again to resume, with fewer --jobs if memory is short"
            raise bad_input("worker", "it was killed", remedy) from error

    def in_threads(self, function: Callable[..., Any], arguments: list[tuple]) -> list[Any]:
        """For work on arrays that this process holds."""
        with one_thread():
            return Parallel(self.jobs, "threading")(delayed(function)(*a) for a in arguments)
