"""The low-rank back end on large tables.

    python benchmarks/large.py nystroem          # against scikit-learn's Nystroem + Ridge
    python benchmarks/large.py sizes [FOLDER]    # across the change of back end
    python benchmarks/large.py exact             # full rank against the dense back end
    python benchmarks/large.py command           # `lusi fit --kernel rbf` on up to 5,000,000 rows

The tables are generated. FOLDER holds CSV tables with the label last; with it, `sizes` uses the
largest binary one instead.
"""

from __future__ import annotations

import argparse
import json
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from lusi import LusiClassifier

FEATURES = 20
TEST_ROWS = 20_000
SAME_PROBLEM = {"bandwidth": np.sqrt(FEATURES / 2), "regularization": 1.0, "rank": 1000}
SETTINGS: dict[str, dict[str, Any] | None] = {
    "Nystroem + Ridge": None,
    "lusi, the same problem": SAME_PROBLEM | {"v_matrix": "identity", "bounded": False},
    "with the symmetric V": SAME_PROBLEM | {"bounded": False},
    "and 21 invariants": SAME_PROBLEM | {"bounded": False, "invariants": "moments:1"},
    "tuned, without bounds": {"rank": 1000, "bounded": False},
    "tuned, with bounds": {"rank": 1000},
}


def generated(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, FEATURES))
    logit = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3] - x[:, 4] ** 2 / 2
    return x, (rng.random(rows) < 1 / (1 + np.exp(-logit))).astype(int)


def timed_fit(model: Any, x: Any, y: np.ndarray) -> float:
    start = time.perf_counter()
    model.fit(x, y)
    return time.perf_counter() - start


def measure(options: dict[str, Any] | None) -> tuple[float, float, float]:
    """Seconds to fit, the process's peak MB by then, and the Brier score on new rows."""
    (x, y), (x_test, y_test) = generated(200_000, 0), generated(TEST_ROWS, 1)
    if options is None:
        features = Nystroem(gamma=1 / FEATURES, n_components=1000, random_state=0)
        model = make_pipeline(features, Ridge(alpha=1.0))
    else:
        model = LusiClassifier(**options)
    seconds = timed_fit(model, x, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    p = model.predict(x_test).clip(0, 1) if options is None else model.predict_proba(x_test)[:, 1]
    return seconds, peak, float(np.mean((p - y_test) ** 2))


def nystroem() -> None:
    print("| | Seconds | Speed | Peak MB | Brier |\n|---|---|---|---|---|")
    peer = None
    for name, options in SETTINGS.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for its own peak
            seconds, peak, brier = fresh.submit(measure, options).result()
        peer = peer or seconds
        print(
            f"| {name} | {seconds:.2f} | {peer / seconds:.1f}× | {peak:,.0f} | {brier:.4f} |",
            flush=True,
        )


def sizes(folder: Path | None) -> None:
    x, y = generated(64_000 + TEST_ROWS, 0)
    if folder:
        from accuracy_tables import read_folder

        table = max((t for t in read_folder(folder) if t.classes == 2), key=lambda t: len(t.y))
        order = np.random.default_rng(0).permutation(len(table.y))
        x, y = table.x.iloc[order], table.y[order]
    last = len(y) - min(TEST_ROWS, len(y) // 4)
    print("| Rows | Back end | Rank | Seconds | Brier |\n|---|---|---|---|---|")
    for rows in (500, 1000, 2000, 4000, 4100, 8000, 16_000, 50_000, 51_000):
        if rows > last:
            break
        model = LusiClassifier()
        seconds = timed_fit(model, x[:rows], y[:rows])
        brier = np.mean((model.predict_proba(x[last:])[:, 1] - y[last:]) ** 2)
        summary = model.summary_
        backend = "streamed" if summary["passes"] else summary["backend"].replace("_", " ")
        print(
            f"| {rows:,} | {backend} | {summary['rank'] or ''} | {seconds:.2f} | {brier:.4f} |",
            flush=True,
        )


def exact() -> None:
    (x, y), (new, _) = generated(1500, 0), generated(1000, 1)
    print("| V-matrix | Largest difference |\n|---|---|")
    for v_matrix in ("identity", "symmetric", "additive", "empirical"):
        options = {"v_matrix": v_matrix, "invariants": "moments:1", **SAME_PROBLEM}
        low, dense = (
            LusiClassifier(**options | {"rank": rank}).fit(x, y).decision_function(np.r_[x, new])
            for rank in (len(x), "auto")
        )
        print(f"| {v_matrix} | {abs(low - dense).max():.0e} |")


def write_parquet(path: Path, rows: int) -> None:
    def block(seed: int) -> pa.Table:
        x, y = generated(100_000, seed)
        return pa.table({f"x{j}": x[:, j] for j in range(FEATURES)} | {"y": y})

    with pq.ParquetWriter(path, block(0).schema, compression="none", use_dictionary=False) as file:
        for seed in range(rows // 100_000):
            file.write_table(block(seed))


def command() -> None:
    print("| Rows | Passes | Seconds | Peak MB |\n|---|---|---|---|")
    with TemporaryDirectory() as folder:
        for rows in (500_000, 5_000_000):  # rising, since the peak is that of all children
            path = Path(folder, "table.parquet")
            write_parquet(path, rows)
            fit = ["fit", str(path), "--target", "y", "--kernel", "rbf", "--no-cv", "--json"]
            start = time.perf_counter()
            summary = json.loads(subprocess.check_output([sys.executable, "-m", "lusi", *fit]))
            seconds = time.perf_counter() - start
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
            print(f"| {rows:,} | {summary['model']['passes']} | {seconds:.1f} | {peak:,.0f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["nystroem", "sizes", "exact", "command"])
    parser.add_argument("folder", nargs="?", type=Path)
    args = parser.parse_args()
    parts = {"nystroem": nystroem, "exact": exact, "command": command}
    sizes(args.folder) if args.part == "sizes" else parts[args.part]()
