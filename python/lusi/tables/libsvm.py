"""LIBSVM's sparse text: ``label index:value ...``.

scikit-learn's reader takes a second to import and forgets how the labels were written.
"""

import re
from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from lusi.tables.arrays import from_numpy, from_texts
from lusi.tables.source import BLOCK_CELLS, Cells, Source, TableError, check_sparse_size

MAX_INDEX = 100_000

_ROW = re.compile(r"([^\s:,;]+\s+)?(qid:\d+\s+)?([1-9]?\d*:[-+.\deE]+(\s+|$))+(#.*)?")


def is_libsvm(line: str) -> bool:
    """Whether a line is a label and index:value pairs."""
    return bool(_ROW.fullmatch(line.strip()))


def open_libsvm(lines: Iterable[str]) -> Source:
    """Read all rows, since only the last tells how many columns there are."""
    labels: list[str] = []
    numbers, ends, indices, values = array("q"), array("q", [0]), array("q"), array("d")
    for number, line in enumerate(lines, 1):
        if not (words := line.partition("#")[0].split()):
            continue
        labels.append("" if ":" in words[0] else words.pop(0))
        pairs = [word.partition(":") for word in words if not word.startswith("qid:")]
        try:
            row = [int(pair[0]) for pair in pairs]
            values.extend([float(pair[2]) for pair in pairs])
        except ValueError:
            raise TableError(f"line {number} is not LIBSVM's 'label index:value ...'") from None
        if row and (min(row) < 0 or max(row) > MAX_INDEX or len(set(row)) < len(row)):
            raise TableError(f"line {number}: indices must differ and lie in 0 to {MAX_INDEX:,}")
        indices.extend(row)
        numbers.append(number)
        ends.append(len(indices))
    columns, offsets = np.asarray(indices), np.asarray(ends)
    lowest = min(1, int(columns.min(initial=1)))
    width = int(columns.max(initial=1)) + 1 - lowest
    check_sparse_size(len(labels), width)

    def blocks() -> Iterator[Cells]:
        step = max(BLOCK_CELLS // width, 256)
        for start in range(0, len(labels), step):
            bounds = offsets[start : start + step + 1]
            rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            entries = slice(bounds[0], bounds[-1])
            dense = np.zeros((width, len(bounds) - 1))
            dense[columns[entries] - lowest, rows] = values[entries]
            cells = [from_texts(labels[start : start + step]), *map(from_numpy, dense)]
            done = min((start + step) / len(labels), 1)
            yield Cells(cells, np.asarray(numbers[start : start + step]), done)

    return Source(["label", *(f"x{lowest + j}" for j in range(width))], blocks(), sparse=True)
