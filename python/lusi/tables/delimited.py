"""Text with one row a line: CSV, TSV and columns set apart by spaces.

Arrow's parser takes every block in which each row has the right length. Python's takes the others,
since it can say on which line a row starts and what is wrong with it.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lusi.tables.arrays import to_floats, to_mask
from lusi.tables.header import SAMPLE_ROWS, find_layout, usual_width
from lusi.tables.source import Cells, Hints, ReadOptions, Source, TableError, counted

BLOCK_CHARACTERS = 8 << 20
_SAMPLE_CHARACTERS = 1 << 19
_LINES_IN_A_CELL = 1000
_SPACES = " "

csv.field_size_limit(2**31 - 1)  # the default refuses a long text in one cell


@dataclass(frozen=True)
class Dialect:
    """How cells are set apart."""

    separator: str
    quote: str = '"'
    escape: str | None = None
    comments: tuple[str, ...] = ("#", "```")

    def rows(
        self, lines: Sequence[str], first: int, *, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Each row's cells, with the number of the line on which it starts."""
        if self.separator == _SPACES:
            lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        start = 0
        try:
            for row in reader:
                if not strict and reader.line_num > start + 1 and reader.line_num <= len(lines):
                    # A quote left open swallows the rows after it.
                    list(self.rows(lines[start : reader.line_num], first + start, strict=True))
                yield first + start, row
                start = reader.line_num
        except csv.Error:
            raise TableError(
                f"line {first + start}: a quote ({self.quote}) opens a cell and is not closed"
            ) from None


def open_delimited(head: list[str], text: TextIO, options: ReadOptions, hints: Hints) -> Source:
    """Read a table whose first lines, ``head``, have been taken from ``text`` already."""
    size = sum(map(len, head))
    while len(head) < SAMPLE_ROWS + options.skip and (
        size < _SAMPLE_CHARACTERS or len(head) < 8 + options.skip
    ):
        if not (line := text.readline()):
            break
        head.append(line)
        size += len(line)
    skip, separator = options.skip, options.separator
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', "".join(head[skip : skip + 1]).rstrip("\n")):
        skip, separator = skip + 1, separator or declared[1]
    dialect = _find_dialect(head[skip:], separator)
    head += _rest_of_cell("".join(head), text, dialect)

    numbered = list(dialect.rows(head[skip:], skip + 1))
    layout = find_layout([row for _, row in numbered], options.header, hints)
    first = numbered[layout.start][0] if layout.start < len(numbered) else len(head) + 1
    blocks = read_blocks("".join(head[first - 1 :]), text, first, dialect, layout.names)
    return Source(
        layout.names, blocks, layout.notes, likely_decimal="." if dialect.separator == "," else None
    )


