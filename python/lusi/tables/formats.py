"""Opening a file of any format, which its first bytes tell, and dropping rows that are not data."""

import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lusi import _core
from lusi.tables.arff import is_arff, open_arff
from lusi.tables.arrays import Mask, to_mask
from lusi.tables.delimited import open_delimited
from lusi.tables.header import SAMPLE_ROWS
from lusi.tables.libsvm import is_libsvm, open_libsvm
from lusi.tables.source import Cells, Hints, ReadOptions, Source, TableError, counted, tidy

MAX_LINE_CHARACTERS = 1 << 26

_COLUMNS_BESIDE_FEATURES = 3
_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_OTHER_ARCHIVES = {
    b"BZh": "bzip2",
    b"\xfd7zX": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"7z\xbc\xaf": "7z",
}
_MARKUP = re.compile(r'\s*(\[?\s*\{\s*"|[\[{]\s*$|<(\?xml|!doctype|html|table)\b)', re.IGNORECASE)
_LONE_LABEL = re.compile(r"[-+]?[\d.]+ *\n")  # LIBSVM's row of zeros
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)


@contextmanager
def open_table(
    path: str | os.PathLike[str], options: ReadOptions, hints: Hints
) -> Iterator[Source]:
    """Open a file, or standard input for ``-``. Errors inside the block get the file's name."""
    name = "standard input" if path == "-" else os.fspath(path)
    start = b""
    with ExitStack() as stack:
        raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        file = cast(io.BufferedReader, raw)
        try:
            if file.peek(2).startswith(_GZIP):
                file = cast(io.BufferedReader, stack.enter_context(gzip.GzipFile(fileobj=raw)))
            start = file.peek(4)[:4]
            for magic, archive in _OTHER_ARCHIVES.items():
                if start.startswith(magic):
                    raise TableError(f"the file is packed with {archive}; unpack it, or use gzip")
            if start == _PARQUET or start in _WORKBOOKS:
                binary = raw if file is raw and raw.seekable() else _copy(file, stack)
                source = _open_binary(binary, start, options, hints)
            else:
                source = _open_text(_decode(file, options.encoding, stack), options, hints)
                if not source.sparse:
                    source.blocks = _with_progress(source.blocks, raw)
            if len(source.names) > _core.MAX_COLUMNS + _COLUMNS_BESIDE_FEATURES:
                raise TableError(
                    f"there are {len(source.names):,} columns; the limit is {_core.MAX_COLUMNS:,}"
                )
            if raw.seekable() and pa.cpu_count() > 1:  # a pipe could stall the other thread
                source.blocks = _read_ahead(
                    source.blocks, stack.enter_context(ThreadPoolExecutor(1))
                )
            is_typed = start == _PARQUET or source.sparse  # a program wrote it: every row is data
            yield source if is_typed else replace(source, blocks=_data_rows(source))
        except UnicodeError:
            guess = "utf-16" if start.startswith(_UTF16) else "cp1252"
            raise TableError(
                f"{name} is not {options.encoding} text; name its encoding: --encoding {guess}"
            ) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise TableError(f"{name}: the gzip file is damaged: {error}") from None
        except TableError as error:
            raise TableError(f"{name}: {error}") from None


def _copy(stream: BinaryIO, stack: ExitStack) -> BinaryIO:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _open_binary(file: BinaryIO, start: bytes, options: ReadOptions, hints: Hints) -> Source:
    # Each of these libraries is loaded only for its own format.
    if start == _PARQUET:
        from lusi.tables.parquet import open_parquet

        return open_parquet(file)
    from lusi.tables.workbook import open_workbook

    return open_workbook(file, options, hints)


class _Text(io.TextIOWrapper):
    def readline(self, size: int = MAX_LINE_CHARACTERS, /) -> str:  # type: ignore[override]
        line = super().readline(size)
        if len(line) == MAX_LINE_CHARACTERS:
            raise TableError(f"a line is longer than the limit of {len(line):,} characters")
        return line


def _decode(file: BinaryIO, encoding: str, stack: ExitStack) -> TextIO:
    try:
        text = _Text(file, encoding)
    except LookupError:
        raise TableError(f"--encoding {encoding} is not a known encoding") from None
    stack.callback(text.detach)  # standard input stays open
    return text


