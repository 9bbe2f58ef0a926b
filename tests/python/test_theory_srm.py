import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier

from lusi import theory

srm = theory.structural_risk_minimization


def column(selection, key):
    return np.array([row[key] for row in selection.table()])


def step_labellings(X):
    """Every labelling that depends on one column, with its number of changes."""
    for x in X.T:
        values, runs = np.unique(x, return_inverse=True)
        for labels in itertools.product([0, 1], repeat=len(values)):
            yield np.array(labels)[runs], np.count_nonzero(np.diff(labels))


@pytest.mark.parametrize("seed", range(6))
def test_step_classifiers_against_enumeration(seed):
    generator = np.random.default_rng(seed)
    X, y = generator.integers(0, 9, (14, seed % 3 + 1)), generator.integers(0, 2, 14)
    labels, changes = map(np.array, zip(*step_labellings(X), strict=True))
    for k, found in enumerate(srm(X, y, problem="classification", complexity=4).classes):
        wrong = labels[changes <= k] != y
        assert found.empirical_risk == wrong.mean(axis=1).min() == np.mean(found.predict(X) != y)
        costs = 100 * (wrong.sum(axis=1, keepdims=True) - wrong) + changes[changes <= k, None]
        left_out = [np.unique(wrong[c == c.min(), i]).mean() for i, c in enumerate(costs.T)]
        assert found.leave_one_out == pytest.approx(np.mean(left_out))


def test_classification_finds_the_truth_and_its_bounds_hold():
    grid = np.linspace(0, 1, 2001)
    chance = lambda x: np.where((x > 0.3) & (x < 0.6), 0.9, 0.1)  # noqa: E731
    for seed in range(20):
        x, y = theory.KnownDistribution(chance, noise=None).sample(1500, seed)
        found = srm(x, np.where(y, "yes", "no"), problem="classification")
        assert found.best.name == "2 changes"
        for one in found.classes:
            risk = np.where(one.predict(grid) == "yes", 1 - chance(grid), chance(grid)).mean()
            assert risk <= one.guaranteed_risk < 1
    h = np.arange(1, 12)
    capacity = 4 * (h * (np.log(3000 / h) + 1) - np.log(0.05 / 11 / 4)) / 1500
    assert np.array_equal(column(found, "vc_dimension"), h)
    assert column(found, "confidence") == pytest.approx(np.sqrt(capacity) / 2)


def test_polynomials_against_refitted_estimators():
    x, y = theory.KnownDistribution(lambda x: x**3, -2, 2).sample(30)
    options = {"problem": "regression", "criterion": "leave_one_out"}
    ready = srm(x, y, complexity=5, **options)
    pipelines = [make_pipeline(PolynomialFeatures(k), LinearRegression()) for k in range(6)]
    own = srm(pd.DataFrame({"x": x}), y, estimators=pipelines, vc_dimensions=range(1, 7), **options)
    for key in ("empirical_risk", "leave_one_out", "vc_dimension"):
        assert column(ready, key) == pytest.approx(column(own, key))
    assert ready.selected == own.selected >= 3
    assert ready.best.predict([3.0]) == pytest.approx(own.best.predict(pd.DataFrame({"x": [3.0]})))
    assert ready.best.guaranteed_risk is None


def test_polynomials_on_constant_copied_and_distant_columns():
    generator = np.random.default_rng(0)
    a, b, y = generator.random(40), generator.integers(2, size=40), generator.normal(size=40)
    X = np.c_[1e6 + a, np.ones(40), b, b]
    found = theory.empirical_risk_minimization(X, y, problem="regression", complexity=3)
    design = np.c_[np.vander(a, 4), b]
    assert found.predict(X) == pytest.approx(design @ np.linalg.lstsq(design, y)[0], abs=1e-8)
    exact = srm([0, 1, 2], [1, 0, 3], problem="regression", criterion="leave_one_out")
    assert exact.classes[2].leave_one_out == math.inf


def test_regression_bound_holds():
    known = theory.KnownDistribution(lambda x: 0.95 * x**2, -1, 1, noise=None)
    found = srm(*known.sample(50_000), problem="regression", complexity=5, ceiling=1.1)
    assert found.best.name == "degree 2" and not found.best.vacuous
    for one in found.classes:
        assert known.risk(one.predict) <= one.guaranteed_risk
    growth = 4 * (math.log(4 * 50_000 / 4) + 1)
    assert found.best.confidence == pytest.approx(1.1 * ((growth + math.log(480)) / 50_000) ** 0.5)


