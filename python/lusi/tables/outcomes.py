"""The columns that are not features: the target, the weights and the groups."""

from collections.abc import Sequence

import numpy as np

from lusi.tables.arrays import Floats, Integers
from lusi.tables.columns import ColumnReader, Field, Kind, find_column
from lusi.tables.source import Cells, TableError, counted, listing


class Outcomes:
    """Reads them from each block, and drops the rows that have no label."""

    def __init__(
        self,
        reader: ColumnReader,
        names: Sequence[str],
        target: str | None,
        weights: str | None,
        groups: str | None,
        *,
        regression: bool,
    ) -> None:
        def column(wanted: str, option: str, kind: Kind) -> Field:
            position = find_column(wanted, names, option)
            return Field(names[position], position, kind)

        self._reader = reader
        kind = Kind.NUMBER if regression else Kind.CATEGORY
        self.target = column(target, "--target", kind) if target else Field("", -1)
        self._weights = column(weights, "--weights", Kind.NUMBER) if weights else None
        self._groups = column(groups, "--groups", Kind.CATEGORY) if groups else None
        self._fields = [field for field in (self.target, self._weights, self._groups) if field]
        if len(self.positions()) < len(self._fields):
            raise TableError("--target, --weights and --groups must be different columns")

    def positions(self) -> set[int]:
        """Where they are in the file."""
        return {field.position for field in self._fields}

    def names(self) -> tuple[str, str | None, str | None]:
        """Of the target, the weights and the groups."""
        weights, groups = self._weights, self._groups
        return self.target.name, weights.name if weights else None, groups.name if groups else None

    def read(self, cells: Cells) -> tuple[Cells, Floats, int]:
        """The labelled rows, their values for ``split``, and how many rows had no label."""
        if self.target.kind is None:  # a table without a target
            return cells, np.zeros((1, len(cells.lines))), 0
        if self.target.kind is Kind.NUMBER and not self.target.unit:
            self.target.unit = self._reader.numbers.unit(cells.columns[self.target.position])
        targets = self._reader.read(self.target, cells)
        labelled = ~np.isnan(targets)
        cells = cells.where(labelled)
        values = [targets[labelled]]
        if self._weights:
            values.append(self._reader.read(self._weights, cells))
            if len(bad := np.flatnonzero(~(values[-1] >= 0))):
                raise TableError(
                    f"{self._reader.place} {cells.lines[bad[0]]}, column {self._weights.name!r}: "
                    "a weight cannot be missing or negative"
                )
        if self._groups:
            # A row without a group is a group of its own.
            codes = self._reader.read(self._groups, cells)
            values.append(np.where(np.isnan(codes), 2 * cells.lines + 1, 2 * codes))
        return cells, np.array(values), int((~labelled).sum())

    def require_rows(self, labelled: int, unlabelled: int) -> None:
        """Refuse a table that gave nothing to work on."""
        if not labelled:
            raise TableError(
                f"no row has a value in the target {self.target.name!r}"
                if unlabelled
                else "the table has no rows"
            )

    def split(self, values: Floats) -> tuple[Floats, Floats | None, Integers | None]:
        """Targets (for labels, the codes of their spellings), weights and groups."""
        weights = values[1] if self._weights else None
        return values[0], weights, values[-1].astype(np.int64) if self._groups else None

    def describe_unlabelled(self, rows: int) -> str:
        """A note on the rows that ``read`` dropped."""
        spellings = self.target.spellings
        markers = [] if spellings is None else sorted(spellings.markers_seen - {""})
        how = f" (written {listing(markers)}; --not-missing makes that a class)" if markers else ""
        return f"left out {counted(rows, 'row')} with no value in {self.target.name!r}{how}"
