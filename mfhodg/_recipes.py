"""Every parameter of the method, and the two named recipes."""

from collections.abc import Mapping
from dataclasses import dataclass

from mfhodg._settings import changed
from mfhodg.datasets.events._params import EventParams
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._view_params import ViewParams
from mfhodg.descriptors._tracks import TrackParams
from mfhodg.descriptors._volumes import VolumeParams
from mfhodg.encoding._svm import SvmParams
from mfhodg.encoding._vocabulary import FisherParams
from mfhodg.encoding.cnn._params import CnnParams, NetParams
from mfhodg.errors import bad_input
from mfhodg.temporal._params import TimelineParams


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
    net: NetParams = NetParams()
    timeline: TimelineParams = TimelineParams()
    view: ViewParams = ViewParams()


RECIPES = {
    "paper": Recipe(),
    "tuned": Recipe(
        motion=MotionParams(
            source="estimate", max_side_px=288, min_side_px=64, estimator="search", steady=True
        ),
        volume=VolumeParams(
            sizes=(48, 96),
            stride_px=16,
            cell_frames=4,
            stride_frames=2,
            motion_px=3.0,
            change=True,
            mirror=True,
        ),
        fisher=FisherParams(
            components=64, order=2, root=True, pca=48, samples=32_000, sample_clips=150
        ),
        svm=SvmParams(c=5.0, loss="squares", weigh=True),
        cnn=CnnParams("resnet18.a1_in1k", input_px=64, epochs=5, batch=32, lr=2e-3, anneal=True),
        view=ViewParams(learn=True, cut_out="auto", copies=3),
    ),
}


def recipe_of(recipe: str | Recipe, settings: Mapping[str, object] | None = None) -> Recipe:
    if not isinstance(recipe, Recipe) and recipe not in RECIPES:
        raise bad_input(f"recipe {recipe!r}", "there is none of that name", "Use paper or tuned")
    return changed(recipe if isinstance(recipe, Recipe) else RECIPES[recipe], settings or {})
