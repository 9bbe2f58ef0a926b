"""Predicates: the functions ψ(x) whose sums against the labels a model must reproduce.

Wherever an estimator takes ``invariants``, give one of these objects, its short form, a function
from the raw X to an (n,) or (n, m) array, or a list of any of them. A column is given by its name
or its position from 0. Each predicate may have its own ``delta``.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lusi import _core
from lusi._data import Column
from lusi._frames import label_text

__all__ = ["Box", "Cross", "Custom", "Group", "Moments", "Predicate", "Prevalence", "Window"]

Name = str | int


@dataclass(frozen=True)
class Predicate:
    """Base of the predicates."""

    _: KW_ONLY
    delta: float | None = None

    def to_record(self) -> dict[str, Any]:
        """The settings, as the C++ library and the model file hold them."""
        return {"kind": type(self).__name__.lower(), "delta": self.delta} | self._settings()

    def _settings(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class Moments(Predicate):
    """1, and the powers 1 to ``degree`` of each column: ``"moments:2"``, ``"moments:2:age,bmi"``.

    Degree 0, ``"mean"``, is the constant alone. A categorical column gives its indicators.
    Numbers are first mapped onto [0, 1], unless the estimator has ``scaling=None``.
    """

    degree: int = 1
    columns: Name | Sequence[Name] = ()

    def _settings(self) -> dict[str, Any]:
        return {"degree": self.degree, "columns": _listed(self.columns)}


@dataclass(frozen=True)
class Cross(Predicate):
    """The product of each pair of numeric columns: ``"cross"``, ``"cross:age,bmi"``."""

    columns: Sequence[Name] = ()

    def _settings(self) -> dict[str, Any]:
        return {"columns": _listed(self.columns)}


@dataclass(frozen=True)
class Group(Predicate):
    """The indicator of each value of a column, or of each combination of several.

    Short forms: ``"group:sex"``, ``"group:sex,smoker"`` and, for one ``level`` only,
    ``"group:sex=female"``. Missing cells are a group. A numeric column is cut into ``bins`` of
    equal weight; by default it is cut into four if it has more than 20 distinct values.
    """

    columns: Name | Sequence[Name]
    level: object = None
    bins: int | None = None

    def _settings(self) -> dict[str, Any]:
        level = None if self.level is None else label_text(self.level)
        return {"columns": _listed(self.columns), "level": level, "bins": self.bins or 0}


@dataclass(frozen=True)
class Box(Predicate):
    """1 where every column lies in its closed range: ``"box:age=30..50,bmi=..25"``.

    ``ranges`` maps columns to ``(low, high)``, with None for an open end.
    """

    ranges: Mapping[Name, tuple[float | None, float | None]]
    name: str = ""

    def _settings(self) -> dict[str, Any]:
        return {
            "columns": list(self.ranges),
            "lower": [-inf if low is None else low for low, _ in self.ranges.values()],
            "upper": [inf if high is None else high for _, high in self.ranges.values()],
            "name": self.name,
        }


@dataclass(frozen=True)
class Window(Predicate):
    """A Gaussian bump, exp(−Σ((x − centre) / width)² / 2): ``"window:age=40~5"``.

    ``centre`` maps columns to values. ``width`` is in the columns' own units, one for all or one
    for each; by default it is half of each column's standard deviation.
    """

    centre: Mapping[Name, float]
    width: float | Sequence[float] | None = None
    name: str = ""

    def _settings(self) -> dict[str, Any]:
        widths = [] if self.width is None else np.atleast_1d(self.width).tolist()
        return {
            "columns": list(self.centre),
            "centre": list(self.centre.values()),
            "width": widths * len(self.centre) if len(widths) == 1 else widths,
            "name": self.name,
        }


@dataclass(frozen=True)
class Prevalence(Predicate):
    """A rate in the population, known from outside the sample; for `AutoLusiClassifier` only.

    ``rate`` is that of the second of two classes, or maps classes to their rates. It holds among
    all rows, or ``among`` those of each group of a `Group`, of a `Box` or of a `Window`. Short
    forms: ``"prevalence:0.05"``, ``"prevalence:mild=0.1,severe=0.02"`` and
    ``"prevalence:0.03:group:sex=female"``.
    """

    rate: float | Mapping[Any, float]
    among: Predicate | str = "mean"

    def _settings(self) -> dict[str, Any]:
        among = self.among
        rows: Any = _core.parse_predicate(among) if isinstance(among, str) else among.to_record()
        rates = self.rate if isinstance(self.rate, Mapping) else {"": self.rate}
        if not rates:
            raise ValueError("a Prevalence needs a rate")
        return {key: value for key, value in rows.items() if key != "values"} | {
            "rates": {label_text(label): rate for label, rate in rates.items()},
            "delta": rows["delta"] if self.delta is None else self.delta,
        }


@dataclass(frozen=True)
class Custom(Predicate):
    """The user's own function from the raw X to an (n,) or (n, m) array."""

    function: Callable[[Any], ArrayLike]
    name: str = ""

    def _settings(self) -> dict[str, Any]:
        raise TypeError("a function cannot be stored in a model")


def as_records(
    invariants: Any, columns: Sequence[Column], X: Any = None, rows: int = 0
) -> list[dict[str, Any]]:
    """What the C++ library takes for ``invariants``. Functions need the raw X and its row count."""
    records = []
    for given in [] if invariants is None else _listed(invariants):
        item = Custom(given) if callable(given) else given
        record: Any
        if isinstance(item, Custom):
            record = _evaluate(item, X, rows)
        elif isinstance(item, Predicate):
            record = item.to_record()
        elif isinstance(item, str):
            record = _core.parse_predicate(item)
        elif isinstance(item, dict):  # from a model file
            record = item
        else:
            raise ValueError(
                f"invariants has a {type(item).__name__}, but takes predicates, "
                "short forms such as 'moments:2', and functions of X"
            )
        names = [_column_name(column, columns) for column in record.get("columns", ())]
        records.append(record | {"columns": names})
    return records


def has_functions(invariants: Any) -> bool:
    """Whether `as_records` needs X for these."""
    return any(callable(item) or isinstance(item, Custom) for item in _listed(invariants))


def _evaluate(custom: Custom, X: Any, rows: int) -> dict[str, Any]:
    name = custom.name or getattr(custom.function, "__name__", "custom").strip("<>")
    if X is None:
        raise ValueError(
            f"the invariant {name!r} is a function, which this model could not store; "
            "add its values to X as a column, or use a predicate of lusi.predicates"
        )
    values = np.asarray(custom.function(X), np.float64)
    if values.ndim not in (1, 2) or len(values) != rows:
        raise ValueError(
            f"the invariant {name!r} returned shape {values.shape}, "
            f"but must return ({rows},) or ({rows}, m)"
        )
    values = values[:, None] if values.ndim == 1 else values
    return {"kind": "custom", "values": values, "name": name, "delta": custom.delta}


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple | range) else [items]


def _column_name(column: Name, columns: Sequence[Column]) -> str:
    if isinstance(column, str):
        return column
    if not -len(columns) <= column < len(columns):
        raise ValueError(f"an invariant names column {column}, but there are {len(columns)}")
    return columns[column].name
