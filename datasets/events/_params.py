"""The settings `events.*`."""

from dataclasses import dataclass
from typing import Literal

from mfhodg._event_type import check_contrast, check_merge, check_sensor, check_window


@dataclass(frozen=True)
class EventParams:
    """How events become frames.

    Args:
        window_ms: The length of a frame that the CNN sees.
        merge: Whether a pixel keeps the "larger" polarity, or the "difference" of the two.
        video_window_ms: The length of a timestamp image that `mf` and `dt` see.
        contrast: The simulator's threshold, in log brightness.
        sensor_px: The sensor's width and height, for files that do not state them.
    """

    window_ms: float = 80.0
    merge: Literal["larger", "difference"] = "larger"
    video_window_ms: float = 30.0
    contrast: float = 0.2
    sensor_px: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_window("events.window_ms", self.window_ms)
        check_merge("events.merge", self.merge)
        check_window("events.video_window_ms", self.video_window_ms)
        check_contrast("events.contrast", self.contrast)
        if self.sensor_px:
            check_sensor("events.sensor_px", self.sensor_px)
