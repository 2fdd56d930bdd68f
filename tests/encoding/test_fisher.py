import pickle

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from mfhodg import FisherEncoder, InputError
from mfhodg.encoding._mixture import em_step, fit_mixture
from mfhodg.encoding._vocabulary import FisherParams, Tally, Vocabulary


def blobs(count, seed=0):
    """Overlapping clusters, so that posteriors are soft."""
    centres, rng = np.random.default_rng(9).normal(0, 1, (6, 10)), np.random.default_rng(seed)
    return np.float32(5 + centres[rng.integers(0, 6, count)] + rng.normal(0, 0.8, (count, 10)))


def posteriors(mixture, values):
    densities = norm.logpdf(values[:, None], mixture.means, np.sqrt(mixture.variances)).sum(axis=2)
    return softmax(densities + np.log(mixture.weights), axis=1)


@pytest.mark.parametrize("order", [1, 2])
def test_fisher_vector_equals_the_formula(order):
    encoder, values = FisherEncoder(7, order).fit([blobs(2000)]), blobs(700, 1)
    mixture = encoder.vocabulary_.mixture
    z = (values[:, None] - mixture.means) / np.sqrt(mixture.variances)
    shares = (posteriors(mixture, values) / np.sqrt(mixture.weights) / len(values))[..., None]
    raw = np.ravel([(shares * z).sum(axis=0), (shares * (z**2 - 1)).sum(axis=0) / 2**0.5][:order])
    found = encoder.transform([values])[0]
    np.testing.assert_allclose(found * np.abs(found), raw / np.abs(raw).sum(), atol=1e-6)


@pytest.mark.parametrize("order", [1, 2])
def test_fisher_vector_equals_vlfeat(order):
    vlfeat = pytest.importorskip("cyvlfeat.fisher")
    encoder, values = FisherEncoder(7, order).fit([blobs(2000)]), blobs(700, 1)
    mixture = encoder.vocabulary_.mixture
    parts = (np.float32(a) for a in (mixture.means, mixture.variances, mixture.weights))
    theirs = vlfeat.fisher(values, *parts, improved=True)[: 70 * order]
    found = encoder.transform([values])[0]
    np.testing.assert_allclose(found, theirs / np.linalg.norm(theirs), atol=1e-3)


def test_em_step_equals_the_formula():
    values = blobs(1500)
    start = fit_mixture(values, 5, 1, seed=0)
    shares = posteriors(start, values)
    found = em_step(start, values, 1e-6)
    mass = shares.sum(axis=0)[:, None]
    means = shares.T @ values / mass
    np.testing.assert_allclose(found.weights, mass[:, 0] / 1500, atol=1e-5)
    np.testing.assert_allclose(found.means, means, atol=1e-4)
    np.testing.assert_allclose(found.variances, shares.T @ values**2 / mass - means**2, atol=1e-4)


def test_em_equals_vlfeat_from_the_same_start():
    vlfeat = pytest.importorskip(
        "cyvlfeat.gmm.cygmm"  # its wrapper fails on initial arrays
    )
    values = blobs(3000)
    ours = fit_mixture(values, 6, 2, seed=0)
    start = {"init_means": ours.means, "init_covars": ours.variances, "init_priors": ours.weights}
    start = {name: np.float32(array) for name, array in start.items()}
    theirs = vlfeat.cy_gmm(values, 6, 3, b"custom", 1, 0, **start)
    for _ in range(3):
        ours = em_step(ours, values, 1e-6)
    for found, wanted in zip((ours.means, ours.variances, ours.weights), theirs, strict=False):
        np.testing.assert_allclose(found, wanted, atol=5e-3)  # VLFeat drops small posteriors


def test_statistics_add_up_and_each_descriptor_has_its_share():
    params = FisherParams(5, order=2, root=True, pca=6, whiten=0.5)
    vocabulary, values = Vocabulary.fit(blobs(1000), params, 0), blobs(5000, 1)

    def gradient(*parts):
        tally = Tally([vocabulary])
        for part in parts:
            tally.add(part)
        return tally.gradients()[0]

    whole, direction = gradient(values), np.random.default_rng(0).normal(size=60)
    np.testing.assert_array_equal(gradient(*np.array_split(values, 7)), whole)
    np.testing.assert_allclose(gradient(values[:900]) + gradient(values[900:]), whole, atol=0.1)
    assert vocabulary.shares(values, direction).sum() == pytest.approx(whole @ direction, rel=0.01)


