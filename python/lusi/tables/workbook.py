"""Spreadsheets: xlsx, xls and ods."""

from typing import BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from lusi.tables.header import SAMPLE_ROWS, find_layout
from lusi.tables.source import (
    Cells,
    Hints,
    ReadOptions,
    Source,
    TableError,
    counted,
    listing,
    name_key,
)


def open_workbook(file: BinaryIO, options: ReadOptions, hints: Hints) -> Source:
    """Read the sheet that holds the table."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        name = _choose_sheet(book, options.sheet, hints)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        raise TableError(
            f"not a workbook that can be read ({error}); unpack a zip archive first"
        ) from None
    above = sheet.start[0] if sheet.start else 0
    skip = max(options.skip - above, 0)
    rows = [list(map(_text, row)) for row in sheet.to_python()[skip:]]
    layout = find_layout(rows[:SAMPLE_ROWS], options.header, hints)
    first = above + skip + 1
    filled = [i for i in range(layout.start, len(rows)) if any(map(str.strip, rows[i]))]
    cells = Cells.from_rows(
        [rows[i] for i in filled], [first + i for i in filled], len(layout.names)
    )
    notes = [f"read the sheet {name!r}"] if len(book.sheet_names) > 1 and not options.sheet else []
    if filled and (empty := filled[-1] + 1 - layout.start - len(filled)):
        notes.append(f"skipped {counted(empty, 'empty row')} inside the table")
    return Source(layout.names, iter([cells]), notes + layout.notes, place="row")


def _text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, hints: Hints) -> str:
    names = book.sheet_names
    if wanted is not None:
        if wanted.isdecimal() and wanted not in names and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        candidates = [name for name in names if name_key(name) == name_key(wanted)]
        if not candidates:
            raise TableError(f"there is no sheet {wanted!r}; the sheets are {listing(names)}")
        return wanted if wanted in names else candidates[0]
    if len(names) == 1:
        return names[0]
    expected = set(map(name_key, hints.names))
    hits, sizes = {}, {}
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = sheet.to_python(nrows=20)
        hits[name] = max(
            (len(expected & {name_key(_text(c)) for c in row}) for row in top), default=0
        )
        sizes[name] = sheet.height * sheet.width
    candidates = [name for name in names if hits[name] == max(hits.values())]
    if not expected or max(hits.values()) < 2:
        # Notes, and a codebook that names the target, are much smaller than the data.
        largest = max(sizes[name] for name in candidates)
        candidates = [name for name in candidates if 10 * sizes[name] >= largest]
    if len(candidates) > 1:
        raise TableError(
            f"the sheets {listing(candidates)} could each be the table; add --sheet NAME"
        )
    return candidates[0]
