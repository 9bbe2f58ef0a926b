"""Probabilities from any model's scores."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from lusi import _core
from lusi._data import Floats, Table
from lusi._estimator import TableEstimator, encode_labels, partitionwise
from lusi._frames import as_array, is_frame


class LusiCalibrator(TableEstimator):
    """Turn any model's scores into probabilities. It is used like `IsotonicRegression`.

    The logit is a smoothing spline of the score or of its rank, averaged over both and over the
    amount of smoothing by leave-one-out log loss. With few rows that is close to Platt's sigmoid;
    with many it follows any shape, as isotonic regression does, but without its steps and without
    a probability of exactly 0 or 1. Outside the training scores the curve is constant.

    The scores must come from rows that the model did not learn from.
    `LusiCalibratedClassifier` arranges that.

    Parameters
    ----------
    monotone : bool, default=True
        Whether a higher score must never get a lower probability.
    n_jobs : int, default=None
        Threads. None means every core.

    Attributes
    ----------
    model_ : object
        The fitted C++ model, which `lusi.save` writes.
    n_features_in_ : int
        The number of columns of scores.

    Examples
    --------
    >>> from lusi import LusiCalibrator
    >>> calibrator = LusiCalibrator().fit([-2, -1, -0.5, 0.5, 1, 2], [0, 0, 1, 0, 1, 1])
    >>> low, high = calibrator.predict([-1.5, 1.5])
    >>> bool(0 < low < 0.5 < high < 1)
    True
    """

    def __init__(self, monotone: bool = True, n_jobs: int | None = None) -> None:
        self.monotone = monotone
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = False
        tags.input_tags.one_d_array = tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the curve.

        Parameters
        ----------
        X : array-like of shape (n,), (n, 1) or (n, n_classes)
            Scores for the second of two sorted labels, or a column for each sorted label.
        y : array-like of shape (n,)
            Labels. For one column of scores, numbers between 0 and 1 also serve.
        sample_weight : array-like of shape (n,), default=None
            A weight w stands for w copies of the row. Weights that average less than 1 are
            scaled up to average 1.
        """
        _, data = self._training_data(_as_columns(X), y, sample_weight, None)
        self._adopt(_core.fit_calibrator(data, {"monotone": self.monotone}, self._threads))
        return self

    @partitionwise
    def predict(self, X: ArrayLike) -> Floats:
        """Probabilities: of shape (n,) for one column of scores, and otherwise (n, n_classes)."""
        table = self._table(_as_columns(X))
        probabilities = np.asarray(self.model_.predict(table.core, self._threads))
        return probabilities[:, -1] if self.n_features_in_ == 1 else probabilities

    def transform(self, X: ArrayLike) -> Floats:
        """The same as `predict`."""
        return self.predict(X)

    def fit_transform(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Floats:
        """Fit, and return the probabilities of the same scores."""
        return self.fit(X, y, sample_weight).predict(X)

    def _encode_targets(self, y: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
        numbers = self.n_features_in_ == 1 and y.dtype.kind in "biuf"
        if numbers and (np.all((y >= 0) & (y <= 1)) or np.any(y % 1 != 0)):
            return y, []
        return encode_labels(y)[1:]


def _as_columns(scores: Any) -> Any:
    if isinstance(scores, Table) or (is_frame(scores) and len(scores.shape) == 2):
        return scores
    array = as_array(scores)
    return array[:, None] if array.ndim == 1 else array
