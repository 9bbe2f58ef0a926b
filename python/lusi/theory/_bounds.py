"""Bounds of the form P(deviation > epsilon) <= delta on `rows` independent rows.

Give two of ``rows``, ``epsilon`` and ``delta``, and the third is computed. Where ``rows`` or
``epsilon`` stands alone, ``delta`` is 0.05.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypedDict, Unpack

from lusi.theory._shared import Plotted, core


class Sizes(TypedDict, total=False):
    rows: int | None
    epsilon: float | None
    delta: float | None


class Query(Sizes, total=False):
    empirical_risk: float


@dataclass(frozen=True)
class Bound(Plotted):
    """With ``rows`` rows, a deviation above ``epsilon`` has a probability of at most ``delta``.

    ``log_delta`` is the formula's own value, also where ``delta`` underflows or is capped at 1.
    ``guaranteed_risk`` is the empirical risk plus ``epsilon``. A ``vacuous`` bound says no more
    than that the loss is within its range.
    """

    name: str
    rows: int
    epsilon: float
    delta: float
    log_delta: float
    guaranteed_risk: float
    vacuous: bool
    _solve: Callable[[Sizes], dict[str, Any]] = field(repr=False, compare=False)

    def __str__(self) -> str:
        delta = f"{self.delta:.4g}" if self.delta > 0 else f"exp({self.log_delta:.6g})"
        text = f"{self.name}: rows {self.rows:,}, epsilon {self.epsilon:.4g}, delta {delta}"
        if self.guaranteed_risk != self.epsilon:
            text += f", guaranteed risk {self.guaranteed_risk:.4g}"
        return text + " (vacuous: it guarantees nothing)" * self.vacuous


@dataclass(frozen=True)
class HoldoutBounds(Plotted):
    """Two one-sided bounds on a classifier's true error rate, from its errors on a test set."""

    hoeffding: Bound
    binomial: Bound

    def __str__(self) -> str:
        return f"{self.hoeffding}\n{self.binomial}"


def hoeffding_bound(functions: int = 1, *, ceiling: float = 1.0, **query: Unpack[Query]) -> Bound:
    """Bound sup |R - R_emp| over a finite class, of any size, with a loss in [0, ceiling]."""
    return _bound("Hoeffding", core.hoeffding(_log_size(functions), ceiling), query)


def growth_bound(vc_dimension: float, *, ceiling: float = 1.0, **query: Unpack[Query]) -> Bound:
    """Bound sup (R - R_emp) by 4 exp(G(2N) - N ε²). Add ``empirical_risk`` to guarantee R."""
    return _bound("growth function", core.growth(vc_dimension, ceiling), query)


def guaranteed_risk(
    empirical_risk: float, vc_dimension: float, rows: int, delta: float = 0.05
) -> Bound:
    """R_emp + √ℰ/2, which a classifier's risk stays below with probability 1 - delta."""
    return growth_bound(vc_dimension, empirical_risk=empirical_risk, rows=rows, delta=delta)


def classification_bound(vc_dimension: float, **query: Unpack[Query]) -> Bound:
    """Bound sup |R - R_emp| under the 0-1 loss by 4 m(2N) exp(-N ε²/8)."""
    return _bound("classification", core.vapnik_chervonenkis(vc_dimension, 1.0), query)


def regression_bound(vc_dimension: float, ceiling: float, **query: Unpack[Query]) -> Bound:
    """The same for a loss in [0, ceiling]; the dimension is that of the sets {loss > level}."""
    return _bound("regression", core.vapnik_chervonenkis(vc_dimension, ceiling), query)


def erm_bound(
    vc_dimension: float | None = None,
    *,
    functions: int | None = None,
    ceiling: float = 1.0,
    **query: Unpack[Sizes],
) -> Bound:
    """Bound how far the risk of the empirical risk minimiser is above the best in its class.

    That is twice `hoeffding_bound` for a finite class, and else twice `regression_bound`.
    """
    if (vc_dimension is None) == (functions is None):
        raise ValueError("give either the VC dimension or the number of functions")
    if functions is None:
        uniform = core.vapnik_chervonenkis(vc_dimension, ceiling)
    else:
        uniform = core.hoeffding(_log_size(functions), ceiling)
    return _bound("ERM sub-optimality", core.suboptimality(uniform), query)


def holdout_bound(
    errors: int | None = None, *, error_rate: float | None = None, **query: Unpack[Sizes]
) -> HoldoutBounds:
    """Bound one classifier's error rate from a test set, by Hoeffding and by the exact binomial.

    To find the rows that a test set needs, give ``epsilon`` and the ``error_rate`` you expect.
    """
    if (errors is None) == (error_rate is None):
        raise ValueError("give either the count of errors or the error rate")
    both = core.holdout_bounds({**query, "empirical_risk": error_rate or 0}, errors)
    rate = error_rate or (errors and errors / both["binomial"]["rows"]) or 0
    return HoldoutBounds(
        *(
            Bound(name, **both[key], _solve=partial(_solve_holdout, key, rate))
            for key, name in (("hoeffding", "Hoeffding"), ("binomial", "exact binomial"))
        )
    )


def _solve_holdout(key: str, rate: float, query: Sizes) -> Any:
    return core.holdout_bounds({**query, "empirical_risk": rate}, None)[key]


def _solve(inequality: dict[str, float], query: Sizes) -> Any:
    return core.solve(inequality, query)


def _bound(name: str, inequality: dict[str, float], query: Sizes) -> Bound:
    return Bound(name, **_solve(inequality, query), _solve=partial(_solve, inequality))


def _log_size(functions: int) -> float:
    # Python's integers may be too large for a double.
    return math.log(functions) if functions > 0 else -math.inf
