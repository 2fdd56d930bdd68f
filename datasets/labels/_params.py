"""How users' labels are read and split."""

from dataclasses import dataclass
from typing import Literal

from mfhodg.errors import bad_input


@dataclass(frozen=True)
class Protocol:
    """How users' labels are read and split.

    Args:
        folds: How many folds to make where the labels give neither a split nor folds, or
            "leave-one-group-out".
        tiers: The ELAN tiers that hold the actions. Needed only where there are several.
        label_fps: The `frameRate` that Label Studio counted frames at; 0 for the video's own.
    """

    folds: int | Literal["leave-one-group-out"] = 5
    tiers: tuple[str, ...] = ()
    label_fps: float = 0.0

    def __post_init__(self) -> None:
        if self.folds == "leave-one-group-out":
            return
        if isinstance(self.folds, str) or self.folds < 2:
            remedy = "Give 2 or more, or leave-one-group-out"
            raise bad_input("protocol.folds", f"{self.folds} leaves nothing to test", remedy)

    @property
    def fold_count(self) -> int:
        """The number of folds, or 0 for one to each group."""
        return 0 if isinstance(self.folds, str) else self.folds
