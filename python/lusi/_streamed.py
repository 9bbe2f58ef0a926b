"""The exact estimator on blocks of rows that one process reads in turn."""

from collections.abc import Callable, Iterable
from typing import Any

from lusi import _core
from lusi._data import Progress


def fit_streamed(
    blocks: Callable[[], Iterable[_core.Dataset]],
    shape: tuple[int, int],
    options: dict[str, Any],
    threads: int = 0,
    progress: Progress | None = None,
    reference: _core.Table | None = None,
) -> _core.LusiModel:
    """The model that `_core.fit_lusi` gives on the whole table, which has this shape.

    `blocks` is called once for each pass. `_core.streaming_obstacle` must allow the options.
    """
    rows, columns = shape

    def sweep(step: _core.Pass, report: Callable[[float], None]) -> _core.Tally:
        total, done = _core.Tally(), 0
        for block in blocks():
            report(done / rows)
            step.add(total, block, threads)
            done += block.rows
        return total

    return _core.fit_lusi_streamed(sweep, columns, options, threads, progress, reference)
