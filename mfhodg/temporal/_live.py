"""Scores for frames as they arrive, in constant memory."""

from collections import deque

import numpy as np

from mfhodg._channels import CHANNELS
from mfhodg.datasets.frames._pictures import Picture, check_size, depth_of, luma_of, size_change
from mfhodg.errors import bad_input
from mfhodg.evaluation._metrics import BACKGROUND
from mfhodg.pipeline._model import Model
from mfhodg.runtime._threads import one_thread
from mfhodg.temporal._timeline import quietness, window_frames
from mfhodg.temporal._windows import WindowScorer

QUIET_BLOCKS = 5


class Live:
    """Follows a camera. `scores` (classes,) are those of the window that ends at `end_frame`.

    That end trails the newest frame by up to `delay_frames`, and the window is `window_frames`
    long. Until the first window is complete, `end_frame` is 0 and the scores are the biases.
    """

    def __init__(self, model: Model) -> None:
        head, block = model.linear("live scores"), model.recipe.timeline.block_frames
        self._streams = dict.fromkeys((CHANNELS[channel].stream for channel in model.channels), 1.0)
        self._model = model
        self._scorer = WindowScorer(head, model.recipe, window_frames(model), self._streams)
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._points = deque([0], QUIET_BLOCKS)
        self.classes, self.scores = model.classes, head.biases.copy()
        self.frames = self.end_frame = 0
        self.delay_frames = self._scorer.lag_frames + block - 1
        self.window_frames = self._scorer.blocks * block

    def push(self, rgb: np.ndarray | None = None, depth: np.ndarray | None = None) -> np.ndarray:
        """Take the next (H, W, 3) RGB or (H, W) grey uint8 frame and (H, W) depth, and give the
        current scores. After the first frame, None is a frame that the camera dropped."""
        pictures = {
            stream: self._picture(stream, {"rgb": rgb, "depth": depth}[stream])
            for stream in self._streams
        }
        with one_thread():
            for stream, picture in pictures.items():
                self._scorer.push(stream, picture)
            self.frames += 1
            for window in self._scorer.ready(self.frames):
                self.scores, self.end_frame = window.outputs, window.end_frame
                self._points.append(window.points)
        return self.scores

    def _picture(self, stream: str, image: np.ndarray | None) -> Picture:
        name = f"the live {stream} stream"
        if image is None:
            if stream not in self._shapes:
                raise bad_input(
                    name, "this model needs it", f"Pass {stream}= from the first frame on"
                )
            return Picture(None)
        image = np.asarray(image)
        pixels = depth_of(name, image) if stream == "depth" else luma_of(name, image)
        check_size(name, image.shape[1], image.shape[0])
        if self._shapes.setdefault(stream, image.shape[:2]) != image.shape[:2]:
            raise size_change(name, self.frames, self._shapes[stream], image.shape)
        return Picture(pixels)

    @property
    def probabilities(self) -> np.ndarray:
        return self._model.probabilities(self.scores)

    @property
    def label(self) -> str:
        """The best class, or "background" while next to nothing moves."""
        quiet = quietness(self._model, float(np.mean(self._points))) > 0.5
        return BACKGROUND if quiet else str(self.classes[self.scores.argmax()])
