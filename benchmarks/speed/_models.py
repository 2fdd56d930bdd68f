"""The speed benchmark's rows for trained models, on one core."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import mfhodg
from mfhodg.benchmarks.speed import _peers
from mfhodg.benchmarks.speed._footage import TRAINING_SIZE, Footage
from mfhodg.benchmarks.speed._work import Work, Yardstick, by_processor, decodes
from mfhodg.datasets.clips import Clip
from mfhodg.encoding.cnn._params import NetParams

SHORT_SECONDS = 3
NET_PICTURES = 10
NET = NetParams(pretrained=False)  # which costs the same, and needs no download


def scores(footage: Footage) -> Iterator[Work]:
    clip = Clip(footage.video, footage.coded_depth)
    yardstick = decodes(footage.video)
    for recipe, goal in (("paper", by_processor(7, 9)), ("tuned", by_processor(9, 11))):
        run = partial(footage.model("mf+hodg", recipe).decision_function, [clip])
        name = f"mf+hodg, files to scores, {recipe} recipe"
        yield Work(name, run, footage.info.frames, yardstick, goal)
    phone = footage.phone()
    yardstick = decodes(phone, vectors=False)
    run = partial(footage.model("mf").decision_function, [phone])
    yield Work("default RGB model on 1080p H.264", run, yardstick.count, yardstick, 1.4)


def live(footage: Footage) -> Iterator[Work]:
    model = footage.model("mf+hodg+dflow")
    colour = np.repeat(footage.luma[..., None], 3, axis=3)
    taken: list[np.ndarray] = []

    def follow() -> None:
        camera = model.live()
        times = [time.perf_counter()]
        for rgb, depth in zip(colour, footage.depth, strict=True):
            camera.push(rgb, depth)
            camera.detections()
            times.append(time.perf_counter())
        taken.append(np.diff(times))

    def slowest(_: None) -> dict[str, float]:
        """Each push counts with its quickest turn, since the machine's own pauses are not ours."""
        pushes = np.min(taken, axis=0)
        return {"slowest_push_over_mean": round(float(pushes.max() / pushes.mean()), 2)}

    name = "live, RGB and depth, default recipe"
    goal = by_processor(12, 14)
    yield Work(name, follow, len(colour), decodes(footage.video), goal, remarks=slowest)


def start(footage: Footage) -> Iterator[Work]:
    frames = round(SHORT_SECONDS * (footage.info.fps or 30))
    clip = footage.coded("short.mp4", frames, TRAINING_SIZE, codec="libx264")
    model = footage.scratch / "model.npz"
    footage.model("mf").save(model)
    beside = Path(mfhodg.__file__).parents[1]

    def python(*words: str | Path) -> None:
        subprocess.run([sys.executable, *words], cwd=beside, check=True, capture_output=True)

    imports = Yardstick(
        "importing the libraries", partial(python, "-c", "import av, cv2, numba, numpy"), 1
    )
    options = "--jobs", "1", "--cache", footage.scratch / "cache"
    run = partial(python, "-m", "mfhodg", "predict", model, clip, *options)
    yield Work("mfhodg predict on a 3-second clip", run, 1, imports, 2, "runs", in_process=False)


def net(footage: Footage) -> Iterator[Work]:
    if not find_spec("timm"):
        return
    from mfhodg.encoding.cnn._network import frozen_network

    network = frozen_network(NET.network)
    model = footage.model(
        "mf+net", settings={"net.backbone": NET.backbone, "net.pretrained": False}
    )
    run = partial(model.decision_function, [footage.video])
    frames = footage.info.frames
    yield Work("mf+net, files to scores", run, frames, decodes(footage.video), repeats=3)
    pictures = np.repeat(footage.luma[:NET_PICTURES, ..., None], 3, axis=3)

    def describe() -> None:
        for picture in pictures:
            network.describe_picture(picture)

    for name, peer in _peers.network(NET.network, len(pictures), footage.scratch):
        yardstick = Yardstick(name, peer, len(pictures))
        yield Work("net's network", describe, len(pictures), yardstick, unit="pictures")
