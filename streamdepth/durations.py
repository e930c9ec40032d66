"""Lengths of time, written as "90s" or "7d"."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "min": 60, "m": 60, "s": 1, "ms": 0.001}
_PART = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(w|d|h|min|ms|m|s)\s*")
_LONGEST = timedelta(days=36_500)
_EXPECTED = "a duration such as '90s', '15m', '12h' or '7d'"


def parse_duration(value: Any, expected: str = _EXPECTED) -> timedelta:
    """A `timedelta`, or text such as "1h30m"; raises `ValueError` for anything else."""
    if isinstance(value, str) and value and not _PART.sub("", value):
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in _PART.findall(value))
    elif isinstance(value, timedelta):
        seconds = value.total_seconds()
    else:
        raise ValueError(f"expected {expected}")
    if not 0.001 <= seconds <= _LONGEST.total_seconds():
        raise ValueError("expected a duration from a millisecond to a hundred years")
    return timedelta(seconds=seconds)


def duration_text(duration: timedelta) -> str:
    """The duration in the largest unit that divides it."""
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:f}".rstrip("0").rstrip(".") + unit


def parse_rows_or_duration(value: Any) -> int | timedelta:
    if not str(value).isdecimal():
        return parse_duration(value, f"a number of rows, or {_EXPECTED}")
    if not 1 <= int(value) <= 10**15:
        raise ValueError("expected from 1 to 10**15 rows")
    return int(value)


def _written(value: int | timedelta) -> int | str:
    return duration_text(value) if isinstance(value, timedelta) else value


Duration = Annotated[
    timedelta, PlainValidator(lambda value: parse_duration(value)), PlainSerializer(_written)
]
RowsOrDuration = Annotated[
    int | timedelta, PlainValidator(parse_rows_or_duration), PlainSerializer(_written)
]
