"""The automatic classifier. test_pitfalls.py and test_invariants.py cover it too."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import lusi
from lusi import AutoLusiClassifier, _core
from lusi._data import dataset
from lusi._frames import as_table

RULES = {
    "linear": lambda x: expit(2 * x[:, 0] - x[:, 1]),
    "ring": lambda x: expit(3 * (1.4 - x[:, 0] ** 2 - x[:, 1] ** 2)),
    "xor": lambda x: np.where((x[:, 0] > 0) ^ (x[:, 1] > 0.3), 0.9, 0.1),
    "noise": lambda x: np.full(len(x), 0.4),
}


def draw(rule, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    return x, (rng.random(rows) < RULES[rule](x)).astype(int)


def unexplained(p, truth):
    return np.mean((p - truth) ** 2) / np.mean(np.var(truth, axis=0))


def held_out(x, y, groups=None):
    classes = [str(label) for label in range(y.max() + 1)]
    return _core.fit_auto(dataset(as_table(x, None), y, classes, None, groups), {})[1]


@pytest.mark.parametrize(
    ("rule", "rows", "columns", "allowed"),
    [
        ("linear", 300, 4, 0.06),
        ("ring", 500, 3, 0.08),
        ("xor", 800, 30, 0.12),
        ("ring", 1300, 3, 0.04),
        ("ring", 12_000, 3, 0.01),
    ],
)
def test_learns_a_known_probability(rule, rows, columns, allowed):
    query = draw(rule, 2000, columns, seed=1)[0]
    p = AutoLusiClassifier().fit(*draw(rule, rows, columns)).predict_proba(query)
    assert unexplained(p[:, 1], RULES[rule](query)) < allowed


def test_learns_many_classes():
    rng = np.random.default_rng(0)
    centres = 1.5 * rng.standard_normal((20, 5))
    y = np.arange(2500) % 20
    x = centres[y] + rng.standard_normal((2500, 5))
    truth = softmax(x[1500:] @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
    p = AutoLusiClassifier().fit(x[:1500], y[:1500]).predict_proba(x[1500:])
    assert unexplained(p, truth) < 0.08


def test_learns_the_effects_of_a_thousand_levels():
    rng = np.random.default_rng(0)
    level = rng.integers(1000, size=9000)
    frame = pd.DataFrame({"shop": level.astype(str), "x": rng.standard_normal(9000)})
    truth = expit(frame["x"].to_numpy() + 2 * rng.standard_normal(1000)[level])
    model = AutoLusiClassifier().fit(frame[:8000], rng.random(8000) < truth[:8000])
    p = model.predict_proba(frame[8000:])
    assert unexplained(p[:, 1], truth[8000:]) < 0.25  # x alone leaves 0.8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(frame[8000:]), p)


def test_learns_from_whether_a_cell_is_missing():
    x, y = draw("noise", 200, 3)
    x[y == 1, 0] = np.nan
    p = AutoLusiClassifier().fit(x, y).predict_proba([[np.nan, 0, 0], [0.5, 0, 0]])[:, 1]
    assert p[0] > 0.9 > 0.1 > p[1]


@pytest.mark.parametrize(("rows", "columns"), [(150, 5), (80, 2000)])
def test_random_labels_give_about_the_base_rate(rows, columns):
    x, y = draw("noise", rows, columns)
    p = AutoLusiClassifier().fit(x, y).predict_proba(draw("noise", 300, columns, seed=1)[0])
    assert np.mean((p[:, 1] - y.mean()) ** 2) < 0.01


@pytest.mark.parametrize("rows", [100, 500])
def test_copies_and_groups_do_not_leak(rows):
    x, y = (np.repeat(part, 3, axis=0) for part in draw("noise", rows, 4))
    near = x + 0.01 * np.random.default_rng(1).standard_normal(x.shape)
    assert unexplained(held_out(x, y)[:, 1], y) > 0.9
    assert unexplained(held_out(near, y, np.arange(3 * rows) // 3)[:, 1], y) > 0.9
    assert unexplained(held_out(near, y)[:, 1], y) < 0.2


def test_common_rows_get_their_own_rates():
    x = np.repeat([[0], [1]], 400, axis=0)
    y = np.tile([[0, 0, 0, 1], [0, 1, 1, 1]], 100).ravel()
    p = AutoLusiClassifier().fit(x, y).predict_proba([[0], [1]])[:, 1]
    np.testing.assert_allclose(p, [0.25, 0.75], atol=0.02)


def test_no_probability_is_0_or_1():
    x = np.r_[np.arange(50), 1000 + np.arange(50)][:, None]
    p = AutoLusiClassifier().fit(x, x[:, 0] > 500).predict_proba([[-1e9], [0], [1020], [1e9]])
    assert ((p > 0) & (p < 1)).all()


@pytest.mark.parametrize("rows", [2, 3, 90, 4500])
def test_row_order_threads_batches_and_files_change_nothing(rows, tmp_path):
    x, y = draw("ring", rows, 4)
    y[:2] = 0, 1
    query = draw("ring", 50, 4, seed=1)[0]
    model = AutoLusiClassifier(n_jobs=1).fit(x, y)
    p = model.predict_proba(query)
    lusi.save(model, tmp_path / "model.lusi")
    for same in (
        AutoLusiClassifier(n_jobs=3).fit(x[::-1], y[::-1]),
        lusi.load(tmp_path / "model.lusi"),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(same.predict_proba(query), p)
        assert same.summary_ == model.summary_
    np.testing.assert_allclose(model.predict_proba(query[37:38]), p[37:38], atol=1e-12)


@pytest.mark.parametrize(
    "part", ["v_matrix", "link", "averaging", "trees", "learned_kernels", "neighbours"]
)
def test_each_part_can_be_switched_off(part):
    x, y = draw("ring", 300, 3)
    whole, less = (AutoLusiClassifier(without=w).fit(x, y).predict_proba(x) for w in ([], [part]))
    assert not np.array_equal(less, whole)
    assert unexplained(less[:, 1], RULES["ring"](x)) < 0.25


def test_bad_arguments_are_named():
    x, y = draw("linear", 30, 2)
    with pytest.raises(ValueError, match=r"without.*forest"):
        AutoLusiClassifier(without=["forest"]).fit(x, y)
    with pytest.raises(ValueError, match="one group"):
        AutoLusiClassifier().fit(x, y, groups=np.zeros(30, int))
