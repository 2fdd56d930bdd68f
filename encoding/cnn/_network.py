"""A timm network, with its input's size and levels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import timm
import torch
from llvmlite.binding import get_host_cpu_features
from torch.nn import functional

from mfhodg.encoding.cnn._params import Backbone
from mfhodg.errors import bad_input

COLOURS = 3
HAS_BFLOAT16 = bool(get_host_cpu_features().get("avx512bf16"))


class Network(torch.nn.Module):
    """Maps (n, 3, px, px) levels of 0 to 255 to `width` outputs: logits of `classes`, or the
    backbone's features if `classes` is 0."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, backbone: Backbone, classes: int) -> None:
        super().__init__()
        self.input_px = backbone.input_px
        self.classes = classes
        self.backbone, self.width = _create(backbone, classes)
        self.top: torch.nn.Module = torch.nn.Identity()
        config = timm.data.resolve_model_data_config(self.backbone)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(config[name]).view(1, -1, 1, 1))
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.on_gpu = self.device.type == "cuda"
        self.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.halved = backbone.halved
        native = self.halved and HAS_BFLOAT16 and not self.on_gpu
        self.precision = torch.bfloat16 if native else torch.float32
        if self.halved:
            self.backbone.bfloat16().to(self.precision)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        images = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        with torch.autocast(self.device.type, enabled=self.on_gpu):
            return self.top(self.backbone(images.to(self.precision))).float()

    def images(self, groups: Sequence[torch.Tensor]) -> torch.Tensor:
        """(n, 3, px, px) float32 from (n, 3, H, W) uint8 tensors, resized on the device."""
        size = (self.input_px, self.input_px)
        sent = (group.to(self.device, non_blocking=True).float() for group in groups)
        return torch.cat(
            [functional.interpolate(g, size, mode="bilinear", antialias=True) for g in sent]
        )

    def describe(self, *groups: np.ndarray | torch.Tensor) -> np.ndarray:
        """(n, width) class probabilities or features of (n, 3, H, W) uint8 images."""
        with torch.inference_mode():
            outputs = self(self.images([torch.as_tensor(group) for group in groups]))
            return (outputs.softmax(dim=1) if self.classes else outputs).cpu().numpy()

    def describe_picture(self, colour: np.ndarray) -> np.ndarray:
        """(1, width) for the middle square of an (H, W, 3) uint8 picture."""
        side = min(colour.shape[:2])
        top, left = ((length - side) // 2 for length in colour.shape[:2])
        square = colour[top : top + side, left : left + side]
        filtering = cv2.INTER_AREA if side > self.input_px else cv2.INTER_CUBIC
        small = cv2.resize(square, (self.input_px, self.input_px), interpolation=filtering)
        return self.describe(small.transpose(2, 0, 1)[None])

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Its weights. NumPy has no bfloat16, so halved ones are given as their bits, in int16."""
        arrays = {}
        for name, value in self.state_dict().items():
            if self.halved and name.startswith("backbone.") and value.is_floating_point():
                value = value.bfloat16().contiguous().view(torch.int16)
            arrays[name] = value.cpu().numpy().copy()
        return arrays

    @classmethod
    def from_arrays(
        cls, backbone: Backbone, classes: int, arrays: Mapping[str, np.ndarray]
    ) -> "Network":
        """The network that `to_arrays` stored. Nothing is downloaded.

        With `top.weight`, a linear layer follows the backbone's features.
        """
        topped = "top.weight" in arrays
        with seeded(0):
            network = cls(replace(backbone, pretrained=False), 0 if topped else classes)
            if topped:
                network.top = torch.nn.Linear(network.width, classes, device=network.device)
                network.width = network.classes = classes
        try:
            network.load_state_dict({name: _tensor(array) for name, array in arrays.items()})
        except RuntimeError as error:
            cause = f"its weights do not fit {backbone.name}"
            raise bad_input("the stored network", cause, "Train the model again") from error
        return network.eval()


def _tensor(array: np.ndarray) -> torch.Tensor:
    tensor = torch.tensor(array)
    return tensor.view(torch.bfloat16) if tensor.dtype == torch.int16 else tensor


@lru_cache(maxsize=2)
def frozen_network(backbone: Backbone) -> Network:
    """Gives the backbone's features. It is shared, and must not be trained."""
    with seeded(0):
        return Network(backbone, 0).eval()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable inside the block, and leave the caller's random state as it was."""
    devices = range(torch.cuda.device_count())
    with torch.random.fork_rng(devices), torch.backends.cudnn.flags(True, deterministic=True):
        torch.manual_seed(seed)
        yield


def _create(backbone: Backbone, classes: int) -> tuple[torch.nn.Module, int]:
    """The timm model, and the length of its output."""
    px = backbone.input_px
    # timm, the hub and its HTTP client share no error type narrower than Exception.
    try:
        options: dict[str, Any] = {"pretrained": backbone.pretrained, "num_classes": classes}
        config = timm.get_pretrained_cfg(backbone.name)
        if config and config.fixed_input_size and config.input_size[1] != px:
            options["img_size"] = px
        model = timm.create_model(backbone.name, **options).eval()
        with torch.no_grad():
            return model, model(torch.zeros(1, COLOURS, px, px)).shape[1]
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise bad_input(
            f"{backbone.setting}={backbone.name}",
            f"it cannot be loaded for a {px} px input ({reason})",
            "Name a timm model that takes this size, and whose weights can be downloaded or are "
            "in the Hugging Face cache, such as resnet18.a1_in1k",
        ) from error
