"""A study's figures: the counterparts of the thesis's 4.1 to 4.4 and B.1 to B.3."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from lusi.plot import style

if TYPE_CHECKING:
    from lusi.study._results import Results, Row

_MARKERS = "os^Dv<>Ph"
_METRICS = {
    "l2": ("L² distance", "‖λ‖"),
    "error": ("error probability", "Bayes error"),
    "brier": ("Brier score", ""),
}


def metric_name(metric: str) -> str:
    return _METRICS[metric][0] if metric in _METRICS else metric


def metric_label(results: "Results", metric: str) -> str:
    """The metric with what it is divided by."""
    if not results.facts["scales"].get(metric):
        return metric_name(metric)
    divisor = "the base rate's" if results.settings["population"]["table"] else _METRICS[metric][1]
    return f"{metric_name(metric)} / {divisor}"


def select(rows: "list[Row]", **wanted: Any) -> "list[Row]":
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def pair_name(row: "Row") -> str:
    return f"{row['model_class']} : {row['versus']}"


def all_figures(results: "Results") -> dict[str, Figure]:
    figures = {f"means_{metric}": _means(results, metric) for metric in results.metrics}
    if results.differences:
        for metric in results.metrics:
            figures[f"differences_{metric}"] = _differences(results, metric, "mean")
        figures[f"medians_{results.metrics[0]}"] = _differences(
            results, results.metrics[0], "median"
        )
    if len(results.facts["x"]):
        figures["density"] = _curve(results, "density", "density of x")
        figures["probability"] = _curve(results, "probability", "λ(x) = P(y = 1 | x)")
    return figures


def _means(results: "Results", metric: str) -> Figure:
    perspectives = results.perspectives
    panel = (10.4 / len(perspectives), 4.0)
    figure, panels = style.figure(1, len(perspectives), panel=panel, sharey=True)
    sizes = sorted(results.settings["sizes"])
    for ax, perspective in zip(panels, perspectives, strict=True):
        for name, marker in zip(results.settings["classes"], cycle(_MARKERS)):
            rows = select(
                results.marginals, perspective=perspective, metric=metric, model_class=name
            )
            means = {row["sample_size"]: row["mean"] for row in rows}
            ax.plot(sizes, [means[n] for n in sizes], marker=marker, ms=4, lw=1.2)
        ax.set(title=perspective, xlabel="sample size", xscale="log")
        ax.set_xticks(sizes, map(str, sizes))
        ax.minorticks_off()
    panels[0].set_ylabel(f"mean {metric_label(results, metric)}")
    names = [style.literal(name) for name in results.settings["classes"]]
    figure.legend(panels[0].lines, names, loc="outside right center", frameon=False)
    return figure


def _differences(results: "Results", metric: str, statistic: str) -> Figure:
    perspectives = results.perspectives
    sizes = results.settings["sizes"]
    pairs = list(dict.fromkeys(map(pair_name, results.differences)))
    panel = (10.4 / len(perspectives), 1.5 + len(pairs) * (0.12 + 0.08 * len(sizes)))
    figure, panels = style.figure(1, len(perspectives), panel=panel, sharex=True, sharey=True)
    for ax, perspective in zip(panels, perspectives, strict=True):
        ax.axvline(0, color=style.BLACK, lw=0.8)
        for k, (size, color, marker) in enumerate(zip(sizes, cycle(style.COLORS), cycle(_MARKERS))):
            rows = select(
                results.differences, perspective=perspective, metric=metric, sample_size=size
            )
            y = np.arange(len(rows)) + 0.8 * ((k + 0.5) / len(sizes) - 0.5)
            value, low, high = (
                [row[statistic + end] for row in rows] for end in ("", "_low", "_high")
            )
            ax.hlines(y, low, high, color=color, lw=1.3)
            ax.plot(value, y, marker, color=color, ms=3.5, label=f"n = {size}")
        for row in range(0, len(pairs), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", lw=0, zorder=0)
        ax.set_title(perspective)
        ax.grid(visible=False, axis="y")
        ax.locator_params(axis="x", nbins=5)
    panels[0].set_yticks(range(len(pairs)), [style.literal(pair, 60) for pair in pairs])
    panels[0].set_ylim(len(pairs) - 0.5, -0.5)
    label = f"{statistic} difference in {metric_label(results, metric)} (above 0: the second wins)"
    figure.supxlabel(label, fontsize="medium")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _curve(results: "Results", name: str, label: str) -> Figure:
    figure, (ax,) = style.figure(panel=(5.2, 3.0))
    ax.plot(results.facts["x"], results.facts[name])
    ax.set(xlabel="x", ylabel=label, xlim=(0, 1))
    ax.set_ylim(0, 1.02 if name == "probability" else 1.1 * max(results.facts[name]))
    if name == "probability":
        ax.axhline(0.5, color=style.GREY, lw=0.8, ls="--")
        if results.settings["population"]["features"] > 1:
            ax.set_xlabel("x, with all features equal")
    return figure
