"""Tables and labelled data in the form that the C++ library takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lusi import _core

Floats = NDArray[np.float64]
Progress = Callable[[str, float], object]


class Column(NamedTuple):
    """A column's name and, if it is categorical, its levels.

    A model's column with an empty tuple of levels held nothing in training and is not read.
    """

    name: str
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Table:
    """Rows of cells. NaN is missing; a categorical cell is a position in its column's levels."""

    columns: Sequence[Column]
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> "Table":
        """The rows chosen by a slice, a mask or positions."""
        return Table(self.columns, self.values[rows])

    @property
    def core(self) -> _core.Table:
        """The same cells as the extension sees them, without a copy."""
        return _core.Table(self.columns, np.require(self.values, np.float64, "A"))


def model_columns(model: _core.Model) -> list[Column]:
    """The columns on which a model was fitted."""
    pairs: Any = model.columns
    return [Column(name, None if levels is None else tuple(levels)) for name, levels in pairs]


def model_from_bytes(stored: bytes) -> _core.Model:
    """What pickle calls to rebuild a model."""
    return _core.model_from_bytes(stored)


def dataset(
    table: Table,
    targets: ArrayLike,
    classes: Sequence[str] = (),
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> _core.Dataset:
    """Join a table to its targets: positions in `classes`, or numbers if there are no classes."""
    rows = len(table)
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        weights = _one_for_each_row(
            np.full(rows, weights) if weights.ndim == 0 else weights, rows, "sample_weight"
        )
    if groups is not None:
        groups = _one_for_each_row(np.asarray(groups), rows, "groups")
        if groups.dtype.kind not in "iu":
            comparable = groups.astype(str) if groups.dtype == object else groups
            groups = np.unique(comparable, return_inverse=True)[1]
    numbers = _one_for_each_row(np.asarray(targets, np.float64), rows, "y")
    return _core.Dataset(table.core, numbers, list(classes), weights, groups)


def _one_for_each_row(values: NDArray[Any], rows: int, name: str) -> NDArray[Any]:
    if values.shape != (rows,):
        raise ValueError(f"{name} has shape {values.shape}, but there are {rows} rows")
    return np.ascontiguousarray(values)
