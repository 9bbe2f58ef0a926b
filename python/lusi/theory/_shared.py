"""What the tools share: reading arrays, and the base of their results."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lusi import _core
from lusi._data import Floats
from lusi._frames import _is_missing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

core: Any = _core.theory


def _as_floats(values: ArrayLike, name: str) -> Floats:
    if np.iscomplexobj(values):
        raise ValueError(f"{name} must hold real numbers")
    try:
        return np.ma.filled(np.asanyarray(values, np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def as_rows(values: ArrayLike, name: str = "X") -> Floats:
    """A table of numbers; a flat sequence is one column."""
    array = _as_floats(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have rows and columns, but its shape is {array.shape}")
    return np.ascontiguousarray(array[:, None] if array.ndim == 1 else array)


def as_vector(values: ArrayLike, name: str) -> Floats:
    array = as_rows(values, name)
    if array.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but it has {array.shape[1]}")
    return array[:, 0]


def as_labels(y: ArrayLike) -> NDArray[Any]:
    labels = np.asarray(y).reshape(-1)
    for row, label in enumerate(labels.tolist(), 1):
        if _is_missing(label):
            raise ValueError(f"y has no label in row {row}")
    return labels


def two_classes(y: ArrayLike) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and each label as 0 or 1."""
    classes, codes = np.unique(as_labels(y), return_inverse=True)
    if len(classes) > 2:
        raise ValueError(f"y must have two classes, but it has {len(classes)}")
    return classes, codes.astype(np.float64)


class Result:
    """The base of the dataclasses that the tools return."""

    def to_dict(self) -> dict[str, Any]:
        """The numbers, without the data and functions that are kept for plotting and predicting."""
        return {
            field.name: _plain(getattr(self, field.name))
            for field in fields(self)  # type: ignore[arg-type]
            if not field.name.startswith("_")
        }


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.to_dict() if isinstance(value, Result) else value


class Plotted(Result):
    def plot(self, *, pyplot: bool = True) -> "Figure":
        """Draw the result. With ``pyplot=False`` the figure needs no display and no closing."""
        from lusi.theory._plots import draw  # Matplotlib is slow to import

        return draw(self, pyplot)
