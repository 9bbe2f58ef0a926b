"""A figure for each result."""

from functools import singledispatch

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from lusi import theory
from lusi.plot.style import BLACK, BLUE, GREEN, GREY, ORANGE, RED, SKY, figure, literal


@singledispatch
def draw(result: object, pyplot: bool) -> Figure:
    raise TypeError(f"{type(result).__name__} has no figure")


def _draw_bounds(bounds: list[theory.Bound], pyplot: bool) -> Figure:
    fig, (ax,) = figure(pyplot=pyplot)
    rows = bounds[0].rows
    sizes = np.unique(
        np.geomspace(max(rows / 100, 1), max(rows, min(rows * 100, 1e10)), 80).round()
    )
    delta = bounds[0].delta if 0 < bounds[0].delta < 1 else 0.05
    for bound in bounds:
        epsilons = [bound._solve({"rows": size, "delta": delta})["epsilon"] for size in sizes]
        (line,) = ax.loglog(sizes, epsilons, label=bound.name)
        if bound.delta == delta:
            ax.plot(bound.rows, bound.epsilon, "o", color=line.get_color())
    ax.set(xlabel="rows", ylabel="ε", title=f"Deviation bound at δ = {delta:.3g}")
    ax.legend(frameon=False)
    return fig


@draw.register
def _(result: theory.Bound, pyplot: bool) -> Figure:
    return _draw_bounds([result], pyplot)


@draw.register
def _(result: theory.HoldoutBounds, pyplot: bool) -> Figure:
    return _draw_bounds([result.hoeffding, result.binomial], pyplot)


@draw.register
def _(result: theory.Entropy, pyplot: bool) -> Figure:
    fig, (ax,) = figure(pyplot=pyplot)
    columns = {key: np.atleast_1d(values) for key, values in result.to_dict().items()}
    at = {key: values[np.argsort(columns["rows"])] for key, values in columns.items()}
    ax.plot(at["rows"], at["growth"], ".-", color=BLACK, label="growth function")
    # The two entropies are often all but equal, so one must show through the other.
    for key, label, color, style, fill in (
        ("annealed", "annealed entropy", RED, "o-", "none"),
        ("entropy", "entropy", BLUE, ".--", "full"),
    ):
        ax.errorbar(
            at["rows"],
            at[key],
            at[f"{key}_error"],
            fmt=style,
            color=color,
            fillstyle=fill,
            label=label,
        )
    ax.set_ylim(0, ax.get_ylim()[1])
    ax.plot(at["rows"], at["rows"] * np.log(2), ":", color=GREY, label="all labellings")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rows", ylabel="ln(labellings)")
    ax.legend(frameon=False, loc="lower right")
    return fig


@draw.register
def _(result: theory.SineShattering, pyplot: bool) -> Figure:
    fig, (ax,) = figure(pyplot=pyplot)
    x = np.geomspace(result.points[-1] / 1.5, 0.6, 20_000)
    x = x[result.alpha * x < 400]  # faster waves would only fill the picture
    ax.semilogx(x, np.sin(result.alpha * x), color=GREY, linewidth=0.6)
    for label, color in enumerate((RED, BLUE)):
        chosen = (result.values > 0) == label
        ax.plot(
            result.points[chosen], result.values[chosen], "o", color=color, label=f"label {label}"
        )
    ax.axhline(0, color=BLACK, linewidth=0.8)
    ax.set(xlabel="x", ylabel="sin(αx)", title=f"α = {result.alpha:.6g}")
    fig.legend(frameon=False, loc="outside lower center", ncols=2)
    return fig


@draw.register
def _(result: theory.Selection, pyplot: bool) -> Figure:
    fig, (ax,) = figure(panel=(6.4, 4.4), pyplot=pyplot)
    curves = {
        "empirical_risk": ("empirical risk", BLUE),
        "confidence": ("confidence term", ORANGE),
        "guaranteed_risk": ("guaranteed risk", RED),
        "leave_one_out": ("leave-one-out", GREEN),
    }
    for key, (label, color) in curves.items():
        values = [getattr(minimizer, key) for minimizer in result.classes]
        if values[0] is not None:
            ax.plot(values, ".-", color=color, label=label)
    chosen = getattr(result.best, result.criterion)
    label = "selected (vacuous bound)" if result.best.vacuous else "selected"
    ax.plot(result.selected, chosen, "o", color=BLACK, fillstyle="none", markersize=11, label=label)
    # An overfitted class's leave-one-out risk can be so large that it flattens the rest.
    scale = max(abs(one.guaranteed_risk or one.empirical_risk) for one in result.classes)
    ax.set_ylim(top=min(ax.get_ylim()[1], 3 * max(scale, abs(chosen)) or 1))
    ax.set_ylim(bottom=min(0, *(one.empirical_risk for one in result.classes)) - scale / 30)
    names = [literal(minimizer.name, 26) for minimizer in result.classes]
    ax.set_xticks(range(len(names)), names, rotation=35, ha="right")
    ax.set(ylabel="risk")
    fig.legend(frameon=False, loc="outside upper center", ncols=3)
    return fig


