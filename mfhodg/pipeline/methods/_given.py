"""`features`: the user's own vectors, one a clip or a set of local ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._params import MotionParams
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.pipeline._pooling import Encoder, FisherPooling, MeanPooling, Pooling
from mfhodg.pipeline.methods._method import FrameMethod
from mfhodg.runtime._arrays import Arrays

MIN_ROWS_FOR_MIXTURE = 32  # a clip, on average; fewer are a few frames' features, not local ones


class Given(FrameMethod):
    """A file of features is read as one picture, whose rows are the descriptors."""

    channels = {"features": "features"}

    @property
    def params(self) -> object:
        return ()

    def width(self, channel: str) -> int:
        return 0  # whatever the files have

    def describe(self, picture: Picture) -> Mapping[str, np.ndarray]:
        assert picture.pixels is not None
        return {"features": picture.pixels}

    def pooling(self, channel: str) -> Pooling:
        return _ByCount(self.recipe.fisher)

    def view(self, shape: tuple[int, ...], *, depth: bool) -> WorkingView:
        return WorkingView(MotionParams(max_side_px=0), depth, shape)


@dataclass(frozen=True)
class _ByCount(FisherPooling):
    """A mean where clips have few vectors, and else a Fisher vector."""

    @property
    def samples(self) -> int:
        return max(self.params.samples, MIN_ROWS_FOR_MIXTURE * self.sample_clips)

    def fit(self, channel: str, drawn: Sequence[np.ndarray], seed: int) -> Encoder:
        if sum(map(len, drawn)) < MIN_ROWS_FOR_MIXTURE * len(drawn):
            return MeanPooling().fit(channel, drawn, seed)
        return super().fit(channel, drawn, seed)

    def load(self, arrays: Arrays) -> Encoder:
        return MeanPooling().load(arrays) if "centre" in arrays else super().load(arrays)
