"""Whatever stretches are asked for, each gets the descriptors whose middle it holds."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mfhodg._channels import passes_of
from mfhodg._recipes import recipe_of
from mfhodg.datasets.demo._footage import film
from mfhodg.pipeline._describe import Stretch, describe
from mfhodg.pipeline.reading._clock import Pace
from mfhodg.pipeline.reading._reel import reel_of

FRAMES = 60
seeds = pytest.mark.parametrize("seed", range(8))


@pytest.fixture(scope="module")
def depth():
    return np.stack([image for _, image in film([(2, FRAMES)], np.random.default_rng(0))])


def setting(rng, depth):
    """A reel, with gaps or without, and a pass whose volumes have any length and stride."""
    cell = int(rng.integers(2, 6))
    settings = {
        "volume.cell_frames": cell,
        "volume.stride_frames": rng.choice([n for n in range(1, 6) if cell % n == 0]),
        "volume.sampling": "all",
    }
    (reading,) = passes_of(["hodg"], recipe_of("paper", settings))
    steps = rng.choice([1, 1, 1, rng.choice([1, 3])], FRAMES)
    positions = np.append(0.0, steps.cumsum())
    pace = Pace(positions / 30, positions, 30.0)
    return replace(reel_of(depth, depth=True), pace=pace), reading


def described(reel, reading, stretches):
    """For each stretch, a line for each descriptor: x, y, tick and values."""
    lines = defaultdict(list)
    ended = []
    for number, batch in describe(reel, reading, stretches):
        assert number not in ended
        if batch:
            lines[number] += np.hstack([batch.points, batch.values["hodg"]]).tolist()
        else:
            ended.append(number)
    assert sorted(ended) == list(range(len(stretches)))
    return [np.array(lines[number]) for number in range(len(stretches))]


@seeds
def test_stretches_that_tile_a_recording_share_out_its_descriptors(depth, seed):
    rng = np.random.default_rng(seed)
    reel, reading = setting(rng, depth)
    ticks = int(reel.pace.positions[-1])
    cuts = [0, *sorted(rng.choice(np.arange(1, ticks), 4, replace=False).tolist()), ticks]
    (whole,) = described(reel, reading, [Stretch(0, ticks)])
    parts = described(reel, reading, [Stretch(*pair) for pair in pairwise(cuts)])
    np.testing.assert_allclose(np.vstack([part for part in parts if len(part)]), whole, atol=1e-5)


@seeds
def test_a_stretch_is_the_same_among_any_others(depth, seed):
    rng = np.random.default_rng(seed)
    reel, reading = setting(rng, depth)
    starts = rng.integers(0, FRAMES - 1, 5).tolist()
    stretches = [Stretch(start, int(rng.integers(start + 1, FRAMES + 1))) for start in starts]
    for stretch, found in zip(stretches, described(reel, reading, stretches), strict=True):
        np.testing.assert_array_equal(found, described(reel, reading, [stretch])[0])


@seeds
def test_no_picture_from_the_stop_on_has_a_say(depth, seed):
    rng = np.random.default_rng(seed)
    reel, reading = setting(rng, depth)
    frame = int(rng.integers(25, FRAMES))
    stop = int(reel.pace.positions[frame])
    stretches = [Stretch(int(rng.integers(5)), stop, stop)]
    spoilt = np.concatenate([depth[:frame], depth[frame:, ::-1]])
    (found,) = described(reel, reading, stretches)
    (other,) = described(replace(reel, source=spoilt), reading, stretches)
    assert len(found)
    np.testing.assert_array_equal(found, other)
