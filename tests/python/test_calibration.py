import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import lusi
from lusi import LusiCalibratedClassifier, LusiCalibrator

GRID = np.linspace(-5, 5, 2001)


def sample(n, truth=lambda s: expit(2 * s), seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.standard_normal(n)
    return scores, (rng.random(n) < truth(scores)).astype(int)


def distance(model, truth):
    scores = np.random.default_rng(1).standard_normal(20_000)
    return np.sqrt(np.mean((model.predict(scores) - truth(scores)) ** 2))


@pytest.mark.parametrize(
    "truth",
    [lambda s: expit(2 * s), lambda s: 0.2 + 0.5 * expit(6 * s), lambda s: expit(s**3 - 1)],
)
def test_learns_a_known_curve_better_than_isotonic_regression(truth):
    data = sample(20_000, truth)
    isotonic = IsotonicRegression(out_of_bounds="clip").fit(*data)
    assert distance(LusiCalibrator().fit(*data), truth) < min(0.015, distance(isotonic, truth))


def test_is_monotone_unless_told_otherwise_and_constant_outside():
    def bump(s):
        return 0.9 * np.exp(-s * s)

    scores, y = sample(5000, bump)
    model = LusiCalibrator().fit(scores, y)
    assert np.all(np.diff(model.predict(GRID)) >= 0)
    np.testing.assert_array_equal(
        model.predict([-1e308, 1e308]), model.predict([scores.min(), scores.max()])
    )
    assert model.predict(scores).mean() == pytest.approx(y.mean(), abs=1e-3)
    assert distance(LusiCalibrator(monotone=False).fit(scores, y), bump) < 0.03


@pytest.mark.parametrize(
    ("scores", "y"),
    [
        ([0.5], [1]),
        ([1, 2], [0, 1]),
        ([1, 2, 3], [0, 0, 0]),
        (np.arange(100_000), np.arange(100_000) > 70_000),
        ([0, 5e-324, 1e-300, 1e-100, 1 - 1e-16, 1], [0, 0, 1, 0, 1, 1]),
        ([-1e300, 0, 1, 2, 1e300], [0, 0, 1, 0, 1]),
    ],
)
def test_degenerate_samples_give_probabilities_inside_the_interval(scores, y):
    p = LusiCalibrator().fit(scores, y).predict(np.sort(np.r_[GRID, scores]))
    assert np.all((p > 0) & (p < 1))
    assert np.all(np.diff(p) >= 0)


def test_constant_scores_give_the_base_rate():
    p = LusiCalibrator().fit(np.zeros(1000), np.arange(1000) < 200).predict(GRID)
    np.testing.assert_allclose(p, 0.2, atol=1e-4)


def test_order_units_and_label_names_change_nothing():
    scores, y = sample(500)
    expected = LusiCalibrator().fit(scores, y).predict(GRID)
    for labels in (np.array(["no", "yes"])[y], np.array([-1, 7])[y], y == 1):
        model = LusiCalibrator().fit(1e200 * (scores[::-1] + 3), labels[::-1])
        np.testing.assert_allclose(model.predict(1e200 * (GRID + 3)), expected, atol=1e-9)


def test_weights_are_copies_and_fractional_targets_are_shares():
    scores, y = sample(400)
    weights = np.random.default_rng(2).integers(0, 4, 400)
    scores[weights == 0] *= 1e6
    copies = LusiCalibrator().fit(scores.repeat(weights), y.repeat(weights))
    weighted = LusiCalibrator().fit(scores, y, weights)
    np.testing.assert_allclose(weighted.predict(GRID), copies.predict(GRID), atol=1e-12)

    rows = LusiCalibrator().fit([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1])
    shares = LusiCalibrator().fit([0, 1], [0.25, 0.75], [4, 4])
    np.testing.assert_allclose(shares.predict(GRID), rows.predict(GRID), atol=1e-12)


def test_weights_that_add_up_to_one_are_not_one_case():
    scores, y = sample(400)
    np.testing.assert_allclose(
        LusiCalibrator().fit(scores, y, np.full(400, 1 / 400)).predict(GRID),
        LusiCalibrator().fit(scores, y).predict(GRID),
        atol=1e-9,
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, np.nan], [0, 1]), "score of row 2 is missing"),
        (([np.nan, np.nan], [0, 1]), "score of row 1 is missing"),
        (([0, np.inf], [0, 1]), "inf"),
        ((["a", "b"], [0, 1]), "scores must be numbers"),
        (([0, 1, 2], [0, 1]), "3 rows"),
        (([0, 1, 2], [0, 1, 2]), "3 classes and 1 columns"),
        (([0, 1], [0.5, 1.5]), "between 0 and 1"),
        (([0, 1], [0, 1], [1, -1]), "weight of row 2"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        LusiCalibrator().fit(*arguments)


def test_a_missing_score_is_refused_when_predicting():
    with pytest.raises(ValueError, match="missing"):
        LusiCalibrator().fit(*sample(50)).predict([0, np.nan])


@pytest.mark.parametrize("classes", [1, 3])
def test_files_and_pickles_round_trip_exactly(tmp_path, classes):
    x, y = load_iris(return_X_y=True)
    scores, y = (x[:, :3], y) if classes == 3 else (pd.Series(x[:, 2]), y == 2)
    model = LusiCalibrator(monotone=False).fit(scores, y)
    lusi.save(model, tmp_path / "model")
    for copy in (lusi.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        np.testing.assert_array_equal(copy.predict(scores), model.predict(scores))


@parametrize_with_checks([LusiCalibratedClassifier(LogisticRegression(tol=1e-10), cv=2)])
def test_the_wrapper_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("base", [SVC(), GaussianNB()])
def test_the_wrapper_handles_several_classes_and_one_with_a_single_row(base, ensemble):
    x, y = load_iris(return_X_y=True)
    labels = np.array(["b", "a", "c"])[y]
    labels[0] = "d"
    model = LusiCalibratedClassifier(base, ensemble=ensemble).fit(x, labels)
    p = model.predict_proba(x)
    assert list(model.classes_) == ["a", "b", "c", "d"]
    assert np.all(p > 0)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert model.score(x, labels) > 0.9
    rare = clone(model).fit(x, labels == "d").predict_proba(x)[:, 1]
    assert rare.mean() < 0.1


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, csr_matrix, np.ndarray.tolist, None])
def test_copies_and_groups_do_not_leak_between_folds(form):
    rng = np.random.default_rng(0)
    x, y = np.tile(rng.random((200, 3)), (2, 1)), np.tile(rng.integers(0, 2, 200), 2)
    groups = None if form else np.arange(400) % 200
    x = form(x) if form else x + 1e-9 * rng.random(x.shape)
    model = LusiCalibratedClassifier(KNeighborsClassifier(1)).fit(x, y, groups=groups)
    assert np.ptp(model.predict_proba(x)[:, 1]) < 0.25


def test_the_wrapper_takes_kernels_text_splitters_and_frozen_models():
    x, y = load_iris(return_X_y=True)
    linear = LusiCalibratedClassifier(SVC(kernel="linear")).fit(x, y)
    kernel = LusiCalibratedClassifier(SVC(kernel="precomputed")).fit(x @ x.T, y)
    np.testing.assert_allclose(kernel.predict_proba(x @ x.T), linear.predict_proba(x), atol=0.01)

    texts = [f"{word} film {i}" for i in range(20) for word in ("good", "bad")]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    model = LusiCalibratedClassifier(pipeline, cv=TimeSeriesSplit(3)).fit(texts, [1, 0] * 20)
    assert list(model.predict(["bad", "good"])) == [0, 1]

    base = GaussianNB().fit(x[::2], y[::2] == 1)
    frozen = LusiCalibratedClassifier(FrozenEstimator(base)).fit(x[1::2], y[1::2] == 1)
    direct = LusiCalibrator().fit(base.predict_proba(x[1::2])[:, 1], y[1::2] == 1)
    np.testing.assert_allclose(
        frozen.predict_proba(x)[:, 1], direct.predict(base.predict_proba(x)[:, 1])
    )