def test_histograms_maximise_the_likelihood_above_their_floor():
    x = np.random.default_rng(1).beta(2, 6, 25) * 2
    options = {"problem": "density", "complexity": 3, "support": (0, 2), "ceiling": 1.5}
    found = srm(x, **options).classes[3]
    counts = np.histogram(x, 8, (0, 2))[0]
    best = minimize(
        lambda density: -counts @ np.log(density) / 25,
        np.full(8, 0.5),
        bounds=[(math.exp(-1.5), None)] * 8,
        constraints={"type": "eq", "fun": lambda density: density.sum() / 4 - 1},
        tol=1e-14,
    )
    assert found.empirical_risk == pytest.approx(best.fun)
    assert found.predict(np.arange(8) / 4 + 0.1) == pytest.approx(best.x, abs=1e-5)
    refitted = [srm(np.delete(x, i), **options).classes[3].predict(x[[i]]) for i in range(25)]
    assert found.leave_one_out == pytest.approx(-np.log(refitted).mean())
    assert found.predict([2.5]) == 0


def test_density_bound_holds_in_two_columns():
    X, fresh = np.random.default_rng(0).beta([1, 2], [4, 2], (2, 50_000, 2))
    found = srm(X, problem="density", support=(0, 1), ceiling=3)
    assert 0 < found.selected < 10 and not found.best.vacuous
    centres = np.array(list(itertools.product((np.arange(32) + 0.5) / 32, repeat=2)))
    for one in found.classes:
        assert one.predict(centres).mean() == pytest.approx(1)
        assert -np.log(one.predict(fresh)).mean() <= one.guaranteed_risk


def test_the_confidence_term_grows_with_the_class():
    x = np.linspace(0, 1, 200)
    found = srm(x, problem="density", support=(0, 1), ceiling=5)
    assert (np.diff(column(found, "confidence")) > 0).all()


def test_leave_one_out_needs_no_dimensions():
    x, y = np.arange(12), np.arange(12) % 3 == 0
    own = [KNeighborsClassifier(k) for k in (1, 5)]
    found = srm(x**1.1, y, problem="classification", estimators=own, criterion="leave_one_out")
    assert column(found, "leave_one_out") == pytest.approx([8 / 12, 4 / 12])
    assert found.selected == 1 and found.best.vacuous
    with pytest.raises(ValueError, match="one VC dimension for each"):
        srm(x, y, problem="classification", estimators=own)


def test_predictions_must_be_labels():
    assert theory.empirical_risk("classification", [1, 1, 1, 1], [True, 0.0, 1, 1]) == 0.25
    for y, predictions in (([0, 1], [0.2, 0.9]), (["a", "b"], [0, 1])):
        with pytest.raises(ValueError, match="not a label"):
            theory.empirical_risk("classification", y, predictions)


def test_own_classifiers_and_densities():
    x = np.linspace(0, 1, 2000)
    trees = [DecisionTreeClassifier(max_leaf_nodes=k) for k in (2, 3, 9)]
    y = np.where(abs(x - 0.5) < 0.2, "in", "out")
    found = srm(x, y, problem="classification", estimators=trees, vc_dimensions=[2, 3, 9])
    assert found.selected == 1 and found.best.estimator.get_n_leaves() == 3
    assert not hasattr(trees[1], "tree_")

    own = {"estimators": [KernelDensity(bandwidth=0.01)], "vc_dimensions": [5], "ceiling": 4}
    with pytest.raises(ValueError, match="floor"):
        srm(x[:100], problem="density", **own)
    best = srm(x[:100], problem="density", floor=-4, **own).best
    assert best.empirical_risk == pytest.approx(-np.log(best.predict(x[:100])).mean())


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 2, 9], {"problem": "regression"}, "give its ceiling"),
        ([1, 2, 9], {"problem": "regression", "ceiling": 2}, "does not bound the loss"),
        ([1, 2], {"problem": "regression", "ceiling": 2}, "y has 2"),
        (None, {"problem": "regression", "ceiling": 2}, "needs y"),
        (None, {"problem": "density"}, "give its ceiling"),
        (None, {"problem": "density", "ceiling": 5}, "support"),
        (None, {"problem": "density", "ceiling": 5, "support": (0, 1)}, "row 3 lies outside"),
        (None, {"problem": "density", "ceiling": 1, "support": (0, 9)}, "must be above"),
        ([1, 2, 9], {"problem": "classification"}, "two classes"),
        (np.array(["a", 1, 1], object), {"problem": "classification"}, "mix"),
        (["a", None, "b"], {"problem": "classification"}, "row 2"),
        ([1, 2, 9], {"problem": "clustering"}, "density"),
        ([1, 2, 9], {"problem": "regression", "ceiling": 99, "complexity": 10**6}, "limit"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        srm([0, 1, 2], y, **options)
