"""Scores on rows that neither the fit nor its tuning has seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lusi import _core, metrics
from lusi._data import Floats, Progress, Table, dataset
from lusi._frames import as_array
from lusi._labelled import check_lusi_estimator, label_codes
from lusi.inspection import Importance, read_importance
from lusi.predicates import as_records

__all__ = ["Validation", "cross_validate"]

Fit = Callable[[NDArray[np.int64]], _core.Model]


@dataclass(frozen=True, repr=False)
class Validation:
    """What cross-validation found.

    Attributes
    ----------
    scores : lusi.metrics.Scores
    predictions : ndarray of shape (rows, classes), or (rows,) in regression
        Each row's prediction by the model that left it out. NaN in folds that were not fitted.
    classes : list of str
        The columns of ``predictions``.
    scored_rows : ndarray
        The positions of the rows in the scores.
    """

    scores: metrics.Scores
    predictions: Floats
    classes: Sequence[str]
    scored_rows: NDArray[np.int64]
    table: Table
    targets: Floats
    core: Any

    def describe(self) -> str:
        """One phrase on how the scores came about."""
        folds, fitted, rows = self.core.folds, self.core.fitted, len(self.scored_rows)
        part = f"{folds} folds" if fitted == folds else f"{fitted} of {folds} folds"
        weights = ", reweighted to the stated prevalence" if self.core.reweighted else ""
        return f"{rows:,} rows in {part}, each fitted and tuned on the others{weights}"

    def reliability(self) -> list[metrics.ReliabilityBin]:
        """`lusi.metrics.reliability` of the out-of-fold probabilities."""
        return metrics.reliability(**self._scored())

    def audit(self, predicates: Any = None) -> metrics.Audit:
        """`lusi.metrics.audit` of the out-of-fold probabilities."""
        table = self.table.take(self.scored_rows)
        return metrics.audit(table, predicates=predicates, **self._scored())

    def importance(self, threads: int = 0, progress: Progress | None = None) -> list[Importance]:
        """`lusi.inspection.importance` of each fold's model on the rows that it left out."""
        return read_importance(self.core.importance(threads, progress))

    def _scored(self) -> dict[str, Any]:
        if not self.classes:
            raise ValueError("this needs class probabilities, and the model is a regression")
        rows = self.scored_rows
        return {
            "y": np.array(self.classes)[self.targets[rows].astype(np.intp)],
            "probabilities": self.predictions[rows],
            "classes": self.classes,
            "sample_weight": self.core.weights[rows],
            "groups": self.core.units[rows],
            "confidence": self.scores.confidence,
        }

    def __repr__(self) -> str:
        return f"Cross-validated on {self.describe()}:\n{self.scores}"


def cross_validate(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Validation:
    """Fit and tune a copy of a lusi estimator on all folds but one, and score it on that one.

    Folds are stratified. Identical rows, and rows with one value in ``groups``, share a fold.

    Parameters
    ----------
    folds : int, default=5
    complete : bool, default=False
        Fit every fold. Otherwise no more are fitted once 5,000 rows are scored.
    seed : int, default=0
    confidence : float, default=0.95
    """
    from sklearn.base import clone, is_classifier  # the command does without this slow import
    from sklearn.utils import _safe_indexing

    check_lusi_estimator(estimator)
    table = clone(estimator)._table(X, reset=True)
    targets, classes = label_codes(y) if is_classifier(estimator) else (y, [])
    columns = {"y": y, "sample_weight": sample_weight, "groups": groups}
    given = {name: as_array(values) for name, values in columns.items()}
    arrays = {name: array for name, array in given.items() if array.ndim > 0}

    def fit(rows: NDArray[np.int64]) -> Any:
        part = table.take(rows) if isinstance(X, Table) else _safe_indexing(X, rows)
        taken = {name: array[rows] for name, array in arrays.items()}
        return clone(estimator).fit(part, **columns | taken).model_

    settings = estimator.get_params()
    invariants = as_records(settings.get("invariants"), table.columns, X, len(table))
    if any(record.get("rates") for record in invariants):
        options |= {"invariants": invariants, "delta": settings["delta"]}
    return cross_validate_rows(
        fit, table, targets, classes, sample_weight, groups, options, estimator._threads, progress
    )


def cross_validate_rows(
    fit: Fit,
    table: Table,
    targets: ArrayLike,
    classes: Sequence[str],
    weights: ArrayLike | None,
    groups: ArrayLike | None,
    options: dict[str, Any],
    threads: int = 0,
    progress: Progress | None = None,
) -> Validation:
    """The same for a function from row positions to a model, with C++'s ValidationOptions."""
    data = dataset(table, targets, classes, weights, groups)
    core: Any = _core.cross_validate(data, fit, options, threads, progress)
    scores = metrics.Scores.from_records(core.scores, options.get("confidence", metrics.CONFIDENCE))
    predictions = core.predictions if classes else core.predictions[:, 0]
    numbers = np.asarray(targets, np.float64)
    return Validation(scores, predictions, classes, core.scored_rows, table, numbers, core)
