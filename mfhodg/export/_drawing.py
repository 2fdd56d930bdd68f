"""Pictures of what the methods see: frames with their motion or descriptors drawn in."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from mfhodg._channels import Pass, passes_of
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.motion._vectors import BLOCK_PX
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._local import Batch
from mfhodg.export._canvas import Canvas, Drawing
from mfhodg.pipeline._describe import StreamDescriber, describe_whole, middle_of
from mfhodg.pipeline._jobs import Tallies
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.methods._fields import fields_of

ARROW_FRAMES = 3  # an arrow shows this many frames of motion
YELLOW = (255, 220, 0)
CYAN = (0, 220, 255)
GREEN = (40, 255, 80)
RED = (255, 40, 0)
BLUE = (0, 110, 255)


def frames(canvas: Canvas) -> Drawing:
    for picture in canvas.pictures():
        yield partial(canvas.blank, picture)


def vectors(canvas: Canvas) -> Drawing:
    """A dot on each moving macroblock, with a line the way it moves."""
    view = WorkingView(canvas.recipe.motion, canvas.depth, canvas.shape, canvas.recipe.view)

    def draw(picture: Picture, flow: np.ndarray) -> np.ndarray:
        rows, cols = np.nonzero(np.linalg.norm(flow, axis=2) > canvas.recipe.volume.still_px)
        starts = view.in_source((np.column_stack([cols, rows]) * 2 + 1) * BLOCK_PX)
        ends = starts + flow[rows, cols] * ARROW_FRAMES * view.scale
        image = canvas.lines(canvas.blank(picture), np.stack([starts, ends], axis=1), YELLOW)
        return canvas.dots(image, starts, RED, 2)

    for picture, field in fields_of(canvas.reel, canvas.recipe.motion, view):
        yield partial(draw, picture, field.flow_px[::2, ::2])


def gradients(canvas: Canvas) -> Drawing:
    """Hue is the gradient's direction and brightness its size; holes and their rims are black."""

    def draw(picture: Picture) -> np.ndarray:
        plane = (
            np.zeros(canvas.shape, np.float32)
            if picture.pixels is None
            else np.asarray(picture.pixels, np.float32)
        )
        along_x, along_y = (cv2.Sobel(plane, -1, x, 1 - x, ksize=1) for x in (1, 0))
        size, angle = cv2.cartToPolar(along_x, along_y)
        if canvas.depth:
            size *= cv2.erode(plane, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
        bright = np.sqrt(size / (np.percentile(size[size > 0], 90) if size.any() else 1)).clip(0, 1)
        hsv = np.asarray(
            np.dstack([angle * 90 / np.pi, np.full_like(size, 220), 255 * bright]), np.uint8
        )
        return canvas.resized(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))

    for picture in canvas.pictures():
        yield partial(draw, picture)


def _with_batches(
    canvas: Canvas, passes: Sequence[Pass]
) -> Iterator[tuple[int, Picture, list[Batch]]]:
    """Each frame's tick and picture, held back until the descriptors around it are known."""
    reel = canvas.reel
    describers = [StreamDescriber(reel.name, one, reel.pace.fps, prompt=True) for one in passes]
    lag = max(reading.method.length_ticks for reading in passes)
    waiting: deque[tuple[int, Picture]] = deque()
    batches: list[Batch] = []
    for frame, picture in enumerate(canvas.pictures()):
        for describer in describers:
            batches += describer.push(picture, frame, float(reel.pace.positions[frame]))
        tick = describers[0].pacer.tick
        waiting.append((tick, picture))
        while tick - waiting[0][0] >= lag:
            batches = [batch for batch in batches if middle_of(batch) > waiting[0][0] - lag]
            yield *waiting.popleft(), batches
    for describer in describers:
        batches += describer.finish()
    yield from ((*held, batches) for held in waiting)


def _around(tick: int, batches: list[Batch], canvas: Canvas) -> list[Batch]:
    stride = canvas.recipe.volume.stride_frames
    return [batch for batch in batches if -stride <= 2 * (middle_of(batch) - tick) < stride]


def points(canvas: Canvas) -> Drawing:
    """The centres of the volumes that are kept."""

    def draw(picture: Picture, batches: list[Batch]) -> np.ndarray:
        centres = np.concatenate([np.empty((0, 2)), *(batch.points[:, :2] for batch in batches)])
        return canvas.dots(canvas.blank(picture), centres, CYAN, 3)

    passes = passes_of(["dflow-hof" if canvas.depth else "hof"], canvas.recipe)
    for tick, picture, batches in _with_batches(canvas, passes):
        yield partial(draw, picture, _around(tick, batches, canvas))


def trajectories(canvas: Canvas) -> Drawing:
    """The tracks that end at this frame or just before it, with a dot where they end."""

    def draw(picture: Picture, batches: list[Batch]) -> np.ndarray:
        image = canvas.blank(picture)
        for tracks in (batch.tracks for batch in batches if batch.tracks is not None):
            canvas.dots(canvas.lines(image, tracks, GREEN), tracks[:, -1], RED, 1)
        return image

    passes = passes_of(["dt-hodg" if canvas.depth else "dt-shape"], canvas.recipe)
    half = passes[0].method.lag_ticks
    for tick, picture, batches in _with_batches(canvas, passes):
        yield partial(draw, picture, [b for b in batches if 0 <= tick - half - middle_of(b) < 3])


def evidence(canvas: Canvas, readout: Readout, passes: Sequence[Pass], output: int) -> Drawing:
    """Red where the descriptors of `passes` spoke for class number `output`, blue where against."""
    tallies = Tallies({channel: [encoder] for channel, encoder in readout.encoders.items()})
    for reading in passes:
        for batch in describe_whole(canvas.reel, reading):
            tallies.add(batch.values)
    totals = {channel: tally.gradients()[0] for channel, tally in tallies.by_channel.items()}
    peak = 1e-30

    def shares(batch: Batch) -> np.ndarray:
        parts = [
            readout.encoders[c].shares(values, totals[c], readout.matrices[c][:, output])
            for c, values in batch.values.items()
        ]
        return np.sum(parts, axis=0)

    def draw(picture: Picture, batches: list[Batch]) -> np.ndarray:
        nonlocal peak
        heat = _heat(canvas, [(batch, shares(batch)) for batch in batches])[..., None]
        peak = max(peak, float(np.abs(heat).max()))
        alpha = 0.75 * np.abs(heat) / peak
        tint = np.where(heat > 0, RED, BLUE)
        return np.asarray(canvas.blank(picture) * (1 - alpha) + tint * alpha, np.uint8)

    for tick, picture, batches in _with_batches(canvas, passes):
        yield partial(draw, picture, _around(tick, batches, canvas))


def _heat(canvas: Canvas, weighted: list[tuple[Batch, np.ndarray]]) -> np.ndarray:
    """(H, W): the descriptors' weights, spread around their centres."""
    per_px = canvas.zoom / BLOCK_PX
    heat = np.zeros([-(-n // BLOCK_PX) for n in canvas.size[::-1]], np.float32)
    for batch, weights in weighted:
        cols, rows = np.asarray(batch.points[:, :2].T * per_px, np.int32)
        np.add.at(heat, (rows.clip(0, len(heat) - 1), cols.clip(0, heat.shape[1] - 1)), weights)
    side_px = max((float(batch.sizes_px[0]) for batch, _ in weighted), default=32)
    blurred = cv2.GaussianBlur(heat, (0, 0), side_px * per_px / 5)
    return cv2.resize(blurred, canvas.size, interpolation=cv2.INTER_LINEAR)
