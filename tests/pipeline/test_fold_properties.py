"""Folds and the check for leaks, against a search of all pairs of clips."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from mfhodg import Clip, InputError
from mfhodg._channels import passes_of
from mfhodg._recipes import Recipe
from mfhodg.datasets._folds import assign_folds, folded
from mfhodg.datasets.clips import Dataset, Example
from mfhodg.evaluation._leaks import check_leaks
from mfhodg.evaluation._splits import Turn, training_plan, turns_of
from mfhodg.pipeline.reading._inputs import Inputs
from mfhodg.runtime._cache import Cache
from mfhodg.runtime._runner import Runner

CONTENTS = 6
FRAMES = 60
seeds = pytest.mark.parametrize("seed", range(25))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each content under two names. They are of one size, and differ only in their last pixel."""
    folder = tmp_path_factory.mktemp("copies")
    for content, name in product(range(CONTENTS), "ab"):
        depth = np.full((FRAMES, 48, 48), 1000, np.uint16)
        depth[-1, -1, -1] += content
        np.save(folder / f"{content}{name}.npy", depth)
    return folder


def dataset_of(rng, folder):
    groups = rng.choice([0, 3, 12])
    examples = []
    for number in range(rng.integers(4, 16)):
        path = folder / f"{rng.integers(CONTENTS)}{rng.choice(['a', 'b'])}.npy"
        start = 10 * int(rng.integers(5))
        clip = Clip(depth=path, start_frame=start, end_frame=start + int(rng.choice([9, 10, 11])))
        clip = clip.whole() if rng.random() < 0.1 else clip
        group = f"p{rng.integers(groups)}" if groups else ""
        examples.append(Example(str(number), clip, f"c{number % 2}", group))
    return Dataset("data", "", examples, official=False)


def belong_together(first, second):
    clips = first.clip, second.clip
    starts = [clip.start_frame for clip in clips]
    ends = [clip.end_frame or FRAMES for clip in clips]
    overlap = len({clip.depth.name[0] for clip in clips}) == 1 and max(starts) < min(ends)
    return overlap or first.group == second.group != ""


def placements_of(dataset):
    clips = [example.clip for example in dataset.examples]
    return Inputs(clips, passes_of(["hodg"], Recipe()), Runner(Cache(), 1)).placements


@seeds
def test_folds_part_nothing_that_belongs_together_and_test_each_clip_once(folder, seed):
    rng = np.random.default_rng(seed)
    dataset = folded(dataset_of(rng, folder), rng.choice([0, 2, 5]))
    for first, second in combinations(dataset.examples, 2):
        assert first.fold == second.fold or not belong_together(first, second)
    turns = turns_of(dataset)
    everything = list(range(len(dataset.examples)))
    assert sorted(np.concatenate([turn.test for turn in turns])) == everything
    assert all(sorted([*turn.train, *turn.test]) == everything for turn in turns)
    assert check_leaks(dataset, turns, placements_of(dataset)) == []


@seeds
def test_a_split_is_refused_exactly_if_it_leaks(folder, seed):
    rng = np.random.default_rng(seed)
    dataset = dataset_of(rng, folder)
    examples = dataset.examples
    placements = placements_of(dataset)
    for _ in range(10):
        train, test, val, _ = np.split(rng.permutation(len(examples)), [2, 3, 4])
        pairs = product(train, [*test, *val])
        leaks = any(belong_together(examples[a], examples[b]) for a, b in pairs)
        turns = [Turn(train, test, val)]
        assert bool(check_leaks(replace(dataset, official=True), turns, placements)) == leaks
        if leaks:
            with pytest.raises(InputError):
                check_leaks(dataset, turns, placements)


@seeds
def test_training_folds_never_touch_a_held_out_clip(folder, seed):
    rng = np.random.default_rng(seed)
    dataset = dataset_of(rng, folder)
    sides = ["train", "train", *rng.choice(["train", "train", "val", "test", ""], 16)]
    examples = [replace(e, sides=(side,)) for e, side in zip(dataset.examples, sides, strict=False)]
    plan = training_plan(replace(dataset, examples=examples, splits=("split",)), 3)
    for turn in (*plan.folds, plan.final):
        assert {sides[clip] for clip in turn.train} == {"train"}
    assert all(sides[clip] == "train" for turn in plan.folds for clip in turn.test)


@seeds
def test_without_groups_each_class_is_spread_evenly(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(rng.integers(2, 6), size=rng.integers(10, 80))
    count = int(rng.integers(2, 10))
    folds = np.array(assign_folds(labels.tolist(), None, count))
    for label in set(labels):
        assert np.ptp(np.bincount(folds[labels == label], minlength=count)) <= 1
