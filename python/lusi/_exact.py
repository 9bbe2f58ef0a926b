"""The exact estimator, with every option open."""

import warnings
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from lusi import _core
from lusi._data import Floats, Table
from lusi._estimator import TableClassifier, TableEstimator, partitionwise, reference_rows
from lusi._frames import is_dask, local
from lusi.predicates import as_records, has_functions

Auto = Literal["auto"]

_PARAMETERS = """
    Parameters
    ----------
    kernel : {"rbf", "laplace", "ink", "linear", "poly", "precomputed"}, default="rbf"
    degree : int, default=1
        Of the "ink" and "poly" kernels.
    bandwidth : float or "auto", default="auto"
        Of "rbf", "laplace" and "poly". "auto" chooses by exact leave-one-out.
    v_matrix : {"symmetric", "identity", "product", "additive", "empirical"}, default="symmetric"
        The matrix W. "identity" is kernel ridge regression with an intercept.
    regularization : float or "auto", default="auto"
        γ. "auto" chooses by exact leave-one-out.
    invariants : predicate or list of predicates, default=None
        See `lusi.predicates`.
    delta : float, list of floats, "auto" or "hoeffding", default=0.0
        How far an invariant may be off: for all, or for each. "auto" chooses by cross-validation;
        "hoeffding" allows what the truth itself meets with probability `confidence`.
    delta_mode : {"relative", "absolute"}, default="relative"
        The width is δ|ψᵀy|, or δn.
    bounded : bool, default=True
        Keep f within [0, 1] on the training rows; in regression, within `range` if there is one.
    reweight : bool or function, default=False
        Fit again with Wᵢⱼσᵢσⱼ, where σ is √(f(1 − f)) or an increasing function of that array.
    scaling : "auto" or None, default="auto"
        z-scores for distance kernels and mid-ranks for V and "ink"; None takes X as given.
    rank : int or "auto", default="auto"
        A number selects the low-rank back end, with at most that many landmarks. "auto" uses it
        where the rows or `memory_bytes` rule the dense one out; `summary_` gives the rank.
    backend : {"auto", "dense", "chain", "low_rank"}, default="auto"
    ink_polynomial : bool or "auto", default="auto"
        Add the polynomial part to "ink". "auto" does so unless `scaling` is None.
    jitter : float, default=0.0
        Added to K's diagonal in fitting, and left out in predicting.
    jitter_mode : {"always", "singular"}, default="always"
    v_weight : float or "auto", default="auto"
        τ of the "symmetric" V. "auto" is 0.5, times rank / rows on the low-rank back end.
    reference : array or frame, default=None
        Unlabelled rows from where the model will be used, for the "empirical" V.
    soft_invariants : float, default=0.0
        Above 0, the invariants are not imposed but get this share of W.
    selection : float, "auto" or None, default=None
        Impose, worst first, only the invariants that are off by more than this, in δ's units.
    confidence : float, default=0.95
    tol : float, default=1e-7
        On the optimality residuals, in the units of f.
    max_iter : int, default=1_000_000
        Changes of the active set.
    memory_bytes : float, default=None
        The budget; None is half of what the process may use.
    n_jobs : int, default=None
        Threads; None is every core. Results do not depend on it."""

_ATTRIBUTES = """

    Attributes
    ----------
    summary_ : dict
        Status, optimality residuals, the values chosen, and a report on each invariant.
    regularization_, bandwidth_ : float
        The values used. A kernel without a bandwidth has None.
    n_iter_ : int
        Linear solves: one, and one more for each change of the active set.
    """


