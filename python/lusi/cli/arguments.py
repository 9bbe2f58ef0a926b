"""Parsed arguments as keywords."""

import argparse
from typing import Any


def given_options(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those that the user gave, so that the others keep the library's defaults."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
