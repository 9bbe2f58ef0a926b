"""Categories and labels: which spellings are one value, and which rows have which."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lusi.tables import missing
from lusi.tables.arrays import Floats, Integers, as_text, to_floats
from lusi.tables.source import ReadOptions, tidy

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2}|\.0{4,})?")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _key(text: str, keep_case: bool) -> str:
    """Equal for ``Yes``, ``yes`` and ``yes.``, and for ``1``, ``+1`` and ``1.0``."""
    key = tidy(unicodedata.normalize("NFKC", text)).replace("\u2212", "-")
    if whole := _WHOLE_NUMBER.fullmatch(key):
        return whole[1]
    if _NUMBER.fullmatch(key) and re.search(r"\.\d*[eE][-+]|\.0+$", key):
        return repr(float(key)).removesuffix(".0")
    key = re.sub(r"(?<=\w)\.$", "", key)
    return key if keep_case else key.casefold()


def _case_has_meaning(texts: Iterable[str]) -> bool:
    """True of genotypes (AA, Aa, aa) and of an alphabet in both cases."""
    short = {text for text in texts if len(text) <= 2 and text.isalpha()}
    genotypes = any(
        t == t[0].upper() + t[0].lower() and {t.upper(), t.lower()} & short for t in short
    )
    return genotypes or sum(len(t) == 1 and t.islower() and t.upper() in short for t in short) > 4


def in_order(texts: Iterable[str]) -> list[str]:
    """Sorted by value if all are numbers, else as text."""
    texts = sorted(texts)
    return sorted(texts, key=float) if all(map(_NUMBER.fullmatch, texts)) else texts


def are_fractions(texts: Sequence[str]) -> bool:
    """Whether all are numbers, with either decimal mark, and not all whole."""
    numbers = [text.replace(",", ".") for text in texts]
    return all(map(_NUMBER.fullmatch, numbers)) and any(float(text) % 1 for text in numbers)


class Levels(NamedTuple):
    """The values of a column, once its spellings are merged."""

    names: tuple[str, ...]
    of_spelling: Floats  # the level of each spelling
    spelling_rows: Integers
    merged: list[list[str]]  # spellings taken as one, the name first

    @property
    def rows(self) -> Floats:
        """How many rows have each level."""
        levels = self.of_spelling.astype(np.intp)
        return np.bincount(levels, self.spelling_rows, len(self.names)).astype(np.float64)

    def recode(self, codes: Floats) -> Floats:
        """From the codes of spellings to those of levels. NaN stays."""
        indices = np.nan_to_num(codes, nan=len(self.of_spelling)).astype(np.intp)
        return np.append(self.of_spelling, np.nan)[indices]


class Spellings:
    """Numbers the texts of one column as they come, block after block."""

    def __init__(self, options: ReadOptions) -> None:
        self._markers = missing.markers(missing.AMONG_TEXTS, options)
        self._codes: dict[str, int] = {}
        self.counts = np.zeros(0, dtype=np.int64)
        self.markers_seen: set[str] = set()

    def __len__(self) -> int:
        return len(self._codes)

    def encode(self, cells: pa.Array) -> Floats:
        """The code of each cell's spelling, NaN if missing."""
        coded = as_text(cells).dictionary_encode(null_encoding="encode")
        known = np.array(
            [self._code(text or "") for text in coded.dictionary.to_pylist()], dtype=float
        )
        codes = known[to_floats(coded.indices).astype(np.intp)]
        counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(self))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        return codes

    def levels(self, keep_case: bool = False) -> Levels:
        """Merge the spellings of each value under its most frequent one, and sort the values."""
        keep_case = keep_case or _case_has_meaning(self._codes)
        groups = defaultdict(list)
        for text in sorted(self._codes, key=lambda text: (-self.counts[self._codes[text]], text)):
            groups[_key(text, keep_case)].append(text)
        position = {name: i for i, name in enumerate(in_order(g[0] for g in groups.values()))}
        level = {text: position[group[0]] for group in groups.values() for text in group}
        of_spelling = np.array([level[text] for text in self._codes], dtype=float)
        merged = [group for group in groups.values() if len(group) > 1]
        return Levels(tuple(position), of_spelling, self.counts, merged)

    def levels_among(self, known: Sequence[str], keep_case: bool) -> Levels:
        """Match the spellings to a model's levels. Values that it lacks follow its own."""
        position = {name: i for i, name in enumerate(known)}
        keep_case = keep_case or _case_has_meaning(known)
        by_key: dict[str, int] = {}
        if not position.keys() >= self._codes.keys():
            by_key = {_key(name, keep_case): i for name, i in position.items()}
        names, of_spelling = list(known), []
        for text in self._codes:
            level = (
                position[text]
                if text in position
                else by_key.setdefault(_key(text, keep_case), len(names))
            )
            if level == len(names):
                names.append(text)
            of_spelling.append(level)
        return Levels(tuple(names), np.array(of_spelling, dtype=float), self.counts, [])

    def _code(self, text: str) -> float:
        text = unicodedata.normalize("NFC", text.replace("\0", "").strip())
        if text.lower() in self._markers:
            self.markers_seen.add(text)
            return np.nan
        return self._codes.setdefault(text, len(self._codes))
