"""What the methods that run a frozen network share. Only loading one imports torch."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING

from mfhodg.datasets.motion._view import WorkingView
from mfhodg.encoding.cnn._params import Backbone
from mfhodg.errors import bad_input
from mfhodg.pipeline.methods._method import Method
from mfhodg.runtime._arrays import Arrays

if TYPE_CHECKING:
    from mfhodg.encoding.cnn._network import Network


@contextmanager
def needing_torch(what: str) -> Iterator[None]:
    """Around the import of anything that needs the extra `cnn`."""
    try:
        yield
    except ImportError as error:
        remedy = 'In the checkout, run: pip install ".[cnn]"'
        raise bad_input(what, f"it needs torch and timm ({error})", remedy) from error


def torch_versions(what: str) -> tuple[str, str]:
    with needing_torch(what):
        return version("torch"), version("timm")


class NetworkMethod(Method):
    """Describes with the features of a timm network. A model stores that network's weights."""

    threaded = True
    compact = True
    pixels_per_second = 1e6
    _restored: "Network | None" = None

    @property
    @abstractmethod
    def backbone(self) -> Backbone: ...

    @property
    def network(self) -> "Network":
        with needing_torch(next(iter(self.channels))):
            from mfhodg.encoding.cnn._network import frozen_network
        return self._restored or frozen_network(self.backbone)

    def width(self, channel: str) -> int:
        return self.network.width

    def view(self, shape: tuple[int, ...], *, depth: bool) -> WorkingView:
        return WorkingView.unscaled(shape, self.recipe.view, depth=depth)  # it has its own size

    def configuration(self) -> str:
        backbone = self.backbone
        facts = [backbone.name, *["not pretrained"] * (not backbone.pretrained)]
        return ", ".join([*facts, f"{backbone.input_px} px"])

    def load(self) -> None:
        self.network  # noqa: B018

    def to_arrays(self) -> Arrays:
        return self.network.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        with needing_torch(next(iter(self.channels))):
            from mfhodg.encoding.cnn._network import Network
        self._restored = Network.from_arrays(self.backbone, 0, arrays)
