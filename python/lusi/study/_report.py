"""The page that answers the thesis's five questions from a study's numbers."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from matplotlib.figure import Figure

from lusi.page import render
from lusi.study._figures import metric_label, metric_name, pair_name, select

if TYPE_CHECKING:
    from lusi.study._results import Results, Row

Cells = list[list[Any]]

_NESTED = (
    "Posteriori, the second class chooses among more candidates with the truth in hand, which "
    "favours it whatever they are worth. "
)
# For each kind of contrast: the question, and what to keep in mind.
_QUESTIONS = {
    "v_matrix": ("Does the V-matrix help?", ""),
    "invariants": ("Do statistical invariants help?", _NESTED),
    "reweight": ("Does reweighting help?", "It was proposed for the sake of classification. "),
    "predicates": ("Does another set of invariants do better?", ""),
    "relaxation": ("Does it help to relax the invariants with δ > 0?", _NESTED),
}
_SYMBOLS = {"regularization": "γ", "delta": "δ"}


class Answer(NamedTuple):
    question: str
    verdicts: list[tuple[str, str]]  # a metric's name, and what each perspective says of it
    counts: Cells
    details: list[tuple[str, Cells]]
    remark: str


def page(results: "Results", figures: dict[str, Figure]) -> str:
    return render(
        "study.html",
        results=results,
        samples=sum(run["repetitions"] for run in results.runs),
        answers=answers(results),
        figures=figures,
        labels={metric: metric_label(results, metric) for metric in results.metrics},
        means={metric: mean_tables(results, metric) for metric in results.metrics},
        shapes=_shape_tables(results),
        choices=_choice_tables(results),
        classes=_class_table(results),
    )


def answers(results: "Results") -> list[Answer]:
    """The five questions, and one more for each other option that sets two classes apart."""
    effects = dict.fromkeys([*_QUESTIONS, *(row["effect"] for row in results.effects)])
    return [_answer(results, effect) for effect in effects]


def verdict(rows: "list[Row]") -> str:
    """What the intervals of some paired differences say of the second class."""
    better, worse = _tally(rows)
    if better and worse:
        return f"mixed ({better} better and {worse} worse of {len(rows)})"
    if worse:
        how_often = "it is" if 2 * worse > len(rows) else "sometimes"
        return f"no, {how_often} worse ({worse} of {len(rows)})"
    if better:
        return f"{'yes' if 2 * better > len(rows) else 'sometimes'} ({better} of {len(rows)})"
    return "no clear difference"


def mean_tables(results: "Results", metric: str) -> list[tuple[str, Cells]]:
    def table(perspective: str) -> Cells:
        rows = select(results.marginals, perspective=perspective, metric=metric)
        return _by_size(results, [(r["model_class"], f"{r['mean']:.4f}") for r in rows])

    return [(perspective, table(perspective)) for perspective in results.perspectives]


def _tally(rows: "list[Row]") -> tuple[int, int]:
    return sum(row["mean_low"] > 0 for row in rows), sum(row["mean_high"] < 0 for row in rows)


def _answer(results: "Results", effect: str) -> Answer:
    question, remark = _QUESTIONS.get(effect, (f"Does changing {effect} help?", ""))
    counts: Cells = [["", "comparisons", "better", "worse", "least gain", "greatest gain"]]
    answer = Answer(question, [], counts, [], remark)
    if not select(results.effects, effect=effect):
        return answer
    for metric in results.metrics:
        said = []
        for perspective in results.perspectives:
            rows = select(results.effects, effect=effect, metric=metric, perspective=perspective)
            gains = [row["mean"] for row in rows]
            title = f"{metric_name(metric)}, {perspective}"
            said.append(f"{perspective}: {verdict(rows)}")
            counts.append(
                [title, len(rows), *_tally(rows), f"{min(gains):+.4f}", f"{max(gains):+.4f}"]
            )
            cells = [(pair_name(r), f"{r['mean']:+.4f}" + "*" * any(_tally([r]))) for r in rows]
            answer.details.append((title, _by_size(results, cells)))
        answer.verdicts.append((metric_name(metric), "; ".join(said)))
    return answer


def _by_size(results: "Results", cells: list[tuple[str, str]]) -> Cells:
    """A row for each name and a column for each size, from cells that come size by size."""
    rows: dict[str, list[str]] = {}
    for name, cell in cells:
        rows.setdefault(name, [name]).append(cell)
    return [["", *(f"n = {size}" for size in results.settings["sizes"])], *rows.values()]


def _shape_tables(results: "Results") -> list[tuple[str, Cells]]:
    def shape(row: "Row") -> str:
        return (
            "–" if math.isnan(row["skewness"]) else f"{row['skewness']:.2f}, {row['kurtosis']:.1f}"
        )

    def table(perspective: str) -> Cells:
        rows = select(results.differences, perspective=perspective, metric=results.metrics[0])
        return _by_size(results, [(pair_name(row), shape(row)) for row in rows])

    return [(perspective, table(perspective)) for perspective in results.perspectives]


def _choice_tables(results: "Results") -> list[tuple[str, Cells]]:
    def table(metric: str) -> Cells:
        cells = [
            (row["model_class"], _options({name: row[name] for name in results.varied}))
            for row in select(results.best, metric=metric)
        ]
        return _by_size(results, cells)

    return [(metric_name(metric), table(metric)) for metric in results.metrics]


def _class_table(results: "Results") -> list[tuple[str, str]]:
    settings = results.settings
    own = [(name, _options(options)) for name, options in settings["classes"].items()]
    return [
        ("all classes", _options(settings["model"])),
        ("grid", _options(settings["grid"])),
        *own,
    ]


def _options(options: dict[str, Any]) -> str:
    given = {name: value for name, value in options.items() if value is not None}
    return ", ".join(f"{_SYMBOLS.get(k, k)} = {_value(v)}" for k, v in given.items()) or "–"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"({_options(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)
