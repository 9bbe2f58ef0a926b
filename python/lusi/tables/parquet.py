"""Parquet, a block of rows at a time."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from lusi.tables.source import BLOCK_CELLS, Cells, Source, TableError, tidy


def open_parquet(file: BinaryIO) -> Source:
    """Numbers and times keep their types; other cells become text."""
    try:
        reader = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"the Parquet file is damaged: {error}") from None
    schema, total = reader.schema_arrow, reader.metadata.num_rows

    def blocks() -> Iterator[Cells]:
        done = 0
        try:
            for batch in reader.iter_batches(max(BLOCK_CELLS // max(len(schema), 1), 256)):
                rows = np.arange(done + 1, done + 1 + len(batch))
                done += len(batch)
                yield Cells(list(map(_plain, batch.columns)), rows, done / max(total, 1))
        except (pa.ArrowException, OSError) as error:
            raise TableError(f"the Parquet file cannot be read after row {done}: {error}") from None

    categorical = frozenset(
        j for j, kind in enumerate(schema.types) if pa.types.is_dictionary(kind)
    )
    return Source(list(map(tidy, schema.names)), blocks(), place="row", categorical=categorical)


def _plain(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _plain(column.dictionary_decode())
    if pa.types.is_duration(kind):
        return column.cast(pa.int64())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_timestamp(kind):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return pa.nulls(len(column), pa.string())  # lists, records and images hold no one value
