"""The event paper's classifier: a CNN on three consecutive frames, averaged over the clip."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mfhodg.encoding.cnn._chunks import in_batches, list_chunks, load_batches
from mfhodg.encoding.cnn._network import Network, seeded
from mfhodg.encoding.cnn._params import CnnParams
from mfhodg.encoding.cnn._training import Trainer, TrainingSet


def train(
    data: TrainingSet, classes: int, params: CnnParams, *, seed: int, checkpoint: Path | None = None
) -> Network:
    """Train for the set number of epochs, and keep the last.

    It saves to `checkpoint` after each epoch, and resumes from there.
    """
    with seeded(seed):
        network = Network(params.network, classes)
    Trainer(network, params, data, seed).run(checkpoint)
    return network.eval()


def classify(network: Network, stacks: Sequence[np.ndarray], batch: int) -> np.ndarray:
    """(n, classes): each stack's class probabilities, averaged over its chunks.

    Stacks are (T, H, W) uint8 event frames, each of any size.
    """
    chunks = list_chunks(stacks)
    batches = in_batches(np.arange(len(chunks)), batch)
    sums = np.zeros((len(stacks), network.classes))
    loaded = load_batches(stacks, chunks, batches)
    for one in tqdm(loaded, "CNN", len(batches), leave=False, disable=None, delay=2):
        np.add.at(sums, chunks[one.rows, 0], network.describe(*one.groups))
    return sums / np.bincount(chunks[:, 0], minlength=len(stacks))[:, None]
