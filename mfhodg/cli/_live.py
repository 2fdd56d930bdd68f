"""`mfhodg live`"""

import json
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mfhodg.cli._options import PATH, Command, fps_option, method_option, set_option
from mfhodg.errors import bad_input

if TYPE_CHECKING:
    from mfhodg.pipeline._model import Model
    from mfhodg.pipeline.reading._placement import Placement

MAX_CAMERA_DIGITS = 3


@click.command("live", cls=Command)
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.argument("source", type=PATH, required=False)
@click.option("--depth", type=PATH, help="The recording's depth stream, if it is apart.")
@fps_option
@click.option(
    "--speed",
    type=click.FloatRange(0),
    help="Play a recording this many times as fast. 0 waits for nothing and drops nothing.  "
    "[default: 1]",
)
@set_option
@method_option
def main(
    model_file: Path,
    source: Path | None,
    depth: Path | None,
    fps: float | None,
    speed: float | None,
    settings: dict[str, str],
    methods: tuple[str, ...],
) -> None:
    """Follow SOURCE, and print a line of JSON for each action soon after it ends.

    SOURCE is a webcam's number, by default 0, or any recording, which is played at its own pace.
    Frames that come too fast are dropped. Ctrl-C ends it.
    """
    from mfhodg.export._answers import fields_of
    from mfhodg.pipeline._model_file import load_model
    from mfhodg.temporal._real_time import follow_camera, follow_recording

    model = load_model(model_file).adjusted(settings)
    camera = None if depth else _camera_number(source)
    if speed is not None and (camera is not None or not math.isfinite(speed)):
        raise bad_input("--speed", "it takes a number, and a recording", "Leave it out")
    with _stopping_on_interrupt() as stop:
        if camera is None:
            placement = _placement(model, source, depth, fps)
            pace = 1.0 if speed is None else speed
            detections = follow_recording(model, placement, speed=pace, stop=stop)
        else:
            detections = follow_camera(model, camera, fps=fps, stop=stop)
        for detection in detections:
            click.echo(json.dumps(fields_of(detection)))


def _camera_number(source: Path | None) -> int | None:
    """None for a recording, which may be a folder that is named by a number."""
    if source is None:
        return 0
    text = str(source)
    is_number = text.isdecimal() and len(text) <= MAX_CAMERA_DIGITS
    return int(text) if is_number and not source.exists() else None


def _placement(
    model: "Model", source: Path | None, depth: Path | None, fps: float | None
) -> "Placement":
    from mfhodg.pipeline.reading._clips import paired
    from mfhodg.runtime._cache import Cache
    from mfhodg.runtime._runner import Runner

    if depth and "depth" not in model.streams:
        click.echo("Note: the model reads no depth, so --depth is not used.", err=True)
    clip = replace(paired(source, depth, model.streams), fps=fps)
    return model.inputs([clip], Runner(Cache(), 1), timed=True).placements[0]


@contextmanager
def _stopping_on_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, so that the stream ends between two frames and gives its last action.
    A second one interrupts."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    def ask_to_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        # From another thread, since this one may be holding the event's lock.
        threading.Thread(target=stop.set).start()

    before = signal.signal(signal.SIGINT, ask_to_stop)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, before)
