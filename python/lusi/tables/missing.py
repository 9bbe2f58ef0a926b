"""The ways in which files say that a value is missing."""

from lusi.tables.source import ReadOptions

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}

# All in lower case. "None" and "-" can be categories or classes, so they count only among numbers.
AMONG_TEXTS = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", "\\n", *_SPREADSHEET_ERRORS})
AMONG_NUMBERS = AMONG_TEXTS | {
    "none",
    "nat",
    "n.a.",
    "missing",
    "<null>",
    ".",
    "-",
    "--",
    "\u2013",
    "\u2014",
}


def markers(usual: frozenset[str], options: ReadOptions) -> frozenset[str]:
    """The usual markers, amended by the user's."""
    added = {text.strip().lower() for text in options.missing}
    return (usual | added) - {text.strip().lower() for text in options.not_missing}
