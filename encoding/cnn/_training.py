"""Fine-tuning, with a checkpoint after each epoch."""

import logging
import math
import pickle
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from mfhodg._atomic import replacing
from mfhodg.encoding.cnn._chunks import ChunkBatch, in_batches, list_chunks, load_batches
from mfhodg.encoding.cnn._network import Network, seeded
from mfhodg.encoding.cnn._params import CnnParams
from mfhodg.errors import bad_input

log = logging.getLogger(__name__)

WARM_UP_BATCHES = 2
TIMED_BATCHES = 3


@dataclass(frozen=True)
class TrainingSet:
    """Stacks of frames, the class index of each, and that of its mirror image (-1: never flip)."""

    stacks: Sequence[np.ndarray]
    targets: np.ndarray
    mirror_targets: np.ndarray


class Trainer:
    """Runs the recipe. An epoch's randomness depends on the seed and its number alone, so a
    resumed run equals an unbroken one."""

    def __init__(self, network: Network, params: CnnParams, data: TrainingSet, seed: int) -> None:
        self.network = network
        self.params = params
        self.data = data
        self.seed = seed
        self.chunks = list_chunks(data.stacks)
        # Batch normalisation cannot train on one chunk, so a lone last chunk sits an epoch out.
        self.steps = math.ceil((len(self.chunks) - 1) / params.batch)
        self.optimizer = torch.optim.Adam(
            network.parameters(), params.lr, weight_decay=params.weight_decay, fused=True
        )
        self.scaler = torch.amp.GradScaler(network.device.type, enabled=network.on_gpu)

    def run(self, checkpoint: Path | None) -> None:
        """Train to the last epoch, starting after the one in `checkpoint` if it is of this run."""
        fingerprint = self._fingerprint() if checkpoint else ""
        done = self._resume(checkpoint, fingerprint) if checkpoint and checkpoint.exists() else 0
        self.network.train()
        for epoch in range(done, self.params.epochs):
            loss = self._epoch(epoch, announce=epoch == done)
            if not math.isfinite(loss):
                raise bad_input("cnn.lr", f"training diverged in epoch {epoch + 1}", "Lower it")
            log.info("Epoch %d of %d: training loss %.4f", epoch + 1, self.params.epochs, loss)
            if checkpoint:
                self._save(checkpoint, fingerprint, epoch + 1)

    def _epoch(self, epoch: int, announce: bool) -> float:
        rng = np.random.default_rng([self.seed, epoch])
        rows = in_batches(rng.permutation(len(self.chunks)), self.params.batch)[: self.steps]
        batches = load_batches(self.data.stacks, self.chunks, rows)
        if announce:
            batches = self._with_estimate(batches, (self.params.epochs - epoch) * self.steps)
        title = f"epoch {epoch + 1}/{self.params.epochs}"
        losses = []
        with seeded(int(rng.integers(1 << 31))):
            for step, batch in enumerate(tqdm(batches, title, self.steps, False, disable=None)):
                self._set_rate(epoch * self.steps + step)
                losses.append(self._step(*self._augment(batch, rng)))
        # Read only now, as reading a loss makes the CPU wait for the GPU.
        return torch.stack(losses).mean().item()

    def _set_rate(self, step: int) -> None:
        if self.params.anneal:
            factor = (1 + math.cos(math.pi * step / (self.params.epochs * self.steps))) / 2
            self.optimizer.param_groups[0]["lr"] = self.params.lr * factor

    def _augment(
        self, batch: ChunkBatch, rng: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        clips = self.chunks[batch.rows, 0]
        mirror_targets = self.data.mirror_targets[clips]
        flip = (rng.random(len(clips)) < 0.5) & (mirror_targets >= 0)
        targets = np.where(flip, mirror_targets, self.data.targets[clips])
        gain = 1 + self.params.brightness * rng.uniform(-1, 1, len(clips))
        images = self.network.images(batch.groups)
        images = torch.where(self._send(flip).view(-1, 1, 1, 1), images.flip(-1), images)
        images *= self._send(gain.astype(np.float32)).view(-1, 1, 1, 1)
        return images.clamp_(max=255), self._send(targets)

    def _send(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.network.device, non_blocking=True)

    def _step(self, images: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        loss = functional.cross_entropy(self.network(images), targets)
        self.optimizer.zero_grad()
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return loss.detach()

    def _with_estimate(
        self, batches: Iterable[ChunkBatch], steps_left: int
    ) -> Iterator[ChunkBatch]:
        """Pass the batches on, and log the running time that the first few imply."""
        last = min(WARM_UP_BATCHES + TIMED_BATCHES, self.steps)
        times = [time.perf_counter()]
        for step, batch in enumerate(batches, 1):
            yield batch
            if step <= last:
                if self.network.on_gpu:
                    torch.cuda.synchronize()
                times.append(time.perf_counter())
            if step == last:
                seconds = np.median(np.diff(times)[-TIMED_BATCHES:]) * steps_left
                message = "Training on %d chunks will take about %s (h:mm:ss) on %s"
                log.info(
                    message, len(self.chunks), timedelta(0, round(seconds)), self.network.device
                )

    def _fingerprint(self) -> str:
        """Identifies the run, so that another fold's weights can never leak into this one."""
        content = zlib.crc32(np.stack([self.data.targets, self.data.mirror_targets]).tobytes())
        for stack in self.data.stacks:
            content = zlib.crc32(repr(stack.shape).encode(), content)
            content = zlib.crc32(np.ascontiguousarray(stack).data, content)
        # At a constant rate, a longer run passes through the end of a shorter one.
        params = self.params if self.params.anneal else replace(self.params, epochs=1)
        return f"{params} {self.seed} {content}"

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "optimizer": self.optimizer, "scaler": self.scaler}

    def _save(self, path: Path, fingerprint: str, epochs: int) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        try:
            with replacing(path) as draft, draft.open("wb") as file:
                torch.save(state | {"run": fingerprint, "epochs": epochs}, file)
        except (OSError, RuntimeError):
            log.warning("%s cannot be written, so this training cannot be resumed", path)

    def _resume(self, path: Path, fingerprint: str) -> int:
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
            usable = state["run"] == fingerprint and state["epochs"] <= self.params.epochs
        except (OSError, RuntimeError, EOFError, LookupError, pickle.UnpicklingError):
            usable = False
        if not usable:
            log.warning("%s is damaged or of another run; training starts afresh", path)
            return 0
        for name, part in self._parts().items():
            if state[name]:  # The scaler of a run on the CPU has no state.
                part.load_state_dict(state[name])
        log.info("Resuming from %s after epoch %d", path, state["epochs"])
        return int(state["epochs"])
