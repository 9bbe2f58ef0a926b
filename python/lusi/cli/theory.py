"""``lusi theory``: the tools of `lusi.theory`, one subcommand each."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from lusi import theory
from lusi._output import atomic_write, check_outputs
from lusi._text import format_table
from lusi.cli.arguments import given_options
from lusi.cli.console import Result, note
from lusi.cli.reading import add_data_arguments, read_options
from lusi.tables import Roles, read_training, write_table
from lusi.tables.arrays import from_numpy

_FAMILIES = ("thresholds", "intervals", "boxes", "hyperplanes", "polynomials")
_FIGURE_FORMATS = ("png", "svg", "pdf")
_TRUTH_HELP = "coefficients of 1, x, x², ... in E[y | x] (default: x³ on -2 to 2)"
# The options that each form of bound cannot do without, then those that it may take.
_BOUND_OPTIONS = {
    "hoeffding": ((), ("functions", "ceiling", "empirical_risk")),
    "growth": (("vc_dimension",), ("ceiling", "empirical_risk")),
    "classification": (("vc_dimension",), ("empirical_risk",)),
    "regression": (("vc_dimension", "ceiling"), ("empirical_risk",)),
    "erm": ((), ("vc_dimension", "functions", "ceiling")),
}
_Tool = Callable[[argparse.Namespace], tuple[Any, str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tools = parser.add_subparsers(metavar="TOOL", required=True)

    def tool(
        name: str, work: _Tool, *, data: bool = False, target: str = "", plot: bool = True
    ) -> Callable[..., object]:
        purpose = work.__doc__ or ""
        sub = tools.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(work=work, plot=None, output=None, target=None, data=None)
        if data:
            add_data_arguments(sub)
            sub.add_argument(
                "--ignore", action="append", default=[], metavar="COLUMN", help="leave out"
            )
            sub.add_argument(
                "--keep",
                action="append",
                default=[],
                metavar="COLUMN",
                help="use, though it looks like an identifier",
            )
        if target:
            sub.add_argument("--target", metavar="COLUMN", help=target)
        if plot:
            sub.add_argument("--plot", metavar="FILE", help="draw the result: .png, .svg or .pdf")
        return sub.add_argument

    def sizes(add: Callable[..., object]) -> None:
        add("--rows", type=whole, metavar="N", help="give two of these three; the third is found")
        add("--epsilon", type=float, help="the deviation of the risk")
        add("--delta", type=float, help="the chance of a larger one (default: 0.05)")

    add = tool("bound", _bound)
    add("form", choices=_BOUND_OPTIONS)
    sizes(add)
    add("--functions", type=whole, metavar="K", help="in a finite class")
    add("--vc-dimension", type=float, metavar="H")
    add("--ceiling", type=float, help="the greatest possible loss (default: 1)")
    add("--empirical-risk", type=float, metavar="R", help="gives the guaranteed risk")

    add = tool("holdout", _holdout)
    sizes(add)
    add("--errors", type=whole, metavar="N", help="on the test set")
    add("--error-rate", type=float, metavar="RATE", help="in place of --errors")

    add = tool("count", _count, data=True, plot=False)
    add("--family", choices=_FAMILIES, default="hyperplanes", help="(default: hyperplanes)")
    add("--degree", type=whole, default=2, help="of polynomials (default: 2)")

    add = tool("entropy", _entropy)
    add("--family", choices=_FAMILIES, default="hyperplanes", help="(default: hyperplanes)")
    add("--degree", type=whole, default=2, help="of polynomials (default: 2)")
    add("--rows", type=whole, nargs="+", required=True, metavar="N", help="sample sizes")
    add("--features", type=whole, default=1, metavar="D", help="(default: 1)")
    add("--repetitions", type=whole, default=200, metavar="N", help="(default: 200)")
    add("--seed", type=whole, default=0)

    add = tool("sine", _sine)
    add("labels", type=labels, help="such as 01101")

    add = tool("srm", _srm, data=True, target="to predict; none for a density")
    add("--problem", choices=("classification", "regression", "density"), required=True)
    add("--leave-one-out", action="store_true", help="select by that, not by guaranteed risk")
    add("--complexity", type=whole, default=10, metavar="K", help="of the last class (default: 10)")
    add("--delta", type=float, default=0.05, help="(default: 0.05)")
    add("--ceiling", type=float, help="the greatest possible loss")
    add("--support", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of a density")

    tool("margin", _margin, data=True, target="with two classes")

    add = tool("risk", _risk)
    add("--truth", type=float, nargs="+", default=[0, 0, 0, 1], metavar="C", help=_TRUTH_HELP)
    add("--range", type=float, nargs=2, default=[-2, 2], metavar=("LOW", "HIGH"), help="of x")
    add("--noise", type=float, default=1.0, metavar="SD", help="(default: 1)")
    add("--powers", type=whole, nargs="+", default=[1], metavar="P", help="to fit (default: 1)")
    add("--rows", type=whole, default=100, metavar="N", help="in a training set (default: 100)")
    add("--repetitions", type=whole, default=1000, metavar="N", help="(default: 1000)")
    add("--seed", type=whole, default=0)

    for name, work in (("tikhonov", _tikhonov), ("differentiate", _differentiate)):
        add = tool(name, work, data=True, target="that holds g")
        add("--gamma", type=float, help="(default: by generalised cross-validation)")
        add("--noise", type=float, metavar="NORM", help="of g's error: the discrepancy principle")
        add("-o", "--output", metavar="FILE", help="write the solution as a table")

    add = tool("mercer", _mercer, data=True)
    add("--kernel", default="rbf", choices=("rbf", "laplace", "ink", "linear", "poly"))
    add("--bandwidth", type=float, default=1.0, help="(default: 1)")
    add("--degree", type=whole, default=1, help="of ink and poly (default: 1)")


def run(args: argparse.Namespace) -> Result:
    check_outputs([args.plot, args.output], [args.data])
    figure_format = Path(args.plot or "").suffix.lower()[1:]
    if args.plot and figure_format not in _FIGURE_FORMATS:
        raise ValueError(f"cannot draw {args.plot}; name a .png, .svg or .pdf file")
    result, text = args.work(args)
    if args.plot:
        with atomic_write(args.plot) as file:
            result.plot(pyplot=False).savefig(file, format=figure_format, dpi=150)
    return Result(result.to_dict(), text)


def whole(text: str) -> int:
    """A whole number, also when written as 1e6."""
    if text.isdecimal():
        return int(text)
    if not float(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def labels(text: str) -> list[int]:
    """Zeros and ones, with or without commas."""
    return [int(digit, 2) for digit in text.replace(",", "")]


def _read(args: argparse.Namespace, target: str | None, *, keep_all: bool = False) -> Any:
    """X, and as `target` says y: "labels" or "numbers". Every cell of X must be a number."""
    roles = Roles(
        args.target,
        labelled=target is not None,
        regression=target == "numbers",
        ignore=args.ignore,
        keep=args.keep,
        keep_all=keep_all,
    )
    with read_training(args.data, read_options(args), roles) as dataset:
        rows = dataset.whole()
    for message in dataset.notes:
        note(message)
    for name, why in dataset.left_out.items():
        if why != "ignored":
            note(f"left out {name!r}: {why}")
    for column, values in zip(dataset.columns, rows.table.values.T, strict=True):
        advice = f"; --ignore {shlex.quote(column.name)} leaves it out"
        if column.levels is not None:
            raise ValueError(f"column {column.name!r} is not numbers{advice}")
        if len(gaps := rows.lines[np.isnan(values)]):
            raise ValueError(
                f"column {column.name!r} is empty at {dataset.place} {gaps[0]}{advice}"
            )
    y = np.array(dataset.classes)[rows.targets.astype(int)] if target == "labels" else rows.targets
    return rows.table.values, y if target else None


def _listing(result: Any, *keys: str) -> str:
    lines = []
    for key in keys:
        value = np.asarray(getattr(result, key)).reshape(-1).tolist()
        shown = [f"{item:.7g}" if isinstance(item, float) else str(item) for item in value[:10]]
        more = f" ... ({len(value)} in all; --json lists them)" * (len(value) > 10)
        lines.append(f"{key.replace('_', ' '):<21}{' '.join(shown)}{more}")
    return "\n".join(lines)


def _bound(args: argparse.Namespace) -> tuple[Any, str]:
    """bound the risk, or find the rows that a bound needs"""
    needed, optional = _BOUND_OPTIONS[args.form]
    given = given_options(args, "functions", "vc_dimension", "ceiling", "empirical_risk")
    for key in (*needed, *given):
        if key not in given or key not in needed + optional:
            verb = "does not take" if key in given else "needs"
            raise ValueError(f"the {args.form} bound {verb} --{key.replace('_', '-')}")
    solve = getattr(theory, f"{args.form}_bound")
    bound = solve(**given, **given_options(args, "rows", "epsilon", "delta"))
    return bound, str(bound)


def _holdout(args: argparse.Namespace) -> tuple[Any, str]:
    """bound a classifier's error rate from a test set, or size that set"""
    bounds = theory.holdout_bound(
        **given_options(args, "errors", "error_rate", "rows", "epsilon", "delta")
    )
    return bounds, str(bounds)


