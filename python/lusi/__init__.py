"""Trustworthy class probabilities from tables, by Learning Using Statistical Invariants."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lusi._auto import AutoLusiClassifier as AutoLusiClassifier
    from lusi._calibrated import LusiCalibratedClassifier as LusiCalibratedClassifier
    from lusi._calibration import LusiCalibrator as LusiCalibrator
    from lusi._core import FileError as FileError
    from lusi._core import FormatError as FormatError
    from lusi._core import InfeasibleError as InfeasibleError
    from lusi._core import InputError as InputError
    from lusi._core import LimitError as LimitError
    from lusi._exact import LusiClassifier as LusiClassifier
    from lusi._exact import LusiRegressor as LusiRegressor
    from lusi._storage import load as load
    from lusi._storage import save as save

# Everything is imported on first use, so that the command starts without scikit-learn.
_HOMES = {
    "__version__": "_core",
    "AutoLusiClassifier": "_auto",
    "FileError": "_core",
    "FormatError": "_core",
    "InfeasibleError": "_core",
    "InputError": "_core",
    "LimitError": "_core",
    "LusiCalibratedClassifier": "_calibrated",
    "LusiCalibrator": "_calibration",
    "LusiClassifier": "_exact",
    "LusiRegressor": "_exact",
    "load": "_storage",
    "save": "_storage",
}
_MODULES = (
    "inspection",
    "metrics",
    "plot",
    "predicates",
    "report",
    "study",
    "theory",
    "validation",
)

__all__ = [name for name in _HOMES if not name.startswith("_")]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"lusi.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lusi.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lusi' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
