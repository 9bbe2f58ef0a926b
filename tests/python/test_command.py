"""The ``lusi`` command, from files to files."""

import bz2
import csv
import gzip
import io
import json
import os
import pty
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lusi
from lusi.cli import main
from lusi.tables import Dataset, delimited, labelled, sample

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(lusi.__file__).parents[1])}
COMMAND = [sys.executable, "-m", "lusi"]
MODELS = pytest.mark.parametrize("model", [[], ["--exact"]], ids=["automatic", "exact"])


def patients(rows=80, seed=0):
    random = np.random.default_rng(seed)
    age, dose = random.integers(20, 80, rows), random.normal(size=rows).round(3)
    sex = random.choice(["F", "M"], rows)
    ill = (age - 50) / 8 + dose + random.logistic(size=rows) > 0
    return pd.DataFrame({"age": age, "dose": dose, "sex": sex, "y": np.where(ill, "yes", "no")})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patients().to_csv("data.csv", index=False)


class Command:
    def __init__(self, capture):
        self._capture = capture

    def __call__(self, *words):
        status = main([str(word) for word in words])
        out, self.err = self._capture.readouterr()
        assert status == 0, self.err
        return out

    def json(self, *words):
        return json.loads(self(*words, "--json"), parse_constant=pytest.fail)

    def fails(self, *words):
        assert main([str(word) for word in words]) in (1, 2)
        out, err = self._capture.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        return err

    def fit(self, frame=None, *options):
        (patients() if frame is None else frame).to_csv("train.csv", index=False)
        return self.json("fit", "train.csv", "--target", "y", "-o", "m", "--no-cv", *options)

    def predict(self, frame, *options):
        frame.to_csv("new.csv", index=False)
        text = self("predict", "m", "new.csv", *options)
        return pd.read_csv(io.StringIO(text), dtype={"prediction": str}, engine="pyarrow")

    def probabilities(self, frame):
        return self.predict(frame).iloc[:, 1:].to_numpy()


@pytest.fixture
def run(capfd):
    return Command(capfd)


@MODELS
def test_the_command_and_python_give_the_same_model(run, model):
    summary = run.fit(None, *model)
    assert (summary["rows"], summary["features"], summary["classes"]) == (80, 3, ["no", "yes"])
    estimator = lusi.LusiClassifier() if model else lusi.AutoLusiClassifier()
    X, new = patients().drop(columns="y"), patients(30, 1).drop(columns="y")
    estimator.fit(X, patients()["y"])
    predicted = run.predict(new)
    assert list(predicted) == ["prediction", "p_no", "p_yes"]
    assert_allclose(predicted.iloc[:, 1:], estimator.predict_proba(new), atol=1e-12)
    assert_array_equal(predicted.iloc[:, 1:], lusi.load("m").predict_proba(new))
    assert_array_equal(predicted["prediction"], estimator.predict(new))


def test_dates_and_truth_values_mean_the_same_in_a_file_and_in_a_frame(run):
    frame = patients().assign(
        age=lambda f: pd.Timestamp("2024-01-01") + pd.to_timedelta(f["age"], "D"),
        sex=lambda f: f["sex"] == "F",
    )
    X = frame.drop(columns="y")
    run.fit(frame)
    expected = run.probabilities(X)
    assert_allclose(lusi.load("m").predict_proba(X), expected, atol=1e-12)
    lusi.save(lusi.AutoLusiClassifier().fit(X, frame["y"]), "m")
    assert_allclose(run.probabilities(X), expected, atol=1e-12)
    groups = ["--invariant", "group:age", "--invariant", "group:Sex=TRUE"]
    text = run("fit", "train.csv", "-t", "y", "--no-cv", *groups)
    assert re.search(r"^2024-\d\d-\d\d[ :\d]*<age<=2024-", text, re.MULTILINE)
    assert "sex=1" in text


def test_a_model_fitted_on_an_array_reads_columns_by_position(run):
    X = patients()[["age", "dose"]]
    estimator = lusi.LusiClassifier().fit(X.to_numpy(), patients()["y"])
    lusi.save(estimator, "m")
    assert_array_equal(run.probabilities(X), estimator.predict_proba(X.to_numpy()))
    assert "must be 2, not 4" in run.fails("predict", "m", "data.csv")


