"""The automatic model's invariants, checked through predict_proba."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone

import lusi
from lusi.predicates import Box, Group, Prevalence, Window
from lusi.validation import cross_validate


def people(n, seed, shift=0.0, classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.normal(50, 12, n), "marker": rng.normal(size=n)})
    X["sex"] = rng.choice(["f", "m"], n)
    X["town"] = rng.choice(list("abcdef"), n)
    logit = (X["age"] - 50) / 12 + X["marker"] + 0.6 * (X["sex"] == "m") + shift
    y = rng.binomial(classes - 1, expit(logit.to_numpy()))
    return X, np.array(["no", "yes", "zz"])[y]


def gaps(model, X, y, by, weights=None):
    """Mean probability less observed rate, by group and class."""
    residuals = model.predict_proba(X) - (y[:, None] == model.classes_)
    weights = np.ones(len(y)) if weights is None else weights
    members = [(by == level).to_numpy() for level in by.unique()]
    return np.array([np.average(residuals[m], 0, weights[m]) for m in members])


@pytest.mark.parametrize("classes", [2, 3])
def test_each_group_gets_its_observed_rate(classes):
    X, y = people(300, 0, classes=classes)
    X.loc[:29, "sex"] = None
    w = np.random.default_rng(0).integers(0, 4, 300)
    sex = X["sex"].fillna("missing")
    plain = lusi.AutoLusiClassifier().fit(X, y, w)
    assert np.abs(gaps(plain, X, y, X["town"], w)).max() > 0.01
    model = lusi.AutoLusiClassifier(["group:sex", Group("town"), Box({"age": (60, None)})])
    model.fit(X, y, w)
    for by in (sex, X["town"], X["age"] >= 60):
        np.testing.assert_allclose(gaps(model, X, y, by, w), 0, atol=1e-8)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1, atol=1e-12)


def test_delta_is_in_units_of_the_rate_and_each_predicate_may_have_its_own():
    X, y = people(200, 1)
    model = lusi.AutoLusiClassifier(["group:town", Group("sex", delta=0)], delta=0.004).fit(X, y)
    assert np.abs(gaps(model, X, y, X["town"])).max() == pytest.approx(0.004, abs=1e-8)
    np.testing.assert_allclose(gaps(model, X, y, X["sex"]), 0, atol=1e-8)


def test_a_group_with_one_label_is_half_a_case_away():
    X, y = people(200, 2)
    y[X["town"] == "a"], y[X["town"] == "b"] = "no", "yes"
    p = lusi.AutoLusiClassifier("group:town").fit(X, y).predict_proba(X)
    assert p[X["town"] == "a", 1].sum() == pytest.approx(0.5, abs=1e-7)
    assert p[X["town"] == "b", 0].sum() == pytest.approx(0.5, abs=1e-7)


def test_groups_of_one_row_do_not_ruin_a_model_that_is_sure_of_its_training_rows():
    X, _ = people(2100, 9)
    y = np.where(X["marker"] > 0, "yes", "no")
    X.loc[:9, "town"] = list("qrstuvwxyz")
    X.loc[100:, "town"] = np.resize(list("qrstuvwxyz"), 2000)
    model = lusi.AutoLusiClassifier("group:town").fit(X[:100], y[:100])
    np.testing.assert_allclose(model.predict_proba(X[:10]), 0.5, atol=1e-8)
    np.testing.assert_allclose(gaps(model, X[10:100], y[10:100], X["town"][10:100]), 0, atol=1e-8)
    assert model.predict_proba(X[100:]).min() > 1e-4


def test_the_tilt_survives_saving_and_pickling(tmp_path):
    X, y = people(120, 3)
    stated = [Prevalence(0.2, among="group:sex=f"), Window({"age": 40}), "moments:1:marker"]
    model = lusi.AutoLusiClassifier(stated).fit(X, y)
    lusi.save(model, tmp_path / "model.lusi")
    new, _ = people(50, 4)
    new.loc[0, "sex"] = "unheard of"
    loaded = lusi.load(tmp_path / "model.lusi")
    for copy in (loaded, pickle.loads(pickle.dumps(model)), clone(loaded).fit(X, y)):
        np.testing.assert_array_equal(copy.predict_proba(new), model.predict_proba(new))
    assert loaded.summary_["invariants"] == model.summary_["invariants"]


@pytest.fixture(scope="module")
def screening():
    """A population with a rate of 5%, and samples from it of 150 cases and 150 controls."""
    X, y = people(40_000, 5, shift=-4.1)
    rng = np.random.default_rng(6)
    pools = [np.flatnonzero(y[:30_000] == label) for label in ("no", "yes")]
    samples = [
        np.hstack([rng.choice(pool, 150, replace=False) for pool in pools]) for _ in range(4)
    ]
    return [(X.iloc[rows], y[rows]) for rows in samples], X[30_000:], y[30_000:] == "yes"


def test_a_prevalence_holds_in_the_population_and_not_on_the_sample(screening):
    samples, X_new, sick = screening
    assert sick.mean() == pytest.approx(0.05, abs=0.005)
    means = []
    for X, y in samples:
        model = lusi.AutoLusiClassifier("prevalence:0.05").fit(X, y)
        p = model.predict_proba(X_new)[:, 1]
        means.append(p.mean())
        assert np.mean((p - sick) ** 2) < sick.var()
        assert model.predict_proba(X)[:, 1].mean() > 1.5 * p.mean()
    assert np.mean(means) == pytest.approx(0.05, abs=0.006)
    assert lusi.AutoLusiClassifier().fit(X, y).predict_proba(X_new)[:, 1].mean() > 0.2


def test_rates_hold_exactly_on_a_reference_sample(screening):
    samples, X_new, _ = screening
    reference = X_new[:2000]
    rates = {"f": 0.04, "m": 0.06}
    stated = [Prevalence({"yes": rate}, Group("sex", sex)) for sex, rate in rates.items()]
    model = lusi.AutoLusiClassifier(stated, reference=reference).fit(*samples[0])
    p = pd.Series(model.predict_proba(reference)[:, 1], reference.index)
    assert p.groupby(reference["sex"]).mean().to_dict() == pytest.approx(rates, abs=1e-8)
    with pytest.raises(ValueError, match="in the same order"):
        model.set_params(reference=reference.iloc[:, ::-1]).fit(*samples[0])


def test_cross_validation_scores_the_stated_population(screening):
    samples, _, _ = screening
    validation = cross_validate(lusi.AutoLusiClassifier("prevalence:0.05"), *samples[0])
    assert validation.scores.baseline["brier"].estimate == pytest.approx(0.05 * 0.95)
    assert validation.scores["skill"].estimate > 0 and "reweighted" in str(validation)


@pytest.mark.parametrize(
    ("invariants", "options", "message"),
    [
        (
            ["group:town", "prevalence:0.05", "prevalence:0.3:group:sex"],
            {},
            r"invariants 'mean' \(yes at 0.05\), 'sex=f' \(yes at 0.3\) and 'sex=m' .* contradict",
        ),
        ("prevalence:5", {}, "strictly between 0 and 1"),
        ("prevalence:5%", {}, "needs a number"),
        ("prevalence:0,05", {}, "two rates"),
        ("prevalence:sick=0.05", {}, "class 'sick'"),
        ("prevalence:no=0.5,yes=0.2", {}, "sum to 0.7"),
        ("prevalence:0.1:moments:2", {}, "a group, a box or a window"),
        ("prevalence:0.1:box:age=200..", {}, "no training row"),
        ("group:gender", {}, "gender"),
        ("group:sex", {"delta": -1}, "delta"),
        ("group:sex", {"reference": people(9, 0)[0]}, "reference rows lack"),
        (None, {"reference": people(9, 0)[0]}, "need a prevalence"),
        (lambda X: X["age"], {}, "could not store"),
    ],
)
def test_what_cannot_be_imposed_is_named(invariants, options, message):
    with pytest.raises(ValueError, match=message):
        lusi.AutoLusiClassifier(invariants, **options).fit(*people(100, 7))


def test_the_exact_model_refuses_a_prevalence():
    with pytest.raises(ValueError, match="only the automatic model"):
        lusi.LusiClassifier(invariants="prevalence:0.05").fit(*people(50, 8))
