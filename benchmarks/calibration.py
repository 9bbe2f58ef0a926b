"""LusiCalibrator against Platt's scaling and isotonic regression.

    python benchmarks/calibration.py accuracy FOLDER [--cache DIR]
    python benchmarks/calibration.py speed

FOLDER holds CSV tables with the label last; the binary ones are used. Each base model scores a
training sample out of fold, every calibrator learns from those same scores, and all are tested on
the refitted model's scores for other rows.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from timeit import repeat

import numpy as np
import pandas as pd
from accuracy_peers import coded
from accuracy_tables import Table, read_folder, split
from joblib import Memory, Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from lusi import LusiCalibrator

BASES = {
    "Random forest": lambda: RandomForestClassifier(50, random_state=0),
    "Naive Bayes": GaussianNB,
    "SVC": SVC,
    "Boosting": lambda: HistGradientBoostingClassifier(random_state=0),
}


def base_scores(table: Table, base: str, rows: int, seed: int) -> tuple[np.ndarray, ...]:
    """Out-of-fold scores and labels of the training sample, then those of the test rows."""
    train, test = split(table, rows, seed)
    x, x_test = coded(table.x.iloc[train], table.x.iloc[test])
    model, y = BASES[base](), table.y[train]
    method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    held_out = cross_val_predict(model, x, y, cv=5, method=method)
    tested = getattr(model.fit(x, y), method)(x_test)
    if method == "predict_proba":
        held_out, tested = held_out[:, 1], tested[:, 1]
    return held_out, y, tested, table.y[test]


def platt(scores: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    frozen = FrozenEstimator(GivenScores().fit(scores[:, None], y))
    everything = [(np.arange(len(y)), np.arange(len(y)))]
    model = CalibratedClassifierCV(frozen, method="sigmoid", cv=everything).fit(scores[:, None], y)
    return model.predict_proba(new[:, None])[:, 1]


class GivenScores(ClassifierMixin, BaseEstimator):
    """Hands its one column to scikit-learn's calibration as a decision function."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> GivenScores:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return x[:, 0]

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[(x[:, 0] > 0).astype(int)]


CALIBRATORS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "lusi": lambda scores, y, new: LusiCalibrator().fit(scores, y).predict(new),
    "Platt": platt,
    "Isotonic": lambda scores, y, new: (
        IsotonicRegression(out_of_bounds="clip").fit(scores, y).predict(new)
    ),
}


def scaled_losses(p: np.ndarray, y: np.ndarray, rate: float) -> tuple[float, float]:
    """The Brier score and the log loss, over those of predicting the training rate."""
    missed = np.clip(np.where(y == 1, p, 1 - p), 1e-6, 1)  # isotonic regression returns 0 and 1
    base = np.where(y == 1, rate, 1 - rate)
    return np.mean((p - y) ** 2) / np.mean((rate - y) ** 2), np.log(missed).mean() / np.log(
        base
    ).mean()


def accuracy(folder: Path, seeds: int, cache: Path | None) -> None:
    tables = [table for table in read_folder(folder) if table.classes == 2]
    cases = list(product((100, 800), BASES, tables, range(seeds)))
    score = Memory(cache, verbose=0).cache(base_scores)
    scored = Parallel(-1)(
        delayed(score)(table, base, rows, seed) for rows, base, table, seed in cases
    )
    results = pd.DataFrame(
        [
            (rows, base, name, *scaled_losses(calibrate(held_out, y, tested), y_test, y.mean()))
            for (rows, base, *_), (held_out, y, tested, y_test) in zip(cases, scored, strict=True)
            for name, calibrate in CALIBRATORS.items()
        ],
        columns=["rows", "base", "calibrator", "Brier", "log loss"],
    )
    results = pd.concat([results, results.assign(base="Mean")])
    means = results.groupby(["rows", "base", "calibrator"], sort=False).mean().unstack(sort=False)
    print(f"{len(tables)} tables, {seeds} seeds\n")
    print(
        "| Rows | Scores of |", " | ".join(f"{loss}: {name}" for loss, name in means.columns), "|"
    )
    print("|---" * (2 + len(means.columns)) + "|")
    for (rows, base), line in means.sort_index(level=0, sort_remaining=False).iterrows():
        print(f"| {rows} | {base} |", " | ".join(f"{value:.3f}" for value in line), "|")


def speed() -> None:
    print("| Scores |", " | ".join(f"{name}, ms" for name in CALIBRATORS), "|\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for rows in (1000, 1_000_000):
        scores = rng.standard_normal(rows)
        y = (rng.random(rows) < 1 / (1 + np.exp(-scores - scores**3))).astype(int)
        times = [
            min(repeat(partial(run, scores, y, scores), number=1, repeat=3))
            for run in CALIBRATORS.values()
        ]
        print(f"| {rows:,} |", " | ".join(f"{1000 * seconds:.1f}" for seconds in times), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--cache", type=Path, help="keeps the base models' scores")
    args = parser.parse_args()
    if args.part == "speed":
        speed()
    elif args.folder is None:
        parser.error("accuracy needs a FOLDER")
    else:
        accuracy(args.folder, args.seeds, args.cache)