def test_the_summary_says_what_was_used_and_what_was_not(run):
    frame = patients().assign(visit=pd.date_range("2024-01-01", periods=80)[::-1], nothing=None)
    frame.loc[:2, "y"] = None
    frame.to_csv("data.csv")
    text = run("fit", "data.csv", "--target", "Y", "--invariant", "group:Sex")
    for fact in ("77 rows, 4 features", "'column1': an identifier", "'nothing': empty", "'visit'"):
        assert fact in text
    for fact in ("3 rows with no value", "Brier score", "base rate", "sex", "not saved"):
        assert fact in text


def test_a_row_number_of_a_sorted_file_gives_no_skill(run):
    frame = patients(200).assign(y=["a"] * 100 + ["b"] * 100)
    frame.insert(0, "n", range(200))
    frame["entry"] = np.cumsum(frame["age"])
    frame.to_csv("data.csv", index=False)
    assert run.json("fit", "data.csv", "-t", "y")["cross_validation"]["skill"]["estimate"] < 0.05


def test_out_of_fold_predictions_give_the_printed_score(run):
    summary = run.json("fit", "data.csv", "-t", "y", "--folds", 3, "--out-of-fold", "folds.csv")
    folds = pd.read_csv("folds.csv")
    assert_array_equal(folds["line"], np.arange(2, 82))
    assert_array_equal(folds["observed"], patients()["y"])
    brier = np.mean((folds["p_yes"] - (folds["observed"] == "yes")) ** 2)
    assert summary["cross_validation"]["brier"]["estimate"] == pytest.approx(brier)


def test_the_report_keeps_names_as_text(run):
    patients().rename(columns={"age": "<script>"}).to_csv("data.csv", index=False)
    run("fit", "data.csv", "-t", "y", "--report", "report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_invariants_hold_in_the_predictions(run):
    run.fit(None, "--invariant", "group:sex")
    frame = patients().assign(p=run.predict(patients())["p_yes"], ill=lambda f: f["y"] == "yes")
    means = frame.groupby("sex")[["p", "ill"]].mean()
    assert_allclose(means["p"], means["ill"], atol=1e-6)

    patients(300, 1).drop(columns="y").to_csv("population.csv", index=False)
    run.fit(None, "--invariant", "prevalence:0.05", "--reference", "population.csv")
    assert run.predict(patients(300, 1))["p_yes"].mean() == pytest.approx(0.05, abs=1e-6)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--kernel ink --degree 2 --no-bounded", {"kernel": "ink", "degree": 2, "bounded": False}),
        ("--bandwidth 2 --regularization 0.1", {"bandwidth": 2, "regularization": 0.1}),
        ("--v-matrix product --reweight", {"v_matrix": "product", "reweight": True}),
        (
            "--invariant moments:2 --delta 0.01 --delta-mode absolute",
            {"invariants": "moments:2", "delta": 0.01, "delta_mode": "absolute"},
        ),
    ],
)
def test_options_select_and_reach_the_exact_model(run, words, options):
    assert run.fit(None, *words.split())["model"]["status"] == "solved"
    X = patients().drop(columns="y")
    expected = lusi.LusiClassifier(**options).fit(X, patients()["y"]).predict_proba(X)
    assert_allclose(run.probabilities(X), expected, atol=1e-12)


def test_regression(run):
    frame = patients().assign(y=lambda f: 3 * f["dose"] + f["age"] / 10)
    frame.to_csv("data.csv", index=False)
    assert "--regression" in run.fails("fit", "data.csv", "-t", "y")
    assert "RMSE" in run("fit", "data.csv", "-t", "y", "--regression", "-o", "m")
    assert_allclose(run.predict(frame)["prediction"].astype(float), frame["y"], atol=0.3)
    assert run.json("evaluate", "m", "data.csv")["scores"]["r2"]["estimate"] > 0.99


