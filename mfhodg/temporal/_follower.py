"""A model on a stream that is still going on, in constant memory."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.frames._pictures import Picture
from mfhodg.pipeline._calibration import ruler_of
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads._head import Scores
from mfhodg.temporal._describing import Describing, Feed
from mfhodg.temporal._spotter import Segment, Spotter, Stepper, detector_of, quietness, window_ticks
from mfhodg.temporal._windows import Block, BlockSums, SlidingWindow, blocks_in

QUIET_BLOCKS = 5
MIN_ACTIVITY = 0.25  # in the mean of those blocks
MAX_WAITING = 100_000  # detections that nobody has asked for; the oldest go


class Follower:
    """Takes each pass's pictures. `place` gives the frame and the second of a tick.

    Attributes:
        scores: (classes,), of the latest window.
        end_tick: Where that window ends.
        blocks: Its length.
    """

    def __init__(
        self, model: Model, feeds: Mapping[Pass, Feed], place: Callable[[float], tuple[int, float]]
    ) -> None:
        readout = model.head.readout
        block_ticks = model.recipe.timeline.block_frames
        self.blocks = blocks_in(window_ticks(model), block_ticks)
        self.scores = readout.biases.copy()
        self.end_tick = 0
        self._model = model
        self._place = place
        self._describing = Describing(feeds)
        self._sums = BlockSums(readout.encoders, block_ticks)
        self._window = SlidingWindow(readout, self.blocks)
        detector = detector_of(model)
        self._stepper = Stepper(readout, detector, block_ticks)
        self._spotter = Spotter(model, detector, feeds[ruler_of(readout.passes)].fps)
        self._points = deque([0], QUIET_BLOCKS)
        self._activities = deque([0.0], QUIET_BLOCKS)
        self._found: deque[Segment] = deque(maxlen=MAX_WAITING)

    def push(self, reading: Pass, picture: Picture, frame: int, position: float) -> None:
        """The stream's frame number `frame`, at `position` in its ticks. Frames may be left out."""
        self._describing.skip_to(reading, position)
        self._take(self._sums.add(self._describing.push(reading, picture, frame, position)))

    def end(self, reading: Pass) -> None:
        """One pass has no more pictures."""
        self._take(self._sums.add(self._describing.end(reading)))

    def finish(self, ticks: int) -> None:
        """The stream has ended, after `ticks` ticks."""
        for reading in self._describing.going:
            self.end(reading)
        self._take(self._sums.finish(ticks))
        self._found += self._spotter.segments(self._spotter.decoder.finish(), self._place)

    def _take(self, blocks: Iterable[Block]) -> None:
        spotter = self._spotter
        for block in blocks:
            self._window.add(block)
            self.scores = self._window.outputs()
            self.end_tick = block.end_tick
            step = self._stepper.push(block)
            spotter.push(step)
            self._found += spotter.segments(spotter.decoder.ended(), self._place)
            self._points.append(block.points)
            self._activities.append(spotter.activity(step))

    def detections(self) -> list[Segment]:
        """Those since the last call."""
        found = list(self._found)
        self._found.clear()
        return found

    @property
    def seen(self) -> bool:
        """Whether the latest window has a descriptor."""
        return bool(self._window.vectors)

    @property
    def in_background(self) -> bool:
        """Whether the latest window shows none of the actions."""
        model = self._model
        if not self.seen or quietness(model, float(np.mean(self._points))) > 0.5:
            return True
        if model.detector is None:
            return False
        scores = Scores(self.scores[None], np.ones(1, bool))
        unlike = model.is_background(scores)[0]
        return bool(unlike or np.mean(self._activities) < MIN_ACTIVITY)
