"""Dense Trajectories: histograms along tracks of dense optical flow."""

from collections.abc import Sequence

from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.descriptors._local import Batch, length_of
from mfhodg.descriptors._trajectories import TrackDescriber
from mfhodg.pipeline.methods._method import Describer, Method, Opening, Renaming
from mfhodg.pipeline.methods._volumes import MIN_SIDE_PX

KINDS = ("shape", "hog", "hof", "mbhx", "mbhy")


class Tracks(Method):
    channels = {**{f"dt-{kind}": "rgb" for kind in KINDS}, "dt-hodg": "depth"}
    follows_motion = True
    pixels_per_second = 6e6
    tracker: type[TrackDescriber] = TrackDescriber

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        steps = recipe.tracks.length_frames
        self.length_ticks = steps
        self.margin_ticks = steps // 2 + 1
        self.lag_ticks = (steps + 1) // 2
        self.min_side_px = max(MIN_SIDE_PX, recipe.tracks.patch_px)
        self.path_points = steps + 1

    @property
    def params(self) -> object:
        return self.recipe.motion, self.recipe.tracks

    def width(self, channel: str) -> int:
        kind = channel.rpartition("-")[2]
        return 2 * self.length_ticks if kind == "shape" else length_of(kind)

    def describer(self, channels: Sequence[str], opening: Opening) -> Describer:
        named = Renaming(channels, opening)
        shape = opening.view.shape
        tracks = self.tracker(named.kinds, self.recipe.tracks, shape, opening.first, named.allocate)
        return _Describer(tracks, named, depth=opening.view.depth)


class _Describer:
    def __init__(self, tracks: TrackDescriber, named: Renaming, *, depth: bool) -> None:
        self._tracks = tracks
        self._named = named
        self._depth = depth
        self._shown = Picture(None)

    def push(self, picture: Picture, ticks: int) -> list[Batch]:
        if picture.grey is not None:  # a dropped frame repeats the one before
            self._shown = picture
        grey = self._shown.grey
        assert grey is not None
        depth = self._shown.pixels if self._depth else None
        return self._named(self._tracks.push(grey, depth, ticks=ticks, elapsed=picture.elapsed))

    def finish(self) -> list[Batch]:
        return self._named(self._tracks.finish())
