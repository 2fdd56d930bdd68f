"""The speed benchmark's rows for reading, describing and encoding, beside any peers."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mfhodg._event_type import EVENT_DTYPE
from mfhodg._extraction import Descriptors, extract
from mfhodg.benchmarks.speed import _peers
from mfhodg.benchmarks.speed._footage import Footage
from mfhodg.benchmarks.speed._work import Work, Yardstick, by_processor, decodes
from mfhodg.datasets.frames._sources import probe
from mfhodg.datasets.frames._writing import write_video
from mfhodg.descriptors._event_frames import event_frames
from mfhodg.encoding._fisher import FisherEncoder
from mfhodg.encoding._mixture import em_step
from mfhodg.errors import bad_input

FULL_SIZE = {"motion.max_side_px": 0}
EVERYWHERE: dict[str, Any] = {"sampling": "all", "sizes": (32, 48), "settings": FULL_SIZE}
TRACKED_FRAMES = 100
FLOW_PAIRS = 30
FISHER_ROWS = 200_000
EVENTS = 5_000_000
EVENT_SECONDS = 20
SENSOR_PX = 128


def _extraction(
    name: str, frames: int, yardstick: Yardstick, goal: float | None, **arguments: Any
) -> Work:
    def density(found: dict[str, Descriptors]) -> dict[str, float]:
        return {"descriptors_per_frame": round(len(next(iter(found.values())).values) / frames, 1)}

    run = partial(extract, jobs=1, **arguments)
    return Work(name, run, frames, yardstick, goal, remarks=density)


def _program(footage: Footage, name: str, video: Path) -> Callable[[], Any]:
    words = [footage.programs[name].absolute(), video.absolute()]
    quiet = subprocess.DEVNULL
    one_core = {**os.environ, "OPENCV_FOR_THREADS_NUM": "1"}

    def run() -> None:
        if code := subprocess.run(words, stdout=quiet, stderr=quiet, env=one_core).returncode:
            raise bad_input(words[0], f"it exits with {code}", f"Check that `{name} VIDEO` runs")

    return run


def mf(footage: Footage) -> Iterator[Work]:
    video = footage.video
    frames = footage.info.frames
    yardstick = decodes(video)
    name = "MF, every position, 32 and 48 px"
    yield _extraction(name, frames, yardstick, by_processor(1.9, 2.3), rgb=video, **EVERYWHERE)
    yield _extraction("MF, default settings", frames, yardstick, None, rgb=video)
    yield _extraction("MF, tuned recipe", frames, yardstick, None, rgb=video, recipe="tuned")
    name = "MF from frames without vectors"
    yield _extraction(name, len(footage.luma), yardstick, 10, rgb=footage.luma, **EVERYWHERE)
    if "fastvideofeat" in footage.programs:
        run = _program(footage, "fastvideofeat", video)
        yield Work("peer: fastvideofeat", run, frames, yardstick, repeats=3, in_process=False)


def hodg(footage: Footage) -> Iterator[Work]:
    coded = footage.coded_depth
    row = partial(_extraction, frames=footage.info.frames, yardstick=decodes(coded), depth=coded)
    name = "HODG from MPEG-4 depth, every position, 32 and 48 px"
    yield row(name, goal=by_processor(2.3, 2.8), **EVERYWHERE)
    yield row("HODG from MPEG-4 depth, default sampling", goal=None, settings=FULL_SIZE)
    depth = footage.depth
    yardstick = decodes(footage.video)
    yield _extraction(
        "HODG from 16-bit frames", len(depth), yardstick, 10, depth=depth, **EVERYWHERE
    )


def dt(footage: Footage) -> Iterator[Work]:
    frames = footage.luma[:TRACKED_FRAMES]
    pairs = list(pairwise(frames[: FLOW_PAIRS + 1]))

    def flows() -> None:
        for before, after in pairs:
            settings = 0.5, 1, 10, 2, 7, 1.5, cv2.OPTFLOW_FARNEBACK_GAUSSIAN
            cv2.calcOpticalFlowFarneback(before, after, None, *settings)  # type: ignore[call-overload]

    def tracking(desc: str, flow: str = "farneback") -> Callable[[], Any]:
        settings = {**FULL_SIZE, "tracks.flow": flow}
        return partial(extract, frames, desc=desc, settings=settings, jobs=1)

    row = partial(Work, count=len(frames), repeats=3)
    yardstick = Yardstick("Farnebäck", flows, len(pairs))
    for flow, goal in (("farneback", 1.5), ("dis", 0.5)):
        name = f"Dense Trajectories, {flow} flow"
        yield row(name, tracking("dt", flow), yardstick=yardstick, goal=goal)
    plain = Yardstick("Dense Trajectories", tracking("dt"), len(frames))
    yield row("improved trajectories", tracking("idt"), yardstick=plain, goal=1.5)
    if "DenseTrack" in footage.programs:
        run = _program(footage, "DenseTrack", write_video(footage.scratch / "tracked.avi", frames))
        yield row("peer: DenseTrack", run, yardstick=yardstick, repeats=1, in_process=False)


def fisher(footage: Footage) -> Iterator[Work]:
    found = extract(footage.video, desc="hog", **EVERYWHERE)["hog"].values
    values = np.resize(found, (FISHER_ROWS, found.shape[1]))
    left = np.hstack([values, values**2])
    right = np.ones((left.shape[1], 256), np.float32)
    yardstick = Yardstick("matrix product", lambda: left @ right, FISHER_ROWS)
    row = partial(Work, count=FISHER_ROWS, yardstick=yardstick, unit="descriptors")
    for order in (1, 2):
        encoder = FisherEncoder(order=order).fit([values])
        yield row(f"Fisher vector, order {order}", partial(encoder.transform, [values]), goal=1.6)
    mixture = encoder.vocabulary_.mixture
    yield row("EM iteration", partial(em_step, mixture, values, 1e-4), goal=2.0)
    for name, run, repeats in _peers.fisher(values, mixture):
        yield row(f"peer: {name}", run, repeats=repeats, in_process=False)


def events(_: Footage) -> Iterator[Work]:
    rng = np.random.default_rng(0)
    stream = np.empty(EVENTS, EVENT_DTYPE)
    for field, end in (("x", SENSOR_PX), ("y", SENSOR_PX), ("p", 2)):
        stream[field] = rng.integers(0, end, EVENTS)
    stream["t"] = np.sort(rng.integers(0, EVENT_SECONDS * 10**6, EVENTS))
    for kind in ("timestamp", "count"):
        ours = partial(event_frames, stream, SENSOR_PX, SENSOR_PX, kind=kind)
        peers = [Yardstick(*peer, EVENTS) for peer in _peers.event_frames(stream, SENSOR_PX, kind)]
        for yardstick in peers or [Yardstick("copying the events", stream.copy, EVENTS)]:
            goal = 0.5 if peers else None
            yield Work(f"{kind} images, generated events", ours, EVENTS, yardstick, goal, "events")


def check(footage: Footage) -> Iterator[Work]:
    video = footage.video

    def look() -> None:
        fresh = footage.scratch / f"unseen{video.suffix}"  # so that nothing is remembered of it
        fresh.write_bytes(video.read_bytes())
        probe(fresh, depth=False)

    yield Work("checking a video", look, footage.info.frames, decodes(video))
