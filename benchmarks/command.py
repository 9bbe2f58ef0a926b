"""Times the lusi command from start to exit, beside a script of pandas and scikit-learn.

    python benchmarks/command.py FOLDER [--only PART ...]

The tables are generated into FOLDER (1.2 GB) on the first run. The peer is
HistGradientBoostingClassifier at its defaults, the fastest of the usual tools;
benchmarks/accuracy.py compares accuracy.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

PEER = """
import pickle, sys
import pandas as pd

action, table, model_file = sys.argv[1:]
frame = pd.read_parquet(table) if table.endswith("parquet") else pd.read_csv(table)
y = frame.pop("y")
frame["group"] = frame["group"].str[1:].astype(int)
if action == "predict":
    model = pickle.load(open(model_file, "rb"))
    pd.DataFrame(model.predict_proba(frame)).to_csv("out.csv", index=False)
else:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_predict

    pickle.dump(HistGradientBoostingClassifier().fit(frame, y), open(model_file, "wb"))
    if action == "fit and cross-validate":
        cross_val_predict(HistGradientBoostingClassifier(), frame, y, method="predict_proba")
"""
BLOCK_ROWS = 250_000


class Shape(NamedTuple):
    rows: int
    columns: int = 20
    classes: int = 2
    levels: int = 5


TABLES = {
    "one.csv": Shape(1),
    "small.csv": Shape(500),
    "wide.csv": Shape(200, columns=20_000),
    "classes.csv": Shape(5000, classes=100),
    "levels.csv": Shape(20_000, levels=5000),
    "half.csv": Shape(500_000),
    "large.csv": Shape(5_000_000),
    "large.parquet": Shape(5_000_000),
}


class Case(NamedTuple):
    action: str
    table: str
    model: str
    options: tuple[str, ...] = ()
    has_peer: bool = True


def fit_and_predict(name: str) -> list[Case]:
    return [Case("fit", f"{name}.csv", name), Case("predict", f"{name}.csv", name)]


PARTS = {
    "small": [
        Case("fit", "small.csv", "small"),
        Case("fit and cross-validate", "small.csv", "small"),
        Case("predict", "one.csv", "small"),
        Case("evaluate", "small.csv", "small", has_peer=False),
    ],
    **{name: fit_and_predict(name) for name in ("wide", "classes", "levels")},
    "fit": [
        Case("fit", "half.csv", "half"),
        Case("fit", "large.csv", "large", has_peer=False),
    ],
    "invariant": [Case("fit", "large.parquet", "large", ("--invariant", "group:group"), False)],
    "predict": [  # with the model of the part "fit"
        Case("predict", "half.csv", "half"),
        Case("predict", "large.csv", "half"),
    ],
    "parquet": [  # likewise
        Case("predict", "large.parquet", "half", has_peer=False),
        Case("evaluate", "large.parquet", "half", has_peer=False),
    ],
}


def generate(name: str) -> None:
    """Normal columns and one of categories; an interaction, a wave and the category decide."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    shape = TABLES[name]
    random = np.random.default_rng(0)
    writer = None
    for start in range(0, shape.rows, BLOCK_ROWS):
        rows = min(BLOCK_ROWS, shape.rows - start)
        x = random.normal(size=(shape.columns - 1, rows)).round(4)
        group = random.integers(0, shape.levels, rows)
        score = x[0] * x[1] + np.sin(2 * x[2]) + x[3] + group % 2 + random.logistic(size=rows)
        labels = score.argsort().argsort() * shape.classes // rows
        columns = {f"x{j}": column for j, column in enumerate(x)}
        texts = {"group": [f"g{k}" for k in group], "y": [f"c{k}" for k in labels]}
        block = pa.table(columns | texts)
        kind = parquet.ParquetWriter if name.endswith("parquet") else csv.CSVWriter
        writer = writer or kind("draft", block.schema)
        writer.write(block)
    writer.close()
    Path("draft").rename(name)


def measure(words: list[str], repeats: int) -> tuple[float, float]:
    """The least time in seconds, and the peak memory in MB."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        if status:
            sys.exit(f"failed: {words}")
    return min(times), usage.ru_maxrss * 1024 / 1e6


def report(case: Case) -> str:
    model = f"{case.model}.lusi"
    words = {
        "fit": ["fit", case.table, "-t", "y", "-o", model, "--no-cv"],
        "fit and cross-validate": ["fit", case.table, "-t", "y", "-o", model],
        "predict": ["predict", model, case.table, "-o", "out.csv"],
        "evaluate": ["evaluate", model, case.table],
    }[case.action]
    shape = TABLES[case.table]
    repeats = 3 if shape.rows * shape.columns <= 10_000 else 1
    seconds, memory = measure(["-m", "lusi", *words, *case.options], repeats)
    peer = ["", "", ""]
    if case.has_peer:
        other = measure(["-c", PEER, case.action, case.table, f"{case.model}.pickle"], repeats)
        peer = [f"{other[0]:.2f}", f"{other[1]:,.0f}", f"{other[0] / seconds:.1f}×"]
    table = f"{shape.rows:,} × {shape.columns:,}"
    table += f", {shape.classes} classes" * (shape.classes > 2)
    table += f", {shape.levels:,} levels" * (shape.levels > 5)
    table += ", Parquet" * case.table.endswith("parquet")
    work = case.action + " with an invariant" * bool(case.options)
    return "| " + " | ".join([work, table, f"{seconds:.2f}", f"{memory:,.0f}", *peer]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    args.folder.mkdir(exist_ok=True)
    os.chdir(args.folder)
    # In another process, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        list(pool.map(generate, [name for name in TABLES if not Path(name).exists()]))
    print("| Work | Table | Seconds | MB | Peer's seconds | Peer's MB | Speed-up |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for part in args.only:
        for case in PARTS[part]:
            print(report(case), flush=True)


if __name__ == "__main__":
    main()
