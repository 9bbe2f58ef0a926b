"""Reading a table to learn from."""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, Self

import numpy as np

from lusi import _core
from lusi._data import Column, Table
from lusi.tables.arrays import Floats, Integers
from lusi.tables.categories import Levels, are_fractions
from lusi.tables.columns import (
    ColumnReader,
    Field,
    Kind,
    StrayCellError,
    column_names,
    find_columns,
)
from lusi.tables.formats import open_table
from lusi.tables.outcomes import Outcomes
from lusi.tables.schema import Schema
from lusi.tables.source import Cells, Hints, ReadOptions, Source, TableError, counted, listing

_BYTES_KEPT_IN_MEMORY = 256 << 20
_SPELLINGS_OF_A_CLASS = 4
_MOST_FRACTIONS_AS_CLASSES = 10
_MANY_CLASSES = 20


@dataclass(frozen=True)
class Roles:
    """What the user says the columns are for. Each is a name, or a position from 1."""

    target: str | None = None
    labelled: bool = True  # if not, there are only features, and every target is 0
    regression: bool = False
    weights: str | None = None
    groups: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()  # used even if they look like identifiers
    keep_all: bool = False
    categorical: Sequence[str] = ()
    case_sensitive: bool = False


class Block(NamedTuple):
    """Labelled rows. ``targets`` are indices into the classes, or numbers for regression."""

    table: Table
    targets: Floats | Integers
    weights: Floats | None
    groups: Integers | None
    lines: Integers  # where each row is in the file

    def take(self, rows: Integers) -> "Block":
        """The rows at these positions."""
        parts: list[Any] = [None if part is None else part[rows] for part in self[1:]]
        return Block(self.table.take(rows), *parts)

    @staticmethod
    def join(blocks: Sequence["Block"]) -> "Block":
        """The rows of all, which have the same columns."""
        tables, *others = zip(*blocks, strict=True)
        joined: list[Any] = [
            None if parts[0] is None else np.concatenate(parts) for parts in others
        ]
        values = np.concatenate([table.values for table in tables])
        return Block(Table(tables[0].columns, values), *joined)


