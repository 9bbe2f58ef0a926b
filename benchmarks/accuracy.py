"""Accuracy and fit time of AutoLusiClassifier beside the usual tools.

    python benchmarks/accuracy.py FOLDER [--suite small generated large ...]

FOLDER holds CSV files with a header and the label last. The score is the Brier score over that
of predicting the training sample's class shares, so lower is better and 1 is no skill.

    small      100 and min(800, 75%) training rows, up to 2,000 test rows
    generated  800 rows of tables in which 3 of 30 columns decide
    large      75% of each table of more than 4,000 rows, against CatBoost
    parts      the binary tables again, with one part of the model switched off at a time
    growth     500 to 50,000 training rows of one generated table
    shapes     a wide table, many classes and many levels, with the times to predict
    time       fit times side by side, never cached, on the binary tables
    time-large the same on the large tables; the SVC grid there takes many minutes

The peers' scores are kept in --cache, keyed by the training data, so each is fitted once.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import time
import timeit
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_peers import PEERS, coded
from accuracy_tables import Split, Table, awkward, generated, read_folder, smooth, split
from threadpoolctl import threadpool_limits

from lusi import AutoLusiClassifier

OURS = "lusi"
PARTS = {
    "no V": ["v_matrix"],
    "no link": ["link"],
    "no averaging": ["averaging"],
    "no neighbours": ["neighbours"],
    "no trees": ["trees", "learned_kernels"],
}
LARGE_ROWS = 4000
SVC_MAX_ROWS = 15_000
SMALLEST_PROBABILITY = 1e-6  # spares the peers that predict 0 an infinite log loss


def measure(name: str, table: Table, rows: Split, cores: int) -> dict[str, float]:
    """Fits one model. lusi's time includes the coding of the columns; a peer's does not."""
    train, test = rows
    x, query = table.x.iloc[train], table.x.iloc[test]
    if name == OURS or name in PARTS:
        model = AutoLusiClassifier(without=PARTS.get(name, ()), n_jobs=cores)
    else:
        x, query = coded(x, query)
        model = PEERS[name](cores, x.shape[1])
    seen, labels = np.unique(table.y[train], return_inverse=True)  # a rare class may be absent
    p = np.zeros((len(test), table.classes))
    with threadpool_limits(cores):
        start = time.perf_counter()
        model.fit(x, labels)
        seconds = time.perf_counter() - start
        p[:, seen] = model.predict_proba(query)
        batch = time.perf_counter() - start - seconds
        one_row = min(timeit.repeat(lambda: model.predict_proba(query[:1]), number=1, repeat=3))
    truth = np.eye(table.classes)[table.y[test]]
    base_rate = np.bincount(table.y[train], minlength=table.classes) / len(train)
    return {
        "brier": float(np.sum((p - truth) ** 2) / np.sum((base_rate - truth) ** 2)),
        "log_loss": float(-np.mean(np.log(np.maximum(p[truth == 1], SMALLEST_PROBABILITY)))),
        "seconds": seconds,
        "µs a row": 1e6 * batch / len(test),
        "ms for one row": 1e3 * one_row,
    }


def cached(name: str, table: Table, rows: int | None, seed: int, args: argparse.Namespace) -> dict:
    if name not in PEERS:
        return measure(name, table, split(table, rows, seed), args.cores)
    train = table.x.iloc[split(table, rows, seed)[0]]
    digest = hashlib.sha256(pd.util.hash_pandas_object(train).to_numpy().tobytes()).hexdigest()
    path = args.cache / f"{name}-{table.name}-{digest[:16]}.json"
    if not path.exists():
        path.write_text(json.dumps(measure(name, table, split(table, rows, seed), args.cores)))
    return json.loads(path.read_text())


def show(title: str, frame: pd.DataFrame) -> None:
    """Prints a Markdown table."""
    rows = [[title, *frame.columns], ["---"] * (frame.shape[1] + 1)]
    rows += [[str(name), *(f"{x:.3f}" for x in row)] for name, row in frame.iterrows()]
    print("", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)


def compare(
    title: str,
    tables: list[Table],
    rows: int | None,
    names: Iterable[str],
    args: argparse.Namespace,
) -> None:
    names = [name for name in names if name in args.models or name in PARTS]
    if not tables or not names:
        return
    results = pd.DataFrame(
        {"table": table.name, "model": name, **cached(name, table, rows, seed, args)}
        for table in tables
        for seed in (args.seeds if rows else args.seeds[:1])
        for name in names
    )
    scores = results.pivot_table("brier", "table", "model", sort=False)
    scores.loc["mean scaled Brier"] = scores.mean()
    scores.loc["mean log loss"] = results.groupby("model")["log_loss"].mean()
    show(title, scores)


def race(title: str, tables: list[Table], rows: int | None, args: argparse.Namespace) -> None:
    def seconds(name: str, table: Table) -> float:
        too_slow = name == "SVC grid" and not rows and len(table.y) * 0.75 > SVC_MAX_ROWS
        if too_slow or name not in args.models:
            return np.nan
        return measure(name, table, split(table, rows, args.seeds[0]), args.cores)["seconds"]

    names = [OURS, "CatBoost", "SVC grid"]
    for name in set(names) & set(args.models):  # imports and starting workers are no part of a fit
        measure(name, tables[0], split(tables[0], 100, 0), args.cores)
    times = pd.DataFrame(
        {name: {table.name: 1000 * seconds(name, table) for table in tables} for name in names}
    )
    times.loc["mean"] = times.mean(skipna=False)
    for peer in names[1:]:
        times[f"{peer} / {OURS}"] = times[peer] / times[OURS]
    show(f"{title}: milliseconds a fit on {args.cores} cores", times)


def growth(args: argparse.Namespace) -> None:
    table = smooth(70_000)
    train, test = split(table, None, args.seeds[0])
    measure(OURS, table, (train[:100], test), args.cores)
    sizes = (500, 1000, 1200, 1250, 2000, 2400, 2500, 5000, 10_000, 20_000, 50_000)
    results = {rows: measure(OURS, table, (train[:rows], test), args.cores) for rows in sizes}
    show("Training rows", pd.DataFrame(results).T[["brier", "seconds"]])


def shapes(args: argparse.Namespace) -> None:
    results = {
        t.name: measure(OURS, t, split(t, None, args.seeds[0]), args.cores) for t in awkward()
    }
    show("Shapes, 75% for training", pd.DataFrame(results).T)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    suites = ["small", "generated", "large", "parts", "growth", "shapes", "time", "time-large"]
    everyone = [OURS, *PEERS]
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", nargs="+", choices=suites, default=suites[:3])
    parser.add_argument("--models", nargs="+", choices=everyone, default=everyone)
    parser.add_argument("--tables", nargs="+", help="only these tables")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3])
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "lusi-benchmarks")
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")  # the peers warn of rare classes and of slow convergence

    tables = [t for t in read_folder(args.folder) if not args.tables or t.name in args.tables]
    binary = [table for table in tables if table.classes == 2]
    multiclass = [table for table in tables if table.classes > 2]
    large = [table for table in tables if len(table.y) > LARGE_ROWS]
    for rows in (100, 800):
        if "small" in args.suite:
            compare(f"Binary, up to {rows} rows", binary, rows, everyone, args)
            compare(f"Multi-class, up to {rows} rows", multiclass, rows, everyone, args)
        if "parts" in args.suite:
            compare(f"Parts, up to {rows} rows", binary, rows, [OURS, *PARTS], args)
        if "time" in args.suite:
            race(f"Binary, up to {rows} rows", binary, rows, args)
    if "generated" in args.suite:
        compare("3 of 30 columns decide, 800 rows", generated(), 800, [OURS, "CatBoost"], args)
    if "large" in args.suite:
        compare("Large tables, 75% for training", large, None, [OURS, "CatBoost"], args)
    if "growth" in args.suite:
        growth(args)
    if "shapes" in args.suite:
        shapes(args)
    if "time-large" in args.suite:
        race("Large tables", large, None, args)


if __name__ == "__main__":
    main()
