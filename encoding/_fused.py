"""Several channels' vectors on disk, as one matrix that is read a block of clips at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

BLOCK_CLIPS = 256


class FusedVectors:
    """The `rows` of each (N, D) channel side by side, less their mean.

    Each channel is scaled by the root of its weight, and not read at all if that is 0. `count` and
    `width` are the matrix's shape, and `mean` is the (width,) mean that was taken out.
    """

    def __init__(self, features: Sequence[np.ndarray], weights: np.ndarray, rows: np.ndarray):
        self._features = features
        self._scales = np.sqrt(weights, dtype=np.float32)
        self._rows = rows
        widths = np.array([x.shape[1] for x in features]) * (self._scales > 0)
        ends = np.cumsum(widths)
        self._columns = [slice(end - width, end) for end, width in zip(ends, widths, strict=True)]
        self.count = len(rows)
        self.width = int(ends[-1])
        self.mean = np.zeros(self.width, np.float32)
        sums = sum(block.sum(axis=0, dtype=np.float64) for _, block in self.blocks())
        self.mean += sums / self.count

    def blocks(self, clips: np.ndarray | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Runs of `clips`, or of all, each with its (n, width) vectors, until the next is read."""
        if clips is None:
            clips = np.arange(self.count)
        buffer = np.empty((BLOCK_CLIPS, self.width), np.float32)
        for run in np.array_split(clips, -(-len(clips) // BLOCK_CLIPS)):
            block = buffer[: len(run)]
            for x, scale, columns in zip(self._features, self._scales, self._columns, strict=True):
                if scale:
                    np.multiply(x[self._rows[run]], scale, out=block[:, columns])
            block -= self.mean
            yield run, block

    def by_channel(self, matrix: np.ndarray) -> list[np.ndarray]:
        """A (width, classes) matrix, as a (D, classes) float32 one for each channel as stored."""
        parts = [np.zeros((x.shape[1], matrix.shape[1]), np.float32) for x in self._features]
        for part, scale, columns in zip(parts, self._scales, self._columns, strict=True):
            if scale:
                part[:] = scale * matrix[columns]
        return parts
