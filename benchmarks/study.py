"""The thesis's study against DAQP, which only solves the same quadratic programmes.

    python benchmarks/study.py [--samples N]

lusi runs the whole study: sampling, 182,400 fits, the refits, both scores of each, the analysis
and the files. DAQP gets the problems of the first N samples of each size, in the thesis's form
(4.2), and only its calls are timed. Its time is scaled to all samples. Its solutions are then
scored, to show that both solve the same problems.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time

import daqp
import numpy as np
from scipy.interpolate import CubicSpline
from threadpoolctl import threadpool_limits

import lusi

JITTER = 1e-6  # the thesis's, without which K cannot be inverted
EQUALITY = 5  # DAQP's flag
GRID = (np.arange(2000) + 0.5) / 2000


def ink(a, b):
    low = np.minimum.outer(a, b)
    return low**3 / 3 + low**2 * np.abs(np.subtract.outer(a, b)) / 2


class Peer:
    """DAQP on one sample. The unknowns are the fitted values and the intercept."""

    def __init__(self, x, y):
        self.x, self.y, self.seconds = x, y, 0.0
        n = len(x)
        self.to_alpha = np.linalg.solve(
            ink(x, x) + JITTER * np.eye(n), np.c_[np.eye(n), -np.ones(n)]
        )
        penalty = np.r_[self.to_alpha, -self.to_alpha.sum(0, keepdims=True)]
        self.penalty = (penalty + penalty.T) / 2

    def solve(self, w, predicates, regularization, delta):
        n = len(self.x)
        hessian = regularization * self.penalty
        hessian[:n, :n] += w
        linear = np.r_[-w @ self.y, 0]
        rows = np.c_[np.vander(self.x, predicates, increasing=True).T, np.zeros(predicates)]
        target = rows[:, :n] @ self.y
        upper = np.r_[np.ones(n), 1e30, target * (1 + delta)]
        lower = np.r_[np.zeros(n), -1e30, target * (1 - delta)]
        sense = np.r_[np.zeros(n + 1), np.full(predicates, EQUALITY * (delta == 0))].astype(np.intc)
        problem = hessian, linear, np.ascontiguousarray(rows), upper, lower, sense
        start = time.process_time()
        solution, _, status, _ = daqp.solve(*problem)
        self.seconds += time.process_time() - start
        return solution if status > 0 else None

    def fit(self, options, regularization, delta=0.0):
        x = self.x
        w = 1 - np.maximum.outer(x, x) if options.get("v_matrix") == "product" else np.eye(len(x))
        predicates = int(options["invariants"][-1]) + 1 if "invariants" in options else 0
        seconds = self.seconds
        solution = self.solve(w, predicates, regularization, delta)
        if options.get("reweight") and solution is not None:
            self.seconds = seconds  # the first fit is that of another class, and counted there
            sigma = np.sqrt(np.maximum(solution[:-1] * (1 - solution[:-1]), 0))
            if sigma.max() > 1e-3:
                solution = self.solve(w * np.outer(sigma, sigma), predicates, regularization, delta)
        return solution


def run_peer(results, size, samples):
    """DAQP's seconds for all samples of a size, its share of failures, and its L² against ours."""
    settings = results.settings
    truth = CubicSpline(*np.transpose(settings["population"]["probability"]), bc_type="natural")
    seconds, gaps = 0.0, []
    for index in range(samples):
        x, y = lusi.study.sample(size, index)
        peer, basis = Peer(x[:, 0], y), ink(GRID, x[:, 0])
        for name, options in settings["classes"].items():
            ours = results.scores(name, size, "l2")[index]
            for point, score in zip(results.candidates(name), ours, strict=True):
                z = peer.fit(options, **point)
                if z is None:
                    gaps.append(np.nan)
                    continue
                f = np.clip(basis @ (peer.to_alpha @ z) + z[-1], 0, 1)
                l2 = np.sqrt(np.mean((f - truth(GRID)) ** 2)) / results.facts["scales"]["l2"]
                gaps.append(abs(l2 - score))
        seconds += peer.seconds
    return seconds / samples * settings["repetitions"], np.isnan(gaps).mean(), np.nanmedian(gaps)


def run_command(cores, *options):
    """Wall seconds, core-seconds and peak megabytes of the command on these cores."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "lusi", "study", "-o", folder, *options]
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores)
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("lusi study failed")
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run_library(threads, **settings):
    wall, cpu = time.perf_counter(), time.process_time()
    lusi.study.run(threads=threads, **settings)
    return time.perf_counter() - wall, time.process_time() - cpu


def quickest(measure, *arguments):
    return min(measure(*arguments) for _ in range(3))


def print_table(header, rows):
    for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=12, help="of each size, for DAQP")
    samples = parser.parse_args().samples
    cores = sorted(os.sched_getaffinity(0))[:2]

    # A child's peak memory counts its parent's at the fork, so the commands come first.
    commands = [quickest(run_command, cores[:count], "--no-report") for count in (1, 2)]
    reported = run_command(cores)
    results = lusi.study.run()
    library = [quickest(run_library, threads) for threads in (1, 2)]

    sizes = results.settings["sizes"]
    micros_per_fit = 1e6 * len(sizes) / results.fits
    rows, peer_seconds = [], 0.0
    for size in sizes:
        with threadpool_limits(1):
            theirs, failed, gap = run_peer(results, size, samples)
        ours = run_library(1, sizes=[size])[1]
        peer_seconds += theirs
        times = [f"{seconds * micros_per_fit:,.1f}" for seconds in (theirs, ours)]
        rows.append([size, *times, f"{theirs / ours:.1f}×", f"{failed:.1%}", f"{gap:.0e}"])
    header = [
        "Rows",
        "DAQP, µs a fit",
        "lusi, µs a fit",
        "Ratio",
        "DAQP failed",
        "Median gap in L²",
    ]
    print_table(header, rows)

    rows = [["DAQP, solving alone", 1, "", f"{peer_seconds:.1f}", "", ""]]
    names = itertools.product(["`lusi.study.run()`", "`lusi study --no-report`"], [1, 2])
    for name, (wall, cpu, *peak) in zip(
        [*names, ("`lusi study`", 2)], [*library, *commands, reported], strict=True
    ):
        memory = "".join(f"{megabytes:.0f}" for megabytes in peak)
        rows.append([*name, f"{wall:.2f}", f"{cpu:.2f}", f"{peer_seconds / cpu:.0f}×", memory])
    print_table(["Whole study", "Cores", "Seconds", "Core-seconds", "Ratio", "Peak MB"], rows)
    print(
        f"The second core gives {library[0][0] / library[1][0]:.2f}× in Python, and "
        f"{commands[0][0] / commands[1][0]:.2f}× for the command with its start-up."
    )


if __name__ == "__main__":
    main()
