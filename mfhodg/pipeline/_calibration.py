"""What a model learns of its training clips beside the classes: how sure it may be, when to trust
no class, how long an action lasts, and how much moves in it.

Two trials need only the training clips. A clip scored without its fold shows what a new take of a
taught action gets. A clip scored without its whole class is a stranger: it shows what a movement
that was never taught gets, and that works from one example a class.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets.clips import BACKGROUND
from mfhodg.pipeline._labels import Labels
from mfhodg.pipeline.reading._inputs import Inputs

SHARPNESSES = np.geomspace(0.1, 200, 200)
# On real recordings, the best sharpness is about this over the deviation of strangers' evidence.
SHARPNESS_BY_DEVIATION = 1.8
MIN_DEVIATION = 0.05
SHARPNESS_DOUBT = 0.7  # the deviation of its logarithm
STRANGER_QUANTILE = 0.75
TRIED_MARGIN = 1.2  # on that quantile, where takes show that the classes can afford it
UNTRIED_MARGIN = 0.9  # and where they cannot show it
UNTRIED_THRESHOLD = 0.1  # the least for such a class
MIN_THRESHOLD = 0.05
MIN_SHARE_OF_TAKES = 0.6  # of their mean evidence


@dataclass(frozen=True)
class Calibration:
    """A model file holds these fields as JSON. One that it lacks takes its default.

    Attributes:
        sharpness: The factor on scores before their softmax.
        clip_frames: The median training clip's ticks, which set a timeline's window.
        points_per_frame: Its descriptors of motion a tick, which set what counts as quiet.
        floors: Each class's score for an average clip. Evidence is half of what exceeds that.
        thresholds: The evidence that each class needs, or else a clip is background.
    """

    sharpness: float = 1.0
    clip_frames: float = 0.0
    points_per_frame: float = 0.0
    floors: Sequence[float] = ()
    thresholds: Sequence[float] = ()

    def recognised(self, scores: np.ndarray, strictness: float) -> np.ndarray:
        """(clips,): whether the best of each clip's (clips, classes) `scores` is high enough."""
        floors = self.floors or scores.mean(axis=1, keepdims=True)
        thresholds = np.array(self.thresholds or UNTRIED_THRESHOLD)
        enough = (scores - floors) / 2 >= strictness * thresholds
        return enough[np.arange(len(scores)), scores.argmax(axis=1)]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis. SciPy's would add a tenth of a second to every command's start."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def ruler_of(passes: Sequence[Pass]) -> Pass:
    """The pass whose ticks a model's windows count in: RGB's, if it reads that."""
    return next((one for one in passes if one.stream == "rgb"), passes[0])


def calibrate(
    inputs: Inputs,
    passes: Sequence[Pass],
    labels: Labels,
    clips: np.ndarray,
    *,
    points: np.ndarray | None = None,
) -> Calibration:
    """From the training `clips`. `points` has every clip's count of descriptors of motion."""
    actions = clips[labels.classes[labels.codes[clips]].astype(str) != BACKGROUND]
    ruler = ruler_of(passes)
    ticks = np.array([inputs.placements[clip].read(ruler)[1].ticks for clip in actions])
    per_tick = 0.0 if points is None else float(np.median(points[actions] / ticks))
    return Calibration(clip_frames=float(np.median(ticks)), points_per_frame=per_tick)


