"""A sample of a table that is too large to fit on whole."""

from collections.abc import Collection

import numpy as np

from lusi import _core
from lusi.tables.training import Block, Dataset

_MOST_ROWS = 500_000
_MOST_CELLS = 10_000_000
_ROWS_OF_A_WIDE_TABLE = 20_000
_COPIES_IN_A_FIT = 8  # of the cells, with cross-validation
_SHARE_OF_RARE_CLASSES = 0.1
_ROWS_OF_A_RARE_LEVEL = 30


def bytes_in_a_fit(data: Dataset) -> float:
    """Roughly what fitting and cross-validating take with every row in memory."""
    return 8.0 * _COPIES_IN_A_FIT * data.rows * len(data.columns)


def affordable_rows(data: Dataset) -> int:
    """How many rows the memory allows."""
    return int(data.rows * _core.default_memory_bytes() / bytes_in_a_fit(data))


def default_sample_rows(data: Dataset) -> int:
    """No more rows than this are held in memory, unless the user asks."""
    wanted = min(_MOST_ROWS, max(_MOST_CELLS // len(data.columns), _ROWS_OF_A_WIDE_TABLE))
    return min(wanted, affordable_rows(data))


def draw_sample(data: Dataset, size: int, covered: Collection[str] = ()) -> Block:
    """About ``size`` rows, chosen by their position alone, so the blocks do not matter.

    A rare class, and a rare level of the ``covered`` columns, keeps more than its share of rows,
    which then weigh less.
    """
    share = size / data.rows
    counts = np.array(list(data.class_rows.values()))
    of_class = _SHARE_OF_RARE_CLASSES * size / max(len(counts), 1) / counts
    of_level = {
        j: np.append(_ROWS_OF_A_RARE_LEVEL / data.level_rows(j), 0)  # the last is for missing cells
        for j, column in enumerate(data.columns)
        if column.levels and column.name in covered
    }
    random = np.random.default_rng(0)
    parts = []
    for block in data.blocks():
        chances = np.full(len(block.lines), share)
        if data.classes:
            np.maximum(chances, of_class[block.targets.astype(np.intp)], out=chances)
        for j, of_cell in of_level.items():
            levels = np.nan_to_num(block.table.values[:, j], nan=-1).astype(np.intp)
            np.maximum(chances, of_cell[levels], out=chances)
        kept = np.flatnonzero(random.random(len(chances)) < chances)
        part = block.take(kept)
        factors = share / np.minimum(chances[kept], 1)
        weights = factors if part.weights is None else factors * part.weights
        parts.append(part._replace(weights=weights))
    return Block.join(parts)
