"""Scores for frames as they arrive, in constant memory."""

from collections import deque

import numpy as np

from mfhodg.datasets.frames._pictures import Picture, picture_of, size_change
from mfhodg.errors import bad_input
from mfhodg.evaluation._metrics import BACKGROUND
from mfhodg.pipeline._clock import ASSUMED_FPS
from mfhodg.pipeline._model import Model
from mfhodg.runtime._threads import one_thread
from mfhodg.temporal._timeline import quietness, window_ticks
from mfhodg.temporal._windows import Feed, WindowScorer

QUIET_BLOCKS = 5


class Live:
    """Follows a camera. `ActionClassifier.live` makes one.

    Attributes:
        classes: The model's labels.
        scores: (classes,), of the latest window. Until the first is complete, the biases.
        frames: How many were pushed.
        end_frame: Where the latest window ends; 0 before the first.
        window_frames: A window's length.
        delay_frames: The most that `end_frame` trails the newest frame.
    """

    def __init__(self, model: Model) -> None:
        readout = model.head.readout
        if any(reading.stream == "events" for reading in readout.passes):
            raise bad_input(model.desc, "it reads events, not frames", "Train one with --desc mf")
        block = model.recipe.timeline.block_frames
        feeds = dict.fromkeys(readout.passes, Feed(ASSUMED_FPS))
        self._model = model
        self._passes = readout.passes
        self._scorer = WindowScorer(readout, feeds, block, window_ticks(model))
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._points = deque([0], QUIET_BLOCKS)
        self._seen = False
        self.classes = model.classes
        self.scores = readout.biases.copy()
        self.frames = 0
        self.end_frame = 0
        self.window_frames = self._scorer.blocks * block
        self.delay_frames = max(reading.method.lag_ticks for reading in self._passes) + block - 1

    def push(self, rgb: np.ndarray | None = None, depth: np.ndarray | None = None) -> np.ndarray:
        """Take the next frame, and give the current scores.

        After the first frame, None is a frame that the camera dropped.

        Args:
            rgb: (H, W, 3) RGB or (H, W) grey uint8.
            depth: (H, W), in any unit.
        """
        images = {"rgb": rgb, "depth": depth}
        streams = {reading.stream for reading in self._passes}
        pictures = {stream: self._picture(stream, images[stream]) for stream in streams}
        with one_thread():
            for reading in self._passes:
                self._scorer.push(reading, pictures[reading.stream], self.frames, self.frames)
            self.frames += 1
            for window in self._scorer.ready():
                self.scores = window.outputs
                self.end_frame = window.end_tick
                self._seen = window.seen
                self._points.append(window.points)
        return self.scores

    def _picture(self, stream: str, image: np.ndarray | None) -> Picture:
        name = f"the live {stream} stream"
        if image is None:
            if stream not in self._shapes:
                remedy = f"Pass {stream}= from the first frame on"
                raise bad_input(name, "this model needs it", remedy)
            return Picture(None)
        image = np.asarray(image)
        picture = picture_of(name, image, depth=stream == "depth")
        if self._shapes.setdefault(stream, image.shape[:2]) != image.shape[:2]:
            raise size_change(name, self.frames, self._shapes[stream], image.shape)
        return picture

    @property
    def probabilities(self) -> np.ndarray:
        """(classes,), of the latest window."""
        head = self._model.head
        return head.probabilities(self.scores if self._seen else head.unseen)

    @property
    def label(self) -> str:
        """The best class, or "background" while next to nothing moves."""
        quiet = quietness(self._model, float(np.mean(self._points))) > 0.5
        return BACKGROUND if quiet else str(self.classes[self.scores.argmax()])
