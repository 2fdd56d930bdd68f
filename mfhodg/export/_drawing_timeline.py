"""A recording with its timeline under it: the running label, a bar of its actions, and a legend."""

import colorsys
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mfhodg.datasets.clips import BACKGROUND
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.export._canvas import WHITE, Canvas, Drawing
from mfhodg.temporal._spotter import Segment

Colour = tuple[int, ...]
LINE_PX = 30  # the height of the label, the bar and each line of the legend; even, for video
MARGIN_PX = 8
TEXT_PX = 18
PANEL = (24, 24, 24)
GREY = (90, 90, 90)
GOLDEN_TURN = 0.618  # between the hues of successive classes
HUES_TOLD_APART = 8
MAX_LEGEND_LINES = 6
MAX_LABEL_LETTERS = 40


def timeline(canvas: Canvas, segments: Sequence[Segment], classes: Sequence[str]) -> Drawing:
    """A class has the same colour in every recording, by its place in `classes`."""
    colours = {label: _colour(code) for code, label in enumerate(classes)} | {BACKGROUND: GREY}
    found = {segment.label for segment in segments}
    width = canvas.size[0]
    bar = _Bar(segments, width)
    legend = _legend({label: colours[label] for label in colours if label in found}, width)
    panel = np.vstack([bar.image(colours), legend])
    starts_s = [segment.start_s for segment in segments]

    def draw(picture: Picture, time_s: float) -> np.ndarray:
        segment = segments[max(bisect_right(starts_s, time_s) - 1, 0)]
        label = _running_label(segment, colours[segment.label], width)
        marked = panel.copy()
        x = bar.x_of(time_s)
        marked[:LINE_PX, max(x - 1, 0) : x + 2] = WHITE
        return np.vstack([canvas.blank(picture), label, marked])

    for picture, time_s in zip(canvas.pictures(), canvas.reel.pace.edges_s, strict=False):
        yield partial(draw, picture, time_s)


class _Bar:
    """Time, from left to right."""

    def __init__(self, segments: Sequence[Segment], width: int) -> None:
        self._segments = segments
        self._width = width

    def x_of(self, time_s: float) -> int:
        times = self._segments[0].start_s, self._segments[-1].end_s
        return round(np.interp(time_s, times, (MARGIN_PX, self._width - MARGIN_PX)))

    def image(self, colours: dict[str, Colour]) -> np.ndarray:
        """A dark line parts the segments, so that repeats can be counted."""
        image = np.full((LINE_PX, self._width, 3), PANEL, np.uint8)
        for segment in self._segments:
            left = self.x_of(segment.start_s)
            right = max(self.x_of(segment.end_s) - 2, left + 1)
            image[4:-4, left:right] = colours[segment.label]
        return image


def _colour(code: int) -> Colour:
    value = (1.0, 0.6)[code // HUES_TOLD_APART % 2]
    return tuple(round(255 * v) for v in colorsys.hsv_to_rgb(code * GOLDEN_TURN % 1, 0.75, value))


@lru_cache(maxsize=1)
def _font() -> ImageFont.FreeTypeFont:
    """OpenCV's own fonts have no letters beyond ASCII."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return ImageFont.truetype(path, TEXT_PX)


def _shown(label: str) -> str:
    text = " ".join(label.split())
    return text if len(text) <= MAX_LABEL_LETTERS else text[: MAX_LABEL_LETTERS - 1] + "…"


def _entry(image: Image.Image, x: float, y: float, text: str, colour: Colour) -> None:
    """A square of the colour, then the text."""
    pen = ImageDraw.Draw(image)
    top = y + (LINE_PX - TEXT_PX) / 2
    pen.rectangle((x, top, x + TEXT_PX, top + TEXT_PX), colour)
    pen.text((x + TEXT_PX + MARGIN_PX, y + LINE_PX / 2), text, WHITE, _font(), anchor="lm")


@lru_cache(maxsize=1)
def _running_label(segment: Segment, colour: Colour, width: int) -> np.ndarray:
    image = Image.new("RGB", (width, LINE_PX), PANEL)
    _entry(image, MARGIN_PX, 0, f"now: {_shown(segment.label)}, {segment.probability:.2f}", colour)
    return np.asarray(image)


def _legend(colours: dict[str, Colour], width: int) -> np.ndarray:
    image = Image.new("RGB", (width, LINE_PX * MAX_LEGEND_LINES), PANEL)
    x = float(MARGIN_PX)
    y = 0
    for done, (label, colour) in enumerate(colours.items()):
        length = TEXT_PX + 3 * MARGIN_PX + _font().getlength(_shown(label))
        if x + length > width and x > MARGIN_PX:
            x = MARGIN_PX
            y += LINE_PX
        if y == LINE_PX * (MAX_LEGEND_LINES - 1):
            _entry(image, x, y, f"and {len(colours) - done} more", PANEL)
            break
        _entry(image, x, y, _shown(label), colour)
        x += length
    return np.asarray(image)[: y + LINE_PX]
