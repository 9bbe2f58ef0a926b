"""The low-rank fit by sums over blocks. A small budget makes a small table stream."""

import pickle

import naive
import numpy as np
import pandas as pd
import pytest

import lusi
from lusi import LusiClassifier, LusiRegressor, _core
from lusi._data import dataset
from lusi._frames import as_table
from lusi._streamed import fit_streamed
from lusi.predicates import as_records

ROWS = 12_000
SMALL = {"rank": 40, "memory_bytes": 3e6}
# Few values make the bins exact, and a polynomial kernel the landmarks.
EXACT = {"kernel": "poly", "degree": 3, "bandwidth": 1.0, "regularization": 0.1, "scaling": None}


def on_a_grid(seed):
    x, y = naive.draw(seed, ROWS, 3)
    return np.round(x * 60) / 61, y


def mixed(seed):
    rng = np.random.default_rng(seed)
    x, y = naive.draw(seed, ROWS, 3, noise=0.4)
    x[rng.random(ROWS) < 0.05, 1] = np.nan
    frame = pd.DataFrame(x, columns=list("abc")).assign(g=rng.choice(["u", "v", "w"], ROWS))
    frame.loc[[11, 7000], "g"] = "rare"
    y[[11, 7000]] = 0, 1
    return frame, y


def in_blocks(frame, y, cuts, options, classes=("0", "1")):
    def blocks():
        for rows in np.split(np.arange(len(y)), cuts):
            yield dataset(as_table(frame.iloc[rows]), y[rows], classes)

    return fit_streamed(blocks, frame.shape, options)


@pytest.mark.parametrize("v_matrix", ["identity", "additive"])
@pytest.mark.parametrize(
    "options",
    [
        {"bounded": False},
        {"invariants": "moments:1"},
        {"invariants": "moments:1", "delta": 0.01, "delta_mode": "absolute"},
        {"invariants": "moments:1", "soft_invariants": 0.5},
        {"invariants": "moments:1", "selection": 0.02},
    ],
)
def test_streaming_solves_the_problem_that_is_solved_in_memory(v_matrix, options):
    x, y = on_a_grid(0)
    weights = np.random.default_rng(0).integers(0, 3, ROWS)
    streamed, held = (
        LusiClassifier(v_matrix=v_matrix, **EXACT, **options, **size).fit(x, y, weights)
        for size in (SMALL, {"rank": 40})
    )
    assert streamed.summary_["passes"] >= 2 > held.summary_["passes"]
    assert streamed.summary_["rows"] == np.count_nonzero(weights)
    np.testing.assert_allclose(streamed.decision_function(x), held.decision_function(x), atol=1e-6)
    for ours, theirs in zip(
        streamed.summary_["invariants"], held.summary_["invariants"], strict=True
    ):
        for key, value in theirs.items():
            close = isinstance(value, float)
            assert ours[key] == (pytest.approx(value, rel=1e-4, abs=1e-7) if close else value), key


@pytest.mark.parametrize("v_matrix", ["symmetric", "empirical"])
def test_ranks_from_the_sample_change_the_fit_little(v_matrix):
    x, y = naive.draw(1, ROWS, 3)
    options = {**EXACT, "bounded": False, "v_weight": 0.5}
    streamed, held, ridge = (
        LusiClassifier(**options, **more).fit(x, y).decision_function(x)
        for more in (
            {"v_matrix": v_matrix, **SMALL},
            {"v_matrix": v_matrix, "rank": 40},
            {"v_matrix": "identity", "rank": 40},
        )
    )
    assert np.std(streamed - held) < 0.1 * np.std(ridge - held)


def test_the_blocks_their_order_and_the_threads_do_not_matter():
    frame, y = mixed(2)
    whole = LusiClassifier(invariants="group:g", **SMALL).fit(frame, y)
    serial = LusiClassifier(invariants="group:g", n_jobs=1, **SMALL).fit(frame, y)
    np.testing.assert_array_equal(serial.predict_proba(frame), whole.predict_proba(frame))
    options = SMALL | {"invariants": as_records("group:g", [])}
    pieces = in_blocks(frame[::-1], y[::-1], [1, 1, 500, 5000, 5003], options)
    np.testing.assert_allclose(
        pieces.predict(as_table(frame).core), whole.predict_proba(frame), atol=1e-7
    )


