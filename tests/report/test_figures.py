import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, balanced_accuracy_score

from mfhodg.evaluation import _figures, _intervals
from tests.report.made_up import noisy, scores_of

CLASSES = ["a", "b", "c"]


def scikit_learns_map(scores):
    labels = scores["label"]
    aps = [average_precision_score(labels == c, scores[f"score:{c}"]) for c in set(labels)]
    return 100 * np.mean(aps)


@pytest.mark.parametrize("seed", range(12))
def test_meaningless_scores_do_no_better_than_chance_in_any_folds(seed):
    rng = np.random.default_rng(seed)
    classes = [f"c{index}" for index in range(rng.integers(2, 9))]
    clips = int(rng.integers(2 * len(classes), 70))
    labels = np.array([*classes, *rng.choice(classes, clips - len(classes))])
    groups = [np.arange(clips), rng.integers(rng.integers(2, 12), size=clips), labels][seed % 3]
    groups = pd.factorize(groups)[0]
    folds = groups % [2, 5, 30, clips][seed % 4] + 1
    about = {"fold": folds, "group": groups.astype(str)}
    found = {"map": [], "accuracy": []}
    for _ in range(40):
        values = rng.normal(size=(clips, len(classes))).round(seed % 2 * 6)  # half have ties
        scores = scores_of(labels, values, classes, **about)
        found["map"].append(_figures.mean_ap(scores))
        found["accuracy"].append(_figures.accuracy(scores))
    for name, chance in _figures.chance_levels(scores).items():
        assert np.mean(found[name]) < chance + 3.5 * np.std(found[name]) / np.sqrt(40)
    assert found["map"][-1] == pytest.approx(_figures.mean_ap(scores.assign(fold=1)))


def test_folds_of_one_class_each_give_no_perfect_map():
    labels = np.repeat(["a", "b"], 6)
    wrong = np.stack([labels == "b", labels == "a"], axis=1) * 1.0
    scores = scores_of(labels, wrong, ["a", "b"], fold=np.repeat([1, 2, 3, 4], 3), group=labels)
    assert _figures.accuracy(scores) == 0
    assert _figures.mean_ap(scores) == 50
    assert _figures.by_subject(scores)["map"].tolist() == [50, 50]
    assert _figures.class_aps(scores)["fold"].tolist() == [_figures.ALL_FOLDS] * 2


def test_folds_are_pooled_and_seeds_and_splits_averaged():
    trials = [
        noisy(CLASSES, clips, skill=1, folds=4, rng=clips + seed, seed=seed, split=split)
        for seed in (0, 1)
        for split, clips in (("1", 31), ("2", 80))
    ]
    scores = pd.concat(trials)
    maps = [scikit_learns_map(trial) for trial in trials]
    predicted = [np.array(CLASSES)[t.filter(like="score:").to_numpy().argmax(1)] for t in trials]
    pairs = [(t["label"], own) for t, own in zip(trials, predicted, strict=True)]
    assert _figures.mean_ap(scores) == pytest.approx(np.mean(maps))
    assert _intervals.estimate(scores, "map").deviation == pytest.approx(np.std(maps, ddof=1))
    assert _figures.accuracy(scores) == pytest.approx(
        np.mean([100 * (a == b).mean() for a, b in pairs])
    )
    balanced = [100 * balanced_accuracy_score(*pair) for pair in pairs]
    assert _figures.per_trial(scores, "class_accuracy") == pytest.approx(balanced)


def test_an_untested_class_is_left_out_and_a_lone_class_has_no_map():
    scores = noisy(CLASSES, 30, skill=1)
    two = scores[scores["label"] != "c"]
    assert _figures.mean_ap(two) == pytest.approx(scikit_learns_map(two))
    lone = _intervals.estimate(scores[scores["label"] == "a"], "map")
    assert np.isnan([lone.value, lone.low, lone.high]).all()


@pytest.mark.parametrize("score", [0.0, np.nan])
def test_a_tie_is_never_right(score):
    scores = scores_of(["a"] * 9 + ["b"], np.full((10, 2), score), ["a", "b"])
    assert _figures.accuracy(scores) == 0
    assert _figures.mean_ap(scores) == pytest.approx(50)


def test_the_subjects_maps_average_to_the_whole():
    scores = noisy(CLASSES, 60, skill=1, subjects=20)
    subjects = _figures.by_subject(scores)
    assert subjects["map"].mean() == pytest.approx(_figures.mean_ap(scores))
    assert subjects["clips"].tolist() == [3] * 20


def test_the_interval_resamples_whole_subjects_if_there_are_enough():
    labels = np.tile(["a", "b"], 200)
    subjects = np.repeat(range(8), 50)
    says_a = (labels == "a") ^ (subjects == 0)  # one subject is always wrong
    values = np.stack([says_a, ~says_a], axis=1) * 1.0
    scores = scores_of(labels, values, ["a", "b"], group=subjects.astype(str))
    by_subject = _intervals.estimate(scores, "accuracy")
    by_clip = _intervals.estimate(scores.assign(group=""), "accuracy")
    assert np.mean(by_subject.draws > 99.999) == pytest.approx((7 / 8) ** 8, abs=0.03)
    assert by_subject.low < 65 and 83 < by_clip.low < 85
    assert _intervals.resampled(scores) == "subjects"
    assert _intervals.resampled(scores[subjects < 7]) == "clips"


def test_a_few_right_clips_leave_doubt_however_many_seeds_repeat_them():
    scores = pd.concat([noisy(CLASSES, 19, skill=50, seed=seed) for seed in range(5)])
    wanted = 100 * binomtest(19, 19).proportion_ci(method="wilson").low
    for measure in ("map", "accuracy"):
        assert _intervals.estimate(scores, measure).low == pytest.approx(wanted, abs=0.01)


def test_the_intervals_hold_the_true_difference_as_often_as_they_say(monkeypatch):
    monkeypatch.setattr(_intervals, "MAX_DRAWS", 400)
    held = []
    for seed in range(100):
        equals = [noisy(CLASSES, 96, skill=1, subjects=8, rng=2 * seed + k) for k in (0, 1)]
        gain = _intervals.difference(*(_intervals.estimate(own, "map") for own in equals))
        held.append(gain.low <= 0 <= gain.high)
    assert 0.9 <= np.mean(held) < 1


def test_the_draws_do_not_lift_a_low_map():
    scores = noisy([f"c{index}" for index in range(40)], 120, skill=0)
    found = _intervals.estimate(scores, "map")
    assert np.median(found.draws) == pytest.approx(found.value, abs=0.3)


def test_differences_are_paired_whatever_the_order_of_the_lines():
    scores = noisy(CLASSES, 60, skill=1)
    for measure in ("map", "accuracy"):
        both = (_intervals.estimate(own, measure) for own in (scores, scores[::-1]))
        gain = _intervals.difference(*both)
        assert [gain.low, gain.high] == pytest.approx([0, 0], abs=1e-9)


def test_a_large_run_takes_little_memory():
    scores = noisy([f"c{index}" for index in range(100)], 15_000, skill=4)
    tracemalloc.start()
    found = _intervals.estimate(scores, "map")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150e6
    assert found.low < found.value < found.high < found.low + 2