def test_the_encoder_works_in_a_pipeline_on_any_descriptors():
    samples, labels = [blobs(60 + k, k) + k % 2 * 0.6 for k in range(30)], np.arange(30) % 2
    pipeline = clone(make_pipeline(FisherEncoder(4), LinearSVC())).fit(samples[:20], labels[:20])
    assert pipeline.score(samples[20:], labels[20:]) == 1
    assert not pipeline[0].transform([np.empty((0, 10))]).any()
    with pytest.raises(InputError, match="fitted on 10 dimensions, not 3"):
        pipeline.predict([np.ones((5, 3))])


@pytest.mark.parametrize("values", [blobs(9), np.ones((500, 10)), np.zeros((500, 10))])
def test_few_or_equal_descriptors_give_finite_vectors(values):
    found = FisherEncoder(16, 2, pca=4, whiten=0.5).fit([values]).transform([values, blobs(5)])
    assert found.shape == (2, 128) and np.isfinite(found).all()


def uneven(count, width, seed):
    """Signed descriptors whose dimensions differ a thousandfold in scale."""
    scales = np.geomspace(0.01, 10, width)
    return np.float32(np.random.default_rng(seed).standard_t(5, (count, width)) * scales)


@pytest.mark.parametrize(
    ("width", "params"),
    [
        (1, FisherParams(1, order=2)),
        (3, FisherParams(200, order=2, root=True)),
        (17, FisherParams(130)),
        (108, FisherParams(256, iterations=3)),
        (108, FisherParams(64, order=2, root=True, pca=48, whiten=0.5)),
        (9, FisherParams(129, order=2, pca=20, whiten=1.0)),
        (40, FisherParams(70, pca=5)),
    ],
)
def test_statistics_equal_the_formula_however_descriptors_arrive(width, params):
    vocabulary = Vocabulary.fit(uneven(3000, width, 0), params, 0)
    values = uneven(203, width, 1)
    values[:3] *= np.float32([[0], [5], [30]])
    x = np.float64(np.sign(values) * np.abs(values) ** 0.5 if params.root else values)
    x = x @ vocabulary.projection if params.pca else x
    shares = posteriors(vocabulary.mixture, x)
    x -= vocabulary.mixture.centre
    whole = vocabulary.accumulate(values, vocabulary.empty())
    np.testing.assert_allclose(whole.mass, shares.sum(axis=0), atol=2e-3)
    for power in range(1, params.order + 1):
        error = np.abs(whole.moment(power) - shares.T @ x**power)
        assert (error < 1e-3 * (shares.T @ np.abs(x) ** power + x.std(axis=0) ** power)).all()
    tally = Tally([pickle.loads(pickle.dumps(vocabulary))])
    for part in np.split(values, [0, 1, 2, 15, 15, 64, 150]):
        tally.add(part)
        tally.gradients()
    np.testing.assert_array_equal(tally.gradients()[0], vocabulary.gradient(whole))


@pytest.mark.parametrize(
    "setting",
    [
        {"order": 3},
        {"whiten": 1e6},
        {"whiten": float("nan")},
        {"components": 2.5},
        {"components": 10**9},
        {"pca": -1},
        {"iterations": 0},
        {"samples": "many"},
        {"root": "no"},
    ],
)
def test_bad_parameters_are_named(setting):
    with pytest.raises(InputError, match=f"fisher.{next(iter(setting))}"):
        FisherEncoder(**setting).fit([blobs(100)])


@pytest.mark.parametrize("name", ["weights", "means", "variances", "projection"])
def test_stored_arrays_that_do_not_fit_together_are_refused(name):
    params = FisherParams(4, pca=3)
    arrays = Vocabulary.fit(blobs(100), params, 0).to_arrays()
    arrays[name] = arrays[name][..., :2]
    with pytest.raises(InputError, match="do not fit"):
        Vocabulary.from_arrays(params, arrays)
