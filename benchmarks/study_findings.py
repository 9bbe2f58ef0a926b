"""The tables of docs/study-findings.md.

    python benchmarks/study_findings.py [DATA_FOLDER]

The folder holds real tables as *.csv.gz, each with its labels in the column `target`. Those with
two classes and over 150 rows are used.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from study import print_table

import lusi

# Four values of gamma to a decade and more samples, so that a gain is not the luck of either.
FINE = {"classes": ["SVM", "vSVM"], "repetitions": 1000}
FINE |= {"grid": {"regularization": np.logspace(-4, -1, 13)}}
# Unlike the thesis's, this kernel has no direction, which leaves only that of V.
GAUSSIAN = {"classes": ["SVM", "vSVM"], "model": {"kernel": "rbf", "bandwidth": 0.3}}
GAUSSIAN |= {"grid": {"regularization": np.logspace(-2, 1, 10)}}


def means(results):
    table = pd.DataFrame(results.marginals).query("metric == 'l2'")
    cells = table.groupby(["sample_size", "model_class"], sort=False)["mean"]
    text = cells.agg(lambda both: " / ".join(f"{mean:.3f}"[1:] for mean in both))
    classes = list(results.settings["classes"])
    print_table(["n", *classes], text.unstack()[classes].reset_index().to_numpy())


def gains(results, title, pairs, perspective="priori"):
    table = pd.DataFrame(results.effects).query("metric == 'l2' and perspective == @perspective")
    for first, second in (pair.split(":") for pair in pairs.split()):
        rows = table[(table.model_class == first) & (table.versus == second)]
        cells = {
            row.sample_size: f"{row.mean:+z.3f}" + "\\*" * (row.mean_low * row.mean_high > 0)
            for row in rows.itertuples()
        }
        yield [title, f"{first} → {second}", *(cells.get(n, "") for n in (25, 50, 100, 200))]


def simulations():
    run = lusi.study.run
    thesis = run()
    means(thesis)
    usual = "SVM:vSVM vSVM:vSVM_I2 vSVM_I2:mvSVM_I2"
    steps = "vSVM:vSVM_I4 vSVM:vSVM_stepwise"
    features = "SVM:product SVM:additive SVM:symmetric SVM:SVM_moments"
    rows = [
        *gains(thesis, "`thesis`", usual),
        *gains(run(**FINE), "`thesis`, fine", "SVM:vSVM"),
        *gains(run(**GAUSSIAN), "`thesis`, Gaussian", "SVM:vSVM"),
        *gains(run("mirrored"), "`mirrored`", "SVM:vSVM"),
        *gains(run("mirrored", **FINE), "`mirrored`, fine", "SVM:vSVM"),
        *gains(run("mirrored", **GAUSSIAN), "`mirrored`, Gaussian", "SVM:vSVM"),
        *gains(run("uniform"), "`uniform`", "SVM:vSVM vSVM:vSVM_I2"),
        *gains(run("crossings"), "`crossings`", usual),
        *gains(run("validated"), "`validated`", "SVM:vSVM vSVM:vSVM_I2 vSVM:vSVM_I4", "validated"),
        *gains(run("stepwise"), "`stepwise`", steps),
        *gains(run("features"), "`features`", features),
    ]
    print_table(["Study", "Change", "n = 25", "50", "100", "200"], rows)


def real_tables(folder):
    found = []
    for path in sorted(folder.glob("*.csv.gz")):
        X = pd.read_csv(path)
        y = X.pop("target")
        if y.nunique() == 2 and len(y) > 150:
            settings = {"sizes": [100], "repetitions": 30, "population": {"table": (X, y)}}
            results = lusi.study.run("tables", **settings)
            found += results.effects
    table = pd.DataFrame(found).query("metric == 'brier' and perspective == 'priori'")
    table = table[table.effect != "relaxation"]
    rows = [
        [
            " → ".join(pair),
            len(sets),
            f"{sets['mean'].median():+.3f}",
            (sets.mean_low > 0).sum(),
            (sets.mean_high < 0).sum(),
        ]
        for pair, sets in table.groupby(["model_class", "versus"], sort=False)
    ]
    print_table(["Change", "Tables", "Median gain", "Better on", "Worse on"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    simulations()
    if folder:
        real_tables(folder)
