"""Cross-validated scores and inspection, with the real estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

import lusi
from lusi import inspection, metrics
from lusi.validation import cross_validate

CLASSIFIERS = [lusi.AutoLusiClassifier(), lusi.LusiClassifier()]


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["noise", "dose", "other"])
    X["arm"] = rng.choice(["a", "b"], n)
    return X, (rng.random(n) < expit(2 * X["dose"] + 2 * (X["arm"] == "b") - 1)).to_numpy()


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_random_labels_show_no_skill_even_when_rows_are_doubled(estimator):
    skills = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(40, 10)), rng.integers(2, size=40)
        skills.append(cross_validate(estimator, np.vstack([X, X]), np.tile(y, 2)).scores["skill"])
    assert np.mean([skill.estimate for skill in skills]) < 0.01
    assert sum(skill.low > 0 for skill in skills) <= 1


def test_groups_stop_a_patient_from_predicting_itself():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 4)
    X = rng.normal(size=(40, 5))[patient] + 0.01 * rng.normal(size=(160, 5))
    y = rng.integers(2, size=40)[patient]
    model = lusi.AutoLusiClassifier()
    assert cross_validate(model, X, y).scores["skill"].low > 0.5
    assert cross_validate(model, X, y, groups=patient.astype(str)).scores["skill"].low < 0


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_scores_are_those_of_the_predictions_and_foretell_new_rows(estimator):
    X, y = table(250, 1)
    validation = cross_validate(estimator, X, y)
    brier = validation.scores["brier"]
    assert brier == pytest.approx(metrics.score(y, validation.predictions)["brier"])
    X_new, y_new = table(3000, 2)
    on_new = metrics.score(y_new, estimator.fit(X, y).predict_proba(X_new))["brier"]
    assert brier.low < on_new.estimate < brier.high
    same = cross_validate(estimator, pl.from_pandas(X), pl.Series(y))
    np.testing.assert_array_equal(same.predictions, validation.predictions)


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_a_table_of_few_distinct_rows_shows_its_skill(estimator):
    x = np.arange(200) % 2
    y = np.random.default_rng(3).random(200) < 0.1 + 0.8 * x
    assert cross_validate(estimator, x[:, None], y).scores["skill"].low > 0.4


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_a_class_with_one_row(estimator):
    X, y = table(60, 4)
    y = np.where(np.arange(60) == 7, "b", np.where(y, "c", "a"))
    validation = cross_validate(estimator, X, y)
    assert validation.classes == ["a", "b", "c"] and 0 < validation.predictions[7, 1] < 0.02
    np.testing.assert_allclose(validation.predictions.sum(axis=1), 1)


def test_regression_with_weights_and_a_function_as_invariant():
    X, _ = table(120, 5)
    model = lusi.LusiRegressor(invariants=lambda frame: frame["dose"])
    validation = cross_validate(model, X, 3 * X["dose"], sample_weight=np.arange(120) % 3, folds=3)
    assert validation.scores["r2"].low > 0.9 and len(validation.scored_rows) == 80
    assert validation.importance()[0].column == "dose"


def test_importance_and_effects_find_the_columns_that_matter():
    X, y = table(1000, 6)
    model = lusi.AutoLusiClassifier().fit(X, y)
    held_out = inspection.importance(model, *table(1000, 7))
    for found in (held_out, cross_validate(model, X, y).importance()):
        assert [item.column for item in found[:2]] == ["dose", "arm"]
        assert found[1].increase.low > 0 and abs(found[2].increase.estimate) < 0.005
    dose = inspection.effect(model, X, "dose")
    truth = (expit(2 * dose.values - 1) + expit(2 * dose.values + 1)) / 2
    np.testing.assert_allclose(dose.mean[:, 1], truth, atol=0.1)
    arm = inspection.effect(model, X[:150], 3)
    for level, mean in zip(arm.levels, arm.mean, strict=True):
        np.testing.assert_allclose(
            mean, model.predict_proba(X[:150].assign(arm=level)).mean(axis=0)
        )


def test_errors_name_their_cause():
    X, y = table(30, 8)
    with pytest.raises(ValueError, match="folds is 1"):
        cross_validate(CLASSIFIERS[0], X, y, folds=1)
    with pytest.raises(ValueError, match="one group"):
        cross_validate(CLASSIFIERS[0], X, y, groups=np.ones(30))
    with pytest.raises(ValueError, match="kernel"):
        cross_validate(lusi.LusiClassifier(kernel="nonsense"), X, y)
    with pytest.raises(TypeError, match="lusi's estimators"):
        cross_validate(object(), X, y)
