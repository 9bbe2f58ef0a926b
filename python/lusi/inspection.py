"""What a fitted model's predictions depend on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lusi import _core
from lusi._data import Floats, dataset
from lusi._labelled import core_model, model_and_table, model_targets
from lusi.metrics import Interval

__all__ = ["Effect", "Importance", "Invariant", "effect", "importance", "invariants"]


class Importance(NamedTuple):
    """The rise in Brier score, or in mean squared error, when a column is shuffled."""

    column: str
    position: int
    increase: Interval


class Effect(NamedTuple):
    """Predictions when every row is given one value of a column.

    ``mean`` and the 10th and 90th percentiles over the rows, ``low`` and ``high``, have a row for
    each of ``values`` (numeric column) or ``levels`` (categorical), and a column for each class.
    """

    column: str
    values: Floats
    levels: list[str]
    mean: Floats
    low: Floats
    high: Floats


class Invariant(NamedTuple):
    """One invariant of a fitted model: its ``fitted`` mean is within ``width`` of ``target``."""

    name: str
    label: str | None  # the class
    observed: float
    target: float
    width: float
    before: float | None  # without the invariants, for the automatic model
    fitted: float


def invariants(model: Any) -> list[Invariant]:
    """What either kind of model imposed, with those that pull hardest first."""
    records = core_model(model).summary["invariants"]
    return [
        Invariant(
            *(r["name"], r["class"], r["observed"], r.get("target", r["observed"])),
            *(r.get("delta", r.get("width")), r.get("before"), r["fitted"]),
        )
        for r in sorted(records, key=lambda r: -abs(r["multiplier"] or 0))
        if r.get("imposed", True)
    ]


def importance(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> list[Importance]:
    """Permutation importance, largest first, on rows that the model was not fitted on.

    With no rows to spare, use ``cross_validate(...).importance()``. At most 60 columns are
    tried: those that vary most with the predictions.
    """
    core, table = model_and_table(model, X)
    data = dataset(table, *model_targets(core, y), sample_weight, groups)
    return read_importance(_core.importance(core, data, getattr(model, "_threads", 0)))


def effect(
    model: Any, X: Any, column: str | int, *, sample_weight: ArrayLike | None = None
) -> Effect:
    """Partial dependence on one column, given by its name or its position from 0."""
    core, table = model_and_table(model, X)
    data = dataset(table, np.zeros(len(table)), (), sample_weight)
    record: Any = _core.effect(core, data, column, getattr(model, "_threads", 0))
    return Effect(**record)


def read_importance(records: Any) -> list[Importance]:
    return [Importance(r["column"], r["position"], Interval(**r["increase"])) for r in records]
