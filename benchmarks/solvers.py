"""The exact fit against general QP solvers and KernelRidge, from raw arrays to the solution.

    python benchmarks/solvers.py [chain] [ridge] [qp]

The QP solvers get the problem in two forms, built in NumPy. One counts if its fitted values are
within 1e-4 of lusi's. Times are the best of a few runs.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from functools import partial

import clarabel
import daqp
import numpy as np
import osqp
import piqp
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

import lusi

PATIENCE_SECONDS = 5
AGREEMENT = 1e-4
TOLERANCE = 1e-7
CHAIN = {"kernel": "ink", "regularization": 0.01, "v_matrix": "product"}


def best_time(work, budget_seconds=0.6):
    times = []
    while sum(times) < budget_seconds:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def apart(function, *arguments, timeout=None):
    """Runs in a process of its own, so that it can be stopped and its memory measured."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(function, arguments).get(timeout)


def draw(rows, features, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, features))
    score = np.sin(4 * x[:, 0] + 1) + x[:, -1] ** 2 + x[:, features // 2]
    score += noise * rng.normal(size=rows)
    return x, (score > np.median(score)).astype(float)


def draw_ball(rows, features):
    x = draw(rows, features, 0)[0]
    radius = np.linalg.norm(x[:, :3] - 0.5, axis=1)
    return x, (radius > np.median(radius)).astype(float)


def predicates(x):
    return np.c_[np.ones(len(x)), x]


def matrices(x, options):
    if options["kernel"] == "rbf":
        k = np.exp(cdist(x, x, "sqeuclidean") / (-2 * options["bandwidth"] ** 2))
    else:
        low = np.minimum(x, x.T)
        k = low**3 / 3 + low**2 * abs(x - x.T) / 2
    if options["v_matrix"] == "identity":
        return k, np.eye(len(x))
    return k, sum(1 - np.maximum.outer(column, column) for column in x.T)


def coefficient_form(x, y, options):
    """The unknowns are alpha and c. Returns P, q, rows, their ends, and the map to f."""
    k, w = matrices(x, options)
    design, psi = np.c_[k, np.ones(len(x))], predicates(x)
    weighted = design if options["v_matrix"] == "identity" else w @ design
    p = design.T @ weighted
    p[:-1, :-1] += options["regularization"] * k
    p[np.diag_indices_from(p)] += 1e-10
    ends = [np.r_[np.full(len(x), bound), psi.T @ y] for bound in (0.0, 1.0)]
    return p, -weighted.T @ y, np.r_[design, psi.T @ design], *ends, design


def value_form(x, y, options):
    """The unknowns are f, so the bounds are simple. K must be inverted, with a little jitter."""
    k, w = matrices(x, options)
    inverse = linalg.inv(k + 1e-11 * np.eye(len(x)), check_finite=False)
    pull, psi = inverse.sum(axis=1), predicates(x)
    p = w + options["regularization"] * (inverse - np.outer(pull, pull) / pull.sum())
    ends = [np.r_[np.full(len(x), bound), psi.T @ y] for bound in (0.0, 1.0)]
    return (p + p.T) / 2, -w @ y, np.ascontiguousarray(psi.T), *ends, None


def with_simple_bounds(rows, lower):
    simple = sparse.eye(len(lower) - len(rows), rows.shape[1])
    return sparse.vstack([simple, sparse.csr_matrix(rows)], format="csr")


def solve_daqp(p, q, rows, lower, upper):
    sense = np.where(lower == upper, 5, 0).astype(np.intc)
    return daqp.solve(p, q, rows, upper, lower, sense, primal_tol=TOLERANCE, iter_limit=10**5)[0]


def solve_piqp(p, q, rows, lower, upper):
    solver, m = piqp.DenseSolver(), int((lower == upper).sum())
    solver.settings.eps_abs = TOLERANCE
    if len(rows) == m:
        bounds = {"x_l": lower[:-m], "x_u": upper[:-m]}
    else:
        bounds = {"G": np.asfortranarray(rows[:-m]), "h_l": lower[:-m], "h_u": upper[:-m]}
    solver.setup(np.asfortranarray(p), q, np.asfortranarray(rows[-m:]), lower[-m:], **bounds)
    solver.solve()
    return solver.result.x


def solve_osqp(p, q, rows, lower, upper):
    solver, all_rows = osqp.OSQP(), with_simple_bounds(rows, lower).tocsc()
    settings = {"eps_abs": TOLERANCE, "eps_rel": TOLERANCE, "max_iter": 10**5, "verbose": False}
    solver.setup(sparse.csc_matrix(np.triu(p)), q, all_rows, lower, upper, **settings)
    return solver.solve().x


def solve_clarabel(p, q, rows, lower, upper):
    all_rows, m = with_simple_bounds(rows, lower), int((lower == upper).sum())
    a = sparse.vstack([all_rows[-m:], all_rows[:-m], -all_rows[:-m]], format="csc")
    b = np.r_[upper[-m:], upper[:-m], -lower[:-m]]
    cones = [clarabel.ZeroConeT(m), clarabel.NonnegativeConeT(len(b) - m)]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    return clarabel.DefaultSolver(sparse.csc_matrix(np.triu(p)), q, a, b, cones, settings).solve().x


SOLVERS = {"DAQP": solve_daqp, "PIQP": solve_piqp, "OSQP": solve_osqp, "Clarabel": solve_clarabel}


def time_peer(solver, form, x, y, options):
    def work():
        *problem, design = form(x, y, options)
        solution = np.asarray(solver(*problem), float)
        return solution if design is None else design @ solution

    warnings.simplefilter("ignore")
    return best_time(work, 0.4)


def fastest_peer(form, x, y, options, fitted):
    """The least time in which a solver agrees with lusi, and that solver's name."""
    best = (np.inf, "none agrees")
    for name, solver in SOLVERS.items():
        patience = min(PATIENCE_SECONDS, 0.8 + 2 * best[0])
        try:
            seconds, values = apart(time_peer, solver, form, x, y, options, timeout=patience)
        except multiprocessing.TimeoutError:
            continue
        if abs(values - fitted).max() <= AGREEMENT:
            best = min(best, (seconds, name))
    return best


def estimator(options):
    return lusi.LusiClassifier(**options, invariants="moments:1", scaling=None)


def compare_with_qp_solvers():
    gaussian = {"kernel": "rbf", "bandwidth": 1.0, "regularization": 0.1}
    samples = {
        "noisy": draw(1000, 10, 0.7),
        "separable": draw_ball(1000, 10),
        "almost linearly separable": draw(1000, 10, 0),
    }
    problems = {
        f"Gaussian, {v}, {name}": (*sample, gaussian | {"v_matrix": v})
        for v in ("identity", "additive")
        for name, sample in samples.items()
    }
    problems["INK, one feature, product"] = (*draw(1000, 1, 0.1), CHAIN)
    print("\n| 1,000 rows | Active bounds | lusi | Fastest, in α and c | Fastest, in f |")
    print("|---|---|---|---|---|")
    for name, (x, y, options) in problems.items():
        ours, model = best_time(partial(estimator(options).fit, x, y))
        assert model.summary_["status"] == "solved"
        cells = [name, str(model.summary_["active_bounds"]), f"{ours * 1e3:.1f} ms"]
        for form in (coefficient_form, value_form):
            seconds, peer = fastest_peer(form, x, y, options, model.decision_function(x) + 0.5)
            figures = f" {seconds * 1e3:.0f} ms, {seconds / ours:.1f}×"
            cells.append(peer + figures * bool(np.isfinite(seconds)))
        print("|", " | ".join(cells), "|", flush=True)


def time_and_growth(work):
    """Seconds, and the megabytes by which the work raised the peak memory."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = best_time(work, 1)[0]
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def measure_chain(rows):
    x, y = draw(rows, 1, 0.1)
    model = estimator(CHAIN)
    result = time_and_growth(lambda: model.fit(x, y))
    assert model.summary_["status"] == "solved"
    return result


def measure_fit(model, x, y):
    return time_and_growth(lambda: model.fit(x, y))


def measure_prediction(model, query):
    return time_and_growth(lambda: model.predict(query))


def compare_with_kernel_ridge(rows=4000):
    x, y = draw(rows, 10, 0.7)
    query = draw(100_000, 10, 0, seed=1)[0]
    ours = lusi.LusiClassifier(
        bandwidth=1, regularization=0.1, v_matrix="identity", bounded=False, scaling=None
    )
    models = [ours, KernelRidge(0.1, kernel="rbf", gamma=0.5)]
    fits = [apart(measure_fit, model, x, y) for model in models]
    predictions = [apart(measure_prediction, model.fit(x, y), query) for model in models]
    print("\n| Work | lusi | KernelRidge | Ratio |\n|---|---|---|---|")
    for name, pair in ((f"Fit {rows:,} rows", fits), ("Predict 100,000 rows", predictions)):
        cells = " | ".join(f"{seconds * 1e3:.0f} ms, {size:.0f} MB" for seconds, size in pair)
        print(f"| {name} | {cells} | {pair[1][0] / pair[0][0]:.1f}× |")
    square = np.random.default_rng(0).random((3000, 3000))
    peak = 2 * 3000**3 / best_time(lambda: square @ square, 1)[0]
    share = rows**3 / 3 / fits[0][0] / peak
    print(f"\nThe fit reaches {share:.0%} of dgemm's {peak / 1e9:.0f} GFLOP/s.")


def scale_the_chain():
    print("\n| One feature, rows | Seconds | MB |\n|---|---|---|")
    for rows in (100_000, 1_000_000):
        seconds, size = apart(measure_chain, rows)
        print(f"| {rows:,} | {seconds:.3f} | {size:.0f} |")


if __name__ == "__main__":
    parts = {
        "chain": scale_the_chain,
        "ridge": compare_with_kernel_ridge,
        "qp": compare_with_qp_solvers,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
