"""The classifier with nothing to tune."""

from collections.abc import Sequence
from typing import Any, Self

from numpy.typing import ArrayLike

from lusi import _core
from lusi._data import Table
from lusi._estimator import TableClassifier, reference_rows
from lusi._frames import is_dask
from lusi.predicates import as_records


class AutoLusiClassifier(TableClassifier):
    """Class probabilities from an average of LUSI fits, with nothing to tune.

    Several kernels, some of them learned by boosted trees, are each solved and scored on rows left
    out. Their logits are averaged by those scores, and then tilted until the invariants hold. The
    same data gives the same model, in any order of rows. For one exact model with every option
    open, use `LusiClassifier`.

    Parameters
    ----------
    invariants : predicate or list of predicates, default=None
        See `lusi.predicates`. With "group:sex", each sex's mean probability on the training rows
        is its observed rate; with "prevalence:0.05", the mean in the population is 0.05.
        Functions are refused, since a model file could not store them.
    delta : float, default=0.0
        How far each invariant's mean may be off, unless its predicate has its own.
    reference : array or frame, default=None
        Unlabelled rows from the population, on which a stated prevalence is to hold.
    without : sequence of str, default=()
        Parts to switch off: "v_matrix", "link", "averaging", "trees", "learned_kernels" or
        "neighbours".
    n_jobs : int, default=None
        Threads; None is every core. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    summary_ : dict
        Each member's weight and held-out score, and a report on each invariant.

    Examples
    --------
    >>> from lusi import AutoLusiClassifier
    >>> X = [[x] for x in range(20)]
    >>> model = AutoLusiClassifier().fit(X, ["low"] * 10 + ["high"] * 10)
    >>> model.predict([[2.5], [17]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        invariants: Any = None,
        *,
        delta: float = 0.0,
        reference: Any = None,
        without: Sequence[str] = (),
        n_jobs: int | None = None,
    ) -> None:
        self.invariants = invariants
        self.delta = delta
        self.reference = reference
        self.without = without
        self.n_jobs = n_jobs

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
        if is_dask(X):
            from lusi import _dask

            table, rows = self._partitions(X, y, sample_weight, groups)
            if rows.rows > (size := _dask.rows_that_fit(X)):
                settings = (
                    self._options(table),
                    self._threads,
                    reference_rows(self.reference, table),
                )
                self._adopt(_dask.fit_auto_on_sample(rows, size, *settings))
                return self
        table, data = self._training_data(X, y, sample_weight, groups)
        options, reference = self._options(table), reference_rows(self.reference, table)
        self._adopt(_core.fit_auto(data, options, self._threads, None, reference)[0])
        return self

    def _options(self, table: Table) -> dict[str, Any]:
        return {
            "invariants": as_records(self.invariants, table.columns),
            "delta": self.delta,
            "without": [self.without] if isinstance(self.without, str) else self.without,
        }

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.summary_: dict[str, Any] = model.summary