def test_evaluate_scores_what_predict_writes(run):
    run.fit()
    test = patients(300, 1)
    p, ill = run.predict(test)["p_yes"], test["y"] == "yes"
    test.assign(y=test["y"].str.upper()).to_csv("test.csv", index=False)
    found = run.json("evaluate", "m", "test.csv", "--threshold", 0.2)
    assert found["scores"]["brier"]["estimate"] == pytest.approx(np.mean((p - ill) ** 2))
    assert found["decisions"] == pd.crosstab(ill, p > 0.2).to_numpy().tolist()
    assert_array_equal(run.predict(test, "--threshold", 0.2)["prediction"] == "yes", p > 0.2)


def test_the_audit_finds_a_group_that_the_model_never_saw(run):
    run.fit()
    test = patients(400, 1).assign(site=["north", "south"] * 200)
    test.loc[test["site"] == "south", "y"] = "yes"
    test.to_csv("test.csv", index=False)
    worst = run.json("evaluate", "m", "test.csv", "--audit", "group:site")["audit"]["worst"][0]
    assert "south" in worst["name"]
    assert worst["broken"]


def test_evaluate_with_labels_that_the_model_lacks(run):
    run.fit()
    test = patients()
    test.loc[0, "y"] = "maybe"
    test.to_csv("test.csv", index=False)
    assert "no class 'maybe'" in run("evaluate", "m", "test.csv")
    test.assign(y=[0, 1] * 40).to_csv("test.csv", index=False)
    assert "not the model's classes" in run.fails("evaluate", "m", "test.csv")
    test.drop(columns="y").to_csv("test.csv", index=False)
    assert "--target" in run.fails("evaluate", "m", "test.csv")


def test_blocks_change_nothing(run, monkeypatch):
    run.fit()
    test = patients(1000, 1)
    test.loc[700, "sex"] = "X"
    whole, scores = run.predict(test), run.json("evaluate", "m", "new.csv")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    pd.testing.assert_frame_equal(run.predict(test), whole, atol=1e-12)
    assert run.json("evaluate", "m", "new.csv")["decisions"] == scores["decisions"]
    monkeypatch.setattr(labelled, "SAMPLE_CELLS", 1000)
    sampled = run.json("evaluate", "m", "new.csv", "--audit", "mean")
    assert sampled["scores"]["auc"]["estimate"] == pytest.approx(
        scores["scores"]["auc"]["estimate"]
    )
    assert 100 < sampled["audit"]["worst"][0]["rows"] <= 333


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_output_formats_carry_an_id(run, name):
    run.fit()
    new = patients(3).assign(key=["007", "a,b", "NA"])
    expected = run.predict(new)
    run("predict", "m", "new.csv", "--id", "key", "-o", name)
    if name.endswith("parquet"):
        written = pd.read_parquet(name)
    else:
        written = pd.read_csv(name, sep="\t" if "tsv" in name else ",", keep_default_na=False)
    assert written["key"].tolist() == ["007", "a,b", "NA"]
    assert_allclose(written["p_yes"], expected["p_yes"])
    assert run.json("predict", "m", "new.csv")["columns"]["p_no"] == expected["p_no"].tolist()


def test_a_row_of_missing_cells_keeps_its_place(run):
    run.fit()
    Path("new.csv").write_text("age,dose,sex\n20,-2,F\n,,\n\n79,2,M\n,,\n")
    assert len(run("predict", "m", "new.csv").splitlines()) == 1 + 3
    assert "1 empty row below" in run.err
    pd.DataFrame({"age": ["20", None], "dose": ["1", None], "sex": ["F", None]}).to_parquet("new")
    assert run.json("predict", "m", "new")["rows"] == 2
    run.predict(patients().assign(dose=None))
    assert "no row has a value in 'dose'" in run.err


def test_a_sample_keeps_rare_rows_and_invariants_hold_on_all(run, monkeypatch):
    frame = patients(4000)
    frame.loc[3000:3002, "sex"] = "X"
    frame.loc[3000:3002, "y"] = ["yes", "no", "no"]
    frame.loc[77, "y"] = "rare"
    options = ["--sample", 200, "--invariant", "group:sex", "--invariant", "moments:1:dose"]
    run.fit(frame, *options)
    whole = run.probabilities(frame)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 5000)
    summary = run.fit(frame, *options)
    assert summary["rows"] == 4000
    assert 150 < summary["fitted_rows"] < 270
    assert "of the 4,000 rows" in summary["notes"][0]
    assert_allclose(run.probabilities(frame), whole, atol=1e-7)

    errors = whole[:, 2] - (frame["y"] == "yes")
    assert errors[frame["sex"] == "F"].mean() == pytest.approx(
        0, abs=5e-4
    )  # 'rare' has half a case
    frame.loc[77, "y"] = "no"
    run.fit(frame, *options)
    errors = run.predict(frame)["p_yes"] - (frame["y"] == "yes")
    assert_allclose(
        [*errors.groupby(frame["sex"]).mean(), errors @ frame["dose"] / 4000], 0, atol=1e-7
    )


