"""A finished study, and the files made from it."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lusi import _core
from lusi._data import Floats
from lusi._output import PathLike, atomic_write
from lusi.study._folder import MANIFEST, stored_runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]

_TABLES = ("marginals", "differences", "effects", "best")
_FIGURES = ("means_*", "differences_*", "medians_*", "density", "probability")


class Results:
    """What a study found. Each table is a list of dicts, which ``pandas.DataFrame`` takes.

    Attributes
    ----------
    marginals : table
        Each class's score by perspective, metric and sample size: mean and median with their
        intervals, skewness and kurtosis.
    differences : table
        The same for the paired differences ``model_class`` minus ``versus`` of the `pairs`.
    effects : table
        The same for every two classes that differ in one option, and for δ = 0 against any δ.
    best : table
        Each class's priori choice from its grid.
    settings : dict
        With every default written out.
    facts : dict
        The population's ``prevalence``, the ``scales`` that divide the metrics, and its curves.
    metrics : list of str
    runs : list of dict
        The ``seed`` and ``repetitions`` of each run that the samples come from.
    fits, refits : int
        The models scored on the first samples, and on the second for the priori perspective.
    notes : list of str
        How a table's file was read, and how many fits had to be stabilised.
    """

    def __init__(self, scores: _core.StudyResults, facts: Any, notes: Sequence[str] = ()) -> None:
        analysis: Any = scores.analyse()
        self._scores = scores
        self.marginals: list[Row] = analysis["marginals"]
        self.differences: list[Row] = analysis["differences"]
        self.effects: list[Row] = analysis["effects"]
        self.varied: list[str] = list(
            dict.fromkeys(name for _, point, _ in scores.design.candidates for name in point)
        )
        self.best: list[Row] = [
            {key: row[key] for key in ("metric", "sample_size", "model_class")}
            | {name: row["point"].get(name) for name in self.varied}
            | {"mean": row["mean"]}
            for row in analysis["best"]
        ]
        self.settings: dict[str, Any] = scores.design.settings
        self.settings["sizes"] = self.settings["sizes"].tolist()
        self.facts: dict[str, Any] = facts
        self.metrics: list[str] = scores.design.measures[: scores.design.metrics]
        self.runs: list[Row] = scores.runs
        self.fits: int = analysis["fits"]
        self.refits: int = analysis["refits"]
        self.notes = list(notes)
        if analysis["stabilised"]:
            self.notes.append(
                f"{analysis['stabilised']:,} of the {self.fits:,} fits needed a jitter of 1e-6, "
                "as the Gaussian kernel could not meet their invariants without it"
            )

    def __repr__(self) -> str:
        classes = ", ".join(self.settings["classes"])
        return f"<study of {classes} at sizes {self.settings['sizes']}: {self.fits} fits>"

    @property
    def perspectives(self) -> list[str]:
        return list(dict.fromkeys(row["perspective"] for row in self.marginals))

    def candidates(self, model_class: str) -> list[Row]:
        """The points of a class's grid, in the order of the columns of `scores`."""
        candidates = self._scores.design.candidates
        return [candidates[column][1] for column in self._columns(model_class)]

    def scores(
        self, model_class: str, sample_size: int, metric: str, *, refit: bool = False
    ) -> Floats:
        """A row for each sample and a column for each candidate of the class.

        With `refit`, the second set of samples, where all but the priori choices are NaN. With
        folds, the metric ``"cv_brier"`` is the criterion of the validated perspective. With a
        Gaussian kernel and invariants, ``"stabilised"`` is 1 for each fit that needed a jitter.
        """
        measures = self._scores.design.measures
        if metric not in measures:
            raise ValueError(f"there is no metric {metric!r}, only {', '.join(measures)}")
        matrix: Floats = self._scores.scores(sample_size, refit, measures.index(metric))
        return matrix[:, self._columns(model_class)]

    def figures(self) -> "dict[str, Figure]":
        """Matplotlib figures by name."""
        from lusi.study._figures import all_figures

        return all_figures(self)

    def report(self) -> str:
        """One self-contained HTML page."""
        from lusi.study._report import page

        return page(self, self.figures())

    def write(self, folder: PathLike, *, report: bool = True) -> None:
        """Write the tables as CSV files and, with `report`, the figures and `report.html`."""
        path = Path(folder)
        runs = {run["seed"]: run["repetitions"] for run in self.runs}
        if (path / MANIFEST).exists() and stored_runs(self._scores.design, path) != runs:
            raise ValueError(f"{folder} holds another study, which differs in its samples")
        path.mkdir(parents=True, exist_ok=True)
        for name in _TABLES:
            _write_csv(path / f"{name}.csv", getattr(self, name))
        if not report:
            return
        from lusi.study._report import page

        figures = self.figures()
        (path / "figures").mkdir(exist_ok=True)
        for name, figure in figures.items():
            with atomic_write(path / "figures" / f"{name}.png") as file:
                figure.savefig(file, format="png", dpi=130)
            figure.set_layout_engine("none")  # it is laid out now; the page need not repeat that
        with atomic_write(path / "report.html") as file:
            file.write(page(self, figures).encode())

    def _columns(self, model_class: str) -> list[int]:
        if model_class not in self.settings["classes"]:
            known = ", ".join(self.settings["classes"])
            raise ValueError(f"there is no class {model_class!r}, only {known}")
        return [j for j, c in enumerate(self._scores.design.candidates) if c[0] == model_class]


def remove_outputs(folder: Path) -> None:
    """Remove what `Results.write` made, before further samples make it untrue."""
    figures = (f"figures/{name}.png" for name in _FIGURES)
    for pattern in ("report.html", *(f"{name}.csv" for name in _TABLES), *figures):
        for path in folder.glob(pattern):
            path.unlink()


def _write_csv(path: Path, rows: list[Row]) -> None:
    if not rows:
        path.unlink(missing_ok=True)
        return
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(
        [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in row.values()]
        for row in rows
    )
    with atomic_write(path) as file:
        file.write(text.getvalue().encode())
