"""Batches of three-frame chunks, from stacks of event frames."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch

from mfhodg.encoding.cnn._params import CHUNK_FRAMES
from mfhodg.errors import bad_input

BATCHES_AHEAD = 4
LOADING_THREADS = 2


class ChunkBatch(NamedTuple):
    """Chunks as one (n, 3, H, W) uint8 tensor per frame size, and their rows in that order."""

    groups: list[torch.Tensor]
    rows: np.ndarray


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


def load_batches(
    stacks: Sequence[np.ndarray], chunks: np.ndarray, rows: Iterable[np.ndarray]
) -> Iterator[ChunkBatch]:
    """One batch for each array of `rows` of `chunks`, gathered ahead on other threads."""
    with ThreadPoolExecutor(LOADING_THREADS) as pool:
        ahead: deque[Future[ChunkBatch]] = deque()
        for batch_rows in rows:
            ahead.append(pool.submit(_gather, stacks, chunks, batch_rows))
            if len(ahead) > BATCHES_AHEAD:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def _gather(stacks: Sequence[np.ndarray], chunks: np.ndarray, rows: np.ndarray) -> ChunkBatch:
    by_size: dict[tuple[int, ...], dict[int, np.ndarray]] = defaultdict(dict)
    for row in rows:
        index, start = chunks[row].tolist()
        stack = stacks[index]
        frames = np.minimum(np.arange(start, start + CHUNK_FRAMES), len(stack) - 1)
        by_size[stack.shape[1:]][row] = stack[frames]
    groups = [torch.from_numpy(np.stack(list(group.values()))) for group in by_size.values()]
    order = np.array([row for group in by_size.values() for row in group])
    if torch.cuda.is_available():
        groups = [group.pin_memory() for group in groups]
    return ChunkBatch(groups, order)
