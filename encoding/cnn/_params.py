"""The settings `cnn.*` and `net.*`. Importing them does not import torch."""

import math
from dataclasses import dataclass

from mfhodg.errors import bad_input

CHUNK_FRAMES = 3


@dataclass(frozen=True)
class Backbone:
    """A timm model for pictures of `input_px`. `setting` is what names it to the user.

    With `halved`, its weights are rounded to bfloat16, which halves a model's file, and a processor
    that has such arithmetic uses it.
    """

    name: str
    input_px: int
    pretrained: bool
    setting: str
    halved: bool = False


@dataclass(frozen=True)
class NetParams:
    """`backbone` is any timm model, which sees `per_second` frames at a side of `input_px`. In a
    fusion it counts as much as `weight` channels of local descriptors."""

    backbone: str = "vit_base_patch14_dinov2.lvd142m"
    pretrained: bool = True
    input_px: int = 168
    per_second: float = 1.5
    weight: float = 2.0

    def __post_init__(self) -> None:
        _check(self, "net", "input_px", 8 <= self.input_px <= 2048, "8 to 2048")
        _check(self, "net", "per_second", 0.01 <= self.per_second <= 1000, "0.01 to 1000")
        _check(self, "net", "weight", 0.001 <= self.weight <= 1000, "0.001 to 1000")

    @property
    def network(self) -> Backbone:
        return Backbone(self.backbone, self.input_px, self.pretrained, "net.backbone", halved=True)


@dataclass(frozen=True)
class CnnParams:
    """The defaults are the event paper's recipe, with our choice of `brightness`.

    `backbone` is any timm model. Training scales each chunk by a factor within `brightness` of
    1, and `anneal` lowers the learning rate to zero along a cosine. With `frozen`, the
    backbone's features are a channel of the SVM, whose inverse penalty for them is multiplied by
    `head_c`; the optimiser and the augmentation then play no part.
    """

    backbone: str = "resnext50_32x4d.tv_in1k"
    pretrained: bool = True
    input_px: int = 224
    epochs: int = 20
    batch: int = 64
    lr: float = 1e-4
    weight_decay: float = 1e-5
    brightness: float = 0.2
    anneal: bool = False
    frozen: bool = False
    head_c: float = 1.0

    def __post_init__(self) -> None:
        _check(self, "cnn", "input_px", 8 <= self.input_px <= 2048, "8 to 2048")
        _check(self, "cnn", "epochs", self.epochs >= 1, "at least 1")
        _check(self, "cnn", "batch", self.batch >= 2, "at least 2")
        _check(self, "cnn", "lr", 0 < self.lr < math.inf, "a positive number")
        _check(self, "cnn", "weight_decay", 0 <= self.weight_decay < math.inf, "0 or more")
        _check(self, "cnn", "brightness", 0 <= self.brightness < 1, "0 or more, and under 1")
        _check(self, "cnn", "head_c", 0 < self.head_c <= 1e6, "a positive number up to 1e6")

    @property
    def network(self) -> Backbone:
        return Backbone(self.backbone, self.input_px, self.pretrained, "cnn.backbone")


def _check(params: object, group: str, name: str, holds: bool, allowed: str) -> None:
    if not holds:
        cause = f"{getattr(params, name)} is out of range"
        raise bad_input(f"{group}.{name}", cause, f"Give {allowed}")
