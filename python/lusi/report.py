"""The HTML page of ``lusi fit --report``."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lusi import __version__, _core, inspection, page
from lusi._data import Progress
from lusi._labelled import core_model
from lusi.inspection import Importance, Invariant
from lusi.plot import charts, style
from lusi.validation import Validation

__all__ = ["fit_report"]

_SHOWN = 15
_CHECKS_SHOWN = 8
_CURVES = 6


def fit_report(
    model: Any,
    validation: Validation,
    *,
    title: str = "Model report",
    progress: Progress | None = None,
) -> str:
    """One self-contained page on a fitted model, given its cross-validation on the same rows.

    It shows the scores, a reliability diagram, the invariants, an audit, the importance of the
    columns and the effect of the most important ones.
    """
    core = core_model(model)
    classes = validation.classes
    columns = validation.importance(progress=progress)
    invariants = inspection.invariants(core)
    context = {
        "title": title,
        "version": __version__,
        "kind": core.kind,
        "summary": core.summary,
        "classes": classes,
        "validation": validation,
        "skill": validation.scores["skill" if classes else "r2"],
        "invariant_count": len(invariants),
        "softened": any(abs(item.target - item.observed) > 1e-9 for item in invariants),
        "invariant_rows": _invariant_rows(invariants[:_SHOWN]),
        "column_count": len(validation.table.columns),
        "shuffled_count": len(columns),
        "leading_columns": [item.column for item in columns[:3] if item.increase.low > 0],
        "effects": _effects(core, validation, columns),
        "colour_count": len(style.COLORS),
    }
    context["importance"], ax = _row_figure(columns[:_SHOWN])
    charts.importance(ax, columns[:_SHOWN], regression=not classes)
    if invariants:
        context["invariants"], ax = _row_figure(invariants[:_SHOWN])
        charts.invariants(ax, invariants[:_SHOWN])
    if classes:
        context["reliability"], (ax,) = style.figure(panel=(4.6, 4.2))
        charts.reliability(ax, validation.reliability(), classes)
        context["audit"] = audit = validation.audit()
        context["audit_rows"] = audit.rows(_CHECKS_SHOWN)
    return page.render("fit.html", **context)


def _row_figure(rows: Sequence[object]) -> tuple[Figure, Axes]:
    figure, (ax,) = style.figure(panel=(7.5, 1.1 + 0.26 * len(rows)))
    return figure, ax


def _invariant_rows(shown: Sequence[Invariant]) -> list[list[str]]:
    header = ["invariant", "class", "observed", "target", "allowed ±", "model"]
    body = [
        [
            item.name,
            item.label or "",
            *(
                f"{round(x, 12):z.4g}"
                for x in (item.observed, item.target, item.width, item.fitted)
            ),
        ]
        for item in shown
    ]
    return [header, *body]


def _effects(
    model: _core.Model, validation: Validation, columns: Sequence[Importance]
) -> Figure | None:
    used = [item.position for item in columns if item.increase.estimate != 0][:_CURVES]
    if not used:
        return None
    across = 2 if len(used) == 4 else min(len(used), 3)
    figure, panels = style.figure(ceil(len(used) / across), across, panel=(3.4, 2.8), sharey=True)
    weights = validation.core.weights
    for k, (ax, column) in enumerate(zip(panels, used, strict=False)):
        curve = inspection.effect(model, validation.table, column, sample_weight=weights)
        charts.effect(ax, curve, validation.classes, legend=k == 0)
        if k % across:
            ax.set_ylabel("")
    for ax in panels[len(used) :]:
        ax.remove()
    return figure
