"""The pivot of a file or a pipe, whose records may come one sensor after another."""

import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import closing
from datetime import timedelta

import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.durations import duration_text
from streamdepth.errors import InputError
from streamdepth.input.clock.reader import as_number
from streamdepth.input.columns import listed
from streamdepth.input.context import RecordBatch
from streamdepth.input.long.readings import Record
from streamdepth.input.long.sorting import RecordSorter
from streamdepth.input.pivot import Pivot, Pivoted
from streamdepth.input.source import Source

_SECONDS_TO_SEEM_LIVE = 2.0
_MOST_SERIES = 100_000
_RECORDS_TO_GIVE_UP = 1000


class FilePivot:
    """A file is sorted whole. A pipe is held only until its records show that they take turns."""

    def __init__(self, source: Source, options: InputOptions) -> None:
        self._source, self._options, self._pivot = source, options, Pivot(options)
        self._newest: dict[Hashable, int] = {}  # key and tag -> the start of its last row
        self._series: Hashable = None
        self._filling: dict[Hashable, None] = {}  # keys
        self._start: int | None = None
        self._counted: bool | None = None  # Whether the times are plain numbers, and no clock.
        self._left: dict[str, str] = {}
        self._first_problem = ""
        self._records = self._unreadable = self._placed = self._dropped = self._clashes = 0
        self._cells = self._readings = 0
        self.clash_remedy = (
            "if another column tells them apart, name it with --key or a further --pivot"
        )

    def rows(self, batches: Iterable[RecordBatch]) -> Iterator[Batch]:
        """The pivoted rows. Raises at the end if most records were of no use."""
        with closing(RecordSorter()) as sorter:
            holding = True
            for rows in batches:
                records = self._records_of(rows)
                if holding:
                    held = self._count_to_hold(records)
                    sorter.add(records[:held])
                    holding, records = held == len(records) and not self._is_live(), records[held:]
                    if not holding:
                        yield from self._sorted(sorter)
                yield from self._pivoted(records, in_order=False)
            if holding:
                yield from self._sorted(sorter)
        out = Pivoted()
        self._close_all(out)
        yield from self._batches(out)
        self._require_readings()

    def _records_of(self, rows: RecordBatch) -> list[Record]:
        if rows.clock is None or rows.times is None:
            if len(rows.problems) < len(rows.values):
                raise InputError("pivot: found no column of times; name it with --time")
        else:
            self._count_if_no_clock(rows, rows.clock, rows.times)
        problems = dict(rows.problems)
        records = [record for _, record in self._pivot.namer.records(rows, problems)]
        if problems and not self._first_problem:
            at = min(problems)
            place = f"line {rows.lines[at]}" if rows.lines else f"record {self._records + at}"
            self._first_problem = f"{place}: {problems[at]}"
        self._records += len(rows.values)
        self._unreadable += len(problems)
        if len(self._left) < _MOST_SERIES:
            self._left |= rows.left
        if self._unreadable == self._records >= _RECORDS_TO_GIVE_UP:
            self._require_readings()
        return records

    def _count_if_no_clock(self, rows: Batch, clock: np.ndarray, times: list[object]) -> None:
        """Steps, or seconds since the start, are enough to line the sensors up."""
        if self._counted is None and len(rows.problems) < len(times):
            first = next(at for at in range(len(times)) if at not in rows.problems)
            self._counted = math.isnan(clock[first]) and as_number(times[first]) < 1e12
        if self._counted:
            counts = np.array(list(map(as_number, times)))
            rows.clock, rows.utc_offsets = np.where(counts < 1e12, counts, np.nan), None

    def _count_to_hold(self, records: list[Record]) -> int:
        for at, record in enumerate(records):
            series, start = (record.key, record.tag), self._pivot.timing.start(record.instant)
            newest = self._newest.get(series)
            if newest is not None and series != self._series and self._source.size is None:
                return at
            self._series = series
            if newest is not None and start < newest:
                self._placed += 1
            elif newest is not None or len(self._newest) < _MOST_SERIES:
                self._newest[series] = start
        return len(records)

    def _is_live(self) -> bool:
        """A pipe with one sensor would be held for ever. Dumps do not keep a reader waiting."""
        return len(self._newest) == 1 and self._source.seconds_waited > _SECONDS_TO_SEEM_LIVE

    def _sorted(self, sorter: RecordSorter) -> Iterator[Batch]:
        for records in sorter.in_order():
            yield from self._pivoted(records, in_order=True)

    def _pivoted(self, records: list[Record], in_order: bool) -> Iterator[Batch]:
        out = Pivoted()
        for record in records:
            if in_order and (start := self._pivot.timing.start(record.instant)) != self._start:
                self._close_all(out)  # Or the last row of a key that stops would come last of all.
                self._start = start
            self._filling[record.key] = None
            self._pivot.take(record, 0, out)
            if out.problems:
                raise InputError(f"pivot: {out.problems[0]}; choose a column with fewer values")
            if len(out.rows) * len(out.rows[-1].readings if out.rows else ()) > 500_000:
                yield from self._batches(out)
                out = Pivoted()
        yield from self._batches(out)

    def _close_all(self, out: Pivoted) -> None:
        for key in self._filling:
            self._pivot.close(key, 0, out)
        self._filling.clear()

    def _batches(self, out: Pivoted) -> Iterator[Batch]:
        self._dropped += len(out.late)
        self._clashes += len(out.clashes)
        for rows, _ in out.parts:
            rows.left = self._left | self._pivot.namer.left
            rows.keys = rows.keys if self._options.key else None
            rows.labels = rows.labels if self._options.label else None
            if self._counted:
                rows.clock = rows.utc_offsets = None
            self._cells += rows.values.size
            self._readings += int(np.isfinite(rows.values).sum())
            yield rows

    def _require_readings(self) -> None:
        if 2 * self._unreadable > self._records:
            raise InputError(f"most records could not be read; {self._first_problem}")
        if 2 * self._dropped > self._records:
            raise InputError(
                "most records came late, expected a pipe in time order; name a file instead, "
                "which may be in any order"
            )
        if 4 * self._clashes > self._records:
            raise InputError(self._clash())
        if self._records and not self._readings:
            names = listed(list(self._pivot.namer.left) or self._options.pivots)
            raise InputError(f"pivot: found no readings to score in {names}; see --value")

    def _clash(self) -> str:
        return (
            f"{_counted(self._clashes)} gave a sensor a second value for the same time, and the "
            f"last one was kept; {self.clash_remedy}"
        )

    def notes(self) -> list[str]:
        """What became of the records."""
        options, carry = self._options, timedelta(microseconds=self._pivot.timing.carry)
        how = f"pivoted {_counted(self._records)} by {listed(options.pivots)} into a row for each "
        how += duration_text(options.interval) if options.interval else "time"
        notes = [how + f"; a reading is carried for {duration_text(carry)}" * bool(carry)]
        if self._unreadable:
            notes.append(f"{_counted(self._unreadable)} could not be read; {self._first_problem}")
        if self._placed:
            notes.append(f"{_counted(self._placed)} came late, and went to the right row")
        if self._dropped:
            notes.append(f"{_counted(self._dropped)} came late, after the row had been judged")
        if self._clashes:
            notes.append(self._clash())
        if self._readings < 0.7 * self._cells and not options.key:
            remedy = "raise input.carry" if carry else "gather them with --interval, such as 1m"
            notes.append(
                f"{1 - self._readings / self._cells:.0%} of the pivoted cells are empty; if the "
                f"sensors report at different moments, {remedy}"
            )
        return notes


def _counted(records: int) -> str:
    return f"{records:,} record{'s' * (records != 1)}"
