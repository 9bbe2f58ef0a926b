"""Reading a table for a fitted model: its columns by name, with the types that it stored."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from lusi._data import Column, Table
from lusi.tables.arrays import Floats
from lusi.tables.categories import Spellings
from lusi.tables.columns import ColumnReader, Field, Kind, column_names
from lusi.tables.formats import open_table
from lusi.tables.schema import Schema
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

_NEW_LEVEL = "(new)"
_LEVELS_AS_HINTS = 50
_ROWS_TO_MISS_A_COLUMN = 10
_NEW_LEVELS_NAMED = 1000


class ModelInput:
    """An open file whose columns have been matched to a model's."""

    def __init__(
        self, source: Source, options: ReadOptions, columns: Sequence[Column], schema: Schema
    ) -> None:
        self._source = source
        self._options = options
        self._columns = tuple(columns)
        self.schema = schema
        self._new_levels: dict[str, dict[str, None]] = defaultdict(dict)
        self.new_category_cells: Counter[str] = Counter()
        self._unfilled = np.array([column.levels != () for column in columns])
        self._rows_read = 0
        self.blocks = source.blocks
        self.reader = ColumnReader(source, options, schema.decimal_comma)
        self.names = self._name_columns()
        needed = [column.name for column in columns if column.levels != ()]
        positions = _match(needed, self.names, schema.file_columns)
        absent = [name for name in needed if name not in positions]
        if absent and not (source.sparse and schema.sparse):
            hint = "" if source.has_header else ". If the file has no header, add --no-header"
            raise TableError(
                f"the model needs {counted(len(absent), 'column')} that the file lacks: "
                f"{listing(absent)}. The file has {listing(self.names)}{hint}"
            )
        given = Counter(source.names)
        for j in positions.values():
            if (
                source.names[j]
                and given[source.names[j]] > 1
                and self.names == column_names(source) != schema.file_columns
            ):
                raise TableError(f"two columns are named {source.names[j]!r}")
        self._fields = {
            j: self._field(column, positions[column.name])
            for j, column in enumerate(columns)
            if column.name in positions
        }

    def table(self, cells: Cells) -> Table:
        """The model's columns of one block."""
        numeric = [field for field in self._fields.values() if field.kind is Kind.NUMBER]
        self.reader.numbers.survey([cells.columns[field.position] for field in numeric])
        self.reader.parse_together(numeric, cells)
        values = np.full(
            (len(self._columns), len(cells.lines)), 0.0 if self._source.sparse else np.nan
        )
        columns = list(self._columns)
        for j, field in self._fields.items():
            known = columns[j].levels
            if known is None:
                values[j] = self.reader.read(field, cells)
                continue
            spellings = Spellings(
                self._options
            )  # afresh, so that memory does not grow with the file
            codes = spellings.encode(cells.columns[field.position])
            levels = spellings.levels_among(known, self.schema.case_sensitive)
            values[j] = levels.recode(codes)
            if new := levels.names[len(known) :]:
                columns[j] = Column(field.name, levels.names)
                self.new_category_cells[field.name] += int((values[j] >= len(known)).sum())
                if len(self._new_levels[field.name]) < _NEW_LEVELS_NAMED:
                    self._new_levels[field.name].update(dict.fromkeys(new))
        self._rows_read += len(cells.lines)
        self._unfilled &= np.isnan(values).all(axis=1)
        return Table(tuple(columns), np.ascontiguousarray(values.T))

    def pool_new_levels(self, table: Table) -> Floats:
        """A block's values in terms of ``pooled_columns``, which are the same for all blocks."""
        last = [np.inf if levels is None else len(levels) for _, levels in self._columns]
        return np.minimum(table.values, last) if self.new_category_cells else table.values

    def pooled_columns(self) -> list[Column]:
        """The model's columns, with one level for all the categories that it has not seen."""
        return [
            Column(
                name,
                (*levels, _NEW_LEVEL) if levels and name in self.new_category_cells else levels,
            )
            for name, levels in self._columns
        ]

    def whole(self) -> Table:
        """All rows as one table."""
        parts = [self.pool_new_levels(self.table(cells)) for cells in self.blocks]
        if not parts:
            raise TableError("the table has no rows")
        return Table(self.pooled_columns(), np.concatenate(parts))

    def positions(self) -> set[int]:
        """Where the model's columns are in the file."""
        return {field.position for field in self._fields.values()}

    def find(self, name: str | None) -> str | None:
        """What this file calls a column of the training file, if it has it."""
        positions = _match([name], self.names, self.schema.file_columns) if name else {}
        return next((self.names[j] for j in positions.values()), None)

    def notes(self) -> list[str]:
        """What the user should know of the blocks read so far."""
        new = [
            f"column {name!r} has {counted(count, 'cell')} with categories "
            f"that the model has not seen: {listing(self._new_levels[name], 3)}"
            for name, count in self.new_category_cells.items()
        ]
        if self._rows_read >= _ROWS_TO_MISS_A_COLUMN and self._unfilled.any():
            unfilled = (self._columns[j].name for j in np.flatnonzero(self._unfilled))
            new.append(f"no row has a value in {listing(unfilled)}, which the model uses")
        return [*self._source.notes, *self.reader.notes(), *new]

    def _field(self, column: Column, position: int) -> Field:
        name, schema = column.name, self.schema
        if column.levels is not None:
            return Field(name, position, Kind.CATEGORY)
        kind = Kind.DATE if name in schema.dates else Kind.NUMBER
        unit, order = schema.units.get(name, ""), schema.dates.get(name)
        return Field(name, position, kind, unit, order, may_be_date=not schema.file_columns)

    def _name_columns(self) -> list[str]:
        """Where either file has no header, the columns go by position."""
        source, schema = self._source, self.schema
        names = column_names(source)
        features = [column.name for column in self._columns]
        from_array = not schema.file_columns and features == [f"x{j}" for j in range(len(features))]
        model_has_names = schema.has_header and not from_array
        if source.sparse or (source.has_header and set(features) <= set(names)):
            return names
        if model_has_names and self._options.header is not False:
            return names
        unlabelled = [name for name in schema.file_columns if name != schema.target]
        for layout in (schema.file_columns, unlabelled, features):
            if len(layout) == len(names):
                return layout
        widths = sorted({len(features), len(unlabelled), len(schema.file_columns)} - {0})
        raise TableError(
            f"without a header the columns go by position, so there must be "
            f"{' or '.join(map(str, widths))}, not {len(names)}"
        )


