"""Any input as batches of rows. The content says what the format is, so a pipe reads the same."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from datetime import timedelta
from itertools import chain, islice

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.errors import ConfigError, InputError, LimitError, UsageError
from streamdepth.input.account import Account
from streamdepth.input.clock.order import DateOrder
from streamdepth.input.clock.reader import ClockReader
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.csv.table import LaterHeaderError
from streamdepth.input.formats import read_records
from streamdepth.input.learned import Conventions, as_in_snapshot
from streamdepth.input.long.arrival import PipeOfRecords, Timeline
from streamdepth.input.long.files import FilePivot
from streamdepth.input.long.mixing import Mixing
from streamdepth.input.long.pace import suitable_interval
from streamdepth.input.names import TIME
from streamdepth.input.order.arranging import Arranger, running_forward
from streamdepth.input.source import Source
from streamdepth.input.states import StateWatch
from streamdepth.input.trimming import (
    restating_the_clock,
    unnamed_clock,
    without,
    without_footer,
    without_totals,
)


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

    `conventions` are those of earlier inputs, and are brought up to date. If the input is
    `continued` by a later one, they keep its unfinished rows. `context` and `counters` are as in
    `[series]`. Without `sort`, rows are independent, and stay in their order.
    """
    conventions = conventions or Conventions()
    if not continued:
        conventions.open_rows, conventions.pivot = (), None
    try:
        reading = _Reading(source, options, learned, conventions, context)
        if source.size is not None:
            reading.settle()
        source.notes, source.state_columns = reading.notes, reading.state_columns
        batches = reading.rows(counters, continued, sort)
        if learned and options.features is None:
            batches = as_in_snapshot(batches, learned)
        yield from batches
    except (InputError, LimitError) as error:
        raise type(error)(f"{source.name}: {error}") from None


