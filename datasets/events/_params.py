"""The settings `events.*`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class EventParams:
    """The CNN sees windows of `window_ms`. `mf` and `dt` see timestamp images of
    `video_window_ms`, near a video's frame time. `contrast` is the simulator's threshold."""

    window_ms: float = 80.0
    merge: Literal["larger", "difference"] = "larger"
    video_window_ms: float = 30.0
    contrast: float = 0.2
