"""The options of ``lusi fit`` that choose and shape the model. C++ checks their values."""

import argparse
from collections.abc import Iterable, Sequence
from typing import Any

from lusi import _core
from lusi._data import Column, Table, dataset
from lusi._streamed import fit_streamed
from lusi.cli.console import Progress
from lusi.cli.reading import count
from lusi.predicates import as_records
from lusi.tables import Block, Dataset
from lusi.tables.source import name_key

_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}


def _number_or_auto(text: str) -> float | None:
    try:
        return None if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor auto") from None


def _count_or_auto(text: str) -> int | None:
    return None if text == "auto" else count(text)


def _deltas(text: str) -> list[float] | str:
    try:
        return text if text in ("auto", "hoeffding") else [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not numbers, auto or hoeffding") from None


def _value(kind: Any, metavar: str) -> dict[str, Any]:
    return {"type": kind, "metavar": metavar}


# Named as in LusiOptions.
_EXACT_OPTIONS: dict[str, tuple[dict[str, Any], str]] = {
    "kernel": (_value(str, "NAME"), "rbf (default), laplace, ink, linear or poly"),
    "degree": (_value(int, "N"), "of ink or poly"),
    "bandwidth": (_value(_number_or_auto, "B"), "default: auto, by leave-one-out"),
    "regularization": (_value(_number_or_auto, "GAMMA"), "default: auto, by leave-one-out"),
    "v_matrix": (
        _value(str, "NAME"),
        "symmetric (default), identity, product, additive, empirical",
    ),
    "v_weight": (_value(_number_or_auto, "TAU"), "of the symmetric V"),
    "scaling": (_SWITCH, "off, columns are taken as they are"),
    "ink_polynomial": (_SWITCH, "the polynomial part of ink"),
    "bounded": (_SWITCH, "keep fitted values within [0, 1]"),
    "range": (_value(float, "X") | {"nargs": 2}, "the bounds in regression"),
    "reweight": (_SWITCH, "fit again, weighted by the first fit"),
    "delta_mode": (_value(str, "NAME"), "relative (default) or absolute"),
    "confidence": (_value(float, "P"), "of --delta hoeffding"),
    "soft_invariants": (_value(float, "TAU"), "weigh the invariants instead of imposing them"),
    "selection": (_value(_number_or_auto, "T"), "impose only invariants broken by over T, or auto"),
    "jitter": (_value(float, "X"), "added to the kernel's diagonal"),
    "jitter_mode": (_value(str, "NAME"), "always (default) or singular"),
    "backend": (_value(str, "NAME"), "auto (default), dense, chain or low_rank"),
    "rank": (_value(_count_or_auto, "N"), "landmarks of the low-rank back end (default: auto)"),
    "memory_bytes": (_value(float, "N"), "default: half of the memory"),
    "tol": (_value(float, "X"), "on the optimality residuals"),
    "max_iter": (_value(int, "N"), "of the solver"),
}


def add_trainer_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the invariants and the exact model's options."""
    add = parser.add_argument_group("invariants").add_argument
    add(
        "--invariant",
        action="append",
        default=[],
        metavar="FORM",
        help="such as group:sex, moments:2 or box:age=30..50; may be repeated",
    )
    add("--delta", type=_deltas, metavar="D", help="how far an invariant may be off (default: 0)")
    add("--reference", metavar="FILE", help="unlabelled rows from where the model will be used")
    add = parser.add_argument_group("one exact model instead of the automatic one").add_argument
    add("--exact", action="store_true", help="implied by --regression and by its own options")
    add("--help-exact", action=_ExactHelp, nargs=0, help="list those: --kernel, --v-matrix, ...")
    for name, (settings, _) in _EXACT_OPTIONS.items():
        add(_flag(name), default=argparse.SUPPRESS, help=argparse.SUPPRESS, **settings)


class _ExactHelp(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        listed = argparse.ArgumentParser(
            usage=parser.usage, formatter_class=parser.formatter_class, add_help=False
        )
        for name, (settings, meaning) in _EXACT_OPTIONS.items():
            listed.add_argument(_flag(name), help=meaning, **settings)
        listed.print_help()
        parser.exit()


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Trainer:
    """Fits the model that the arguments ask for, to all rows or to those of a fold."""

    def __init__(self, args: argparse.Namespace, data: Dataset, reference: Table | None) -> None:
        self._columns = data.columns
        self._classes = data.classes or ()
        self.threads = args.threads
        self.options = {name: value for name, value in vars(args).items() if name in _EXACT_OPTIONS}
        self.exact = bool(
            self.options or args.exact or args.regression or isinstance(args.delta, str)
        )
        if "selection" in self.options:
            threshold = self.options["selection"]
            self.options["selection"] = "auto" if threshold is None else "threshold"
            self.options["selection_threshold"] = threshold or 0.0
        if args.invariant:
            self.options["invariants"] = read_predicates(args.invariant, data.columns)
            _require_features(self.invariant_columns(), data)
        if args.delta is not None:
            self._set_delta(args.delta)
        self._reference = None if reference is None else reference.core

    def dataset(self, rows: Block) -> _core.Dataset:
        """The rows as the library takes them."""
        return dataset(rows.table, rows.targets, self._classes, rows.weights, rows.groups)

    def invariant_columns(self) -> set[str]:
        """The columns that the invariants are about."""
        records = self.options.get("invariants", ())
        if any(r["kind"] == "moments" and r["degree"] and not r["columns"] for r in records):
            return {column.name for column in self._columns}
        return {name for record in records for name in record["columns"]}

    def streaming_obstacle(self) -> str | None:
        """What keeps the exact model from taking the rows a block at a time."""
        obstacle: str | None = _core.streaming_obstacle(self.options, len(self._columns))
        return obstacle

    def fit(self, rows: Block, progress: Progress | None = None) -> Any:
        """The model of rows that are in memory."""
        settings = (self.options, self.threads, progress, self._reference)
        if self.exact:
            return _solved(_core.fit_lusi(self.dataset(rows), *settings))
        return _core.fit_auto(self.dataset(rows), *settings)[0]

    def fit_streamed(self, data: Dataset, progress: Progress) -> Any:
        """The exact model of a whole file, in passes over its blocks."""
        shape = (data.rows, len(data.columns))
        settings = (self.options, self.threads, progress, self._reference)
        return _solved(fit_streamed(lambda: map(self.dataset, data.blocks()), shape, *settings))

    def _set_delta(self, delta: list[float] | str) -> None:
        invariants = self.options.get("invariants")
        if not invariants:
            raise ValueError("--delta needs an --invariant")
        if isinstance(delta, str):
            self.options["delta_rule"] = delta
        elif self.exact:
            self.options["delta"] = delta
        elif len(delta) == 1:
            self.options["delta"] = delta[0]
        elif len(delta) == len(invariants):
            for record, own in zip(invariants, delta, strict=True):
                record["delta"] = own
        else:
            raise ValueError("--delta takes one number, or one for each --invariant")


def _solved(model: Any) -> Any:
    if (summary := model.summary)["status"] != "solved":
        remedy = "--max-iter" if summary["status"] == "max_iter" else "--regularization"
        worst = max(summary["residuals"].values())
        raise _core.InputError(
            f"the solver stopped with a residual of {worst:.2g}; raise {remedy} or --tol"
        )
    return model


def _require_features(names: Iterable[str], data: Dataset) -> None:
    schema = data.schema
    roles = {schema.target: "the target", schema.weights: "--weights", schema.groups: "--groups"}
    reasons = {
        name_key(name): why for name, why in [*data.left_out.items(), *roles.items()] if name
    }
    for name in set(names) - {column.name for column in data.columns}:
        if why := reasons.get(name_key(name)):
            raise ValueError(
                f"an invariant must be about a feature, and {name!r} is not one: {why}"
            )


def read_predicates(forms: Sequence[str], columns: Sequence[Column]) -> list[dict[str, Any]]:
    """Short forms as records. A column may be named in another case, as for the other options."""
    alike = {name_key(column.name): column.name for column in columns}
    exact = {column.name for column in columns}

    def respell(name: str) -> str:
        return name if name in exact else alike.get(name_key(name), name)

    records = as_records(list(forms), columns)
    for record in records:
        record["columns"] = list(map(respell, record["columns"]))
        if record["kind"] == "group" and record["columns"][0] not in exact:
            names, equals, level = record["columns"][0].partition("=")
            record["columns"] = [respell(name.strip()) for name in names.split(",")]
            is_number = Column(record["columns"][0]) in columns
            level = {"false": "0", "true": "1"}.get(level.lower(), level) if is_number else level
            record["level"] = level if equals else None
    return records
