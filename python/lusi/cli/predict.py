"""``lusi predict``: one row of predictions for each row of a file, a block at a time."""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import pyarrow as pa

from lusi import _core
from lusi._output import check_outputs
from lusi.cli.console import Result, note, progress_bar
from lusi.cli.predictions import (
    add_model_arguments,
    block_predictor,
    open_rows,
    prediction_columns,
    prediction_names,
)
from lusi.tables import TableError, write_table
from lusi.tables.columns import find_columns
from lusi.tables.source import counted
from lusi.tables.writer import check_format


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "lusi predict MODEL DATA [-o FILE] [options]"
    add_model_arguments(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help=".csv, .tsv, .gz or .parquet (default: print CSV)"
    )
    parser.add_argument(
        "--id", action="append", default=[], metavar="COLUMN", help="copy this column to the output"
    )


def run(args: argparse.Namespace) -> Result:
    """Predict, and write as the blocks come."""
    output = None if args.output == "-" else args.output
    check_outputs([output], [args.model, args.data])
    check_format(output)
    model: Any = _core.load_model(args.model)
    total = 0
    with progress_bar() as progress, open_rows(model, args) as rows:
        predict = block_predictor(model, args.threads, progress)
        carried = find_columns(args.id, rows.names, "--id")
        names = [rows.names[j] for j in carried] + prediction_names(model.classes)
        if len(set(names)) < len(names):
            raise TableError("an --id column has the name of a column of predictions")
        gathered: dict[str, list[object]] = {name: [] for name in names}

        def gather(columns: Sequence[pa.Array]) -> None:
            for values, column in zip(gathered.values(), columns, strict=True):
                values += column.to_pylist()

        in_summary = args.json and not output
        with nullcontext(gather) if in_summary else write_table(output, names) as write:
            for cells in rows.blocks:
                predicted = predict(rows.table(cells), cells.done)
                ids = [cells.columns[j] for j in carried]
                write(ids + prediction_columns(predicted, model.classes, args.threshold))
                total += len(predicted)
            if total == 0:
                raise TableError("the table has no rows")

    summary = {
        "rows": total,
        "classes": model.classes,
        "new_categories": rows.new_category_cells,
        "notes": rows.notes(),
        **({"columns": gathered} if in_summary else {"output": output}),
    }
    for message in () if args.json else rows.notes():
        note(message)
    return Result(summary, f"Wrote {counted(total, 'row')} to {output}." if output else "")
