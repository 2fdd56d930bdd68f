"""Look at each source once, before the long work: its length, size and times."""

import logging
import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from mfhodg.datasets._vectors import read_vectors
from mfhodg.datasets.clips import Source
from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.datasets.frames._sources import probe
from mfhodg.pipeline.reading._event_reel import events_of
from mfhodg.runtime._arrays import Arrays, from_json, to_json
from mfhodg.runtime._keys import fingerprint, key_of
from mfhodg.runtime._runner import BadClips, Job, Results, Runner

log = logging.getLogger(__name__)
Slot = tuple[str, Hashable]  # a stream's name, and the identity of its source


@dataclass(frozen=True, eq=False)
class Probed:
    """A checked source.

    For events, `info.frames` counts them, `span_us` has the first and the last one's time,
    `reach_px` the width and height that hold them, and `sized` says whether the file states its
    sensor's size. For features, `info.width` is D.
    """

    source: Source
    fingerprint: str
    info: StreamInfo
    span_us: tuple[int, int] = (0, 0)
    reach_px: tuple[int, int] = (0, 0)
    sized: bool = True


def probe_all(
    users: Mapping[Slot, tuple[Source, list[int]]], runner: Runner
) -> tuple[dict[Slot, Probed], dict[int, str]]:
    """Each slot's source, probed, and the faults by clip. `users` also has each one's clips."""
    jobs = {}
    for slot, (source, clips) in users.items():
        mark = fingerprint(source)
        keys = {"probe": key_of("probe", mark, slot[0])}
        jobs[Job(partial(_probe, source, slot[0]), keys, tuple(clips))] = slot, source, mark
    found = {}
    try:
        for job, results in runner.run("checking", list(jobs)):
            slot, source, mark = jobs[job]
            found[slot] = _from_arrays(source, mark, results["probe"])
    except BadClips as error:
        return found, error.faults
    return found, {}


def _probe(source: Source, stream: str, _: list[str]) -> Results:
    with _warnings() as warnings:
        info, more = _LOOKS.get(stream, _look_at_frames)(source, stream)
    values = {field.name: getattr(info, field.name) for field in fields(info)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in values.items() if name not in arrays}
    return {"probe": {"json": to_json([plain, more, warnings]), **arrays}}


def _from_arrays(source: Source, mark: str, arrays: Arrays) -> Probed:
    plain, more, warnings = from_json(arrays["json"])
    for warning in warnings:
        log.warning("%s", warning)
    info = StreamInfo(**(plain | {name: a for name, a in arrays.items() if name != "json"}))
    return Probed(source, mark, info, **more)


def _look_at_frames(source: Source, stream: str) -> tuple[StreamInfo, dict]:
    return probe(source, depth=stream == "depth"), {}


def _look_at_events(source: Source, _: str) -> tuple[StreamInfo, dict]:
    recording = events_of(source)
    times = recording.events["t"]
    span_us = times[[0, -1]].tolist() if len(times) else [0, 0]
    info = StreamInfo(len(times), recording.width, recording.height)
    reach_px = [int(recording.events[axis].max(initial=0)) + 1 for axis in "xy"]
    return info, {"span_us": span_us, "reach_px": reach_px, "sized": recording.stated}


def _look_at_features(source: Source, _: str) -> tuple[StreamInfo, dict]:
    count, width = read_vectors(source).shape
    return StreamInfo(1, width, max(count, 1)), {}


_LOOKS = {"events": _look_at_events, "features": _look_at_features}


@contextmanager
def _warnings() -> Iterator[list[str]]:
    """What this thread warns of. It is kept with the result, so that a worker's warning reaches
    the user, and a cached result's is not lost."""
    messages: list[str] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return False

    handler = logging.Handler(logging.WARNING)
    handler.addFilter(note)
    logging.getLogger("mfhodg").addHandler(handler)
    try:
        yield messages
    finally:
        logging.getLogger("mfhodg").removeHandler(handler)
