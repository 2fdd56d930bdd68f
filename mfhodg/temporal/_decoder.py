"""Find actions in a stream of evidence, by Viterbi decoding with token passing.

Each class is a chain of states that runs through its beginning, middle and end. A path stays in
a state or moves to the next, so an action lasts at least as many steps as its chain has states,
and a repeat has to start the chain again.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from mfhodg.pipeline._calibration import softmax

ENTRY_SHARE = 0.4  # of the threshold: the evidence from which a step is better inside an action
PAUSE_COST = 0.7  # in thresholds, for a still step inside an action that has no holds
HOLD_COST = 0.3  # and inside one that has
SKIP_COST = 1.0  # for going on to another state while nothing moves
LULL_DISCOUNT = 0.8  # of the cost of starting an action, after a lull
LULL_SHARE = 0.4  # of the recent motion; less is a lull
RECENT_STEPS = 4
JOIN_STEPS = 2  # the longest gap within one run of a steady action
MIN_ACTIVE_SHARE = 0.6  # of a chain's length, for which something must move
MIN_WEIGHT = 1e-4  # of a step in which nothing changes


def weight_of(motion: float) -> float:
    """How much a step counts in the mean of an action."""
    return math.sqrt(motion) + MIN_WEIGHT


@dataclass(frozen=True, eq=False)
class Chains:
    """What decoding knows of each class. Arrays are (classes,), and times are in steps.

    Attributes:
        lengths: The states in each chain.
        thresholds: The mean evidence under which a stretch is background.
        costs: The evidence that starting an action has to win.
        ordered: Whether two runs with no lull between them are two actions, unlike in walking.
        holds: Whether the action may stand still on the way.
        waits: How long after its end an action is reported.
        lull_steps: The shortest lull.
        unit: The evidence that this file's constants count in: a typical threshold.
        sharpness: The factor on mean evidence whose softmax gives probabilities.
    """

    lengths: np.ndarray
    thresholds: np.ndarray
    costs: np.ndarray
    ordered: np.ndarray
    holds: np.ndarray
    waits: np.ndarray
    lull_steps: int
    unit: float
    sharpness: float


@dataclass(frozen=True)
class Action:
    """Class number `code`, from step `start` up to `end`."""

    code: int
    start: int
    end: int
    probability: float


@dataclass(frozen=True, eq=False)
class _Mark:
    """A step, and the sums before it of activity, of weight, and of each class's best evidence
    (classes,) times that weight."""

    step: int
    activity: float
    weight: float
    evidence: np.ndarray


@dataclass(eq=False)
class _Stretch:
    """One run through a chain, linked to the run before it on its path."""

    code: int
    start: _Mark
    end: _Mark
    evidence: float
    before: "_Stretch | None"


@dataclass(frozen=True, eq=False)
class _Entry:
    """Where a path entered its chain, and the last run that it had finished by then."""

    start: _Mark
    before: _Stretch | None


class Decoder:
    """Takes one step's evidence at a time, in constant memory if `ended` is called as it goes."""

    def __init__(self, chains: Chains, parts: int) -> None:
        self._chains = chains
        self._lasts = np.cumsum(chains.lengths) - 1
        self._firsts = self._lasts + 1 - chains.lengths
        self._codes = np.repeat(np.arange(len(chains.lengths)), chains.lengths)
        self._origins = np.arange(len(self._codes)) - 1
        places = np.arange(len(self._codes)) - self._firsts[self._codes]
        self._parts = ((places + 0.5) * parts / chains.lengths[self._codes]).astype(int)
        self._pause_costs = chains.unit * np.where(chains.holds, HOLD_COST, PAUSE_COST)[self._codes]
        # The best path into each state: its score, its evidence in this chain, and its entry.
        self._scores = np.full(len(self._codes), -np.inf)
        self._evidence = np.zeros(len(self._codes))
        self._entries = np.empty(len(self._codes), object)
        # The best path that is in no action now.
        self._rest_score = 0.0
        self._latest: _Stretch | None = None
        self._now = _Mark(0, 0.0, 0.0, np.zeros(len(chains.lengths)))
        self._motions: deque[float] = deque(maxlen=chains.lull_steps)
        self._recent_motion = 0.0
        self._last_lull = -1
        self._reported = 0

    def push(self, evidence: np.ndarray, activity: float, motion: float) -> None:
        """Take a step.

        Args:
            evidence: (classes, parts), how much the step looks like each part of each class.
            activity: From 0 for stillness to 1 for as much motion as an action has.
            motion: The amount of motion, in any unit.
        """
        self._advance(activity)
        # An action is judged by where it moves most, as its parts were taught.
        weight = activity * weight_of(motion)
        own = evidence[self._codes, self._parts]
        self._evidence += weight * own
        self._scores += activity * (own - ENTRY_SHARE * self._chains.unit)
        self._scores -= (1 - activity) * self._pause_costs
        now = self._now
        if self._is_lull(motion) or activity < LULL_SHARE:
            self._last_lull = now.step
        best = now.evidence + weight * evidence.max(axis=1)
        self._now = _Mark(now.step + 1, now.activity + activity, now.weight + weight, best)
        self._leave()

    def _is_lull(self, motion: float) -> bool:
        """Whether far less moves than just before, for longer than a movement takes to turn."""
        self._motions.append(motion)
        is_lull = sum(self._motions) / len(self._motions) <= LULL_SHARE * self._recent_motion
        self._recent_motion += (motion - self._recent_motion) / RECENT_STEPS
        return is_lull

    def _advance(self, activity: float) -> None:
        """Let each state take the path from the state before it, if that is the better one."""
        after_lull = self._last_lull == self._now.step - 1
        costs = self._chains.costs * (1 - LULL_DISCOUNT * after_lull)
        scores = self._scores[self._origins]
        scores[self._firsts] = self._rest_score - costs
        scores -= (1 - activity) * SKIP_COST * self._chains.unit
        evidence = self._evidence[self._origins]
        evidence[self._firsts] = 0
        entries = self._entries[self._origins]
        entries[self._firsts] = _Entry(self._now, self._latest)
        latest = self._latest
        if latest is not None and self._goes_on(latest):
            entries[self._firsts[latest.code]] = _Entry(latest.start, latest.before)
            evidence[self._firsts[latest.code]] = latest.evidence
        better = scores > self._scores
        self._scores[better] = scores[better]
        self._evidence[better] = evidence[better]
        self._entries[better] = entries[better]

    def _goes_on(self, stretch: _Stretch) -> bool:
        """Whether a run of the same class that starts now is more of the same action."""
        end = stretch.end.step
        close = self._now.step - end <= JOIN_STEPS
        return not self._chains.ordered[stretch.code] and close and self._last_lull < end - 1

    def _leave(self) -> None:
        """End an action here, if that beats every path that is already outside one."""
        code = int(self._scores[self._lasts].argmax())
        state = self._lasts[code]
        if self._scores[state] > self._rest_score:
            entry = self._entries[state]
            self._rest_score = self._scores[state]
            evidence = self._evidence[state]
            self._latest = _Stretch(code, entry.start, self._now, evidence, entry.before)

    def ended(self) -> list[Action]:
        """The actions, not given before, that the best path left at least their wait ago."""
        state = self._scores.argmax()
        inside = self._scores[state] > self._rest_score
        stretch = self._entries[state].before if inside else self._latest
        while stretch and self._now.step - stretch.end.step < self._chains.waits[stretch.code]:
            stretch = stretch.before
        return self._report(stretch)

    def finish(self) -> list[Action]:
        """The actions, not given before, of the best path that ends here."""
        return self._report(self._latest)

    def _report(self, last: _Stretch | None) -> list[Action]:
        path = []
        while last is not None:
            path.append(last)
            last = last.before
        actions = []
        for stretch in reversed(path):
            stretch.before = None  # settled, so what came before may be freed
            # A path can change its mind about an action that is already out; that is no new one.
            is_new = stretch.start.step + stretch.end.step > 2 * self._reported
            if is_new and (action := self._judged(stretch)):
                actions.append(action)
                self._reported = action.end
        return actions

    def _judged(self, stretch: _Stretch) -> Action | None:
        """The stretch as an action, or None if it is too faint or too unlike its class."""
        chains = self._chains
        code = stretch.code
        activity = stretch.end.activity - stretch.start.activity
        if activity < MIN_ACTIVE_SHARE * chains.lengths[code]:
            return None
        weight = stretch.end.weight - stretch.start.weight
        means = (stretch.end.evidence - stretch.start.evidence) / weight
        means[code] = stretch.evidence / weight
        if means[code] < chains.thresholds[code]:
            return None
        shares = softmax(chains.sharpness * np.append(means, chains.thresholds[code]))
        start = max(stretch.start.step, self._reported)
        return Action(code, start, stretch.end.step, float(shares[code]))
