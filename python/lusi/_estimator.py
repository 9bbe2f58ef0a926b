"""What the scikit-learn estimators share: reading input, predicting, and coming from a file."""

import json
import re
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from lusi import _core
from lusi._data import Column, Floats, Table, dataset, model_columns
from lusi._frames import as_array, as_table, is_dask, is_frame, label_text, local

if TYPE_CHECKING:
    from lusi._dask import Partitions

Method = TypeVar("Method", bound=Callable[..., Any])


def partitionwise(method: Method) -> Method:
    """Lets a method that predicts take a Dask frame or array, and return a lazy Dask array."""

    @wraps(method)
    def either(self: "TableEstimator", X: Any, *values: Any, **named: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *values, **named)
        from lusi._dask import predict

        check_is_fitted(self)
        arguments = list(signature(method).bind(self, X, *values, **named).arguments.items())
        return predict(self, method.__name__, X, dict(arguments[2:]))

    return cast(Method, either)


class TableEstimator(BaseEstimator):
    """Base of the estimators. A subclass's `fit` calls `_training_data` and then `_adopt`."""

    n_jobs: int | None = None
    model_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _threads(self) -> int:
        """`n_jobs` as scikit-learn counts it, except that None means every core."""
        if self.n_jobs is None:
            return 0
        if not isinstance(self.n_jobs, int | np.integer) or self.n_jobs == 0:
            raise ValueError(f"n_jobs is {self.n_jobs!r} but must be None or a non-zero integer")
        spare = _core.available_threads() + 1 + self.n_jobs
        return int(self.n_jobs if self.n_jobs > 0 else max(spare, 1))

    def _table(self, X: Any, *, reset: bool = False) -> Table:
        """X as a table: to fit on if `reset`, and otherwise in terms of the fitted columns."""
        if not reset:
            check_is_fitted(self)
        if isinstance(X, Table):
            if reset:
                self._name_features(X.columns)
            return X
        if not is_frame(X):
            X = X if issparse(X) else as_array(X)
            if issparse(X) or X.ndim != 2 or X.size == 0 or X.dtype.kind == "c":
                check_array(X, dtype=None, ensure_all_finite=False, estimator=self)  # raises
        validate_data(self, X, reset=reset, skip_check_array=True)
        return as_table(X, None if reset else self._columns)

    def _training_data(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[Table, _core.Dataset]:
        """Forget any earlier fit, and read the arguments of `fit`."""
        begin_fit(self, y)
        if is_dask(X):
            from lusi._dask import gather

            X, y, sample_weight, groups = gather(
                X, y, sample_weight, groups, reason=type(self).__name__
            )
        table = self._table(X, reset=True)
        targets, classes = self._encode_targets(column_or_1d(as_array(y), warn=True))
        return table, dataset(table, targets, classes, sample_weight, groups)

    def _partitions(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Table, "Partitions"]:
        """The same for a Dask X, which stays where it is. The table has only its columns."""
        from lusi._dask import Partitions, header

        begin_fit(self, y)
        table = self._table(header(X), reset=True)
        encode = self._encode_targets if isinstance(self, ClassifierMixin) else None
        return table, Partitions(X, y, sample_weight, groups, encode)

    def _encode_targets(self, y: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
        return y, []

    def _adopt(self, model: _core.Model) -> None:
        """Become fitted, with this model."""
        self.model_ = model
        self._columns = model_columns(model)

    def _name_features(self, columns: Any) -> None:
        names = [column.name for column in columns]
        self.n_features_in_ = len(names)
        if names != [f"x{j}" for j in range(len(names))]:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _notes(self) -> dict[str, Any]:
        """What a model file must hold, as JSON, for `_from_model` to rebuild this estimator."""
        parameters = {}
        for name, value in self.get_params(deep=False).items():
            try:
                parameters[name] = json.loads(json.dumps(value, default=_plain))
            except TypeError:
                continue  # a function or a table is not stored; the fitted model does not need it
        return {"parameters": parameters, "named": hasattr(self, "feature_names_in_")}

    @classmethod
    def _from_model(cls, model: _core.Model, notes: dict[str, Any]) -> Self:
        known = cls().get_params(deep=False)
        estimator = cls(**{k: v for k, v in notes.get("parameters", {}).items() if k in known})
        estimator._adopt(model)
        columns: list[Column] = estimator._columns
        estimator._name_features(columns)
        if notes.get("named"):
            estimator.feature_names_in_ = np.array([c.name for c in columns], dtype=object)
        return estimator


class TableClassifier(ClassifierMixin, TableEstimator):
    """Base of the classifiers."""

    @partitionwise
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        table = self._table(X)
        return np.asarray(self.model_.predict(table.core, self._threads))

    @partitionwise
    def predict(self, X: Any, threshold: float | None = None) -> NDArray[Any]:
        """The most probable class, and the first of those that tie.

        With a `threshold`, the second of two classes wherever its probability is above it.
        """
        chosen: Any = _core.decide(self.predict_proba(X), threshold)
        return np.asarray(self.classes_[chosen])

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that `predict` gets right. Dask predictions are computed."""
        return float(
            accuracy_score(
                local(y), np.asarray(self.predict(X)), sample_weight=local(sample_weight)
            )
        )

    def _encode_targets(self, y: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
        self.classes_, codes, texts = encode_labels(y)
        return codes, texts

    def _notes(self) -> dict[str, Any]:
        return super()._notes() | {"label_type": self.classes_.dtype.str}

    @classmethod
    def _from_model(cls, model: _core.Model, notes: dict[str, Any]) -> Self:
        estimator = super()._from_model(model, notes)
        texts: Any = model.classes
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts)
        kind = np.dtype(notes.get("label_type", np.int64 if whole else object))
        labels = [text == "True" for text in texts] if kind.kind == "b" else texts
        estimator.classes_ = np.array(labels).astype(kind)
        return estimator


def begin_fit(estimator: Any, y: Any) -> None:
    """Forget any earlier fit, and refuse a missing y in scikit-learn's words."""
    for name in [name for name in vars(estimator) if name.endswith("_") and name[0] != "_"]:
        delattr(estimator, name)
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None"
        )


def reference_rows(reference: Any, table: Table) -> _core.Table | None:
    """An estimator's unlabelled `reference` rows, in terms of the training table's columns."""
    if reference is None:
        return None
    named = is_frame(reference) and all(isinstance(name, str) for name in reference.columns)
    if named and list(reference.columns) != [column.name for column in table.columns]:
        raise ValueError("reference must have the columns of X, in the same order")
    # The stand-in for a Dask X has no rows, and so does not know its columns' kinds.
    return as_table(reference, table.columns if len(table) else None).core


def encode_labels(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], list[str]]:
    """The sorted classes, each label's position among them, and the classes as text."""
    if y.dtype == object:
        missing = np.isnan(as_table(y[:, None]).values[:, 0])
        if missing.any():
            raise ValueError(f"y has {missing.sum()} missing labels; drop those rows")
        if not any(isinstance(label, str) for label in y):
            y = np.array(y.tolist())
    if y.dtype.kind in "fc" and type_of_target(y, input_name="y") == "continuous":
        raise ValueError(
            "Unknown label type: continuous. The target looks like a measurement; use LusiRegressor"
        )
    try:
        classes, codes = np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError("y mixes text with numbers; use labels of one type") from None
    return classes, codes, [label_text(label) for label in classes]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.ndim <= 1:
        return value.tolist()
    if hasattr(value, "to_record"):
        return value.to_record()
    raise TypeError