class Dataset:
    """A file's labelled rows, parsed once and kept as numbers: in memory, or on disk when large.

    Levels and classes are those of the whole file, so every block has the same columns.
    """

    def __init__(
        self,
        source: Source,
        options: ReadOptions,
        roles: Roles,
        spool: IO[bytes],
        progress: Callable[[float], None],
    ) -> None:
        self._spool = spool
        self._block_offsets: list[int] = []
        self._reader = ColumnReader(source, options)
        self._roles = roles
        names = column_names(source)
        self._outcomes = _find_outcomes(source, names, roles, self._reader)
        self._fields = _feature_fields(source, names, roles, self._outcomes.positions())
        kept = find_columns(roles.keep, names, "--keep")
        self._kept = set(range(len(names)) if roles.keep_all else kept)
        self.rows = 0
        self.unlabelled_rows = 0
        self._missing = np.zeros(len(self._fields), dtype=np.int64)
        for cells in source.blocks:
            self._add(cells)
            progress(cells.done)
        self._outcomes.require_rows(self.rows, self.unlabelled_rows)

        for column, count in zip(self._fields, self._missing, strict=True):
            if count == self.rows and not column.left_out:
                column.left_out = "empty"
        self._used = [j for j, column in enumerate(self._fields) if not column.left_out]
        used = [self._fields[j] for j in self._used]
        self.left_out = {
            column.name: column.left_out
            for column in self._fields
            if column.left_out and (column.left_out != "empty" or source.names[column.position])
        }
        if not used:
            reasons = "; ".join(f"{name!r}: {why}" for name, why in list(self.left_out.items())[:5])
            raise TableError(
                f"no column is left to learn from ({reasons}). --keep uses a column all the same"
            )
        self.missing_cells = int(self._missing[self._used].sum())
        self._levels: dict[int, Levels] = {
            j: column.spellings.levels(roles.case_sensitive)
            for j, column in enumerate(used)
            if column.kind is Kind.CATEGORY and column.spellings is not None
        }
        self.columns = tuple(
            Column(column.name, self._levels[j].names if j in self._levels else None)
            for j, column in enumerate(used)
        )
        spellings = self._outcomes.target.spellings
        self._labels = None if spellings is None else spellings.levels(roles.case_sensitive)
        self.classes = self._labels.names if self._labels else None
        self.class_rows: dict[str, int] = {}
        if labels := self._labels:
            self.class_rows = dict(zip(labels.names, map(int, labels.rows), strict=True))
            self._check_classes(labels.names, roles.categorical, names)
        self.place = source.place
        self.schema = Schema(
            *self._outcomes.names(),
            file_columns=names,
            has_header=source.has_header,
            sparse=source.sparse,
            decimal_comma=self._reader.numbers.mark == ",",
            case_sensitive=roles.case_sensitive,
            dates={c.name: c.dates.order for c in used if c.kind is Kind.DATE and c.dates},
            units={column.name: column.unit for column in used if column.unit},
            missing=list(options.missing),
            not_missing=list(options.not_missing),
        )
        self.notes = [*source.notes, *self._reader.notes(), *self._own_notes()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def blocks(self) -> Iterator[Block]:
        """The rows in the file's order. May be called any number of times."""
        for offset in self._block_offsets:
            self._spool.seek(offset)
            values, outcomes, lines = (np.load(self._spool) for _ in range(3))
            if len(values) != len(self._used):
                values = values[self._used]
            for j, levels in self._levels.items():
                values[j] = levels.recode(values[j])
            targets, weights, groups = self._outcomes.split(outcomes)
            if self._labels:
                targets = self._labels.recode(targets).astype(np.int64)
            yield Block(
                Table(self.columns, np.ascontiguousarray(values.T)), targets, weights, groups, lines
            )

    def whole(self) -> Block:
        """All rows as one block."""
        return Block.join(list(self.blocks()))

    def level_rows(self, column: int) -> Floats:
        """How many rows have each level of a categorical column."""
        return self._levels[column].rows

    def _add(self, cells: Cells) -> None:
        used = [column for column in self._fields if not column.left_out]
        self._reader.numbers.survey([cells.columns[column.position] for column in used])
        cells, outcomes, unlabelled = self._outcomes.read(cells)
        self.unlabelled_rows += unlabelled
        if len(cells.lines) == 0:
            return
        self._reader.parse_together(used, cells)
        if self._outcomes.target.kind is Kind.CATEGORY:
            changes = int(np.count_nonzero(np.diff(outcomes[0])))
            self._reader.sorted_by_class = changes < len(self._outcomes.target.spellings or ())
        values = np.full((len(self._fields), len(cells.lines)), np.nan)
        try:
            for j, column in enumerate(self._fields):
                if not column.left_out:
                    values[j] = self._reader.values(
                        column, cells, keep=column.position in self._kept
                    )
        except StrayCellError as error:
            name = shlex.quote(error.column.name)
            raise TableError(f"{error}, --categorical {name} or --ignore {name}") from None
        self._check_limits()
        self._missing += np.isnan(values).sum(axis=1)
        self.rows += len(cells.lines)
        self._block_offsets.append(self._spool.tell())
        for array in (values, outcomes, cells.lines):
            np.save(self._spool, array)

    def _check_limits(self) -> None:
        """Stop at the first block that shows the table to be past what a model takes."""
        target = self._outcomes.target
        if target.spellings and len(target.spellings) > _SPELLINGS_OF_A_CLASS * _core.MAX_CLASSES:
            raise TableError(
                f"the target {target.name!r} has over {_core.MAX_CLASSES:,} different values, "
                "so it looks like an identifier or a measurement; "
                "choose another column, or add --regression"
            )
        for column in self._fields:
            if column.spellings and len(column.spellings) > _core.MAX_LEVELS:
                raise TableError(
                    f"column {column.name!r} has over {_core.MAX_LEVELS:,} categories, the limit; "
                    f"add --ignore {shlex.quote(column.name)}"
                )

    def _check_classes(
        self, classes: Sequence[str], categorical: Sequence[str], names: list[str]
    ) -> None:
        target = self._outcomes.target
        if len(classes) == 1 and self.unlabelled_rows:
            raise TableError(
                f"the target has only one class, {classes[0]!r}; "
                + self._outcomes.describe_unlabelled(self.unlabelled_rows)
            )
        if target.position in find_columns(categorical, names, "--categorical"):
            return
        if len(classes) > _MOST_FRACTIONS_AS_CLASSES and are_fractions(classes):
            raise TableError(
                f"the target {target.name!r} has {len(classes):,} different numbers, so it looks "
                f"like a measurement; add --regression, or --categorical {shlex.quote(target.name)}"
            )

    def _own_notes(self) -> Iterator[str]:
        if (
            self.classes
            and len(self.classes) > _MANY_CLASSES
            and all(map(str.isdecimal, self.classes))
        ):
            yield "each value of the target is a class; if it is a measurement, add --regression"
        if self.unlabelled_rows:
            yield self._outcomes.describe_unlabelled(self.unlabelled_rows)
        merges = [(self.columns[j].name, levels) for j, levels in self._levels.items()]
        for name, levels in [(self._outcomes.target.name, self._labels), *merges]:
            if levels and levels.merged:
                more = f" (and {counted(len(levels.merged) - 1, 'other value')} likewise)" * (
                    len(levels.merged) > 1
                )
                yield f"took {listing(levels.merged[0], 4)} as one value in {name!r}{more}"


def read_training(
    path: str | os.PathLike[str],
    options: ReadOptions,
    roles: Roles,
    progress: Callable[[float], None] = lambda _: None,
) -> Dataset:
    """Read a file, or standard input for ``-``. Use the result in a ``with`` block."""
    named = [
        roles.target,
        roles.weights,
        roles.groups,
        *roles.ignore,
        *roles.keep,
        *roles.categorical,
    ]
    hints = Hints([name for name in named if name and not name.isdecimal()])
    spool = tempfile.SpooledTemporaryFile(_BYTES_KEPT_IN_MEMORY)  # noqa: SIM115 - the dataset closes it
    try:
        with open_table(path, options, hints) as source:
            return Dataset(source, options, roles, spool, progress)
    except BaseException:
        spool.close()
        raise


def _find_outcomes(
    source: Source, names: list[str], roles: Roles, reader: ColumnReader
) -> Outcomes:
    if not roles.labelled:
        return Outcomes(reader, names, None, None, None, regression=False)
    if len(names) < 2:
        raise TableError(
            f"there is only one column, {listing(names)}; if there should be more, add --separator"
        )
    target = roles.target or ("1" if source.sparse else None)
    if target is None:
        raise TableError(
            f"say which column to predict with --target; the columns are {listing(names, 20)}"
        )
    outcomes = Outcomes(
        reader, names, target, roles.weights, roles.groups, regression=roles.regression
    )
    given = source.names[outcomes.target.position]
    ignored = find_columns(roles.ignore, names, "--ignore")
    twins = [j + 1 for j, name in enumerate(source.names) if name == given and j not in ignored]
    if given and len(twins) > 1:
        raise TableError(
            f"columns {twins[0]} and {twins[1]} are both named {given!r}; add --ignore {twins[1]}"
        )
    return outcomes


def _feature_fields(source: Source, names: list[str], roles: Roles, taken: set[int]) -> list[Field]:
    ignored = set(find_columns(roles.ignore, names, "--ignore"))
    categorical = source.categorical.union(find_columns(roles.categorical, names, "--categorical"))
    return [
        Field(
            name,
            j,
            Kind.CATEGORY if j in categorical else None,
            left_out="ignored" * (j in ignored),
        )
        for j, name in enumerate(names)
        if j not in taken
    ]
