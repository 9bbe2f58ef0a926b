"""Ill-posed problems, and the function space of a kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lusi._data import Floats
from lusi.theory._shared import Plotted, as_rows, as_vector, core


@dataclass(frozen=True, eq=False)
class Tikhonov(Plotted):
    """The ``solution`` at the chosen ``gamma``, and the path: one entry for each of ``gammas``.

    ``gcv`` is rows * |Az - g|² / (rows - degrees of freedom)².
    """

    gamma: float
    residual_norm: float
    degrees_of_freedom: float
    solution: Floats = field(repr=False)
    singular_values: Floats = field(repr=False)
    gammas: Floats = field(repr=False)
    solutions: Floats = field(repr=False)
    residual_norms: Floats = field(repr=False)
    solution_norms: Floats = field(repr=False)
    gcv: Floats = field(repr=False)
    _grid: Floats | None = field(default=None, repr=False)


def tikhonov(
    A: ArrayLike,
    g: ArrayLike,
    *,
    gamma: float | None = None,
    noise: float | None = None,
    path: ArrayLike = (),
) -> Tikhonov:
    """Minimise |Az - g|² + γ|z|².

    γ is ``gamma`` if given. With ``noise``, the norm of the error in g, it makes |Az - g| equal to
    that (the discrepancy principle). Otherwise it minimises generalised cross-validation. ``path``
    lists further γ to solve at; by default 100 span A's spectrum.
    """
    options = {"gamma": gamma, "noise": noise, "path": as_vector(path, "path")}
    return Tikhonov(**core.tikhonov(as_rows(A, "A"), as_vector(g, "g"), options))


def differentiate(
    t: ArrayLike,
    g: ArrayLike,
    *,
    gamma: float | None = None,
    noise: float | None = None,
    path: ArrayLike = (),
) -> Tikhonov:
    """Estimate the derivative, at increasing t, of a function with the noisy values g.

    This is `tikhonov` with the L² norm of the second derivative as the penalty.
    """
    options = {"gamma": gamma, "noise": noise, "path": as_vector(path, "path")}
    grid = as_vector(t, "t")
    return Tikhonov(**core.differentiate(grid, as_vector(g, "g"), options), _grid=grid)


@dataclass(frozen=True, eq=False)
class MercerExpansion(Plotted):
    """K(x, x′) = Σ λⱼ eⱼ(x) eⱼ(x′). The ``eigenvalues`` descend, down to rounding."""

    eigenvalues: Floats
    _sample: Floats = field(repr=False)
    _expansion: Any = field(repr=False)

    def eigenfunctions(self, X: ArrayLike, terms: int | None = None) -> Floats:
        """eⱼ at each row, for all eigenvalues or the first ``terms``."""
        return np.asarray(self._expansion.eigenfunctions(as_rows(X), self._terms(terms)))

    def feature_map(self, X: ArrayLike, terms: int | None = None) -> Floats:
        """√λⱼ eⱼ at each row: the dot products of two rows are the kernel's values."""
        return np.asarray(self._expansion.feature_map(as_rows(X), self._terms(terms)))

    def rkhs_norm(
        self, values: ArrayLike | None = None, *, coefficients: ArrayLike | None = None
    ) -> float:
        """The least norm of a function with ``values`` on the sample, or that of Σ αᵢ K(·, xᵢ).

        It is infinite if no function of the space comes within 1e-5 of the values, relatively.
        """
        if values is not None and coefficients is None:
            return float(self._expansion.norm_of_values(as_vector(values, "values")))
        if values is None and coefficients is not None:
            return float(self._expansion.norm_of_expansion(as_vector(coefficients, "coefficients")))
        raise ValueError("give either values or coefficients")

    def _terms(self, terms: int | None) -> int:
        return len(self.eigenvalues) if terms is None else terms


def mercer(
    X: ArrayLike,
    kernel: str = "rbf",
    *,
    bandwidth: float = 1.0,
    degree: int = 1,
    ink_polynomial: bool = False,
) -> MercerExpansion:
    """Expand a kernel of `LusiClassifier` under the distribution that the rows of X stand for."""
    sample = as_rows(X)
    options = {"bandwidth": bandwidth, "degree": degree, "ink_polynomial": ink_polynomial}
    expansion = core.mercer({"kind": kernel, **options}, sample)
    return MercerExpansion(expansion.eigenvalues(), sample, expansion)
