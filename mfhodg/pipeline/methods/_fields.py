"""A reel's motion fields, frame by frame."""

from collections.abc import Iterator

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._tracker import MotionField, MotionTracker
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.pipeline._describe import Pacer
from mfhodg.pipeline.reading._reel import Reel


def fields_of(
    reel: Reel, params: MotionParams, view: WorkingView | None = None
) -> Iterator[tuple[Picture, MotionField]]:
    """Each frame's picture as it is stored, with its field at working size, per tick."""
    view = view or WorkingView(params, reel.depth, reel.shape)
    tracker = MotionTracker(params, view)
    pacer = Pacer()
    for frame, picture in reel.pictures(0, lambda index: index < reel.pace.frames):
        paced, _ = pacer.step(picture, frame, float(reel.pace.positions[frame]))
        yield picture, tracker.push(view(paced))
