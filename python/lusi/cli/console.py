"""What the subcommands show: results, tables, notes and the progress bar."""

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from lusi._text import format_table as format_table

Progress = Callable[[str, float], None]

_SECONDS_BEFORE_BAR = 0.7
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Result(NamedTuple):
    """What a subcommand found: ``summary`` is printed with ``--json``, ``text`` without."""

    summary: Mapping[str, Any]
    text: str


def printable(text: str) -> str:
    """Spell out control characters, so that a cell's text cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def note(message: str) -> None:
    """Tell the user something beside the result, on standard error."""
    print(f"lusi: note: {printable(message)}", file=sys.stderr)


def to_json(value: Any) -> str:
    """Strict JSON: arrays become lists, and numbers that are not finite become null."""
    return json.dumps(_plain(value), default=str)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a ``progress(stage, fraction)`` that draws a bar once the work proves long.

    The bar goes to standard error, and only if that is a terminal.
    """
    due = time.monotonic() + _SECONDS_BEFORE_BAR if sys.stderr.isatty() else math.inf
    draw: Progress | None = None

    def progress(stage: str, fraction: float) -> None:
        nonlocal draw
        if time.monotonic() >= due:
            draw = draw or stack.enter_context(_bar())
            draw(stage, fraction)

    with ExitStack() as stack:
        yield progress


@contextmanager
def _bar() -> Iterator[Progress]:
    from rich import console, progress  # takes longer to import than a small fit

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=1.0)
        # Rich stops the clock of a task that reaches its total, but more stages may follow.
        yield lambda stage, done: bar.update(task, description=stage, completed=min(done, 0.999))
