"""Arrays and pandas or Polars frames as tables. Neither frame library is imported."""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lusi._data import Column, Floats, Table


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "dtypes")


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def local(data: Any) -> Any:
    return data.compute() if is_dask(data) else data


def label_text(value: Any) -> str:
    """A level or class as text, the same for 3 and 3.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)


def as_table(data: Any, like: Sequence[Column] | None = None) -> Table:
    """Read rows; with `like`, a model's columns, each is read as the kind it was in training."""
    if isinstance(data, Table):
        return data
    if is_frame(data):
        names = [str(name) for name in data.columns]
        numbered = not all(isinstance(name, str) for name in data.columns)
    else:
        data = as_array(data)
        if data.ndim != 2:
            raise ValueError(f"X must have rows and columns, but its shape is {data.shape}")
        numbered = True
    width = data.shape[1]
    if like is not None and len(like) != width:
        raise ValueError(f"X has {width} features, but the model was fitted on {len(like)}")
    if numbered:
        names = [column.name for column in like] if like else [f"x{j}" for j in range(width)]

    if _is_all_numbers(data) and not any(column.levels for column in like or ()):
        return Table([Column(name) for name in names], np.asarray(data, np.float64))
    values = np.empty((data.shape[0], width), order="F")
    columns = []
    for j, name in enumerate(names):
        series = data.iloc[:, j] if hasattr(data, "iloc") else data[:, j]
        values[:, j], levels = _read_column(series, name, like[j] if like else None)
        columns.append(Column(name, levels))
    return Table(columns, values)


def as_array(data: Any) -> NDArray[Any]:
    """Like np.asarray, but numbers beside text stay numbers, and masked cells are missing."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.nan, data.data.astype(object))
    array = np.asarray(data)
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)
    return array


def _is_all_numbers(data: Any) -> bool:
    types = data.dtypes if is_frame(data) else [data.dtype]
    return all(isinstance(kind, np.dtype) and kind.kind in "iufb" for kind in set(types))


def _read_column(
    series: Any, name: str, like: Column | None
) -> tuple[Floats, tuple[str, ...] | None]:
    if like and like.levels == ():
        return np.full(len(series), np.nan), None
    declared = str(series.dtype).lower().startswith(("categor", "enum"))
    if not declared and not (like and like.levels):
        numbers = _as_numbers(series, name)
        if numbers is not None:
            return numbers, None

    codes, distinct = _distinct(series)
    present = [not _is_missing(value) for value in distinct]
    if like:
        categorical = like.levels is not None
    elif isinstance(series, np.ndarray) and series.dtype.kind == "U":
        categorical = not all(map(_is_number_text, distinct))  # NumPy made text of everything
    else:
        categorical = declared or not all(
            isinstance(value, Number | np.bool_ | date) or _is_missing(value) for value in distinct
        )
    pairs = list(zip(distinct, present, strict=True))
    if categorical:
        cells = [k if filled else np.nan for k, filled in enumerate(present)]
        levels = tuple(label_text(value) if filled else "" for value, filled in pairs)
    else:
        cells = [_number(value, name) if filled else np.nan for value, filled in pairs]
        levels = None
    return np.array([*cells, np.nan])[codes], levels


def _as_numbers(series: Any, name: str) -> Floats | None:
    """The cells of a column whose type is a number or a time, which counts in seconds."""
    if getattr(series.dtype, "tz", None):
        series = series.dt.tz_convert(None)
    kind = getattr(series.dtype, "kind", None)
    if kind in ("i", "u", "f", "b") and hasattr(series, "iloc"):
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    if kind == "O" or str(series.dtype) == "String":
        return None
    cells = np.asarray(series)
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in column {name!r}")
    if cells.dtype.kind in "mM":
        since = cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells
        return np.asarray(since / np.timedelta64(1, "s"))
    return cells.astype(np.float64) if cells.dtype.kind in "iufb" else None


def _distinct(series: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """Each cell's position among the distinct values, or -1 for some that are missing."""
    if hasattr(series, "factorize"):
        codes, uniques = series.factorize()
        return codes, list(uniques)
    positions: dict[Any, int] = {}
    cells = series.tolist() if isinstance(series, np.ndarray) else series.to_list()
    hashable = (cell if cell.__hash__ else str(cell) for cell in cells)
    codes = [-1 if _is_missing(c) else positions.setdefault(c, len(positions)) for c in hashable]
    return np.array(codes, np.intp), list(positions)


def _is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves; pd.NA cannot be compared at all.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _is_number_text(value: str) -> bool:
    try:
        float(value or "nan")
    except ValueError:
        return False
    return True


def _number(value: Any, name: str) -> float:
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    try:
        return float("nan" if value == "" else value)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} held numbers in training but has {value!r}") from None
