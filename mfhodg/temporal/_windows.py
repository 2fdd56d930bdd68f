"""Outputs for a sliding window, as a running sum of the Fisher statistics of blocks of frames."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mfhodg._channels import CHANNELS, passes_of
from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.frames._sources import read_pictures
from mfhodg.descriptors._local import Batch
from mfhodg.encoding._vocabulary import Tally, normalised
from mfhodg.pipeline._describe import StreamDescriber
from mfhodg.pipeline._event_video import as_video
from mfhodg.pipeline._inputs import Inputs, feeding
from mfhodg.pipeline._model import Linear
from mfhodg.runtime._stopwatch import Clock


@dataclass(frozen=True, eq=False)
class Window:
    """The `outputs` of the window up to `end_frame`, and the descriptors in its last block."""

    end_frame: int
    outputs: np.ndarray
    points: int


class WindowScorer:
    """Takes each stream's pictures in turn. `rates` are a stream's frames per frame of the clip.

    A window ends every `timeline.block_frames`, once every descriptor in it is known.
    """

    def __init__(
        self, head: Linear, recipe: Recipe, window_frames: float, rates: Mapping[str, float]
    ) -> None:
        self._head, self._rates, self._block = head, rates, recipe.timeline.block_frames
        self.blocks = max(round(window_frames / self._block), 1)
        passes = passes_of(list(head.vocabularies))
        self._describers = {
            key: StreamDescriber(f"the {key[0]} stream", together, recipe, Clock())
            for key, together in passes.items()
        }
        lengths = {
            "volumes": recipe.volume.length_frames - 1,
            "tracks": recipe.tracks.length_frames + 1,
        }
        self.lag_frames = max(
            math.ceil(lengths[method] // 2 / rates[s]) + (rates[s] != 1) for s, method in passes
        )
        self._open: dict[int, dict[str, Tally]] = defaultdict(dict)
        self._points: dict[int, int] = defaultdict(int)
        self._held: dict[str, deque[np.ndarray | None]] = {c: deque() for c in head.vocabularies}
        self._sums = {c: np.zeros(vocabulary.length) for c, vocabulary in head.vocabularies.items()}
        self._done = 0

    def push(self, stream: str, picture: Picture) -> None:
        for (own, _), describer in self._describers.items():
            if own == stream:
                self._file(stream, describer.push(picture))

    def _file(self, stream: str, batch: Batch | None) -> None:
        if batch is None:
            return
        block = max(int(batch.points[0, 2] / self._rates[stream]) // self._block, self._done)
        self._points[block] += len(batch.points)
        for channel, values in batch.values.items():
            if channel not in self._open[block]:
                self._open[block][channel] = Tally([self._head.vocabularies[channel]])
            self._open[block][channel].add(values)

    def ready(self, frames: int) -> Iterator[Window]:
        """The windows that have become complete, now that `frames` frames were pushed."""
        while (self._done + 1) * self._block + self.lag_frames <= frames:
            yield self._step()

    def finish(self, frames: int) -> Iterator[Window]:
        """The rest, until a window is centred on the last frame."""
        for (stream, _), describer in self._describers.items():
            self._file(stream, describer.finish())
        while self._done < -(-frames // self._block) + self.blocks // 2:
            yield self._step()

    def _step(self) -> Window:
        tallies, outputs = self._open.pop(self._done, {}), self._head.biases.copy()
        for channel, held in self._held.items():
            total = self._sums[channel]
            held.append(tallies[channel].gradients()[0] if channel in tallies else None)
            if held[-1] is not None:
                total += held[-1]
            if len(held) > self.blocks and (oldest := held.popleft()) is not None:
                total -= oldest
            if any(gradient is not None for gradient in held):
                outputs += normalised(total) @ self._head.matrices[channel]
            else:
                total[:] = 0  # of what rounding left
        self._done += 1
        return Window(self._done * self._block, outputs, self._points.pop(self._done - 1, 0))


@dataclass(frozen=True, eq=False)
class Sweep:
    """Windows over a whole clip of `frames`: `outputs` (windows, outputs) and `points` (windows,).
    Window k ends with block k, and is centred on block k - `blocks` // 2."""

    frames: int
    blocks: int
    outputs: np.ndarray
    points: np.ndarray


def sweep(head: Linear, recipe: Recipe, window_frames: float, inputs: Inputs, index: int) -> Sweep:
    """Read a clip's streams in step, through the same scorer that live frames go through."""
    clip, pictures, rates = inputs.clips[index], {}, {}
    for stream, channel in {CHANNELS[c].stream: CHANNELS[c] for c in head.vocabularies}.items():
        if feeding(clip, channel) == "events":
            source, start, rates[stream] = as_video(clip, recipe), 0, 1.0
        else:
            source = getattr(clip, stream)
            start = inputs.segment(index, stream)[0]
            rates[stream] = inputs.rate(index, stream)
        pictures[stream] = read_pictures(source, stream == "depth", start.__le__)
    scorer, frames = WindowScorer(head, recipe, window_frames, rates), 0
    windows: list[Window] = []
    for frames in range(1, inputs.frames(index) + 1):
        for stream, rate in rates.items():
            due = math.ceil(frames * rate - 1e-9) - math.ceil((frames - 1) * rate - 1e-9)
            for _, picture in islice(pictures[stream], due):
                scorer.push(stream, picture)
        windows += scorer.ready(frames)
    windows += scorer.finish(frames)
    return Sweep(
        frames,
        scorer.blocks,
        np.array([w.outputs for w in windows]),
        np.array([w.points for w in windows]),
    )