@draw.register
def _(result: theory.Margin, pyplot: bool) -> Figure:
    fig, (ax,) = figure(panel=(5.6, 5.0), pyplot=pyplot)
    rows = result._rows
    if rows.shape[1] == 2:
        points = rows
        ax.add_patch(Circle(tuple(result.centre), result.radius, fill=False, color=GREY))
        ax.set(xlabel="feature 1", ylabel="feature 2", aspect="equal")
    elif result.normal is not None and result.offset is not None:
        points = np.column_stack([rows @ result.normal + result.offset, np.arange(len(rows))])
        ax.set(xlabel="signed distance from the hyperplane", ylabel="row")
    else:
        points = np.column_stack([rows[:, 0], np.arange(len(rows))])
        ax.set(xlabel="feature 1", ylabel="row")
    for code, color in enumerate((RED, BLUE)):
        name = literal(result.classes[code])
        ax.plot(*points[result._labels == code].T, ".", color=color, label=f"class {name}")
    if result.separable:
        _draw_hyperplane(ax, result, points)
    ax.set_title(_caption(result) if result.separable else "No hyperplane separates the classes")
    fig.legend(frameon=False, loc="outside lower center", ncols=3)
    return fig


def _caption(result: theory.Margin) -> str:
    return f"margin {result.margin:.3g}, radius {result.radius:.3g}, h ≤ {result.vc_dimension:g}"


def _draw_hyperplane(ax: Axes, result: theory.Margin, points: np.ndarray) -> None:
    assert result.normal is not None and result.offset is not None and result.margin is not None
    ax.plot(*points[result.support].T, "o", color=BLACK, fillstyle="none", label="support")
    for side, style in ((-result.margin, ":"), (0, "-"), (result.margin, ":")):
        if len(result.normal) == 2:
            distance = result.centre @ result.normal + result.offset - side
            foot = result.centre - distance * result.normal
            along = result.radius * np.array([-result.normal[1], result.normal[0]])
            ax.plot(*np.array([foot - along, foot + along]).T, style, color=BLACK, linewidth=1)
        else:
            ax.axvline(side, linestyle=style, color=BLACK, linewidth=1)


@draw.register
def _(result: theory.RiskDecomposition, pyplot: bool) -> Figure:
    fig, (fits, risks) = figure(1, 2, pyplot=pyplot)
    distribution = result._distribution
    x = np.linspace(distribution.low, distribution.high, 300)
    powers = x[:, None] ** np.array(result._powers)
    fits.plot(x, np.broadcast_to(distribution.target(x), x.shape), color=BLACK, label="target")
    fits.plot(x, powers @ result.best_coefficients, color=RED, label="best in the class")
    lines = fits.plot(x, powers @ result.coefficients[:30].T, color=SKY, linewidth=0.5, zorder=1.8)
    lines[0].set_label("fits to training sets")
    fits.set(xlabel="x", ylabel="y")
    fits.legend(frameon=False)

    risks.axhline(result.best_risk, color=RED, linestyle="--", label="best in the class")
    _draw_risks(risks, result)
    return fig


@draw.register
def _(result: theory.Mise, pyplot: bool) -> Figure:
    fig, (ax,) = figure(pyplot=pyplot)
    _draw_risks(ax, result)
    return fig


def _draw_risks(ax: Axes, result: theory.Mise) -> None:
    points = result.empirical_risks[:2000], result.risks[:2000]
    ax.plot(*points, ".", color=SKY, markersize=3, zorder=1.8, label="training sets")
    ax.axhline(result.mise, color=BLUE, label="MISE")
    ax.axhline(result.bayes_risk, color=BLACK, linestyle=":", label="Bayes risk")
    ax.set(xlabel="empirical risk", ylabel="functional risk")
    ax.legend()


@draw.register
def _(result: theory.Tikhonov, pyplot: bool) -> Figure:
    fig, (solution, curve, gcv) = figure(1, 3, panel=(4.0, 3.6), pyplot=pyplot)
    derivative = result._grid is not None
    solution.plot(
        np.arange(len(result.solution)) if result._grid is None else result._grid, result.solution
    )
    solution.set(title=f"γ = {result.gamma:.3g}", xlabel="t" if derivative else "entry")
    solution.set(ylabel="derivative" if derivative else "z")
    curve.plot(result.residual_norms, result.solution_norms)
    curve.axvline(result.residual_norm, color=RED, linewidth=1)
    curve.set(title="L-curve", xlabel="|Az − g|", ylabel="|z|")
    gcv.plot(result.gammas, result.gcv)
    if 0 < result.gamma < np.inf:
        gcv.axvline(result.gamma, color=RED, linewidth=1)
    gcv.set(title="Generalised cross-validation", xlabel="γ", xscale="log")
    if result.solution_norms.max() > 0:
        curve.set(xscale="log", yscale="log")
        gcv.set(yscale="log")
    return fig


@draw.register
def _(result: theory.MercerExpansion, pyplot: bool) -> Figure:
    sample = result._sample
    fig, panels = figure(1, 2 if sample.shape[1] == 1 else 1, pyplot=pyplot)
    panels[0].semilogy(np.arange(len(result.eigenvalues)) + 1, result.eigenvalues, ".-")
    panels[0].xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].set(xlabel="j", ylabel="eigenvalue")
    if sample.shape[1] == 1:
        x = np.linspace(sample.min(), sample.max(), 300)
        for j, values in enumerate(result.eigenfunctions(x, min(4, len(result.eigenvalues))).T, 1):
            panels[1].plot(x, values, label=f"j = {j}")
        panels[1].set(xlabel="x", ylabel="eigenfunction")
        panels[1].legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
    return fig
