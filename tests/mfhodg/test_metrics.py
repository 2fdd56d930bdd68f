from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from mfhodg.datasets.clips import BACKGROUND
from mfhodg.evaluation._metrics import (
    average_precision,
    chance_precision,
    edit_distance,
    segmentation_scores,
)
from mfhodg.temporal._smoothing import best_path


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_equals_scikit_learn_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, 9, 50)
    positive = rng.random(50) < 0.3
    weights = rng.integers(0, 3, (50, 4)).astype(np.float32)
    wanted = [100 * average_precision_score(positive, scores, sample_weight=w) for w in weights.T]
    assert average_precision(scores, positive, weights) == pytest.approx(wanted)


def test_there_is_no_precision_without_positives_or_negatives():
    scores = np.array([2.0, 1.0])
    weights = np.array([[1.0, 0.0, 1.0], [0.0, 1.0, 1.0]])
    found = average_precision(scores, np.array([True, False]), weights)
    np.testing.assert_equal(found, [np.nan, np.nan, 100])
    for positive in (np.zeros(2, bool), np.ones(2, bool)):
        assert np.isnan(average_precision(scores, positive, weights)).all()


@pytest.mark.parametrize("score", [0.0, np.nan, np.inf])
def test_equal_scores_give_the_class_its_share_though_it_comes_first(score):
    found = average_precision(np.full(10, score), np.arange(10) < 2, np.ones((10, 1)))
    assert found == pytest.approx([20])


@pytest.mark.parametrize(("positives", "clips"), [(1, 2), (1, 5), (2, 5), (4, 6)])
def test_chance_is_the_mean_over_all_orders(positives, clips):
    orders = set(permutations(np.arange(clips) < positives))
    wanted = 100 * np.mean([average_precision_score(order, range(clips)) for order in orders])
    assert chance_precision(positives, clips) == pytest.approx(wanted)


def test_edit_distance_equals_its_definition():
    @cache
    def naive(found, true):
        if not found or not true:
            return len(found) + len(true)
        replaced = naive(found[1:], true[1:]) + (found[0] != true[0])
        return min(replaced, naive(found[1:], true) + 1, naive(found, true[1:]) + 1)

    rng = np.random.default_rng(0)
    for _ in range(200):
        found, true = (tuple(rng.choice(["a", "bb", "c"], rng.integers(8))) for _ in range(2))
        assert edit_distance(found, true) == naive(found, true)


def test_segmentation_scores_of_a_worked_example():
    found, true = (
        np.array([BACKGROUND if c == "." else c for c in text])
        for text in ("..aaaa.abbcccccccccc", "..aaaaaabbbbbbbb....")
    )
    # Found: a (IoU 4/6), a again (already taken), b (2/8) and c; true: a and b.
    wanted = {"accuracy": 45, "edit": 50, "f1@10": 200 / 3, "f1@25": 200 / 3, "f1@50": 100 / 3}
    assert segmentation_scores([(found, true)]) == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(5))
def test_the_smoothed_path_is_the_best_of_all_paths(seed):
    gains = np.random.default_rng(seed).normal(size=(6, 3))

    def total(path):
        return gains[range(6), path].sum() - 0.7 * np.count_nonzero(np.diff(path))

    assert tuple(best_path(gains, 0.7)) == max(product(range(3), repeat=6), key=total)
