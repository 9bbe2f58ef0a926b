"""The classifiers that the accuracy benchmark compares, each set up as its users would."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC


def coded(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that the peers get: z-scores, medians in the gaps, one-hot categories."""
    coder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return coder.fit_transform(train), coder.transform(test)


class TunedSvc(ClassifierMixin, BaseEstimator):
    """A Gaussian SVC chosen from 20 settings by 5-fold cross-validation, then Platt's scaling."""

    def __init__(self, cores: int = 1) -> None:
        self.cores = cores

    def fit(self, x: np.ndarray, y: np.ndarray) -> TunedSvc:
        grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": np.array([0.03, 0.2, 1, 4]) / x.shape[1]}
        search = GridSearchCV(SVC(), grid, cv=5, n_jobs=self.cores, refit=False).fit(x, y)
        svc = SVC(**search.best_params_)
        if np.bincount(y).min() >= 5:
            self.model_ = CalibratedClassifierCV(svc, cv=5, ensemble=False).fit(x, y)
        else:  # too few rows of a class for stratified folds
            self.model_ = svc.set_params(probability=True, random_state=0).fit(x, y)
        return self

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(x)


def catboost(cores: int, columns: int) -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(verbose=False, thread_count=cores, allow_writing_files=False)


def logistic(cores: int, columns: int) -> Any:
    return GridSearchCV(
        LogisticRegression(max_iter=300),
        {"C": np.logspace(-2, 2, 5)},
        scoring=lambda model, x, y: (
            -np.mean((model.predict_proba(x) - (y[:, None] == model.classes_)) ** 2)
        ),
        cv=KFold(5),
    )


# Each takes the number of cores and of coded columns.
PEERS: dict[str, Callable[[int, int], Any]] = {
    "CatBoost": catboost,
    "SVC grid": lambda cores, columns: TunedSvc(cores),
    "Gaussian process": lambda cores, columns: GaussianProcessClassifier(
        ConstantKernel() * RBF(np.sqrt(columns))
    ),
    "Random forest": lambda cores, columns: RandomForestClassifier(
        200, n_jobs=cores, random_state=0
    ),
    "Logistic": logistic,
    "HistGradientBoosting": lambda cores, columns: HistGradientBoostingClassifier(random_state=0),
}
