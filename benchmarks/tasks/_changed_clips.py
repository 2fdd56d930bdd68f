"""Take a test clip apart into footage, and score changed footage as a model scores any clip."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from mfhodg._channels import Pass
from mfhodg.benchmarks.tasks._other_cameras import Footage
from mfhodg.datasets.frames._pictures import Picture, picture_of
from mfhodg.datasets.motion._view import VIDEO_LEVELS
from mfhodg.pipeline._describe import Stretch
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.reading._clock import Pace
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.pipeline.reading._reel import Pictures, Reel, Wanted
from mfhodg.runtime._runner import Runner

MAX_HELD_BYTES = 2e8  # a larger clip is decoded again for each change


def footage_of(model: Model, placement: Placement, stream: str, seed: int) -> Footage:
    """Frames that state no rate are at the model's."""
    assert placement.clock
    reel = placement.reel(stream)
    start, end = placement.spans[stream]
    coloured = stream == "rgb" and not all(one.method.follows_motion for one in model.head.passes)
    images: Callable[[], Iterator[np.ndarray]] = partial(
        _images, reel, start, end, coloured=coloured
    )
    if 3 * (end - start) * np.prod(reel.shape) <= MAX_HELD_BYTES:
        images = partial(iter, list(images()))
    assumed_fps = 0 if stream in placement.clock.stated else model.recipe.view.fps(stream)
    positions = reel.pace.positions[start : end + 1] - reel.pace.positions[start]
    return Footage(images, positions, assumed_fps or reel.pace.fps, reel.depth, seed)


def _images(reel: Reel, start: int, end: int, *, coloured: bool) -> Iterator[np.ndarray]:
    """As a camera gives them: luma is in the levels of video, and a dropped frame is all holes."""
    blank = np.zeros(reel.shape, np.uint16 if reel.depth else np.uint8)
    with closing(reel.pictures(start, lambda _: True)) as pictures:
        for _, picture in islice(pictures, end - start):
            if picture.pixels is None:
                yield blank
            elif coloured and picture.colour:
                yield picture.colour()
            elif picture.full_range and not reel.depth:
                yield VIDEO_LEVELS[picture.pixels]
            else:
                yield picture.pixels


def scores_of(
    model: Model, placement: Placement, footage: Mapping[str, Footage], runner: Runner
) -> np.ndarray:
    """(classes,), for the clip with `footage` in place of its streams."""
    changed = _Changed(**vars(placement), footage=footage)
    inputs = Inputs([], model.head.passes, runner).with_only([changed])
    return model.head.scores(inputs, runner).values[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Changed(Placement):
    """A clip that is read from `footage`, by stream."""

    footage: Mapping[str, Footage]

    def read(self, reading: Pass) -> tuple[Reel, Stretch]:
        footage = self.footage[reading.stream]
        height, width = next(footage.images()).shape[:2]
        pace = Pace(footage.positions / footage.fps, footage.positions, footage.fps)
        source = self.streams[reading.stream].source
        own = _ChangedReel(source, (height, width), pace, footage.depth, footage=footage)
        reel = own.at(reading.method.recipe.view.fps(reading.stream))
        return reel, Stretch(*reel.pace.ticks_of((0, pace.frames)))


@dataclass(frozen=True, eq=False, kw_only=True)
class _ChangedReel(Reel):
    footage: Footage

    def pictures(self, first: int, wanted: Wanted) -> Pictures:
        for frame, image in enumerate(self.footage.images()):
            if frame >= first and wanted(frame):
                is_luma = image.ndim == 2 and not self.depth
                picture = (
                    Picture(image) if is_luma else picture_of(self.name, image, depth=self.depth)
                )
                yield frame, picture
