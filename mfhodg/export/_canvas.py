"""What is drawn on: a stream's pictures at one size, and the sheet or video that they end in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mfhodg._recipes import Recipe
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.datasets.frames._writing import write_video
from mfhodg.export._kinds import SIGNATURE
from mfhodg.pipeline.reading._reel import Reel

CANVAS_PX = 480  # the short side of every picture
MAX_CANVAS_PX = 4096  # and the longest that the other may get
CAPTION_PX = 40
WHITE = (255, 255, 255)
HOLE = (20, 20, 50)
SUBPIXEL_BITS = 4
SHEETS = (".png", ".jpg", ".jpeg")
VIDEOS = (".mp4", ".mkv", ".mov", ".avi")
Drawing = Iterator[Callable[[], np.ndarray]]  # per frame, what draws it as (H, W, 3) RGB if wanted


@dataclass
class Canvas:
    """One stream, and how its pictures are put under what is drawn."""

    reel: Reel
    recipe: Recipe

    def __post_init__(self) -> None:
        self.depth = self.reel.depth
        self.shape = self.reel.shape
        self.zoom = min(CANVAS_PX / min(self.shape), MAX_CANVAS_PX / max(self.shape))
        self.size = tuple(max(round(n * self.zoom / 2), 1) * 2 for n in self.shape[::-1])
        self._range: np.ndarray | None = None

    def pictures(self) -> Iterator[Picture]:
        frames = self.reel.pace.frames
        return (picture for _, picture in self.reel.pictures(0, lambda index: index < frames))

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


def save(draft: Path, canvas: Canvas, drawing: Drawing, caption: str, *, sheet_frames: int) -> None:
    """As a video of every frame or a sheet of `sheet_frames`, as the suffix of `draft` says."""
    pace = canvas.reel.pace
    if draft.suffix.lower() in VIDEOS:
        images = (_captioned(draw(), caption, k) for k, draw in enumerate(drawing))
        options = {"preset": "veryfast"}
        write_video(draft, images, "libx264", options, fps=pace.fps, comment=SIGNATURE)
        return
    wanted = {(k + 1) * pace.frames // (sheet_frames + 1) for k in range(sheet_frames)}
    chosen = [_captioned(draw(), caption, k) for k, draw in enumerate(drawing) if k in wanted]
    text = PngInfo()
    text.add_text("Comment", SIGNATURE)
    sheet = _contact_sheet(chosen or [canvas.blank(Picture(None))])
    Image.fromarray(sheet).save(draft, pnginfo=text, comment=SIGNATURE)


def _captioned(image: np.ndarray, caption: str, frame: int) -> np.ndarray:
    image = np.ascontiguousarray(image)
    image[:CAPTION_PX] //= 3
    text = f"{caption}, frame {frame}"
    return cv2.putText(image, text, (10, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 1, cv2.LINE_AA)


def _contact_sheet(images: list[np.ndarray], columns: int = 4) -> np.ndarray:
    columns = min(columns, len(images))
    images = [np.pad(image, ((2, 2), (2, 2), (0, 0)), constant_values=255) for image in images]
    images += [np.full_like(images[0], 255)] * (-len(images) % columns)
    return np.vstack([np.hstack(images[k : k + columns]) for k in range(0, len(images), columns)])
