"""Every parameter of the method, and the two named recipes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from mfhodg.datasets.motion import MotionParams
from mfhodg.descriptors.trajectories import TrackParams
from mfhodg.descriptors.volumes import VolumeParams
from mfhodg.encoding.cnn_params import CnnParams
from mfhodg.encoding.svm import SvmParams
from mfhodg.encoding.vocabulary import FisherParams
from mfhodg.errors import bad_input
from mfhodg.settings import changed


@dataclass(frozen=True)
class EventParams:
    """The CNN sees windows of `window_ms`. `mf` and `dt` see timestamp images of
    `video_window_ms`, near a video's frame time. `contrast` is the simulator's threshold."""

    window_ms: float = 80.0
    merge: Literal["larger", "difference"] = "larger"
    video_window_ms: float = 30.0
    contrast: float = 0.2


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


@dataclass(frozen=True)
class Recipe:
    """The defaults are the papers' own."""

    motion: MotionParams = MotionParams()
    volume: VolumeParams = VolumeParams()
    tracks: TrackParams = TrackParams()
    fisher: FisherParams = FisherParams()
    svm: SvmParams = SvmParams()
    events: EventParams = EventParams()
    cnn: CnnParams = CnnParams()
    timeline: TimelineParams = TimelineParams()


RECIPES = {
    "paper": Recipe(),
    "tuned": Recipe(
        motion=MotionParams(source="estimate", max_side_px=288, min_side_px=64),
        volume=VolumeParams(
            sizes=(48,), stride_px=8, cell_frames=4, stride_frames=2, change=True, mirror=True
        ),
        fisher=FisherParams(
            components=64, order=2, root=True, pca=48, whiten=0.5, samples=32_000, sample_clips=150
        ),
        svm=SvmParams(c=5.0, loss="squares", weigh=True),
        cnn=CnnParams("resnet18.a1_in1k", input_px=64, epochs=5, batch=32, lr=2e-3, anneal=True),
    ),
}


def recipe_of(recipe: str | Recipe, settings: Mapping[str, object] | None = None) -> Recipe:
    if not isinstance(recipe, Recipe) and recipe not in RECIPES:
        raise bad_input(f"recipe {recipe!r}", "there is none of that name", "Use paper or tuned")
    return changed(recipe if isinstance(recipe, Recipe) else RECIPES[recipe], settings or {})
