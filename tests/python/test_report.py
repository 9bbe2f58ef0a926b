"""The plots, and the report as Chromium shows it."""

import base64
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import lusi
from lusi import metrics, plot
from lusi.plot import style
from lusi.report import fit_report
from lusi.validation import cross_validate

SCRIPT = "<script>document.title='ran'</script>"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=["<script>", "$a_$ 年齢", "noise"])
    X[SCRIPT] = rng.choice(['"><img src=x>', "{{ 7 * 7 }}"], 150)
    signal = 2 * X["<script>"] + X["$a_$ 年齢"] + 2 * (X[SCRIPT] < "{") + rng.normal(size=150)
    return X, signal.to_numpy()


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_commands_report_is_self_contained_and_keeps_names_as_text(rows, tmp_path):
    X, signal = rows
    X.assign(y=np.where(signal > 1, "<b>yes", "no")).to_csv(tmp_path / "data.csv", index=False)
    report = tmp_path / "report.html"
    command = [sys.executable, "-m", "lusi", "fit", tmp_path / "data.csv", "--target", "y"]
    options = ["-o", tmp_path / "model", "--invariant", f"group:{SCRIPT}", "--report", report]
    subprocess.run([*command, *options], check=True, cwd=lusi.__path__[0] + "/..")

    events = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_viewport_size({"width": 400, "height": 800})
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(report.as_uri())
        assert page.locator("script, b").count() == 0 and page.title() != "ran"
        assert page.locator("h2").count() == 6
        text = page.inner_text("main")
        images = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.src])")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert [event for event in events if not event.startswith("data:")] == [report.as_uri()]
    assert f'{SCRIPT}="><img src=x>' in text and "{{ 7 * 7 }}" in text and "Brier score" in text
    assert len(images) == 4 and all(width > 200 for width, _ in images)
    importance = ElementTree.fromstring(base64.b64decode(images[2][1].partition(",")[2]))
    assert {"<script>", "$a_$ 年齢"} <= set(importance.itertext())


@pytest.mark.parametrize(
    ("estimator", "target", "finding"),
    [
        (lusi.LusiRegressor(invariants="mean"), lambda s: s, "mean squared error is"),
        (lusi.LusiClassifier(invariants="moments:1"), lambda s: np.digitize(s, [0, 2]), "lower"),
        (lusi.AutoLusiClassifier(), lambda s: np.arange(len(s)) % 2, "finding warning"),
    ],
)
def test_the_report_says_whether_there_is_skill(rows, estimator, target, finding):
    X, y = rows[0], target(rows[1])
    assert finding in fit_report(estimator.fit(X, y), cross_validate(estimator, X, y))


def test_the_plots_show_the_computed_numbers(rows):
    X, y = rows[0], rows[1] > 1
    model = lusi.AutoLusiClassifier("group:noise").fit(X, y)
    p = model.predict_proba(X)
    _, axes = style.figure(5)

    bins = metrics.reliability(y, p)
    drawn = plot.reliability(y, p, ax=axes[0]).lines[1].get_xydata()
    np.testing.assert_array_equal(drawn, [(b.predicted, b.observed.estimate) for b in bins])

    lines = {
        line.get_label(): line.get_xdata() for line in plot.invariants(model, ax=axes[1]).lines
    }
    assert len(lines["target"]) == 4
    np.testing.assert_allclose(lines["model"], lines["target"], atol=1e-8)

    labels = plot.importance(cross_validate(model, X, y), ax=axes[2]).get_yticklabels()
    assert labels[0].get_text() == "<script>"
    curve = plot.effect(model, X, "<script>", ax=axes[3]).lines[0].get_ydata()
    assert curve[0] < 0.2 and curve[-1] > 0.8
    audit = metrics.audit(X, y, np.full(len(y), y.mean()))
    assert "<script>" in plot.audit(audit, ax=axes[4]).get_yticklabels()[0].get_text()
