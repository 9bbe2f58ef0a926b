"""``lusi evaluate``: a model's scores on labelled rows, and the invariants that it breaks."""

import argparse
from collections.abc import Collection
from typing import Any

import numpy as np

from lusi import _core
from lusi._data import Floats, dataset
from lusi._labelled import no_columns
from lusi._text import format_table
from lusi.cli.console import Result, progress_bar
from lusi.cli.predictions import add_model_arguments, block_predictor, open_rows
from lusi.cli.trainer import read_predicates
from lusi.metrics import CONFIDENCE, Audit, Discrepancy, Scores
from lusi.predicates import as_records
from lusi.tables.dates import spell_dates
from lusi.tables.labelled import Evaluated, read_evaluated
from lusi.tables.source import counted

_CHECKS_SHOWN = 10
_CHECKS_IN_JSON = 100
_MOST_CLASSES_TABULATED = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "lusi evaluate MODEL DATA [options]"
    add_model_arguments(parser)
    add = parser.add_argument
    add("-t", "--target", metavar="COLUMN", help="default: the one that the model was fitted to")
    add("--weights", metavar="COLUMN", help="default: as in fitting, if the file has that column")
    add("--groups", metavar="COLUMN", help="likewise")
    add(
        "--audit",
        action="append",
        default=[],
        metavar="FORM",
        help="check this predicate, such as group:sex, instead of the groups of every column",
    )


def run(args: argparse.Namespace) -> Result:
    """Predict block by block, then score."""
    model: Any = _core.load_model(args.model)
    if args.audit and not model.classes:
        raise ValueError("--audit needs class probabilities, and this model predicts a number")
    audited = [name for record in as_records(args.audit, ()) for name in record["columns"]]
    with progress_bar() as progress, open_rows(model, args) as rows:
        found = read_evaluated(
            rows,
            block_predictor(model, args.threads, progress),
            model.classes,
            (args.target, args.weights, args.groups),
            audited,
        )
    total = len(found.targets)
    data = dataset(no_columns(total), found.targets, found.classes, found.weights, found.groups)
    scores = Scores.from_records(_core.score(data, found.predicted, CONFIDENCE))
    summary = {
        "rows": total,
        "target": found.target,
        "classes": found.classes or None,
        "unlabelled_rows": found.unlabelled_rows,
        "new_categories": rows.new_category_cells,
        "notes": found.notes,
        "scores": scores.to_dict(),
    }
    heading = f"Scores for {found.target!r} on {counted(total, 'row')}:"
    parts = ["\n".join(f"Note: {note}" for note in found.notes), f"{heading}\n{scores}"]
    if found.classes:
        decisions = _decisions(found, len(model.classes), args.threshold)
        audit = _audit(found, args.audit, rows.schema.dates)
        summary |= {"decisions": decisions, "audit": audit.to_dict(_CHECKS_IN_JSON)}
        parts += [
            _describe_decisions(decisions, found, args.threshold),
            _describe_audit(audit, len(found.sample), total),
        ]
    return Result(summary, "\n\n".join(filter(None, parts)))


def _decisions(found: Evaluated, known: int, threshold: float | None) -> Floats:
    """How many cases of each class (down) were predicted as each class (across)."""
    chosen = np.asarray(_core.decide(found.predicted[:, :known], threshold))
    pairs = found.targets.astype(np.int64) * known + chosen
    counts = np.bincount(pairs, found.weights, len(found.classes) * known)
    return counts.reshape(-1, known).astype(np.float64)


def _describe_decisions(decisions: Floats, found: Evaluated, threshold: float | None) -> str:
    if len(found.classes) > _MOST_CLASSES_TABULATED:
        return ""
    header = ["observed", *(f"as {name}" for name in found.classes[: decisions.shape[1]])]
    rows = [
        [name, *(f"{n:,.10g}" for n in row)]
        for name, row in zip(found.classes, decisions, strict=True)
    ]
    rule = ""
    if threshold is not None:
        error = 1 - np.trace(decisions) / decisions.sum()
        rule = f" with {found.classes[1]!r} above {threshold:g} (error {error:.3f})"
    return f"Predictions{rule}:\n{format_table(header, rows)}"


def _audit(found: Evaluated, forms: list[str], dates: Collection[str]) -> Audit:
    rows = found.sample
    weights, groups = (None if a is None else a[rows] for a in (found.weights, found.groups))
    data = dataset(found.sample_table, found.targets[rows], found.classes, weights, groups)
    predicates = read_predicates(forms, found.sample_table.columns)
    checks: Any = _core.audit(
        data, np.asfortranarray(found.predicted[rows]), predicates, CONFIDENCE
    )
    return Audit(
        Discrepancy(**check | {"name": spell_dates(check["name"], dates)}) for check in checks
    )


def _describe_audit(audit: Audit, rows: int, total: int) -> str:
    header, *body = audit.rows(_CHECKS_SHOWN)
    part = f" of a random {rows:,} rows" if rows < total else ""
    return f"Audit{part}, worst first:\n{format_table(header, body)}\n{audit.verdict()}"
