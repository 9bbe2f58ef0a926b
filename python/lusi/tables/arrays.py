"""Between Python, NumPy and Arrow.

Arrow's own conversions import pandas wherever it is installed, which takes longer than a small fit.
These go through the buffers instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def from_texts(texts: Sequence[str]) -> pa.Array:
    """An Arrow array of these texts."""
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(pa.string())


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """An Arrow array of these numbers or truth values."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [None, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_floats(array: pa.Array) -> Floats:
    """The numbers of an Arrow array, with NaN for null. The result may be read-only."""
    if len(array) == 0:
        return np.empty(0)
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    values = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    return np.where(to_mask(array.is_null()), np.nan, values) if array.null_count else values


def to_mask(array: pa.Array) -> Mask:
    """Where an Arrow array of truth values is true; null counts as false."""
    mask = np.ones(len(array), dtype=bool)
    for buffer in array.buffers():  # which cells are valid, then their values
        if buffer is not None:
            bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
            mask &= bits[array.offset : array.offset + len(array)].view(bool)
    return mask


def is_text(array: pa.Array) -> bool:
    """Whether the cells are text, rather than numbers or times that a typed format stored."""
    return bool(array.type == pa.string())


def as_text(array: pa.Array) -> pa.Array:
    """The cells as text."""
    return array if is_text(array) else array.cast(pa.string())
