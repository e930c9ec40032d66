"""The pivot of a file or a pipe, and its account of the records."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.durations import duration_text
from streamdepth.errors import InputError
from streamdepth.input.account import Reason
from streamdepth.input.columns import listed
from streamdepth.input.context import RecordBatch
from streamdepth.input.long.continuing import Continuation
from streamdepth.input.long.mixing import Mixing
from streamdepth.input.long.pivoted import Pivoted
from streamdepth.input.long.readings import Record
from streamdepth.input.order.setbacks import HOUR
from streamdepth.input.pivot import MORE_KEYS, Pivot
from streamdepth.input.source import Source
from streamdepth.wording import counted

MAX_KEYS = 20_000  # More than a run has models for, so that it is those which set the limit.

_MOST_NAMES_LEFT = 100_000
_CELLS_AT_ONCE = 500_000


class FilePivot:
    """With `open_rows`, even none, it goes on from an earlier input, and a later one may follow."""

    def __init__(
        self,
        source: Source,
        options: InputOptions,
        counters: Sequence[str],
        open_rows: Sequence[tuple[Any, Any]] | None,
        mixing: Mixing,
    ) -> None:
        self._source, self._options, self._mixing = source, options, mixing
        self.pivot = Pivot(options, MAX_KEYS, counters=counters)
        self._earlier = Continuation(self.pivot, open_rows or ())
        self._continued = open_rows is not None
        self._filling: dict[Hashable, None] = dict.fromkeys(self._earlier.filling)
        self._moment: tuple[int, int] | None = None  # the start and the lap of the sorted rows
        self._left: dict[str, str] = {}
        self.sensors: set[str] = set()
        self._first_problem = ""
        self._records = self._cells = self._readings = self._misdated = 0

    def rows(self, batches: Iterable[RecordBatch], is_sorted: bool) -> Iterator[Batch]:
        """The rows that these records finish."""
        for rows in batches:
            out = Pivoted()
            for lap, record in self._records_of(rows, out):
                if is_sorted:
                    self._move_to(self.pivot.timing.start(record.instant), lap, out)
                self._filling[record.key] = None
                self.pivot.take(record, 0, out, trusted=is_sorted)
                if out.problems:
                    found = out.problems[0].removesuffix(MORE_KEYS)
                    raise InputError(f"pivot: {found}; choose a column with fewer values")
                while out.evicted:
                    self._filling.pop(out.evicted.pop(), None)
                if out.rows and len(out.rows) * len(out.rows[-1].readings) > _CELLS_AT_ONCE:
                    yield from self._batches(out)
            yield from self._batches(out)

    def last_rows(self) -> Iterator[Batch]:
        """Those that the input's end finishes. Raises if most records were of no use."""
        out, states = Pivoted(), [self.pivot[key] for key in self._filling]
        unfinished = (s.ahead or s.behind or s.expects_more(self.pivot.timing) for s in states)
        if self._continued and (self._source.stopped or any(unfinished)):
            self._source.account.add(Reason.WAITING, sum(state.filling for state in states))
        else:
            for key in self._filling:
                self.pivot.close(key, 0, out)
        yield from self._batches(out)
        self._require_readings()

    def _records_of(self, rows: RecordBatch, out: Pivoted) -> Iterator[tuple[int, Record]]:
        problems, size = dict(rows.problems), len(rows.values)
        # A longer interval takes in both laps of a clock that was set back.
        lapped = rows.laps is not None and self.pivot.timing.interval <= HOUR * 1e6
        laps = np.asarray(rows.laps).tolist() if lapped else [0] * size
        if len(self._left) < _MOST_NAMES_LEFT:
            self._left |= rows.left
        marks = self.pivot.namer.marks
        for at, record in self.pivot.namer.records(rows, problems):
            if self._earlier.is_new(record, out):
                yield laps[at], record
        if problems and not self._first_problem:
            at = min(problems)
            number = rows.row_numbers(self._records)[at]
            place = f"line {rows.lines[at]}" if rows.lines else f"record {number}"
            self._first_problem = f"{place}: {problems[at]}"
        self._source.account.add(Reason.UNREADABLE, len(problems), self._first_problem)
        self._source.account.add(Reason.NOT_READINGS, self.pivot.namer.marks - marks)
        self._records += size

    def _move_to(self, start: int, lap: int, out: Pivoted) -> None:
        """Finish all rows together, or the last row of a key that stops would come last of all."""
        if self._moment and start == self._moment[0] and lap <= self._moment[1]:
            return
        self._moment = start, lap
        for key in list(self._filling):
            if not self._earlier.awaits(key, start):
                self.pivot.close(key, 0, out)
                del self._filling[key]

    def _batches(self, out: Pivoted) -> Iterator[Batch]:
        """Empties `out`."""
        for reason, count in out.reasons().items():
            remedy = self._mixing.clash_remedy if reason is Reason.DISPLACED else None
            self._source.account.add(reason, count, remedy)
        self._misdated += len(out.misdated)
        out.states = self.pivot.namer.texts
        parts = out.parts
        vars(out).update(vars(Pivoted()))
        for rows, _ in parts:
            rows.left = self._left | self.pivot.namer.left
            rows.keys = rows.keys if self._options.key else None
            rows.labels = rows.labels if self._options.label else None
            if len(self.sensors) < _MOST_NAMES_LEFT:
                self.sensors.update(rows.names)
            self._cells += rows.values.size
            self._readings += int(np.isfinite(rows.values).sum())
            yield rows

    def _require_readings(self) -> None:
        counts = self._source.account.counts
        if 2 * counts[Reason.UNREADABLE] > self._records:
            raise InputError(f"most records could not be read; {self._first_problem}")
        if 2 * counts[Reason.LATE] > self._records:
            raise InputError(
                "most records came late, after the rows of their times had been judged; "
                "give all sensors' records in one file, which may be in any order"
            )
        if 4 * (clashes := counts[Reason.DISPLACED]) > self._records:
            raise InputError(
                f"{counted(clashes, 'record')} gave a sensor a second value for the same time, "
                f"and the last one was kept; {self._mixing.clash_remedy}"
            )
        passed_over = counts[Reason.ALREADY_SEEN] or counts[Reason.WAITING]
        if self._records and not (self._readings or passed_over):
            names = listed(list(self.pivot.namer.left) or self._options.pivots)
            raise InputError(f"pivot: found no readings to score in {names}; see --value")

    def notes(self) -> list[str]:
        """How the records became rows."""
        options, carry = self._options, timedelta(microseconds=self.pivot.timing.carry)
        how = f"pivoted {counted(self._records, 'record')} by {listed(options.pivots)} into a row "
        how += f"for each {duration_text(options.interval) if options.interval else 'time'}"
        notes = [how + f"; a reading is carried for {duration_text(carry)}" * bool(carry)]
        if self._misdated:
            notes.append(
                f"{counted(self._misdated, 'record')} had a time far from the other sensors', "
                "and went to the row that was being filled; check that sensor's clock"
            )
        if self._readings < 0.7 * self._cells and not options.key:
            remedy = "raise input.carry" if carry else "gather them with --interval, such as 1m"
            notes.append(
                f"{1 - self._readings / self._cells:.0%} of the pivoted cells are empty; if the "
                f"sensors report at different moments, {remedy}"
            )
        return notes
