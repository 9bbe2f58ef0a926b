"""A study's folder: `study.json`, and the score matrices as CSV files under `scores`.

A row is appended as soon as its sample is scored, so the matrices are also the journal from which
an interrupted run resumes. A later row replaces an earlier one of the same sample.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lusi import __version__, _core
from lusi._core import FormatError
from lusi._data import Floats
from lusi._output import atomic_write

Task = dict[str, Any]

FORMAT = "lusi study"
VERSION = 1
MANIFEST = "study.json"

# Settings on which no score depends.
_SAMPLING_SETTINGS = ("seed", "repetitions")
ANALYSIS_SETTINGS = ("pairs", "confidence")


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise FormatError(f"{folder} is not a study's folder: it has no {MANIFEST}")
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise KeyError(FORMAT)
        if manifest["version"] > VERSION:
            raise FormatError(f"{folder} is of a newer format than this lusi reads; upgrade lusi")
        return {key: manifest[key] for key in ("settings", "runs", "facts")}
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise FormatError(f"{path} is damaged, or was not written by lusi") from None


def write_manifest(folder: Path, results: _core.StudyResults, facts: Any) -> None:
    manifest = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    manifest |= {"settings": results.design.settings, "runs": results.runs, "facts": facts}
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, default=np.ndarray.tolist)}"
        for key, value in manifest.items()
    )
    with atomic_write(folder / MANIFEST) as file:
        file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def stored_runs(design: _core.StudyDesign, folder: Path) -> dict[int, int]:
    """The repetitions of each seed in a folder, which must hold a study of this design."""
    manifest = read_manifest(folder)
    stored = _core.StudyDesign(manifest["settings"])
    theirs, ours = (
        json.loads(json.dumps(one.settings, default=np.ndarray.tolist)) for one in (stored, design)
    )
    free = _SAMPLING_SETTINGS + ANALYSIS_SETTINGS
    other = [key for key in ours if theirs[key] != ours[key] and key not in free]
    if other or [c[2] for c in stored.candidates] != [c[2] for c in design.candidates]:
        what = ", ".join(other) or "the order of its classes"
        raise ValueError(f"{folder} holds another study, which differs in: {what}")
    runs = _core.StudyResults(stored, manifest["runs"]).runs
    return {run["seed"]: run["repetitions"] for run in runs}


@contextmanager
def claim(folder: Path) -> Iterator[bool]:
    """Keep other runs out of a folder that is new, empty or a study's; yield which of these."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; name a folder for the study")
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"a study is already running in {folder}") from None
        holds_study = (folder / MANIFEST).exists()
        if not holds_study and any(not name.startswith(".") for name in os.listdir(folder)):
            raise ValueError(f"{folder} holds other files and no study; name a new folder")
        yield holds_study
    finally:
        os.close(handle)


class _Matrix:
    """One file: a row for each sample, a column for each candidate."""

    def __init__(self, path: Path, labels: list[str]) -> None:
        self.path = path
        quoted = ('"' + label.replace('"', '""') + '"' for label in labels)
        self._header = ",".join(["seed", "sample", *quoted]).encode()
        self._columns = len(labels)
        self._lines: dict[tuple[int, int], bytes] = {}
        self._file: BinaryIO | None = None

    def read(self) -> Iterator[tuple[tuple[int, int], Floats]]:
        if not self.path.exists():
            return
        # What follows the last line break was cut off by a crash.
        lines = self.path.read_bytes().replace(b"\r\n", b"\n").split(b"\n")[:-1]
        if lines[:1] not in ([], [self._header]):
            raise FormatError(f"{self.path} has other columns than its study; delete it to refit")
        for number, line in enumerate(lines[1:], 2):
            try:
                seed, sample, *cells = line.split(b",")
                key = int(seed), int(sample)
                row = np.array([float(cell or "nan") for cell in cells]).reshape(self._columns)
            except ValueError:
                raise FormatError(
                    f"line {number} of {self.path} is damaged; delete it to refit its sample"
                ) from None
            self._lines[key] = line
            yield key, row

    def append(self, key: tuple[int, int], row: Floats) -> None:
        if self._file is None:
            self.path.parent.mkdir(exist_ok=True)
            self._file = self.path.open("a+b")
            self._file.seek(0)
            if not self._file.truncate(self._file.read().rfind(b"\n") + 1):
                self._file.write(self._header + b"\n")
        line = self._lines[key] = b"%d,%d%s" % (*key, _core.csv_cells(row))
        self._file.write(line + b"\n")
        self._file.flush()

    def close(self) -> None:
        """Leave the rows in order, so that the file does not depend on how it came about."""
        if self._file is None:
            return
        self._file.close()
        lines = [self._header, *(self._lines[key] for key in sorted(self._lines)), b""]
        if (ordered := b"\n".join(lines)) != self.path.read_bytes():
            with atomic_write(self.path) as file:
                file.write(ordered)


class ScoreFiles:
    """The score matrices of one design in one folder."""

    def __init__(self, folder: Path, design: _core.StudyDesign) -> None:
        labels = [label for _, _, label in design.candidates]
        self._shape = len(design.measures), len(labels)
        self._matrices = {
            (size, refit): [
                _Matrix(folder / "scores" / f"{measure}_n{size}{'_refit' * refit}.csv", labels)
                for measure in design.measures[: design.metrics if refit else None]
            ]
            for size in design.settings["sizes"].tolist()
            for refit in (False, True)
        }

    def read(self) -> Iterator[tuple[Task, Floats]]:
        """Each stored sample, with its scores as `Study.score` gives them."""
        for (size, refit), matrices in self._matrices.items():
            samples: dict[tuple[int, int], Floats] = {}
            for measure, matrix in enumerate(matrices):
                for key, row in matrix.read():
                    samples.setdefault(key, np.full(self._shape, np.nan))[measure] = row
            for (seed, sample), scores in sorted(samples.items()):
                yield {"size": size, "seed": seed, "sample": sample, "refit": refit}, scores

    def append(self, task: Task, scores: Floats) -> None:
        for matrix, row in zip(self._matrices[task["size"], task["refit"]], scores, strict=False):
            matrix.append((task["seed"], task["sample"]), row)

    def close(self) -> None:
        with ExitStack() as stack:
            for matrices in self._matrices.values():
                for matrix in matrices:
                    stack.callback(matrix.close)
