"""Reads what the evaluation tools take: labels, probabilities, and models with their rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lusi import _core
from lusi._data import Floats, Table, dataset
from lusi._frames import as_array, as_table, label_text


def label_codes(y: ArrayLike, classes: Any = None) -> tuple[NDArray[np.float64], list[str]]:
    """Each label's position in `classes`, by default the sorted labels, and the classes as text."""
    labels = as_array(y)
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    if labels.ndim != 1:
        raise ValueError(f"y must have one label for each row, but its shape is {labels.shape}")
    if len(labels) == 0:
        raise ValueError("y has no rows")
    distinct, codes = _distinct(labels)
    known = list(distinct if classes is None else classes)
    names = [label_text(label) for label in known]
    positions = {key: k for keys in (names, known) for k, key in enumerate(keys)}
    found = [positions.get(label, positions.get(label_text(label))) for label in distinct]
    if None in found:
        stranger = label_text(distinct[found.index(None)])
        raise ValueError(f"y has the label {stranger!r}, which is not among the classes {names}")
    return np.array(found, np.float64)[codes], names


def _distinct(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted labels and each one's position, without sorting the rows."""
    objects = labels.dtype == object
    cells = labels.tolist() if objects else []
    distinct = np.fromiter(set(cells), object) if objects else np.unique(labels)
    if labels.dtype.kind in "Of" and np.isnan(as_table(distinct[:, None]).values).any():
        raise ValueError("y has missing labels; drop those rows")
    if not objects:
        return distinct, np.searchsorted(distinct, labels)
    try:
        distinct.sort()
    except TypeError:
        raise ValueError("y mixes text with numbers; use labels of one type") from None
    positions = {label: k for k, label in enumerate(distinct)}
    return distinct, np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))


def with_probabilities(
    y: ArrayLike,
    probabilities: ArrayLike,
    classes: Any,
    weights: ArrayLike | None,
    groups: ArrayLike | None,
    table: Table | None = None,
) -> tuple[_core.Dataset, Floats]:
    """The labelled rows, and the probabilities with a column for each class."""
    codes, names = label_codes(y, classes)
    p = np.asarray(probabilities, np.float64)
    if p.ndim == 1:
        p = np.stack([1 - p, p]).T
    if p.ndim != 2:
        raise ValueError(
            f"probabilities must have a row for each label, but the shape is {p.shape}"
        )
    if p.shape[1] != len(names):
        raise ValueError(
            f"the probabilities are of {p.shape[1]} classes, but there are {len(names)}: "
            "give classes=, one for each column"
        )
    rows = no_columns(len(codes)) if table is None else table
    return dataset(rows, codes, names, weights, groups), np.asfortranarray(p)


def no_columns(rows: int) -> Table:
    return Table([], np.empty((rows, 0)))


def core_model(model: Any) -> Any:
    """The library's model inside a fitted estimator."""
    if isinstance(model, _core.Model):
        return model
    from sklearn.utils.validation import check_is_fitted  # the command does without this import

    check_lusi_estimator(model)
    check_is_fitted(model)
    return model.model_


def model_and_table(model: Any, X: Any) -> tuple[_core.Model, Table]:
    """The library's model, and X as it reads it."""
    core = core_model(model)
    return core, as_table(X) if core is model else model._table(X)


def check_lusi_estimator(estimator: Any) -> None:
    if not hasattr(estimator, "_table"):
        raise TypeError(f"expected one of lusi's estimators, not {type(estimator).__name__}")


def model_targets(model: _core.Model, y: ArrayLike) -> tuple[ArrayLike, Sequence[str]]:
    """y as the model counts it, and the model's classes."""
    classes: Any = model.classes
    return label_codes(y, classes) if classes else (y, ())
