"""What a worker does with one recording. It returns samples and statistics, never everything."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from mfhodg._channels import CHANNELS
from mfhodg._recipes import Recipe
from mfhodg.datasets.clips import Clip
from mfhodg.encoding._vocabulary import FisherParams, Tally, Vocabulary, normalised
from mfhodg.export._files import from_json, to_json
from mfhodg.pipeline._describe import Span, describe, spans_around, width_of
from mfhodg.pipeline._event_video import as_video
from mfhodg.pipeline._inputs import Recording
from mfhodg.runtime._cache import Cache, key_of
from mfhodg.runtime._runner import Results
from mfhodg.runtime._stopwatch import Clock

WHOLE_FRAMES = 200  # a longer clip is sampled in a few short windows
WINDOWS, WINDOW_FRAMES = 3, 10
# Descriptors that the sampling pass keeps, to spare the encoding pass from reading again.
KEPT_BYTES_PER_FRAME = {"volumes": 200_000, "tracks": 2_000_000}
KEPT_BYTES = 200_000_000
Part = tuple[int, dict[str, np.ndarray]]  # a middle frame, and the descriptors there by channel


def described_key(recording: Recording, channel: str, recipe: Recipe) -> str:
    """Stands for the descriptors of `channel` in the recording's segments."""
    method = recipe.volume if CHANNELS[channel].method == "volumes" else recipe.tracks
    return key_of(recording.key, channel, recipe.motion, method)


def parts_of(
    recording: Recording,
    channels: list[str],
    recipe: Recipe,
    segments: Sequence[Span],
    clock: Clock,
) -> Iterator[Part]:
    source = (
        as_video(recording.source, recipe)
        if isinstance(recording.source, Clip)
        else recording.source
    )
    spans = spans_around(segments, CHANNELS[channels[0]].method, recipe)
    for batch in describe(source, channels, recipe, spans, clock):
        yield int(batch.points[0, 2]), batch.values


