import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC, LinearSVC

from mfhodg.encoding._svm import SvmParams, choose_weights, fit_dual, fit_primal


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


@pytest.mark.parametrize("loss", ["hinge", "squares"])
def test_the_primal_equals_scikit_learn(loss):
    x, targets = problem()
    matrices, biases = fit_primal(
        np.hsplit(x, 2), np.ones(2), np.arange(len(x)), targets, SvmParams(1.0, loss)
    )
    if loss == "hinge":
        svm = LinearSVC(loss="hinge", tol=1e-6, max_iter=10**5, random_state=0)
        wanted = svm.fit(x, targets.argmax(axis=1)).decision_function(x)
    else:
        wanted = Ridge(1 / 2, fit_intercept=False).fit(with_ones(x), targets).predict(with_ones(x))
    np.testing.assert_allclose(x @ np.vstack(matrices) + biases, wanted, atol=0.05)


def test_a_channel_of_noise_loses_its_weight():
    x, targets = problem(60)
    noise = np.random.default_rng(1).normal(0, 0.2, (60, 20))
    weights = choose_weights(
        [x @ x.T, noise @ noise.T], targets, np.arange(60) % 5, SvmParams(5.0, "squares")
    )
    assert weights.tolist() == [2, 0]
