import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

import lusi
from lusi import theory


def count(family, X, **options):
    return theory.count_labellings(family, X, **options).count


def cover(rows, terms):
    return 2 * sum(math.comb(rows - 1, k) for k in range(terms))


@pytest.mark.parametrize(
    ("rows", "features", "degree"),
    [(1, 2, 1), (4, 2, 1), (500, 2, 1), (60, 3, 1), (14, 9, 1), (100, 99, 1), (25, 2, 2),
     (13, 2, 3), (12, 3, 2), (200, 1, 6)],
)  # fmt: skip
def test_covers_count_in_general_position(rows, features, degree):
    X = np.random.default_rng(rows).normal(size=(rows, features))
    found = theory.count_labellings("polynomials", X, degree=degree)
    terms = math.comb(features + degree, degree)
    assert found.count == cover(rows, terms)
    assert found.shattered == (rows <= terms)
    assert found.log_count == found.growth


@pytest.mark.parametrize(("dimension", "functions"), [(2, 14), (3, 104), (4, 1882), (5, 94572)])
def test_threshold_functions_of_the_cube(dimension, functions):
    assert count("hyperplanes", list(itertools.product([0, 1], repeat=dimension))) == functions


@pytest.mark.parametrize(("features", "degree"), [(2, 1), (3, 1), (2, 2)])
def test_degenerate_samples_against_linear_programs(features, degree):
    X = np.random.default_rng(features).integers(-1, 2, (8, features))
    terms = PolynomialFeatures(degree).fit_transform(X)
    feasible = sum(
        linprog(0 * terms[0], np.c_[[1, *signs]] * terms, -np.ones(8), bounds=(None, None)).success
        for signs in itertools.product([-1, 1], repeat=7)
    )
    assert count("polynomials", X, degree=degree) == 2 * feasible


def test_typed_decimals_are_collinear():
    assert count("hyperplanes", [[0.1, 0.7], [0.2, 1.0], [0.3, 1.3], [0.4, 1.6]]) == 8
    assert count("hyperplanes", [[0.1, 0.7], [0.2, 1.0], [0.3, 1.3 + 1e-12]]) == 8
    grid = np.array(list(itertools.product(range(7), repeat=2)))
    for scale in (0.1, 1 / 3, 1000.001, 2.0**900, 2.0**-900):
        assert count("hyperplanes", (grid - 3) * scale) == count("hyperplanes", grid)


@pytest.mark.parametrize("seed", range(12))
def test_boxes_against_all_subsets(seed):
    X = np.random.default_rng(seed).integers(0, 3 if seed < 6 else 100, (9, seed % 4 + 1))
    closed = sum(
        ((X[list(rows)].min(axis=0) <= X) & (X[list(rows)].max(axis=0) >= X)).all(axis=1).sum() == k
        for k in range(1, 10)
        for rows in itertools.combinations(range(9), k)
    )
    assert count("boxes", X) == closed + 1


def test_one_feature_and_finite_families():
    x = [3, 1, 2, 2, 5, -0.0, 0.0]
    assert (count("thresholds", x), count("intervals", x), count("hyperplanes", x)) == (6, 16, 10)
    assert theory.count_labellings("boxes", [[0, 1], [1, 0], [0, -1], [-1, 0]]).shattered
    assert not theory.count_labellings("intervals", [1, 1]).shattered
    family = [lambda x, t=t: x > t for t in (0.5, 0.6, 2.5, 9)]
    assert count(family, x) == 3
    assert theory.growth_function(family, 7) == math.log(4)


def test_growth_function_past_the_range_of_a_double():
    found = theory.growth_function("hyperplanes", 5000, features=500)
    assert found == pytest.approx(math.log(cover(5000, 501)), rel=1e-12)
    assert found < theory.growth_limit(501, 5000)


@pytest.mark.parametrize("family", ["boxes", "hyperplanes", "polynomials"])
def test_entropies_are_ordered(family):
    sizes = [2, 8, 16]
    grid = list(itertools.product(range(4), repeat=2))
    for population in (None, grid):
        found = theory.entropy(family, sizes, features=2, population=population, repetitions=40)
        assert (found.entropy <= found.annealed).all() and (found.annealed <= found.growth).all()
    assert found.entropy[-1] < found.annealed[-1] < found.growth[-1]


def test_entropy_against_enumeration():
    counts = np.array([len(set(x)) + 1 for x in itertools.product(range(4), repeat=5)])
    found = theory.entropy(
        "thresholds", 5, population=lambda rng, n: rng.integers(4, size=n), repetitions=2000
    )
    assert abs(found.entropy - np.log(counts).mean()) < 4 * found.entropy_error
    assert abs(found.annealed - np.log(counts.mean())) < 4 * found.annealed_error
    assert found.entropy_error == pytest.approx(np.log(counts).std() / 2000**0.5, rel=0.1)
    assert found.annealed_error == pytest.approx(counts.std() / counts.mean() / 2000**0.5, rel=0.1)


def test_sine_shatters_up_to_its_limit():
    generator = np.random.default_rng(0)
    for labels in [*generator.integers(2, size=(200, 50)), np.ones(50), np.zeros(50), [1], [0]]:
        found = theory.shatter_with_sine(labels)
        assert np.array_equal(np.sin(found.alpha * found.points) > 0, labels)
    with pytest.raises(lusi.LimitError, match="at most 50"):
        theory.shatter_with_sine(np.ones(51))


@pytest.mark.parametrize(
    "call",
    [
        lambda X: count("hyperplanes", X),
        lambda X: count("boxes", X),
        lambda X: count("polynomials", X[:3], degree=10**9),
        lambda X: count("polynomials", X[:, 0], degree=20),
        lambda X: theory.entropy("hyperplanes", 300, features=3, repetitions=10**5),
        lambda X: theory.entropy("thresholds", 10**12),
    ],
)
def test_what_cannot_finish_is_refused(call):
    with pytest.raises(lusi.LimitError, match="limit"):
        call(np.random.default_rng(0).random((1000, 10)))


@pytest.mark.parametrize(
    ("family", "X", "message"),
    [
        ("circles", [1], "hyperplanes"),
        ("intervals", [[1, 2]], "one feature"),
        ("boxes", [[1, 2], [3, np.nan]], "row 2, column 2"),
        ("boxes", [], "empty"),
        ("boxes", ["a"], "numbers"),
        ([lambda x: x], [1, 2], "0 and 1"),
    ],
)
def test_bad_input(family, X, message):
    with pytest.raises(ValueError, match=message):
        count(family, X)
