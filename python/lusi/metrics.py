"""Scores with confidence intervals, and the audit, for any model's predictions.

Probabilities have a column for each of ``classes``, by default the sorted labels; for two classes
the second column alone will do. A ``sample_weight`` counts as that many copies of a row, which are
no new evidence. Rows with one value in ``groups`` may depend on each other.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lusi import _core
from lusi._data import dataset
from lusi._frames import as_table
from lusi._labelled import no_columns, with_probabilities
from lusi._text import format_table
from lusi.predicates import as_records

__all__ = [
    "Audit",
    "Discrepancy",
    "Interval",
    "ReliabilityBin",
    "Scores",
    "audit",
    "reliability",
    "score",
    "score_regression",
]

CONFIDENCE: float = _core.DEFAULT_CONFIDENCE

_TITLES = {
    "brier": "Brier score",
    "log_loss": "log loss",
    "auc": "AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


class Interval(NamedTuple):
    """An estimate and its confidence interval. What the rows cannot tell is NaN."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        size = max((abs(number) for number in self if not isnan(number)), default=0)
        form = "z.3f" if size == 0 or 0.01 <= size < 100 else "z.4g" if size >= 100 else "z.2g"
        estimate, low, high = (format(number, form) for number in self)
        if isnan(self.estimate):
            return "undefined"
        return estimate if isnan(self.low) or low == high else f"{estimate} ({low} to {high})"


@dataclass(frozen=True, repr=False)
class Scores(Mapping[str, Interval]):
    """The model's scores by name, and as ``baseline`` those of the best constant prediction."""

    model: Mapping[str, Interval]
    baseline: Mapping[str, Interval]
    confidence: float

    @classmethod
    def from_records(cls, records: Any, confidence: float = CONFIDENCE) -> "Scores":
        return cls(
            {record["name"]: Interval(**record["model"]) for record in records},
            {record["name"]: Interval(**record["baseline"]) for record in records},
            confidence,
        )

    def __getitem__(self, name: str) -> Interval:
        return self.model[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.model)

    def __len__(self) -> int:
        return len(self.model)

    def to_dict(self) -> dict[str, Any]:
        """Plain values: for each score its estimate, low, high and baseline."""
        return {
            name: interval._asdict() | {"baseline": self.baseline[name]._asdict()}
            for name, interval in self.items()
        }

    def rows(self) -> list[list[str]]:
        """A table of text, the header first."""
        constant = "base rate" if "brier" in self else "mean"
        header = ["", f"model ({100 * self.confidence:g}% interval)", constant]
        body = [[_TITLES.get(k, k), str(self[k]), str(self.baseline[k])] for k in self]
        return [header, *body]

    def __repr__(self) -> str:
        header, *body = self.rows()
        return format_table(header, body)


class ReliabilityBin(NamedTuple):
    """How often something happened among rows that were given similar probabilities of it."""

    rows: int
    predicted: float
    observed: Interval


class Discrepancy(NamedTuple):
    """One predicate's check. For a group, ``observed`` and ``predicted`` are rates of ``label``."""

    name: str
    label: str
    rows: int
    observed: float
    predicted: float
    discrepancy: float
    standard_error: float
    z: float
    p_value: float  # adjusted for the number of checks
    broken: bool


class Audit(tuple[Discrepancy, ...]):
    """Every check, worst first."""

    __slots__ = ()

    @property
    def broken(self) -> list[Discrepancy]:
        """The discrepancies that chance does not explain."""
        return [check for check in self if check.broken]

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Plain values: the counts, and the ``top`` checks or else all."""
        worst = [check._asdict() for check in self[:top]]
        return {"checks": len(self), "broken": len(self.broken), "worst": worst}

    def rows(self, top: int | None = 10) -> list[list[str]]:
        """A table of text, the header first."""
        header = ["predicate", "class", "rows", "observed", "predicted", "difference", "s.e."]
        body = [
            [
                *(c.name, c.label, str(c.rows), f"{c.observed:z.3f}", f"{c.predicted:z.3f}"),
                *(f"{c.discrepancy:+z.3f}", f"{c.standard_error:.3f}", f"{c.z:+z.1f}"),
                "broken" if c.broken else "",
            ]
            for c in self[:top]
        ]
        return [[*header, "z", ""], *body]

    def verdict(self) -> str:
        """One sentence on whether anything is broken."""
        count = len(self.broken)
        verb = "differ" if count > 1 else "differs"
        return f"{count or 'None'} of {len(self)} checks {verb} by more than chance explains."

    def __repr__(self) -> str:
        header, *body = self.rows()
        return f"{format_table(header, body)}\n{self.verdict()}"


def score(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = CONFIDENCE,
) -> Scores:
    """``brier``, ``log_loss``, ``error``, ``auc`` and ``skill``, beside the base rate's.

    The Brier score is of one column for two classes and summed over more. The AUC is each class's
    against the rest, averaged. Skill is 1 − Brier score / the base rate's Brier score.
    """
    data, p = with_probabilities(y, probabilities, classes, sample_weight, groups)
    return Scores.from_records(_core.score(data, p, confidence), confidence)


def score_regression(
    y: ArrayLike,
    predictions: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = CONFIDENCE,
) -> Scores:
    """``rmse``, ``mae`` and ``r2``, beside those of predicting the mean."""
    column = np.asarray(predictions, np.float64).reshape(-1, 1)
    data = dataset(no_columns(len(column)), y, (), sample_weight, groups)
    return Scores.from_records(_core.score(data, np.asfortranarray(column), confidence), confidence)


def reliability(
    y: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = CONFIDENCE,
) -> list[ReliabilityBin]:
    """Bins of the second class's probability, or with more classes of the largest probability."""
    data, p = with_probabilities(y, probabilities, classes, sample_weight, groups)
    bins: Any = _core.reliability(data, p, confidence)
    return [ReliabilityBin(b["rows"], b["predicted"], Interval(**b["observed"])) for b in bins]


def audit(
    X: Any,
    y: ArrayLike,
    probabilities: ArrayLike,
    predicates: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confidence: float = CONFIDENCE,
) -> Audit:
    """Compare mean probabilities with observed rates, predicate by predicate, worst first.

    ``predicates`` takes what an estimator's ``invariants`` takes. By default it checks all rows
    together, and each level or quartile of each column. X may have columns that the model has not
    seen. Audit rows that the model was not fitted on, or out-of-fold probabilities.
    """
    table = as_table(X)
    data, p = with_probabilities(y, probabilities, classes, sample_weight, groups, table)
    records = as_records(predicates, table.columns, X, len(table))
    checks: Any = _core.audit(data, p, records, confidence)
    return Audit(Discrepancy(**check) for check in checks)
