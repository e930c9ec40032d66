"""Holds an input's rows back until it is known whether they must be sorted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from streamdepth.errors import UsageError
from streamdepth.input.context import RecordBatch
from streamdepth.input.long.mixing import MixedError
from streamdepth.input.order.setbacks import HOUR, Passes
from streamdepth.input.order.sorting import BYTES_BESIDE_VALUES, Sorter
from streamdepth.input.order.spool import Spool
from streamdepth.input.order.steps import instants_of
from streamdepth.input.order.survey import ROWS_TO_BE_SURE, ForwardCheck, Survey
from streamdepth.input.source import Source

BYTES_IN_MEMORY = 2**25
BYTES_ON_DISK = 2**28  # A larger file is parsed twice instead.


class Arranger:
    """`notes` say what was done to the order.

    `mixed` gives an error if the rows of several machines were seen to pass as one series.
    """

    def __init__(self, source: Source, mixed: Callable[[], MixedError | None]) -> None:
        self._source, self._mixed = source, mixed
        self.is_one_series = False  # Whether the whole file has disproved that.
        self.notes: list[str] = []

    def in_time_order(
        self, batches: Iterable[RecordBatch], read_again: Passes | None = None
    ) -> Iterator[RecordBatch]:
        """An error in the input is raised after the rows that came before it."""
        source, batches = self._source, iter(batches)
        first = list(islice(batches, 1))
        if not first or (first[0].clock is None and len(first[0].problems) < len(first[0].values)):
            yield from chain(first, batches)
            return
        with closing(_Held(source, read_again)) as held:
            held.take(chain(first, batches))
            done = 0
            for rows in self._arranged(held, pivots=first[0].tags is not None):
                if held.is_stopped:
                    return
                done += len(rows.values)
                source.share_read = done / held.rows
                yield rows
        if held.error:
            raise held.error

    def _arranged(self, held: "_Held", pivots: bool) -> Iterator[RecordBatch]:
        mixed, survey = self._mixed(), Survey()
        may_repeat_an_hour = pivots and held.has_hourly_step
        if held.in_order and not (mixed or may_repeat_an_hour):
            yield from held.passes()
            return
        for rows in held.passes():
            survey.add(rows)
        if mixed and not pivots and (mixed.is_sure or survey.covers_time_twice):
            raise mixed
        self.is_one_series = not (pivots or survey.repeats) and survey.rows >= ROWS_TO_BE_SURE
        sorter = Sorter(held.passes, survey, laps=not (pivots and mixed))
        if sorter.moves_rows and not pivots:
            self.notes.append(
                f"the rows were {survey.arrangement}, and are judged in the order of time; "
                "a row's number is still its place in the file"
            )
        if times := sorter.setbacks.count:
            often = "once" if times == 1 else f"{times:,} times"
            self.notes.append(f"the clock goes back {often}; such rows keep the order of the file")
        yield from sorter.rows(self._source.account)


class _Held:
    """All of an input's batches: the first in memory, and then on disk or to be read again."""

    def __init__(self, source: Source, read_again: Passes | None) -> None:
        self._source, self._read_again = source, read_again
        self._spool = Spool()
        self._kept: list[RecordBatch | tuple[int, int]] | None = []
        self.rows = self._bytes = 0
        self.in_order, self.has_hourly_step = True, False
        self.error: UsageError | None = None

    @property
    def is_stopped(self) -> bool:
        """What a pipe gave cannot be had again, so it is handed on in any case."""
        return self._source.stopped and self._source.size is not None

    def take(self, batches: Iterable[RecordBatch]) -> None:
        newest = np.zeros(0)
        try:
            for rows in batches:
                instants = instants_of(rows)
                instants = np.append(newest, instants[~np.isnan(instants)])
                steps, newest = np.diff(instants), instants[-1:]
                self.in_order &= not (steps < 0).any()
                self.has_hourly_step |= bool((steps == HOUR).any())
                self.rows += len(rows.values)
                self._keep(replace(rows, descriptors={}))
        except UsageError as error:
            self.error = error

    def passes(self) -> Iterator[RecordBatch]:
        if self._kept is None and self._read_again:
            with suppress(UsageError):  # The first pass met it too.
                yield from self._read_again()
        for kept in self._kept or ():
            if not self.is_stopped:
                yield kept if isinstance(kept, RecordBatch) else self._spool.get(kept)

    def close(self) -> None:
        self._spool.close()

    def _keep(self, rows: RecordBatch) -> None:
        if self._kept is None:
            return
        self._bytes += rows.values.nbytes + BYTES_BESIDE_VALUES * len(rows.values)
        try:
            self._kept.append(rows if self._bytes < BYTES_IN_MEMORY else self._spool.put(rows))
            is_full = self._spool.size > BYTES_ON_DISK
        except OSError:
            if not (is_full := self._read_again is not None):
                raise
        if is_full and self._read_again:
            self._kept = None
            self.close()


def running_forward(batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
    """A pipe's rows as they come. Raises where they show that time runs backwards."""
    check, rows = ForwardCheck(), None
    for rows in batches:
        if (position := check.first_refused(rows)) is not None:
            raise check.refusal(rows, position)
        yield rows
    if rows is not None and rows.clock is not None and check.ran_backwards:
        raise check.refusal(rows, int(np.argmin(np.nan_to_num(rows.clock, nan=np.inf))))
