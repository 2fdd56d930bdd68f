"""What a worker does with one recording. It returns samples and vectors, never everything."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from mfhodg._channels import Pass
from mfhodg.pipeline._describe import Stretch, describe
from mfhodg.pipeline._pooling import Encoder, Summing, tally_for
from mfhodg.pipeline.reading._inputs import Recording
from mfhodg.runtime._ahead import ahead
from mfhodg.runtime._arrays import Arrays, from_json, to_json
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._keys import key_of
from mfhodg.runtime._runner import Job, Results
from mfhodg.runtime._stopwatch import Stopwatch

WHOLE_TICKS = 200  # a longer clip is sampled in a few short windows
WINDOWS = 3
WINDOW_TICKS = 10
MIN_SAMPLED = 100  # if the windows give fewer descriptors, the action lies between them
# Descriptors are kept for the encoding pass if they are small for what they cost.
KEPT_BYTES_PER_SECOND = 3e8
MAX_KEPT_BYTES = 2e8

Values = dict[str, np.ndarray]  # (n, D) descriptors by channel
Part = tuple[int, Values | None]  # a stretch's number and some of its descriptors; None ends it
Encoders = Mapping[str, Sequence[Encoder]]  # by channel, one for each training set


def described_key(recording: Recording, reading: Pass, channel: str) -> str:
    """Stands for the descriptors of `channel` in the recording's stretches."""
    return key_of(
        recording.reel.key, recording.stretches, channel, reading.method.params, reading.code
    )


def _parts(
    recording: Recording, reading: Pass, stretches: Sequence[Stretch], stopwatch: Stopwatch
) -> Iterator[Part]:
    with closing(ahead(describe(recording.reel, reading, stretches, stopwatch=stopwatch))) as found:
        for number, batch in found:
            yield number, batch.values if batch else None


class _Keeper:
    """Keeps a recording's descriptors in the cache, to spare a second reading."""

    def __init__(self, recording: Recording, reading: Pass, cache: Cache | None) -> None:
        self._cache = cache
        self._keys = {c: described_key(recording, reading, c) for c in reading.channels}
        self._room = min(MAX_KEPT_BYTES, KEPT_BYTES_PER_SECOND * recording.seconds(reading))
        self._stretches = len(recording.stretches)

    def keeping(self, parts: Iterable[Part], stopwatch: Stopwatch) -> Iterator[Part]:
        """Pass `parts` on, and store them if they fit."""
        room = self._room if self._cache else -1
        held: list[list[Values]] = [[] for _ in range(self._stretches)]
        for number, values in parts:
            yield number, values
            room -= sum(array.nbytes for array in (values or {}).values())
            if room < 0:
                held.clear()
            elif values:
                held[number].append(values)
        if self._cache and any(held):
            self._store(self._cache, held, stopwatch)

    def _store(self, cache: Cache, held: list[list[Values]], stopwatch: Stopwatch) -> None:
        for channel, key in self._keys.items():
            counts = np.array([sum(len(values[channel]) for values in own) for own in held])
            joined = np.concatenate([values[channel] for own in held for values in own])
            arrays = {"values": joined, "counts": counts, "motion": to_json(stopwatch.motion)}
            cache.put(key, arrays)

    def kept(self, stopwatch: Stopwatch) -> list[Part]:
        """What `keeping` has stored; nothing unless every channel is there."""
        stored: dict[str, Arrays] = {}
        for channel, key in self._keys.items():
            arrays = self._cache.get(key) if self._cache else None
            if arrays is None:
                return []
            stored[channel] = arrays
        first = next(iter(stored.values()))
        stopwatch.motion.update(from_json(first["motion"]))
        ends = np.cumsum(first["counts"])
        parts: list[Part] = []
        for number, (start, end) in enumerate(zip(ends - first["counts"], ends, strict=True)):
            if end > start:
                parts.append((number, {c: own["values"][start:end] for c, own in stored.items()}))
            parts.append((number, None))
        return parts


class _Lottery:
    """Holds the `quota` descriptors that drew the lowest random numbers, of `count` offered."""

    def __init__(self, quota: int) -> None:
        self.count = 0
        self._quota = quota
        self._rng = np.random.default_rng(0)
        self._limit = 1.0
        self._lots: list[np.ndarray] = []
        self._held: list[Values] = []

    def add(self, values: Values) -> None:
        lots = self._rng.random(len(next(iter(values.values()))))
        self.count += len(lots)
        low = np.flatnonzero(lots < self._limit)
        self._lots.append(lots[low])
        self._held.append({channel: own.take(low, axis=0) for channel, own in values.items()})
        if sum(map(len, self._lots)) > 2 * self._quota:
            self.drawn()
            self._limit = self._lots[0][-1]

    def drawn(self) -> Values:
        """In the order of their lots, so that a smaller quota's are a prefix."""
        if not self._held:
            return {}
        lots = np.concatenate(self._lots)
        order = np.argsort(lots)[: self._quota]
        drawn = {c: np.concatenate([own[c] for own in self._held])[order] for c in self._held[0]}
        self._lots = [lots[order]]
        self._held = [drawn]
        return drawn


