"""A row of the speed benchmark: some work, and the yardstick that it takes turns with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import av

from mfhodg._lanes import TILE, WIDTH
from mfhodg.datasets.frames._sources import probe


@dataclass(frozen=True)
class Yardstick:
    name: str
    run: Callable[[], Any]
    count: int


@dataclass(frozen=True)
class Work:
    """`run` handles `count` of `unit`. `goal` is the most yardsticks that one of them may take.

    Its memory is measured if it runs `in_process`. `remarks` gives further columns, from what
    `run` gave.
    """

    name: str
    run: Callable[[], Any]
    count: int
    yardstick: Yardstick
    goal: float | None = None
    unit: str = "frames"
    repeats: int | None = None
    in_process: bool = True
    remarks: Callable[[Any], dict[str, float]] = lambda _: {}


def by_processor(avx512: float, other: float) -> float:
    """The goal for this processor."""
    return avx512 if TILE == WIDTH else other


def _decode(path: Path, options: dict[str, str]) -> None:
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        codec.thread_count = 1
        codec.options = dict(options)
        for _ in container.decode(video=0):
            pass


def decodes(video: Path, *, vectors: bool = True) -> Yardstick:
    """PyAV decodes `video`, and with `vectors` exports those too."""
    options = {"flags2": "+export_mvs"} if vectors else {}
    return Yardstick("decode", partial(_decode, video, options), probe(video, depth=False).frames)
