"""The same work through C++, Python and the command.

scripts/build extension time_library
python benchmarks/interfaces.py build/dev/time_library
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from timeit import Timer

import numpy as np

import lusi

WORK = [
    ("auto", 500, 20),
    ("auto", 50_000, 20),
    ("auto", 200, 20_000),
    ("rbf", 500, 20),
    ("rbf", 2_000, 20),
    ("rbf", 200, 20_000),
    ("ink", 1_000, 1),
    ("ink", 300_000, 1),
]


def best_seconds(work):
    times = []
    while sum(times) < 0.3:
        times.append(Timer(work).timeit(1))
    return min(times)


def in_library(program, kind, table):
    numbers = table.read_text().split("\n", 1)[1].replace(",", " ")
    columns = str(table.read_text().split("\n", 1)[0].count(","))
    output = subprocess.check_output([program, kind, columns], input=numbers, text=True)
    return [float(seconds) for seconds in output.split()]


def in_python(kind, x, y):
    model = lusi.AutoLusiClassifier() if kind == "auto" else lusi.LusiClassifier(kind)
    steps = (
        lambda: model.fit(x, y),
        lambda: model.predict_proba(x),
        lambda: model.predict_proba(x[:1]),
    )
    return [best_seconds(step) for step in steps]


def in_command(kind, table):
    model, first, scored = (table.with_name(name) for name in ("model", "first.csv", "scored.csv"))
    first.write_text("\n".join(table.read_text().split("\n", 2)[:2]))
    kernel = [] if kind == "auto" else ["--kernel", kind]

    def seconds(*arguments):
        command = [sys.executable, "-m", "lusi", *arguments]
        return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True))

    return [
        seconds("fit", table, "--target", "y", "--no-cv", "-o", model, *kernel),
        seconds("predict", model, table, "-o", scored),
        seconds("predict", model, first, "-o", scored),
    ]


def main(program, folder):
    print("| Model | Table | Fit | Predict all | Predict one row |\n|---|---|--:|--:|--:|")
    for kind, rows, columns in WORK:
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, columns)).round(6)
        y = (rng.logistic(size=rows) < np.sin(2 * x[:, 0]) + x[:, -1]).astype(int)
        table = folder / "table.csv"
        header = ",".join([*(f"x{j}" for j in range(columns)), "y"])
        np.savetxt(table, np.c_[x, y], "%.7g", ",", header=header, comments="")
        times = in_library(program, kind, table), in_python(kind, x, y), in_command(kind, table)
        cells = [
            " / ".join(
                np.format_float_positional(1e3 * s, 2, fractional=False, trim="-") for s in step
            )
            for step in zip(*times, strict=True)
        ]
        print(f"| `{kind}` | {rows:,} × {columns:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
