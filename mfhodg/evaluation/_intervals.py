"""How far a figure could move on other test clips: 95% intervals, by resampling."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from mfhodg.evaluation._figures import MEASURES, TRIAL, mean_of_known, per_trial

MIN_SUBJECTS = 8  # resampling fewer gives an interval that misleads
MIN_DRAWS = 400
MAX_DRAWS = 2000
MAX_WEIGHTS = 6_000_000  # clips times draws
NORMAL_QUANTILE = 1.96


@dataclass(frozen=True)
class Estimate:
    """A figure in percent with its interval, its deviation over trials, and its resampled draws."""

    value: float
    low: float
    high: float
    deviation: float
    draws: np.ndarray


def resampled(scores: pd.DataFrame) -> str:
    """What the draws pick: "subjects" if each split tests enough of them, or else "clips"."""
    named = scores["group"].where(scores["group"] != "")
    enough = named.groupby(scores["split"]).nunique().min() >= MIN_SUBJECTS
    return "subjects" if enough else "clips"


def estimate(scores: pd.DataFrame, measure: str) -> Estimate:
    """One of `MEASURES` for one row. Rows with the same test clips get the same draws."""
    trials = per_trial(scores, measure)
    value = float(mean_of_known(trials))
    units, names = pd.factorize(_units(scores), sort=True)
    draws = _draws(scores, units, measure)
    # A clip that is drawn twice lifts its own precision, so the draws of mAP lie too high.
    centre = mean_of_known(draws) if measure == "map" else value
    draws = value + (draws - centre) * _widening(len(names))
    # Resampling finds no doubt in a few clips that are all right; Wilson's interval does.
    ends = [*_middle(draws), *_wilson(value, scores["clip"].nunique())]
    low, high = np.clip([np.min(ends), np.max(ends)], 0, 100)
    return Estimate(value, low, high, pd.Series(trials).std(), draws)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` less `second`, paired draw by draw. Both must be of the same test clips."""
    draws = first.draws - second.draws
    low, high = np.clip(_middle(draws), -100, 100)
    return Estimate(first.value - second.value, low, high, np.nan, draws)


def _draws(scores: pd.DataFrame, units: np.ndarray, measure: str) -> np.ndarray:
    """(draws,) figures. `units` numbers what each line is drawn with."""
    count = np.clip(MAX_WEIGHTS // scores["clip"].nunique(), MIN_DRAWS, MAX_DRAWS)
    weights = _weights(units.max() + 1, count)
    figures = [
        MEASURES[measure](scores.iloc[lines], weights[units[lines]])
        for lines in scores.groupby(TRIAL).indices.values()
    ]
    return mean_of_known(figures)


def _units(scores: pd.DataFrame) -> pd.Series:
    """The name of what each line is drawn with: its subject, or only its clip."""
    clips = "clip " + scores["clip"]
    if resampled(scores) == "clips":
        return clips
    return clips.where(scores["group"] == "", "subject " + scores["group"])


def _weights(units: int, draws: int) -> np.ndarray:
    """(units, draws): how often each unit is picked, when as many are picked as there are."""
    rng = np.random.default_rng(0)
    weights = np.empty((units, draws), np.float32)
    for draw in range(draws):
        weights[:, draw] = np.bincount(rng.integers(units, size=units), minlength=units)
    return weights


def _widening(units: int) -> float:
    """Draws from few units vary too little. This is the factor that Student's interval has."""
    freedom = max(units - 1, 1)
    return np.sqrt(units / freedom) * stdtrit(freedom, 0.975) / NORMAL_QUANTILE


def _middle(draws: np.ndarray) -> tuple[float, float]:
    low, high = pd.Series(draws).quantile([0.025, 0.975])
    return low, high


def _wilson(percent: float, clips: int) -> tuple[float, float]:
    share = percent / 100
    added = NORMAL_QUANTILE**2 / clips
    centre = share + added / 2
    reach = np.sqrt(added * share * (1 - share) + added**2 / 4)
    return 100 * (centre - reach) / (1 + added), 100 * (centre + reach) / (1 + added)
