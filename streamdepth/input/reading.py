"""Any input as batches of rows. The content says what the format is, so a pipe reads the same."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import chain, islice

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import ConfigError, InputError, LimitError, UsageError
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.reading import read_text
from streamdepth.input.csv.table import LaterHeaderError
from streamdepth.input.learned import Conventions, as_in_snapshot
from streamdepth.input.long.files import FilePivot
from streamdepth.input.long.pooling import PoolingWatch, TurnWatch
from streamdepth.input.long.shape import tag_rank
from streamdepth.input.names import quoted
from streamdepth.input.parquet import read_parquet
from streamdepth.input.source import Source
from streamdepth.input.workbook import sheet_lines


def read_rows(
    source: Source,
    options: InputOptions,
    learned: frozenset[str] = frozenset(),
    conventions: Conventions | None = None,
    *,
    context: Sequence[str] = (),
    counters: Sequence[str] = (),
    continued: bool = False,
    sort: bool = True,
) -> Iterator[Batch]:
    """Batches of the rows that have arrived. None is empty, and errors name the source.

    `conventions` are those of earlier inputs, and are brought up to date.
    """
    conventions = conventions or Conventions()
    order = DateOrder(options.day_first, usual=conventions.date_order)
    try:
        reading = _Pass(source, options, learned, order, conventions)
        if source.size is not None:
            reading = reading.settled()
        source.notes = reading.notes
        batches = reading.rows()
        if learned and options.features is None:
            batches = as_in_snapshot(batches, learned)
        for rows in batches:
            source.decimal = reading.context.decimal
            conventions.units, conventions.date_order = reading.context.units, order.best
            yield rows
    except (InputError, LimitError) as error:
        raise type(error)(f"{source.name}: {error}") from None


class _Pass:
    """One pass over the input, from its start."""

    def __init__(
        self,
        source: Source,
        options: InputOptions,
        learned: frozenset[str],
        order: DateOrder,
        conventions: Conventions,
    ) -> None:
        self.context = ReadContext(
            options, learned, ClockReader(order), deepcopy(conventions.units)
        )
        self._source, self._order, self._conventions = source, order, conventions
        self._watch, self._turns = PoolingWatch(self.context), TurnWatch()
        self._pivot = FilePivot(source, options) if options.pivot else None
        self._records = self._read()

    def settled(self) -> "_Pass":
        """This pass, or a new one over a file whose first rows would have misled it.

        Only the form is looked ahead at: the header's line, the order of day and month, and
        whether the file is long.
        """
        options, order, watch = self.context.options, self._order, self._watch
        try:
            first = list(islice(self._records, 1))
        except LaterHeaderError as error:
            if not error.is_sure:
                raise
            return self._again(header_line=error.line).settled()
        if not order.is_guessed and not (self._may_be_long and watch.is_open):
            self._records = chain(first, self._records)
            return self
        with suppress(UsageError):  # It will be met again, after the rows before it.
            for rows in chain(first, self._records):
                watch.add(rows)
                if not order.is_open and not (self._may_be_long and watch.is_open):
                    break
        order.fix()
        if self._may_be_long and watch.column is not None:
            return self._again(pivot=watch.column, value=options.value or self.context.shape.value)
        return self._again()

    def rows(self) -> Iterator[Batch]:
        """The rows to be judged."""
        if self._pivot is not None:
            yield from self._pivot.rows(self._watched(self._pivot))
            return
        for rows in self._records:
            self._turns.add(rows)
            if (at := self._watch.add(rows)) is not None:
                pooled = f"the rows of more than one {quoted(self._watch.column)} are mixed"
                if self._may_be_long:
                    yield from [rows.head(at)] if at else []
                    raise InputError(f"{pooled}; {self._remedy()}")
                self.context.notes["pooled"] = f"{pooled} in one series; {self._remedy()}"
            self._refuse_idle_options()
            yield rows

    def notes(self) -> list[str]:
        """Sentences for the summary."""
        clock, pivot = self.context.clock, self._pivot
        notes = [*clock.summary(), *clock.notes(), *self.context.notes.values()]
        notes += pivot.notes() if pivot else []
        if (column := self._watch.column if pivot else None) is not None:
            notes.append(
                f"a sensor has readings of more than one {quoted(column)}; {self._remedy()}"
            )
        elif self._watch.column is None and self._turns.column is not None:
            turns = f"the values of {quoted(self._turns.column)} take turns"
            notes.append(f"{turns}; if they are sensors or machines, {self._remedy()}")
        return notes

    def _watched(self, pivot: FilePivot) -> Iterator[RecordBatch]:
        for rows in self._records:
            self._turns.add(rows)
            if self._watch.add(rows) is not None:
                pivot.clash_remedy = self._remedy()
            yield rows

    @property
    def _may_be_long(self) -> bool:
        """Whether rows hold one reading each, which the user has not asked for as it stands."""
        context = self.context
        asked_for = {*(context.options.features or ()), *context.learned}
        timed = bool(context.clock.summary())
        return timed and context.shape.value not in (None, *asked_for) and not self._pivot

    def _remedy(self) -> str:
        columns = [self._watch.column or self._turns.column or "", *self.context.options.pivots]
        key, *tags = sorted(
            columns, key=lambda name: (tag_rank(name) is not None, -(tag_rank(name) or 0))
        )
        pivots = "".join(f" --pivot {quoted(name)}" for name in tags)
        return (
            f"use --pivot {quoted(key)}{pivots} to judge them side by side, "
            f"or --key {quoted(key)}{pivots} for a model each"
        )

    def _refuse_idle_options(self) -> None:
        for name in ("interval", "value", "carry"):
            if getattr(self.context.options, name) is not None:
                raise ConfigError(f"input.{name} has no effect without input.pivot or --pivot")

    def _again(self, **changes: object) -> "_Pass":
        self._source.rewind()
        options = self.context.options.model_copy(update=changes)
        return _Pass(self._source, options, self.context.learned, self._order, self._conventions)

    def _read(self) -> Iterator[RecordBatch]:
        source, context = self._source, self.context
        if source.starts_with(b"PAR1\x15"):
            batches = read_parquet(source, context)
        elif source.starts_with(b"PK\x03\x04"):
            context.options = context.options.model_copy(update={"delimiter": ","})
            batches = read_text(source, sheet_lines(source, context), context)
        else:
            batches = read_text(source, source.blocks(context.options.encoding), context)
        return (rows for rows in batches if len(rows.values))
