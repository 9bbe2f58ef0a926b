"""Fitting a file of any length: whole, in passes over its blocks, or by way of a sample."""

import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lusi import _core
from lusi._data import Floats
from lusi.cli.console import Progress
from lusi.cli.trainer import Trainer
from lusi.tables import Block, Dataset
from lusi.tables.sample import affordable_rows, bytes_in_a_fit, default_sample_rows, draw_sample

_LEAST_SAMPLE = 100


class Fitted(NamedTuple):
    """A model, the rows in memory, and how many rows the model has learned from."""

    model: Any
    rows: Block
    fitted_rows: int


def fit_file(trainer: Trainer, data: Dataset, sample: int | None, progress: Progress) -> Fitted:
    """``sample`` is the user's limit on the rows to learn from, and 0 for no limit."""
    if sample and sample < _LEAST_SAMPLE:
        raise ValueError(f"--sample must be 0, or at least {_LEAST_SAMPLE}")
    size = sample or max(default_sample_rows(data), _LEAST_SAMPLE)
    if data.rows <= size:
        return _fit_whole(trainer, data, progress)
    needs_all = sample == 0 or (trainer.exact and sample is None)
    if needs_all and (not trainer.exact or trainer.streaming_obstacle()):
        return _fit_whole(trainer, data, progress)
    rows = draw_sample(data, size, trainer.invariant_columns())
    if needs_all:
        return Fitted(trainer.fit_streamed(data, progress), rows, data.rows)
    if trainer.exact:
        return Fitted(trainer.fit(rows, progress), rows, len(rows.lines))
    return Fitted(_fit_on_sample(trainer, data, rows, progress), rows, len(rows.lines))


def _fit_whole(trainer: Trainer, data: Dataset, progress: Progress) -> Fitted:
    if data.rows > (most := affordable_rows(data)):
        cause = trainer.exact and trainer.streaming_obstacle()
        raise _core.LimitError(
            f"{data.rows:,} rows take {bytes_in_a_fit(data) / 1e9:,.1f} GB in memory"
            f"{f', as {cause} needs them' if cause else ''}; "
            + (
                f"add --sample {most}"
                if most >= _LEAST_SAMPLE
                else "leave out columns with --ignore"
            )
        )
    rows = data.whole()
    return Fitted(trainer.fit(rows, progress), rows, data.rows)


def _fit_on_sample(trainer: Trainer, data: Dataset, sample: Block, progress: Progress) -> Any:
    """The automatic model of the sample, with its invariants imposed on all rows."""
    invariants = trainer.options.get("invariants", ())
    if not invariants or any(record["rates"] for record in invariants):
        return trainer.fit(sample, progress)  # a prevalence is about the population
    rows = trainer.dataset(sample)
    _core.check_invariants(rows, trainer.options)
    model: Any = _core.fit_auto(rows, {}, trainer.threads, progress)[0]
    with tempfile.TemporaryFile() as spool:
        for block in _blocks(data, "predicting all rows", progress):
            np.save(spool, model.predict(block.table.core, trainer.threads))

        def predicted() -> Iterator[tuple[_core.Dataset, Floats]]:
            spool.seek(0)
            for block in _blocks(data, "imposing invariants", progress):
                yield trainer.dataset(block._replace(groups=None)), np.load(spool)

        _core.impose_on_blocks(model, rows, trainer.options, predicted)
    return model


def _blocks(data: Dataset, stage: str, progress: Progress) -> Iterator[Block]:
    done = 0
    for block in data.blocks():
        progress(stage, done / data.rows)
        yield block
        done += len(block.lines)
