import json

import numpy as np
import pandas as pd
import pytest

from lusi import theory
from lusi.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    t = np.arange(1, 41)
    u = np.random.default_rng(0).random(40)
    pd.DataFrame({"u": u, "v": np.sin(t), "y": np.where(u > 0.5, "$a^", "b")}).to_csv("rows.csv")
    pd.DataFrame({"index": t, "g": t**2 / 2}).to_csv("curve.csv", index=False)
    pd.DataFrame({"a": [1, None, 3], "b": [1, 2, 4]}).to_csv("gap.csv", index=False)

    def run(line):
        status = main(["theory", *line.split()])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("bound hoeffding --functions 1e3 --epsilon 0.05", "rows", 2120),
        ("bound growth --vc-dimension 50 --rows 20", "vacuous", True),
        ("count rows.csv --ignore y", "count", 40 * 39 + 2),
        ("entropy --family intervals --rows 3 9", "entropy", np.log([7, 46])),
        ("sine 0,1,0", "alpha", 11 * np.pi),
        ("srm rows.csv --target y --problem classification --leave-one-out", "selected", 1),
        ("margin rows.csv --target y", "separable", True),
        ("margin rows.csv --target y --ignore u", "separable", False),
        ("risk", "best_coefficients", [2.4]),
        ("tikhonov curve.csv --target g --gamma 0", "solution", [820**2 / 2 / 22140]),
        ("differentiate curve.csv --target g --noise 2", "residual_norm", 2),
        ("mercer curve.csv --ignore g --keep index --kernel linear", "eigenvalues", [22140 / 40]),
    ],
)
def test_each_tool_answers_and_draws(run, tmp_path, line, key, value):
    status, text, _ = run(f"{line} --json")
    assert status == 0 and json.loads(text)[key] == pytest.approx(value)
    draws = not line.startswith("count")
    status, text, _ = run(line + " --plot figure.svg" * draws)
    assert status == 0 and text
    assert not draws or "<svg" in (tmp_path / "figure.svg").read_text()


def test_holdout_and_the_written_solution(run):
    assert str(theory.holdout_bound(7, rows=50)) in run("holdout --errors 7 --rows 50")[1]
    assert run("differentiate curve.csv --target g --gamma 0 -o out.csv")[0] == 0
    assert pd.read_csv("out.csv").iloc[19].tolist() == pytest.approx([20, 20])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bound regression --vc-dimension 3 --rows 9", "needs --ceiling"),
        ("bound hoeffding --vc-dimension 3 --rows 9", "does not take --vc-dimension"),
        ("count rows.csv", "--ignore y"),
        ("count gap.csv", "'a' is empty at line 3"),
        ("srm curve.csv --keep index --target g --problem regression", "ceiling"),
        ("margin rows.csv", "--target"),
        ("sine 012", "012"),
        ("risk --plot figure.txt", ".png"),
        ("tikhonov curve.csv --target g -o curve.csv", "also an input"),
    ],
)
def test_bad_input_gets_one_line(run, line, message):
    status, text, errors = run(line)
    assert status != 0 and not text and message in errors.splitlines()[-1]