def sample(
    recording: Recording, reading: Pass, quota: int, cache: Cache | None, channels: list[str]
) -> Results:
    """By channel and stretch number, up to `quota` descriptors in random order, if it has any."""
    reading = reading.only(channels)
    if reading.method.compact or not any(map(_is_long, recording.stretches)):
        lotteries = [_Lottery(quota) for _ in recording.stretches]
        _draw(_all_parts(recording, reading, cache, Stopwatch(), keep=True), lotteries)
    else:
        lotteries = _from_windows(recording, reading, quota)
    drawn = {str(k): own.drawn() for k, own in enumerate(lotteries) if own.count}
    return {channel: {k: values[channel] for k, values in drawn.items()} for channel in channels}


def _from_windows(recording: Recording, reading: Pass, quota: int) -> list[_Lottery]:
    """Each stretch's lottery. A long one is read whole only if its windows give too little."""
    stretches = recording.stretches
    lotteries = [_Lottery(quota) for _ in stretches]
    numbers = [k for k, stretch in enumerate(stretches) for _ in _windows(stretch)]
    windows = [window for stretch in stretches for window in _windows(stretch)]
    _draw(_parts(recording, reading, windows, Stopwatch()), [lotteries[k] for k in numbers])
    long = (k for k, stretch in enumerate(stretches) if _is_long(stretch))
    again = {k: _Lottery(quota) for k in long if lotteries[k].count < MIN_SAMPLED}
    if again:
        parts = _parts(recording, reading, [stretches[k] for k in again], Stopwatch())
        _draw(parts, list(again.values()))
    return [again.get(k, lottery) for k, lottery in enumerate(lotteries)]


def _is_long(stretch: Stretch) -> bool:
    return stretch.ticks > WHOLE_TICKS


def _windows(stretch: Stretch) -> list[Stretch]:
    if not _is_long(stretch):
        return [stretch]
    starts = [stretch.start + (2 * k + 1) * stretch.ticks // (2 * WINDOWS) for k in range(WINDOWS)]
    return [replace(stretch, start=start, end=start + WINDOW_TICKS) for start in starts]


def _draw(parts: Iterable[Part], lotteries: Sequence[_Lottery]) -> None:
    for number, values in parts:
        if values:
            lotteries[number].add(values)


def _all_parts(
    recording: Recording, reading: Pass, cache: Cache | None, stopwatch: Stopwatch, *, keep: bool
) -> Iterable[Part]:
    parts = _parts(recording, reading, recording.stretches, stopwatch)
    if cache is None:
        return parts
    keeper = _Keeper(recording, reading, cache)
    return keeper.kept(stopwatch) or (keeper.keeping(parts, stopwatch) if keep else parts)


class Tallies:
    """One stretch's or one block's descriptors, summed by channel under `encoders`."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders
        self.by_channel: dict[str, Summing] = {}

    def add(self, values: Values) -> None:
        for channel, own in values.items():
            if channel not in self.by_channel:
                self.by_channel[channel] = tally_for(self._encoders[channel])
            self.by_channel[channel].add(own)


def encode(
    recording: Recording,
    reading: Pass,
    encoders: Encoders,
    cache: Cache | None,
    channels: list[str],
    stopwatch: Stopwatch | None = None,
) -> Results:
    """By channel: `vectors` (encoders, stretches, D), each stretch's `counts` of descriptors, and
    in `motion` the frames by their motion's source."""
    reading = reading.only(channels)
    stopwatch = stopwatch or Stopwatch()
    out = {channel: _blank(encoders[channel], len(recording.stretches)) for channel in channels}
    unfinished: dict[int, Tallies] = {}
    keep = reading.method.compact
    for number, values in _all_parts(recording, reading, cache, stopwatch, keep=keep):
        tallies = unfinished.setdefault(number, Tallies(encoders))
        if values:
            tallies.add(values)
        else:
            for channel, tally in unfinished.pop(number).by_channel.items():
                _fill(out[channel], number, encoders[channel], tally)
        stopwatch.lap("encode")
    return {c: arrays | {"motion": to_json(stopwatch.motion)} for c, arrays in out.items()}


def _blank(encoders: Sequence[Encoder], stretches: int) -> Arrays:
    vectors = np.zeros((len(encoders), stretches, encoders[0].length), np.float32)
    return {"vectors": vectors, "counts": np.zeros(stretches, int)}


def _fill(arrays: Arrays, number: int, encoders: Sequence[Encoder], tally: Summing) -> None:
    pairs = zip(encoders, tally.gradients(), strict=True)
    arrays["vectors"][:, number] = [encoder.vector(total) for encoder, total in pairs]
    arrays["counts"][number] = tally.count


def job_for(
    work: Callable[..., Results],
    recording: Recording,
    reading: Pass,
    keys: Mapping[str, str | None],
    *more: object,
) -> Job:
    """The job that calls `work`, `sample` or `encode`, on a recording, with `more` arguments."""
    bound = partial(work, recording, reading, *more)
    cost = recording.seconds(reading)
    return Job(bound, keys, recording.clips, cost, threaded=reading.method.threaded)
