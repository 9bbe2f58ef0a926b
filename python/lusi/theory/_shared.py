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


def _as_labels(y: ArrayLike) -> NDArray[Any]:
    labels = np.asarray(y).reshape(-1)
    for row, label in enumerate(labels.tolist(), 1):
        if _is_missing(label):
            raise ValueError(f"the label of row {row} is missing")
    if len({isinstance(label, str) for label in labels.tolist()}) > 1:
        raise ValueError("the labels mix text and numbers")
    return labels


def shared_codes(y: ArrayLike, predictions: ArrayLike) -> list[NDArray[np.intp]]:
    """Number the labels and the predicted labels alike."""
    given, predicted = _as_labels(y), _as_labels(predictions)
    known = set(given.tolist())
    text = any(isinstance(label, str) for label in known)
    for label in set(predicted.tolist()) - known:
        # A class may be missing from y, but a score or another coding would only count as errors.
        if isinstance(label, str) != text or (isinstance(label, float) and not label.is_integer()):
            raise ValueError(f"the prediction {label!r} is not a label like those of y")
    codes = np.unique(np.concatenate([given, predicted]), return_inverse=True)[1]
    return np.split(codes, [len(given)])


def two_classes(y: ArrayLike) -> tuple[NDArray[Any], Floats]:
    """The sorted classes, and each label as 0 or 1."""
    classes, codes = np.unique(_as_labels(y), return_inverse=True)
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
