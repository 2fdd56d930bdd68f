"""The rows of the speed benchmark, by group. Ours go through the public interface."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from joblib import cpu_count

from mfhodg._classifier import ActionClassifier
from mfhodg._event_type import EVENT_DTYPE
from mfhodg._extraction import extract
from mfhodg.benchmarks.speed import _peers as peers
from mfhodg.benchmarks.speed._footage import Footage
from mfhodg.datasets.clips import Clip
from mfhodg.datasets.frames._writing import write_video
from mfhodg.descriptors._event_frames import event_frames
from mfhodg.encoding._fisher import FisherEncoder
from mfhodg.encoding._mixture import em_step
from mfhodg.errors import bad_input

FULL_SIZE = {"motion.max_side_px": 0}
EVERYWHERE: dict[str, Any] = {
    "sampling": "all",
    "sizes": (32, 48),
    "settings": FULL_SIZE,
    "jobs": 1,
}
TRACKED_FRAMES, FISHER_ROWS, DATASET_CLIPS = 150, 200_000, 24
EVENTS, SENSOR_PX, EVENT_SECONDS = 5_000_000, 128, 20


@dataclass(frozen=True)
class Yardstick:
    name: str
    run: Callable[[], Any]
    count: int


@dataclass(frozen=True)
class Work:
    """`run` handles `count` of `unit`. `goal` is the most yardsticks that one of them may take."""

    name: str
    run: Callable[[], Any]
    count: int
    yardstick: Yardstick
    goal: float | None = None
    unit: str = "frames"
    repeats: int | None = None


def _decode(path: Path) -> None:
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        codec.thread_count, codec.options = 1, {"flags2": "+export_mvs"}
        for _ in container.decode(video=0):
            pass


def _decodes(footage: Footage, path: Path | None = None) -> Yardstick:
    return Yardstick("decode", partial(_decode, path or footage.video), footage.info.frames)


def _program(footage: Footage, name: str, video: Path) -> Callable[[], Any]:
    words = [footage.programs[name].absolute(), video.absolute()]
    quiet, one_core = subprocess.DEVNULL, {**os.environ, "OPENCV_FOR_THREADS_NUM": "1"}

    def run() -> None:
        if code := subprocess.run(words, stdout=quiet, stderr=quiet, env=one_core).returncode:
            raise bad_input(words[0], f"it exits with {code}", f"Check that `{name} VIDEO` runs")

    return run


def mf(footage: Footage) -> Iterator[Work]:
    video, frames, decodes = footage.video, footage.info.frames, _decodes(footage)
    yield Work(
        "MF, every position, 32 and 48 px",
        partial(extract, video, **EVERYWHERE),
        frames,
        decodes,
        2.3,
    )
    yield Work("MF, default settings", partial(extract, video, jobs=1), frames, decodes)
    yield Work(
        "MF from frames without vectors",
        partial(extract, footage.luma, **EVERYWHERE),
        len(footage.luma),
        decodes,
        10,
    )
    if "fastvideofeat" in footage.programs:
        yield Work(
            "peer: fastvideofeat",
            _program(footage, "fastvideofeat", video),
            frames,
            decodes,
            repeats=3,
        )


def hodg(footage: Footage) -> Iterator[Work]:
    coded, frames = footage.coded_depth, footage.info.frames
    decodes = _decodes(footage, coded)
    yield Work(
        "HODG from MPEG-4 depth, every position, 32 and 48 px",
        partial(extract, depth=coded, **EVERYWHERE),
        frames,
        decodes,
        2.5,
    )
    yield Work(
        "HODG from MPEG-4 depth, default sampling",
        partial(extract, depth=coded, settings=FULL_SIZE),
        frames,
        decodes,
        2.5,
    )
    run = partial(extract, depth=footage.depth, **EVERYWHERE)
    yield Work("HODG from 16-bit frames", run, len(footage.depth), _decodes(footage), 10)


def dt(footage: Footage) -> Iterator[Work]:
    frames = footage.luma[:TRACKED_FRAMES]

    def flows() -> None:
        for a, b in pairwise(frames[:31]):
            cv2.calcOpticalFlowFarneback(
                a, b, None, 0.5, 1, 10, 2, 7, 1.5, cv2.OPTFLOW_FARNEBACK_GAUSSIAN
            )  # type: ignore[call-overload]

    yardstick = Yardstick("Farnebäck", flows, len(frames[:31]) - 1)
    for flow, goal in (("farneback", 1.5), ("dis", 0.5)):
        run = partial(extract, frames, desc="dt", settings={**FULL_SIZE, "tracks.flow": flow})
        yield Work(f"Dense Trajectories, {flow} flow", run, len(frames), yardstick, goal, repeats=3)
    if "DenseTrack" in footage.programs:
        video = write_video(footage.scratch / "tracked.avi", frames)
        yield Work(
            "peer: DenseTrack",
            _program(footage, "DenseTrack", video),
            len(frames),
            yardstick,
            repeats=1,
        )


def fisher(footage: Footage) -> Iterator[Work]:
    values = np.resize(
        extract(footage.video, desc="hog", **EVERYWHERE)["hog"].values, (FISHER_ROWS, 96)
    )
    left, right = np.hstack([values, values**2]), np.ones((192, 256), np.float32)
    row = partial(
        Work,
        count=FISHER_ROWS,
        yardstick=Yardstick("matrix product", lambda: left @ right, FISHER_ROWS),
        unit="descriptors",
    )
    for order in (1, 2):
        encoder = FisherEncoder(order=order).fit([values])
        yield row(f"Fisher vector, order {order}", partial(encoder.transform, [values]), goal=1.6)
    mixture = encoder.vocabulary_.mixture
    yield row("EM iteration", partial(em_step, mixture, values, 1e-4), goal=2.0)
    for name, run, repeats in peers.fisher(values, mixture):
        yield row(f"peer: {name}", run, repeats=repeats)


def scores(footage: Footage) -> Iterator[Work]:
    clip = Clip(footage.video, footage.coded_depth)
    for recipe, goal in (("paper", 9.0), ("tuned", None)):
        run = partial(footage.model(recipe, "mf+hodg").decision_function, [clip])
        yield Work(
            f"mf+hodg, files to scores, {recipe} recipe",
            run,
            footage.info.frames,
            _decodes(footage),
            goal,
        )


def live(footage: Footage) -> Iterator[Work]:
    model = footage.model("tuned", "mf+hodg+dflow")
    colour = np.repeat(footage.luma[..., None], 3, axis=3)

    def follow() -> None:
        camera = model.live()
        for rgb, depth in zip(colour, footage.depth, strict=True):
            camera.push(rgb, depth)

    yield Work("live, RGB and depth, default recipe", follow, len(colour), _decodes(footage), 45)


def cores(footage: Footage) -> Iterator[Work]:
    if cpu_count() < 2:
        return
    video, frames = footage.video, footage.info.frames
    alone = Yardstick("mf on one core", partial(extract, video, jobs=1), frames)
    yield Work(
        "mf+hodg on two cores",
        partial(extract, video, footage.coded_depth, jobs=2),
        frames,
        alone,
        1.25,
    )
    copies = [
        shutil.copy(video, footage.scratch / f"{k}{video.suffix}") for k in range(DATASET_CLIPS)
    ]

    def train(jobs: int) -> None:
        with tempfile.TemporaryDirectory(dir=footage.scratch) as cache:
            ActionClassifier("mf", "paper", n_jobs=jobs, cache=cache).fit(
                copies, np.arange(len(copies)) % 2
            )

    one = Yardstick("the same on one core", partial(train, 1), len(copies) * frames)
    yield Work(
        "training on a dataset on two cores",
        partial(train, 2),
        one.count,
        one,
        round(1 / 1.8, 2),
        repeats=2,
    )


def events(_: Footage) -> Iterator[Work]:
    rng, stream = np.random.default_rng(0), np.empty(EVENTS, EVENT_DTYPE)
    stream["x"], stream["y"] = rng.integers(0, SENSOR_PX, (2, EVENTS))
    stream["t"] = np.sort(rng.integers(0, EVENT_SECONDS * 10**6, EVENTS))
    stream["p"] = rng.integers(0, 2, EVENTS)
    for kind in ("timestamp", "count"):
        ours = partial(event_frames, stream, SENSOR_PX, SENSOR_PX, kind=kind)
        others = [
            Yardstick(name, run, EVENTS)
            for name, run in peers.event_frames(stream, SENSOR_PX, kind)
        ]
        for yardstick in others or [Yardstick("copying the events", stream.copy, EVENTS)]:
            yield Work(
                f"{kind} images, generated events",
                ours,
                EVENTS,
                yardstick,
                0.5 if others else None,
                "events",
            )