def _count(args: argparse.Namespace) -> tuple[Any, str]:
    """count the labellings that a family makes on a table's rows"""
    X, _ = _read(args, None)
    found = theory.count_labellings(args.family, X, degree=args.degree)
    return found, _listing(found, "rows", "count", "log_count", "growth", "shattered")


def _entropy(args: argparse.Namespace) -> tuple[Any, str]:
    """estimate a family's entropy on the unit cube, beside its growth function"""
    given = given_options(args, "family", "rows", "features", "degree", "repetitions", "seed")
    found = theory.entropy(**given)
    columns = (values.tolist() for values in found.to_dict().values())
    header = ["rows", "entropy", "s.e.", "annealed", "s.e.", "growth"]
    return found, format_table(header, zip(*columns, strict=True))


def _sine(args: argparse.Namespace) -> tuple[Any, str]:
    """find the α with which sin(αx) gives any labels to 1/2, 1/4, 1/8, ..."""
    found = theory.shatter_with_sine(args.labels)
    rows = zip(found.points.tolist(), args.labels, found.values.tolist(), strict=True)
    return found, f"alpha = {found.alpha!r}\n{format_table(['x', 'label', 'sin(alpha x)'], rows)}"


def _srm(args: argparse.Namespace) -> tuple[Any, str]:
    """select a model by structural risk minimisation"""
    if args.problem == "density" and args.target:
        raise ValueError("a density has no --target; leave a column out with --ignore")
    X, y = _read(args, {"classification": "labels", "regression": "numbers"}.get(args.problem))
    found = theory.structural_risk_minimization(
        X,
        y,
        criterion="leave_one_out" if args.leave_one_out else "guaranteed_risk",
        **given_options(args, "problem", "complexity", "delta", "ceiling", "support"),
    )
    return found, str(found)


