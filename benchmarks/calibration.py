"""LusiCalibrator against Platt's scaling and isotonic regression.

    python benchmarks/calibration.py accuracy FOLDER [--cache DIR]
    python benchmarks/calibration.py speed

FOLDER holds CSV tables with the label last; the binary ones are used. Each base model scores a
training sample out of fold, every calibrator learns from those same scores, and all are tested on
the refitted model's scores for other rows.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_peers import coded
from accuracy_tables import Table, read_folder, split
from joblib import Memory, Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

BASES = {
    "Random forest": lambda: RandomForestClassifier(random_state=0),
    "Naive Bayes": GaussianNB,
    "SVC": SVC,
    "Boosting": lambda: HistGradientBoostingClassifier(random_state=0),
}


def base_scores(table: Table, base: str, rows: int, seed: int) -> tuple[np.ndarray, ...]:
    """Out-of-fold scores and labels of the training sample, then those of the test rows."""
    train, test = split(table, rows, seed)
    x, x_test = coded(table.x.iloc[train], table.x.iloc[test])
    model, y = BASES[base](), table.y[train]
    method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    held_out = cross_val_predict(model, x, y, cv=5, method=method)
    tested = getattr(model.fit(x, y), method)(x_test)
    if method == "predict_proba":
        held_out, tested = held_out[:, 1], tested[:, 1]
    return held_out, y, tested, table.y[test]
