"""The time of the evaluation tools, beside the nearest calls of scikit-learn and pandas.

    python benchmarks/evaluation.py

Times are CPU time, the best of three. The peers give no intervals or tests, so they do less.
"""

import time
import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import cross_val_predict

from lusi import AutoLusiClassifier, inspection, metrics
from lusi.report import fit_report
from lusi.validation import cross_validate

Work = Callable[[], object]


def draw(rows: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(rows)
    x = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("x")
    p = expit(x["x0"] + x["x1"] * x["x2"]).to_numpy()
    return x, (rng.random(rows) < p).astype(int), p


def on_probabilities(rows: int) -> dict[str, tuple[Work, Work | None]]:
    x, y, p = draw(rows)
    scores = peer.brier_score_loss, peer.log_loss, peer.roc_auc_score
    return {
        "scores": (
            lambda: metrics.score(y, p),
            lambda: ([score(y, p) for score in scores], peer.accuracy_score(y, p > 0.5)),
        ),
        "reliability": (
            lambda: metrics.reliability(y, p),
            lambda: calibration_curve(y, p, n_bins=15, strategy="quantile"),
        ),
        "audit": (
            lambda: metrics.audit(x, y, p),
            lambda: [
                pd.Series(p - y).groupby(pd.qcut(x[name], 4), observed=True).agg(["mean", "sem"])
                for name in x
            ],
        ),
    }


def on_a_model(rows: int) -> dict[str, tuple[Work, Work | None]]:
    x, y, _ = draw(rows)
    model = AutoLusiClassifier(n_jobs=1).fit(x, y)
    validation = cross_validate(model, x, y)
    return {
        "cross-validation": (
            lambda: cross_validate(model, x, y),
            lambda: cross_val_predict(model, x, y, method="predict_proba"),
        ),
        "importance": (
            lambda: inspection.importance(model, x, y),
            lambda: permutation_importance(model, x, y, scoring="neg_brier_score"),
        ),
        "effect": (
            lambda: inspection.effect(model, x, "x0"),
            lambda: partial_dependence(model, x, ["x0"], grid_resolution=25),
        ),
        "report": (lambda: fit_report(model, validation), None),
    }


def milliseconds(work: Work) -> float:
    return 1e3 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def main() -> None:
    print("| Tool | Rows | lusi, ms | Peer, ms | Ratio |\n|---|---:|---:|---:|---:|")
    for tools, sizes in ((on_probabilities, (500, 1_000_000)), (on_a_model, (200, 2000))):
        for rows in sizes:
            for name, (ours, theirs) in tools(rows).items():
                own = milliseconds(ours)
                other = theirs and milliseconds(theirs)
                beside = f"{other:,.1f} | {other / own:.1f}×" if other else " | "
                print(f"| {name} | {rows:,} | {own:,.1f} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
