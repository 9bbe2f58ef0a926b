"""Empirical and structural risk minimisation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lusi._text import format_table
from lusi.theory._shared import Plotted, Result, as_rows, as_vector, core, shared_codes, two_classes

Problem = Literal["classification", "regression", "density"]
Criterion = Literal["guaranteed_risk", "leave_one_out"]
_Predictor = Callable[[Any], NDArray[Any]]
_Structure = list[tuple[dict[str, Any], _Predictor, Any]]


@dataclass(frozen=True)
class Minimizer(Result):
    """The function of least empirical risk in one class. What was not computed is None.

    ``guaranteed_risk`` is ``empirical_risk + confidence``, and ``growth`` the G(2N) behind it.
    """

    name: str
    vc_dimension: float
    empirical_risk: float
    leave_one_out: float | None
    _predict: _Predictor = field(repr=False)
    _estimator: Any = field(repr=False)
    growth: float | None = None
    confidence: float | None = None
    guaranteed_risk: float | None = None
    vacuous: bool | None = None

    @property
    def estimator(self) -> Any:
        """The fitted copy of the user's estimator, if the class was given as one."""
        return self._estimator

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Labels, values or densities."""
        return self._predict(X)


@dataclass(frozen=True)
class Selection(Plotted):
    """Each class's minimiser, and the position of the best by ``criterion``."""

    criterion: Criterion
    classes: list[Minimizer]
    selected: int

    @property
    def best(self) -> Minimizer:
        return self.classes[self.selected]

    def table(self) -> list[dict[str, Any]]:
        """One row for each class, as ``pandas.DataFrame`` takes them."""
        return [minimizer.to_dict() for minimizer in self.classes]

    def __str__(self) -> str:
        shown = ("vc_dimension", "empirical_risk", "confidence", "guaranteed_risk", "leave_one_out")
        keys = [key for key in shown if getattr(self.best, key) is not None]
        table = format_table(
            ["class", *(key.replace("_", " ") for key in keys)],
            ([row["name"], *(row[key] for key in keys)] for row in self.table()),
        )
        text = f"{table}\nselected by {self.criterion.replace('_', ' ')}: {self.best.name}"
        return text + " (its bound is vacuous: it guarantees nothing)" * bool(self.best.vacuous)


def empirical_risk(problem: Problem, y: ArrayLike | None, predictions: ArrayLike) -> float:
    """The mean 0-1, squared or log loss. For a density, y is None and the predictions are ln p."""
    return float(_losses(problem, y, predictions)["mean"])


def empirical_risk_minimization(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    problem: Problem,
    complexity: int,
    support: ArrayLike | None = None,
) -> Minimizer:
    """Minimise the empirical risk in one class of `structural_risk_minimization`'s structures."""
    core.loss_ceiling({"problem": problem, "criterion": "leave_one_out"})
    return _minimizer(*_ready_structure(X, y, problem, complexity, None, support)[-1])


def structural_risk_minimization(
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    problem: Problem,
    criterion: Criterion = "guaranteed_risk",
    complexity: int = 10,
    estimators: Sequence[Any] | None = None,
    vc_dimensions: Sequence[float] | None = None,
    delta: float = 0.05,
    ceiling: float | None = None,
    floor: float = 0.0,
    support: ArrayLike | None = None,
) -> Selection:
    """Minimise the empirical risk in each of several nested classes, and select one.

    Parameters
    ----------
    problem : "classification", "regression" or "density"
        The ready structures are labels that change up to k times along one column, sums of a
        polynomial of degree k in each column, and histograms with 2**k cells.
    criterion : "guaranteed_risk" or "leave_one_out"
    complexity : int
        The greatest k.
    estimators, vc_dimensions : sequences
        Your own structure: scikit-learn estimators, which are cloned, and for each the VC
        dimension of its sets {loss > level}. Leave-one-out needs no dimensions, and refits each
        estimator once for every row.
    delta : float
        All the guaranteed risks hold together with probability 1 - delta.
    ceiling, floor : float
        The greatest possible loss, which the guaranteed risk needs except in classification, and
        for your own estimators the least.
    support : (low, high), or such a pair for each column
        Where a histogram lives: the sample's range unless given. Its guaranteed risk needs it.
    """
    options = {"problem": problem, "criterion": criterion, "delta": delta, "ceiling": ceiling}
    core.loss_ceiling(options)
    if estimators is not None and vc_dimensions is None and criterion == "leave_one_out":
        vc_dimensions = [math.inf] * len(estimators)
    if estimators is None and vc_dimensions is None:
        structure = _ready_structure(X, y, problem, complexity, ceiling, support)
    elif estimators is None or vc_dimensions is None or len(estimators) != len(vc_dimensions):
        raise ValueError("give one VC dimension for each estimator")
    else:
        structure = [
            _fit(estimator, X, y, problem, criterion, vc_dimension=dimension, loss_floor=floor)
            for estimator, dimension in zip(estimators, vc_dimensions, strict=True)
        ]
    found = core.select([fields for fields, *_ in structure], np.shape(X)[0], options)
    guarantees = found["guarantees"] or [{}] * len(structure)
    classes = [_minimizer(*one, **bound) for one, bound in zip(structure, guarantees, strict=True)]
    return Selection(criterion, classes, found["selected"])