@contextmanager
def open_for_model(
    path: str | os.PathLike[str],
    options: ReadOptions,
    columns: Sequence[Column],
    schema: Schema,
) -> Iterator[ModelInput]:
    """Open a file, or standard input for ``-``, to be read as the training file was."""
    options = replace(
        options,
        missing=[*schema.missing, *options.missing],
        not_missing=[*schema.not_missing, *options.not_missing],
    )
    levels = {level for column in columns for level in (column.levels or ())[:_LEVELS_AS_HINTS]}
    names = [column.name for column in columns]
    with open_table(path, options, Hints(names, levels)) as source:
        yield ModelInput(source, options, columns, schema)


def _match(wanted: Sequence[str], names: Sequence[str], others: Sequence[str]) -> dict[str, int]:
    """Exact names first; then another case or spacing, among names that meant nothing else."""
    exact = {name: j for j, name in enumerate(names)}
    positions = {name: exact[name] for name in wanted if name in exact}
    if len(positions) < len(wanted):
        alike = defaultdict(list)
        for name in exact.keys() - {*wanted, *others}:
            alike[name_key(name)].append(exact[name])
        for name in wanted:
            if name not in positions and len(alike[name_key(name)]) == 1:
                positions[name] = alike.pop(name_key(name))[0]
    return positions