@dataclass(frozen=True, eq=False)
class Trials:
    """Training clips' evidence (clips, classes): 0 for an average clip, and about 1 for a copy.

    Attributes:
        codes: (clips,), each clip's class.
        tried: (clips,), whether its class has a clip in another fold.
        takes: Of each clip without its fold.
        strangers: Of each clip without its class.
    """

    codes: np.ndarray
    tried: np.ndarray
    takes: np.ndarray
    strangers: np.ndarray

    @classmethod
    def of(
        cls, codes: np.ndarray, folds: np.ndarray, held_out: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        """`held_out` takes a group for each clip, and gives each one's evidence without it."""
        spread = [code for code in np.unique(codes) if np.ptp(folds[codes == code])]
        strangers = held_out(codes)
        takes = held_out(folds) if spread else np.zeros_like(strangers)
        return cls(codes, np.isin(codes, spread), takes, strangers)

    def sharpness(self) -> float:
        """The factor on evidence whose softmax best predicts the takes' labels. The fewer there
        are, the more it follows from how far the strangers' evidence scatters."""
        count = self.takes.shape[1]
        others = self.strangers[np.arange(count) != self.codes[:, None]].reshape(-1, count - 1)
        deviation = np.sqrt(others.var(axis=1, ddof=1).mean()) if count > 2 else 0.0
        expected = SHARPNESS_BY_DEVIATION / max(deviation, MIN_DEVIATION)
        prior = -0.5 * (np.log(SHARPNESSES / expected) / SHARPNESS_DOUBT) ** 2
        takes = self.takes[self.tried]
        # As in Platt's method, the labels are doubted a little, so that the factor stays finite.
        doubt = 1 / (len(takes) + 2)
        wanted = np.eye(count)[self.codes[self.tried]] * (1 - doubt) + doubt / count
        fits = [(wanted * np.log(softmax(f * takes) + 1e-300)).sum() for f in SHARPNESSES]
        return float(SHARPNESSES[np.argmax(fits + prior)])

    def thresholds(self, *, deviations: float = 1.0) -> np.ndarray:
        """(classes,): the evidence that a class needs. It is over most strangers', but at least
        `deviations` under the takes' mean."""
        count = self.takes.shape[1]
        strangers = np.quantile(self.strangers.max(axis=1), STRANGER_QUANTILE)
        untried = max(UNTRIED_MARGIN * strangers, UNTRIED_THRESHOLD)
        codes = self.codes[self.tried]
        own = self.takes[self.tried, codes]
        if not len(own):
            return np.full(count, untried)
        mean = max(own.mean(), MIN_THRESHOLD)
        common = max(TRIED_MARGIN * strangers, MIN_SHARE_OF_TAKES * mean)
        common = min(common, mean - deviations * own.std())
        takes = np.bincount(codes, minlength=count)
        levels = np.bincount(codes, own, count) / takes.clip(1)
        # A class whose takes vary scores less. Its own level is noisy, so it counts by half.
        scaled = common * (1 + levels.clip(0) / mean) / 2
        lone = min(untried, MIN_SHARE_OF_TAKES * mean)
        return np.where(takes > 0, scaled, lone).clip(MIN_THRESHOLD)


class Ridge:
    """Least squares with a free bias, from (rows, rows) products to (rows, outputs) targets.

    `penalty` is a share of the rows' variance. With the `biases`, the mean row gives 0.
    """

    def __init__(self, gram: np.ndarray, targets: np.ndarray, *, penalty: float) -> None:
        count = len(gram)
        variance = max(np.trace(gram) / count - gram.mean(), 1e-9)
        system = np.ones((count + 1, count + 1))
        system[:count, :count] = gram + penalty * variance * np.eye(count)
        system[count, count] = 0
        self._inverse = np.linalg.inv(system)[:, :count]
        self._targets = targets
        solution = self._inverse @ targets
        self.coefficients = solution[:count]
        self.biases = solution[count] - targets.mean(axis=0)

    def by_group(self, groups: np.ndarray) -> np.ndarray:
        """(rows, outputs): each row's, from a fit without its group. A lone group gets 0."""
        outputs = np.zeros(self._targets.shape)
        for group in np.unique(groups) if np.ptp(groups) else ():
            held = groups == group
            rows = np.flatnonzero(held)
            residuals = np.linalg.solve(self._inverse[np.ix_(rows, rows)], self.coefficients[rows])
            outputs[rows] = self._targets[rows] - residuals - self._targets[~held].mean(axis=0)
        return outputs
