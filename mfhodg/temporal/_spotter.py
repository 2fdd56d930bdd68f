"""From a model's blocks to its actions: the evidence of each step, and the decoder's settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from mfhodg.datasets.clips import BACKGROUND
from mfhodg.errors import bad_input
from mfhodg.pipeline._calibration import UNTRIED_THRESHOLD
from mfhodg.pipeline._model import Model
from mfhodg.pipeline.heads._detector import PARTS, Detector
from mfhodg.pipeline.heads._head import Readout
from mfhodg.pipeline.reading._clock import ASSUMED_FPS
from mfhodg.temporal._decoder import Action, Chains, Decoder
from mfhodg.temporal._windows import Block, SlidingWindow, blocks_in

SHORTEST_SHARE = 0.65  # of a typical take: the shortest action that fits its chain
STEADY_DISCOUNT = 0.4  # of that, as a steady action is itself however soon it stops
MAX_CHAIN_STEPS = 30
COST_PER_STEP = 0.075  # of an action's length, in thresholds, for each unit of `switch_cost`
LULL_S = 0.25
WAIT_S = 0.4
WAIT_SHARE = 0.2  # of a typical take, if that is longer
MIN_WAIT_STEPS = 2
MIN_UNIT_SHARE = 0.25
# For a model that has no detector of its own.
PLAIN_SPAN_TICKS = 24
PLAIN_FULL_MOTION = 0.001


@dataclass(frozen=True)
class Segment:
    """One action, or a stretch of background.

    Attributes:
        label: The class, or "background".
        start_frame: Its first frame, from 0.
        end_frame: The frame after its last.
        probability: How sure the model is of the label.
        start_s: When it starts, as a player counts.
        end_s: When it ends.
    """

    label: str
    start_frame: int
    end_frame: int
    probability: float
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Step:
    """A block's `motion`, with the (classes, parts) `evidence` of the short window that it ends,
    and the `points` of motion in that window's mean block."""

    evidence: np.ndarray
    motion: float
    points: float


def window_ticks(model: Model) -> float:
    """The length of the window whose scores are shown."""
    if "features" in model.streams:
        cause = "a clip's own features have no times, so it gives no windows"
        raise bad_input(model.desc, cause, "Train a model without features")
    return model.head.calibration.clip_frames * model.recipe.timeline.window_share


def quietness(model: Model, points: np.ndarray | float) -> np.ndarray:
    """From 0 to 1: how sure it is that a block with this many motion points holds no action."""
    if not any(reading.method.follows_motion for reading in model.head.passes):
        return np.zeros(np.shape(points))
    params = model.recipe.timeline
    limit = params.quiet_share * model.head.calibration.points_per_frame * params.block_frames
    return 1 / (1 + (np.asarray(points) / max(limit, 1e-9)) ** 2)


def detector_of(model: Model) -> Detector:
    """Its own. A model without one gets its classifier, with each action as one steady part."""
    if model.detector:
        return model.detector
    readout = model.head.readout
    calibration = model.head.calibration
    count = len(model.classes)
    span = calibration.clip_frames or PLAIN_SPAN_TICKS
    return Detector(
        {c: (own - own.mean(axis=1, keepdims=True)) / 2 for c, own in readout.matrices.items()},
        biases=np.zeros((count, 1)),
        thresholds=np.full(count, UNTRIED_THRESHOLD),
        span_ticks=np.full(count, span),
        steadiness=np.ones(count),
        ordered=np.zeros(count, bool),
        holds=np.zeros(count, bool),
        sharpness=2 * calibration.sharpness,
        full_motion=PLAIN_FULL_MOTION,
        window_ticks=span / PARTS,
        fps=ASSUMED_FPS,
        shape=np.zeros(2, int),
    )


class Stepper:
    """Turns blocks into steps."""

    def __init__(self, readout: Readout, detector: Detector, block_ticks: int) -> None:
        parts = replace(readout, matrices=detector.matrices, biases=detector.biases.ravel())
        self._window = SlidingWindow(parts, blocks_in(detector.window_ticks, block_ticks))
        self._shape = detector.biases.shape

    def push(self, block: Block) -> Step:
        self._window.add(block)
        evidence = self._window.outputs().reshape(self._shape)
        return Step(evidence, block.motion, self._window.points)


class Spotter:
    """Takes a stream's steps, which come at `fps` ticks a second, and gives its actions."""

    def __init__(self, model: Model, detector: Detector, fps: float) -> None:
        self.chains = _chains(model, detector, fps)
        self.decoder = Decoder(self.chains, detector.biases.shape[1])
        self._model = model
        self._full_motion = detector.full_motion
        self._block_ticks = model.recipe.timeline.block_frames
        blocks = blocks_in(detector.window_ticks, self._block_ticks)
        self._lead_ticks = (blocks - 1) * self._block_ticks / 2

    def activity(self, step: Step) -> float:
        """From 0 for stillness to 1 for as much motion as an action has."""
        moving = min(step.motion / self._full_motion, 1.0) if self._full_motion else 1.0
        return moving * (1 - float(quietness(self._model, step.points)))

    def push(self, step: Step) -> None:
        self.decoder.push(step.evidence, self.activity(step), step.motion)

    def tick_of(self, step: int) -> float:
        """Where a step starts. Its window reaches back past its block."""
        return max(step * self._block_ticks - self._lead_ticks, 0.0)

    def segments(
        self, actions: Iterable[Action], place: Callable[[float], tuple[int, float]]
    ) -> list[Segment]:
        """All but those of a class named background. `place` gives a tick's frame and second."""
        segments = []
        for action in actions:
            label = str(self._model.classes[action.code])
            start_frame, start_s = place(self.tick_of(action.start))
            end_frame, end_s = place(self.tick_of(action.end))
            if label != BACKGROUND and start_frame < end_frame:
                bounds = start_frame, end_frame
                segments.append(Segment(label, *bounds, action.probability, start_s, end_s))
        return segments


def _chains(model: Model, detector: Detector, fps: float) -> Chains:
    params = model.recipe.timeline
    spans = detector.span_ticks / params.block_frames
    shortest = spans * SHORTEST_SHARE * (1 - STEADY_DISCOUNT * detector.steadiness)
    lengths = np.clip(shortest.round(), spans.round().clip(1, PARTS), MAX_CHAIN_STEPS)
    leniency = np.clip(params.strictness, MIN_UNIT_SHARE, 1)
    unit = float(np.median(detector.thresholds) * leniency)
    wait = max(round(WAIT_S * fps / params.block_frames), MIN_WAIT_STEPS)
    return Chains(
        lengths=lengths.astype(int),
        thresholds=params.strictness * detector.thresholds,
        costs=unit * params.switch_cost * COST_PER_STEP * np.sqrt(spans * np.median(spans)),
        ordered=detector.ordered,
        holds=detector.holds,
        waits=np.maximum(wait, WAIT_SHARE * spans),
        lull_steps=max(round(LULL_S * fps / params.block_frames), 1),
        unit=unit,
        sharpness=detector.sharpness,
    )
