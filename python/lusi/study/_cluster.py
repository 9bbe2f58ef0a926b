"""Scoring a study's samples on the workers of a Dask cluster."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from lusi._data import Floats, Progress
from lusi.study._config import Recipe
from lusi.study._folder import Task

# Enough batches to keep every worker busy to the end, and little to repeat when one is lost.
_BATCHES_PER_THREAD = 8
_MOST_TASKS_IN_BATCH = 32


@contextmanager
def cluster_scorer(
    recipe: Recipe, scheduler: Any, progress: Progress | None
) -> Iterator[Callable[[list[Task], Callable[[int, Floats], None]], None]]:
    """Yield a function like `Study.score` that works through a client or a scheduler's address."""
    try:
        import distributed
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install 'lusi[dask]'") from None

    def score(tasks: list[Task], done: Callable[[int, Floats], None]) -> None:
        stage = "refitting the best" if all(task["refit"] for task in tasks) else "fitting"
        while not (threads := sum(client.nthreads().values())):
            if progress:
                progress("waiting for a worker", 0.0)
            time.sleep(0.1)
        step = max(1, min(_MOST_TASKS_IN_BATCH, len(tasks) // (threads * _BATCHES_PER_THREAD)))
        starts = range(0, len(tasks), step)
        batches = [tasks[start : start + step] for start in starts]
        futures = client.map(_score, batches, recipe=shared, pure=False)
        start_of = dict(zip(futures, starts, strict=True))
        try:
            arriving = distributed.as_completed(futures, loop=client.loop)
            for finished, future in enumerate(arriving, 1):
                for offset, scores in future.result():
                    done(start_of[future] + offset, scores)
                future.release()  # or it would be computed again if its worker were lost
                if progress:
                    progress(stage, finished / len(futures))
        except (distributed.KilledWorker, CancelledError) as error:
            raise ConnectionError(f"the cluster stopped before the study's end: {error}") from None
        finally:
            for future in futures:
                future.release()

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        # The result of a task, unlike scattered data, outlives the workers that hold it.
        shared = client.submit(lambda: recipe, pure=False)
        yield score


def _score(tasks: list[Task], recipe: Recipe) -> list[tuple[int, Floats]]:
    scored: list[tuple[int, Floats]] = []
    recipe.build().score(tasks, lambda i, scores: scored.append((i, scores)), threads=1)
    return scored