def test_bounds_and_the_invariants_of_a_rare_group_hold_on_all_rows():
    frame, y = mixed(3)
    model = LusiClassifier(invariants="group:g", **SMALL).fit(frame, y)
    f = model.decision_function(frame) + 0.5
    assert model.summary_["active_bounds"] > 0
    assert abs(f - 0.5).max() < 0.5 + 1e-7
    gaps = pd.Series(f - y).groupby(frame["g"]).mean()
    assert len(gaps) == 4
    np.testing.assert_allclose(gaps, 0, atol=1e-7)


def test_a_class_of_one_row_and_several_classes():
    x, _ = naive.draw(4, ROWS, 3)
    y = np.digitize(x[:, 0], [0.3, 0.7])
    y[1234] = 3
    model = LusiClassifier(invariants="mean", **SMALL).fit(x, y)
    f = model.decision_function(x) + 0.5
    assert abs(f - 0.5).max() < 0.5 + 1e-7
    np.testing.assert_allclose(f.sum(axis=0), np.bincount(y), atol=1e-4)
    assert model.score(x, y) > 0.9


def test_regression_keeps_its_range_and_its_mean():
    x, _ = naive.draw(5, ROWS, 2)
    y = 100 + 50 * np.clip(np.sin(6 * x[:, 0]) + x[:, 1], 0, 1.5)
    model = LusiRegressor(invariants="mean", range=(100, np.inf), **SMALL).fit(x, y)
    assert model.summary_["passes"] >= 3
    assert model.summary_["invariants"][0]["observed"] == pytest.approx(y.mean())
    assert model.predict(x).mean() == pytest.approx(y.mean())
    assert model.score(x, y) > 0.95


def test_weights_are_copies_and_few_distinct_rows_are_fitted_exactly():
    x, y = naive.draw(6, ROWS, 2)
    copies = np.random.default_rng(0).integers(1, 3, ROWS)
    weighted = LusiClassifier(**SMALL).fit(x, y, copies)
    repeated = LusiClassifier(**SMALL).fit(x.repeat(copies, axis=0), y.repeat(copies))
    np.testing.assert_allclose(weighted.predict_proba(x), repeated.predict_proba(x), atol=1e-7)

    summary = LusiClassifier(memory_bytes=3e6).fit(np.round(x * 5), y).summary_
    assert (summary["backend"], summary["rows"], summary["distinct_rows"]) == ("dense", ROWS, 36)


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [(np.inf, {}, "infinity, in row 9001"), (-1, {"kernel": "ink", "scaling": None}, "goes down")],
)
def test_one_bad_cell_is_found_outside_the_sample(value, options, message):
    x, y = naive.draw(7, ROWS, 2)
    x[9000, 1] = value
    with pytest.raises(lusi.InputError, match=message):
        LusiClassifier(**SMALL, **options).fit(x, y)


def test_options_that_need_all_rows_and_blocks_that_disagree_are_refused():
    frame, y = mixed(8)
    with pytest.raises(lusi.InputError, match="reweighting needs all rows"):
        in_blocks(frame, y, [100], {"reweight": True})
    frame["g"] = pd.Series([1.0] * 100 + ["u"] * (ROWS - 100), dtype=object)
    with pytest.raises(lusi.InputError, match="'g' holds numbers in one block"):
        in_blocks(frame, y, [100], SMALL)


def test_passes_and_tallies_survive_pickling():
    frame, y = mixed(9)

    def sweep(step, _report):
        total = _core.Tally()
        for rows in np.array_split(np.arange(ROWS), 3):
            part = _core.Tally()
            block = dataset(as_table(frame.iloc[rows]), y[rows], ["0", "1"])
            pickle.loads(pickle.dumps(step)).add(part, block)
            step.merge(total, pickle.loads(pickle.dumps(part)))
        return total

    found = _core.fit_lusi_streamed(sweep, 4, SMALL).predict(as_table(frame).core)
    np.testing.assert_allclose(
        found, LusiClassifier(**SMALL).fit(frame, y).predict_proba(frame), atol=1e-7
    )
