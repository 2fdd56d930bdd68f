"""Descriptors as text, in the columns of `fastvideofeat` or `DenseTrack`."""

import numpy as np

from mfhodg._kernels import exact_kernel
from mfhodg._recipes import Recipe
from mfhodg.descriptors._local import Batch
from mfhodg.pipeline.reading._reel import Reel

HEAD_COLUMNS = 10
MAX_NUMBER_BYTES = 24


def text_lines(batch: Batch, reel: Reel, recipe: Recipe) -> bytes:
    """A line per descriptor of a batch whose points count in frames."""
    whole = np.zeros(HEAD_COLUMNS + sum(v.shape[1] for v in batch.values.values()), np.bool_)
    if batch.tracks is None:
        head = _volume_columns(batch, reel, recipe)
        whole[3:HEAD_COLUMNS] = True
    else:
        head = _track_columns(batch, batch.tracks, reel, recipe)
        whole[0] = True
    table = np.column_stack([*head, *batch.values.values()])
    return _printed(table, whole, np.empty(table.size * MAX_NUMBER_BYTES, np.uint8)).tobytes()


def _volume_columns(batch: Batch, reel: Reel, recipe: Recipe) -> list[np.ndarray]:
    x, y, frame = np.asarray(batch.points.T, np.float64)
    height, width = reel.shape
    size = batch.sizes_px
    length = recipe.volume.length_frames
    first = np.maximum(frame - length // 2, 0)
    last = np.minimum(first + length, reel.pace.frames) - 1
    shares = [x / width, y / height, frame / reel.pace.frames]
    return [*shares, frame, first, last, x - size / 2, y - size / 2, size, size]


def _track_columns(
    batch: Batch, tracks: np.ndarray, reel: Reel, recipe: Recipe
) -> list[np.ndarray]:
    x, y, frame = np.asarray(batch.points.T, np.float64)
    height, width = reel.shape
    steps = recipe.tracks.length_frames
    last = frame + (steps + 1) // 2
    length = np.linalg.norm(np.diff(tracks, axis=1), axis=2).sum(axis=1)
    scale = batch.sizes_px / recipe.tracks.patch_px
    shares = np.clip([x / width, y / height, (last - steps / 2) / reel.pace.frames], 0, 0.999)
    return [last, x, y, *tracks.std(axis=1).T, length, scale, *shares]


@exact_kernel
def _printed(table: np.ndarray, whole: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Tab-separated ASCII with six decimals. `numpy.savetxt` would take 20 times as long."""
    at = 0
    for row in table:
        for column in range(len(row)):
            decimals = 0 if whole[column] else 6
            number = np.uint64(abs(row[column]) * (1 if whole[column] else 1e6) + 0.5)
            digits = decimals + 1
            if row[column] < 0 and number:
                out[at] = ord("-")
                at += 1
            while digits < 18 and number >= 10**digits:
                digits += 1
            end = at + digits + (decimals > 0)
            for place in range(end - 1, at - 1, -1):
                if decimals and place == end - 1 - decimals:
                    out[place] = ord(".")
                else:
                    out[place] = ord("0") + number % np.uint64(10)
                    number //= np.uint64(10)
            out[end] = ord("\t")
            at = end + 1
        out[at - 1] = ord("\n")
    return out[:at]
