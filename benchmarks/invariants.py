"""What invariants cost or gain the automatic model.

    python benchmarks/invariants.py FOLDER [--suite small medium biased known time]

FOLDER holds CSV files with a header and the label last; those with two classes are used. The score
is the Brier score on test rows over that of their own base rate, so lower is better.

    small     invariants whose targets come from the 100 training rows themselves
    medium    the same with up to 800 rows
    biased    100 cases and 100 controls, used in a population with a rate of 5%
    known     100 random rows, and rates known from a census of other rows
    time      the fit with and without a group of thousands of levels
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_tables import Table, read_folder, split

from lusi import AutoLusiClassifier
from lusi.predicates import Box, Group, Prevalence

LARGE_ROWS = 4000
RATE = 0.05
CENSUS_COLUMNS = 3


def fit_and_predict(x: pd.DataFrame, y: np.ndarray, query: pd.DataFrame, **options) -> np.ndarray:
    return AutoLusiClassifier(**options).fit(x, y).predict_proba(query)[:, 1]


def scaled_brier(p: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    rate = np.average(y, weights=weights)
    return np.average((p - y) ** 2, weights=weights) / (rate * (1 - rate))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|---|{'---:|' * table.shape[1]}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:z.3f}' for value in row)} |", flush=True)


def against_first(results: list[dict]) -> pd.DataFrame:
    """Each model's mean over tables, and its difference from the first model's, table by table."""
    scores = (
        pd.DataFrame(results)
        .groupby(["table", "model"], sort=False)["brier"]
        .mean()
        .unstack(sort=False)
    )
    change = scores.sub(scores.iloc[:, 0], axis=0)
    return pd.DataFrame(
        {
            "score": scores.mean(),
            "change": change.mean(),
            "s.e.": change.sem(),
            "worst table": change.max(),
        }
    )


def observed(tables: list[Table], rows: int, seeds: int) -> None:
    results = []
    for table in tables:
        coarsest = list(table.x.nunique().loc[lambda n: n > 1].nsmallest(3).index)
        statements = {
            "no invariants": {},
            "mean": {"invariants": "mean"},
            "groups of 1 column": {"invariants": Group(coarsest[0])},
            "groups of 3 columns": {"invariants": [Group(name) for name in coarsest]},
            "moments:1": {"invariants": "moments:1"},
            "moments:1, delta 0.02": {"invariants": "moments:1", "delta": 0.02},
        }
        for seed in range(seeds):
            train, test = split(table, rows, seed)
            data = table.x.iloc[train], table.y[train], table.x.iloc[test]
            for name, options in statements.items():
                brier = scaled_brier(fit_and_predict(*data, **options), table.y[test])
                results.append({"table": table.name, "model": name, "brier": brier})
    show(f"Observed targets, up to {rows} rows, {len(tables)} tables", against_first(results))


def biased(tables: list[Table]) -> None:
    results = []
    for table in tables:
        y = (table.y == np.argmin(np.bincount(table.y))).astype(int)
        for seed in range(5):
            rng = np.random.default_rng(seed)
            controls, cases = (rng.permutation(np.flatnonzero(y == label)) for label in (0, 1))
            train = np.hstack([controls[:100], cases[:100]])
            reference = table.x.iloc[np.hstack([controls[100:1050], cases[100:150]])]
            test = np.hstack([controls[1050:2550], cases[150:650]])
            truth = y[test]
            weights = np.where(truth, RATE / truth.mean(), (1 - RATE) / (1 - truth.mean()))
            data = table.x.iloc[train], y[train], table.x.iloc[test]
            plain = fit_and_predict(*data)
            predictions = {
                "no invariants": plain,
                "odds times 5/95": RATE * plain / (RATE * plain + (1 - RATE) * (1 - plain)),
                "prevalence": fit_and_predict(*data, invariants=Prevalence(RATE)),
                "prevalence, reference": fit_and_predict(
                    *data, invariants=Prevalence(RATE), reference=reference
                ),
            }
            for name, p in predictions.items():
                brier, mean = scaled_brier(p, truth, weights), np.average(p, weights=weights)
                results.append({"table": table.name, "model": name, "brier": brier, "mean": mean})
    means = pd.DataFrame(results).groupby("model", sort=False)["mean"]
    summary = against_first(results)[["score"]]
    summary["mean probability"], summary["its s.d."] = means.mean(), means.std()
    show(f"Trained on 50/50, used at 5%, {len(tables)} tables", summary)


def known(tables: list[Table]) -> None:
    results = []
    for table in tables:
        for seed in range(8):
            train, test, census = np.split(
                np.random.default_rng(seed).permutation(len(table.y)), [100, 2100]
            )
            data = table.x.iloc[train], table.y[train], table.x.iloc[test]
            x, y = table.x.iloc[census], pd.Series(table.y[census], table.x.index[census])
            # The census publishes the rate in each level or quartile of its first columns.
            rates = [Prevalence(y.mean())]
            for name in x.columns[:CENSUS_COLUMNS]:
                rates += published_rates(x[name], y, data[0][name])
            statements = {
                "no invariants": {},
                "overall rate": {"invariants": rates[0]},
                "rates of groups": {"invariants": rates, "delta": 0.01},
                "rates of groups, reference": {
                    "invariants": rates,
                    "reference": x[:5000],
                    "delta": 0.01,
                },
            }
            for name, options in statements.items():
                brier = scaled_brier(fit_and_predict(*data, **options), table.y[test])
                results.append({"table": table.name, "model": name, "brier": brier})
    show(f"Rates known from a census, 100 rows, {len(tables)} tables", against_first(results))


def published_rates(column: pd.Series, y: pd.Series, sample: pd.Series) -> list[Prevalence]:
    """The rates of the groups that have 100 rows in the census and one in the sample."""
    if pd.api.types.is_numeric_dtype(column):
        groups = [
            (Box({column.name: (low, high)}), column.between(low, high), sample.between(low, high))
            for low, high in pairwise(np.unique(column.quantile(np.linspace(0, 1, 5))))
        ]
    else:
        groups = [
            (Group(column.name, level), column == level, sample == level)
            for level in column.dropna().unique()
        ]
    return [
        Prevalence(y[rows].mean(), among)
        for among, rows, sampled in groups
        if rows.sum() >= 100 and sampled.any() and 0 < y[rows].mean() < 1
    ]


def timing() -> None:
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(20_000, 5))).add_prefix("x")
    x["town"] = rng.integers(4000, size=len(x)).astype(str)
    y = x["x0"] + rng.normal(size=len(x)) > 0
    seconds = {}
    for invariants in (None, "group:town", ["group:town", "group:x0", "moments:2:x1,x2"]):
        start = time.process_time()
        AutoLusiClassifier(invariants, n_jobs=1).fit(x, y)
        seconds[str(invariants)] = time.process_time() - start
    show("20,000 rows, 4,000 towns, one thread", pd.DataFrame({"CPU seconds": seconds}))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    suites = ["small", "medium", "biased", "known", "time"]
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", nargs="+", choices=suites, default=suites)
    args = parser.parse_args()
    tables = [table for table in read_folder(args.folder) if table.classes == 2]
    large = [table for table in tables if len(table.y) > LARGE_ROWS]
    if "small" in args.suite:
        observed(tables, rows=100, seeds=4)
    if "medium" in args.suite:
        observed(tables, rows=800, seeds=1)
    if "biased" in args.suite:
        biased(large)
    if "known" in args.suite:
        known(large)
    if "time" in args.suite:
        timing()


if __name__ == "__main__":
    main()
