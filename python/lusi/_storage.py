"""Estimators to and from model files, which the command and the C++ library share."""

import json
import os
from importlib import import_module
from typing import Any

from sklearn.utils.validation import check_is_fitted

from lusi import _core

# The public estimator for each kind of model.
_ESTIMATORS = {
    "auto": "AutoLusiClassifier",
    "calibrator": "LusiCalibrator",
    "exact": "LusiClassifier",
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a model file, replacing any old file in one step.

    A kernel model holds its training rows, so the file is as private as the data.
    """
    if not hasattr(model, "_notes"):
        raise TypeError(f"a {type(model).__name__} cannot go in a lusi model file; use pickle")
    check_is_fitted(model)
    model.model_.metadata = model.model_.metadata | {"python": json.dumps(model._notes())}
    model.model_.save(path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file as a fitted estimator. No code in the file is run."""
    model = _core.load_model(path)
    metadata: Any = model.metadata
    regresses = model.kind == "exact" and not model.classes
    estimator = getattr(
        import_module("lusi"), "LusiRegressor" if regresses else _ESTIMATORS[model.kind]
    )
    return estimator._from_model(model, json.loads(metadata.get("python", "{}")))
