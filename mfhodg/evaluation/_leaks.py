"""Find what lies on both sides of a turn: a group, or frames under any file name."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from mfhodg.datasets._identity import identity, originals
from mfhodg.datasets.clips import Dataset
from mfhodg.errors import Faults, bad_input
from mfhodg.evaluation._splits import Turn
from mfhodg.pipeline.reading._clock import Span
from mfhodg.pipeline.reading._placement import Placement

LISTED = 5
Extent = tuple[int, int, int]  # start, end and clip


def check_leaks(
    dataset: Dataset, turns: Sequence[Turn], placements: Sequence[Placement]
) -> list[str]:
    """Refuse any leak in a user's own data. For an official protocol, give notes that state it."""
    shared = _cut_from_one_recording(placements)
    groups = sorted({group for turn in turns for group in _groups_on_both_sides(dataset, turn)})
    pairs = dict(pair for turn in turns for pair in _frames_on_both_sides(shared, turn))
    if not dataset.official:
        _refuse(dataset, groups, pairs)
    counts = {
        "subjects are in both training and test": len(groups),
        "test clips share frames with a training clip": len(pairs),
    }
    return [f"{count} {what}" for what, count in counts.items() if count]


def _refuse(dataset: Dataset, groups: list[str], pairs: dict[int, int]) -> None:
    with Faults() as faults:
        for group in groups[:LISTED]:
            cause = f"the group {group!r} is in both the training and the test split"
            remedy = "Keep each group on one side, or drop the group column"
            faults.add(bad_input(dataset.name, cause, remedy))
        for pair in list(pairs.items())[:LISTED]:
            scored, taught = (dataset.examples[clip].name for clip in pair)
            cause = f"{scored} is scored, but has the same frames as {taught}, which is trained on"
            remedy = f"Keep them on one side ({len(pairs)} scored clips overlap in all)"
            faults.add(bad_input(dataset.name, cause, remedy))


def _groups_on_both_sides(dataset: Dataset, turn: Turn) -> set[str]:
    taught = {dataset.examples[clip].group for clip in turn.train}
    scored = {dataset.examples[clip].group for clip in (*turn.test, *turn.val)}
    return (taught & scored) - {""}


def _cut_from_one_recording(placements: Sequence[Placement]) -> list[list[Extent]]:
    """For each stream that several clips are cut from, their extents in it."""
    original = originals(one.source for p in placements for one in p.streams.values())
    extents: dict[Hashable, list[Extent]] = defaultdict(list)
    for clip, placement in enumerate(placements):
        for stream, probed in placement.streams.items():
            if probed.info.frames:
                content = original[identity(probed.source)]
                extents[stream, content].append((*_own_span(placement, stream), clip))
    return [own for own in extents.values() if len(own) > 1]


def _own_span(placement: Placement, stream: str) -> Span:
    """Bounds that count in another stream may cut a frame in two. That is the earlier clip's."""
    start, end = placement.spans[stream]
    clock = placement.clock
    if clock and stream != clock.base and stream in clock.paces and start > 0:
        return start + 1, end
    return start, end


def _frames_on_both_sides(shared: list[list[Extent]], turn: Turn) -> Iterator[tuple[int, int]]:
    """Each scored clip that overlaps a training clip, with one of those."""
    taught = set(turn.train.tolist())
    scored = {*turn.test.tolist(), *turn.val.tolist()}
    for extents in shared:
        trained = [extent for extent in extents if extent[2] in taught]
        starts, ends, clips = np.array(trained, int).reshape(-1, 3).T
        for start, end, clip in extents:
            if clip in scored:
                overlapping = clips[(starts < end) & (ends > start)]
                if len(overlapping):
                    yield clip, int(overlapping[0])
