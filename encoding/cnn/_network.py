"""The timm network, and the batches of three-frame chunks that feed it."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import timm
import torch
from torch.nn import functional

from mfhodg.encoding.cnn._params import CnnParams
from mfhodg.errors import bad_input

CHUNK_FRAMES = 3
BATCHES_AHEAD = 4
LOADING_THREADS = 2


class Batch(NamedTuple):
    """Chunks as one (n, 3, H, W) uint8 tensor per frame size, and their rows in that order."""

    groups: list[torch.Tensor]
    rows: np.ndarray


class Network(torch.nn.Module):
    """Maps (n, 3, px, px) grey levels to (n, classes) logits, or to features if `classes` is 0."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, params: CnnParams, classes: int, pretrained: bool) -> None:
        super().__init__()
        self.input_px = params.input_px
        self.backbone = _create_backbone(params, classes, pretrained)
        config = timm.data.resolve_model_data_config(self.backbone)
        for name in ("mean", "std"):
            self.register_buffer(name, 255 * torch.tensor(config[name]).view(1, -1, 1, 1))
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.on_gpu = self.device.type == "cuda"
        self.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        images = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        with torch.autocast(self.device.type, enabled=self.on_gpu):
            return self.backbone(images).float()

    def images(self, batch: Batch) -> torch.Tensor:
        """(n, 3, px, px) float32. Chunks travel as bytes and are resized on the device."""
        size = (self.input_px, self.input_px)
        groups = (group.to(self.device, non_blocking=True).float() for group in batch.groups)
        return torch.cat(
            [functional.interpolate(g, size, mode="bilinear", antialias=True) for g in groups]
        )

    def batches(
        self, stacks: Sequence[np.ndarray], chunks: np.ndarray, rows: Iterable[np.ndarray]
    ) -> Iterator[Batch]:
        """One batch for each array of `rows` of `chunks`, gathered ahead on other threads."""
        with ThreadPoolExecutor(LOADING_THREADS) as pool:
            ahead: deque[Future[Batch]] = deque()
            for batch_rows in rows:
                ahead.append(pool.submit(_gather, stacks, chunks, batch_rows, self.on_gpu))
                if len(ahead) > BATCHES_AHEAD:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)


def list_chunks(stacks: Sequence[np.ndarray]) -> np.ndarray:
    """(n, 2): the stack and first frame of every chunk. A stack under three frames has one."""
    chunks = []
    for index, stack in enumerate(stacks):
        if stack.ndim != 3 or stack.dtype != np.uint8 or stack.size == 0:
            cause = f"it has the shape {stack.shape} and the type {stack.dtype}"
            raise bad_input(f"clip {index}", cause, "Give (T, H, W) uint8 event frames")
        chunks += [(index, start) for start in range(max(len(stack) - CHUNK_FRAMES + 1, 1))]
    return np.array(chunks, np.int64).reshape(-1, 2)


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """`rows` in runs of `size`; the last may be shorter."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable inside the block, and leave the caller's random state as it was."""
    devices = range(torch.cuda.device_count())
    with torch.random.fork_rng(devices), torch.backends.cudnn.flags(True, deterministic=True):
        torch.manual_seed(seed)
        yield


def _gather(stacks: Sequence[np.ndarray], chunks: np.ndarray, rows: np.ndarray, pin: bool) -> Batch:
    by_size: dict[tuple[int, ...], dict[int, np.ndarray]] = defaultdict(dict)
    for row in rows:
        index, start = chunks[row].tolist()
        stack = stacks[index]
        frames = np.minimum(np.arange(start, start + CHUNK_FRAMES), len(stack) - 1)
        by_size[stack.shape[1:]][row] = stack[frames]
    groups = [torch.from_numpy(np.stack(list(group.values()))) for group in by_size.values()]
    order = np.array([row for group in by_size.values() for row in group])
    return Batch([group.pin_memory() if pin else group for group in groups], order)


def _create_backbone(params: CnnParams, classes: int, pretrained: bool) -> torch.nn.Module:
    # timm, the hub and its HTTP client share no error type narrower than Exception.
    try:
        backbone = timm.create_model(params.backbone, pretrained=pretrained, num_classes=classes)
        with torch.no_grad():
            backbone.eval()(torch.zeros(1, CHUNK_FRAMES, params.input_px, params.input_px))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise bad_input(
            f"cnn.backbone={params.backbone}",
            f"it cannot be loaded for a {params.input_px} px input ({reason})",
            "Name a timm model that takes this size, and whose weights can be downloaded or are "
            "in the Hugging Face cache, such as resnet18.a1_in1k",
        ) from error
    return backbone