def _minimizer(fields: dict[str, Any], predict: _Predictor, fitted: Any, **bound: Any) -> Minimizer:
    risks = fields["losses"]["mean"], fields["leave_one_out"]
    return Minimizer(fields["name"], fields["vc_dimension"], *risks, predict, fitted, **bound)


def _targets(problem: Problem, y: Any) -> Any:
    if (y is None) != (problem == "density"):
        raise ValueError("a density takes no y" if problem == "density" else f"{problem} needs y")
    return y


def _losses(problem: Problem, y: Any, predictions: Any) -> Any:
    targets = np.empty(0) if _targets(problem, y) is None else y
    if problem == "classification":
        targets, predictions = shared_codes(y, predictions)
    return core.summarise_losses(
        problem, as_vector(targets, "y"), as_vector(predictions, "predictions")
    )


def _ready_structure(
    X: ArrayLike, y: Any, problem: Problem, complexity: int, ceiling: float | None, support: Any
) -> _Structure:
    rows, y, labels = as_rows(X), _targets(problem, y), None
    if problem == "classification":
        labels, codes = two_classes(y)
        classes = core.step_classifiers(rows, codes, complexity)
    elif problem == "regression":
        classes = core.polynomial_regressions(rows, as_vector(y, "y"), complexity)
    else:
        box = None if support is None else np.atleast_2d(support)
        classes = core.histogram_densities(rows, box, complexity, ceiling)
    return [(fields, partial(_predict, predict, labels), None) for fields, predict in classes]


def _predict(predict: _Predictor, labels: NDArray[Any] | None, X: ArrayLike) -> NDArray[Any]:
    values = predict(as_rows(X))
    return values if labels is None else labels[values.astype(np.intp)]


def _fit(
    estimator: Any, X: Any, y: Any, problem: Problem, criterion: Criterion, **fields: float
) -> tuple[dict[str, Any], _Predictor, Any]:
    from sklearn.base import clone  # slow to import
    from sklearn.model_selection import LeaveOneOut

    X, y = _as_table(X), None if _targets(problem, y) is None else np.asarray(y)
    method = "score_samples" if problem == "density" else "predict"
    fitted = clone(estimator).fit(X, y)
    summary = {
        "name": " ".join(repr(estimator).split()),
        "losses": _losses(problem, y, getattr(fitted, method)(X)),
        "leave_one_out": None,
        **fields,
    }
    if criterion == "leave_one_out":
        rows = getattr(X, "iloc", X)
        held_out = [
            getattr(clone(estimator).fit(rows[kept], y if y is None else y[kept]), method)(
                rows[out]
            )
            for kept, out in LeaveOneOut().split(X)
        ]
        summary["leave_one_out"] = _losses(problem, y, np.concatenate(held_out))["mean"]

    def predict(rows: Any) -> NDArray[Any]:
        values: NDArray[Any] = getattr(fitted, method)(_as_table(rows))
        return np.exp(values) if problem == "density" else values

    return summary, predict, fitted


def _as_table(X: Any) -> Any:
    """Frames stay as they are, since an estimator may use their names and types."""
    return X if len(getattr(X, "shape", ())) == 2 else as_rows(X)
