"""Files for other programs: descriptors as text, CSV, timelines as subtitles."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

import numpy as np

from mfhodg._kernels import exact_kernel
from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import StreamInfo
from mfhodg.descriptors._local import Batch
from mfhodg.evaluation._metrics import BACKGROUND

if TYPE_CHECKING:
    from mfhodg.temporal._timeline import Segment

FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?$)\s*[=+\-@\t\r]")


def as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(as_text, row) for row in rows)


def text_lines(batch: Batch, info: StreamInfo, recipe: Recipe) -> bytes:
    """A line per descriptor, in the columns of `fastvideofeat` or `DenseTrack`."""
    head = (
        _volume_columns(batch, info, recipe)
        if batch.tracks is None
        else _track_columns(batch, info, recipe)
    )
    whole = np.zeros(10 + sum(values.shape[1] for values in batch.values.values()), np.bool_)
    whole[slice(3, 10) if batch.tracks is None else 0] = True
    table = np.column_stack([*head, *batch.values.values()])
    return _printed(table, whole, np.empty(table.size * 24, np.uint8)).tobytes()


def _volume_columns(batch: Batch, info: StreamInfo, recipe: Recipe) -> list[np.ndarray]:
    (x, y, frame) = np.asarray(batch.points.T, np.float64)
    size = batch.sizes_px
    length = recipe.volume.length_frames
    first = np.maximum(frame - length // 2, 0)
    last = np.minimum(first + length, info.frames) - 1
    return [
        x / info.width,
        y / info.height,
        frame / info.frames,
        frame,
        first,
        last,
        x - size / 2,
        y - size / 2,
        size,
        size,
    ]


def _track_columns(batch: Batch, info: StreamInfo, recipe: Recipe) -> list[np.ndarray]:
    assert batch.tracks is not None
    (x, y, frame), steps = np.asarray(batch.points.T, np.float64), recipe.tracks.length_frames
    last = frame + (steps + 1) // 2
    length = np.linalg.norm(np.diff(batch.tracks, axis=1), axis=2).sum(axis=1)
    shares = np.clip([x / info.width, y / info.height, (last - steps / 2) / info.frames], 0, 0.999)
    return [
        last,
        x,
        y,
        *batch.tracks.std(axis=1).T,
        length,
        batch.sizes_px / recipe.tracks.patch_px,
        *shares,
    ]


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
                out[at], at = ord("-"), at + 1
            while number >= 10**digits:
                digits += 1
            end = at + digits + (decimals > 0)
            for place in range(end - 1, at - 1, -1):
                if decimals and place == end - 1 - decimals:
                    out[place] = ord(".")
                else:
                    out[place], number = ord("0") + number % np.uint64(10), number // np.uint64(10)
            out[end], at = ord("\t"), end + 1
        out[at - 1] = ord("\n")
    return out[:at]


def subtitles(segments: Iterable["Segment"], times: np.ndarray) -> Iterator[str]:
    """SubRip cues for all but background; `times` are the seconds at which each frame starts."""

    def stamp(frame: int) -> str:
        seconds, ms = divmod(round(1000 * times[min(frame, len(times) - 1)]), 1000)
        return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d},{ms:03d}"

    for number, segment in enumerate((s for s in segments if s.label != BACKGROUND), 1):
        # Players read <...> and {...} as markup, and the format has no escapes.
        text = " ".join(segment.label.translate(str.maketrans("<>{}", "‹›()")).split())
        yield f"{number}\n{stamp(segment.start_frame)} --> {stamp(segment.end_frame)}\n{text}\n\n"
