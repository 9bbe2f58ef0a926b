"""A study's folder, command, report and cluster."""

import csv
import html
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import lusi
from lusi import study
from lusi.cli import main
from lusi.study._report import verdict

SMALL = {"sizes": [15, 30], "repetitions": 8, "classes": ["SVM", "vSVM", "mvSVM_I2"]}
FIRST_FORMAT = Path(__file__).parents[1] / "data" / "study_v1"


def run(folder, config=SMALL, **settings):
    return study.run(config, folder, report=False, **settings)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def scored(folder):
    return sum(path.read_bytes().count(b"\n") - 1 for path in folder.glob("scores/l2_*"))


class Counted:
    """A score that counts the fits, and can interrupt them."""

    def __init__(self, limit=np.inf):
        self.calls, self.limit = 0, limit

    def __call__(self, x, truth, fit):
        self.calls += 1
        if self.calls > self.limit:
            raise KeyboardInterrupt
        return np.abs(fit - truth).mean()


def test_threads_change_no_byte(tmp_path):
    for threads in (1, 3):
        run(tmp_path / str(threads), threads=threads, folds=3)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


def test_an_interrupted_run_resumes_without_repeating_its_samples(tmp_path):
    whole, rest = Counted(), Counted()
    run(tmp_path / "whole", scores={"l1": whole}, threads=1)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "cut", scores={"l1": Counted(whole.calls // 2)}, threads=1)
    with pytest.raises(ValueError, match="not finished"):
        study.load(tmp_path / "cut")
    run(tmp_path / "cut", scores={"l1": rest}, threads=1)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")
    # Beyond its half, it fits the sample that was cut off and one that checks the functions.
    assert rest.calls <= whole.calls - whole.calls // 2 + 2 * 48


def test_a_killed_command_resumes(tmp_path):
    config = tmp_path / "study.toml"
    config.write_text("sizes = [60]\nrepetitions = 150\n")
    arguments = ["study", str(config), "--no-report", "-o"]
    environment = os.environ | {"PYTHONPATH": str(Path(lusi.__file__).parents[1])}
    command = [sys.executable, "-m", "lusi", *arguments, tmp_path / "cut", "--threads", "1"]
    with subprocess.Popen(command, env=environment) as process:
        while scored(tmp_path / "cut") < 3 and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    for name in ("cut", "whole"):
        assert main([*arguments, str(tmp_path / name)]) == 0
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


def test_a_torn_row_is_refitted_and_a_damaged_one_is_named(tmp_path):
    run(tmp_path)
    before = contents(tmp_path)
    matrix = tmp_path / "scores" / "l2_n15.csv"
    matrix.write_bytes(matrix.read_bytes()[:-5])
    run(tmp_path)
    assert contents(tmp_path) == before
    matrix.write_bytes(matrix.read_bytes().replace(b"\n0,2,", b"\n0,2,x"))
    with pytest.raises(lusi.FormatError, match=r"line 4 of .*l2_n15\.csv"):
        study.load(tmp_path)


def test_more_repetitions_extend_a_run(tmp_path):
    run(tmp_path / "grown", repetitions=3)
    run(tmp_path / "grown")
    run(tmp_path / "whole")
    assert contents(tmp_path / "grown") == contents(tmp_path / "whole")


def test_runs_are_pooled_and_shared_samples_count_once(tmp_path):
    parts = [run(tmp_path / "a"), run(tmp_path / "b", seed=5)]
    run(tmp_path / "c", repetitions=4)
    before = contents(tmp_path / "a")
    pooled = study.combine([tmp_path / name for name in "bca"], tmp_path / "all", report=False)
    stacked = np.vstack([part.scores("vSVM", 30, "l2") for part in parts])
    assert np.array_equal(pooled.scores("vSVM", 30, "l2"), stacked)
    assert {row["samples"] for row in pooled.marginals} == {16}
    assert repr(study.load(tmp_path / "all").marginals) == repr(pooled.marginals)
    assert contents(tmp_path / "a") == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sizes": [15]}, "differs in: sizes"),
        ({"population": {"x": "uniform"}}, "differs in: population"),
        ({"seed": 1}, "another seed"),
        ({"repetitions": 4}, "holds 8 repetitions"),
    ],
)
def test_another_studys_folder_is_left_alone(tmp_path, change, message):
    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        run(tmp_path, **change)
    assert contents(tmp_path) == before


def test_a_changed_function_makes_another_study(tmp_path):
    run(tmp_path, population={"probability": lambda x: x})
    with pytest.raises(ValueError, match="functions changed"):
        run(tmp_path, population={"probability": lambda x: x**2})
    assert study.load(tmp_path).facts["prevalence"] == pytest.approx(1.98 / 4.14)


def test_results_are_not_written_over_another_study(tmp_path):
    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="another study"):
        study.run(SMALL, seed=1).write(tmp_path, report=False)
    assert contents(tmp_path) == before


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "marginals.csv").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        run(tmp_path)
    assert contents(tmp_path) == {Path("marginals.csv"): b"mine"}


