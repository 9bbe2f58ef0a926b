"""What each column holds, and the values of its cells."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lusi.tables.arrays import Floats, as_text, from_numpy, is_text
from lusi.tables.categories import Spellings
from lusi.tables.dates import DateReader
from lusi.tables.numbers import NumberReader, Parsed
from lusi.tables.source import Cells, ReadOptions, Source, TableError, counted, listing, name_key

_FEW = 12  # no more distinct values than this may well be codes
_SHORT_COLUMN = 2000
_COLUMNS_AT_ONCE = 100
_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")
_SERIAL_WORD = re.compile(
    r"#|index|case|obs|record|sample|serial|subject|patient|(.*[\W_])?(no|nr|number|code|key)\.?",
    re.IGNORECASE,
)
_ROW_NAME = re.compile(r"|id|idx|row(id|num|number|name|names)?|unnamed:0|indexlevel\d+")


class Kind(StrEnum):
    """What a column is to the model."""

    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"


@dataclass
class Field:
    """One column of a file, and what has been learned of it."""

    name: str
    position: int
    kind: Kind | None = None  # unknown until a block has a value in it
    unit: str = ""
    date_order: str | None = None
    may_be_date: bool = False  # a model fitted in Python does not say which numbers were dates
    left_out: str = ""  # why
    spellings: Spellings | None = field(default=None, repr=False)
    dates: DateReader | None = field(default=None, repr=False)


def column_names(source: Source) -> list[str]:
    """A different name for each column."""
    names: dict[str, None] = {}
    given = set(source.names)
    for j, name in enumerate(source.names, 1):
        unique = name or f"column{j}"
        while unique in names or (unique != name and unique in given):
            unique += f"_{j}"
        names[unique] = None
    return list(names)


def find_column(wanted: str, names: Sequence[str], option: str) -> int:
    """The position of the column that an option gives by name or by position from 1."""
    if wanted in names:
        return names.index(wanted)
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    alike = [j for j, name in enumerate(names) if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    raise TableError(
        f"{option} {shlex.quote(wanted)} is not one of the {counted(len(names), 'column')}: "
        f"{listing(names, 20)}. Give a name, or a position from 1"
    )


def find_columns(wanted: Sequence[str], names: Sequence[str], option: str) -> list[int]:
    """The same for a repeated option, each of which may be several columns between commas."""
    parts = [part for text in wanted for part in ([text] if text in names else text.split(","))]
    return list(dict.fromkeys(find_column(part.strip(), names, option) for part in parts))


class ColumnReader:
    """Turns the cells of one file into values."""

    def __init__(
        self, source: Source, options: ReadOptions, comma_in_training: bool = False
    ) -> None:
        self._source = source
        self._has_header = source.has_header
        self._options = options
        self._remarks: dict[str, dict[str, None]] = defaultdict(dict)
        self._plain: dict[int, Floats] = {}  # by position
        self.place = source.place
        self.sorted_by_class = False  # the current block
        self.numbers = NumberReader(options, source.likely_decimal, comma_in_training)

    def notes(self) -> list[str]:
        """The choices made in reading, each with its columns."""
        return [f"{remark} in {listing(names, 5)}" for remark, names in self._remarks.items()]

    def parse_together(self, columns: Sequence[Field], cells: Cells) -> None:
        """Have a block's plain numbers ready. In a wide table, a call for each short column would
        cost more than its cells."""
        positions = [column.position for column in columns if column.kind in (None, Kind.NUMBER)]
        self._plain = {}
        rows = len(cells.lines)
        texts = [j for j in positions if is_text(cells.columns[j])] if rows <= _SHORT_COLUMN else []
        for start in range(0, len(texts), _COLUMNS_AT_ONCE):
            batch = texts[start : start + _COLUMNS_AT_ONCE]
            parsed = self.numbers.parse_plain(pa.concat_arrays([cells.columns[j] for j in batch]))
            if parsed and not parsed.stray.any():
                self._plain.update(zip(batch, parsed.values.reshape(-1, rows), strict=True))

    def read(self, column: Field, cells: Cells) -> Floats:
        """The values of a column of known kind; for categories, the codes of their spellings."""
        array = cells.columns[column.position]
        if column.kind is Kind.NUMBER and column.position in self._plain:
            return self._plain.pop(column.position)
        if column.kind is Kind.CATEGORY:
            if column.spellings is None:
                column.spellings = Spellings(self._options)
            return column.spellings.encode(array)
        if column.may_be_date and array.null_count < len(array):
            column.may_be_date = False
            if self.numbers.parse_plain(as_text(array[:_FEW])) is None and self._dates(
                column
            ).recognises(array):
                column.kind = Kind.DATE
        if column.kind is Kind.DATE:
            return self._accept(column, cells, self._dates(column).parse(array))
        if pa.types.is_timestamp(array.type):
            array = as_text(array)
        return self._accept(column, cells, self.numbers.parse(array, column.unit))

    def values(self, column: Field, cells: Cells, *, keep: bool) -> Floats:
        """The same for a column whose kind may still have to be decided."""
        return self.read(column, cells) if column.kind else self._infer(column, cells, keep=keep)

    def _infer(self, column: Field, cells: Cells, *, keep: bool) -> Floats:
        """Decide a column's kind, or why it is left out unless ``keep``, and return its values."""
        array = cells.columns[column.position]
        plain = self._plain.pop(column.position, None)
        if plain is not None and plain[0] % 1 > 0:  # neither codes nor dates nor identifiers
            column.kind = Kind.NUMBER
            return plain
        is_timestamp = pa.types.is_timestamp(array.type)
        parsed = None if is_timestamp else self.numbers.parse_plain(array)
        if parsed is None:
            if self._dates(column).recognises(array):
                column.kind = Kind.DATE
                return self.read(column, cells)
            column.unit = self.numbers.unit(array)
            parsed = self.numbers.parse(array, column.unit)
        elif _are_compact_dates(parsed.values):
            dates = self._dates(column).parse(array)
            if not dates.stray.any():
                column.kind = Kind.DATE
                return dates.values
        given = self._source.names[column.position]
        if parsed.stray.any():
            if not keep and self._is_text_identifier(given, array, parsed):
                column.left_out = "an identifier or free text"
                return parsed.values
            if self._are_categories(column, array, parsed):
                column.kind, column.unit = Kind.CATEGORY, ""
                return self.read(column, cells)
        values = self._accept(column, cells, parsed)
        if not np.isnan(values).all():
            column.kind = Kind.NUMBER
            if not keep and not self._source.sparse and _are_whole(values):
                return self._judge_whole_numbers(column, cells, values)
        return values

    def _dates(self, column: Field) -> DateReader:
        if column.dates is None:
            column.dates = DateReader(self.numbers, self._options.date_order, column.date_order)
        return column.dates

    def _accept(self, column: Field, cells: Cells, parsed: Parsed) -> Floats:
        if parsed.stray.any():
            rows = np.flatnonzero(parsed.stray)
            text = str(cells.columns[column.position][int(rows[0])].as_py()).strip()
            others = f" (nor are {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            raise StrayCellError(
                f"{self.place} {cells.lines[rows[0]]}, column {column.name!r}: "
                f"{listing([text])} is not a {column.kind or 'number'}{others}. "
                f"Mend the cell, or add --missing={shlex.quote(text[:80])}",
                column,
            )
        if parsed.doubt:
            raise TableError(f"column {column.name!r}: {parsed.doubt}")
        if parsed.remark:
            self._remarks[parsed.remark][column.name] = None
        return parsed.values

    def _names_rows(self, given: str, position: int) -> bool:
        if not self._has_header or (not given and position > 0):
            return False
        return bool(_ROW_NAME.fullmatch(name_key(given)))

    def _is_text_identifier(self, given: str, array: pa.Array, parsed: Parsed) -> bool:
        present = self.numbers.without_markers(as_text(array))[0].drop_null()
        distinct = pc.count_distinct(present).as_py()
        if self._has_header and _ID_WORD.search(given):
            return bool(
                (5 * distinct > len(present) and distinct > _FEW) or distinct == len(present)
            )
        return bool(
            len(present) >= 8
            and distinct > 0.9 * len(present)
            and parsed.stray.sum() > len(present) / 2
        )

    def _are_categories(self, column: Field, array: pa.Array, parsed: Parsed) -> bool:
        """Whether a column with text in it is categories, not numbers with stray cells."""
        numbers = parsed.values[~np.isnan(parsed.values)]
        if len(numbers) == 0:
            return True
        strays = int(parsed.stray.sum())
        texts = pc.count_distinct(array.filter(from_numpy(parsed.stray))).as_py()
        many = len(np.unique(numbers)) > _FEW
        if not is_text(array) or (strays <= 2 and len(numbers) > 2 * strays):
            return False
        if many and (texts <= 3 or 9 * strays <= len(numbers)):
            return False
        if many or len(numbers) >= strays:
            self._remarks["took the mix of numbers and text as categories"][column.name] = None
        return True

    def _judge_whole_numbers(self, column: Field, cells: Cells, values: Floats) -> Floats:
        given = self._source.names[column.position]
        rows = len(values)
        order_tells = column.position == 0 or self.sorted_by_class
        if self._names_rows(given, column.position):
            column.left_out = "an identifier"
        elif self._has_header and _ID_WORD.search(given):
            distinct = len(np.unique(values))
            if distinct == rows or (5 * distinct > rows and distinct > _FEW):
                column.left_out = "an identifier"
            else:
                self._remarks["took the codes as categories"][column.name] = None
                column.kind = Kind.CATEGORY
                return self.read(column, cells)
        elif _SERIAL_WORD.fullmatch(given) and len(np.unique(values)) > max(0.9 * rows, _FEW):
            column.left_out = "an identifier"
        elif rows >= 10 and len(cells.columns) > 2 and _count_rows(values, order_tells):
            column.left_out = "it numbers the rows"
        return values


class StrayCellError(TableError):
    """A cell that is not what its column holds."""

    def __init__(self, message: str, column: Field) -> None:
        super().__init__(message)
        self.column = column


def _are_whole(values: Floats) -> bool:
    return not values[0] % 1 > 0 and not (values % 1 > 0).any()


def _are_compact_dates(values: Floats) -> bool:
    """As 20240131."""
    return bool(19e6 < values[0] < 21e6) and not ((values < 19e6) | (values > 21e6)).any()


def _count_rows(values: Floats, order_tells: bool) -> bool:
    """Different numbers that leave few gaps, as no measurement would, or else that only rise or
    only fall, if ``order_tells``."""
    rows = len(values)
    if np.ptp(values) < (2 * rows if rows >= 30 else rows):
        return len(np.unique(values)) == rows
    steps = np.diff(values)
    return order_tells and rows >= 20 and bool((steps > 0).all() or (steps < 0).all())
