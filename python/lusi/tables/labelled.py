"""Reading labelled rows for a fitted model, keeping only what its scores need."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lusi._data import Column, Table
from lusi.tables.arrays import Floats, Integers
from lusi.tables.columns import Field, find_column
from lusi.tables.outcomes import Outcomes
from lusi.tables.scoring import ModelInput
from lusi.tables.source import TableError, counted, listing

SAMPLE_CELLS = 10_000_000


class Evaluated(NamedTuple):
    """Every row's label and prediction, and the cells of as many rows as is cheap."""

    target: str
    classes: Sequence[str]  # the model's, then any others that the file has
    targets: Floats
    predicted: Floats  # column-major
    weights: Floats | None
    groups: Integers | None
    sample: Integers
    sample_table: Table
    unlabelled_rows: int
    notes: list[str]


class _Sample:
    """A uniform sample of a stream of rows, halved whenever it outgrows its room."""

    def __init__(self) -> None:
        self._share = 1.0
        self._seen = 0
        self.rows: list[Integers] = []
        self.values: list[Floats] = []

    def add(self, values: Floats) -> None:
        self.rows.append(np.arange(self._seen, self._seen + len(values)))
        self.values.append(values)
        self._seen += len(values)
        if self._share < 1:
            self._thin(len(self.rows) - 1, self._share)
        if sum(part.size for part in self.values) > SAMPLE_CELLS:
            self._share /= 2
            for i in range(len(self.rows)):
                self._thin(i, 0.5)

    def _thin(self, i: int, share: float) -> None:
        keep = np.random.default_rng([self._seen, i]).random(len(self.rows[i])) < share
        self.rows[i], self.values[i] = self.rows[i][keep], self.values[i][keep]


def read_evaluated(
    rows: ModelInput,
    predict: Callable[[Table, float], Floats],
    classes: Sequence[str],
    wanted: tuple[str | None, str | None, str | None],
    also: Sequence[str],
) -> Evaluated:
    """Predict the labelled rows.

    ``wanted`` overrides the model's target, weights and groups. The sample has the model's columns
    and those in ``also``.
    """
    outcomes = _find_outcomes(rows, wanted, regression=not classes)
    positions = dict.fromkeys(find_column(name, rows.names, "--audit") for name in also)
    extras = [Field(rows.names[j], j) for j in positions if j not in rows.positions()]
    sample = _Sample()
    parts, predictions, unlabelled = [], [], 0
    for block in rows.blocks:
        cells, values, dropped = outcomes.read(block)
        unlabelled += dropped
        if len(cells.lines):
            table = rows.table(cells)
            parts.append(values)
            predictions.append(predict(table, cells.done))
            others = [rows.reader.values(field, cells, keep=True) for field in extras]
            sample.add(np.column_stack([rows.pool_new_levels(table), *others]))
    outcomes.require_rows(len(parts), unlabelled)

    targets, weights, groups = outcomes.split(np.concatenate(parts, axis=1))
    notes = rows.notes() + ([outcomes.describe_unlabelled(unlabelled)] if unlabelled else [])
    notes += [
        f"used {name!r} as the {role}"
        for name, role in zip(outcomes.names()[1:], ("weights", "groups"), strict=True)
        if name
    ]
    if outcomes.target.spellings is not None:
        labels = outcomes.target.spellings.levels_among(classes, rows.schema.case_sensitive)
        targets = labels.recode(targets)
        strangers, count = labels.names[len(classes) :], int((targets >= len(classes)).sum())
        if 2 * count > len(targets) or len(strangers) > 10 * len(classes):
            raise TableError(
                f"the labels {listing(strangers)} in {outcomes.target.name!r} "
                f"are not the model's classes, {listing(classes)}"
            )
        if count:
            notes.append(
                f"the model has no class {listing(strangers)}, so it gives "
                f"{counted(count, 'row')} a probability of 0 for their label"
            )
        classes = labels.names
    predicted = np.zeros((len(targets), max(len(classes), 1)), order="F")
    np.concatenate(predictions, out=predicted[:, : predictions[0].shape[1]])

    columns, values = rows.pooled_columns(), np.concatenate(sample.values)
    for field in extras:
        levels = None if field.spellings is None else field.spellings.levels()
        if levels:
            values[:, len(columns)] = levels.recode(values[:, len(columns)])
        columns.append(Column(field.name, levels.names if levels else None))
    return Evaluated(
        *(outcomes.target.name, classes, targets, predicted, weights, groups),
        *(np.concatenate(sample.rows), Table(columns, values), unlabelled, notes),
    )


def _find_outcomes(
    rows: ModelInput, wanted: tuple[str | None, str | None, str | None], *, regression: bool
) -> Outcomes:
    schema = rows.schema
    stored = (schema.target, schema.weights, schema.groups)
    target, weights, groups = (
        given or rows.find(name) for given, name in zip(wanted, stored, strict=True)
    )
    if target is None:
        lack = (
            f"there is no column {schema.target!r}"
            if schema.target
            else "the model names no target"
        )
        raise TableError(
            f"{lack}; name the labels with --target. The file has {listing(rows.names)}"
        )
    return Outcomes(rows.reader, rows.names, target, weights, groups, regression=regression)
