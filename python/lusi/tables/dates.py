"""Dates and times, as seconds since 1970 began in UTC, which is how the estimators count them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa

from lusi.tables.arrays import is_text, to_floats
from lusi.tables.numbers import NumberReader, Parsed

_EPOCH = date(1970, 1, 1).toordinal()
_SECONDS_A_DAY = 86_400
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_TIME = (
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}(?:$|,? |t){_TIME}")
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<next>\d\d?)(?P=mark){_YEAR}",
        rf"{_DAY}\.?[- /]?{_NAME}[- /,]*{_YEAR}",
        rf"{_NAME}[- /]{_DAY}[- /,]+{_YEAR}",
        rf"{_NAME}[- /](?P<year>\d{{4}})",
    )
] + [re.compile(_TIME)]


def _fields(text: str) -> dict[str, str]:
    match = next(filter(None, (form.fullmatch(text.strip().lower()) for form in _FORMS)), None)
    return {key: value for key, value in match.groupdict().items() if value} if match else {}


def _seconds(fields: dict[str, str], order: str) -> float:
    """NaN unless the fields make a date or a time of day."""
    if not fields:
        return np.nan
    hour, minute = int(fields.get("hour", 0)), int(fields.get("minute", 0))
    if "half" in fields:
        hour = hour % 12 + 12 * (fields["half"] == "pm")
    if hour > 24 or minute > 59:
        return np.nan
    if zone := fields.get("zone"):
        minute -= 60 * int(zone) + int(zone[0] + fields.get("zone_minute", "0"))
    seconds = 3600 * hour + 60 * minute + float(fields.get("second", 0))
    if "year" not in fields:
        return seconds
    day, month = fields.get("day", "1"), fields.get("month", "")
    if "first" in fields:
        day, month = (fields["first"], fields["next"])[:: -1 if order == "mdy" else 1]
    if not month.isdecimal():
        month = next((str(i) for i, name in enumerate(_MONTHS, 1) if name.startswith(month)), "0")
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX has it
    try:
        days = date(year, int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return np.nan
    return days * _SECONDS_A_DAY + seconds


def _evident_order(dates: Iterable[dict[str, str]]) -> str | None:
    votes = sum((int(d["first"]) > 12) - (int(d["next"]) > 12) for d in dates if "first" in d)
    return None if votes == 0 else "dmy" if votes > 0 else "mdy"


def spell_dates(name: str, columns: Iterable[str]) -> str:
    """A predicate's name, such as ``visit<=1704067200``, with these columns' bounds as dates."""

    def spell(number: re.Match[str]) -> str:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(float(number[0])))
        return moment.isoformat(" ").removesuffix(" 00:00:00")

    for column in map(re.escape, columns):
        bound = r"-?\d[\d.]{0,13}(e\+0\d)?(?![\d.e])"
        with suppress(OverflowError):
            name = re.sub(rf"^{bound}(?=<=?{column}<)", spell, name)
            for sign in ("<=", ">", "="):
                name = re.sub(rf"(?<={column}{sign}){bound}$", spell, name)
    return name


class DateReader:
    """Reads one column's dates, and remembers whether the day or the month comes first."""

    def __init__(
        self, numbers: NumberReader, order: str | None, order_in_training: str | None = None
    ) -> None:
        self._numbers = numbers
        self._order_in_training = order_in_training
        self.order = order

    def recognises(self, cells: pa.Array) -> bool:
        """Whether most of the first cells are dates."""
        if not is_text(cells):
            return bool(pa.types.is_timestamp(cells.type))
        texts = self._numbers.without_markers(cells)[0].drop_null()[:20].to_pylist()
        dates = [_fields(text) for text in texts]
        valid = sum(any(np.isfinite(_seconds(d, order)) for order in ("dmy", "mdy")) for d in dates)
        return 2 * valid > len(texts)

    def parse(self, cells: pa.Array) -> Parsed:
        """The seconds of each cell."""
        if not is_text(cells) and not pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.string())
        if is_text(cells):
            cells, absent = self._numbers.without_markers(cells)
            for zone in (None, "UTC"):
                with suppress(pa.ArrowInvalid):
                    cells.drop_null()[:8].cast(pa.timestamp("us", zone))  # fails sooner
                    return self.parse(cells.cast(pa.timestamp("us", zone)))
            parsed = self._parse_spelled(cells)
            return parsed._replace(stray=parsed.stray & ~absent)
        ticks = to_floats(cells.cast(pa.int64()))
        seconds = ticks / _TICKS_A_SECOND[cells.type.unit]
        return Parsed(seconds, np.zeros(len(cells), dtype=bool))

    def _parse_spelled(self, cells: pa.Array) -> Parsed:
        coded = cells.dictionary_encode(null_encoding="encode")
        texts = coded.dictionary.to_pylist()
        dates = [_fields(text or "") for text in texts]
        self.order = self.order or _evident_order(dates)
        order = self.order or self._order_in_training
        seconds = np.array([_seconds(fields, order or "dmy") for fields in dates])
        values = seconds[to_floats(coded.indices).astype(np.int64)]
        unclear = (
            t
            for t, d in zip(texts, dates, strict=True)
            if "first" in d and int(d["first"]) != int(d["next"])
        )
        doubt = ""
        if not order and (text := next(unclear, None)):
            doubt = f"{text!r} could start with the day or the month; add --date-order dmy or mdy"
        return Parsed(values, np.isnan(values), doubt=doubt)