def _margin(args: argparse.Namespace) -> tuple[Any, str]:
    """find the maximal margin, the enclosing ball and their VC bound"""
    found = theory.maximal_margin(*_read(args, "labels"))
    if not found.separable:
        return found, f"no hyperplane separates the classes\n{_listing(found, 'radius')}"
    return found, _listing(found, "classes", "margin", "radius", "vc_dimension", "normal", "offset")


def _risk(args: argparse.Namespace) -> tuple[Any, str]:
    """split the risk of least squares under a known distribution"""
    low, high = args.range
    known = theory.KnownDistribution(np.polynomial.Polynomial(args.truth), low, high, args.noise)
    found = known.decompose(**given_options(args, "powers", "rows", "repetitions", "seed"))
    keys = ("best_coefficients", "best_risk", "bayes_risk", "approximation_error")
    keys_of_fits = ("estimation_error", "mise", "standard_error", "mean_empirical_risk")
    return found, _listing(found, *keys, *keys_of_fits)


def _tikhonov(args: argparse.Namespace) -> tuple[Any, str]:
    """solve an ill-posed Az = g, where A is the other columns"""
    A, g = _read(args, "numbers", keep_all=True)
    found = theory.tikhonov(A, g, gamma=args.gamma, noise=args.noise)
    return _regularised(args, found, z=found.solution)


def _differentiate(args: argparse.Namespace) -> tuple[Any, str]:
    """differentiate noisy values g with respect to the one other column"""
    t, g = _read(args, "numbers", keep_all=True)
    if t.shape[1] != 1:
        raise ValueError(f"there are {t.shape[1]} columns beside g; --ignore all but one")
    found = theory.differentiate(t, g, gamma=args.gamma, noise=args.noise)
    return _regularised(args, found, t=t[:, 0], derivative=found.solution)


def _regularised(args: argparse.Namespace, found: Any, **columns: Any) -> tuple[Any, str]:
    if args.output:
        with write_table(args.output, list(columns)) as write:
            write([from_numpy(np.ascontiguousarray(values)) for values in columns.values()])
    return found, _listing(found, "gamma", "residual_norm", "degrees_of_freedom", "solution")


def _mercer(args: argparse.Namespace) -> tuple[Any, str]:
    """compute a kernel's Mercer spectrum on a table's rows"""
    X, _ = _read(args, None)
    found = theory.mercer(X, args.kernel, bandwidth=args.bandwidth, degree=args.degree)
    return found, _listing(found, "eigenvalues")
