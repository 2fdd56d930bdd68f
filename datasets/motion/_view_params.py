"""The settings `view.*`: the working size and rate, where to look, and copies for training."""

from dataclasses import dataclass
from typing import Literal

from mfhodg.datasets.clips import MAX_FPS, MIN_FPS
from mfhodg.errors import bad_input

MAX_WORKING_PX = 8176
MAX_COPIES = 20


@dataclass(frozen=True)
class ViewParams:
    """How every stream is seen, whatever camera it comes from.

    Attributes:
        learn: Whether training fills in the sides and rates that are 0, from its clips.
        rgb_side_px: RGB is scaled until the whole picture's short side is this. At 0, each
            recording has its own size, within the limits `motion.*_side_px`.
        depth_side_px: The same for depth.
        rgb_fps: The working rate of RGB. At 0, each recording has its own.
        depth_fps: The same for depth.
        region: The left, top, right and bottom of what is looked at, as shares of the picture.
        depth_range: The nearest and the farthest depth that is looked at, in its own unit.
        cut_out: Whether a room is taken away from behind the person in depth. Training turns
            "auto" into "yes" if its clips show people who are cut out, and else into "no".
        copies: How many changed copies of each clip are trained on too.
        max_copied_clips: A larger training set gets no copies.
    """

    learn: bool = False
    rgb_side_px: int = 0
    depth_side_px: int = 0
    rgb_fps: float = 0.0
    depth_fps: float = 0.0
    region: tuple[float, ...] = ()
    depth_range: tuple[float, ...] = ()
    cut_out: Literal["no", "yes", "auto"] = "no"
    copies: int = 0
    max_copied_clips: int = 500

    def __post_init__(self) -> None:
        self._check_region()
        self._check_range()
        for stream in ("rgb", "depth"):
            if self.side_px(stream) > MAX_WORKING_PX:
                cause = f"{self.side_px(stream)} is over the limit of {MAX_WORKING_PX}"
                raise bad_input(f"view.{stream}_side_px", cause, "Give a few hundred, or 0")
            if self.fps(stream) and not MIN_FPS <= self.fps(stream) <= MAX_FPS:
                remedy = f"Give {MIN_FPS} to {MAX_FPS:,}, or 0"
                raise bad_input(f"view.{stream}_fps", "it is no frame rate", remedy)
        if self.copies > MAX_COPIES:
            raise bad_input("view.copies", f"it is over the limit of {MAX_COPIES}", "Give fewer")

    def _check_region(self) -> None:
        if not self.region:
            return
        remedy = "Give LEFT,TOP,RIGHT,BOTTOM as shares of the picture: 0,0,0.5,1 is its left half"
        if len(self.region) != 4 or not all(0 <= share <= 1 for share in self.region):
            raise bad_input("view.region", f"{self.region} is not four numbers of 0 to 1", remedy)
        left, top, right, bottom = self.region
        if left >= right or top >= bottom:
            raise bad_input("view.region", f"{self.region} is empty", remedy)

    def _check_range(self) -> None:
        limits = self.depth_range
        if limits and not (len(limits) == 2 and 0 <= limits[0] < limits[1]):
            remedy = "Give NEAR,FAR in the unit of the depth, such as 500,3000 for millimetres"
            raise bad_input("view.depth_range", f"{limits} is no range", remedy)

    def side_px(self, stream: str) -> int:
        """The working side of a stream; 0 if it has none."""
        return {"rgb": self.rgb_side_px, "depth": self.depth_side_px}.get(stream, 0)

    def fps(self, stream: str) -> float:
        """The working rate of a stream; 0 if it has none."""
        return {"rgb": self.rgb_fps, "depth": self.depth_fps}.get(stream, 0.0)

    def of(self, stream: str) -> tuple:
        """All that a stream's working pictures depend on, for cache keys."""
        of_depth = (self.depth_range, self.cut_out) if stream == "depth" else ()
        return self.side_px(stream), self.region, *of_depth

    def box(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """The region's rows and columns in pictures of `shape` (H, W): at least one of each."""
        left, top, right, bottom = self.region or (0, 0, 1, 1)
        return _part(top, bottom, shape[0]), _part(left, right, shape[1])


def _part(start: float, end: float, length: int) -> slice:
    first = min(round(start * length), length - 1)
    return slice(first, max(round(end * length), first + 1))