class _ExactEstimator(TableEstimator):
    def __init__(
        self,
        kernel: str = "rbf",
        *,
        degree: int = 1,
        bandwidth: float | Auto = "auto",
        v_matrix: str = "symmetric",
        regularization: float | Auto = "auto",
        invariants: Any = None,
        delta: float | Sequence[float] | Literal["auto", "hoeffding"] = 0.0,
        delta_mode: str = "relative",
        bounded: bool = True,
        range: tuple[float, float] | None = None,
        reweight: bool | Callable[[Floats], ArrayLike] = False,
        scaling: Auto | None = "auto",
        rank: int | Auto = "auto",
        backend: str = "auto",
        ink_polynomial: bool | Auto = "auto",
        jitter: float = 0.0,
        jitter_mode: str = "always",
        v_weight: float | Auto = "auto",
        reference: Any = None,
        soft_invariants: float = 0.0,
        selection: float | Auto | None = None,
        confidence: float = 0.95,
        tol: float = 1e-7,
        max_iter: int = 1_000_000,
        memory_bytes: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.bandwidth = bandwidth
        self.v_matrix = v_matrix
        self.regularization = regularization
        self.invariants = invariants
        self.delta = delta
        self.delta_mode = delta_mode
        self.bounded = bounded
        self.range = range
        self.reweight = reweight
        self.scaling = scaling
        self.rank = rank
        self.backend = backend
        self.ink_polynomial = ink_polynomial
        self.jitter = jitter
        self.jitter_mode = jitter_mode
        self.v_weight = v_weight
        self.reference = reference
        self.soft_invariants = soft_invariants
        self.selection = selection
        self.confidence = confidence
        self.tol = tol
        self.max_iter = max_iter
        self.memory_bytes = memory_bytes
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.kernel == "precomputed":
            tags.input_tags.pairwise = True
            tags.input_tags.allow_nan = tags.input_tags.string = False
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to an array, a pandas or Polars frame, or a Dask frame or array.

        A weight w counts as w copies of its row. Rows of one group are left out together in tuning.
        """
        fit = self._fit_partitions if is_dask(X) else self._fit_local
        self._adopt(fit(X, y, sample_weight, groups))
        if self.summary_["status"] != "solved":
            advice = (
                "max_iter" if self.summary_["status"] == "max_iter" else "regularization or tol"
            )
            worst = max(self.summary_["residuals"].values())
            message = f"the solver stopped with a residual of {worst:.2g}; raise {advice}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit_local(self, X: Any, *labels: Any) -> _core.Model:
        table, data = self._training_data(X, *labels)
        reference = reference_rows(self.reference, table)
        sigma_map = self.reweight if callable(self.reweight) else None
        options = self._options(table, X)
        return _core.fit_lusi(data, options, self._threads, None, reference, sigma_map)

    def _fit_partitions(self, X: Any, *labels: Any) -> _core.Model:
        from lusi._dask import gather

        table, rows = self._partitions(X, *labels)
        obstacle: str | None = "a function as a predicate"
        if not has_functions(self.invariants):
            options = self._options(table, None)
            obstacle = _core.streaming_obstacle(options, rows.columns)
        if obstacle:
            return self._fit_local(*gather(X, *labels, reason=obstacle, budget=self.memory_bytes))
        reference = reference_rows(self.reference, table)
        sweep = rows.sweep(self._threads if self.n_jobs else 1)
        return _core.fit_lusi_streamed(sweep, rows.columns, options, self._threads, None, reference)

    def _options(self, table: Table, X: Any) -> dict[str, Any]:
        """The parameters as LusiOptions, which checks them."""
        options: dict[str, Any] = self.get_params(deep=False)
        del options["n_jobs"], options["reference"]
        for name in ("bandwidth", "regularization", "ink_polynomial"):
            if isinstance(options[name], str) and options[name] == "auto":
                options[name] = None
        if self.scaling not in ("auto", None):
            raise ValueError(f"scaling is {self.scaling!r} but must be 'auto' or None")
        options["scaling"] = self.scaling is not None
        options["range"] = [] if self.range is None else self.range
        options["reweight"] = callable(self.reweight) or self.reweight
        options["invariants"] = as_records(self.invariants, table.columns, X, len(table))
        if isinstance(self.delta, str):
            options |= {"delta": [0.0], "delta_rule": self.delta}
        elif isinstance(self.delta, Real):
            options["delta"] = [self.delta]
        if isinstance(self.selection, Real):
            options |= {"selection": "threshold", "selection_threshold": self.selection}
        elif self.selection is None:
            del options["selection"]
        return options

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.summary_: dict[str, Any] = model.summary
        self.regularization_: float = self.summary_["regularization"]
        self.bandwidth_: float | None = self.summary_["bandwidth"]
        self.n_iter_: int = self.summary_["iterations"] + 1


class LusiClassifier(TableClassifier, _ExactEstimator):
    __doc__ = f"""Class probabilities by Learning Using Statistical Invariants, solved exactly.

    With f = Kα + c, minimises (f − y)ᵀW(f − y) + γαᵀKα subject to |ψᵀ(f − y)| ≤ width for each
    predicate ψ, and to 0 ≤ f ≤ 1. Several classes are fitted one against the rest. For the best
    probabilities with nothing to choose, use `AutoLusiClassifier`.
    {_PARAMETERS}{_ATTRIBUTES}
    References
    ----------
    V. Vapnik and R. Izmailov, "Rethinking statistical learning theory: learning using statistical
    invariants", Machine Learning 108, pp. 381–423.

    Examples
    --------
    >>> from lusi import LusiClassifier
    >>> model = LusiClassifier(invariants="mean").fit([[0], [1], [2], [3]], ["a", "a", "b", "b"])
    >>> model.predict([[2.5]]).tolist()
    ['b']
    """

    @partitionwise
    def decision_function(self, X: Any) -> Floats:
        """The untruncated f − ½: one value for each row, or one for each of several classes."""
        table = self._table(X)
        values: Floats = self.model_.values(table.core, self._threads) - 0.5
        return values[:, 0] if len(self.classes_) == 2 else values


class LusiRegressor(RegressorMixin, _ExactEstimator):
    __doc__ = f"""The problem of `LusiClassifier` for a measured y, without bounds unless given.
    {_PARAMETERS}
    range : (float, float), default=None
        The least and the greatest possible y. Either may be infinite.{_ATTRIBUTES}"""

    @partitionwise
    def predict(self, X: Any) -> Floats:
        """The fitted function, truncated to `range`."""
        table = self._table(X)
        return np.asarray(self.model_.predict(table.core, self._threads))[:, 0]

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """R² of `predict`. Dask predictions are computed."""
        return float(
            r2_score(local(y), np.asarray(self.predict(X)), sample_weight=local(sample_weight))
        )
