"""Holds an input's rows back until it is known whether they must be sorted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from streamdepth.errors import UsageError
from streamdepth.input.context import RecordBatch
from streamdepth.input.order.setbacks import Passes
from streamdepth.input.order.sorting import Sorter
from streamdepth.input.order.spool import Spool
from streamdepth.input.order.survey import ForwardCheck, Survey
from streamdepth.input.source import Source

MOST_BYTES_HELD = 2**28  # A larger file is parsed twice, which takes no disk.


class Arranger:
    """`notes` say what was done to the order.

    `is_mixed` tells whether a sensor's records are those of several machines. Then a time that
    comes again is no clock that was set back.
    """

    def __init__(self, source: Source, is_mixed: Callable[[], bool]) -> None:
        self._source, self._is_mixed = source, is_mixed
        self.notes: list[str] = []

    def in_time_order(
        self, batches: Iterable[RecordBatch], read_again: Passes | None = None
    ) -> Iterator[RecordBatch]:
        """An error in the input is raised after the rows that came before it."""
        source, survey, error = self._source, Survey(), None
        places: list[tuple[int, int]] = []
        count, batches = 0, iter(batches)
        first = list(islice(batches, 1))
        if not first or (first[0].clock is None and len(first[0].problems) < len(first[0].values)):
            yield from chain(first, batches)
            return
        with closing(Spool()) as spool:
            try:
                for rows in chain(first, batches):
                    survey.add(rows)
                    count += 1
                    if len(places) == count - 1:
                        places += _hold(rows, spool, must=read_again is None)
            except UsageError as found:
                error = found

            def passes() -> Iterator[RecordBatch]:
                whole = len(places) == count or read_again is None
                for rows in map(spool.get, places) if whole else _until_error(read_again):
                    if source.stopped and source.size is not None:
                        return
                    yield rows

            if len(places) < count:
                spool.close()
            done = 0
            for rows in self._arranged(passes, survey, pivots=first[0].tags is not None):
                if source.stopped and source.size is not None:
                    return
                done += len(rows.values)
                source.share_read = done / survey.rows
                yield rows
        if error:
            raise error

    def _arranged(self, passes: Passes, survey: Survey, pivots: bool) -> Iterator[RecordBatch]:
        if survey.in_order and not (pivots and survey.repeats):
            yield from passes()
            return
        sorter = Sorter(passes, survey, laps=not (pivots and self._is_mixed()))
        if sorter.moves_rows and not pivots:
            self.notes.append(
                f"the rows were {survey.arrangement}, and are judged in the order of time; "
                "a row's number is still its place in the file"
            )
        if times := sorter.setbacks.count:
            often = "once" if times == 1 else f"{times:,} times"
            self.notes.append(f"the clock goes back {often}; such rows keep the order of the file")
        yield from sorter.rows(self._source.account)


def _hold(rows: RecordBatch, spool: Spool, must: bool) -> list[tuple[int, int]]:
    """The rows' place in the spool, or none if they will have to be read again."""
    try:
        if must or spool.size < MOST_BYTES_HELD:
            return [spool.put(replace(rows, descriptors={}))]
    except OSError:
        if must:
            raise
    return []


def _until_error(read_again: Passes | None) -> Iterator[RecordBatch]:
    try:
        yield from read_again() if read_again else ()
    except UsageError:  # The first pass met it too.
        return


def running_forward(batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
    """A pipe's rows as they come. Raises where they show that time runs backwards."""
    check, rows = ForwardCheck(), None
    for rows in batches:
        if (position := check.first_refused(rows)) is not None:
            raise check.refusal(rows, position)
        yield rows
    if rows is not None and rows.clock is not None and check.ran_backwards:
        raise check.refusal(rows, int(np.argmin(np.nan_to_num(rows.clock, nan=np.inf))))
