"""Kinds of fault that other classifiers have had, ruled out for each of ours."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import naive
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import lusi
from lusi import AutoLusiClassifier, LusiClassifier

X, Y = naive.draw(0, 60, 3)
QUERY = naive.draw(1, 25, 3)[0]
MODELS = {
    "auto": AutoLusiClassifier(),
    "auto with invariants": AutoLusiClassifier("mean"),
    "exact": LusiClassifier(),
    "exact with invariants": LusiClassifier("ink", v_matrix="product", invariants="moments:1"),
}
pytestmark = pytest.mark.filterwarnings("error:::lusi")


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


def probabilities(model, x=X, y=Y, query=QUERY, **arguments):
    return clone(model).fit(x, y, **arguments).predict_proba(query)


def close(a, b, tolerance=1e-7):
    np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


def test_predict_is_the_argmax_even_at_a_tie(model):
    for x, y in ((X, Y), (np.zeros((4, 3)), ["a", "b", "b", "a"])):
        chosen = model.fit(x, y).predict_proba(QUERY).argmax(axis=1)
        np.testing.assert_array_equal(model.predict(QUERY), model.classes_[chosen])


@pytest.mark.parametrize("labels", [["b", "a", "c"], [7, -1]])
def test_columns_follow_the_sorted_classes(model, labels):
    codes = (X[:, 0] * len(labels)).astype(int)
    y = np.array(labels)[codes]
    assert model.fit(X[::-1], y[::-1]).classes_.tolist() == sorted(labels)
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).mean() > 0.85
    close(model.predict_proba(QUERY), probabilities(model, y=y))


@pytest.mark.parametrize("far", [1e6, -1e6, 1e300])
def test_far_queries_get_probabilities(model, far):
    p = probabilities(model, y=(3 * X[:, 0]).astype(int), query=far * QUERY)
    assert (p >= 0).all()
    close(p.sum(axis=1), 1, 1e-12)


@pytest.mark.parametrize("others", [Y, 0 * Y])
def test_a_class_with_one_row(model, others):
    p = probabilities(model, y=np.r_[2, others[1:]])
    assert p[:, -1].mean() < 0.15


@pytest.mark.parametrize("kernel", ["rbf", "laplace", "ink", "linear", "poly"])
def test_tied_rows_tend_to_their_rates(kernel):
    x, y = np.repeat([[0], [1]], 4, axis=0), [0, 0, 0, 1, 0, 1, 1, 1]
    model = LusiClassifier(kernel, regularization=1e-10, bandwidth=1)
    close(probabilities(model, x, y, [[0], [1]])[:, 1], [0.25, 0.75], 1e-6)


def test_weights_are_copies(model):
    copies = np.random.default_rng(0).integers(1, 4, 60)
    repeated = probabilities(model, X.repeat(copies, axis=0), Y.repeat(copies))
    x, y = np.r_[X, [[1e9, -1e9, 5]]], np.r_[Y, 1]
    close(probabilities(model, x, y, sample_weight=np.r_[copies, 0]), repeated)


@pytest.mark.parametrize("weights", [np.r_[-1, np.ones(59)], np.full(60, np.nan), np.zeros(60)])
def test_bad_weights_are_errors(model, weights):
    with pytest.raises(ValueError, match="weight"):
        model.fit(X, Y, sample_weight=weights)


def test_constant_columns_say_nothing(model):
    wider = probabilities(model, np.c_[X, np.full(60, 0.1)], query=np.c_[QUERY, np.arange(25)])
    close(wider, probabilities(model))
    close(probabilities(model, np.ones((60, 3)), np.arange(60) < 15)[:, 1], 0.25, 1e-2)


@pytest.mark.parametrize("units", [[1e-9, 37, 1e12], [1e200, 1, 1e-200]])
def test_units_do_not_matter(model, units):
    close(
        probabilities(model, (X + 3) * units, query=(QUERY + 3) * units), probabilities(model), 1e-6
    )


def test_an_overflow_is_named():
    with pytest.raises(ValueError, match="x0"):
        LusiClassifier(scaling=None).fit(1e200 * X, Y)
    with pytest.raises(ValueError, match=r"overflow.*degree|degree.*overflow"):
        LusiClassifier("poly", degree=30, bandwidth=1, scaling=None).fit(1e20 * X, Y)


@pytest.mark.parametrize("estimator", [AutoLusiClassifier, LusiClassifier])
@pytest.mark.parametrize("delta", [0, 0.01])
def test_a_repeated_or_empty_predicate_changes_nothing(estimator, delta):
    once = probabilities(estimator(invariants="moments:1", delta=delta))
    padded = estimator(invariants=["moments:1", "box:x0=5..6", "moments:1"], delta=delta)
    close(probabilities(padded), once)


def test_columns_in_another_order_are_refused(model):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="order"):
        model.fit(frame, Y).predict(frame[["b", "a", "c"]])


def test_levels_are_matched_by_value(model):
    table = {"a": X[:, 1], "kind": np.array(["u", "v", "w"])[Y + (X[:, 0] > 0.8)]}
    frame = pd.DataFrame(table).astype({"kind": "category"})
    expected = model.fit(frame, Y).predict_proba(frame)
    some = (frame["kind"] != "u").to_numpy()
    fewer = frame[some].astype({"kind": str}).astype({"kind": pd.CategoricalDtype(["w", "v"])})
    close(model.predict_proba(fewer), expected[some])
    close(probabilities(model, pl.DataFrame(table), query=pl.DataFrame(table)), expected)
    close(*(model.predict_proba(frame.assign(kind=new)) for new in ("new", "newer")))


def test_every_spelling_of_missing_is_the_same(model):
    def table(missing):
        cells = np.c_[X, np.array(["u", "v"], object)[Y], np.full(60, missing, object)]
        cells[::5, 0] = cells[::7, 3] = missing
        return pd.DataFrame(cells)

    expected = probabilities(model, table(np.nan), query=table(np.nan))
    for missing in (None, pd.NA):
        query = table(missing)
        query[4] = "filled later"
        close(probabilities(model, table(missing), query=query), expected)


def test_dates_are_times_however_they_are_held():
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta((900 * X[:, 0]).round(), "D"))
    model = LusiClassifier().fit(pd.DataFrame({"day": days.dt.date}), Y)
    seconds = (days - pd.Timestamp(0)).dt.total_seconds()
    expected = model.predict_proba(pd.DataFrame({"day": seconds}))
    assert expected.std(axis=0).min() > 0.1
    for held in (days, days.dt.date, days.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")):
        close(model.predict_proba(pd.DataFrame({"day": held})), expected, 0)


def test_any_array_layout_gives_the_result_of_a_copy(model):
    single = X.astype(np.float32)
    plain = single.astype(np.float64)
    frozen = plain.copy()
    frozen.flags.writeable = False
    expected = probabilities(model, plain, query=plain)
    for x in (
        single,
        np.asfortranarray(plain),
        plain.repeat(2, axis=1)[:, ::2],
        plain[::-1].copy()[::-1],
        frozen,
    ):
        np.testing.assert_array_equal(probabilities(model, x, query=x), expected)
        np.testing.assert_array_equal(x, single)


def test_too_many_rows_are_refused_before_allocating():
    x, y = naive.draw(0, 400_000, 2)
    with pytest.raises(lusi.LimitError, match=r"needs [\d.]+ [TG]B"):
        LusiClassifier(backend="dense").fit(x, y)


@pytest.mark.parametrize("y", [np.arange(60), X[:, 0], [f"id{i}" for i in range(60)]])
def test_a_target_that_is_no_class_is_named(model, y):
    with pytest.raises(ValueError, match=r"identifier|measurement"):
        model.fit(X, y)


@pytest.mark.parametrize("estimator", [AutoLusiClassifier(), LusiClassifier(backend="dense")])
def test_ctrl_c_stops_a_fit_and_leaves_the_estimator_usable(estimator):
    x, y = naive.draw(0, 300_000 if isinstance(estimator, AutoLusiClassifier) else 7000, 20)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    # The timer's thread can only run because the fit releases the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(x, y)
    assert not hasattr(estimator, "model_")
    close(estimator.fit(X, Y).predict_proba(QUERY), probabilities(estimator), 0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forks_and_threads_give_the_serial_result(model):
    data = (model, *naive.draw(0, 300, 3))
    expected = probabilities(*data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        close(pool.apply_async(probabilities, data).get(120), expected, 0)
    with ThreadPoolExecutor(3) as threads:
        for result in [threads.submit(probabilities, *data) for _ in range(3)]:
            close(result.result(), expected, 0)


def test_inside_a_parallel_grid_search():
    grid = {"kernel": ["rbf", "ink"]}
    serial, parallel = (GridSearchCV(LusiClassifier(), grid, n_jobs=n).fit(X, Y) for n in (1, 2))
    close(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"], 0)


@pytest.mark.parametrize(
    "limit",
    [
        "os.environ['OMP_NUM_THREADS'] = '1'",
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
    ],
)
def test_thread_limits_are_honoured(limit):
    script = f"import os, sys; sys.path = {sys.path}; {limit}\n"
    script += "from lusi import _core; print(_core.available_threads())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"


def test_a_damaged_model_file_is_refused(model, tmp_path):
    path = tmp_path / "model.lusi"
    lusi.save(model.fit(X, Y), path)
    whole = path.read_bytes()
    for position in np.linspace(0, len(whole) - 1, 30).astype(int):
        flipped = whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            path.write_bytes(damaged)
            with pytest.raises(lusi.FormatError):
                lusi.load(path)


def test_a_write_that_fails_midway_keeps_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    model, path = LusiClassifier().fit(X, Y), tmp_path / "model.lusi"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"model\.lusi"):
            lusi.save(model, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]
