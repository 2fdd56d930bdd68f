"""Add copies of the training clips to a run, each to the training sets that hold its original."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mfhodg._channels import Pass
from mfhodg.pipeline._encoders import Training
from mfhodg.pipeline.cameras._copies import copies_of
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.pipeline.reading._placement import Placement


def with_copies(
    inputs: Inputs, passes: Sequence[Pass], trainings: Sequence[Training]
) -> tuple[Inputs, Sequence[Training]]:
    """The copies come after all other clips. A run with any large training set gets none, so
    that its folds are trained as its final model is."""
    view = inputs.recipe.view
    if max(len(training.clips) for training in trainings) > view.max_copied_clips:
        return inputs, trainings
    placements = list(inputs.placements)
    originals = {}
    for clip in np.unique(np.concatenate([training.clips for training in trainings])).tolist():
        placement = placements[clip]
        if any(placement.is_copied_for(reading) for reading in passes):
            for copy in copies_of(_seed(placement), view.copies):
                originals[len(placements)] = clip
                placements.append(replace(placement, copy=copy))
    return inputs.with_only(placements), [_given(one, originals) for one in trainings]


def _given(training: Training, originals: dict[int, int]) -> Training:
    own = set(training.clips.tolist())
    return replace(training, copies={k: clip for k, clip in originals.items() if clip in own})


def _seed(placement: Placement) -> int:
    """Of the clip alone: its folder, its place in a list and the other clips have no say."""
    stream = min(placement.streams.keys() & {"rgb", "depth"})
    probed = placement.streams[stream]
    name = probed.fingerprint
    if not isinstance(probed.source, np.ndarray):
        name = os.path.splitext(os.path.basename(str(probed.source)))[0]
    start, end = placement.spans[stream]
    return zlib.crc32(os.fsencode(f"{name} {start} {end}"))
