"""Fitting and predicting on Dask frames and arrays, on whichever scheduler is current.

Each task is a pure function of its partition, so Dask can repeat the work of a lost worker.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from lusi import _core
from lusi._data import Floats, Table, dataset
from lusi._frames import as_array, as_table, is_dask, is_frame
from lusi._labelled import label_codes

_MERGED_AT_ONCE = 4
_FETCHED_AT_ONCE = 8
_BYTES_OF_A_CELL = 64  # with the copies that a fit makes
_LARGEST_SAMPLE = 500_000
# A model goes to the workers inside the graph, because scattered data dies with its worker.
_LARGE_GRAPH = {"distributed.admin.large-graph-warning-threshold": "4GB"}

Encode = Callable[[NDArray[Any]], tuple[NDArray[Any], list[str]]]


class Block(NamedTuple):
    """A partition, as `dataset` takes it."""

    table: Table
    targets: NDArray[Any]
    classes: Sequence[str]
    weights: Any
    groups: Any


class Partitions:
    """Labelled rows in the partitions of X. The others may be partitioned otherwise, or local."""

    def __init__(self, X: Any, y: Any, weights: Any, groups: Any, encode: Encode | None) -> None:
        """`encode` turns labels into classes. Without it the targets are numbers."""
        given = {"X": X, "y": y, "sample_weight": weights, "groups": groups}
        pieces = {name: _pieces(part) for name, part in given.items() if _is_column(part)}
        lengths = {name: [delayed(len)(p) for p in parts] for name, parts in pieces.items()}
        if "y" not in pieces:
            raise ValueError(f"y must have a value for each row, but is {y!r}")
        labels = [delayed(_distinct)(piece) for piece in pieces["y"]] if encode else []
        lengths, labels = compute(lengths, labels)
        self.rows = sum(lengths["X"])
        self.columns = X.shape[1]
        for name, own in lengths.items():
            if sum(own) != self.rows:
                raise ValueError(f"{name} has {sum(own)} values, but there are {self.rows} rows")
        if self.rows == 0:
            raise ValueError("there are no rows to fit")

        classes = None
        if encode:
            found = np.concatenate([part for part in labels if len(part)])
            label_codes(found, None)  # refuses missing labels, which cannot be counted from these
            codes, texts = encode(found)
            classes = (found[np.unique(codes, return_index=True)[1]], texts)
        others = [
            _realigned(pieces[name], lengths[name], lengths["X"])
            if name in pieces
            else [given[name]] * len(pieces["X"])
            for name in ("y", "sample_weight", "groups")
        ]
        self._blocks = [
            delayed(partial(_read, classes), name="read", pure=False)(*parts)
            for length, *parts in zip(lengths["X"], pieces["X"], *others, strict=True)
            if length > 0
        ]

    def sweep(self, threads: int) -> Callable[[_core.Pass, object], _core.Tally]:
        """What `_core.fit_lusi_streamed` calls for each pass."""

        def run(step: _core.Pass, _report: object) -> Any:
            shared = delayed(step, traverse=False)
            tallies = [delayed(_tally)(shared, block, threads) for block in self._blocks]
            while len(tallies) > 1:
                tallies = [
                    delayed(_merge)(shared, *tallies[k : k + _MERGED_AT_ONCE])
                    for k in range(0, len(tallies), _MERGED_AT_ONCE)
                ]
            with dask.config.set(_LARGE_GRAPH):
                return tallies[0].compute()

        return run

    def predicted(self, model: _core.Model, threads: int) -> Iterator[tuple[_core.Dataset, Floats]]:
        """Each partition with the model's predictions, fetched a few at a time."""
        shared = delayed(model, traverse=False)
        pairs = [(b, delayed(_predict_block)(shared, b, threads)) for b in self._blocks]
        for k in range(0, len(pairs), _FETCHED_AT_ONCE):
            with dask.config.set(_LARGE_GRAPH):
                fetched = compute(*pairs[k : k + _FETCHED_AT_ONCE])
            for block, predictions in fetched:
                yield dataset(*block), predictions


def header(X: Any) -> Any:
    """A local stand-in with the columns of X."""
    if is_frame(X):
        return X._meta
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}")
    return np.zeros((1, X.shape[1]))


def rows_that_fit(X: Any, budget: float | None = None) -> int:
    """How many rows of X an estimator can work on in this process."""
    columns = X.shape[1] if X.ndim > 1 else 1
    return int((budget or _core.default_memory_bytes()) / (_BYTES_OF_A_CELL * max(columns, 1)))


def row_count(X: Any) -> int:
    """Counts the rows where the partitions' lengths are unknown."""
    return int(sum(compute(*map(delayed(len), _pieces(X)))))


