"""Take the speed benchmark's timings, and write them down."""

import logging
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mfhodg.benchmarks.report import _tables as tables
from mfhodg.benchmarks.report._csv import write_table
from mfhodg.benchmarks.speed import _workloads as workloads
from mfhodg.benchmarks.speed._footage import Footage
from mfhodg.benchmarks.speed._workloads import Work
from mfhodg.export._writer import output_folder, write_record
from mfhodg.runtime._machine import machine, versions
from mfhodg.runtime._threads import one_thread

log = logging.getLogger(__name__)
FORMAT_VERSION = 1


def run(
    video: Path | None,
    depth: Path | None,
    groups: Sequence[str],
    repeats: int,
    programs: dict[str, Path],
    out: Path,
    *,
    force: bool,
) -> str:
    output = output_folder(out, names=["speed.csv"], inputs=[video, depth], force=force)
    with output as folder, tempfile.TemporaryDirectory() as scratch:
        footage = Footage(video, depth, Path(scratch), programs)
        lines = [
            _timed(work, repeats) for group in groups for work in getattr(workloads, group)(footage)
        ]
        table = pd.DataFrame(lines).assign(video=footage.name, **machine())
        write_table(folder / "speed.csv", table)
        record = {
            "format_version": FORMAT_VERSION,
            "video": footage.name,
            "depth": footage.depth_name,
            "repeats": repeats,
        }
        write_record(folder, record | {"versions": versions(), "machine": machine()})
    shown = (
        table[["work", "per_second", "unit", "ratio", "yardstick", "goal"]]
        .astype(object)
        .fillna("")
    )
    return tables.as_text(f"Speed on {footage.name}", [shown], [])


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _timed(work: Work, repeats: int) -> dict[str, Any]:
    """The work and its yardstick take turns, so that a noisy machine slows both alike."""
    log.info("timing %s", work.name)
    with one_thread():
        work.yardstick.run(), work.run()  # compiles, and warms every cache
        pairs = np.array(
            [
                (_seconds(work.run), _seconds(work.yardstick.run))
                for _ in range(work.repeats or repeats)
            ]
        )
        tracemalloc.start()
        result = work.run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    low, ratio, high = np.percentile(
        pairs[:, 0] / work.count / (pairs[:, 1] / work.yardstick.count), [25, 50, 75]
    )
    return {
        "work": work.name,
        "per_second": round(work.count / float(np.median(pairs[:, 0])), 1),
        "unit": work.unit,
        "ratio": round(ratio, 2),
        "ratio_q1": round(low, 2),
        "ratio_q3": round(high, 2),
        "yardstick": work.yardstick.name,
        "goal": work.goal,
        "yardstick_per_second": round(work.yardstick.count / float(np.median(pairs[:, 1])), 1),
        "count": work.count,
        "peak_mb": round(peak / 1e6, 1),
        "descriptors_per_frame": round(len(next(iter(result.values())).values) / work.count, 1)
        if isinstance(result, dict)
        else None,
    }
