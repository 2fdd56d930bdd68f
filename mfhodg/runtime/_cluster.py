"""Reach a Dask cluster, and check that it can do the work before sending any."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from mfhodg.errors import bad_input
from mfhodg.runtime._keys import key_of

WAIT_SECONDS = 10


@contextmanager
def connect(scheduler: str | None, data: Path) -> Iterator[Any]:
    """A client whose workers all see `data` and run this code; None without a scheduler."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        remedy = 'In the checkout, run: pip install ".[cluster]"'
        raise bad_input("--scheduler", "Dask is not installed", remedy) from error
    try:
        client = Client(scheduler, timeout=WAIT_SECONDS)
    except (OSError, ValueError) as error:
        remedy = "Start one with `dask scheduler`, and give its tcp://host:port"
        raise bad_input(scheduler, "no scheduler answers there", remedy) from error
    with client:
        _check_workers(client, scheduler, data)
        try:
            yield client
        except KilledWorker as error:
            remedy = "Give each worker 2 GB a thread, and run again to resume"
            raise bad_input(scheduler, "one job killed several workers", remedy) from error


def _check_workers(client: Any, scheduler: str, data: Path) -> None:
    try:
        client.wait_for_workers(1, WAIT_SECONDS)
    except TimeoutError as error:
        remedy = f"Start some: dask worker {scheduler}"
        raise bad_input(scheduler, "it has no workers", remedy) from error
    for worker, seen in client.run(os.path.exists, str(data.absolute())).items():
        if not seen:
            cause = f"the worker {worker} cannot see it"
            raise bad_input(data, cause, "Mount it at the same path there")
    # By name, so that a worker without mfhodg fails in the call and not in receiving it.
    module = key_of.__module__
    keys = client.run(lambda: import_module(module).key_of(), on_error="return")
    for worker, key in keys.items():
        if key != key_of():
            cause = "it lacks mfhodg, or has other versions of it or its libraries"
            raise bad_input(f"worker {worker}", cause, "Install the same environment everywhere")
