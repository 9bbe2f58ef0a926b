"""The maximal-margin hyperplane, and the bound on the VC dimension that its margin gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lusi._data import Floats
from lusi.theory._shared import Plotted, Result, as_rows, core, two_classes


@dataclass(frozen=True)
class Ball(Result):
    centre: Floats
    radius: float


@dataclass(frozen=True, eq=False)
class Margin(Plotted):
    """``X @ normal + offset`` is at least ``margin`` on ``classes[1]``, at most minus it elsewhere.

    ``normal`` has length 1, ``support`` lists the rows that hold the hyperplane in place, and
    ``vc_dimension`` is min(⌈radius²/margin²⌉, features) + 1, with the smallest enclosing ball's
    radius. All of these are None unless the classes are ``separable``.
    """

    separable: bool
    classes: NDArray[Any]
    centre: Floats
    radius: float
    _rows: Floats = field(repr=False)
    _labels: Floats = field(repr=False)
    margin: float | None = None
    normal: Floats | None = None
    offset: float | None = None
    support: NDArray[np.int64] | None = None
    vc_dimension: float | None = None


def enclosing_ball(X: ArrayLike) -> Ball:
    """Find the smallest ball that holds every row."""
    return Ball(**core.enclosing_ball(as_rows(X)))


def maximal_margin(X: ArrayLike, y: ArrayLike) -> Margin:
    """Find the hyperplane that separates two classes by the widest margin, if any does."""
    rows = as_rows(X)
    classes, labels = two_classes(y)
    found = core.maximal_margin(rows, labels)
    plane = found["hyperplane"] or {}
    return Margin(bool(plane), classes, **found["ball"], _rows=rows, _labels=labels, **plane)
