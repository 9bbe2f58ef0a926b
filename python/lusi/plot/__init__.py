"""Plots of a fitted model and of its predictions.

Each draws on ``ax``, or else in a new pyplot figure, and returns the axes.
"""

from typing import Any

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from lusi import inspection, metrics
from lusi._labelled import core_model, label_codes
from lusi.plot import charts, style
from lusi.validation import Validation

__all__ = ["audit", "effect", "importance", "invariants", "reliability"]


def reliability(
    y: ArrayLike | Validation,
    probabilities: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Observed rates against probabilities, of a `Validation` or of labels and probabilities.

    ``options`` go to `lusi.metrics.reliability`. To compare models, give each a ``label`` and the
    same ``ax``.
    """
    if isinstance(y, Validation):
        bins, classes = y.reliability(), y.classes
    elif probabilities is None:
        raise TypeError("give labels and probabilities, or the result of cross_validate")
    else:
        bins = metrics.reliability(y, probabilities, **options)
        classes = label_codes(y, options.get("classes"))[1]
    return charts.reliability(style.axes(ax), bins, classes, label)


def invariants(model: Any, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Each invariant's target and fitted mean; of many, the ``top`` that pull hardest."""
    shown = inspection.invariants(model)[:top]
    if not shown:
        raise ValueError("the model has no invariants; lusi.plot.audit shows those that it breaks")
    return charts.invariants(style.axes(ax), shown)


def audit(found: metrics.Audit, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """The ``top`` discrepancies of an audit, each with two standard errors on either side."""
    return charts.audit(style.axes(ax), found[:top])


def importance(
    model: Any,
    X: Any = None,
    y: ArrayLike | None = None,
    *,
    top: int = 15,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """The ``top`` columns of a `Validation`, or of a model on rows that it has not seen.

    ``options`` go to `lusi.inspection.importance`.
    """
    if isinstance(model, Validation):
        columns = model.importance(**options)
    elif y is None:
        raise TypeError("give a model with X and y, or the result of cross_validate")
    else:
        columns = inspection.importance(model, X, y, **options)
    regression = not (model if isinstance(model, Validation) else core_model(model)).classes
    return charts.importance(style.axes(ax), columns[:top], regression)


def effect(
    model: Any,
    X: Any,
    column: str | int,
    *,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean prediction as one column changes; the band holds 80% of the rows."""
    curve = inspection.effect(model, X, column, sample_weight=sample_weight)
    return charts.effect(style.axes(ax), curve, core_model(model).classes)
