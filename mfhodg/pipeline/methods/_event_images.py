"""A network on three consecutive event frames: frozen, or as the CNN head has trained it."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.descriptors._local import Batch
from mfhodg.encoding.cnn._params import CHUNK_FRAMES, Backbone
from mfhodg.pipeline._pooling import MeanPooling, Pooling
from mfhodg.pipeline.methods._method import Describer, Opening, whole_picture
from mfhodg.pipeline.methods._networks import NetworkMethod, torch_versions

if TYPE_CHECKING:
    from mfhodg.encoding.cnn._network import Network

GATHERED_CHUNKS = 8


class EventImages(NetworkMethod):
    kind: ClassVar[str]
    length_ticks = CHUNK_FRAMES
    lag_ticks = CHUNK_FRAMES // 2

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.head = "svm" if recipe.cnn.frozen else "cnn"

    @property
    def backbone(self) -> Backbone:
        return self.recipe.cnn.network

    @property
    def params(self) -> object:
        return self.backbone, torch_versions("the CNN")

    def configuration(self) -> str:
        cnn = self.recipe.cnn
        training = "frozen" if cnn.frozen else f"{cnn.epochs} epochs"
        return f"{super().configuration()}, {training}, {self.recipe.events.window_ms:g} ms"

    def use(self, network: "Network") -> None:
        """Describe with the outputs of `network`, in place of the frozen backbone's."""
        self._restored = network

    def pooling(self, channel: str) -> Pooling:
        return MeanPooling(self.recipe.cnn.head_c)

    def event_images(self) -> tuple[str, float]:
        return self.kind, self.recipe.events.window_ms

    def describer(self, channels: Sequence[str], opening: Opening) -> Describer:
        return _Chunks(self.network, channels[0], opening)


class TimestampImages(EventImages):
    channels = {"timestamp-cnn": "events"}
    kind = "timestamp"


class CountImages(EventImages):
    channels = {"count-cnn": "events"}
    kind = "count"


class _Chunks:
    """Describes every three consecutive frames. A shorter stream repeats its last."""

    def __init__(self, network: "Network", channel: str, opening: Opening) -> None:
        self._network = network
        self._channel = channel
        self._opening = opening
        self._frames: deque[np.ndarray] = deque(maxlen=CHUNK_FRAMES)
        self._waiting: list[tuple[np.ndarray, int]] = []
        self._tick = opening.first - 1

    def push(self, picture: Picture, ticks: int) -> list[Batch]:
        self._tick += ticks
        self._frames.append(self._frames[-1] if picture.pixels is None else picture.pixels)
        if len(self._frames) == CHUNK_FRAMES:
            self._waiting.append((np.stack(self._frames), self._tick - CHUNK_FRAMES // 2))
        if self._opening.prompt or len(self._waiting) >= GATHERED_CHUNKS:
            return self._flush()
        return []

    def finish(self) -> list[Batch]:
        if short := CHUNK_FRAMES - len(self._frames):
            padded = [*self._frames, *[self._frames[-1]] * short]
            self._waiting.append((np.stack(padded), self._tick))
        return self._flush()

    def _flush(self) -> list[Batch]:
        if not self._waiting:
            return []
        chunks, ticks = zip(*self._waiting, strict=True)
        self._waiting = []
        outputs = self._network.describe(np.stack(chunks))
        shape = self._opening.view.shape
        pairs = zip(outputs, ticks, strict=True)
        return [whole_picture({self._channel: values}, shape, tick) for values, tick in pairs]
