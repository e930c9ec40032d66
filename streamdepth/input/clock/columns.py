"""Which columns hold the clock."""

import math
import re
from collections.abc import Container, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import Any

from streamdepth.input.clock import numbers
from streamdepth.input.clock.reader import as_number, is_time_of_day, joined
from streamdepth.input.clock.texts import LONGEST_TIME, parse, split_days
from streamdepth.input.columns import loosely, unnamed
from streamdepth.input.names import CALENDAR_PARTS, TIME, kind_of, may_be_clock, words_of

_ELAPSED = re.compile(r"uptime|millis|micros|elapsed|\b(s|secs?|seconds|ms|us|ns)\b")
_DATE_IN_TEXT = re.compile(r"\d+(\W)\s?\w+\1\s?\d|\d\d:\d\d|\d{8}T\d{4}|\d,? \d{4}")
_YEARS = range(1900, 2100)
_CALENDAR_NAMES = [
    re.compile(names)
    for names in (
        "y+|yr|year",
        "mm?|mon?|month",
        "dd?|d[ay]|day",
        "hh?|hr|hour",
        "mm?|m[in]|min|minute",
        "ss?|sec|second",
    )
]


def is_date_or_time(cell: object) -> bool:
    """Whether the cell is text that gives a date, with or without a time of day."""
    if not isinstance(cell, str) or len(cell) > LONGEST_TIME or not _DATE_IN_TEXT.search(cell):
        return False
    day = split_days([cell]).texts[0]
    return not all(math.isnan(parse(day, order).clock) for order in ("day", "month"))


def find_clock(
    first_row: Mapping[str, Any], named: str | None, features: Container[str]
) -> list[str]:
    """One column, a date and a time of day, or the calendar's parts; by names and first values."""
    cells = {name: cell for name, cell in first_row.items() if name not in features}
    pairs = [
        [date, time]
        for before, after in pairwise(cells)
        for date, time in ((before, after), (after, before))
        if _is_pair(date, time, cells)
    ]
    if named is not None:
        pair = next((pair for pair in pairs if named in pair), None)
        return pair or [named]
    by_name = [name for name in cells if _kind(name) == TIME]
    by_name.sort(key=lambda name: not re.search("time|date", name.lower()))
    for name in (*by_name, *cells):
        if pair := next((pair for pair in pairs if name in pair), None):
            return pair
        if _is_clock(name, cells[name]):
            return [name]
    spelt = {loosely(name): name for name in cells}
    if all(part in spelt for part in CALENDAR_PARTS[:3]):
        return [spelt[part] for part in CALENDAR_PARTS if part in spelt]
    return _abbreviated_calendar(cells) or by_name[:1]


def _abbreviated_calendar(cells: Mapping[str, Any]) -> list[str]:
    """As `YY MM DD hh mm`. Such short names say what they are only in this order."""
    names = list(cells)
    for at, name in enumerate(names):
        if as_number(cells[name]) in _YEARS:
            parts = zip(_CALENDAR_NAMES, names[at:], strict=False)
            found = list(takewhile(lambda pair: pair[0].fullmatch(words_of(pair[1])), parts))
            if len(found) >= 3:
                return [name for _, name in found]
    return []


def clock_cells(columns: Sequence[Sequence[Any]]) -> Sequence[Any]:
    """The cells of the clock's columns, as one for each row."""
    if len(columns) == 1:
        return columns[0]
    if len(columns) == 2:
        return joined(*columns)
    pattern = "{}-{:0>2}-{:0>2} {:0>2}:{:0>2}:{:0>2}"
    return [
        pattern.format(*(str(part).strip().removesuffix(".0") for part in parts), 0, 0, 0)
        for parts in zip(*columns, strict=True)
    ]


def _kind(name: str) -> str | None:
    return kind_of(name.rpartition(".")[2]) or kind_of(name)


def _is_pair(date: str, time: str, cells: Mapping[str, Any]) -> bool:
    day, hour = cells[date], cells[time]
    if (loosely(date), loosely(time)) == ("date", "time"):
        dated = is_date_or_time(hour) and not is_time_of_day(hour)
        return not dated and not as_number(hour) > 1 and not _has_time(day)
    timed = is_time_of_day(hour) or (loosely(time) == "hour" and as_number(hour) in range(25))
    if not (timed and is_date_or_time(day)):
        return False
    return ":" not in day or (loosely(date) == "date" and not _has_time(day))


def _has_time(cell: object) -> bool:
    return isinstance(cell, str) and split_days([cell]).seconds[0] > 0


def _is_clock(name: str, cell: object) -> bool:
    number = as_number(cell)
    if math.isnan(number):
        # A version such as 1.2.10 is a date too, so a name must vouch for one with dots alone.
        vouched = _kind(name) == TIME or not re.fullmatch(r"[^.]*\.\d+\.\d\d", str(cell))
        return vouched and is_date_or_time(cell)
    if _kind(name) != TIME:
        suits = may_be_clock(name.rpartition(".")[2]) or name in (unnamed(0), "dt")
        suits |= name == "x" and numbers.unix_unit(number) == "milliseconds"  # a chart's points
        return suits and numbers.unix_unit(number) is not None
    if numbers.is_serial(number):
        return not _ELAPSED.search(name.lower())
    return numbers.unix_unit(number) is not None or bool(numbers.is_compact_date(number))
