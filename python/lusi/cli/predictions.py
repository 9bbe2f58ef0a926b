"""What ``predict`` and ``evaluate`` share, and the predictions that ``fit`` also writes."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from lusi import _core
from lusi._data import Floats, Table, model_columns
from lusi.cli.console import Progress
from lusi.cli.reading import add_data_arguments, count, read_options
from lusi.tables import ModelInput, Schema, open_for_model
from lusi.tables.arrays import from_numpy, from_texts


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the model, the data and the decision threshold."""
    parser.add_argument("model", metavar="MODEL", help="a file from lusi fit or lusi.save")
    add_data_arguments(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="P",
        help="of two classes, predict the second where its probability is above P",
    )
    add_threads_argument(parser)


def add_threads_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--threads``, which is 0 for every core."""
    parser.add_argument("--threads", type=count, default=0, metavar="N", help="default: all cores")


def limit_reading_threads(args: argparse.Namespace) -> None:
    """Hold Arrow's parsers to ``--threads`` too."""
    pa.set_cpu_count(min(args.threads or _core.available_threads(), _core.available_threads()))


@contextmanager
def open_rows(model: Any, args: argparse.Namespace) -> Iterator[ModelInput]:
    """Open the data file, matched to the model's columns."""
    if args.threshold is not None and not model.classes:
        raise ValueError("--threshold needs a model of two classes, and this one predicts a number")
    limit_reading_threads(args)
    schema = Schema.from_metadata(model.metadata)
    with open_for_model(args.data, read_options(args), model_columns(model), schema) as rows:
        yield rows


def block_predictor(
    model: Any, threads: int, progress: Progress
) -> Callable[[Table, float], Floats]:
    """A function of each block in turn, and of the share of the file that ends with it."""
    start = 0.0

    def predict(table: Table, end: float) -> Floats:
        nonlocal start
        predicted: Floats = model.predict(
            table.core,
            threads,
            lambda _, part: progress("predicting", start + part * (end - start)),
        )
        progress("predicting", start := end)
        return predicted

    return predict


def prediction_names(classes: Sequence[str]) -> list[str]:
    """The names of ``prediction_columns``."""
    return ["prediction", *(f"p_{name}" for name in classes)]


def prediction_columns(
    predicted: Floats, classes: Sequence[str], threshold: float | None = None
) -> list[pa.Array]:
    """The predicted class and each probability or, with no classes, the predicted number."""
    columns = [from_numpy(column) for column in predicted.T]
    if classes:
        chosen = from_numpy(np.asarray(_core.decide(predicted, threshold), dtype=np.int32))
        columns.insert(0, pa.DictionaryArray.from_arrays(chosen, from_texts(classes)))
    return columns
