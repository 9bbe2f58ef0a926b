"""Running, resuming, pooling and reopening studies."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lusi import _core
from lusi._data import Floats, Progress
from lusi._output import PathLike
from lusi.study import _folder
from lusi.study._config import Config, Recipe, read_recipe
from lusi.study._folder import ScoreFiles, Task
from lusi.study._results import Results, remove_outputs

Done = Callable[[int, Floats], None]
Scorer = Callable[[list[Task], Done], None]


def run(
    config: Config = None,
    folder: PathLike | None = None,
    *,
    report: bool = True,
    threads: int = 0,
    scheduler: Any = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Results:
    """Run a study, or whatever its folder still lacks, and analyse it.

    Parameters
    ----------
    config : path, str or mapping, optional
        A TOML file, the name of a shipped configuration, or settings. The default is the thesis's.
    folder : path, optional
        Where to keep the scores, tables, figures and report. It must be new, empty, or hold the
        same study with no more repetitions.
    report : bool, default=True
        Whether the folder gets the figures and the page.
    threads : int, default=0
        0 uses all cores. The numbers do not depend on it.
    scheduler : str or distributed.Client, optional
        A Dask scheduler whose workers score the samples.
    progress : callable, optional
        Called as ``progress(stage, fraction)``.
    **settings
        Settings that replace those of `config`. Functions are allowed here.

    Examples
    --------
    >>> results = run(sizes=[25], repetitions=20, classes=["SVM", "vSVM"])
    >>> results.scores("vSVM", 25, "l2").shape
    (20, 6)
    """
    recipe = read_recipe(config, settings)
    return _complete(recipe, folder, [], report, threads, scheduler, progress)


def combine(
    sources: Sequence[PathLike],
    folder: PathLike | None = None,
    config: Config = None,
    *,
    report: bool = True,
    threads: int = 0,
    scheduler: Any = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Results:
    """Pool the samples of several runs of one study, which are left as they are.

    A sample that two runs share counts once. The pooled samples may prefer other candidates, which
    are then refitted, so a study with functions or a table needs its `config` or `settings` again.
    The other parameters are those of `run`.
    """
    if isinstance(sources, str | Path) or not sources:
        raise ValueError("combine takes a list of folders")
    paths = [Path(source) for source in sources]
    if config is None:
        config = _folder.read_manifest(paths[0])["settings"]
        if config["population"]["table"] and "table" not in settings.get("population", {}):
            raise ValueError(
                f"{paths[0]} does not hold its table; name it or the configuration again"
            )
    recipe = read_recipe(config, settings)
    return _complete(recipe, folder, paths, report, threads, scheduler, progress)


def load(folder: PathLike, **settings: Any) -> Results:
    """Analyse a finished study again without fitting, with new `pairs` or `confidence` if given."""
    for key in settings.keys() - set(_folder.ANALYSIS_SETTINGS):
        raise ValueError(f"only pairs and confidence can be changed without refitting, not {key}")
    manifest = _folder.read_manifest(Path(folder))
    design = _core.StudyDesign(manifest["settings"] | settings)
    results = _core.StudyResults(design, manifest["runs"])
    for task, scores in ScoreFiles(Path(folder), design).read():
        results.store(task, scores)
    return Results(results, manifest["facts"])


def sample(
    size: int, index: int = 0, config: Config = None, *, refit: bool = False, **settings: Any
) -> tuple[Floats, Floats]:
    """The rows and labels of a study's sample; with `refit`, of its second set."""
    study = read_recipe(config, settings).build()
    seed = study.design.settings["seed"]
    x, y = study.sample({"size": size, "seed": seed, "sample": index, "refit": refit})
    return x, y


def _complete(
    recipe: Recipe,
    folder: PathLike | None,
    sources: list[Path],
    report: bool,
    threads: int,
    scheduler: Any,
    progress: Progress | None,
) -> Results:
    study = recipe.build()
    runs = _runs(study, sources)
    results = _core.StudyResults(study.design, _listed(runs))
    shared = [pair for source in sources for pair in _read(study, source)]
    with ExitStack() as stack:
        score = stack.enter_context(_scorer(recipe, study, threads, scheduler, progress))
        files = None
        if folder is not None:
            path = Path(folder)
            files = ScoreFiles(path, study.design)
            if stack.enter_context(_folder.claim(path)):
                results = _core.StudyResults(study.design, _listed(_extended(study, path, runs)))
                for task, scores in _read(study, path, files):
                    results.store(task, scores)
            _folder.write_manifest(path, results, study.facts)
            stack.enter_context(closing(files))
            if results.pending():
                remove_outputs(path)

        def keep(task: Task, scores: Floats) -> None:
            results.store(task, scores)
            if files:
                files.append(task, scores)

        for task, scores in shared:
            keep(task, scores)
        while tasks := results.pending():
            score(tasks, lambda i, scores: keep(tasks[i], scores))
        found = Results(results, study.facts, recipe.notes)
        if folder is not None:
            found.write(folder, report=report)
    return found


@contextmanager
def _scorer(
    recipe: Recipe, study: _core.Study, threads: int, scheduler: Any, progress: Progress | None
) -> Iterator[Scorer]:
    if threads < 0:
        raise ValueError(f"threads must be 0 (all cores) or more, not {threads}")
    if scheduler is None:
        yield lambda tasks, done: study.score(tasks, done, threads, progress)
        return
    from lusi.study._cluster import cluster_scorer

    with cluster_scorer(recipe, scheduler, progress) as score:
        yield score


def _listed(runs: dict[int, int]) -> list[dict[str, int]]:
    return [{"seed": seed, "repetitions": count} for seed, count in sorted(runs.items())]


def _runs(study: _core.Study, sources: list[Path]) -> dict[int, int]:
    """The repetitions of each seed: those of the folders to pool, or else of the settings."""
    settings = study.design.settings
    runs = {} if sources else {settings["seed"]: settings["repetitions"]}
    for source in sources:
        for seed, count in _folder.stored_runs(study.design, source).items():
            runs[seed] = max(count, runs.get(seed, 0))
    return runs


def _extended(study: _core.Study, folder: Path, runs: dict[int, int]) -> dict[int, int]:
    """The folder's runs, with the further repetitions of `runs`."""
    stored = _folder.stored_runs(study.design, folder)
    for seed, count in runs.items():
        if seed not in stored:
            raise ValueError(
                f"{folder} holds a run with another seed; name a new folder, then combine the two"
            )
        if count < stored[seed]:
            raise ValueError(
                f"{folder} holds {stored[seed]} repetitions, more than {count}; name a new folder"
            )
    return stored | runs


def _read(
    study: _core.Study, folder: Path, files: ScoreFiles | None = None
) -> list[tuple[Task, Floats]]:
    """The stored scores. One sample is fitted again, as settings cannot show a changed function."""
    stored = list((files or ScoreFiles(folder, study.design)).read())
    whole = ((task, scores) for task, scores in stored if np.isfinite(scores).all())
    if probe := next(whole, None):
        again: list[Floats] = []
        study.score([probe[0]], lambda _, scores: again.append(scores))
        if not np.allclose(again[0], probe[1], rtol=1e-5, atol=1e-6):
            raise ValueError(
                f"{folder} holds another study: the settings are the same, but they now give other "
                "scores. Has one of its functions changed?"
            )
    return stored
