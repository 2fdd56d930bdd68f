"""Which of a table's named columns is x, y, t and p, and in what unit."""

import logging
import re
from collections.abc import Mapping
from functools import cache

import numpy as np

from mfhodg.datasets.events._blocks import Block
from mfhodg.errors import bad_input

log = logging.getLogger(__name__)

US_PER_UNIT = {"s": 1e6, "sec": 1e6, "seconds": 1e6, "ms": 1e3, "ns": 1e-3}
# The micro sign has two code points, and a third spelling where Windows text is read as UTF-8.
US_PER_UNIT |= dict.fromkeys(["us", "usec", "\u00b5s", "\u03bcs", "\ufffds"], 1.0)
# Later than this in microseconds since 1970 is past the year 5000: surely nanoseconds.
MAX_TIME_US = 10**17
NAME_THEM = "Name the columns x, y, t (or t_s, t_ms, t_us, t_ns) and, if there is one, p"

_NAMES = {
    "x": re.compile(r"xs?"),
    "y": re.compile(r"ys?"),
    "t": re.compile(rf"(?:ts?|time(?:_?stamp)?s?)(?:[_ (\[]+({'|'.join(US_PER_UNIT)})[)\]]?)?"),
    "p": re.compile(r"ps?|pol|polarity|polarities|on"),
}


def names_events(names: list[str]) -> bool:
    """Whether x, y and t are all among the column names."""
    return all(_matching(names, key) for key in "xyt")


def chosen_columns(names: list[str], what: object) -> dict[str, str]:
    """By x, y, t and, if there is one, p: the name of its column. Any others are logged."""
    found = {key: _matching(names, key) for key in _NAMES}
    for key, matches in found.items():
        if len(matches) > 1 or (not matches and key != "p"):
            cause = f"{len(matches)} of its columns ({', '.join(names)}) stand for {key}"
            raise bad_input(what, cause, NAME_THEM)
    chosen = {key: matches[0] for key, matches in found.items() if matches}
    if unused := [name for name in names if name and name not in chosen.values()]:
        _log_unused(", ".join(unused))
    return chosen


def _us_per_unit(name: str) -> float:
    """The unit that the time column's name gives. Without one it is the microsecond."""
    named = _NAMES["t"].fullmatch(name.lower())
    return US_PER_UNIT[named[1]] if named and named[1] else 1.0


def checked_block(columns: Mapping[str, np.ndarray], names: dict[str, str], what: object) -> Block:
    """Events from (n,) `columns` and their `names`, both by x, y, t and p. Without p all are ON."""
    for key, values in columns.items():
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise bad_input(what, f"{names[key]} is not all finite numbers", "Remove those events")
    if _has_fractions(columns["x"]) or _has_fractions(columns["y"]):
        raise bad_input(what, "x and y are not whole pixels", "Round them, or check the columns")
    p = columns.get("p", np.ones(len(columns["t"]), np.uint8))
    odd = p[(p != 0) & (abs(p) != 1)]
    if odd.size:
        raise bad_input(what, f"a polarity is {odd[0]}", "Use 1 for ON, and 0 or -1 for OFF")
    return {**columns, "t": _microseconds(columns["t"], names["t"], what), "p": p}


@cache
def _log_unused(names: str) -> None:
    """Once, however many files have them."""
    log.warning("These columns of the events are not used: %s", names)


def _matching(names: list[str], key: str) -> list[str]:
    return [name for name in names if _NAMES[key].fullmatch(name.lower())]


def _has_fractions(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool((values != np.rint(values)).any())


def _microseconds(t: np.ndarray, name: str, what: object) -> np.ndarray:
    scale = _us_per_unit(name)
    furthest = max(float(t.max(initial=0)), -float(t.min(initial=0)))
    if furthest * scale > MAX_TIME_US or (scale == 1 and _has_fractions(t)):
        cause = f"the unit of {name} is unclear, as its values are not plain microseconds"
        raise bad_input(what, cause, "Name the column t_s, t_ms or t_ns, or use whole microseconds")
    if scale != 1:
        t = np.rint(t.astype(np.float64) * scale)
    return t.astype(np.int64, copy=False)
