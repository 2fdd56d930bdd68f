import numpy as np
import pytest
from sklearn.linear_model import Ridge as Reference

from mfhodg.pipeline._calibration import Ridge, Trials, softmax


def clouds(count, noise, rng, classes=8):
    """Vectors around one direction for each class, the same on every call."""
    codes = np.tile(np.arange(classes), count)
    centres = np.random.default_rng(0).standard_normal((classes + 8, 200))
    return centres[codes] + noise * rng.standard_normal((len(codes), 200)), codes


def fitted(vectors, codes, folds):
    ridge = Ridge(vectors @ vectors.T, np.eye(codes.max() + 1)[codes], penalty=0.05)
    trials = Trials.of(codes, folds, ridge.by_group)
    return trials, lambda new: new @ vectors.T @ ridge.coefficients + ridge.biases


def test_leaving_a_group_out_equals_fitting_without_it():
    vectors, codes = clouds(3, 1.0, np.random.default_rng(1))
    targets = np.eye(8)[codes]
    groups = np.arange(len(codes)) % 5
    found = Ridge(vectors @ vectors.T, targets, penalty=0.1).by_group(groups)
    for group in range(5):
        kept = groups != group
        reference = Reference(0.1 * vectors.var(axis=0).sum()).fit(vectors[kept], targets[kept])
        wanted = reference.predict(vectors[~kept]) - targets[kept].mean(axis=0)
        np.testing.assert_allclose(found[~kept], wanted, atol=1e-9)


@pytest.mark.parametrize("takes", [1, 2, 10])
def test_probabilities_match_accuracy_from_one_take_upwards(takes):
    rng = np.random.default_rng(2)
    vectors, codes = clouds(takes, 1.7, rng)
    trials, evidence = fitted(vectors, codes, np.arange(len(codes)) // 8 % 5)
    new, truth = clouds(50, 1.7, rng)
    shares = softmax(trials.sharpness() * evidence(new))
    assert abs(shares.max(axis=1).mean() - (shares.argmax(axis=1) == truth).mean()) < 0.15


def test_thresholds_part_new_takes_from_untaught_classes():
    rng = np.random.default_rng(3)
    vectors, codes = clouds(4, 1.0, rng)
    trials, evidence = fitted(vectors, codes, np.arange(len(codes)) // 8)
    new, truth = clouds(20, 1.0, rng, classes=16)
    accepted = (evidence(new) > trials.thresholds()).any(axis=1)
    assert accepted[truth < 8].mean() > 0.9
    assert accepted[truth >= 8].mean() < 0.1


def test_a_class_of_one_take_leaves_the_others_tried():
    vectors, codes = clouds(3, 1.0, np.random.default_rng(4))
    kept = (codes != 0) | (np.arange(len(codes)) == 0)
    trials, _ = fitted(vectors[kept], codes[kept], (np.arange(len(codes)) // 8)[kept])
    assert trials.tried.tolist() == (codes[kept] != 0).tolist()
    assert trials.thresholds()[0] < trials.thresholds()[1:].min()