def _windows(segment: Span, length: int) -> list[Span]:
    if length <= WHOLE_FRAMES:
        return [segment]
    starts = [segment[0] + (2 * k + 1) * length // (2 * WINDOWS) for k in range(WINDOWS)]
    return [(start, start + WINDOW_FRAMES) for start in starts]


def sample(
    channels: list[str], recording: Recording, recipe: Recipe, quota: int, cache: Cache | None
) -> Results:
    """Up to `quota` descriptors of each segment, in random order, so that fewer are a prefix."""
    windows = [
        _windows(*pair) for pair in zip(recording.segments, recording.lengths(), strict=True)
    ]
    wanted, clock = [w for some in windows for w in some], Clock()
    pools = [_Pool(channels, recipe, quota) for _ in windows]
    room = min(
        KEPT_BYTES, KEPT_BYTES_PER_FRAME[CHANNELS[channels[0]].method] * sum(recording.lengths())
    )
    kept: list[Part] | None = [] if cache and wanted == list(recording.segments) else None
    for frame, values in parts_of(recording, channels, recipe, wanted, clock):
        for pool, some in zip(pools, windows, strict=True):
            if any(start <= frame < end for start, end in some):
                pool.add(values)
        room -= sum(array.nbytes for array in values.values())
        kept = None if kept is None or room < 0 else [*kept, (frame, values)]
    if cache and kept:
        _keep(kept, recording, recipe, clock, cache)
    drawn = [pool.drawn() for pool in pools]
    return {channel: {str(k): one[channel] for k, one in enumerate(drawn)} for channel in channels}


class _Pool:
    """The descriptors that drew the lowest random numbers."""

    def __init__(self, channels: list[str], recipe: Recipe, quota: int) -> None:
        self._quota, self._rng, self._lots = quota, np.random.default_rng(0), [np.empty(0)]
        self._values = {c: [np.empty((0, width_of(c, recipe)), np.float32)] for c in channels}
        self._limit = 1.0

    def add(self, values: dict[str, np.ndarray]) -> None:
        lots = self._rng.random(len(next(iter(values.values()))))
        low = np.flatnonzero(lots < self._limit)
        self._lots.append(lots[low])
        for channel, parts in self._values.items():
            parts.append(values[channel].take(low, axis=0))
        if sum(map(len, self._lots)) > 2 * self._quota:
            self.drawn()
            self._limit = self._lots[0][-1]

    def drawn(self) -> dict[str, np.ndarray]:
        lots = np.concatenate(self._lots)
        order = np.argsort(lots)[: self._quota]
        self._lots = [lots[order]]
        self._values = {c: [np.concatenate(parts)[order]] for c, parts in self._values.items()}
        return {channel: parts[0] for channel, parts in self._values.items()}


def _keep(
    parts: list[Part], recording: Recording, recipe: Recipe, clock: Clock, cache: Cache
) -> None:
    for channel in parts[0][1]:
        arrays = {
            "values": np.concatenate([values[channel] for _, values in parts]),
            "frames": np.array([(frame, len(values[channel])) for frame, values in parts]),
            "motion": to_json(clock.motion),
        }
        cache.put(described_key(recording, channel, recipe), arrays)


def _kept(
    recording: Recording, channels: list[str], recipe: Recipe, clock: Clock, cache: Cache
) -> list[Part]:
    found = [cache.get(described_key(recording, channel, recipe)) for channel in channels]
    stored = [arrays for arrays in found if arrays]
    if len(stored) < len(channels):
        return []
    clock.motion, (frames, counts) = from_json(stored[0]["motion"]), stored[0]["frames"].T
    pieces = zip(
        *(np.split(arrays["values"], np.cumsum(counts)[:-1]) for arrays in stored), strict=True
    )
    return [
        (int(f), dict(zip(channels, piece, strict=True)))
        for f, piece in zip(frames, pieces, strict=True)
    ]


def fit_vocabulary(
    names: list[str], values: np.ndarray, params: FisherParams, seed: int
) -> Results:
    return {names[0]: Vocabulary.fit(values, params, seed).to_arrays()}


def encode(
    channels: list[str],
    recording: Recording,
    recipe: Recipe,
    vocabularies: dict[str, list[Vocabulary]],
    cache: Cache | None,
) -> Results:
    """Per channel, the `vectors` (vocabularies, segments, D), each segment's descriptor `counts`,
    and the `clock`. A descriptor belongs to each segment that holds its middle frame."""
    clock, count = Clock(), len(recording.segments)
    shapes = {c: (len(vocabularies[c]), count, vocabularies[c][0].length) for c in channels}
    out = {
        c: {"vectors": np.zeros(shapes[c], np.float32), "counts": np.zeros(count, int)}
        for c in channels
    }
    starts, ends = np.array(recording.segments).T
    tallies: dict[int, dict[str, Tally]] = {}

    def close(segment: int) -> None:
        for channel, tally in tallies.pop(segment).items():
            out[channel]["vectors"][:, segment] = [normalised(g) for g in tally.gradients()]
            out[channel]["counts"][segment] = tally.count

    kept = _kept(recording, channels, recipe, clock, cache) if cache else []
    for frame, values in kept or parts_of(recording, channels, recipe, recording.segments, clock):
        for segment in [s for s in tallies if ends[s] <= frame]:
            close(segment)
        for segment in np.flatnonzero((starts <= frame) & (frame < ends)).tolist():
            if segment not in tallies:
                tallies[segment] = {channel: Tally(vocabularies[channel]) for channel in channels}
            for channel, tally in tallies[segment].items():
                tally.add(values[channel])
        clock.lap("encode")
    for segment in list(tallies):
        close(segment)
    clock.lap("encode")
    report = to_json({**asdict(clock), "motion": dict(clock.motion)})
    return {channel: arrays | {"clock": report} for channel, arrays in out.items()}
