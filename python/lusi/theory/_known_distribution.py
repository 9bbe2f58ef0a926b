"""Risks under squared loss when the distribution is known, so that they can be integrated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lusi._data import Floats
from lusi.theory._shared import Plotted, as_vector, core

Curve = Callable[[Floats], ArrayLike]


@dataclass(frozen=True, eq=False)
class Mise(Plotted):
    """``risks`` and ``empirical_risks`` of the fit to each training set.

    ``mise`` is the mean of the risks, with ``standard_error``. ``bayes_risk`` is the target's own.
    """

    mise: float
    standard_error: float
    mean_empirical_risk: float
    bayes_risk: float
    risks: Floats = field(repr=False)
    empirical_risks: Floats = field(repr=False)


@dataclass(frozen=True, eq=False)
class RiskDecomposition(Mise):
    """``mise = bayes_risk + approximation_error + estimation_error``.

    ``best_coefficients`` have the least risk in the class, ``best_risk``. ``coefficients`` has a
    row for each training set.
    """

    best_coefficients: Floats
    best_risk: float
    approximation_error: float
    estimation_error: float
    coefficients: Floats = field(repr=False)
    _distribution: "KnownDistribution" = field(repr=False)
    _powers: list[int] = field(repr=False)


@dataclass(frozen=True)
class KnownDistribution:
    """x = low + (high - low) Beta(*shape), which is uniform by default, and E[y | x] = target(x).

    y has normal noise of standard deviation ``noise``. With ``noise=None`` it is 0 or 1, and the
    risk of a classifier is its error probability. Functions take and return arrays.
    """

    target: Curve
    low: float = 0.0
    high: float = 1.0
    noise: float | None = 1.0
    shape: tuple[float, float] = (1.0, 1.0)

    def sample(self, rows: int, seed: int = 0) -> tuple[Floats, Floats]:
        """Draw x and y: the first training set of `mise` and `decompose` with the same seed."""
        x, y = core.draw_sample(*self._arguments(), rows, seed)
        return x, y

    def risk(self, hypothesis: Curve) -> float:
        """The functional risk E (y - hypothesis(x))², by adaptive quadrature."""
        return float(core.functional_risk(*self._arguments(), _on_arrays(hypothesis)))

    def mise(self, estimator: Any, rows: int, *, repetitions: int = 100, seed: int = 0) -> Mise:
        """Fit copies of a scikit-learn estimator to many training sets, and average their risks."""
        from sklearn.base import clone  # slow to import

        model: Any = None

        def fit(x: Floats, y: Floats) -> None:
            nonlocal model
            model = clone(estimator).fit(x[:, None], y)

        predict = _on_arrays(lambda x: model.predict(x[:, None]))
        return Mise(**core.estimate_mise(*self._arguments(), fit, predict, rows, repetitions, seed))

    def decompose(
        self, powers: Sequence[int], rows: int, *, repetitions: int = 1000, seed: int = 0
    ) -> RiskDecomposition:
        """Fit Σ αₖ x**powers[k] by least squares to many training sets, and split its mean risk."""
        powers = list(powers)
        found = core.decompose_risk(*self._arguments(), powers, rows, repetitions, seed)
        return RiskDecomposition(**found, _distribution=self, _powers=powers)

    def _arguments(self) -> tuple[Curve, dict[str, Any]]:
        a, b = self.shape
        given = {"low": self.low, "high": self.high, "noise": self.noise}
        return _on_arrays(self.target), {**given, "shape_a": a, "shape_b": b}


def _on_arrays(function: Curve) -> Curve:
    def values(x: Floats) -> Floats:
        given = function(x)
        return as_vector(given if np.ndim(given) else np.full(len(x), given), "a function's values")

    return values
