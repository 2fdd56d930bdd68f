"""The settings `motion.*`."""

from dataclasses import dataclass
from typing import Literal

from mfhodg.errors import bad_input

MAX_ENLARGED_PX = 2160


@dataclass(frozen=True)
class MotionParams:
    """Where vectors come from, and the working size.

    With `source="auto"` a stream's own vectors are used where they are right. Other frames go to
    the `estimator`: a patch search, or an MPEG-4 encoder. `steady` takes out the camera's motion.

    Pictures shrink by the least whole factor that brings their short side to `max_side_px` or
    under, and grow by the least that brings it to `min_side_px`. 0 turns either off.
    """

    source: Literal["auto", "estimate"] = "auto"
    max_side_px: int = 576
    min_side_px: int = 0
    estimator: Literal["mpeg4", "search"] = "mpeg4"
    steady: bool = False

    def __post_init__(self) -> None:
        if self.min_side_px > MAX_ENLARGED_PX:
            cause = f"{self.min_side_px} is over the limit of {MAX_ENLARGED_PX}"
            raise bad_input("motion.min_side_px", cause, "Give the side of a few volumes")

    def scale(self, height: int, width: int) -> float:
        """Source pixels per working pixel."""
        side = min(height, width)
        if side < self.min_side_px:
            return 1 / -(-self.min_side_px // side)
        return float(-(-side // self.max_side_px)) if self.max_side_px else 1.0
