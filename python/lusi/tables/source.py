"""What every file format is turned into: named columns of raw cells, a block of rows at a time."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lusi.tables.arrays import Integers, Mask, from_numpy, from_texts

BLOCK_CELLS = 4_000_000
MAX_SPARSE_CELLS = 500_000_000


class TableError(ValueError):
    """A file that cannot be read as it stands. The message names the cause and the way out."""


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written. ``None`` means that the file itself tells."""

    encoding: str = "utf-8"
    separator: str | None = None  # " " stands for any run of spaces and tabs
    header: bool | None = None
    skip: int = 0  # lines above the table
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None  # "dmy" or "mdy"
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()


class Hints(NamedTuple):
    """What the caller expects to find, which settles where the header is."""

    names: Sequence[str] = ()
    values: Collection[str] = ()


class Cells(NamedTuple):
    """A block of rows, with the line (or row) of the file on which each starts."""

    columns: list[pa.Array]
    lines: Integers
    done: float = 1.0  # the share of the file that has been read with this block

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> "Cells":
        """Transpose rows of text, each ``width`` long."""
        flat = from_texts([row[j] for j in range(width) for row in rows])
        columns = [flat.slice(j * len(rows), len(rows)) for j in range(width)]
        return cls(columns, np.array(lines, dtype=np.int64))

    def slice(self, start: int, end: int) -> "Cells":
        """The rows from ``start`` up to ``end``."""
        if end - start == len(self.lines):
            return self
        return Cells(
            [column[start:end] for column in self.columns], self.lines[start:end], self.done
        )

    def where(self, keep: Mask) -> "Cells":
        """The rows for which ``keep`` is true."""
        if keep.all():
            return self
        mask = from_numpy(keep)
        return Cells([column.filter(mask) for column in self.columns], self.lines[keep], self.done)


@dataclass
class Source:
    """An open table."""

    names: list[str]  # "" where the file gives none
    blocks: Iterator[Cells]
    notes: list[str] = field(default_factory=list)  # what the user should know of the reading
    place: str = "line"  # what Cells.lines counts
    categorical: frozenset[int] = frozenset()  # columns that the format declares so
    sparse: bool = False  # LIBSVM: the label comes first, and an absent column is zero
    likely_decimal: str | None = None

    @property
    def has_header(self) -> bool:
        """Whether the file names its columns."""
        return any(self.names)


def check_sparse_size(rows: int, columns: int) -> None:
    """Refuse a sparse file that is out of proportion once its zeros are written out."""
    if rows * columns > MAX_SPARSE_CELLS:
        raise TableError(
            f"{rows:,} rows of {columns:,} columns take {8e-9 * rows * columns:,.1f} GB with their "
            f"zeros; the limit for a sparse file is {MAX_SPARSE_CELLS:,} cells"
        )


def tidy(text: str) -> str:
    """A text without the differences that nobody sees."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def name_key(name: str) -> str:
    """Equal for ``ChestPain``, ``chest_pain`` and ``Chest pain``."""
    return re.sub(
        r"[\s_]|(?<=\w)[-.](?=[^\W\d])", "", unicodedata.normalize("NFKC", name)
    ).casefold()


def listing(texts: Iterable[str], most: int = 8) -> str:
    """The first few texts, quoted, for a message."""
    texts = list(texts)
    shown = ", ".join(repr(text if len(text) <= 40 else text[:37] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """``1 row``, ``2 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
