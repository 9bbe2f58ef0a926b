"""The exact estimator against its definition."""

import pickle

import naive
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score

import lusi
from lusi import LusiClassifier, LusiRegressor

V_MATRICES = ["identity", "product", "additive", "empirical", "symmetric"]
pytestmark = pytest.mark.filterwarnings("error")


def as_given(**options):
    return LusiClassifier(**{"scaling": None, "regularization": 0.05, "bandwidth": 0.7} | options)


def values(model, x):
    return model.decision_function(x) + 0.5


def close(a, b, tolerance=1e-7):
    np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


def moments(x):
    return np.c_[np.ones(len(x)), x]


@pytest.mark.parametrize("v", V_MATRICES)
@pytest.mark.parametrize(
    ("kernel", "degree", "polynomial"),
    [
        ("rbf", 1, False),
        ("laplace", 1, False),
        ("linear", 1, False),
        ("poly", 3, False),
        ("ink", 0, False),
        ("ink", 1, True),
        ("ink", 2, False),
        ("ink", 5, True),
    ],
)
def test_without_constraints_it_is_the_linear_solution(kernel, degree, polynomial, v):
    x, y = naive.draw(1, 70, 3)
    query = naive.draw(2, 19, 3)[0]
    model = as_given(
        kernel=kernel, degree=degree, ink_polynomial=polynomial, v_matrix=v, bounded=False
    )
    k = naive.kernel(kernel, np.r_[x, query], x, degree, 0.7, polynomial)
    alpha, c = naive.fit(k[:70], naive.v_matrix(v, x), y, 0.05)
    close(values(model.fit(x, y), query), k[70:] @ alpha + c)


@pytest.mark.parametrize("v", V_MATRICES)
@pytest.mark.parametrize("seed", range(8))
def test_optimality_conditions_recomputed(seed, v):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(30, 260))
    x, y = naive.draw(seed, n, int(rng.integers(2, 5)), noise=0.4 * (seed % 2))
    gamma, delta = 10 ** rng.uniform(-2, 0.5), rng.choice([0, 0.002, 0.05], x.shape[1] + 1)
    model = as_given(
        kernel="laplace", v_matrix=v, regularization=gamma, invariants=moments, delta=delta
    )
    f, psi = values(model.fit(x, y), x), moments(x)

    alpha = naive.fit(naive.kernel("laplace", x, x, bandwidth=0.7), np.eye(n), f, 0)[0]
    mu = np.array([report["multiplier"] for report in model.summary_["invariants"]])
    push = -2 * (naive.v_matrix(v, x) @ (f - y) + gamma * alpha) - psi @ mu
    assert f.min() > -1e-8 and f.max() < 1 + 1e-8
    assert (push[f < 1 - 1e-8] < 1e-5).all() and (push[f > 1e-8] > -1e-5).all()
    sums, widths = psi.T @ (f - y), delta * abs(psi.T @ y)
    assert (abs(sums) <= widths + 1e-7).all()
    close(sums[mu != 0], (np.sign(mu) * widths)[mu != 0])
    close([r["fitted"] for r in model.summary_["invariants"]], psi.T @ f / n)
    close([r["observed"] for r in model.summary_["invariants"]], psi.T @ y / n)


@pytest.mark.parametrize("v", V_MATRICES)
@pytest.mark.parametrize("seed", range(8))
def test_chain_agrees_with_dense(seed, v):
    x, y = naive.draw(seed, 90, 1, noise=0.7)
    x = x.round(2)
    query = np.linspace(0, 1.2, 25)[:, None]
    options = {
        "kernel": "ink",
        "degree": seed % 4,
        "ink_polynomial": seed >= 4,
        "v_matrix": v,
        "invariants": "moments:2",
        "delta": 0.01 * (seed % 3),
        "reweight": seed % 3 == 1,
        "soft_invariants": 0.3 * (seed == 5),
        "regularization": 1e-3,
    }
    chain, dense = (as_given(**options, backend=b).fit(x, y) for b in ("chain", "dense"))
    close(values(chain, query), values(dense, query), 1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "laplace"])
@pytest.mark.parametrize("v", ["additive", "symmetric"])
def test_a_wide_table_is_tuned_and_fitted_alike(kernel, v):
    x = naive.draw(0, 30, 150)[0]
    y = x[:, :40].sum(axis=1)
    model = LusiRegressor(kernel, v_matrix=v, scaling=None).fit(x, y)
    k, w = naive.kernel(kernel, x, x, bandwidth=model.bandwidth_), naive.v_matrix(v, x)
    alpha, c = naive.fit(k, w, y, model.regularization_)
    close(model.predict(x), k @ alpha + c, 1e-6)
    errors = []
    for i in range(30):
        rest = np.ix_(*[np.arange(30) != i] * 2)
        alpha, c = naive.fit(k[rest], w[rest], np.delete(y, i), model.regularization_)
        errors.append(np.delete(k[i], i) @ alpha + c - y[i])
    close(model.summary_["leave_one_out"], np.mean(np.square(errors)), 1e-5)


