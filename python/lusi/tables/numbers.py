"""Numbers as people write them: ``1,234.5``, ``1.234,5``, ``(12)``, ``$5``, ``140 mm``."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lusi.tables import missing
from lusi.tables.arrays import Floats, Mask, from_numpy, from_texts, is_text, to_floats, to_mask
from lusi.tables.source import ReadOptions

_PROBED_CELLS = 32
_SURVEYED_CELLS = 50_000
_THOUSANDS = {".": ",", ",": "."}
_TRUTHS = from_texts(["false", "true"])  # 0 and 1, as in a frame
_UNIT = re.compile(
    r"[-+(]*([$\u20ac\u00a3\u00a5\u20b9]?) ?[-+(]*[\d.,' ]*\d ?([^-\d\s.,:()+].{0,11})?\)?"
)


def _pattern(mark: str) -> str:
    group = f"[{_THOUSANDS[mark]}' ]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


_NUMBER = {mark: _pattern(mark) for mark in ".,"}


class Parsed(NamedTuple):
    """A column read as numbers or as times."""

    values: Floats  # NaN where missing or stray
    stray: Mask  # cells that are neither values nor missing
    remark: str = ""  # a choice that the user should know of
    doubt: str = ""  # why the values cannot be trusted without an option


class NumberReader:
    """Reads the numbers of one file.

    ``1,234`` alone could be either convention. Its column decides, or else the other columns.
    """

    def __init__(
        self, options: ReadOptions, likely_mark: str | None, comma_in_training: bool = False
    ) -> None:
        self._options = options
        self._likely_mark = likely_mark
        self._comma_in_training = comma_in_training
        self._markers = from_texts(sorted(missing.markers(missing.AMONG_NUMBERS, options)))
        self._marker_values = [
            float(text) for text in options.missing if re.fullmatch(r"[-+]?\d+(\.\d*)?", text)
        ]
        self.mark = options.decimal

    def survey(self, columns: Sequence[pa.Array]) -> None:
        """Look for the file's decimal mark, unless it is known."""
        if self.mark or not (texts := [column for column in columns[:1000] if is_text(column)]):
            return
        rows = _SURVEYED_CELLS // len(texts)
        cells = pc.utf8_trim_whitespace(pa.concat_arrays([column[:rows] for column in texts]))
        fits = _fits(cells, ".,")
        points, commas = (fits["."] & ~fits[","]).sum(), (fits[","] & ~fits["."]).sum()
        if points or commas:
            self.mark = "," if commas > points else "."

    def unit(self, cells: pa.Array) -> str:
        """The currency sign or unit that a column's numbers carry, if they all carry the same."""
        units: Counter[str] = Counter()
        for text in cells[:100].drop_null().to_pylist() if is_text(cells) else ():
            if text.strip().lower() not in missing.AMONG_NUMBERS:
                match = _UNIT.fullmatch(unicodedata.normalize("NFKC", text).strip())
                units[(match[1] or match[2] or "") if match else ""] += 1
        unit, count = units.most_common(1)[0] if units else ("", 0)
        return (
            unit if count >= 0.9 * units.total() and not re.fullmatch(r"[eE][-+]?\d+", unit) else ""
        )

    def parse_plain(self, cells: pa.Array) -> Parsed | None:
        """The numbers, if the format stored them or all are written as a program would."""
        if is_text(cells):
            if self.mark == "," or (self._comma_in_training and not self.mark):
                return None
            try:
                if len(cells) > 32 * _PROBED_CELLS:
                    # Arrow goes on to the end after a failure, slowly.
                    cells[:_PROBED_CELLS].cast(pa.float64())
                cells = cells.cast(pa.float64())
            except pa.ArrowInvalid:
                return None
        return self._finish(to_floats(cells), np.zeros(len(cells), dtype=bool))

    def parse(self, cells: pa.Array, unit: str = "") -> Parsed:
        """The numbers, however they are written."""
        if plain := self.parse_plain(cells):
            return plain
        cells, absent = self.without_markers(cells)
        if plain := self.parse_plain(cells):
            return plain
        truths = pc.index_in(pc.ascii_lower(cells), _TRUTHS)
        if truths.null_count == cells.null_count:
            return Parsed(to_floats(truths), np.zeros(len(cells), dtype=bool))
        cells = _respell(cells, unit)
        fits = _fits(cells, self._options.decimal or ".,")
        mark, doubt = self._choose_mark(cells, fits)
        cells = pc.if_else(from_numpy(fits[mark]), cells, pa.nulls(len(cells), pa.string()))
        remark = ""
        if to_mask(pc.match_substring(cells, _THOUSANDS[mark])).any():
            remark = f"read {_THOUSANDS[mark]!r} as the separator of thousands"
        for separator in (_THOUSANDS[mark], "'", " "):
            cells = pc.replace_substring(cells, separator, "")
        if mark == "," and to_mask(pc.match_substring(cells, ",")).any():
            remark = "read ',' as the decimal mark"
            cells = pc.replace_substring(cells, ",", ".")
        parsed = self._finish(to_floats(cells.cast(pa.float64())), ~(fits[mark] | absent))
        return parsed._replace(remark=remark, doubt=doubt)

    def without_markers(self, cells: pa.Array) -> tuple[pa.Array, Mask]:
        """The cells trimmed and null where they say "missing", and where that is."""
        cells = pc.utf8_trim(cells, " \t\n\0\u00a0")
        absent = to_mask(pc.is_in(pc.ascii_lower(cells), self._markers)) | to_mask(cells.is_null())
        return pc.if_else(from_numpy(absent), pa.nulls(len(cells), pa.string()), cells), absent

    def _finish(self, values: Floats, stray: Mask) -> Parsed:
        infinite = np.isinf(values)
        if infinite.any():
            values = np.where(infinite, np.nan, values)
            if not any("inf" in text.lower() for text in self._options.missing):
                stray = stray | infinite
        if self._marker_values:
            values = np.where(np.isin(values, self._marker_values), np.nan, values)
        return Parsed(values, stray)

    def _choose_mark(self, cells: pa.Array, fits: dict[str, Mask]) -> tuple[str, str]:
        counts = {mark: int(fit.sum()) for mark, fit in fits.items()}
        if len(set(counts.values())) == len(counts):
            return max(counts, key=counts.__getitem__), ""
        if self.mark:
            return self.mark, ""
        either = cells.filter(from_numpy(fits["."] & fits[","]))
        commas = either.filter(pc.match_substring(either, ","))
        if len(commas) and self._comma_in_training:
            return ",", ""
        unclear = commas if not self._likely_mark else commas[:0]
        if self._comma_in_training:
            unclear = either.filter(pc.match_substring(either, "."))
        if len(unclear):
            return ".", (
                f"{unclear[0].as_py()!r} could have decimals or thousands; "
                "add --decimal point or --decimal comma"
            )
        return ".", ""


def _fits(cells: pa.Array, marks: str) -> dict[str, Mask]:
    return {mark: to_mask(pc.match_substring_regex(cells, _NUMBER[mark])) for mark in marks}


def _respell(cells: pa.Array, unit: str) -> pa.Array:
    """ASCII digits with the sign in front and no unit."""
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
        cells = pc.replace_substring_regex(cells, "[\u2212\u2013]", "-")
        cells = pc.replace_substring(cells, "\u2019", "'")
    if unit:
        cells = pc.replace_substring_regex(cells, rf" ?\Q{unit}\E ?", "", max_replacements=1)
    if to_mask(pc.match_substring_regex(cells, r"[-)]$")).any():
        cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    return cells
