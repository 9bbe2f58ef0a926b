"""Finding the column names and the first row of data among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from lusi.tables import missing
from lusi.tables.source import Hints, TableError, listing, name_key, tidy

Row = Sequence[str]

SAMPLE_ROWS = 200
_COLUMNS_JUDGED = 40  # at each end of a wide table
_DASHES = re.compile(r"[-+=:\u2013\u2014 ]*")
_QUANTITY = re.compile(r"[-+\u2212($\u20ac\u00a3]*[.,]?\d[-+\d.,:/ \u00a0eETZ%)]*")


class Layout(NamedTuple):
    """Where a table starts."""

    names: list[str]
    start: int  # index of the first row of data
    notes: list[str]


def usual_width(rows: Sequence[Row]) -> int:
    """The row length that accounts for the most cells."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (width * counts[width], width))


def find_layout(sample: Sequence[Row], header: bool | None, hints: Hints) -> Layout:
    """Tell titles, column names, units and data apart. ``header`` is the user's word, if any."""
    indices = [i for i, row in enumerate(sample) if any(map(str.strip, row))]
    if not indices:
        raise TableError("the file is empty")
    rows = [[cell.strip() for cell in sample[i]] for i in indices]
    width = usual_width(rows)
    judge = _Judge(rows, width, hints)

    top = None if header is False else judge.row_with_expected_names()
    if top is None:
        top = judge.first_full_row()
        if header is None:
            header = judge.is_header(top)
        # Names of groups of columns stand above the names themselves.
        while header and judge.is_words(top + 1) and _variety(rows[top + 1]) > _variety(rows[top]):
            top += 1
    else:
        header = True

    if header:
        names = _names(rows[top], rows[top + 1 :])
        units = judge.is_words(top + 1) or (width > 1 and _are_dashes(rows[top + 1 : top + 2]))
        start = indices[top + units] + 1
        notes = (
            [f"skipped the units below the header: {listing(filter(None, rows[top + 1]), 3)}"]
            if units
            else []
        )
    else:
        while top > 0 and judge.is_data(top - 1):
            top -= 1
        names, start = [""] * width, indices[top]
        notes = [
            "the first row is data, so columns are named column1, column2, ... (else add --header)"
        ]
    if top > 0:
        titles = (next(filter(None, row)) for row in rows[:top])
        notes.append(f"skipped the text above the table: {listing(titles, 2)}")
    return Layout(names, start, notes)


def _are_dashes(rows: Sequence[Row]) -> bool:
    """As in the rule below a header, or in units of columns that have none."""
    return any(all(_DASHES.fullmatch(cell) for cell in row) for row in rows)


def _variety(row: Row) -> int:
    return len(set(row) - {""})


def _names(header: Row, data: Sequence[Row]) -> list[str]:
    names = [tidy(name) for name in header]
    names[0] = names[0].removeprefix("# ")  # as NumPy writes a header
    width = usual_width(data) if data else len(names)
    if width == len(names) + 1 and any(row[-1] for row in data):
        # R leaves out the name of its row names, which are all different.
        return ["", *names] if len({row[0] for row in data}) == len(data) else names
    while len(names) > width and not names[-1]:
        names.pop()
    return [*names, ""] if width == len(names) + 1 else names


class _Votes(NamedTuple):
    words: int  # texts in columns of numbers
    numbers: list[str]  # numbers in columns of numbers
    strangers: int  # texts that a column of few values does not hold again
    repeats: int  # texts that it does


class _Judge:
    """Compares one of the first rows with the columns below it."""

    def __init__(self, rows: Sequence[Row], width: int, hints: Hints) -> None:
        self._rows = rows
        self._width = width
        self._hints = hints
        self._filled = median(sum(map(bool, row)) for row in rows[len(rows) // 2 :])

    def row_with_expected_names(self) -> int | None:
        if self._hints.names and set(self._hints.names) <= set(self._rows[0]) and self._is_full(0):
            return 0
        expected = {name_key(name) for name in self._hints.names} - {""}
        best, most = None, 0
        for i, row in enumerate(self._rows[:50] if expected else ()):
            hits = len(expected.intersection(map(name_key, row))) if self._is_full(i) else 0
            if hits > most:
                best, most = i, hits
            if most and (most == len(expected) or self.is_data(i)):
                break
        return best

    def first_full_row(self) -> int:
        return next((i for i in range(len(self._rows)) if self._is_full(i)), 0)

    def is_header(self, i: int) -> bool:
        votes = self._votes(i)
        if not votes.numbers:
            return votes.words + votes.strangers >= votes.repeats
        if votes.repeats > votes.words + votes.strangers:
            return False
        if votes.words >= len(votes.numbers):
            return True
        # Years, wavelengths or positions as names.
        if len(votes.numbers) < 3 or not all(
            re.fullmatch(r"\d+(\.\d+)?", n) for n in votes.numbers
        ):
            return False
        steps = [b - a for a, b in pairwise(map(float, votes.numbers))]
        monotone = min(steps) > 0 or max(steps) < 0
        positions = all(name == str(j) for j, name in enumerate(self._rows[i][:-1]))
        fractions = any("." in cell for row in self._rows[i + 1 : i + 3] for cell in row)
        if positions and (fractions or len(steps) >= 5):
            return True
        return monotone and (votes.words > 0 or (votes.strangers > 0 and len(steps) >= 7))

    def is_words(self, i: int) -> bool:
        """Whether a row has words where the rows below have numbers, and nothing of a data row."""
        if i + 1 >= len(self._rows):
            return False
        votes = self._votes(i)
        alone = self._width > 2 and _variety(self._rows[i]) == 1
        return votes.words >= (1 if alone else 2) and not votes.numbers and not votes.repeats

    def is_data(self, i: int) -> bool:
        if len(self._rows[i]) != self._width:
            return False
        votes = self._votes(i)
        return not votes.words and len(votes.numbers) + votes.repeats > votes.strangers

    def _is_full(self, i: int) -> bool:
        row = self._rows[i]
        comment = row[0].startswith("#") and len(row) != self._width
        return not comment and 2 * sum(map(bool, row)) > self._filled

    def _votes(self, i: int) -> _Votes:
        row = self._rows[i]
        below = [
            other for other in self._rows[i + 1 :] if len(other) == self._width and other != row
        ]
        words, numbers, strangers, repeats = 0, [], 0, 0
        for j, cell in enumerate(row[: self._width]):
            if (
                _COLUMNS_JUDGED <= j < self._width - _COLUMNS_JUDGED
                or cell.lower() in missing.AMONG_NUMBERS
            ):
                continue
            column = [other[j] for other in below if other[j].lower() not in missing.AMONG_NUMBERS]
            is_number = bool(_QUANTITY.fullmatch(cell))
            quantities = sum(bool(_QUANTITY.fullmatch(text)) for text in column)
            if is_number and 2 * quantities >= len(column):
                numbers.append(cell)
            elif cell in column or cell in self._hints.values:
                repeats += 1
            elif 2 * quantities > len(column):
                words += 1
            elif 2 * len(set(column)) <= len(column):
                strangers += 1
        return _Votes(words, numbers, strangers, repeats)
