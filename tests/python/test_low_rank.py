"""The low-rank back end on rows in memory."""

import pickle

import naive
import numpy as np
import pandas as pd
import pytest

import lusi
from lusi import LusiClassifier, LusiRegressor

FIXED = {"bandwidth": 1.0, "regularization": 0.05}


def values(model, x):
    return model.decision_function(x) + 0.5


@pytest.mark.parametrize("v_matrix", ["identity", "symmetric", "additive", "empirical", "product"])
@pytest.mark.parametrize(
    "options",
    [
        {"invariants": "moments:2"},
        {"kernel": "ink", "invariants": "moments:1", "delta": 0.02, "reweight": True},
        {"kernel": "laplace", "invariants": "moments:1", "soft_invariants": 0.4},
        {"kernel": "poly", "degree": 3, "bounded": False},
    ],
)
def test_full_rank_is_the_dense_fit(v_matrix, options):
    x, y = naive.draw(0, 330, 3)
    weights = np.random.default_rng(0).integers(1, 4, 300)
    low, dense = (
        LusiClassifier(v_matrix=v_matrix, rank=rank, **FIXED, **options).fit(
            x[:300], y[:300], weights
        )
        for rank in (300, "auto")
    )
    assert (low.summary_["backend"], dense.summary_["backend"]) == ("low_rank", "dense")
    np.testing.assert_allclose(values(low, x), values(dense, x), atol=1e-6)


def test_full_rank_tunes_as_the_dense_back_end_does():
    x, y = naive.draw(1, 200, 3)
    low, dense = (LusiClassifier(backend=name).fit(x, y) for name in ("low_rank", "dense"))
    np.testing.assert_allclose(values(low, x), values(dense, x), atol=1e-6)


@pytest.mark.parametrize("v_matrix", ["identity", "symmetric", "additive", "empirical"])
def test_a_kernel_of_low_rank_is_exact_with_its_own_rank(v_matrix):
    x, y = naive.draw(2, 250, 3)
    x[:, 1] = np.arange(250) == 7  # a direction that only one row has
    options = {"degree": 2, "v_weight": 0.5, "bounded": False, "scaling": None, **FIXED}
    model = LusiClassifier("poly", v_matrix=v_matrix, rank=40, **options).fit(x, y)
    k = naive.kernel("poly", x, x, degree=2)
    alpha, intercept = naive.fit(k, naive.v_matrix(v_matrix, x), y, 0.05)
    assert model.summary_["rank"] <= 10  # the monomials
    np.testing.assert_allclose(values(model, x), k @ alpha + intercept, atol=1e-7)


def test_invariants_and_bounds_hold_on_every_row_and_class():
    x, _ = naive.draw(3, 3000, 4)
    y = np.digitize(x[:, 0] + 0.2 * np.random.default_rng(0).normal(size=3000), [0.3, 0.7])
    model = LusiClassifier(rank=120, invariants="moments:1").fit(x, y)
    f = values(model, x)
    assert model.summary_["active_bounds"] > 30
    assert abs(f - 0.5).max() < 0.5 + 1e-7
    np.testing.assert_allclose(np.c_[np.ones(3000), x].T @ (f - np.eye(3)[y]), 0, atol=3000 * 1e-8)


def test_the_budget_chooses_the_back_end_and_the_rank():
    x, y = naive.draw(4, 1200, 6)
    dense, roomy, tight = (
        LusiClassifier(memory_bytes=size, **FIXED).fit(x, y).summary_ for size in (None, 15e6, 3e6)
    )
    assert (dense["backend"], dense["rank"], dense["v_weight"]) == ("dense", None, 0.5)
    assert roomy["backend"] == tight["backend"] == "low_rank"
    assert 100 < tight["rank"] < roomy["rank"] < 1200
    assert tight["v_weight"] == pytest.approx(0.5 * tight["rank"] / 1200)


def test_tuning_finds_the_signal_and_none_in_copied_groups():
    rng = np.random.default_rng(5)
    x = rng.normal(size=(6000, 2))
    truth = np.sin(3 * x[:, 0]) * x[:, 1]
    model = LusiRegressor(rank=200).fit(x, truth + rng.normal(size=6000))
    assert np.mean((model.predict(x) - truth) ** 2) < 0.03

    patients = np.repeat(np.arange(150), 10)
    visits = rng.normal(size=(150, 5))[patients] + 0.01 * rng.normal(size=(1500, 5))
    labels = rng.integers(0, 2, 150)[patients]
    assert (
        LusiClassifier(rank=200).fit(visits, labels, groups=patients).summary_["leave_one_out"]
        > 0.2
    )
    assert LusiClassifier(rank=200).fit(visits, labels).summary_["leave_one_out"] < 0.05


def test_an_automatic_rank_grows_until_the_invariants_can_hold():
    rng = np.random.default_rng(6)
    x, y = rng.normal(size=(4010, 12)), rng.integers(0, 2, 4010)
    # Within the bounds only f = y meets this invariant, and that takes every row as a landmark.
    options = {"invariants": lambda _: 2 * y - 1, "v_matrix": "identity", **FIXED}
    model = LusiClassifier(**options).fit(x, y)
    assert (model.summary_["backend"], model.summary_["rank"]) == ("low_rank", 4010)
    np.testing.assert_allclose(values(model, x), y, atol=1e-6)


def test_a_given_rank_that_cannot_meet_the_invariants_is_an_error():
    x, y = naive.draw(7, 400, 3)
    frame = pd.DataFrame(x, columns=list("abc")).assign(g=[f"g{k % 40}" for k in range(400)])
    with pytest.raises(lusi.InfeasibleError, match=r"at rank 10 meets .*'g=g.*higher rank"):
        LusiClassifier(rank=10, invariants="group:g", **FIXED).fit(frame, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"v_matrix": "product"}, r"TB.*\"symmetric\""),
        ({"v_matrix": "product", "rank": 50}, r"GB.*\"symmetric\""),
        ({"jitter": 1e-6}, r"TB.*jitter=0"),
        ({"backend": "dense"}, r"TB.*low rank"),
        ({"rank": 40_000}, r"rank .* GB.*lower the rank"),
    ],
)
def test_what_cannot_scale_is_refused_with_the_bytes_and_a_remedy(options, message):
    x, y = naive.draw(8, 200_000, 2)
    with pytest.raises(lusi.LimitError, match=message):
        LusiClassifier(memory_bytes=8e9, **options).fit(x, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 0}, "rank is 0"),
        ({"rank": 2.5}, "rank"),
        ({"rank": 5, "backend": "dense"}, "low-rank back end"),
        ({"rank": 5, "jitter": 1e-6}, "jitter"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lusi.InputError, match=message):
        LusiClassifier(**options).fit(*naive.draw(9, 30, 2))


def test_order_units_threads_and_storage_change_nothing():
    x, y = naive.draw(10, 1500, 3)
    model = LusiClassifier(rank=60).fit(x, y)
    expected = values(model, x)
    np.testing.assert_array_equal(values(LusiClassifier(rank=60, n_jobs=1).fit(x, y), x), expected)
    np.testing.assert_array_equal(values(pickle.loads(pickle.dumps(model)), x), expected)
    other = LusiClassifier(rank=60).fit(1000 * x[::-1] + 3, y[::-1])
    np.testing.assert_allclose(values(other, 1000 * x + 3), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_constant_columns_give_the_base_rate(kernel):
    model = LusiClassifier(kernel, rank=5).fit(np.ones((40, 2)), np.arange(40) < 10)
    np.testing.assert_allclose(model.predict_proba([[1, 1]]), [[0.75, 0.25]])
