"""The task "robustness", and the changes that it makes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from mfhodg.benchmarks.tasks import _other_cameras
from mfhodg.benchmarks.tasks._other_cameras import Footage
from mfhodg.benchmarks.tasks._robustness import CHANGES, ROOM, SECOND_PERSON, SHUT_OUT
from tests.commands import benchmark, errors


def footage(*, depth=True, shape=(100, 200), frames=5):
    images = np.zeros((frames, *shape), np.uint16 if depth else np.uint8)
    images[:, 30:70, 40:60] = (2000 if depth else 100) + 8 * np.arange(frames)[:, None, None]
    return Footage(partial(iter, images), np.arange(frames + 1.0), 30.0, depth, 0)


def stacked(own):
    return np.array(list(own.images()))


@pytest.mark.parametrize("depth", [False, True])
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_keeps_the_length_and_is_the_same_each_time(name, depth):
    changed = CHANGES[name](footage(depth=depth, frames=6))
    images = stacked(changed)
    assert len(images) == len(changed.positions) - 1
    assert changed.positions[-1] / changed.fps == pytest.approx(6 / 30)
    np.testing.assert_array_equal(stacked(changed), images)


def test_double_rate_holds_only_blends():
    images = stacked(_other_cameras.double_rate(footage()))
    assert images[:4, 50, 50].tolist() == [2002, 2006, 2010, 2014]


@pytest.mark.parametrize("factor", [0.6, 1.3])
def test_a_person_of_another_size_is_at_that_distance(factor):
    image = stacked(_other_cameras.zoomed(footage(), factor))[0]
    assert image.shape == (100, 200)
    assert np.count_nonzero(image) == pytest.approx(800 * factor**2, rel=0.05)
    assert image.max() == pytest.approx(2016 / factor, rel=0.01)


def test_shake_reaches_a_hundredth_of_the_width():
    images = stacked(_other_cameras.shaken(footage(frames=60)))
    assert {np.flatnonzero(image.any(axis=0))[0] - 40 for image in images} == {-2, -1, 0, 1, 2}


def test_the_room_fills_the_holes_and_leaves_the_person():
    before = stacked(footage())
    after = stacked(_other_cameras.in_room(footage()))
    np.testing.assert_array_equal(after[before > 0], before[before > 0])
    assert (after == 0).mean() < 0.02 and (after[0] != after[1]).mean() > 0.8


@pytest.mark.parametrize("shape", [(100, 200), (200, 100)])
def test_a_second_person_leaves_the_short_side_alone(shape):
    both = stacked(_other_cameras.beside(footage(shape=shape), footage(frames=2)))
    assert len(both) == 5 and sorted(both.shape[1:]) == [100, 400]


def test_the_task_scores_unchanged_clips_as_classify_does(manifest, tmp_path):
    words = "--root", manifest, "--desc", "hof,hodg", "--set", "protocol.folds=2"
    benchmark("custom", tmp_path / "changed", *words, "--task", "robustness")
    benchmark("custom", tmp_path / "plain", *words, "--recipe", "tuned")
    table = pd.read_csv(tmp_path / "changed/robustness.csv")
    changes = table.groupby("desc")["change"].agg(list)
    assert changes["hodg"] == [*CHANGES, SECOND_PERSON, SHUT_OUT]
    assert changes["hof"] == [name for name in changes["hodg"] if name != ROOM]
    scores = pd.read_csv(tmp_path / "changed/scores.csv").set_index(["change", "desc", "clip"])
    numbers = scores.filter(like="score")
    plain = pd.read_csv(tmp_path / "plain/scores.csv").set_index(["desc", "clip"])
    unchanged = numbers.loc["unchanged"]
    np.testing.assert_allclose(unchanged, plain.loc[unchanged.index, numbers.columns], atol=1e-3)
    np.testing.assert_allclose(numbers.loc[SHUT_OUT], unchanged, atol=1e-3)
    assert not np.allclose(numbers.loc[SECOND_PERSON], unchanged, atol=0.05)


def test_events_are_refused(manifest, tmp_path):
    words = "--root", manifest, "--desc", "count-cnn", "--task", "robustness", "--out", tmp_path
    (line,) = errors("benchmark", "custom", *words)
    assert "not events or features" in line
