"""Find the series of frames among a folder's names, their order, and any times that they give."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

import numpy as np

NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
DATE_AND_TIME = re.compile(r"(19|20)\d\d([-_.]?)\d\d\2\d\d[-_ Tt]?\d\d[-_:.h]?\d\d[-_:.m]?\d\d")
EPOCH_RANGE_S = (946_684_800, 4_102_444_800)  # the years 2000 to 2100
UNITS_PER_SECOND = (1, 10**3, 10**6, 10**9)
STEP_RANGE_S = (0.0005, 60)  # between frames; numbers that step otherwise are no times
MAX_STRAYS_IN_RUN = 2  # more odd names than this that continue the count are frames

Numbers = tuple[str, ...]  # those in one name, as they are written


@dataclass(frozen=True)
class Series:
    """Names in the order of their frames.

    `pattern` is what they share, with * for each number that changes. Where they are times,
    `times_s` is (frames,) from the first, whose own time is `epoch_s`. `twins` are two names
    with the same numbers, if there are any.
    """

    pattern: str
    names: list[str]
    times_s: np.ndarray | None = None
    epoch_s: float | None = None
    twins: tuple[str, str] | None = None


def series_in(names: Iterable[str]) -> list[Series]:
    """Every series of numbered names, the longest first."""
    numbered = (name for name in names if NUMBER.search(_stem(name)))
    groups = _grouped(numbered, lambda name: NUMBER.split(name.lower())[0])
    found = [series for group in groups for series in _series_of_one_prefix(group)]
    return sorted(found, key=lambda series: (-len(series.names), series.pattern))


def _series_of_one_prefix(names: list[str]) -> list[Series]:
    alike = _grouped(names, lambda name: NUMBER.sub("*", _stem(name).lower()))
    if len(names) - max(map(len, alike)) > MAX_STRAYS_IN_RUN and _is_one_run(names):
        ordered = sorted(names, key=lambda name: int(_numbers(name)[0]))
        return [Series(NUMBER.split(ordered[0])[0] + "*", ordered)]
    one_suffix = [part for group in alike for part in _split_by_suffix(group)]
    return [_ordered(part) for group in one_suffix for part in _split_by_number(group)]


def _is_one_run(names: list[str]) -> bool:
    """Whether the first numbers count up without a break, as in 8_walk, 9_walk, 10_run."""
    firsts = [_numbers(name)[0] for name in names]
    if not all(map(str.isdigit, firsts)):
        return False
    counters = set(map(int, firsts))
    return len(names) == len(counters) == max(counters) - min(counters) + 1


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()


def _numbers(name: str) -> Numbers:
    return tuple(NUMBER.findall(_stem(name)))


def _grouped(names: Iterable[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return list(groups.values())


def _split_by_suffix(names: list[str]) -> list[list[str]]:
    """Suffixes may change within a series, but 1.jpg and 1.png belong to two."""
    if len(set(map(_stem, names))) == len(names):
        return [names]
    return _grouped(names, _suffix)


def _split_by_number(names: list[str]) -> list[list[str]]:
    """Part names such as 7_1 and 7_2, in which no number alone tells the frame, by the rarer."""
    columns = list(zip(*map(_numbers, names), strict=True))
    counts = {at: len(set(column)) for at, column in enumerate(columns)}
    changing = [at for at, count in counts.items() if count > 1]
    if len(changing) < 2 or len(names) in counts.values():
        return [names]
    # The hours, seconds and fractions of a clock repeat too.
    by_epoch = _epoch_unit(Decimal(columns[changing[0]][0])) == 1 and counts[changing[1]] > 4
    if by_epoch or DATE_AND_TIME.search(names[0]):
        return [names]
    rarest = min(changing, key=counts.__getitem__)
    groups = _grouped(names, lambda name: _numbers(name)[rarest])
    return [part for group in groups for part in _split_by_number(group)]


def _ordered(names: list[str]) -> Series:
    written = list(zip(*map(_numbers, names), strict=True))
    columns = [_values(column) for column in written]
    keys = list(zip(*columns, strict=True))
    order = sorted(range(len(names)), key=keys.__getitem__)
    twins = next(((names[a], names[b]) for a, b in pairwise(order) if keys[a] == keys[b]), None)
    pattern = _pattern(names, written)
    names = [names[at] for at in order]
    for column in columns:
        seconds = _seconds([column[at] for at in order])
        if seconds:
            times_s = np.array([float(second - seconds[0]) for second in seconds])
            return Series(pattern, names, times_s, float(seconds[0]), twins)
    return Series(pattern, names, twins=twins)


def _values(column: Numbers) -> list[Decimal]:
    """The value of each number. In take1.9, take1.10 the dot only sets off a counter."""
    wholes, _, fractions = zip(*(text.partition(".") for text in column), strict=True)
    if len(set(wholes)) == 1 and all(fractions):
        counts = [int(fraction) for fraction in fractions]
        if max(counts) - min(counts) < 2 * len(set(counts)):
            return [Decimal(count) for count in counts]
    return [Decimal(text) for text in column]


def _epoch_unit(value: Decimal) -> int | None:
    earliest, latest = EPOCH_RANGE_S
    return next((unit for unit in UNITS_PER_SECOND if earliest <= value / unit < latest), None)


def _seconds(values: list[Decimal]) -> list[Decimal] | None:
    """The values in seconds if they are plainly times: decimal, or since the Unix epoch."""
    unit = _epoch_unit(values[0])
    if unit is None and all(value == value.to_integral_value() for value in values):
        return None
    seconds = [value / (unit or 1) for value in values]
    steps = [float(later - earlier) for earlier, later in pairwise(seconds)]
    shortest, longest = STEP_RANGE_S
    if steps and min(steps) > 0 and shortest <= np.median(steps) <= longest:
        return seconds
    return None


def _pattern(names: list[str], columns: list[Numbers]) -> str:
    fields = iter(column[0] if len(set(column)) == 1 else "*" for column in columns)
    stem = NUMBER.sub(lambda _: next(fields), _stem(min(names)))
    suffixes = set(map(_suffix, names))
    return f"{stem}.{suffixes.pop() if len(suffixes) == 1 else '*'}"
