"""``lusi fit``: read a table, fit a model, cross-validate it and write what was asked for."""

import argparse
from functools import partial
from typing import Any

import numpy as np

from lusi import _core
from lusi._data import Table
from lusi._output import atomic_write, check_outputs
from lusi.cli.console import Progress, Result, progress_bar
from lusi.cli.fit_text import describe_fit
from lusi.cli.large import fit_file
from lusi.cli.predictions import (
    add_threads_argument,
    limit_reading_threads,
    prediction_columns,
    prediction_names,
)
from lusi.cli.reading import add_data_arguments, count, read_options
from lusi.cli.trainer import Trainer, add_trainer_arguments
from lusi.tables import Block, Dataset, Roles, open_for_model, read_training, write_table
from lusi.tables.arrays import from_numpy, from_texts
from lusi.tables.writer import check_format
from lusi.validation import Validation, cross_validate_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "lusi fit DATA --target COLUMN [-o MODEL] [options]"
    add = parser.add_argument
    add("-t", "--target", metavar="COLUMN", help="what to predict: a name, or a position from 1")
    add("-o", "--output", metavar="MODEL", help="where to save the model")
    add("--regression", action="store_true", help="the target is a measurement")
    add("--report", metavar="FILE", help="write an HTML page on the model")
    add("--folds", type=count, metavar="N", help="of the cross-validation (default: 5)")
    add("--no-cv", action="store_true", help="skip the cross-validation")
    add("--out-of-fold", metavar="FILE", help="write the cross-validated predictions")
    add("--sample", type=count, metavar="N", help="fit on about N random rows; 0 for all")
    add_threads_argument(parser)

    add = parser.add_argument_group("columns").add_argument
    several: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMNS"}
    add("--weights", metavar="COLUMN", help="how many cases each row stands for")
    add("--groups", metavar="COLUMN", help="rows of one value are left out together")
    add("--ignore", **several, help="leave these out, with commas between them")
    add("--keep", **several, help="use these although they look like identifiers")
    add("--categorical", **several, help="read these as categories")
    add("--case-sensitive", action="store_true", help="keep Yes and yes apart")
    add_trainer_arguments(parser)
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    """Nothing is written until all the work is done."""
    check_outputs([args.output, args.report, args.out_of_fold], [args.data, args.reference])
    check_format(args.out_of_fold)
    if args.no_cv and (args.report or args.out_of_fold or args.folds is not None):
        raise ValueError("--no-cv cannot go with --report, --out-of-fold or --folds")
    limit_reading_threads(args)
    roles = Roles(
        target=args.target,
        regression=args.regression,
        weights=args.weights,
        groups=args.groups,
        ignore=args.ignore,
        keep=args.keep,
        categorical=args.categorical,
        case_sensitive=args.case_sensitive,
    )
    with (
        progress_bar() as progress,
        read_training(args.data, read_options(args), roles, partial(progress, "reading")) as data,
    ):
        trainer = Trainer(args, data, _read_reference(args, data))
        try:
            model, rows, fitted_rows = fit_file(trainer, data, args.sample, progress)
        except ValueError as error:
            raise ValueError(str(error).replace("use regression", "add --regression")) from None
        if len(rows.lines) < data.rows and (fitted_rows < data.rows or not args.no_cv):
            done = "cross-validated" if fitted_rows == data.rows else "fitted"
            data.notes.append(
                f"{done} on a random {len(rows.lines):,} of the {data.rows:,} rows (see --sample)"
            )
        model.metadata = model.metadata | data.schema.to_metadata()
        validation = None if args.no_cv else _validate(args, data, rows, trainer, progress)
        page = None
        if validation and args.report:
            from lusi.report import fit_report  # Matplotlib is slow to import

            page = fit_report(
                model, validation, title=f"Model of {data.schema.target}", progress=progress
            )

    if validation and args.out_of_fold:
        _write_out_of_fold(args.out_of_fold, data, rows, validation)
    if page:
        with atomic_write(args.report) as file:
            file.write(page.encode())
    if args.output:
        model.save(args.output)
    summary = _summarise(args, data, fitted_rows, model, validation)
    return Result(summary, describe_fit(summary, validation))


def _read_reference(args: argparse.Namespace, data: Dataset) -> Table | None:
    if args.reference is None:
        return None
    with open_for_model(args.reference, read_options(args), data.columns, data.schema) as rows:
        table = rows.whole()
    data.notes += [f"{args.reference}: {note}" for note in rows.notes()]
    return table


def _validate(
    args: argparse.Namespace, data: Dataset, rows: Block, trainer: Trainer, progress: Progress
) -> Validation | None:
    options: dict[str, Any] = {"complete": args.out_of_fold is not None}
    if args.folds is not None:
        options["folds"] = args.folds
    if not trainer.exact:
        options |= {k: v for k, v in trainer.options.items() if k in ("invariants", "delta")}
    try:
        return cross_validate_rows(
            lambda part: trainer.fit(rows.take(part)),
            *(rows.table, rows.targets, data.classes or (), rows.weights, rows.groups),
            *(options, args.threads, progress),
        )
    except _core.InputError as error:
        if args.report or args.out_of_fold or args.folds is not None:
            raise
        # A few rows can be enough for a model and still too few for folds.
        data.notes.append(f"no cross-validation: {error}")
        return None


def _write_out_of_fold(path: str, data: Dataset, rows: Block, validation: Validation) -> None:
    classes = data.classes or ()
    scored = validation.scored_rows
    observed = from_numpy(rows.targets[scored])
    predicted = validation.predictions[scored].reshape(len(scored), -1)
    with write_table(path, [data.place, "observed", *prediction_names(classes)]) as write:
        write(
            [
                from_numpy(rows.lines[scored]),
                from_texts(classes).take(observed) if classes else observed,
                *prediction_columns(np.asfortranarray(predicted), classes),
            ]
        )


def _summarise(
    args: argparse.Namespace,
    data: Dataset,
    fitted_rows: int,
    model: Any,
    validation: Validation | None,
) -> dict[str, Any]:
    return {
        "rows": data.rows,
        "fitted_rows": fitted_rows,
        "features": len(data.columns),
        "target": data.schema.target,
        "classes": data.classes,
        "class_rows": data.class_rows,
        "categories": {name: len(levels) for name, levels in data.columns if levels is not None},
        "dates": list(data.schema.dates),
        "units": data.schema.units,
        "left_out": data.left_out,
        "missing_cells": data.missing_cells,
        "unlabelled_rows": data.unlabelled_rows,
        "notes": data.notes,
        "model": {"kind": model.kind, **model.summary},
        "cross_validation": validation.scores.to_dict() if validation else None,
        "output": args.output,
        "report": args.report,
        "out_of_fold": args.out_of_fold,
    }
