"""Take the speed benchmark's timings, and write them down as they come."""

import logging
import time
import tracemalloc
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from mfhodg.benchmarks.report._csv import write_table
from mfhodg.benchmarks.report._tables import as_text
from mfhodg.benchmarks.speed._footage import Footage
from mfhodg.benchmarks.speed._work import Work
from mfhodg.export._writer import OutputSet, write_record
from mfhodg.runtime._machine import machine, versions
from mfhodg.runtime._threads import one_thread

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
SHOWN = ["work", "per_second", "unit", "ratio", "yardstick", "goal"]


def run(footage: Footage, groups: Mapping[str, str], repeats: int, output: OutputSet) -> str:
    """`groups` has each one's module. An interrupted run leaves the rows that were finished."""
    record = {
        "format_version": FORMAT_VERSION,
        "video": footage.name,
        "depth": footage.depth_name,
        "repeats": repeats,
        "versions": versions(),
        "machine": machine(),
    }
    lines = []
    for group, module in groups.items():
        for work in getattr(import_module(f"{__package__}.{module}"), group)(footage):
            lines.append(timed(work, repeats))
            with output.writing() as folder:
                table = pd.DataFrame(lines).assign(video=footage.name, **machine())
                write_table(folder / "speed.csv", table)
                write_record(folder, record)
    shown = pd.DataFrame(lines, columns=SHOWN).astype(object).fillna("")
    return as_text(f"Speed on {footage.name}", [shown], [])


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _peak_bytes(function: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def timed(work: Work, repeats: int) -> dict[str, Any]:
    """The work and its yardstick take turns, so that a noisy machine slows both alike."""
    log.info("timing %s", work.name)
    yardstick = work.yardstick
    with one_thread():
        yardstick.run()
        work.run()  # compiles, and warms every cache
        peak = _peak_bytes(work.run) if work.in_process else np.nan
        results: list[Any] = [None]

        def run_work() -> None:
            results[0] = work.run()

        pairs = []
        for _ in range(min(work.repeats or repeats, repeats)):
            results[0] = None
            pairs.append(
                (_seconds(run_work) / work.count, _seconds(yardstick.run) / yardstick.count)
            )
    ours, theirs = np.array(pairs).T
    low, ratio, high = np.percentile(ours / theirs, [25, 50, 75]).round(2)
    return {
        "work": work.name,
        "per_second": round(1 / float(np.median(ours)), 1),
        "unit": work.unit,
        "ratio": ratio,
        "ratio_q1": low,
        "ratio_q3": high,
        "yardstick": yardstick.name,
        "goal": work.goal,
        "yardstick_per_second": round(1 / float(np.median(theirs)), 1),
        "count": work.count,
        "peak_mb": round(peak / 1e6, 1),
        **work.remarks(results[0]),
    }
