"""Fitting a file that has more rows than are held in memory."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from lusi import _core
from lusi._data import Floats
from lusi.cli.console import Progress
from lusi.cli.trainer import Trainer
from lusi.tables import Block, Dataset


def fit_on_sample(trainer: Trainer, data: Dataset, sample: Block, progress: Progress) -> Any:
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
