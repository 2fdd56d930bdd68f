import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from mfhodg.encoding import _svm
from mfhodg.encoding._svm import SvmParams, choose_weights, fit_dual, fit_primal
from mfhodg.encoding._weights import _Validation
from mfhodg.errors import InputError


def problem(count=300, noise=1.5):
    rng, codes = np.random.default_rng(0), np.arange(count) % 3
    x = rng.normal(size=(3, 40))[codes] + rng.normal(0, noise, (count, 40))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    return np.float32(x), np.where(codes[:, None] == np.arange(3), 1.0, -1.0)


def with_ones(x):
    return np.column_stack([x, np.ones(len(x))])


def test_the_dual_equals_scikit_learn_on_the_vectors():
    x, targets = problem()
    dual, biases = fit_dual(x @ x.T, targets, SvmParams(1.0))
    wanted = [SVC(kernel="linear", tol=1e-4).fit(x, t).decision_function(x) for t in targets.T]
    np.testing.assert_allclose(x @ x.T @ dual + biases, np.transpose(wanted), atol=5e-3)
    dual, biases = fit_dual(x @ x.T, targets, SvmParams(2.0, "squares"))
    ridge = Ridge(1 / 4, fit_intercept=False).fit(with_ones(x), targets)
    np.testing.assert_allclose(x @ x.T @ dual + biases, ridge.predict(with_ones(x)), atol=1e-3)


def channels(count, width, classes, noises):
    """Unit vectors with a common part and a falling spectrum, as Fisher vectors have."""
    rng = np.random.default_rng(0)
    codes = np.arange(count) % classes
    xs = []
    for noise in noises:
        x = rng.normal(size=(classes, width))[codes] + noise * rng.normal(0.5, 1, (count, width))
        x *= np.arange(1, width + 1) ** -0.4
        xs.append(np.float32(x / np.linalg.norm(x, axis=1, keepdims=True)))
    return xs, np.where(codes[:, None] == np.arange(classes), 1.0, -1.0)


@pytest.mark.parametrize("loss", ["hinge", "squares"])
@pytest.mark.parametrize("c", [0.1, 100.0])
@pytest.mark.parametrize(
    ("count", "width", "classes"), [(12, 300, 2), (700, 15, 3), (700, 300, 10), (400, 150, 70)]
)
def test_from_disk_the_scores_are_those_of_the_gram_matrix(loss, c, count, width, classes):
    xs, targets = channels(count, width, classes, [3, 3, 5])
    targets = np.column_stack([targets, -np.ones(count)])  # a class without training clips
    weights = np.array([2.5, 0, 0.5])
    rows = np.flatnonzero(np.arange(count) % 11)
    gram = sum(w * x @ x[rows].T for w, x in zip(weights, xs, strict=True))
    dual, dual_biases = fit_dual(gram[rows], targets[rows], SvmParams(c, loss))
    matrices, biases = fit_primal(xs, weights, rows, targets[rows], SvmParams(c, loss))
    scores = np.hstack(xs) @ np.vstack(matrices) + biases
    np.testing.assert_allclose(scores, gram @ dual + dual_biases, atol=0.02)


@pytest.mark.parametrize("loss", ["hinge", "squares"])
def test_equal_vectors_give_the_commoner_class(loss):
    x = np.full((30, 4), 0.5, np.float32)
    targets = np.where(np.arange(30)[:, None] < 20, [1.0, -1.0], [-1.0, 1.0])
    matrices, biases = fit_primal([x], np.ones(1), np.arange(30), targets, SvmParams(5, loss))
    wanted = 1 if loss == "hinge" else 1 / 3
    np.testing.assert_allclose(x[0] @ matrices[0] + biases, [wanted, -wanted], atol=0.01)


@pytest.mark.parametrize("loss", ["hinge", "squares"])
def test_an_unconverged_svm_is_an_error(loss, monkeypatch):
    monkeypatch.setattr(_svm, "MAX_PASSES", 2)
    xs, targets = channels(700, 300, 10, [3])
    with pytest.raises(InputError, match="did not converge"):
        fit_primal(xs, np.ones(1), np.arange(700), targets, SvmParams(100, loss))


@pytest.mark.parametrize(
    "setting", [{"c": 0}, {"c": float("nan")}, {"loss": "log"}, {"max_gram_clips": -1}]
)
def test_bad_parameters_are_named(setting):
    with pytest.raises(InputError, match=f"svm.{next(iter(setting))}"):
        SvmParams(**setting)


def weights_of(xs, targets):
    folds = np.arange(len(targets)) // targets.shape[1] % 5
    return choose_weights([x @ x.T for x in xs], targets, folds, SvmParams(5.0, "squares"))


def test_a_channel_of_noise_loses_its_weight():
    x, targets = problem(60)
    noise = np.random.default_rng(1).normal(0, 0.2, (60, 20))
    assert weights_of([x, noise], targets).tolist() == [2, 0]


def test_a_strong_channel_outweighs_four_weak_ones_and_alike_ones_are_all_kept():
    xs, targets = channels(200, 300, 10, [2.5, 12, 12, 12, 12])
    assert weights_of(xs, targets)[0] > 2.5
    xs, targets = channels(200, 300, 10, [5, 5, 5, 5])
    assert weights_of(xs, targets).min() > 1 / 3
    assert weights_of([xs[0], xs[0]], targets).tolist() == [1, 1]


def test_one_example_a_class_leaves_the_weights_equal():
    xs, targets = channels(10, 50, 10, [1, 30])
    grams = [x @ x.T for x in xs]
    for folds in (np.arange(10) % 5, np.zeros(10, int)):
        assert choose_weights(grams, targets, folds, SvmParams()).tolist() == [1, 1]


def test_the_held_out_loss_and_its_slopes_equal_those_of_a_fit_for_each_fold():
    xs, targets = channels(60, 40, 4, [2, 4])
    grams = np.array([x @ x.T for x in xs], np.float64)
    folds = np.arange(60) % 5
    wanted = (targets > 0) * 61 / 62 + 1 / 62 / 4

    def loss(weights):
        gram = np.tensordot(weights, grams, 1)
        scores = np.empty(targets.shape)
        for held in folds == np.arange(5)[:, None]:
            dual, biases = fit_dual(gram[~held][:, ~held], targets[~held], SvmParams(5, "squares"))
            scores[held] = gram[held][:, ~held] @ dual + biases
        return minimize_scalar(lambda s: -np.vdot(wanted, log_softmax(s * scores, axis=1))).fun

    weights = np.array([0.7, 1.3])
    trial = _Validation(grams, targets, folds, ridge=0.1).trial(weights)
    slopes = [(loss(weights + step) - loss(weights - step)) / 2e-4 for step in 1e-4 * np.eye(2)]
    assert trial.loss == pytest.approx(loss(weights), rel=1e-4)
    np.testing.assert_allclose(trial.slopes, slopes, rtol=0.02)
