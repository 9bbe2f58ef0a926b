"""Time each tool of lusi.theory at a usual size and at ten times that, and peers where any exist.

Run: python benchmarks/theory.py
"""

import time
from functools import partial

import numpy as np
from scipy.interpolate import make_smoothing_spline
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import RidgeCV
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from lusi import theory

generator = np.random.default_rng(0)
CUBIC = theory.KnownDistribution(lambda x: x**3, -2, 2)
TREE = DecisionTreeRegressor(max_depth=4)


def seconds(work):
    """The best of five runs, or of as many as start within a second."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def count(family, features):
    return lambda n: [partial(theory.count_labellings, family, generator.random((n, features)))]


def structure(problem, features):
    def make(n):
        X = generator.random((n, features))
        y = np.sin(6 * X[:, 0]) + generator.normal(size=n)
        y = {"classification": y > 0, "regression": y, "density": None}[problem]
        options = {"problem": problem, "criterion": "leave_one_out"}
        return [partial(theory.structural_risk_minimization, X, y, **options)]

    return make


def margin(n):
    X, y = generator.normal(size=(n, 30)), np.arange(n) % 2
    X[:, 0] = (2 * y - 1) * (0.05 + np.abs(X[:, 0]))
    return [partial(theory.maximal_margin, X, y), partial(SVC(kernel="linear", C=1e6).fit, X, y)]


def overlap(n):
    return [partial(theory.maximal_margin, generator.normal(size=(n, 30)), np.arange(n) % 2)]


def integral_equation(kernel):
    def make(n):
        t = np.linspace(0, 1, n)
        A = kernel(t[:, None] - t) / n
        g = A @ np.sin(3 * t) + 1e-3 * generator.normal(size=n)
        peer = RidgeCV(np.geomspace(1e-10, 1, 100), fit_intercept=False)
        return [partial(theory.tikhonov, A, g), partial(peer.fit, A, g)]

    return make


blur = integral_equation(lambda gap: np.exp(-(gap**2) / 0.002))
running_sum = integral_equation(lambda gap: gap >= 0)


def derivative(n):
    t = np.linspace(0, 6, n)
    g = np.sin(t) + 0.05 * generator.normal(size=n)
    return [partial(theory.differentiate, t, g), partial(make_smoothing_spline, t, g)]


def spectrum(features):
    def make(n):
        X = generator.random((n, features))
        return [partial(theory.mercer, X), partial(KernelPCA(kernel="rbf", gamma=0.5).fit, X)]

    return make


def one(tool, *arguments, **options):
    return lambda n: [partial(tool, *arguments, rows=n, **options)]


CASES = [
    ("Growth-function bound", 10_000, one(theory.growth_bound, 10)),
    ("Exact binomial bound", 10_000, one(theory.holdout_bound, 500)),
    ("Count: intervals", 10_000, count("intervals", 1)),
    ("Count: boxes, 2 features", 100, count("boxes", 2)),
    ("Count: hyperplanes, 3 features", 100, count("hyperplanes", 3)),
    ("Count: conics", 10, count("polynomials", 2)),
    ("Entropy: boxes, 2 features, 200 samples", 20, one(theory.entropy, "boxes", features=2)),
    ("Sine", 5, lambda n: [partial(theory.shatter_with_sine, np.arange(n) % 2)]),
    ("SRM: classification, 10 features", 1000, structure("classification", 10)),
    ("SRM: regression, 10 features", 1000, structure("regression", 10)),
    ("SRM: density", 10_000, structure("density", 1)),
    ("Margin and ball, 30 features (peer: `SVC`)", 1000, margin),
    ("The same, not separable", 1000, overlap),
    ("MISE, 1,000 training sets", 100, one(CUBIC.decompose, [1])),
    ("MISE of a tree of depth 4, 20 sets", 100, one(CUBIC.mise, TREE, repetitions=20)),
    ("Tikhonov, 100 γ: Gaussian blur (peer: `RidgeCV`)", 200, blur),
    ("The same: running sum, of full rank", 200, running_sum),
    ("Derivative (peer: `make_smoothing_spline`)", 200, derivative),
    ("Mercer, 3 features (peer: `KernelPCA`)", 300, spectrum(3)),
    ("The same: 20 features, of full rank", 300, spectrum(20)),
]


def main():
    print("| Tool | Usual rows | ms | At 10× | Peer, ms | Peer at 10× |\n|---|--:|--:|--:|--:|--:|")
    for name, rows, make in CASES:
        times = zip(*([seconds(work) for work in make(n)] for n in (rows, 10 * rows)), strict=True)
        cells = [f"{float(f'{1000 * t:.2g}'):,g}" for pair in times for t in pair]
        print("|", " | ".join([name, f"{rows:,}", *cells, "", ""][:6]), "|", flush=True)


if __name__ == "__main__":
    main()
