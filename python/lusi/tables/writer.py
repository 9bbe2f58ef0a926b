"""Writing a table a block at a time: CSV or TSV, gzipped or not, or Parquet, as the name says."""

import gzip
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lusi._output import atomic_write
from lusi.tables.arrays import as_text, from_texts, is_text, to_mask
from lusi.tables.source import TableError

WriteBlock = Callable[[Sequence[pa.Array]], None]

# A spreadsheet runs a cell that starts so, unless it is a number or a lone sign.
_FORMULA = r"(?s)^\s*(=|[-+@].)"
_NUMBER = r"^\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*$"
_CELLS_AT_ONCE = 1 << 20


def check_format(path: str | os.PathLike[str] | None) -> None:
    """Refuse a name that promises a format which is not written."""
    suffix = Path(path or "").suffix.lower()
    if suffix in {".xlsx", ".xls", ".ods", ".json", ".arff", ".zip"}:
        raise TableError(f"cannot write {suffix}; name a .csv, .tsv, .csv.gz or .parquet file")


@contextmanager
def write_table(path: str | os.PathLike[str] | None, names: Sequence[str]) -> Iterator[WriteBlock]:
    """Yield a function that appends rows. The file appears when the block ends well.

    Without a path, CSV goes to standard output.
    """
    check_format(path)
    name = os.fspath(path or "").lower()
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(path)) if path else sys.stdout.buffer
        if name.endswith((".parquet", ".pq")):
            yield _parquet_writer(file, names, stack)
            return
        if name.endswith(".gz"):
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)))
        yield _text_writer(file, names, "\t" if name.removesuffix(".gz").endswith(".tsv") else ",")
        file.flush()


def _parquet_writer(file: BinaryIO, names: Sequence[str], stack: ExitStack) -> WriteBlock:
    import pyarrow.parquet  # only for this format

    writer = None

    def write(columns: Sequence[pa.Array]) -> None:
        nonlocal writer
        batch = pa.RecordBatch.from_arrays(list(columns), names=list(names))
        if writer is None:
            texts = [field.name for field in batch.schema if not pa.types.is_floating(field.type)]
            writer = stack.enter_context(
                pyarrow.parquet.ParquetWriter(file, batch.schema, use_dictionary=texts)
            )
        writer.write_batch(batch)

    return write


def _text_writer(file: BinaryIO, names: Sequence[str], separator: str) -> WriteBlock:
    between, end, nothing = from_texts([separator, "\n", ""])
    header: Sequence[str] = names

    def write_rows(columns: Sequence[pa.Array]) -> None:
        cells = [_cell_text(column) for column in columns]
        cells[-1] = pc.binary_join_element_wise(cells[-1], end, nothing, null_handling="replace")
        lines = pc.binary_join_element_wise(*cells, between, null_handling="replace")
        _, offsets, data = lines.buffers()
        file.write(data[: np.frombuffer(offsets, np.int32)[len(lines)]])

    def write(columns: Sequence[pa.Array]) -> None:
        nonlocal header
        if header:  # not before there is a row, so that an error leaves no half of a table
            write_rows([from_texts([name]) for name in header])
            header = ()
        step = max(_CELLS_AT_ONCE // len(columns), 1)
        for start in range(0, len(columns[0]), step):
            write_rows([column.slice(start, step) for column in columns])

    return write


def _cell_text(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cell_text(column.dictionary).take(column.indices)
    if not is_text(column):
        return as_text(column)
    formulas = pc.and_not(
        pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _NUMBER)
    )
    if to_mask(formulas).any():
        column = pc.if_else(formulas, pc.utf8_replace_slice(column, 0, 0, "'"), column)
    # Any separator that a spreadsheet might be set to, not only this file's.
    special = pc.match_substring_regex(column, '[",;\t\r\n]')
    if to_mask(special).any():
        quoted = pc.replace_substring_regex(
            pc.replace_substring(column, '"', '""'), r"(?s)^(.+)$", r'"\1"'
        )
        column = pc.if_else(special, quoted, column)
    return column
