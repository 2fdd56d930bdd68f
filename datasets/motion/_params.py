"""The settings `motion.*`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class MotionParams:
    """Where vectors come from, and the working size.

    Pictures shrink by the least whole factor that brings their short side to `max_side_px` or
    under, and grow by the least that brings it to `min_side_px`. 0 turns either off.
    """

    source: Literal["auto", "estimate"] = "auto"
    max_side_px: int = 576
    min_side_px: int = 0

    def scale(self, height: int, width: int) -> float:
        """Source pixels per working pixel."""
        side = min(height, width)
        if side < self.min_side_px:
            return 1 / -(-self.min_side_px // side)
        return float(-(-side // self.max_side_px)) if self.max_side_px else 1.0
