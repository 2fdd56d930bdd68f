"""MF, HODG and `dflow`: histograms in space-time volumes where the stream moves."""

from collections.abc import Sequence

from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._tracker import MotionTracker
from mfhodg.descriptors._local import Batch, length_of
from mfhodg.descriptors._volumes import VolumeDescriber
from mfhodg.pipeline.methods._method import Describer, Method, Opening, Renaming

MIN_SIDE_PX = 32  # the kernels take 16 columns at a time, at half size
DEPTH_MOTION = ("hof", "mbhx", "mbhy", "dz", "xt", "yt")


class Volumes(Method):
    channels = {
        **dict.fromkeys(("hog", "hof", "mbhx", "mbhy"), "rgb"),
        "hodg": "depth",
        **{f"dflow-{kind}": "depth" for kind in DEPTH_MOTION},
    }
    follows_motion = True
    pixels_per_second = 1e8

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        volume = recipe.volume
        self.length_ticks = volume.length_frames
        self.margin_ticks = volume.length_frames // 2 + 1  # a first picture has no motion
        self.stride_ticks = volume.stride_frames
        self.lag_ticks = (volume.length_frames - 1) // 2
        self.min_side_px = max(MIN_SIDE_PX, min(volume.sizes))

    @property
    def params(self) -> object:
        return self.recipe.motion, self.recipe.volume

    def width(self, channel: str) -> int:
        return length_of(channel.removeprefix("dflow-"))

    def describer(self, channels: Sequence[str], opening: Opening) -> Describer:
        return _Describer(channels, self.recipe, opening)


class _Describer:
    def __init__(self, channels: Sequence[str], recipe: Recipe, opening: Opening) -> None:
        self._stopwatch = opening.stopwatch
        self._tracker = MotionTracker(recipe.motion, opening.view)
        self._named = Renaming(channels, opening)
        self._volumes = VolumeDescriber(
            self._named.kinds,
            recipe.volume,
            opening.view.shape,
            opening.first,
            self._named.allocate,
        )

    def push(self, picture: Picture, ticks: int) -> list[Batch]:
        field = self._tracker.push(picture)
        self._stopwatch.motion[field.source] += 1
        self._stopwatch.lap("decode")
        planes = picture.pixels, field.flow_px, field.valid, picture.grey
        return self._named(self._volumes.push(*planes, ticks=ticks, elapsed=picture.elapsed))

    def finish(self) -> list[Batch]:
        return self._named(self._volumes.finish())
