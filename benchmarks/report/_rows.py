"""The rows of a run, each with its scores, and the tables of figures that follow from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mfhodg.evaluation import _figures, _intervals
from mfhodg.evaluation._intervals import Estimate

Tables = dict[str, pd.DataFrame]
Line = Mapping[str, Any]
# The columns that tell rows apart, and those that every table names its rows with.
ROW_KEYS = ("variant", "desc")
NAMING = ("run", "dataset", *ROW_KEYS)
GAIN_COLUMNS = {"map": "gain", "accuracy": "accuracy_gain"}


@dataclass(frozen=True, eq=False)
class Row:
    """One way to classify, such as `mf+hodg`, under one variant. `about` is its line in "runs"."""

    name: str
    about: Line
    scores: pd.DataFrame
    validation: pd.DataFrame
    fps: pd.DataFrame

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        return {name: _intervals.estimate(self.scores, name) for name in ("map", "accuracy")}

    @cached_property
    def class_accuracy(self) -> float:
        return float(_figures.per_trial(self.scores, "class_accuracy").mean())

    @cached_property
    def test_set(self) -> dict[str, Any]:
        """What was tested, and what a guess would score on it."""
        chance = _figures.chance_levels(self.scores)
        seeds = self.scores["seed"].nunique()
        return {
            "clips": len(self.scores) // seeds,
            "classes": self.scores["label"].nunique(),
            "chance_map": chance["map"],
            "chance_accuracy": chance["accuracy"],
            "seeds": seeds,
            "splits": self.scores["split"].nunique(),
            "resampled": _intervals.resampled(self.scores),
        }

    @cached_property
    def class_aps(self) -> pd.DataFrame:
        return _figures.class_aps(self.scores)

    @cached_property
    def subjects(self) -> pd.DataFrame:
        return _figures.by_subject(self.scores)

    @cached_property
    def splits(self) -> pd.DataFrame:
        """A line per given split, if there are several."""
        lines = []
        if self.test_set["splits"] > 1:
            for split, own in self.scores.groupby("split", sort=False):
                clips = len(own) // own["seed"].nunique()
                lines.append((split, _figures.mean_ap(own), _figures.accuracy(own), clips))
        return pd.DataFrame(lines, columns=["split", "map", "accuracy", "clips"])

    @cached_property
    def validated(self) -> "Row | None":
        """The same row on its validation clips, if it has any."""
        if self.validation.empty:
            return None
        return replace(self, scores=self.validation, validation=pd.DataFrame())

    @property
    def rate(self) -> float:
        """Frames per second from end to end, or NaN if they were not measured."""
        if self.fps.empty:
            return np.nan
        return float(self.fps.loc[self.fps["stream"] == "all", "fps"].mean())


@dataclass(frozen=True)
class Pair:
    """A `row`, and the one of the same test clips that it is set against, by its `over_name`."""

    row: Row
    over: Row
    over_name: str

    def gain(self, measure: str) -> Estimate:
        return _intervals.difference(self.row.estimates[measure], self.over.estimates[measure])


def name_of(about: Line) -> str:
    return f"{about['desc']} ({about['variant']})" if about.get("variant") else about["desc"]


def title_of(runs: pd.DataFrame) -> str:
    """What was run, in a line."""
    dataset, protocol, recipe = (
        " / ".join(filter(None, runs[name].unique())) for name in ("dataset", "protocol", "recipe")
    )
    facts = ", ".join(filter(None, [protocol, recipe and f"{recipe} recipe"]))
    return ": ".join(filter(None, [dataset, facts]))


def lines_of(table: pd.DataFrame, about: Line) -> pd.DataFrame:
    """The lines of one row, in a table of all."""
    own = np.ones(len(table), bool)
    for key in ROW_KEYS:
        if key in table and key in about:
            own &= (table[key] == about[key]).to_numpy()
    return table[own]


def row_of(tables: Tables, about: Line, source: str = "scores") -> Row:
    """The row that `about` names, with its scores from the table `source`."""
    scores, validation, fps = (
        lines_of(tables.get(name, pd.DataFrame()), about) for name in (source, "scores_val", "fps")
    )
    return Row(name_of(about), about, scores, validation, fps)


def rows_in(tables: Tables) -> list[Row]:
    return [row_of(tables, about) for about in tables["runs"].to_dict("records")]


def gathered(rows: list[Row], table_of: Callable[[Row], pd.DataFrame]) -> pd.DataFrame:
    """A table of each row as one, with the row named on every line."""
    parts = [pd.DataFrame([naming(row.about)]).merge(table_of(row), "cross") for row in rows]
    return pd.concat(parts, ignore_index=True)


def naming(about: Line) -> dict[str, Any]:
    return {key: about[key] for key in NAMING if key in about}


def summary(rows: list[Row]) -> pd.DataFrame:
    """The lines of map.csv."""
    return pd.DataFrame(map(_summary_line, rows))


def _summary_line(row: Row) -> dict[str, Any]:
    ap = row.estimates["map"]
    accuracy = row.estimates["accuracy"]
    last = {key: row.about[key] for key in ("configuration", "skipped")}
    line = {key: value for key, value in row.about.items() if key not in last}
    line |= {"map": ap.value, "accuracy": accuracy.value, "map_low": ap.low, "map_high": ap.high}
    line |= last
    line |= {"accuracy_low": accuracy.low, "accuracy_high": accuracy.high}
    line |= {"map_sd": ap.deviation, "accuracy_sd": accuracy.deviation}
    line |= {"class_accuracy": row.class_accuracy, **row.test_set}
    if row.validated:
        line |= {f"val_{name}": own.value for name, own in row.validated.estimates.items()}
        line["val_clips"] = row.validated.test_set["clips"]
    return line


def gains(pairs: list[Pair]) -> pd.DataFrame:
    """The lines of gains.csv."""
    lines = []
    for pair in pairs:
        line = {**naming(pair.row.about), "over": pair.over_name}
        for measure, column in GAIN_COLUMNS.items():
            gain = pair.gain(measure)
            line |= {column: gain.value, f"{column}_low": gain.low, f"{column}_high": gain.high}
        lines.append(line)
    return pd.DataFrame(lines)