def _open_text(text: TextIO, options: ReadOptions, hints: Hints) -> Source:
    head = [text.readline().removeprefix("\ufeff")]
    while head[-1] and (head[-1].isspace() or head[-1].startswith(("%", "# "))):
        head.append(text.readline())
    if 4 * head[-1].count("\0") > len(head[-1]):
        raise TableError("the file is not text, or it needs --encoding utf-16-le")
    if _MARKUP.match(head[-1]):
        raise TableError("the file is JSON, XML or HTML; save the table as CSV or Parquet")
    if is_arff(head[-1]):
        return open_arff(head, text)
    while len(head) < SAMPLE_ROWS and _LONE_LABEL.fullmatch(head[-1]):
        head.append(text.readline())
    if options.separator is None and is_libsvm(head[-1]):
        return open_libsvm(chain(head, text))
    return open_delimited(head, text, options, hints)


def _with_progress(blocks: Iterator[Cells], file: BinaryIO) -> Iterator[Cells]:
    size = os.fstat(file.fileno()).st_size if file.seekable() else 0
    for cells in blocks:
        yield cells._replace(done=file.tell() / size if size else 0.0)


def _read_ahead(blocks: Iterator[Cells], reader: ThreadPoolExecutor) -> Iterator[Cells]:
    """Parse each block while the one before it is in use."""
    cells = next(blocks, None)
    while cells is not None:
        following = reader.submit(next, blocks, None)
        yield cells
        cells = following.result()


def _data_rows(source: Source) -> Iterator[Cells]:
    """The blocks without repeats of the header, and without totals and empty rows at the end."""
    headers = 0
    waiting: list[Cells] = []  # empty rows, which are data if a filled one follows
    following = next(source.blocks, None)
    while (cells := following) is not None:
        following = next(source.blocks, None)
        is_header = _repeated_headers(cells, source)
        headers += int(is_header.sum())
        cells = cells.where(~is_header)
        filled = np.flatnonzero(~_empty_rows(cells))
        if not following and len(filled) > 2 and _is_total(cells, int(filled[-1])):
            source.notes.append(f"skipped the totals on {source.place} {cells.lines[filled[-1]]}")
            cells, filled = cells.slice(0, filled[-2] + 1), filled[:-1]
        end = filled[-1] + 1 if len(filled) else 0
        if end:
            yield from waiting
            yield cells.slice(0, end)
            waiting = []
        if end < len(cells.lines):
            waiting.append(cells.slice(end, len(cells.lines)))
    if waiting:
        empty = sum(len(cells.lines) for cells in waiting)
        source.notes.append(f"skipped {counted(empty, 'empty row')} below the table")
    if headers:
        source.notes.append(f"skipped {counted(headers, 'repeat')} of the header")


def _empty_rows(cells: Cells) -> Mask:
    empty = np.ones(len(cells.lines), dtype=bool)
    for column in cells.columns:
        empty &= ~to_mask(pc.match_substring_regex(column, r"[^\s\x00\x1a]"))
        if not empty.any():
            break
    return empty


def _repeated_headers(cells: Cells, source: Source) -> Mask:
    repeated = np.full(len(cells.lines), source.has_header and len(source.names) > 1)
    for column, name in zip(cells.columns, source.names, strict=True):
        if not repeated.any():
            break
        if name:
            repeated &= to_mask(pc.starts_with(column, name))
    for i in np.flatnonzero(repeated):
        repeated[i] = _row(cells, int(i)) == source.names
    return repeated


def _row(cells: Cells, i: int) -> list[str]:
    return [tidy(column[i].as_py() or "") for column in cells.columns]


def _is_total(cells: Cells, i: int) -> bool:
    start = _row(Cells(cells.columns[:3], cells.lines), i)
    j = next((j for j, cell in enumerate(start) if _TOTAL.fullmatch(cell)), None)
    if j is None:
        return False
    row, above = _row(cells, i), cells.columns[j][:i]
    numbers = [cell for cell in row[:j] + row[j + 1 :] if cell]
    if not numbers or any(re.search(r"[^\W\deE]", cell) for cell in numbers):
        return False
    # "Total" may be a category like any other.
    is_new = not to_mask(pc.match_substring(above, row[j], ignore_case=True)).any()
    return is_new and ("" in row or 2 * len(above.unique()) > i)
