from itertools import product

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from mfhodg.evaluation._metrics import BACKGROUND, average_precision, segmentation_scores
from mfhodg.temporal._timeline import best_path


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_equals_scikit_learn_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores, positive, weights = rng.integers(0, 9, 50), rng.random(50) < 0.3, rng.integers(0, 3, 50)
    wanted = 100 * average_precision_score(positive, scores, sample_weight=weights)
    assert average_precision(scores, positive, weights) == pytest.approx(wanted)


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
