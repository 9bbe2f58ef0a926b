"""Results as plain text."""

from collections.abc import Iterable, Sequence


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Align columns, the first to the left and the others to the right. Floats get 4 digits."""
    lines = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (header, *rows)
    ]
    first, *others = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([line[0].ljust(first), *map(str.rjust, line[1:], others)]).rstrip()
        for line in lines
    )
