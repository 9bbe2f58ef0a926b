"""Fitting and predicting on a cluster of processes, which listens on loopback only."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lusi
from lusi import AutoLusiClassifier, LusiCalibrator, LusiClassifier, LusiRegressor, _core

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

ROWS = 9000
SMALL = {"rank": 40, "memory_bytes": 3e6}  # so that a small table streams


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=list("abc"))
    frame["sex"] = np.sort(rng.choice(["f", "m", "x"], ROWS))  # no partition has every level
    score = np.sin(2 * frame["a"]) + (frame["sex"] == "f") + rng.normal(size=ROWS)
    frame.loc[:2500, "c"] = np.nan
    return frame.assign(score=score, label=np.where(score > 0.4, "yes", "no"))


def features(frame):
    return frame[["a", "b", "c", "sex"]]


def test_a_frame_gives_the_local_fit_and_lazy_predictions(frame):
    spread = dd.from_pandas(frame, npartitions=5)
    model = LusiClassifier(invariants="group:sex", **SMALL).fit(features(spread), spread["label"])
    local = LusiClassifier(invariants="group:sex", **SMALL).fit(features(frame), frame["label"])
    assert model.summary_["passes"] >= 3
    assert list(model.classes_) == ["no", "yes"]
    assert list(model.feature_names_in_) == ["a", "b", "c", "sex"]
    lazy = model.predict_proba(features(spread))
    assert isinstance(lazy, da.Array)
    np.testing.assert_allclose(lazy.compute(), local.predict_proba(features(frame)), atol=1e-7)
    np.testing.assert_array_equal(
        model.predict(features(spread), 0.3).compute(), local.predict(features(frame), 0.3)
    )
    assert model.score(features(spread), spread["label"]) == local.score(
        features(frame), frame["label"]
    )
    with pytest.raises(ValueError, match="same order"):
        model.predict(spread[["b", "a", "c", "sex"]])


def test_arrays_may_be_chunked_differently_or_local(frame):
    x, y = frame[["a", "b"]].to_numpy(), frame["score"].to_numpy()
    weights, groups = np.arange(ROWS) % 3, np.char.add("p", (np.arange(ROWS) // 4).astype(str))
    spread = da.from_array(x, chunks=((4000, 0, 5000), (1, 1)))
    model = LusiRegressor(**SMALL).fit(
        spread, da.from_array(y, chunks=2600), weights, da.from_array(groups, chunks=3500)
    )
    local = LusiRegressor(**SMALL).fit(x, y, weights, groups)
    np.testing.assert_allclose(model.predict(spread).compute(), local.predict(x), atol=1e-7)
    assert model.score(spread, y) == pytest.approx(local.score(x, y))
    with pytest.raises(ValueError, match="y has 10 values, but there are 9000 rows"):
        LusiRegressor().fit(spread, y[:10])


@pytest.mark.parametrize(
    "model",
    [
        LusiClassifier(),
        LusiClassifier(reweight=True),
        LusiClassifier(invariants=lambda X: X["a"] > 0),
        AutoLusiClassifier(invariants="group:sex"),
    ],
)
def test_a_small_frame_gives_the_local_fit_with_any_option(frame, model):
    few = frame[::50]
    spread = dd.from_pandas(few, npartitions=3)
    found = model.fit(features(spread), spread["label"]).predict_proba(features(spread)).compute()
    expected = model.fit(features(few), few["label"]).predict_proba(features(few))
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_the_calibrator_takes_a_series(frame):
    spread = dd.from_pandas(frame, npartitions=3)
    found = LusiCalibrator().fit(spread["a"], spread["label"]).predict(spread["a"]).compute()
    expected = LusiCalibrator().fit(frame["a"], frame["label"]).predict(frame["a"])
    np.testing.assert_array_equal(found, expected)


def test_past_the_budget_the_automatic_model_samples_and_meets_invariants_on_all(
    frame, monkeypatch
):
    monkeypatch.setattr(_core, "default_memory_bytes", lambda: 1e5)
    spread = dd.from_pandas(frame, npartitions=3)
    model = AutoLusiClassifier("group:sex").fit(features(spread), spread["label"])
    assert model.summary_["rows"] < 500
    gaps = model.predict_proba(features(frame))[:, 1] - (frame["label"] == "yes")
    np.testing.assert_allclose(gaps.groupby(frame["sex"]).mean(), 0, atol=1e-6)
    with pytest.raises(lusi.LimitError, match=r"reweighting needs all 9,000 rows.* MB"):
        LusiClassifier(reweight=True).fit(features(spread), spread["label"])


def test_an_error_on_a_worker_keeps_its_type_and_words(frame):
    spread = dd.from_pandas(frame.assign(b=np.inf), npartitions=2)
    with pytest.raises(lusi.InputError, match="'b' contains infinity"):
        LusiClassifier().fit(features(spread), spread["label"])


def test_a_worker_killed_midway_changes_nothing(frame, client, tmp_path):
    log = str(tmp_path / "reads")

    def read(block, block_id=None):
        """The worker that reads the last block for the third time, in the sums, kills itself."""
        if block_id[0] == 5:
            with open(log, "a") as file:
                file.write(f"{os.getpid()}\n")
            if len(Path(log).read_text().split()) == 3:
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    x, y = frame[["a", "b"]].to_numpy(), frame["label"].to_numpy()
    spread = da.from_array(x, chunks=(1500, 2)).map_blocks(read, meta=x[:0])
    model = LusiClassifier(**SMALL).fit(spread, y)
    readers = [int(pid) for pid in Path(log).read_text().split()]
    assert len(readers) > 3
    assert readers[2] not in client.run(os.getpid).values()
    np.testing.assert_allclose(
        model.predict_proba(x), LusiClassifier(**SMALL).fit(x, y).predict_proba(x), atol=1e-7
    )
