import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from lusi import theory

LOG_GROWTH = 10 * (math.log(2 * 5000 / 10) + 1)  # G(2N) at h = 10 and N = 5000
BOUNDS = {
    "hoeffding": (partial(theory.hoeffding_bound, 30, ceiling=2), math.log(60) - 2 * 5000 * 0.01),
    "growth": (partial(theory.growth_bound, 10), math.log(4) + LOG_GROWTH - 5000 * 0.04),
    "classification": (partial(theory.classification_bound, 10), math.log(4) + LOG_GROWTH - 25),
    "regression": (partial(theory.regression_bound, 10, 5), math.log(4) + LOG_GROWTH - 1),
    "erm": (partial(theory.erm_bound, 10), math.log(4) + LOG_GROWTH - 6.25),
    "finite erm": (partial(theory.erm_bound, functions=30), math.log(60) - 2 * 5000 * 0.01),
    "binomial": (
        lambda **query: theory.holdout_bound(error_rate=0.1, **query).binomial,
        stats.binom.logpmf(np.arange(501), 5000, 0.3),
    ),
}


@pytest.mark.parametrize("name", BOUNDS)
def test_formula_and_its_inverses(name):
    bound, log_delta = BOUNDS[name]
    expected = np.logaddexp.reduce(np.atleast_1d(log_delta))
    assert bound(rows=5000, epsilon=0.2).log_delta == pytest.approx(expected, rel=1e-11)

    rows = bound(epsilon=0.03, delta=0.01).rows
    assert bound(rows=rows, epsilon=0.03).delta <= 0.01 < bound(rows=rows - 1, epsilon=0.03).delta
    assert bound(rows=rows, delta=0.01).epsilon <= 0.03 < bound(rows=rows - 1, delta=0.01).epsilon


def test_guaranteed_risk():
    capacity = 4 * (LOG_GROWTH - math.log(0.05 / 4)) / 5000
    bound = theory.guaranteed_risk(0.1, 10, 5000)
    assert bound.guaranteed_risk == pytest.approx(0.1 + math.sqrt(capacity) / 2)
    assert not bound.vacuous


def test_vacuous_bounds_say_so():
    assert "vacuous" in str(theory.guaranteed_risk(0.9, 10, 5000))
    assert theory.growth_bound(100, rows=40).epsilon > math.sqrt(2 * math.log(2))
    likely = theory.classification_bound(10, rows=100, epsilon=0.1)
    assert likely.vacuous and likely.delta == 1 and likely.log_delta > 0
    assert theory.growth_bound(math.inf, rows=10**9).vacuous
    assert theory.holdout_bound(20, rows=20).binomial.vacuous


def test_log_space():
    assert theory.hoeffding_bound(2**100_000, epsilon=0.1).rows == math.ceil(
        (100_001 * math.log(2) + math.log(20)) / 0.02
    )
    tiny = theory.hoeffding_bound(rows=10**9, epsilon=0.1)
    assert tiny.log_delta == pytest.approx(math.log(2) - 2e7)
    assert "exp(-2e+07)" in str(tiny)


@pytest.mark.parametrize(("errors", "rows"), [(0, 1), (0, 300), (7, 50), (10**8, 10**9)])
def test_binomial_bound_is_clopper_pearson(errors, rows):
    both = theory.holdout_bound(errors, rows=rows)
    expected = stats.beta.ppf(0.95, errors + 1, rows - errors)
    assert both.binomial.epsilon == pytest.approx(expected - errors / rows, rel=1e-5)
    assert both.hoeffding.epsilon == pytest.approx(math.sqrt(math.log(20) / (2 * rows)))
    assert both.binomial.epsilon < both.hoeffding.epsilon


def test_holdout_coverage():
    bounds = [theory.holdout_bound(errors, rows=60, delta=0.1) for errors in range(61)]
    rates = np.linspace(0.01, 0.99, 99)[:, None]
    chances = stats.binom.pmf(np.arange(61), 60, rates)
    for kind, least in (("binomial", 0.09), ("hoeffding", 0.01)):
        limits = np.array([getattr(both, kind).guaranteed_risk for both in bounds])
        assert least < (chances * (limits < rates)).sum(axis=1).max() <= 0.1


def test_simulated_coverage_of_a_finite_class():
    generator = np.random.default_rng(0)
    risks = np.linspace(0.35, 0.65, 20)
    empirical = generator.binomial(100, risks, (20_000, 20)) / 100
    missed = np.abs(empirical - risks).max(axis=1) > theory.hoeffding_bound(20, rows=100).epsilon
    assert 0 < missed.mean() <= 0.05
    excess = risks[empirical.argmin(axis=1)] - risks[0]
    assert np.mean(excess > theory.erm_bound(functions=20, rows=100).epsilon) <= 0.05


def test_simulated_coverage_of_thresholds():
    """x is uniform and y = 0, so the rule x <= t has the risk t: Kolmogorov's statistic."""
    x = np.sort(np.random.default_rng(0).random((500, 2000)), axis=1)
    steps = np.arange(2000) / 2000
    above, below = (x - steps).max(axis=1), (steps + 1 / 2000 - x).max(axis=1)
    either = np.maximum(above, below)
    for bound, deviations in (
        (theory.growth_bound(1, rows=2000), above),
        (theory.classification_bound(1, rows=2000), either),
        (theory.regression_bound(1, 9, rows=2000), 9 * either),  # predicting 3 in place of 1
        (theory.erm_bound(1, rows=2000), x[:, 0]),  # the worst rule without errors
    ):
        assert not bound.vacuous
        assert np.mean(deviations > bound.epsilon) <= 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.growth_bound(3), "give rows, epsilon"),
        (lambda: theory.growth_bound(3, rows=9, epsilon=0.1, delta=0.1), "at most two"),
        (lambda: theory.growth_bound(3, rows=9.5), "whole number"),
        (lambda: theory.growth_bound(3, rows=9, delta=5), "between 0 and 1"),
        (lambda: theory.growth_bound(3, epsilon=math.nan), "epsilon must be"),
        (lambda: theory.growth_bound(3, epsilon=1e-9), "limit"),
        (lambda: theory.growth_bound(3, row=9), "row"),
        (lambda: theory.growth_bound(math.nan, rows=9), "VC dimension"),
        (lambda: theory.guaranteed_risk(12, 3, 100), "empirical risk"),
        (lambda: theory.regression_bound(3, 0, rows=9), "ceiling"),
        (lambda: theory.hoeffding_bound(0, rows=9), "at least one function"),
        (lambda: theory.holdout_bound(10, rows=9), "errors must be"),
        (lambda: theory.holdout_bound(10, epsilon=0.1), "error rate"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
