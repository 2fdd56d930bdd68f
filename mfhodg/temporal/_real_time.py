"""Follow a stored recording or a webcam in real time. What comes too late is dropped."""

import logging
import queue
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture, picture_of
from mfhodg.errors import bad_input
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.reading._clock import ASSUMED_FPS
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.runtime._threads import one_thread
from mfhodg.temporal._describing import Feed
from mfhodg.temporal._follower import Follower
from mfhodg.temporal._live import Live
from mfhodg.temporal._spotter import Segment
from mfhodg.temporal._sweep import Ruler, arrivals, feeds_of

log = logging.getLogger(__name__)
MAX_LATE_S = 0.25
WAITING_FRAMES = 4  # of a camera, which even out the cost of single frames
WARM_UP_TICKS = 24
POLL_S = 0.2


def follow_recording(
    model: Model, placement: Placement, *, speed: float, stop: threading.Event
) -> Iterator[Segment]:
    """Its detections as they come, at `speed` times its own pace. At 0 nothing waits or drops."""
    passes = model.head.passes
    ruler = Ruler(placement, passes)
    follower = Follower(model, feeds_of(placement, passes), ruler.place)
    if speed:
        _warm_up(model, {reading: _first_picture(placement, reading) for reading in passes})
    pacer = _RealTime(passes, speed, stop)
    ticks = ruler.ticks
    with one_thread():
        for time_s, reading, arrived in arrivals(placement, passes):
            if stop.is_set():
                ticks = int(ruler.tick_at(time_s))
                break
            if not arrived:
                follower.end(reading)
            elif pacer.admits(reading, time_s):
                follower.push(reading, *arrived)
            yield from follower.detections()
        follower.finish(ticks)
    yield from follower.detections()
    _tell_of_drops(pacer.dropped, pacer.pictures)


class _RealTime:
    """Holds each picture until it is due."""

    def __init__(self, passes: Sequence[Pass], speed: float, stop: threading.Event) -> None:
        self.pictures = 0
        self.dropped = 0
        self._passes = set(passes)
        self._owed: set[Pass] = set()
        self._speed = speed
        self._stop = stop
        self._origin_s: float | None = None

    def admits(self, reading: Pass, time_s: float) -> bool:
        """Wait for a pass's picture of that second. False if it is too late for it."""
        self.pictures += 1
        if not self._speed:
            return True
        now_s = time.monotonic()
        if self._origin_s is None:
            self._origin_s = now_s - time_s / self._speed
        early_s = self._origin_s + time_s / self._speed - now_s
        if early_s >= -MAX_LATE_S:
            self._stop.wait(min(early_s, threading.TIMEOUT_MAX))
            # Or else the stream that comes first would take all the time there is.
            self._owed = self._passes - {reading}
            return True
        is_owed = reading in self._owed
        self._owed.discard(reading)
        self.dropped += not is_owed
        return is_owed


def _tell_of_drops(dropped: int, pictures: int) -> None:
    if dropped:
        log.warning("Note: %d of %d pictures were dropped to keep time.", dropped, pictures)


def _first_picture(placement: Placement, reading: Pass) -> Picture:
    reel, _ = placement.read(reading)
    with closing(reel.pictures(0, lambda _: True)) as pictures:
        return next((one for _, one in pictures if one.pixels is not None), Picture(None))


def _warm_up(model: Model, firsts: Mapping[Pass, Picture]) -> None:
    """Load the kernels before the clock starts, on pictures like these in which a band moves."""
    follower = Follower(model, dict.fromkeys(firsts, Feed(ASSUMED_FPS)), lambda _: (0, 0.0))
    for tick in range(WARM_UP_TICKS):
        for reading, first in firsts.items():
            moved = replace(first, pixels=_banded(first.pixels, tick), vectors=None)
            follower.push(reading, replace(moved, grey=_banded(first.grey, tick)), tick, tick)


def _banded(image: np.ndarray | None, tick: int) -> np.ndarray | None:
    if image is None:
        return None
    height, width = image.shape
    places = np.arange(width) * 100 / width - tick
    image = image.copy()
    image[height // 3 : height // 2] = 130 + 60 * np.sin(places / 2)
    return image


def follow_camera(
    model: Model, number: int, *, fps: float | None, stop: threading.Event
) -> Iterator[Segment]:
    """The detections of webcam `number`, until it gives no more frames or `stop` is set."""
    name = f"camera {number}"
    if model.streams != ("rgb",) or any(one.stream != "rgb" for one in model.head.passes):
        cause = "a webcam gives RGB alone, and this model reads depth or events"
        raise bad_input(name, cause, "Give a recording, or feed Live from the sensor in Python")
    with closing(_Camera(number, name)) as camera:
        live = Live(model, fps=fps or camera.fps)
        _warm_up(
            model, dict.fromkeys(model.head.passes, picture_of(name, camera.first, depth=False))
        )
        log.info("following %s; Ctrl-C ends it", name)
        for time_s, image in camera.frames(stop):
            live.push(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), time_s=time_s)
            yield from live.detections()
    yield from live.finish()
    _tell_of_drops(camera.dropped, camera.pictures)


class _Camera:
    """A thread reads it, so that frames are stamped as they come and none go stale in a driver."""

    def __init__(self, number: int, name: str) -> None:
        self._capture = cv2.VideoCapture(number)
        self.first = self._capture.read()[1]
        if self.first is None:
            self._capture.release()
            remedy = "Check that it is plugged in, allowed and free, or give a recording"
            raise bad_input(name, "it gives no picture", remedy)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = rate if rate > 0 else None
        self.pictures = 0
        self.dropped = 0
        self._waiting: queue.Queue[tuple[float, Any]] = queue.Queue()
        self._start_s = 0.0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._read, daemon=True)

    def _read(self) -> None:
        while not self._closed.is_set() and (image := self._capture.read()[1]) is not None:
            self.pictures += 1
            if self._waiting.qsize() >= WAITING_FRAMES:
                with suppress(queue.Empty):
                    self._waiting.get_nowait()
                    self.dropped += 1
            self._waiting.put((time.monotonic() - self._start_s, image))

    def frames(self, stop: threading.Event) -> Iterator[tuple[float, np.ndarray]]:
        """Each frame's second, from now, and its (H, W, 3) BGR picture."""
        self._start_s = time.monotonic()
        self._thread.start()
        while not stop.is_set() and (self._thread.is_alive() or not self._waiting.empty()):
            with suppress(queue.Empty):
                yield self._waiting.get(timeout=POLL_S)

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2)
        if not self._thread.is_alive():  # releasing it under a read that hangs can crash
            self._capture.release()