class _Reading:
    """The stages from bytes to rows. A file may be begun again, with what was learned of it."""

    def __init__(
        self,
        source: Source,
        options: InputOptions,
        learned: frozenset[str],
        conventions: Conventions,
        context: Sequence[str],
    ) -> None:
        self._source, self._options, self._learned = source, options, learned
        self._conventions, self._units = conventions, deepcopy(conventions.units)
        self._order = DateOrder(options.day_first, usual=conventions.date_order)
        self._context_names, self._first_line = context, 0
        self._finds_pivot = not options.pivot
        self._restating: set[str] = set()
        self._arranger = Arranger(source, lambda: self._mixing.refusal)
        self._timeline = Timeline()
        self._pivot: FilePivot | None = None
        self._records: Iterator[RecordBatch]
        self._begin()

    def settle(self) -> None:
        """Begin a file again if its first rows would have misled the readers.

        Only the form is looked ahead at: where the header and the rows are, the clock, the order
        of day and month, whether the file is long, and which columns are bookkeeping.
        """
        context, order, mixing = self._context, self._order, self._mixing
        try:
            first = list(islice(self._records, 1))
        except LaterHeaderError as error:
            if not error.is_sure or error.first_row <= self._first_line:
                raise
            self._first_line = error.first_row
            self._again()
            self.settle()
            return
        clock = unnamed_clock(first[0]) if first and not context.clock.columns else None
        if clock and clock not in {*self._learned, *(context.options.features or ())}:
            self._again(time=clock)
            self.settle()
            return
        if first and context.options.features is None:
            value = context.shape.value if context.options.pivot else None
            self._restating = restating_the_clock(first[0]) - self._learned - {value}
        if not order.is_guessed and not mixing.may_prove_long:
            self._records = chain(first, self._records)
            return
        with suppress(UsageError):  # It will be met again, after the rows before it.
            for rows in chain(first, self._records):
                mixing.add(rows)
                if not order.is_open and not mixing.may_prove_long:
                    break
        order.fix()
        self._again(**mixing.pivot_options())

    def rows(self, counters: Sequence[str], continued: bool, sort: bool) -> Iterator[Batch]:
        """The rows to be judged."""
        first = list(islice(self._records, 1))  # A document says only now whether it is long.
        self._records = chain(first, self._records)
        options, arranger = self._context.options, self._arranger
        is_file = self._source.size is not None
        is_whole, again = is_file or self._context.is_document, self._reread if is_file else None
        if not options.pivot:
            if not sort:
                yield from self._checked()
            elif is_whole:
                yield from arranger.in_time_order(self._checked(), again)
            else:
                yield from running_forward(self._checked())
            return
        pipe = PipeOfRecords(self._source, records := self._checked())
        in_order = arranger.in_time_order(records if is_whole else pipe.dump(), again)
        first = list(islice(in_order, 1))
        open_rows = self._conventions.stored()["open_rows"] if continued else None
        options = self._with_interval(options, first)
        pivot = self._pivot = FilePivot(self._source, options, counters, open_rows, self._mixing)
        self._conventions.pivot = pivot.pivot if continued else None
        yield from self._timeline.as_written(pivot.rows(chain(first, in_order), is_sorted=True))
        live = running_forward(pipe.live())
        yield from self._timeline.as_written(pivot.rows(live, is_sorted=False))
        yield from self._timeline.as_written(pivot.last_rows())

    def _with_interval(self, options: InputOptions, first: list[RecordBatch]) -> InputOptions:
        """Where the pivot was found and not asked for, so is its interval. A model keeps it."""
        conventions, is_first = self._conventions, not self._learned
        if first and is_first and self._finds_pivot and not options.interval:
            conventions.interval = suitable_interval(first[0])
        if options.interval or not conventions.interval:
            return options
        return options.model_copy(update={"interval": timedelta(seconds=conventions.interval)})

    def notes(self) -> list[str]:
        """Sentences for the summary."""
        context, pivoted = self._context, self._pivot.notes() if self._pivot else []
        clock = [*context.clock.summary(), *context.clock.notes(self._pivot is not None)]
        notes = [*clock, *context.notes.values()]
        mixed = [] if self._arranger.is_one_series else self._mixing.notes()
        return [*notes, *self._arranger.notes, *pivoted, *mixed]

    def state_columns(self) -> dict[str, list[str]]:
        """Text with few values that was left out, and might explain the sensors."""
        watch = self._pivot.pivot.namer.states if self._pivot else self._states
        others = {*self._mixing.columns, *(self._pivot.sensors if self._pivot else ())}
        return {name: texts for name, texts in watch.found() if name not in others}

    def _checked(self) -> Iterator[RecordBatch]:
        context = self._context
        batches = self._mixing.watched(self._records)
        for rows in self._timeline.timed(batches) if context.options.pivot else batches:
            context.account.records += len(rows.values)
            self._source.decimal = context.decimal
            self._conventions.units, self._conventions.date_order = context.units, self._order.best
            if not context.options.pivot:
                _refuse_idle_options(context.options)
                self._states.add_columns(rows)
            yield without(rows, self._restating, TIME)

    def _begin(self) -> None:
        source = self._source
        source.account = Account()
        self._context = ReadContext(
            self._options,
            self._learned,
            ClockReader(self._order),
            deepcopy(self._units),
            account=source.account,
            context_names=self._context_names,
            first_line=self._first_line,
        )
        self._mixing, self._states = Mixing(self._context), StateWatch()
        records = without_totals(read_records(source, self._context), self._context)
        self._records = without_footer(records, self._context)

    def _again(self, **changes: object) -> None:
        self._source.rewind()
        self._options = self._options.model_copy(update=changes)
        self._begin()

    def _reread(self) -> Iterator[RecordBatch]:
        """The same records once more. The first pass has counted them, and made the notes."""
        account, twin = self._source.account, copy(self)
        twin._again()
        self._source.account = account
        return twin._checked()


def _refuse_idle_options(options: InputOptions) -> None:
    for name in ("interval", "value", "carry"):
        if getattr(options, name) is not None:
            raise ConfigError(f"input.{name} has no effect without input.pivot or --pivot")
