"""Scores and the audit, against scikit-learn and against known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as reference

from lusi import metrics


def draw(rng, n, classes=2):
    p = softmax(1.5 * rng.normal(size=(n, classes)), axis=1)
    return (rng.random((n, 1)) > p.cumsum(axis=1)).sum(axis=1), p


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    y, p = draw(rng, 300, classes)
    p = np.round(p, 1) + 0.01  # ties
    p /= p.sum(axis=1, keepdims=True)
    w = rng.random(300)
    scores = metrics.score(y, p, sample_weight=w)
    shown = p[:, 1] if classes == 2 else p
    expected = {
        "brier": reference.brier_score_loss(y, shown, sample_weight=w),
        "log_loss": reference.log_loss(y, p, sample_weight=w),
        "error": 1 - reference.accuracy_score(y, p.argmax(axis=1), sample_weight=w),
        "auc": reference.roc_auc_score(y, shown, sample_weight=w, multi_class="ovr"),
    }
    for name, value in expected.items():
        assert scores[name].estimate == pytest.approx(value, abs=1e-12)
        assert scores[name].low < value < scores[name].high
    rates = np.bincount(y, w) / w.sum()
    assert scores.baseline["log_loss"].estimate == pytest.approx(stats.entropy(rates))
    assert scores.baseline["error"].estimate == pytest.approx(1 - rates.max())
    base = scores.baseline["brier"].estimate
    assert scores["skill"].estimate == pytest.approx(1 - expected["brier"] / base)


@pytest.mark.parametrize("unit", [1.0, 1e200, 1e-200])
def test_regression_scores_match_scikit_learn_in_any_unit(unit):
    rng = np.random.default_rng(1)
    y, w = rng.normal(size=200), rng.random(200)
    f = y + rng.normal(size=200) / 2
    scores = metrics.score_regression(unit * y, unit * f, sample_weight=w)
    rmse = reference.root_mean_squared_error(y, f, sample_weight=w)
    assert scores["rmse"].estimate / unit == pytest.approx(rmse)
    mae = reference.mean_absolute_error(y, f, sample_weight=w)
    assert scores["mae"].estimate / unit == pytest.approx(mae)
    assert scores["r2"].estimate == pytest.approx(reference.r2_score(y, f, sample_weight=w))


@pytest.mark.parametrize(("classes", "copies"), [(2, 1), (3, 1), (2, 4)])
def test_intervals_cover_the_truth_as_often_as_stated(classes, copies):
    rng = np.random.default_rng(2)
    truth = metrics.score(*draw(rng, 200_000, classes))
    groups = np.repeat(np.arange(150), copies)
    covered = dict.fromkeys(truth, 0)
    for _ in range(600):
        y, p = draw(rng, 150, classes)
        for name, (_, low, high) in metrics.score(y[groups], p[groups], groups=groups).items():
            covered[name] += low <= truth[name].estimate <= high
    assert all(0.92 <= count / 600 <= 0.98 for count in covered.values()), covered


def test_a_weight_is_copies_that_add_no_evidence():
    rng = np.random.default_rng(3)
    y, p = draw(rng, 80)
    w = rng.integers(0, 4, 80)
    rows = np.repeat(np.arange(80), w)
    copied = metrics.score(y[rows], p[rows], groups=rows)
    for scale in (1, 1000):
        weighted = metrics.score(y, p, sample_weight=scale * w)
        np.testing.assert_allclose(list(weighted.values()), list(copied.values()), rtol=1e-9)


def test_perfect_and_degenerate_predictions():
    y = np.arange(40) % 2
    perfect = metrics.score(y, y)
    assert perfect["error"].estimate == 0 and 0.05 < perfect["error"].high < 0.12
    assert perfect["auc"].estimate == pytest.approx(1) and perfect["auc"].low < 0.9
    assert np.isfinite(metrics.score(y, 1 - y)["log_loss"].estimate)
    one_class = metrics.score(["b"] * 5, [0.9] * 5, classes=["a", "b"])
    assert one_class["brier"].estimate == pytest.approx(0.01)
    assert "undefined" in str(one_class) and np.isnan(one_class["auc"].estimate)
    assert np.isnan(metrics.score(y, y * 0.8, groups=np.zeros(40, int))["brier"].low)


def test_columns_follow_the_given_classes():
    p = np.array([[0.9, 0.1], [0.2, 0.8]])
    assert metrics.score(["b", "a"], p, classes=["b", "a"])["error"].estimate == 0
    assert metrics.score(["b", "a"], p)["error"].estimate == 1
    assert metrics.score([-1.0, 7.0], p, classes=["-1", "7"])["error"].estimate == 0


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        ([0, 1], [0.5, 1.5], {}, "row 2 must lie between 0 and 1"),
        ([0, 1], [[0.5, 0.2], [0.5, 0.5]], {}, "sum to 1"),
        ([0, 1], [np.nan, 0.5], {}, "not finite"),
        ([0, 1, 1], [0.5, 0.5], {}, "3 targets but 2 predictions"),
        ([0, 1, 2], [0.5, 0.5, 0.5], {}, "give classes="),
        (["a", "c"], [0.5, 0.5], {"classes": ["a", "b"]}, "label 'c'"),
        (["a", None], [0.5, 0.5], {}, "missing labels"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [1, -1]}, "weights"),
        ([0, 1], [0.5, 0.5], {"confidence": 95}, "confidence"),
    ],
)
def test_bad_input_is_named(y, p, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.score(y, p, **options)


def test_reliability_finds_the_true_curve():
    rng = np.random.default_rng(4)
    p = rng.random(20_000)
    bins = metrics.reliability(rng.random(20_000) < p**2, p, confidence=0.999)
    assert sum(b.rows for b in bins) == 20_000 and len(bins) > 5
    assert all(b.observed.low < b.predicted**2 + 0.0004 < b.observed.high for b in bins)


def patients(rng, n):
    X = pd.DataFrame({"age": rng.normal(50, 10, n), "sex": rng.choice(["f", "m", "x"], n)})
    X["town"] = rng.integers(n // 5, size=n).astype(str)
    return X, (X["age"].to_numpy() - 60) / 10


def test_audit_puts_the_broken_invariant_first():
    rng = np.random.default_rng(5)
    X, logit = patients(rng, 3000)
    female = (X["sex"] == "f").to_numpy()
    y, p = rng.random(3000) < expit(logit + female), expit(logit)
    audit = metrics.audit(X, y, p)
    worst = audit[0]
    assert (worst.name, worst.label, worst.rows) == ("sex=f", "True", female.sum())
    assert worst.broken and not any(c.name.startswith("town") for c in audit.broken)
    assert worst.discrepancy == pytest.approx((p - y)[female].mean())
    assert worst.standard_error == pytest.approx(np.linalg.norm((p - y)[female]) / female.sum())
    own = metrics.audit(X, y, p, ["moments:1:age", lambda frame: frame["sex"] == "f"])
    assert own[0].z == pytest.approx(worst.z) and len(own) == 3
    assert "sex=f" in str(audit)


def test_audit_seldom_accuses_true_probabilities():
    rng = np.random.default_rng(6)
    X, logit = patients(rng, 300)
    p = expit(logit)
    rows = np.repeat(np.arange(300), 4)
    copies = X.iloc[rows]
    alarms = np.zeros(3)
    for _ in range(100):
        y = rng.random(300) < p
        alarms[0] += bool(metrics.audit(X, y, p).broken)
        alarms[1] += bool(metrics.audit(copies, y[rows], p[rows], groups=rows).broken)
        alarms[2] += bool(metrics.audit(copies, y[rows], p[rows]).broken)
    assert alarms[0] <= 5 and alarms[1] <= 5 < alarms[2]


def test_audit_checks_each_of_several_classes():
    rng = np.random.default_rng(7)
    y, p = draw(rng, 2000, 3)
    x = rng.integers(2, size=(2000, 1))
    y[(x[:, 0] == 1) & (rng.random(2000) < 0.3)] = 2
    audit = metrics.audit(x, y, p)
    assert len(audit) == 9 and (audit[0].name, audit[0].label) == ("x0=1", "2")


def test_the_default_audit_is_that_of_each_columns_groups():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400).round(1), "count": rng.poisson(2, 400)})
    X["town"] = rng.choice(["a", "b", None], 400)
    X.loc[:20, "x"] = np.nan
    p = rng.random(400)
    rows = {"sample_weight": rng.integers(1, 4, 400), "groups": rng.integers(150, size=400)}
    y = rng.random(400) < p
    found = metrics.audit(X, y, p, **rows)
    stated = metrics.audit(X, y, p, [f"group:{name}" for name in X], **rows)
    assert {(c.name, c.z) for c in found if c.name != "all rows"} == {(c.name, c.z) for c in stated}


def test_the_audit_of_a_long_table_misses_no_row():
    n = 200_000
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.arange(n, dtype=float), "flag": np.arange(n) % 2})
    X.loc[[7, 9], "x"], X.loc[11, "flag"] = np.nan, 5
    rows = {c.name: c.rows for c in metrics.audit(X, rng.random(n) < 0.5, np.full(n, 0.5))}
    assert rows.pop("x=(missing)") == 2 and rows["flag=5"] == 1
    quartiles = [count for name, count in rows.items() if "x" in name]
    assert sum(quartiles) == n - 2 and quartiles == pytest.approx([n / 4] * 4, rel=0.01)


def test_heavy_rows_without_an_error_do_not_prove_that_they_have_none():
    y = np.repeat([0, 1], 100)
    p = np.where(np.arange(200) < 120, 0.1, 0.9)  # wrong on 20 of the light rows
    error = metrics.score(y, p, sample_weight=np.where(y, 1, 19))["error"]
    assert error.estimate == pytest.approx(0.01)
    assert error.high > 0.01 + 0.95 * stats.beta.ppf(0.95, 1, 100)
