"""Settings of the event CNN. Importing them does not import torch."""

import math
from dataclasses import dataclass

from mfhodg.errors import bad_input


@dataclass(frozen=True)
class CnnParams:
    """The defaults are the event paper's recipe, with our choice of `brightness`.

    `backbone` is any timm model. Training scales each chunk by a factor within `brightness` of
    1, and `anneal` lowers the learning rate to zero along a cosine. With `frozen`, only a
    logistic regression of inverse penalty `head_c` is fitted, on the backbone's features, and
    the optimiser and the augmentation play no part.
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
        rules = {
            "input_px": (8 <= self.input_px <= 2048, "8 to 2048"),
            "epochs": (self.epochs >= 1, "at least 1"),
            "batch": (self.batch >= 2, "at least 2"),
            "lr": (0 < self.lr < math.inf, "a positive number"),
            "weight_decay": (0 <= self.weight_decay < math.inf, "0 or more"),
            "brightness": (0 <= self.brightness < 1, "0 or more, and under 1"),
            "head_c": (0 < self.head_c < math.inf, "a positive number"),
        }
        for name, (holds, allowed) in rules.items():
            if not holds:
                cause = f"{getattr(self, name)} is out of range"
                raise bad_input(f"cnn.{name}", cause, f"Give {allowed}")