def test_empirical_v_takes_a_reference_sample():
    x, y = naive.draw(0, 50, 2)
    reference = np.random.default_rng(1).random((30, 2)) ** 2
    model = as_given(v_matrix="empirical", reference=reference, bounded=False).fit(x, y)
    k = naive.kernel("rbf", x, x, bandwidth=0.7)
    alpha, c = naive.fit(k, naive.v_matrix("empirical", x, reference), y, 0.05)
    close(values(model, x), k @ alpha + c)


def test_soft_invariants_change_w():
    x, y = naive.draw(0, 50, 2)
    model = as_given(v_matrix="product", invariants=moments, soft_invariants=0.4, bounded=False)
    phi = moments(x) / np.linalg.norm(moments(x), axis=0)
    k = naive.kernel("rbf", x, x, bandwidth=0.7)
    alpha, c = naive.fit(k, 0.6 * naive.v_matrix("product", x) + 0.4 * phi @ phi.T / 3, y, 0.05)
    close(values(model.fit(x, y), x), k @ alpha + c)


def test_reweighting_takes_a_function():
    x, y = naive.draw(0, 50, 2, noise=2)
    options = {"v_matrix": "additive", "regularization": 2, "bounded": False}
    first = as_given(**options).fit(x, y).predict_proba(x)[:, 1]
    sigma = 0.1 + first * (1 - first)
    k = naive.kernel("rbf", x, x, bandwidth=0.7)
    alpha, c = naive.fit(k, naive.v_matrix("additive", x) * np.outer(sigma, sigma), y, 2)
    close(values(as_given(**options, reweight=lambda s: 0.1 + s**2).fit(x, y), x), k @ alpha + c)


def test_jitter_enters_the_fit_but_not_the_prediction():
    x, y = naive.draw(0, 40, 2)
    k = naive.kernel("laplace", x, x, bandwidth=0.7)
    options = {"kernel": "laplace", "v_matrix": "product", "bounded": False, "jitter": 0.01}
    for mode, added in (("always", 0.01), ("singular", 0)):
        alpha, c = naive.fit(k + added * np.eye(40), naive.v_matrix("product", x), y, 0.05)
        close(values(as_given(**options, jitter_mode=mode).fit(x, y), x), k @ alpha + c)
    singular = as_given(**options | {"kernel": "linear"}, jitter_mode="singular").fit(x, y)
    assert singular.summary_["jitter"] == 0.01


def test_stepwise_selection_ends_with_no_discrepancy_above_the_threshold():
    x, y = naive.draw(3, 120, 4)
    model = as_given(invariants=moments, regularization=100, selection=0.03).fit(x, y)
    imposed = np.array([report["imposed"] for report in model.summary_["invariants"]])
    discrepancies = abs(moments(x).T @ (values(model, x) - y)) / (moments(x).T @ y)
    assert 0 < imposed.sum() < 5
    assert discrepancies[imposed].max() < 1e-8 and discrepancies.max() <= 0.03


def test_the_helps_for_delta():
    x, y = naive.draw(3, 80, 2)
    psi = moments(x)
    options = {"regularization": 50, "delta_mode": "absolute"}
    reports = (
        as_given(**options, invariants=moments, delta="hoeffding").fit(x, y).summary_["invariants"]
    )
    free = values(as_given(**options, bounded=False).fit(x, y), x)
    close([r["delta_ceiling"] for r in reports], np.sqrt((psi**2).mean(0)))
    close([r["delta_free"] for r in reports], abs(psi.T @ (free - y)) / 80)
    close([r["width"] for r in reports], np.sqrt((psi**2).sum(0) * np.log(40) / 2) / 80)


@pytest.mark.parametrize("option", ["delta", "selection"])
def test_folds_keep_an_invariant_that_helps_and_loosen_noise(option):
    x, y = naive.draw(0, 150, 2, noise=0.1)
    noise = np.random.default_rng(0).normal(size=(150, 40)) + 1

    def worst_discrepancy(psi, **options):
        model = as_given(invariants=lambda X: psi, delta_mode="absolute", **options).fit(x, y)
        return abs(psi.T @ (values(model, x) - y)).max()

    useful = np.sin(7 * x[:, :1])
    stiff = {"regularization": 1e3, "bandwidth": 0.3}
    assert (
        worst_discrepancy(useful, **stiff, **{option: "auto"})
        < worst_discrepancy(useful, **stiff, delta=9) / 3
    )
    assert worst_discrepancy(noise, **{option: "auto"}) > 0.1


def test_classes_are_fitted_one_against_the_rest():
    x = naive.draw(0, 90, 2)[0]
    y = (3 * x[:, 0]).astype(int)
    model = as_given(invariants="moments:1", delta=0.01).fit(x, y)
    for c in range(3):
        single = as_given(invariants="moments:1", delta=0.01).fit(x, y == c)
        close(model.decision_function(x)[:, c], single.decision_function(x))
    close(values(as_given(bounded=False).fit(x, y), x).sum(axis=1), 1)


