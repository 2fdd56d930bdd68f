"""Pictures of what the methods see: frames with their motion or descriptors drawn in."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from mfhodg._channels import CHANNELS, passes_of
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Source, name_of
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.frames._sources import probe, read_pictures
from mfhodg.datasets.motion._tracker import MotionTracker
from mfhodg.datasets.motion._vectors import BLOCK_PX
from mfhodg.datasets.motion._view import WorkingView
from mfhodg.descriptors._local import Batch
from mfhodg.encoding._vocabulary import Tally
from mfhodg.pipeline._describe import StreamDescriber, describe
from mfhodg.pipeline._model import Linear
from mfhodg.runtime._stopwatch import Clock

CANVAS_PX = 480  # the short side of every picture
ARROW_FRAMES = 3  # an arrow shows this many frames of motion
YELLOW, CYAN, RED, BLUE = (255, 220, 0), (0, 220, 255), (255, 40, 0), (0, 110, 255)
WHITE, HOLE = (255, 255, 255), (20, 20, 50)
SUBPIXEL_BITS = 4
Drawing = Iterator[Callable[[], np.ndarray]]  # per frame, what draws it as (H, W, 3) RGB if wanted


@dataclass
class Canvas:
    """One stream, and how its pictures are put under what is drawn."""

    source: Source
    depth: bool
    recipe: Recipe

    def __post_init__(self) -> None:
        self.info = probe(self.source, self.depth)
        self.shape = self.info.shape
        self.zoom = CANVAS_PX / min(self.shape)
        self.size = tuple(round(n * self.zoom / 2) * 2 for n in self.shape[::-1])
        self._range: np.ndarray | None = None

    def pictures(self) -> Iterator[Picture]:
        return (picture for _, picture in read_pictures(self.source, self.depth))

    def resized(self, image: np.ndarray) -> np.ndarray:
        sharp = self.depth or self.zoom >= 3
        return cv2.resize(
            image, self.size, interpolation=cv2.INTER_NEAREST if sharp else cv2.INTER_AREA
        )

    def blank(self, picture: Picture) -> np.ndarray:
        if picture.pixels is None:
            return np.full((*self.size[::-1], 3), HOLE, np.uint8)
        if not self.depth:
            return cv2.cvtColor(self.resized(picture.pixels), cv2.COLOR_GRAY2RGB)
        if self._range is None:
            self._range = np.percentile(picture.pixels[picture.pixels > 0], [2, 98]) * (0.9, 1.03)
        depth = self.resized(picture.pixels)
        image = np.interp(depth, self._range, (240, 60)).astype(np.uint8)[..., None]
        return np.where(depth[..., None] > 0, image, np.asarray(HOLE, np.uint8))

    def lines(self, image: np.ndarray, paths: np.ndarray, colour: tuple[int, ...]) -> np.ndarray:
        """Draw (n, points, 2) paths, given in the source's pixels."""
        fixed = list(np.asarray(paths * self.zoom * 2**SUBPIXEL_BITS, np.int32))
        return (
            cv2.polylines(image, fixed, False, colour, 1, cv2.LINE_AA, SUBPIXEL_BITS)
            if fixed
            else image
        )

    def dots(
        self, image: np.ndarray, points: np.ndarray, colour: tuple[int, ...], radius: int
    ) -> np.ndarray:
        for x, y in np.asarray(points * self.zoom, np.int32).tolist():
            cv2.circle(image, (x, y), radius, colour, -1, cv2.LINE_AA)
        return image


def frames(canvas: Canvas) -> Drawing:
    for picture in canvas.pictures():
        yield partial(canvas.blank, picture)


def vectors(canvas: Canvas) -> Drawing:
    """A dot on each moving macroblock, with a line the way it moves."""
    view = WorkingView(canvas.recipe.motion, canvas.depth, canvas.shape)
    tracker = MotionTracker(canvas.recipe.motion, view)

    def draw(picture: Picture, flow: np.ndarray) -> np.ndarray:
        rows, cols = np.nonzero(np.linalg.norm(flow, axis=2) > canvas.recipe.volume.still_px)
        starts = (np.column_stack([cols, rows]) * 2 + 1) * BLOCK_PX * view.scale
        ends = starts + flow[rows, cols] * ARROW_FRAMES * view.scale
        return canvas.dots(
            canvas.lines(canvas.blank(picture), np.stack([starts, ends], axis=1), YELLOW),
            starts,
            RED,
            2,
        )

    for picture in canvas.pictures():
        yield partial(draw, picture, tracker.push(view(picture)).flow_px[::2, ::2])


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
    canvas: Canvas, channels: list[str]
) -> Iterator[tuple[int, Picture, list[Batch]]]:
    """Each frame, held back until the descriptors around it are known, with those."""
    describers = [
        StreamDescriber(name_of(canvas.source), together, canvas.recipe, Clock())
        for together in passes_of(channels).values()
    ]
    lag = max(canvas.recipe.volume.length_frames, canvas.recipe.tracks.length_frames)
    waiting: deque[tuple[int, Picture]] = deque()
    batches: list[Batch] = []
    for index, picture in enumerate(canvas.pictures()):
        waiting.append((index, picture))
        batches = [b for b in batches if b.points[0, 2] > index - 2 * lag]
        batches += filter(None, (describer.push(picture) for describer in describers))
        if len(waiting) > lag:
            yield *waiting.popleft(), batches
    batches += filter(None, (describer.finish() for describer in describers))
    yield from ((*held, batches) for held in waiting)