def test_the_exact_model_streams_through_a_file_that_is_not_held(run, monkeypatch):
    frame, options = patients(1500), ["--rank", 20, "--invariant", "group:sex"]
    run.fit(frame, *options)
    whole = run.probabilities(frame)
    monkeypatch.setattr(sample, "_MOST_ROWS", 300)
    monkeypatch.delattr(Dataset, "whole")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 5000)
    summary = run.json("fit", "train.csv", "-t", "y", "-o", "m", *options)
    assert summary["fitted_rows"] == 1500
    assert "cross-validated on a random" in summary["notes"][0]
    assert_allclose(run.probabilities(frame), whole, atol=1e-6)


def test_more_rows_than_memory_allows_are_sampled_or_refused(run, monkeypatch):
    monkeypatch.setattr(lusi._core, "default_memory_bytes", lambda: 50_000)
    assert run.fit(patients(1000))["fitted_rows"] < 400
    assert "add --sample 260" in run.fails("fit", "train.csv", "-t", "y", "--sample", 0)


def test_text_stays_text_in_a_spreadsheet_and_on_a_terminal(run):
    frame = patients().replace({"yes": "=1+1", "no": "\x1b[2J"}).assign(key="@SUM(A1)")
    frame.to_csv("data.csv", index=False)
    assert "\x1b" not in run("fit", "data.csv", "-t", "y", "-o", "m", "--no-cv")
    rows = list(csv.reader(run("predict", "m", "data.csv", "--id", "key").splitlines()))
    assert {row[0] for row in rows[1:]} == {"'@SUM(A1)"}
    assert "'=1+1" in {row[1] for row in rows}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("fit absent.csv -t y", "absent.csv: No such file"),
        ("fit . -t y", "directory"),
        ("fit data.csv", "--target"),
        ("fit data.csv -t 9", "not one of the 4 columns"),
        ("fit data.csv -t y --kernel cubic", "cubic"),
        ("fit data.csv -t y --regularization -1", "regularization"),
        ("fit data.csv -t y --bandwidth wide", "'wide'"),
        ("fit data.csv -t y --invariant group:height", "height"),
        ("fit data.csv -t y --ignore sex --invariant group:Sex", "not one: ignored"),
        ("fit data.csv -t y --invariant nonsense", "nonsense"),
        ("fit data.csv -t y --delta 0.1", "--invariant"),
        ("fit data.csv -t y --folds 1", "folds"),
        ("fit data.csv -t y --weights dose", "negative"),
        ("fit data.csv -t y --weights y", "different columns"),
        ("fit data.csv -t y --encoding morse", "morse"),
        ("fit data.csv -t y --regression", "'y'"),
        ("fit data.csv -t y --surprise", "--surprise"),
        ("fit data.csv -t y -o nowhere/m", "no folder"),
        ("fit data.csv -t y -o a --report a", "two outputs"),
        ("predict data.csv m", "data.csv"),
        ("predict m data.csv --threshold 2", "threshold"),
        ("predict m data.csv --id name", "--id name"),
        ("predict m data.csv -o out.xlsx", ".parquet"),
        ("evaluate m data.csv --audit group:height", "height"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(run, words, cause):
    run.fit(patients(20))
    before = sorted(os.listdir())
    assert cause in run.fails(*words.split())
    assert sorted(os.listdir()) == before


def test_an_error_is_json_too(capfd):
    assert main(["fit", "absent.csv", "-t", "y", "--json"]) == 1
    assert "absent.csv" in json.loads(capfd.readouterr().out)["error"]


# The faults that other classifiers have had, through the command.


@MODELS
def test_a_tie_goes_to_the_first_class_and_constant_columns_give_the_base_rate(run, model):
    run.fit(pd.DataFrame({"x": 1.5, "y": ["b", "a"] * 10}), *model)
    predicted = run.predict(pd.DataFrame({"x": [1.5, 9]}))
    assert_allclose(predicted["p_a"], 0.5, atol=1e-9)
    assert_array_equal(predicted["prediction"] == "b", predicted["p_b"] > predicted["p_a"])


@MODELS
def test_three_classes_in_any_order_with_a_class_of_one_row(run, model):
    frame = patients(41).assign(y=["b", "a"] * 20 + ["c"])
    far = frame.assign(age=1e6, dose=-1e6)
    run.fit(frame, *model)
    expected = run.predict(frame)
    assert list(expected)[1:] == ["p_a", "p_b", "p_c"]
    assert_allclose(run.probabilities(far).sum(axis=1), 1)
    run.fit(frame[::-1], *model)
    pd.testing.assert_frame_equal(run.predict(frame), expected, atol=1e-9)
    assert "Brier" in run("fit", "train.csv", "-t", "y", *model)


def test_tied_inputs_tend_to_their_rates(run):
    frame = pd.DataFrame({"x": [0] * 4 + [1] * 4, "y": [0, 0, 0, 1, 0, 1, 1, 1]})
    run.fit(frame, "--regularization", 1e-8)
    assert_allclose(run.predict(frame[3:5])["p_1"], [0.25, 0.75], atol=1e-6)
    assert "Wrote" in run("fit", "train.csv", "-t", "y", "-o", "m")


@MODELS
def test_changes_that_must_change_nothing(run, model):
    frame = patients(40)
    copies = np.arange(40) % 3 + 1
    repeated = frame.loc[frame.index.repeat(copies)]
    run.fit(repeated, *model)
    expected = run.probabilities(frame)
    assert_array_equal(run.probabilities(frame[frame.columns[::-1]]), expected)

    outlier = frame[:1].assign(age=10**6, sex="X", w=0)
    run.fit(pd.concat([frame.assign(w=copies), outlier]), "--weights", "w", *model)
    assert_allclose(run.probabilities(frame), expected, atol=1e-6)

    def other_units(rows):
        return rows.assign(age=rows["age"] * 1e200, dose=rows["dose"] / 1000 + 1, constant=7)

    run.fit(other_units(repeated).assign(empty=None), *model)
    assert_allclose(run.probabilities(other_units(frame).assign(empty="x")), expected, atol=1e-6)


@MODELS
def test_an_invariant_given_twice_or_zero_everywhere(run, model):
    once = ["--invariant", "group:sex", *model]
    run.fit(None, *once)
    expected = run.probabilities(patients())
    run.fit(None, *once, *once, "--invariant", "box:age=200..300")
    assert_allclose(run.probabilities(patients()), expected, atol=1e-6)


def test_an_overflow_is_an_error_not_nan(run):
    patients().assign(age=lambda f: f["age"] * 1e200).to_csv("data.csv", index=False)
    error = run.fails("fit", "data.csv", "-t", "y", "--kernel", "poly", "--no-scaling")
    assert "poly" in error or "age" in error


def test_new_categories_are_counted_and_missing_markers_are_alike(run):
    run.fit()
    new = (
        patients(1)
        .loc[[0] * 5]
        .assign(sex=["X", "Z", "", "NA", "?"], dose=["", "NaN", "None", "n/a", "?"])
    )
    p = run.predict(new)["p_yes"]
    assert (p[0], p[2], p[2]) == (p[1], p[3], p[4])
    assert "'sex' has 2 cells" in run.err


def test_a_target_that_is_an_identifier_is_refused(run):
    for rows in (50, 5000):
        patients(rows).assign(y=[f"p{i}" for i in range(rows)]).to_csv("data.csv", index=False)
        assert "identifier" in run.fails("fit", "data.csv", "-t", "y")


def test_a_measurement_with_repeated_values_is_refused(run):
    patients(300).assign(y=lambda f: f["dose"].round(1)).to_csv("data.csv", index=False)
    assert "--regression" in run.fails("fit", "data.csv", "-t", "y")
    assert "--regression" in run.fails("fit", "data.csv", "-t", "dose", "--categorical", "dose")
    assert "--regression" in run("fit", "data.csv", "-t", "age", "--no-cv")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"x": 1, "y": 0}]', "JSON"),
        (bz2.compress(b"x,y"), "bzip2"),
        (b"x,y\n1,NA\n2,EU\n", "--not-missing"),
        (gzip.compress(b"a" * 2**26, 1), "a line is longer than the limit"),
        (b"x," * 1_000_010 + b"y\n", "the limit is 1,000,000"),
        (b"1 100000:1\n" * 6000, "4.8 GB"),
        (b"x,y\n" + b"".join(b"%d,c%d\n" % (i % 7, i // 3) for i in range(3003)), "limit is 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_no_tables_or_past_a_limit_are_refused(run, content, cause):
    Path("data.csv").write_bytes(content)
    assert cause in run.fails("fit", "data.csv", "-t", "y")


def test_a_solver_that_stops_early_is_not_a_success(run):
    words = ["--regularization", "1e-4", "--max-iter", "1", "--invariant", "moments:3", "-o", "m"]
    assert "--max-iter" in run.fails("fit", "data.csv", "-t", "y", *words)
    assert not Path("m").exists()


def test_a_damaged_model_is_refused(run):
    run.fit()
    whole = Path("m").read_bytes()
    altered = whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]
    for damaged, cause in [(b"", "not a lusi"), (whole[:-9], "truncated"), (altered, "checksum")]:
        Path("m").write_bytes(damaged)
        assert cause in run.fails("predict", "m", "data.csv")


def test_an_input_is_never_an_output(run):
    run.fit()
    Path("link").symlink_to("data.csv")
    before = Path("data.csv").read_bytes(), Path("m").read_bytes()
    for words in (
        "fit data.csv -t y -o link",
        "fit data.csv -t y --report ./data.csv",
        "predict m link -o data.csv",
        "predict m data.csv -o m",
    ):
        assert "also an input" in run.fails(*words.split())
    assert (Path("data.csv").read_bytes(), Path("m").read_bytes()) == before


def test_a_bad_row_in_a_late_block_leaves_the_old_output(run, monkeypatch):
    run.fit()
    Path("out.csv").write_text("old")
    Path("new.csv").write_text(patients(500).to_csv(index=False) + "old,1,F,no\n")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    assert "line 502" in run.fails("predict", "m", "new.csv", "-o", "out.csv")
    assert Path("out.csv").read_text() == "old"


# What only a process of its own can show.


@pytest.mark.parametrize("words", ["predict m data.csv -o old", "fit data.csv -t y --no-cv -o old"])
def test_a_write_that_fails_midway_leaves_the_old_file(run, words):
    run.fit()
    Path("old").write_text("old")
    before = sorted(os.listdir())
    done = subprocess.run(
        [sys.executable, "-B", *COMMAND[1:], *words.split()],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "old" in done.stderr
    assert (Path("old").read_text(), sorted(os.listdir())) == ("old", before)


def test_pipes_in_an_ascii_locale_and_without_heavy_imports(run):
    content = patients().replace({"yes": "sí"}).to_csv(index=False).encode()
    environment = ENVIRONMENT | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    heavy = {"sklearn", "pandas", "matplotlib", "rich", "scipy.linalg"}
    for words in ("fit - -t y -o m", "evaluate m -", "predict m -"):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], *words.split()],
            input=gzip.compress(content),
            env=environment,
            capture_output=True,
            check=True,
        )
        imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
        assert "numpy" in imported
        assert not imported & heavy
    assert done.stdout.decode().startswith("prediction,p_no,p_sí\n")


def test_long_work_shows_a_bar_and_stops_on_ctrl_c():
    patients(6000).to_csv("data.csv", index=False)
    screen, terminal = pty.openpty()
    words = ["fit", "data.csv", "-t", "y", "--folds", "100", "-o", "m"]
    with subprocess.Popen(
        [*COMMAND, *words],
        env=ENVIRONMENT | {"TERM": "xterm"},
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)
    assert os.listdir() == ["data.csv"]