def test_regression_keeps_its_invariants_and_its_range():
    x = naive.draw(0, 80, 2)[0]
    y = 1e4 * np.maximum(np.sin(6 * x[:, 0]), 0)
    options = {"scaling": None, "bandwidth": 0.3, "regularization": 0.5, "v_matrix": "identity"}
    k = naive.kernel("rbf", x, x, bandwidth=0.3)
    alpha, c = naive.fit(k, np.eye(80), y, 0.5)
    close(LusiRegressor(**options).fit(x, y).predict(x), k @ alpha + c, 1e-6)
    assert (k @ alpha + c).min() < -100
    bounded = LusiRegressor(**options, range=(0, np.inf), invariants=moments).fit(x, y)
    close(moments(x).T @ (bounded.predict(x) - y), 0, 1e-3)


def test_a_precomputed_kernel_gives_the_same_fit():
    x, y = naive.draw(0, 80, 2)
    k = naive.kernel("rbf", x, x, bandwidth=0.7)
    own = as_given(v_matrix="identity", regularization="auto")
    given = LusiClassifier("precomputed", v_matrix="identity")
    own.set_params(regularization=given.fit(k[:60, :60], y[:60]).regularization_)
    close(values(given, k[60:, :60]), values(own.fit(x[:60], y[:60]), x[60:]))
    assert cross_val_score(given, k, y).mean() > 0.7
    with pytest.raises(ValueError, match="square"):
        given.fit(k[:60], y[:60])


def test_invariants_that_a_kernel_cannot_meet_are_named():
    x, y = naive.draw(0, 60, 1)
    with pytest.raises(lusi.InfeasibleError, match=r"x0\^3"):
        LusiClassifier("linear", invariants="moments:3", bounded=False).fit(x, y)


def test_a_solver_that_stops_early_says_so():
    x, y = naive.draw(0, 200, 3, noise=0)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = as_given(max_iter=1).fit(x, y)
    assert model.summary_["status"] == "max_iter"


@pytest.mark.parametrize("kernel", ["rbf", "ink"])
def test_tuning_learns_a_known_probability(kernel):
    rng = np.random.default_rng(0)
    x = rng.random((1200, 1))
    truth = 0.5 + 0.4 * np.sin(9 * x[:, 0])
    model = LusiClassifier(kernel).fit(x, rng.random(1200) < truth)
    assert np.sqrt(np.mean((model.predict_proba(x)[:, 1] - truth) ** 2)) < 0.045


@pytest.mark.parametrize("copies", ["identical", "grouped"])
def test_doubled_rows_with_random_labels_show_no_skill(copies):
    rng = np.random.default_rng(0)
    x, y = np.repeat(rng.normal(size=(100, 4)), 2, axis=0), np.repeat(rng.integers(2, size=100), 2)
    groups = np.arange(200) // 2 if copies == "grouped" else None
    x += 1e-3 * rng.normal(size=x.shape) * (copies == "grouped")
    model = LusiClassifier().fit(x, y, groups=groups)
    assert model.summary_["leave_one_out"] > 0.22


@pytest.mark.parametrize("kernel", ["rbf", "ink", "linear"])
@pytest.mark.parametrize("columns", [["a"], ["a", "b", "c"]])
def test_row_order_threads_and_storage_change_no_bit(tmp_path, kernel, columns):
    x, y = naive.draw(0, 300, 2)
    levels = np.random.default_rng(0).choice(["u", "v", None], 300)
    frame = pd.DataFrame(
        {"a": x[:, 0], "b": np.where(x[:, 1] < 0.1, np.nan, x[:, 1]), "c": levels}
    )[columns]
    model = LusiClassifier(kernel, invariants="mean").fit(frame, y)
    expected = model.predict_proba(frame)
    lusi.save(model, tmp_path / "model.lusi")
    for other in (
        LusiClassifier(kernel, invariants="mean").fit(frame[::-1], y[::-1]),
        LusiClassifier(kernel, invariants="mean", n_jobs=1).fit(frame, y),
        pickle.loads(pickle.dumps(model)),
        lusi.load(tmp_path / "model.lusi"),
    ):
        np.testing.assert_array_equal(other.predict_proba(frame), expected)
        assert other.summary_["regularization"] == model.regularization_


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "gauss"}, "kernel.*gauss.*rbf"),
        ({"regularization": -1}, "regularization is -1"),
        ({"bandwidth": "wide"}, "bandwidth"),
        ({"delta": [0, 1, 2, 3, 4], "invariants": "mean"}, "delta has 5 values"),
        ({"backend": "chain"}, "chain back end needs"),
        ({"invariants": "group:nothing"}, "nothing"),
        ({"invariants": lambda X: np.full(len(X), np.nan)}, "finite"),
        ({"scaling": True}, "scaling"),
        ({"memory_bytes": 1e4, "backend": "dense"}, "needs .*B"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        LusiClassifier(**options).fit(*naive.draw(0, 50, 2))
