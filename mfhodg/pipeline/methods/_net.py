"""`net`: a frozen pretrained image network on a few colour frames a second."""

from collections.abc import Mapping

import numpy as np

from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.encoding.cnn._params import Backbone
from mfhodg.pipeline._pooling import MeanPooling, Pooling
from mfhodg.pipeline.methods._method import FrameMethod
from mfhodg.pipeline.methods._networks import NetworkMethod, torch_versions


class Net(NetworkMethod, FrameMethod):
    channels = {"net": "rgb"}
    pixels_per_second = 1.5e7

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.per_second = recipe.net.per_second

    @property
    def backbone(self) -> Backbone:
        return self.recipe.net.network

    @property
    def params(self) -> object:
        return self.backbone, self.per_second, torch_versions("net")

    def describe(self, picture: Picture) -> Mapping[str, np.ndarray]:
        assert picture.pixels is not None
        colour = picture.colour() if picture.colour else np.dstack(3 * [picture.pixels])
        return {"net": self.network.describe_picture(colour)}

    def pooling(self, channel: str) -> Pooling:
        return MeanPooling(self.recipe.net.weight)
