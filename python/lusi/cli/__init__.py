"""The ``lusi`` command.

Each subcommand is the module of its name in this package, imported only when it is run. It has
``add_arguments(parser)`` and ``run(args) -> Result``. A ``ValueError``, ``OSError`` or
``MemoryError`` from it reaches the user as one line.
"""

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from lusi.cli.console import printable, to_json

COMMANDS: dict[str, str] = {
    "fit": "learn to predict one column of a table from the others",
    "predict": "write a model's predictions for the rows of a table",
    "evaluate": "score and audit a model on labelled rows",
    "theory": "compute bounds, capacities, margins and regularised solutions",
    "study": "fit classes of models to many samples and compare them",
}

_BAD_INPUT = 1
_BAD_USAGE = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    """Reports a wrong argument in one line, and takes ``--json`` at every level."""

    def __init__(self, **options: Any) -> None:
        layout = partial(argparse.HelpFormatter, max_help_position=32, width=100)
        super().__init__(**{"formatter_class": layout, **options, "allow_abbrev": False})
        self.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )

    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{message} (see {self.prog} --help)")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="lusi", description="Class probabilities from tables.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    chosen = next((word for word in argv if not word.startswith("-")), None)
    for name, purpose in COMMANDS.items():
        subparser = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        if name == chosen:
            importlib.import_module(f"lusi.cli.{name}").add_arguments(subparser)
    args = parser.parse_args(argv, argparse.Namespace(json=False))
    if args.version:
        print("lusi", importlib.import_module("lusi").__version__)
        parser.exit()
    if args.command is None:
        parser.print_help()
        parser.exit()
    return args


def _fail(message: str, status: int, as_json: bool) -> int:
    line = printable(" ".join(message.splitlines()))
    print(f"lusi: error: {line}", file=sys.stderr)
    if as_json:
        print(to_json({"error": line}))
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    as_json = "--json" in argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not lose a finished fit's summary.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parse(argv)
        result = importlib.import_module(f"lusi.cli.{args.command}").run(args)
        if args.json or result.text:
            print(to_json(result.summary) if args.json else printable(result.text), flush=True)
    except _UsageError as error:
        return _fail(str(error), _BAD_USAGE, as_json)
    except BrokenPipeError:
        # As in `lusi predict ... | head`. Without this Python complains again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(cause, _BAD_INPUT, as_json)
    except ValueError as error:
        return _fail(str(error), _BAD_INPUT, as_json)
    except MemoryError as error:
        return _fail(f"out of memory ({error})".removesuffix(" ()"), _BAD_INPUT, as_json)
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED, as_json)
    return 0


def start() -> int:
    """``main`` in a process of its own, which is set up to start and end quickly."""
    # The library runs BLAS on its own threads, so OpenBLAS need not start a pool.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator reserves a gigabyte of addresses, which counts against `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    status = main()
    gc.freeze()
    return status
