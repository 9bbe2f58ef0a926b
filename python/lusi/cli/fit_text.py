"""The summary of ``lusi fit`` in words and tables."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lusi._text import format_table
from lusi.tables.dates import spell_dates
from lusi.tables.source import counted, listing
from lusi.validation import Validation

Summary = Mapping[str, Any]

_WIDTH = 100
_MOST_LISTED = 12
_MOST_INVARIANTS = 20
_INVARIANT_KEYS = ("class", "observed", "target", "before", "fitted", "width", "multiplier")


def describe_fit(summary: Summary, validation: Validation | None) -> str:
    """The same facts as ``--json`` gives, less the long lists."""
    model = summary["model"]
    parts = [
        "\n".join(_field(*pair) for pair in (*_data(summary), *_model(model))),
        _invariants(model["invariants"], summary["dates"]),
        repr(validation) if validation else "",
        "\n".join(_outputs(summary)),
    ]
    return "\n\n".join(filter(None, parts))


def _field(title: str, text: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=f"{title:<12}",
        subsequent_indent=" " * 12,
        break_on_hyphens=False,
    )


def _with_details(details: Mapping[str, object]) -> str:
    shown = [f"{name} ({detail})" for name, detail in list(details.items())[:_MOST_LISTED]]
    more = len(details) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _data(summary: Summary) -> Iterator[tuple[str, str]]:
    size = f"{counted(summary['rows'], 'row')}, {counted(summary['features'], 'feature')}"
    gaps = summary["missing_cells"]
    yield "Data", size + (f", {counted(gaps, 'missing cell')}" if gaps else "")
    rows = {name: f"{count:,}" for name, count in summary["class_rows"].items()}
    yield "Target", f"{summary['target']}: {_with_details(rows) or 'a measurement'}"
    if summary["categories"]:
        levels = {name: counted(count, "value") for name, count in summary["categories"].items()}
        yield "Categories", _with_details(levels)
    if summary["dates"]:
        yield "Times", listing(summary["dates"])
    if summary["units"]:
        yield "Units", _with_details(summary["units"])
    by_reason = defaultdict(list)
    for name, reason in summary["left_out"].items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        remedy = "" if reason in ("empty", "ignored") else " (--keep overrules this)"
        yield "Left out", f"{listing(names)}: {reason}{remedy}"
    for note in summary["notes"]:
        yield "Note", note


def _model(model: Summary) -> Iterator[tuple[str, str]]:
    if model["kind"] == "auto":
        weights = {member["name"]: f"{member['weight']:.0%}" for member in model["members"][:3]}
        yield "Model", "automatic" + (f", led by {_with_details(weights)}" if weights else "")
        return
    chosen = ("regularization", "bandwidth", "delta", "selection_threshold", "jitter", "rank")
    values = [f"{key.replace('_', ' ')} {model[key]:.4g}" for key in chosen if model.get(key)]
    yield "Model", ", ".join([f"exact, {model['backend'].replace('_', '-')} back end", *values])
    residuals = ", ".join(f"{name} {value:.1e}" for name, value in model["residuals"].items())
    yield "Solver", f"{model['status']}; residuals: {residuals}"


def _invariants(invariants: Sequence[Summary], dates: Sequence[str]) -> str:
    if not invariants:
        return ""
    keys = [key for key in _INVARIANT_KEYS if any(item.get(key) is not None for item in invariants)]
    rows = [
        [spell_dates(item["name"], dates), *("" if item[k] is None else item[k] for k in keys)]
        for item in invariants[:_MOST_INVARIANTS]
    ]
    more = len(invariants) - len(rows)
    table = format_table(["Invariant", *keys], rows)
    return table + (f"\nand {more:,} more, which --json lists" if more else "")


def _outputs(summary: Summary) -> Iterator[str]:
    for key, what in (("out_of_fold", "the cross-validated predictions"), ("report", "the report")):
        if summary[key]:
            yield f"Wrote {what} to {summary[key]}."
    if summary["output"]:
        yield f"Wrote the model to {summary['output']}. Keep it as private as the data."
    else:
        yield "The model was not saved; add -o FILE to keep it."
