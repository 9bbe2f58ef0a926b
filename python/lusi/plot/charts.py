"""Draws results that are already computed, for `lusi.plot` and for the report."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from lusi.inspection import Effect, Importance, Invariant
from lusi.metrics import Discrepancy, ReliabilityBin
from lusi.plot.style import BLACK, BLUE, COLORS, GREY, RED, SKY, literal


def reliability(
    ax: Axes, bins: Sequence[ReliabilityBin], classes: Sequence[str], label: str | None = None
) -> Axes:
    if not ax.lines:
        ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    predicted = [item.predicted for item in bins]
    observed, low, high = zip(*(item.observed for item in bins), strict=True)
    (line,) = ax.plot(predicted, observed, "o-", markersize=5, label=label and literal(label))
    ax.vlines(predicted, low, high, color=line.get_color(), alpha=0.45)
    if len(classes) == 2:
        ax.set(xlabel=_probability_of(classes[1]), ylabel="Observed rate")
    else:
        ax.set(xlabel="Probability of the predicted class", ylabel="Share predicted correctly")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if label:
        ax.legend(frameon=False, fontsize=9, loc="upper left")
    return ax


def invariants(ax: Axes, shown: Sequence[Invariant]) -> Axes:
    rows = _name_rows(ax, _with_classes(shown))
    ax.barh(
        rows,
        [2 * item.width for item in shown],
        left=[item.target - item.width for item in shown],
        height=0.5,
        color=SKY,
        alpha=0.35,
        label="allowed" if any(item.width for item in shown) else None,
    )
    if any(item.before is not None for item in shown):
        before = np.array([item.before for item in shown], float)
        ax.hlines(rows, before, [item.fitted for item in shown], color=GREY, linewidth=1)
        ax.plot(before, rows, "o", color=GREY, markerfacecolor="white", label="without invariants")
    ax.plot([item.fitted for item in shown], rows, "o", color=BLUE, label="model")
    ax.plot([item.target for item in shown], rows, "|", color=BLACK, markersize=14, label="target")
    ax.use_sticky_edges = False
    ax.set_xlabel("Mean, weighted by the predicate")
    _legend_above(ax)
    return ax


def audit(ax: Axes, checks: Sequence[Discrepancy]) -> Axes:
    rows = _name_rows(ax, _with_classes(checks))
    ax.axvline(0, color=GREY, linewidth=1)
    for broken, color, label in ((True, RED, "broken"), (False, BLUE, "within chance")):
        chosen = [row for row in rows if checks[row].broken == broken]
        if chosen:
            centres = [checks[row].discrepancy for row in chosen]
            margins = [2 * checks[row].standard_error for row in chosen]
            ax.errorbar(centres, chosen, xerr=margins, fmt="o", color=color, label=label)
    ax.set_xlabel("Predicted − observed, ± 2 standard errors")
    _legend_above(ax)
    return ax


def importance(ax: Axes, columns: Sequence[Importance], regression: bool) -> Axes:
    rows = _name_rows(ax, [literal(item.column, 30) for item in columns])
    increase, low, high = zip(*(item.increase for item in columns), strict=True)
    ax.barh(rows, increase, height=0.65, color=SKY)
    ax.hlines(rows, low, high, color=BLACK, linewidth=1)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(f"Rise in {'squared error' if regression else 'Brier score'} when shuffled")
    return ax


def effect(ax: Axes, curve: Effect, classes: Sequence[str], legend: bool = True) -> Axes:
    """One output with its band, or the means of as many classes as there are colours."""
    x = np.arange(len(curve.levels)) if curve.levels else curve.values
    marks = "o" if curve.levels else "o-" if len(x) <= 10 else "-"
    if len(classes) <= 2:
        low, high = curve.low[:, -1], curve.high[:, -1]
        if curve.levels:
            ax.bar(x, high - low, bottom=low, width=0.5, color=SKY, alpha=0.3)
        else:
            ax.fill_between(x, low, high, color=SKY, alpha=0.3, linewidth=0)
        ax.plot(x, curve.mean[:, -1], marks, color=BLUE)
        ax.set_ylabel(_probability_of(classes[1]) if classes else "Prediction")
    else:
        lines = ax.plot(x, curve.mean[:, : len(COLORS)], marks)
        ax.set_ylabel("Probability")
        if legend:
            ax.legend(lines, [literal(name, 16) for name in classes[: len(lines)]], fontsize=8)
    if classes:
        ax.set_ylim(-0.02, 1.02)
    if curve.levels:
        names = [literal(level, 14) for level in curve.levels]
        slant = sum(map(len, names)) > 22
        ax.set_xticks(x, names, rotation=40 * slant, ha="right" if slant else "center")
        ax.set_xlim(-0.6, len(x) - 0.4)
    else:
        ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(literal(curve.column, 32))
    return ax


def _probability_of(label: str) -> str:
    return f"Probability of {literal(label, 18)}"


def _with_classes(items: Sequence[Invariant | Discrepancy]) -> list[str]:
    several = len({item.label for item in items}) > 1
    return [literal(f"{item.name}: {item.label}" if several else item.name) for item in items]


def _name_rows(ax: Axes, names: Sequence[str]) -> range:
    rows = range(len(names))
    ax.set_yticks(rows, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(False, axis="y")
    return rows


def _legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=4,
        frameon=False,
        fontsize=9,
        handletextpad=0.3,
        columnspacing=1,
        borderaxespad=0,
    )
