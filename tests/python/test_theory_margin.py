import numpy as np
import pytest
from scipy.optimize import linprog, nnls
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.svm import SVC

from lusi import theory


def separated(seed, rows, features):
    generator = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    X = generator.normal(size=(rows, features))
    X[:, 0] = (2 * y - 1) * (0.2 + np.abs(X[:, 0]))
    return X @ np.linalg.qr(generator.normal(size=(features, features)))[0] + 5, y


@pytest.mark.parametrize("shape", [(2, 1), (50, 1), (200, 2), (300, 10), (60, 150)])
def test_margin_against_svc(shape):
    X, y = separated(0, *shape)
    found = theory.maximal_margin(X, y)
    svc = SVC(kernel="linear", C=1e8, tol=1e-9).fit(X - 5, y)
    length = np.linalg.norm(svc.coef_)
    assert found.margin == pytest.approx(1 / length, rel=1e-5)
    assert X @ found.normal + found.offset == pytest.approx(
        svc.decision_function(X - 5) / length, abs=1e-4
    )
    assert sorted(svc.support_) == found.support.tolist()


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (500, 2), (400, 30), (40, 200)])
def test_the_centre_lies_among_the_farthest_rows(shape):
    """That holds for the smallest ball alone."""
    X = np.random.default_rng(0).exponential(size=shape)
    ball = theory.enclosing_ball(X)
    distances = np.linalg.norm(X - ball.centre, axis=1)
    assert distances.max() == pytest.approx(ball.radius)
    farthest = X[distances >= ball.radius - 1e-8]
    assert nnls(np.c_[farthest, np.ones(len(farthest))].T, np.r_[ball.centre, 1])[1] < 1e-9


def test_separability_of_degenerate_samples_against_linear_programs():
    generator = np.random.default_rng(0)
    verdicts = []
    for _ in range(100):
        X, y = generator.integers(0, 3, (7, 3)) / 10, np.arange(7) % 2
        sides = (1 - 2 * y)[:, None] * np.c_[X, np.ones(7)]
        verdicts.append(linprog(np.zeros(4), sides, -np.ones(7), bounds=(None, None)).success)
        assert theory.maximal_margin(X, y).separable == verdicts[-1]
    assert 10 < sum(verdicts) < 90


def test_real_tables():
    X, y = load_iris(return_X_y=True)
    overlapping = theory.maximal_margin(X[50:], y[50:])
    assert not overlapping.separable and overlapping.margin is None
    # Separable, by a margin of 2e-8 of the radius.
    X, y = load_breast_cancer(return_X_y=True)
    found = theory.maximal_margin(X, y)
    distances = (2 * y - 1) * (X @ found.normal + found.offset)
    assert distances.min() == pytest.approx(found.margin, rel=1e-6) and found.margin > 0
    assert distances[found.support] == pytest.approx(found.margin, rel=1e-6)


def test_vc_bound():
    angles = np.arange(3) * 2 * np.pi / 3
    triangle = np.c_[np.cos(angles), np.sin(angles), np.zeros((3, 8))]
    found = theory.maximal_margin(triangle, ["b", "a", "a"])
    assert (found.margin, found.radius, found.vc_dimension) == pytest.approx((0.75, 1, 3))
    assert found.normal[0] == pytest.approx(1)
    assert theory.maximal_margin(triangle[:2], [0, 1]).vc_dimension == 2
    assert theory.maximal_margin([0, 1, 100], [0, 1, 1]).vc_dimension == 2


def test_units():
    X, y = separated(1, 100, 3)
    margin = theory.maximal_margin(X, y).margin
    for unit in (1e-200, 1e200):
        assert theory.maximal_margin(X * unit, y).margin / unit == pytest.approx(margin)
    with pytest.raises(ValueError, match="rescale"):
        theory.maximal_margin(X * [1, 1, 1e20], y)


def test_equal_rows_and_one_class():
    assert not theory.maximal_margin(np.ones((4, 2)), [0, 1, 0, 1]).separable
    with pytest.raises(ValueError, match="two classes"):
        theory.maximal_margin([1, 2], [1, 1])
