"""The options, shared by the subcommands, that say how a file is written."""

import argparse

from lusi.tables import ReadOptions

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the data file and the options for reading it."""
    parser.add_argument(
        "data", metavar="DATA", help="CSV, TSV, Parquet, xlsx, ARFF or LIBSVM; - for standard input"
    )
    add = parser.add_argument_group("reading (an error tells you when one is needed)").add_argument
    add("--encoding", default="utf-8", metavar="NAME", help="of text files (default: utf-8)")
    add("--separator", type=_separator, metavar="CHAR", help="one character, tab or space")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row is names")
    add("--skip", type=count, default=0, metavar="N", help="lines above the table")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--decimal", choices=_DECIMAL_MARKS, help="the decimal mark")
    add("--date-order", choices=("dmy", "mdy"), help="for dates such as 01/02/2024")
    add("--missing", action="append", default=[], metavar="TEXT", help="also means missing")
    add("--not-missing", action="append", default=[], metavar="TEXT", help="is a value, e.g. NA")


def read_options(args: argparse.Namespace) -> ReadOptions:
    """What the user gave for those options."""
    return ReadOptions(
        encoding=args.encoding,
        separator=args.separator,
        header=args.header,
        skip=args.skip,
        sheet=args.sheet,
        decimal=_DECIMAL_MARKS.get(args.decimal),
        date_order=args.date_order,
        missing=args.missing,
        not_missing=args.not_missing,
    )


def count(text: str) -> int:
    """An argument that is a whole number, not negative."""
    if not text.isdecimal() or len(text) > 9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 999999999")
    return int(text)


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text.lower(), text)
    if len(separator) != 1 or not separator.isascii() or separator in "\"'\r\n":
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return separator