def read_blocks(
    start: str, text: TextIO, first: int, dialect: Dialect, names: Sequence[str]
) -> Iterator[Cells]:
    """The rows of ``start`` and then of ``text``; ``first`` is the number of their first line."""
    size = BLOCK_CHARACTERS * min(1 + len(names) // 4000, 16)  # a wide table needs rows too
    while block := start + text.read(size) + text.readline():
        block += "".join(_rest_of_cell(block, text, dialect))
        if not block.endswith("\n"):
            block += "\n"
        lines = block.count("\n")
        columns = _parse_regular(block, dialect, len(names))
        cells = columns and _numbered(columns, block, first, lines, dialect)
        yield cells or _parse_irregular(block, first, dialect, names)
        start, first = "", first + lines


def _is_blank(line: str, dialect: Dialect) -> bool:
    """A line of bare separators is not: it is a row in which every cell is missing."""
    has_cells = dialect.separator != _SPACES and dialect.separator in line
    return not has_cells and not line.strip(" \t\n\0\x1a")


def _numbered(
    columns: list[pa.Array], block: str, first: int, lines: int, dialect: Dialect
) -> Cells | None:
    """Arrow's rows with their lines, less the blank ones. None if the lines do not add up."""
    spans = np.ones(len(columns[0]), dtype=np.int64)
    may_have_blanks = len(columns) > 1 and all(column.null_count for column in columns)
    if len(spans) == lines and not may_have_blanks:
        return Cells(columns, np.arange(first, first + lines))
    for column in columns if len(spans) < lines else ():
        spans += np.nan_to_num(to_floats(pc.count_substring(column, "\n"))).astype(np.int64)
    if spans.sum() != lines:
        return None
    starts = np.cumsum(spans) - spans
    texts = _lines(block)
    for i in np.flatnonzero(spans > 1):  # Arrow lets a quote that is left open swallow rows
        list(dialect.rows(texts[starts[i] : starts[i] + spans[i]], first + starts[i], strict=True))
    keep = np.ones(len(spans), dtype=bool)
    if may_have_blanks:
        suspects = np.flatnonzero(to_mask(columns[0].is_null()))
        keep[suspects] = [not _is_blank(texts[i], dialect) for i in starts[suspects]]
    return Cells(columns, first + starts).where(keep)


def _lines(block: str) -> list[str]:
    return [line + "\n" for line in block.split("\n")[:-1]]


def _rest_of_cell(block: str, text: TextIO, dialect: Dialect) -> list[str]:
    """The lines that complete a quoted cell in which ``block`` ends."""
    quotes = block.count(dialect.quote) if dialect.quote in block else 0
    lines: list[str] = []
    while quotes % 2 and len(lines) < _LINES_IN_A_CELL and (line := text.readline()):
        lines.append(line)
        quotes += line.count(dialect.quote)
    return lines


def _find_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    lines = [line for line in lines if line.strip() and not line.startswith("```")]
    sample = "".join(lines)

    def quoted_cells(quote: str) -> int:
        if quote not in sample:
            return 0
        return len(
            re.findall(rf"(?m)(?:^|[,;\t|]) *{quote}[^{quote}\n]*{quote} *(?=[,;\t|]|$)", sample)
        )

    plain = Dialect(separator or ",", max("\"'", key=quoted_cells))
    if separator or not lines:
        return plain

    def fit(candidate: str) -> tuple[float, int]:
        """The share of rows that have the usual number of cells, and that number."""
        if candidate != _SPACES and candidate not in sample:
            return 0.0, 1
        # Line by line, so that a quote that means nothing under this separator does no harm.
        rows = [
            row for line in lines for _, row in replace(plain, separator=candidate).rows([line], 1)
        ]
        width = usual_width(rows)
        split = sum(len(row) > 1 for row in rows)
        return (
            (sum(len(row) == width for row in rows) + split) / (2 * len(rows)) if width > 1 else 0.0
        ), width

    # In a tie the comma loses, since it also occurs inside numbers.
    fits = {candidate: fit(candidate) for candidate in "\t;|,"}
    best = max(fits, key=lambda candidate: fits[candidate][0])
    share, width = fits[best]
    padded = best == "\t" and re.search(r"\d  +[-\d]", sample)
    if share < 0.5 or (best == "\t" and share < 1) or padded:
        spaced_share, spaced_width = fit(_SPACES)
        doubled_tabs = spaced_width == width and spaced_share > share
        if spaced_share > 0.9 and (share < 0.5 or doubled_tabs or padded):
            best = _SPACES
        elif share == 0:
            best = ","
    return replace(plain, separator=best)


def _parse_regular(block: str, dialect: Dialect, width: int) -> list[pa.Array] | None:
    separator = dialect.separator
    has_quotes = dialect.quote in block
    if has_quotes and (separator == _SPACES or f"{separator} {dialect.quote}" in block):
        return None
    if separator == _SPACES:
        separator = "\t"
        block = "".join("\t".join(line.split()) + "\n" for line in block.split("\n")[:-1])
    if "%" in dialect.comments and "%" in block:
        return None
    keys = [str(j) for j in range(width)]
    data = block.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            # Each piece costs a fixed time for each column, so a wide table is parsed in few.
            pyarrow.csv.ReadOptions(
                column_names=keys, block_size=min(max(1 << 20, 2000 * width), 1 << 30)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.combine_chunks().to_batches()[0].columns) if table.num_rows else None


def _parse_irregular(block: str, first: int, dialect: Dialect, names: Sequence[str]) -> Cells:
    width = len(names)
    named = max((j + 1 for j, name in enumerate(names) if name), default=width)
    texts = _lines(block)
    rows, lines = [], []
    for line, row in dialect.rows(texts, first):
        is_comment = texts[line - first].lstrip().startswith(dialect.comments)
        if is_comment and (len(row) != width or "%" in dialect.comments):
            continue
        if len(row) != width:
            if width > 1 and _is_blank(texts[line - first], dialect):
                continue
            if any(map(str.strip, row[width:] if len(row) >= named else row)):
                separator = "spaces" if dialect.separator == _SPACES else repr(dialect.separator)
                raise TableError(
                    f"line {line} has {counted(len(row), 'cell')} where the table has {width}, "
                    f"when split at {separator}: {texts[line - first].strip()[:60]!r}. "
                    "Mend the line, or give --separator or --skip"
                )
            row[:] = (row + [""] * width)[:width]
        rows.append(row)
        lines.append(line)
    return Cells.from_rows(rows, lines, width)
