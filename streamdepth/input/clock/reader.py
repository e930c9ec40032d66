"""The cells that say when rows were taken, as seconds."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.input.clock import numbers
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.texts import split_days
from streamdepth.input.names import quoted
from streamdepth.input.values import floats

_NUMBER = re.compile(r"\s*\d{1,20}([.,]\d*)?([eE][-+]?\d{1,2})?\s*")
_TIME_OF_DAY = re.compile(r"\s*\d\d?([:.]\d\d){1,2}([.,]\d+)?(?![-/.\d]\d*[-/.])")
_ROWS_AT_ONCE = 8192  # The arrays of characters then stay in the processor's cache.

Floats = NDArray[np.float64]


def as_number(cell: object) -> float:
    """The cell as a count of some unit of time, or NaN."""
    if isinstance(cell, str):
        return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
    return float(cell) if type(cell) in (int, float) and abs(cell) < 1e20 else math.nan  # type: ignore[arg-type]


def is_time_of_day(cell: object) -> bool:
    """Whether the cell is like 7:05, 18.00.00 or 07:05:00 PM, and has no date."""
    if not isinstance(cell, str) or not _TIME_OF_DAY.match(cell):
        return False
    return not _NUMBER.fullmatch(cell) and not re.search(r"\d[-/.]\d+[-/.](\d{4}|\d\d )", cell)


def joined(dates: Sequence[Any], times: Sequence[Any]) -> list[Any]:
    """A date and a time of day as one cell. A sheet may add midnight to the one, or use numbers."""
    whole = {date: _date_part(date) for date in dates if isinstance(date, str)}
    return [
        (day if ":" in day else f"{day} {text}")
        if isinstance(date, str) and (day := whole[date]) and (text := _time_part(time))
        else _serial_sum(date, time)
        for date, time in zip(dates, times, strict=True)
    ]


def _date_part(text: str) -> str | None:
    if numbers.is_serial(as_number(text)):
        return None
    return re.sub(r"[ T]0?0:00(:00(\.0+)?)?$", "", text.strip())


def _time_part(cell: object) -> str:
    text = str(cell).strip() if isinstance(cell, str | int) else ""
    return f"{text}:00" if len(text) <= 2 and text.isdecimal() else text


def _serial_sum(date: object, time: object) -> float | None:
    days, part = as_number(date), as_number(time)
    if is_time_of_day(time):
        part = split_days([str(time)]).seconds[0] / 86_400
    return days + part if numbers.is_serial(days) and part <= 1 else None


class Timestamps(Sequence[Any]):
    """Times from a format that has them as numbers. `spell` makes text of those asked for."""

    def __init__(
        self, column: Any, spell: Callable[[Any], list[Any]], clock: Floats, utc_offsets: Floats
    ) -> None:
        self.clock, self.utc_offsets = clock, utc_offsets
        self._column, self._spell = column, spell

    @cached_property
    def _texts(self) -> list[Any]:
        return self._spell(self._column)

    def __len__(self) -> int:
        return len(self.clock)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._texts)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return Timestamps(self._column[at], self._spell, self.clock[at], self.utc_offsets[at])
        return self._texts[at]


class ClockReader:
    """Reads one clock, in order. `independent` records are each read without regard to others."""

    def __init__(self, order: DateOrder, independent: bool = False) -> None:
        self.columns: Sequence[str] = ()
        self._order = order
        # Whether small numbers are days: a count of seconds from 0 passes through their range.
        self._serials: bool | None = True if independent else None
        self._form: str | None = None
        self._unreadable = 0
        self._first_unreadable: object = None

    def fill(self, rows: Batch, cells: Sequence[Any]) -> None:
        """Set the rows' clock and offsets from a cell for each."""
        clock, offsets = np.empty((2, len(cells)))
        if isinstance(cells, Timestamps):
            clock, offsets = cells.clock, cells.utc_offsets
        else:
            for start in range(0, len(cells), _ROWS_AT_ONCE):
                part = slice(start, start + _ROWS_AT_ONCE)
                clock[part], offsets[part] = self._read(cells[part])
        unreadable = np.isnan(clock)
        offsets[unreadable] = np.nan
        rows.clock, rows.utc_offsets = clock, offsets
        if self._form is None and not unreadable.all():
            self._form = _form_of(cells[int(unreadable.argmin())])
        unreadable[list(rows.problems)] = False
        if not self._unreadable and unreadable.any():
            self._first_unreadable = cells[int(unreadable.argmax())]
        self._unreadable += int(unreadable.sum())

    def _read(self, cells: Sequence[Any]) -> tuple[Floats, Floats]:
        types = set(map(type, cells))
        if types == {str} and _all_have(":", cells):
            return self._read_texts(cells)
        counts = _as_numbers(cells, types)
        clock = numbers.from_unix(counts)
        offsets = np.where(np.isnan(clock), np.nan, 0.0)
        if self._serials is None and not np.isnan(counts).all():
            self._serials = numbers.is_serial(counts[np.isnan(counts).argmin()])
        if self._serials:
            clock = np.fmax(clock, numbers.from_serials(counts))
        compact = numbers.is_compact_date(counts)
        if places := np.flatnonzero(np.isnan(counts) | compact).tolist():
            texts = [f"{counts[at]:.0f}" if compact[at] else cells[at] for at in places]
            texts = [text if isinstance(text, str) else "" for text in texts]
            clock[places], offsets[places] = self._read_texts(list(map(_spelt_out, texts)))
        return clock, offsets

    def _read_texts(self, texts: Sequence[str]) -> tuple[Floats, Floats]:
        """In a fleet's rows, and in a long file's, most times repeat the one before."""
        written = np.fromiter(texts, object, len(texts))
        starts = np.flatnonzero(np.append(True, written[1:] != written[:-1]))
        days, repeats = split_days(written[starts].tolist()), np.diff(starts, append=len(texts))
        clock, offsets = np.repeat(list(map(self._order.read, days.texts)), days.lengths, axis=0).T
        return np.repeat(clock + days.seconds, repeats), np.repeat(offsets, repeats)

    def excuse(self, count: int) -> None:
        """So many of the rows without a time have proved to be no readings."""
        self._unreadable -= count

    def summary(self) -> list[str]:
        """Which clock was read, and how."""
        if self._form is None:
            return []
        columns = " and ".join(map(quoted, self.columns))
        return [f"the clock is {columns}, read as {self._form}{self._order.describe()}"]

    def notes(self, is_pivoted: bool = False) -> list[str]:
        """What had to be guessed, and what could not be read, unless a pivot accounts for that."""
        notes = self._order.notes()
        if self._unreadable and not (is_pivoted and self._form):
            found = "nothing" if self._first_unreadable is None else quoted(self._first_unreadable)
            notes.append(
                f"{'some rows have' if self._form else 'the rows have'} no readable time in "
                f"{' and '.join(map(quoted, self.columns))}: found {found}, expected a date with "
                "its year, a Unix time or a spreadsheet's day number"
            )
        return notes


def _all_have(mark: str, texts: Sequence[str]) -> bool:
    return all([mark in text for text in texts])  # noqa: C419


def _as_numbers(cells: Sequence[Any], types: set[type]) -> Floats:
    try:
        if types <= {int, float}:
            counts = np.array(cells, np.float64)
        elif types == {str} and not "".join(cells).strip("0123456789."):
            counts = floats(cells)
        else:
            raise ValueError
    except (ValueError, OverflowError):
        return np.fromiter(map(as_number, cells), np.float64, len(cells))
    return np.where(np.abs(counts) < 1e20, counts, np.nan)


def _spelt_out(text: str) -> str:
    """20240131120000 with the marks that show its time of day."""
    if text.isdecimal() and len(text) in (12, 14):
        return f"{text[:8]}T{text[8:10]}:{text[10:12]}:{text[12:] or '00'}"
    return text


def _form_of(cell: object) -> str:
    number = as_number(cell)
    if unit := numbers.unix_unit(number):
        return f"Unix {unit}"
    return "a spreadsheet's day numbers" if numbers.is_serial(number) else "dates and times"
