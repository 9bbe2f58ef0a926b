"""Weka's ARFF and KEEL's dialect of it: declarations, then comma-separated rows."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TextIO

from lusi.tables.delimited import Dialect, read_blocks
from lusi.tables.source import BLOCK_CELLS, Cells, Source, TableError, check_sparse_size, tidy

_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,{}]+"""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_TEXT})\s*(.*)", re.IGNORECASE)
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_TEXT})")


def is_arff(line: str) -> bool:
    """Whether the first line that is not a comment opens an ARFF file."""
    return line.lstrip().lower().startswith(("@relation", "@attribute"))


def open_arff(head: list[str], text: TextIO) -> Source:
    """Read a table whose first lines, ``head``, have been taken from ``text`` already."""
    names: list[str] = []
    nominal: dict[int, str] = {}  # the first value, which sparse rows leave out
    declarations = ""
    in_data = False
    for number, line in enumerate(chain(head, iter(text.readline, "")), 1):
        content = line.strip()
        if not content or content.startswith("%"):
            continue
        if in_data:
            break
        if attribute := _ATTRIBUTE.fullmatch(content):
            if attribute[2].lower().startswith("relational"):
                raise TableError(f"line {number}: a relational attribute is not a column")
            if values := re.match(rf"{{\s*({_TEXT})", attribute[2]):
                nominal[len(names)] = _unquote(values[1])
            names.append(tidy(_unquote(attribute[1])))
            declarations += attribute[2]
        in_data = content.lower().startswith("@data") and bool(names)
    else:
        raise TableError("the ARFF file has no rows after @attribute and @data lines")

    if content.startswith("{"):
        defaults = [nominal.get(j, "0") for j in range(len(names))]
        lines = [line, *text]
        check_sparse_size(len(lines), len(names))
        blocks = _sparse_blocks(enumerate(lines, number), defaults)
    else:
        quote = max("'\"", key=(declarations + line).count)
        separator = "," if "," in line or len(names) == 1 else " "
        blocks = read_blocks(line, text, number, Dialect(separator, quote, "\\", ("%",)), names)
    return Source(names, blocks, categorical=frozenset(nominal), likely_decimal=".")


def _unquote(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text


def _sparse_blocks(numbered: Iterator[tuple[int, str]], defaults: list[str]) -> Iterator[Cells]:
    rows: list[list[str]] = []
    lines: list[int] = []
    for number, line in numbered:
        if not line.strip() or line.lstrip().startswith("%"):
            continue
        cells = {int(index): value for index, value in _SPARSE_CELL.findall(line)}
        if _SPARSE_CELL.sub("", line).strip("{}, \t\n") or max(cells, default=0) >= len(defaults):
            raise TableError(f"line {number} is not a sparse row of the declared attributes")
        rows.append(defaults.copy())
        lines.append(number)
        for index, value in cells.items():
            rows[-1][index] = _unquote(value)
        if len(rows) * len(defaults) >= BLOCK_CELLS:
            yield Cells.from_rows(rows, lines, len(defaults))
            rows, lines = [], []
    yield Cells.from_rows(rows, lines, len(defaults))