def _around(index: int, batches: list[Batch], recipe: Recipe) -> list[Batch]:
    return [
        b
        for b in batches
        if -recipe.volume.stride_frames
        <= 2 * (b.points[0, 2] - index)
        < recipe.volume.stride_frames
    ]


def points(canvas: Canvas) -> Drawing:
    """The centres of the volumes that are kept."""

    def draw(picture: Picture, batches: list[Batch]) -> np.ndarray:
        centres = np.concatenate([np.empty((0, 2)), *(batch.points[:, :2] for batch in batches)])
        return canvas.dots(canvas.blank(picture), centres, CYAN, 3)

    for index, picture, batches in _with_batches(canvas, ["dflow-hof" if canvas.depth else "hof"]):
        yield partial(draw, picture, _around(index, batches, canvas.recipe))


def trajectories(canvas: Canvas) -> Drawing:
    """The tracks that end at this frame or just before it, with a dot where they end."""

    def draw(picture: Picture, batches: list[Batch]) -> np.ndarray:
        image = canvas.blank(picture)
        for tracks in (batch.tracks for batch in batches if batch.tracks is not None):
            canvas.dots(canvas.lines(image, tracks, (40, 255, 80)), tracks[:, -1], RED, 1)
        return image

    half = (canvas.recipe.tracks.length_frames + 1) // 2
    for index, picture, batches in _with_batches(
        canvas, ["dt-hodg" if canvas.depth else "dt-shape"]
    ):
        yield partial(draw, picture, [b for b in batches if 0 <= index - half - b.points[0, 2] < 3])


def evidence(canvas: Canvas, head: Linear, output: int) -> Drawing:
    """Red where descriptors spoke for class number `output`, blue where against it."""
    channels = [c for c in head.vocabularies if (CHANNELS[c].stream == "depth") == canvas.depth]
    directions, peak = _directions(canvas, head, channels, output), 1e-30

    def draw(picture: Picture, batches: list[Batch]) -> np.ndarray:
        nonlocal peak
        heat: np.ndarray = np.zeros([-(-n // BLOCK_PX) for n in canvas.size[::-1]], np.float32)
        for batch in batches:
            shares = sum(
                head.vocabularies[c].shares(v, directions[c]) for c, v in batch.values.items()
            )
            cols, rows = np.asarray(batch.points[:, :2].T * canvas.zoom / BLOCK_PX, np.int32)
            np.add.at(heat, (rows.clip(0, len(heat) - 1), cols.clip(0, heat.shape[1] - 1)), shares)
        blur = (
            max((float(batch.sizes_px[0]) for batch in batches), default=32)
            * canvas.zoom
            / BLOCK_PX
            / 5
        )
        heat = cv2.resize(
            cv2.GaussianBlur(heat, (0, 0), blur), canvas.size, interpolation=cv2.INTER_LINEAR
        )
        peak = max(peak, float(np.abs(heat).max()))
        alpha = 0.75 * np.abs(heat[..., None]) / peak
        tint = np.where(heat[..., None] > 0, RED, BLUE)
        return np.asarray(canvas.blank(picture) * (1 - alpha) + tint * alpha, np.uint8)

    for index, picture, batches in _with_batches(canvas, channels):
        yield partial(draw, picture, _around(index, batches, canvas.recipe))


def _directions(
    canvas: Canvas, head: Linear, channels: list[str], output: int
) -> dict[str, np.ndarray]:
    """By channel, d such that the score is `gradient @ d`, of which each descriptor has a share."""
    tallies, directions = {c: Tally([head.vocabularies[c]]) for c in channels}, {}
    for together in passes_of(channels).values():
        for batch in describe(canvas.source, together, canvas.recipe):
            for channel, values in batch.values.items():
                tallies[channel].add(values)
    for channel, tally in tallies.items():
        size = np.abs(tally.gradients()[0])
        directions[channel] = head.matrices[channel][:, output] / np.sqrt(
            np.where(size > 0, size * size.sum(), np.inf)
        )
    return directions


def captioned(image: np.ndarray, text: str) -> np.ndarray:
    image = np.ascontiguousarray(image)
    image[:40] //= 3
    return cv2.putText(image, text, (10, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 1, cv2.LINE_AA)


def contact_sheet(images: list[np.ndarray], columns: int = 4) -> np.ndarray:
    columns = min(columns, len(images))
    images = [np.pad(image, ((2, 2), (2, 2), (0, 0)), constant_values=255) for image in images]
    images += [np.full_like(images[0], 255)] * (-len(images) % columns)
    return np.vstack([np.hstack(images[k : k + columns]) for k in range(0, len(images), columns)])
