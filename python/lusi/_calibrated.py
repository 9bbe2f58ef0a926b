"""Any scikit-learn classifier, calibrated on its own out-of-fold scores."""

import pickle
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, _safe_indexing, column_or_1d, get_tags, indexable
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from lusi import _core
from lusi._data import Floats, dataset
from lusi._estimator import begin_fit, encode_labels
from lusi._frames import as_array, as_table, is_frame

Rows = NDArray[np.intp]


class LusiCalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier whose scores become probabilities through `LusiCalibrator`.

    Each row is scored by a copy of the classifier that has not seen it, and the calibrator learns
    from all those scores at once. With more than two classes each has its own curve, and the
    probabilities are divided by their sum.

    Parameters
    ----------
    estimator : estimator
        Has `decision_function`, which is preferred, or `predict_proba`. To calibrate a fitted
        one on new rows, wrap it in `sklearn.frozen.FrozenEstimator`.
    cv : int, splitter or iterable, default=5
        A number gives stratified folds that keep each group, and identical rows, in one fold.
    ensemble : bool, default=True
        Average the calibrated probabilities of the folds' classifiers. Otherwise fit one more
        classifier to all rows and keep only that, which predicts faster.
    monotone : bool, default=True
        Whether a higher score must never get a lower probability.
    n_jobs : int, default=None
        Folds to fit at once, as scikit-learn counts them.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    estimators_ : list of estimators
        The fitted classifiers.
    calibrator_ : object
        The fitted C++ calibrator.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from lusi import LusiCalibratedClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> LusiCalibratedClassifier(SVC()).fit(X, y).predict_proba(X[:2]).shape
    (2, 3)
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        ensemble: bool = True,
        monotone: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.ensemble = ensemble
        self.monotone = monotone
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifiers and the calibrator. Rows of one group are left out together."""
        begin_fit(self, y)
        y = column_or_1d(as_array(y), warn=True)
        X, _ = indexable(X, y)
        self.classes_, codes, names = encode_labels(y)
        splits = self._splits(X, codes, names, sample_weight, groups)
        weights = None if sample_weight is None else np.full(len(y), np.asarray(sample_weight))

        def fitted(rows: Rows) -> Any:
            if np.ptp(codes[rows]) == 0:
                return None  # most classifiers refuse a single class
            extra = {} if weights is None else {"sample_weight": weights[rows]}
            labels = self.classes_[codes[rows]]
            return clone(self.estimator).fit(self._take(X, rows, rows), labels, **extra)

        trainings = [train for train, _ in splits] + [np.arange(len(y))] * (not self.ensemble)
        models = Parallel(self.n_jobs)(map(delayed(fitted), trainings))
        held_out = np.concatenate([test for _, test in splits])
        scores = np.vstack(
            [
                self._scores(model, self._take(X, test, train))
                if model is not None
                else np.full((len(test), self._width), np.nan)
                for model, (train, test) in zip(models, splits, strict=False)
            ]
        )
        data = dataset(
            as_table(_filled(scores)),
            codes[held_out],
            names,
            None if weights is None else weights[held_out],
        )
        self.calibrator_ = _core.fit_calibrator(data, {"monotone": self.monotone})
        kept = [k for k, model in enumerate(models) if model is not None]
        if not kept:
            raise ValueError("there are too few rows: no fold leaves two classes to learn from")
        kept = kept if self.ensemble else kept[-1:]
        self.estimators_ = [models[k] for k in kept]
        self._trainings = [trainings[k] for k in kept] if self._pairwise else None
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        check_is_fitted(self, "estimators_")
        parts: list[Any] = []
        for k, model in enumerate(self.estimators_):
            seen = X if self._trainings is None else _safe_indexing(X, self._trainings[k], axis=1)
            scores = np.nan_to_num(self._scores(model, seen))
            parts.append(self.calibrator_.predict(as_table(scores).core))
        return np.asarray(np.mean(parts, axis=0))

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class, and the first of those that tie."""
        chosen: Any = _core.decide(self.predict_proba(X))
        return np.asarray(self.classes_[chosen])

    @property
    def _pairwise(self) -> bool:
        return bool(get_tags(self.estimator).input_tags.pairwise)

    @property
    def _width(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _take(self, X: Any, rows: Rows, training: Rows) -> Any:
        """Some rows of X; of a precomputed kernel, only their entries for the training rows."""
        taken = _safe_indexing(X, rows)
        return _safe_indexing(taken, training, axis=1) if self._pairwise else taken

    def _splits(
        self, X: Any, codes: Rows, names: list[str], weights: ArrayLike | None, groups: Any
    ) -> list[tuple[Rows, Rows]]:
        data = dataset(as_table(_first_copies(X)[:, None]), codes, names, weights, groups)
        if not isinstance(self.cv, int | np.integer):
            return list(check_cv(self.cv, codes, classifier=True).split(X, codes, groups))
        folds = np.asarray(_core.validation_folds(data, int(self.cv)))
        return [
            (np.flatnonzero((folds != k) & (folds >= 0)), np.flatnonzero(folds == k))
            for k in range(folds.max() + 1)
        ]

    def _scores(self, model: Any, X: Any) -> Floats:
        """A column for each class, or for the second of two; -inf for one the model never saw."""
        method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
        own = np.asarray(getattr(model, method)(X), np.float64)
        if own.ndim == 1:
            own = np.column_stack([-own, own])
        known = np.isin(model.classes_, self.classes_)
        if own.shape[1] != len(known) or (
            len(known) > 2 and getattr(model, "decision_function_shape", "") == "ovo"
        ):
            raise ValueError(f"{method} must give one score for each class, against the rest")
        if np.isnan(own).any():
            raise ValueError(f"{method} of {type(model).__name__} returned NaN")
        scores = np.full((len(own), len(self.classes_)), -np.inf)
        scores[:, np.searchsorted(self.classes_, model.classes_[known])] = own[:, known]
        return scores[:, -self._width :]


def _filled(scores: Floats) -> Floats:
    """Infinite scores become their column's extremes, and those that are lacking its median."""
    for column in scores.T:
        finite = column[np.isfinite(column)]
        if len(finite) == 0:
            finite = np.zeros(1)
        np.nan_to_num(column, False, np.median(finite), finite.max(), finite.min())
    return scores


def _first_copies(X: Any) -> Rows:
    """For each row, the position of the first that is identical to it."""
    keys: Iterable[bytes]
    if issparse(X):
        lists = X.tolil()
        keys = map(pickle.dumps, zip(lists.rows, lists.data, strict=True))
    elif is_frame(X):
        keys = map(np.ndarray.tobytes, as_table(X).values)
    else:
        keys = (row.tobytes() if _is_plain(row) else pickle.dumps(row) for row in X)
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(key, i) for i, key in enumerate(keys)], np.intp)


def _is_plain(row: Any) -> bool:
    return isinstance(row, np.ndarray) and row.dtype != object