def test_two_runs_cannot_share_a_folder(tmp_path):
    def second_run(x, truth, fit):
        run(tmp_path)

    with pytest.raises(ValueError, match="already running"):
        run(tmp_path, scores={"other": second_run}, threads=1)


def test_the_first_format_opens(tmp_path):
    folder = shutil.copytree(FIRST_FORMAT, tmp_path / "old")
    stored = rows_of(folder / "marginals.csv")
    loaded = study.load(folder)
    assert [row["mean"] for row in loaded.marginals] == pytest.approx(
        [float(row["mean"]) for row in stored], rel=1e-12
    )
    extended = run(folder, loaded.settings, repetitions=5)
    assert np.array_equal(
        extended.scores("vSVM_I2", 12, "l2")[:3], loaded.scores("vSVM_I2", 12, "l2")
    )


def test_a_newer_format_is_refused(tmp_path):
    manifest = json.loads((FIRST_FORMAT / "study.json").read_text())
    (tmp_path / "study.json").write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(lusi.FormatError, match="newer"):
        study.load(tmp_path)


def test_the_command_writes_tables_and_then_the_report(tmp_path, capsys):
    config = tmp_path / "mine.toml"
    name = "a<script>$x$"
    config.write_text(f'sizes = [20]\n[classes]\nplain = {{}}\n"{name}" = {{v_matrix = "product"}}')
    folder = tmp_path / "out"
    arguments = ["study", "-o", str(folder)]
    assert main([*arguments, str(config), "--repetitions", "5", "--no-report", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fits"] == 60
    assert not list(folder.glob("report.html")) + list(folder.glob("figures"))
    first = rows_of(folder / "marginals.csv")[0]
    assert list(first)[:5] == ["perspective", "metric", "sample_size", "model_class", "mean"]

    assert main([*arguments, "--analyse"]) == 0
    page = (folder / "report.html").read_text("utf-8")
    assert "<script>" not in page
    assert html.escape(name) in page
    assert page.count("<img") == len(list(folder.glob("figures/*.png"))) == 7
    assert page.count("?</h3>") == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [("sizes = [", "not a TOML file"), ("repetition = 3", "repetition"), (None, "no file")],
)
def test_the_command_names_a_bad_configuration(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "bad.toml").write_text(text)
    assert main(["study", str(tmp_path / "bad.toml"), "-o", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_command_draws_from_a_file(tmp_path, capsys):
    x = np.random.default_rng(0).normal(size=(150, 2))
    lines = [f"{a},{'uv'[int(b > 0)]},{'yes' if a + b > 0 else 'no'}\n" for a, b in x]
    (tmp_path / "data.csv").write_text("".join(["a,b,y\n", *lines]))
    table = ["--table", str(tmp_path / "data.csv"), "--target", "y", "--repetitions", "2"]
    assert (
        main(["study", "tables", *table, "-o", str(tmp_path / "out"), "--no-report", "--json"]) == 0
    )
    summary = json.loads(capsys.readouterr().out)
    assert summary["prevalence"] == pytest.approx(np.mean(x.sum(1) > 0))
    assert summary["marginals"][0]["mean"] < 0.6
    pooling = ["study", "--combine", str(tmp_path / "out"), "-o", str(tmp_path / "all")]
    assert main(pooling) == 1
    assert "does not hold its table" in capsys.readouterr().err
    assert main([*pooling, *table, "--no-report"]) == 0


@pytest.mark.parametrize(
    ("signs", "word"),
    [("++0", "yes"), ("+00", "sometimes"), ("000", "no clear"), ("-00", "no, "), ("+-0", "mixed")],
)
def test_verdicts_follow_the_intervals(signs, word):
    middles = [2 * "-0+".index(sign) - 2 for sign in signs]
    assert verdict([{"mean_low": m - 1, "mean_high": m + 1} for m in middles]).startswith(word)


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(lusi.__file__).parents[1]))
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
        with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as local:
            yield local


def test_a_cluster_gives_the_same_bytes(tmp_path, cluster):
    arguments = ["study", "--repetitions", "6", "--no-report", "-o"]
    assert main([*arguments, str(tmp_path / "here")]) == 0
    assert main([*arguments, str(tmp_path / "far"), "--scheduler", cluster.scheduler_address]) == 0
    assert contents(tmp_path / "far") == contents(tmp_path / "here")


def test_a_killed_worker_changes_nothing(tmp_path, cluster):
    mark, here = tmp_path / "killed", os.getpid()
    target = study.sample(30, 5)[0]

    def mean_of_x(x):
        """Kills the first worker that comes to one sample in the middle of the study."""
        if os.getpid() != here and np.array_equal(x, target) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    classes = {"plain": {}, "mean": {"invariants": mean_of_x}}
    run(tmp_path / "here", classes=classes)
    run(tmp_path / "far", classes=classes, scheduler=cluster.scheduler_address)
    assert mark.exists()
    assert contents(tmp_path / "far") == contents(tmp_path / "here")
