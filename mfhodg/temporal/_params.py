"""The settings `timeline.*`."""

from dataclasses import dataclass

from mfhodg.errors import bad_input

MAX_WINDOW_SHARE = 100


@dataclass(frozen=True)
class TimelineParams:
    """How timelines and live detections are found.

    Args:
        block_frames: The step of time.
        window_share: The length of the window whose scores are shown, in median training clips.
        switch_cost: What a change of action must win.
        quiet_share: Under this share of the training clips' motion points, nothing is happening.
        strictness: The factor on the evidence that an action needs. More gives fewer false alarms
            and more misses.
    """

    block_frames: int = 4
    window_share: float = 0.8
    switch_cost: float = 2.0
    quiet_share: float = 0.05
    strictness: float = 1.0

    def __post_init__(self) -> None:
        if self.block_frames < 1:
            raise bad_input("timeline.block_frames", "it is 0", "Give 1 or more")
        if self.window_share > MAX_WINDOW_SHARE:
            cause = f"{self.window_share:g} is out of range"
            raise bad_input("timeline.window_share", cause, f"Give {MAX_WINDOW_SHARE} or less")