def gather(X: Any, *others: Any, reason: str, budget: float | None = None) -> tuple[Any, ...]:
    """The same arguments in this process, or a LimitError."""
    rows, most = row_count(X), rows_that_fit(X, budget)
    if rows > most:
        needed = (budget or _core.default_memory_bytes()) * rows / max(most, 1)
        raise _core.LimitError(
            f"{reason} needs all {rows:,} rows in one process, about {needed / 1e6:,.0f} MB, and "
            f"the budget holds {most:,}; do without it, or fit a sample"
        )
    return tuple(compute(X, *others, traverse=False))


def fit_auto_on_sample(
    rows: Partitions,
    size: int,
    options: dict[str, Any],
    threads: int,
    reference: _core.Table | None,
) -> Any:
    """The automatic model of a sample, with its invariants imposed on all rows."""
    invariants = options["invariants"]
    size = max(min(size, _LARGEST_SAMPLE), 100)
    sample = _core.draw_sample(rows.sweep(1), size, invariants)
    if not invariants or any(record.get("rates") for record in invariants):
        return _core.fit_auto(sample, options, threads, None, reference)[0]
    _core.check_invariants(sample, options)
    model = _core.fit_auto(sample, options | {"invariants": []}, threads)[0]
    _core.impose_on_blocks(model, sample, options, partial(rows.predicted, model, 1))
    return model


def predict(estimator: Any, method: str, X: Any, arguments: dict[str, Any]) -> Any:
    """A method's results on each partition, as an array that is not computed yet."""
    if X.ndim > 1:
        estimator._table(header(X))  # wrong columns are refused now
    columns = estimator._columns
    one_row = getattr(estimator, method)(Table(columns, np.zeros((1, len(columns)))), **arguments)
    serial = copy.copy(estimator)
    serial.n_jobs = estimator.n_jobs or 1  # the scheduler has the cores
    shared = delayed(partial(getattr(serial, method), **arguments), traverse=False)
    pieces = _pieces(X)
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(pieces)
    results = [
        da.from_delayed(
            delayed(_apply)(shared, piece, one_row[:0]),
            (length, *one_row.shape[1:]),
            meta=one_row[:0],
        )
        for piece, length in zip(pieces, lengths, strict=True)
    ]
    return da.concatenate(results, allow_unknown_chunksizes=True)


def _is_column(data: Any) -> bool:
    return is_dask(data) or np.ndim(data) > 0


def _pieces(data: Any) -> list[Any]:
    """Runs of whole rows."""
    if isinstance(data, da.Array):
        return list(data.rechunk(dict.fromkeys(range(1, data.ndim), -1)).to_delayed().ravel())
    return list(data.to_delayed()) if is_dask(data) else [as_array(data)]


def _realigned(pieces: list[Any], lengths: list[int], wanted: list[int]) -> list[Any]:
    """The same values in runs of the wanted lengths."""
    if not is_dask(pieces[0]):
        return np.split(pieces[0], np.cumsum(wanted)[:-1])
    if lengths == wanted:
        return pieces
    spans = list(pairwise(np.cumsum([0, *lengths]).tolist()))
    return [
        delayed(np.concatenate)(
            [
                delayed(as_array)(piece)[max(start - low, 0) : stop - low]
                for piece, (low, high) in zip(pieces, spans, strict=True)
                if low < stop and start < high
            ]
        )
        for start, stop in pairwise(np.cumsum([0, *wanted]).tolist())
    ]


def _distinct(labels: Any) -> NDArray[Any]:
    values = column_or_1d(as_array(labels))
    if values.dtype == object:
        return np.fromiter(dict.fromkeys(values.tolist()), object)
    return np.unique(values)


def _read(
    classes: tuple[NDArray[Any], list[str]] | None, X: Any, y: Any, weights: Any, groups: Any
) -> Block:
    targets = column_or_1d(as_array(y))
    if classes:
        targets = label_codes(targets, classes[0])[0]
    if groups is not None and (groups := as_array(groups)).dtype.kind not in "iu":
        from pandas.util import hash_array  # the same number for a group in every partition

        groups = hash_array(groups.astype(str).astype(object)).view(np.int64)
    return Block(as_table(X), targets, classes[1] if classes else (), weights, groups)


def _tally(step: _core.Pass, block: Block, threads: int) -> _core.Tally:
    total = _core.Tally()
    step.add(total, dataset(*block), threads)
    return total


def _merge(step: _core.Pass, *parts: _core.Tally) -> _core.Tally:
    total = _core.Tally()
    for part in parts:
        step.merge(total, part)
    return total


def _predict_block(model: _core.Model, block: Block, threads: int) -> Any:
    return model.predict(block.table.core, threads)


def _apply(method: Callable[[Any], NDArray[Any]], X: Any, empty: NDArray[Any]) -> NDArray[Any]:
    return method(X) if len(X) else empty
