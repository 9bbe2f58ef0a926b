import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from lusi import theory

CUBIC = theory.KnownDistribution(lambda x: x**3, -2, 2)


def test_cubic_example():
    split = CUBIC.decompose([1], rows=100)
    assert split.best_coefficients == pytest.approx([2.4], abs=1e-12)
    assert split.best_risk == pytest.approx(2.462857, abs=2e-7)
    assert CUBIC.risk(lambda x: 2.4 * x) == pytest.approx(64 / 7 - 7.68 + 1, abs=1e-12)
    assert split.bayes_risk == pytest.approx(1)
    assert split.mise == pytest.approx(1 + split.approximation_error + split.estimation_error)
    assert split.mean_empirical_risk < split.best_risk < split.mise

    x, y = CUBIC.sample(100)
    alpha = x @ y / (x @ x)
    assert split.coefficients[0] == pytest.approx([alpha])
    assert split.risks[0] == pytest.approx(CUBIC.risk(lambda x: alpha * x))
    assert split.empirical_risks[0] == pytest.approx(
        theory.empirical_risk("regression", y, alpha * x)
    )


def test_mise_of_the_mean():
    """Fitting a constant to N rows costs Var(y) / N."""
    known = theory.KnownDistribution(lambda x: x, 1, 4, noise=0.5, shape=(0.5, 2))
    variance = 0.25 + stats.beta.var(0.5, 2, scale=3)
    split = known.decompose([0], rows=10, repetitions=5000)
    assert split.best_risk == pytest.approx(variance, rel=1e-9)
    assert abs(split.mise - 1.1 * variance) < 4 * split.standard_error


def test_a_class_that_holds_the_target_has_no_approximation_error():
    split = CUBIC.decompose(range(9), rows=50, repetitions=2)
    assert split.best_coefficients == pytest.approx(np.eye(9)[3], abs=1e-11)
    assert split.approximation_error < 1e-20


@pytest.mark.parametrize("unit", [1e-100, -2, 1e100])
def test_a_target_with_a_jump_in_any_unit(unit):
    split = theory.KnownDistribution(lambda x: unit * (x > 0.3), noise=0).decompose([0], rows=10)
    assert split.best_coefficients / unit == pytest.approx([0.7], rel=1e-10)
    assert split.best_risk / unit**2 == pytest.approx(0.21, rel=1e-10)


def test_error_probability_of_a_classifier():
    labels = theory.KnownDistribution(lambda x: x, noise=None)
    for t in np.random.default_rng(0).random(100):
        risk = labels.risk(lambda x, t=t: x > t)
        assert risk == pytest.approx((t**2 + (1 - t) ** 2) / 2, abs=1e-11)
    assert labels.risk(lambda x: 0) == pytest.approx(0.5)


@pytest.mark.parametrize("shape", [(0.01, 0.02), (0.5, 0.5), (1.98, 2.16), (1, 300), (4e4, 6e4)])
def test_risks_under_beta_distributions(shape):
    known = theory.KnownDistribution(lambda x: 0, noise=0, shape=shape)
    mean = stats.beta.mean(*shape)
    assert known.risk(lambda x: x - mean) == pytest.approx(stats.beta.var(*shape), rel=1e-9)
    assert known.risk(lambda x: x < mean) == pytest.approx(stats.beta.cdf(mean, *shape), rel=1e-9)


def test_singular_and_exact_hypotheses():
    assert theory.KnownDistribution(np.log, noise=0).risk(lambda x: 0) == pytest.approx(2)
    exact = theory.KnownDistribution(lambda x: x, noise=0)
    assert exact.risk(lambda x: np.exp(np.log(x))) < 1e-30
    assert CUBIC.risk(lambda x: np.float32(2.4 * x)) == pytest.approx(2.462857)


def test_mise_of_any_estimator():
    own = CUBIC.mise(LinearRegression(fit_intercept=False), 30, repetitions=20)
    split = CUBIC.decompose([1], 30, repetitions=20)
    for key, value in own.to_dict().items():
        assert value == pytest.approx(getattr(split, key), rel=1e-10)
    assert own.plot(pyplot=False).axes[0].get_ylabel() == "functional risk"

    # The nearest neighbour is constant between the midpoints of the sample.
    flat = theory.KnownDistribution(lambda x: 0)
    x, y = flat.sample(50)
    cells = np.diff([0, *np.convolve(np.sort(x), [0.5, 0.5], "valid"), 1])
    nearest = flat.mise(KNeighborsRegressor(1), 50, repetitions=2)
    assert nearest.risks[0] == pytest.approx(1 + cells @ y[np.argsort(x)] ** 2, rel=1e-10)
    assert nearest.mean_empirical_risk == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CUBIC.decompose([1, 1], 10), "depends on the other powers"),
        (lambda: CUBIC.decompose([0, 1, 2], 2), "at least the number of powers"),
        (lambda: CUBIC.decompose([1], 10**9), "limit"),
        (lambda: CUBIC.risk(lambda x: 1 / (x - 0.3)), "infinite"),
        (lambda: CUBIC.risk(lambda x: np.random.default_rng(0).random(len(x))), "random"),
        (lambda: CUBIC.risk(lambda x: x * np.nan), "the hypothesis is"),
        (lambda: theory.KnownDistribution(np.exp, noise=None).sample(9), "probability"),
        (lambda: theory.KnownDistribution(np.exp, 1, 0).sample(9), "below high"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
