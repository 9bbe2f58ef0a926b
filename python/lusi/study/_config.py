"""From a TOML file or keywords to what the extension takes. The settings are checked there."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lusi import _core
from lusi._data import Floats, Table, dataset
from lusi._output import PathLike
from lusi.predicates import Custom, Predicate

Config = PathLike | Mapping[str, Any] | None

_SHIPPED = Path(__file__).with_name("configs")
_BUNDLED_TABLE = "scikit-learn:breast_cancer"


def configurations() -> dict[str, Path]:
    """The shipped configurations by name, each with its file."""
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}


@dataclass
class Recipe:
    """Plain settings, and the functions and table that they name. It can be sent to a worker."""

    settings: dict[str, Any] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    table: tuple[Table, Floats, list[str]] | None = None
    notes: list[str] = field(default_factory=list)

    def build(self) -> _core.Study:
        columns = {name: _as_columns(name, function) for name, function in self.functions.items()}
        table = dataset(*self.table) if self.table else None
        return _core.Study(self.settings, columns, self.functions, table)

    def plain(self, value: Any) -> Any:
        """The value as JSON can hold it, with each function replaced by a name."""
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, Mapping):
            return {str(key): self.plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [self.plain(item) for item in value]
        if isinstance(value, Custom):
            return {"kind": "custom", "name": self.plain(value.function), "delta": value.delta}
        if isinstance(value, Predicate):
            record = value.to_record()
            columns = [c if isinstance(c, str) else self._column(c) for c in record["columns"]]
            return self.plain(record | {"columns": columns})
        if not callable(value):
            return value
        name = getattr(value, "__name__", type(value).__name__)
        while self.functions.setdefault(name, value) != value:
            name += "'"
        return f"{_core.FUNCTION_PREFIX}{name}"

    def _column(self, position: int) -> str:
        columns = self.table[0].columns if self.table else ()
        return columns[position].name if 0 <= position < len(columns) else f"x{position}"


def read_recipe(config: Config, changes: Mapping[str, Any]) -> Recipe:
    """The configuration, with the keys of `changes` in place of its own."""
    given = dict(config) if isinstance(config, Mapping) else _read_toml(config)
    for key, value in changes.items():
        joined = key in ("population", "model", "grid") and isinstance(given.get(key), Mapping)
        given[key] = {**given[key], **value} if joined and isinstance(value, Mapping) else value

    recipe = Recipe()
    if isinstance(given.get("population"), Mapping):
        population = given["population"] = dict(given["population"])
        target = population.pop("target", None)
        if population.get("table") is not None:
            recipe.table = _read_table(population["table"], target, recipe.notes)
            population["table"] = _fingerprint(*recipe.table[:2])
        elif target is not None:
            raise ValueError("population has a target, but no table")
    recipe.settings = recipe.plain(given)
    return recipe


def _read_toml(config: PathLike | None) -> dict[str, Any]:
    if config is None:
        return {}
    path = Path(config)
    shipped = configurations()
    if str(config) in shipped and not path.is_file():
        path = shipped[str(config)]
    if not path.exists():
        raise ValueError(f"there is no file {config}; the shipped studies are {', '.join(shipped)}")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{config} is not a TOML file in UTF-8: {error}") from None
    population = settings.get("population")
    if isinstance(population, dict) and population.get("table") not in (None, _BUNDLED_TABLE):
        population["table"] = path.parent / str(population["table"])
    return settings


def _read_table(source: Any, target: Any, notes: list[str]) -> tuple[Table, Floats, list[str]]:
    if source == _BUNDLED_TABLE:
        from sklearn.datasets import load_breast_cancer

        source = load_breast_cancer(return_X_y=True, as_frame=False)
    if isinstance(source, str | os.PathLike):
        from lusi.tables import ReadOptions, Roles, read_training

        if target is None:
            raise ValueError("population has a table, but no target that names its labels")
        with read_training(source, ReadOptions(), Roles(str(target))) as data:
            rows = data.whole()
        notes += [*data.notes, *(f"left out {c!r}: {why}" for c, why in data.left_out.items())]
        return rows.table, rows.targets.astype(float), list(data.classes or ())
    if not isinstance(source, tuple | list) or len(source) != 2:
        raise ValueError("table must be the path of a file, or a pair (X, y)")

    from lusi._frames import as_table

    labels = np.asarray(source[1])
    if any(label is None or label != label for label in labels.flat):
        raise ValueError("the table's y has missing labels")
    classes, targets = np.unique(labels, return_inverse=True)
    return as_table(source[0]), targets.astype(float), [str(name) for name in classes]


def _fingerprint(table: Table, targets: Floats) -> str:
    import hashlib

    digest = hashlib.sha256(np.where(np.isnan(table.values), np.nan, table.values).tobytes())
    digest.update(targets.tobytes())
    return f"{len(table)} rows, {len(table.columns)} columns, sha256 {digest.hexdigest()[:16]}"


def _as_columns(name: str, function: Callable[..., Any]) -> Callable[[Floats], Floats]:
    def columns(x: Floats) -> Floats:
        values = np.asarray(function(x), np.float64)
        if values.ndim > 2:
            raise ValueError(f"the function {name} gave an array of shape {values.shape}")
        values = np.full(len(x), values) if values.ndim == 0 else values
        return values[:, None] if values.ndim == 1 else values

    return columns
