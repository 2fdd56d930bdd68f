"""Labelled clips, seen as stretches of untrimmed recordings."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from mfhodg._channels import Pass
from mfhodg.datasets._identity import identity
from mfhodg.datasets.clips import BACKGROUND, Dataset, Example
from mfhodg.pipeline.reading._clock import Span
from mfhodg.pipeline.reading._placement import Placement
from mfhodg.temporal._sweep import Ruler

# The shortest gap that is worth a clip, in each unit that bounds come in.
MIN_GAPS = {"frame": 8, "s": 0.25, "us": 250_000}


def by_recording(examples: Sequence[Example]) -> list[list[int]]:
    """The indices of the examples that are cut from each recording."""
    members: dict[Hashable, list[int]] = {}
    for index, example in enumerate(examples):
        name = tuple((s, identity(source)) for s, source in example.clip.sources.items())
        members.setdefault(name, []).append(index)
    return list(members.values())


def with_gaps(dataset: Dataset) -> Dataset:
    """With the unlabelled stretches before and between its clips as examples of background."""
    gaps = []
    for members in by_recording(dataset.examples):
        gaps += _gaps([dataset.examples[index] for index in members])
    return replace(dataset, examples=[*dataset.examples, *gaps])


def _gaps(examples: list[Example]) -> list[Example]:
    for unit in MIN_GAPS:
        starts = [getattr(example.clip, f"start_{unit}") or 0 for example in examples]
        ends = [getattr(example.clip, f"end_{unit}") for example in examples]
        if all(start or end for start, end in zip(starts, ends, strict=True)):
            break
    else:
        return []
    gaps = []
    # The clock of an event file need not start at 0.
    reached = min(starts) if unit == "us" else 0
    for k in np.argsort(starts, kind="stable"):
        example = examples[k]
        if starts[k] - reached >= MIN_GAPS[unit]:
            clip = replace(
                example.clip.whole(), **{f"start_{unit}": reached, f"end_{unit}": starts[k]}
            )
            gaps.append(
                replace(example, name=f"before {example.name}", clip=clip, label=BACKGROUND)
            )
        reached = max(reached, np.inf if ends[k] is None else ends[k])
    return gaps


def frames_of(placement: Placement, passes: Sequence[Pass]) -> Span:
    """A clip in the frames that the timeline of its whole recording counts."""
    if placement.clock:
        return placement.spans[placement.clock.base]
    first_us = placement.streams["events"].span_us[0]
    frame_us = 1e6 / Ruler(placement, passes).fps
    start_us, end_us = placement.spans["events"]
    return round((start_us - first_us) / frame_us), round((end_us - first_us) / frame_us)


def true_labels(stretches: Sequence[tuple[Span, str]], frames: int) -> np.ndarray:
    """Each frame's label in one recording, from its labelled stretches."""
    labels = np.full(frames, BACKGROUND, object)
    for (start, end), label in sorted(stretches):
        labels[start:end] = label
    return labels.astype(str)
