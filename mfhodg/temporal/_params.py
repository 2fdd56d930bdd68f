"""The settings `timeline.*`."""

from dataclasses import dataclass

from mfhodg.errors import bad_input

MAX_WINDOW_SHARE = 100


@dataclass(frozen=True)
class TimelineParams:
    """Windows step by `block_frames`, and span `window_share` of the median training clip.

    A change of action must win `switch_cost` in log probability, summed over a window's worth of
    steps. Under `quiet_share` of the training clips' motion points, nothing is happening.
    """

    block_frames: int = 4
    window_share: float = 0.8
    switch_cost: float = 2.0
    quiet_share: float = 0.05

    def __post_init__(self) -> None:
        if self.block_frames < 1:
            raise bad_input("timeline.block_frames", "it is 0", "Give 1 or more")
        if self.window_share > MAX_WINDOW_SHARE:
            cause = f"{self.window_share:g} is out of range"
            raise bad_input("timeline.window_share", cause, f"Give {MAX_WINDOW_SHARE} or less")
