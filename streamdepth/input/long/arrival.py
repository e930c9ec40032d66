"""How a long input's records arrive: with what for a time, and in a pipe, in what order."""

import math
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

import numpy as np

from streamdepth.batch import Batch
from streamdepth.errors import InputError
from streamdepth.input.clock.reader import as_number
from streamdepth.input.context import RecordBatch
from streamdepth.input.source import Source

_SECONDS_TO_SEEM_LIVE = 2.0
_MOST_SERIES = 100_000
_RECORDS_TO_GIVE_UP = 1000
_LARGEST_COUNT = 1e12


class Timeline:
    """Steps, or seconds since the start, are enough to line the sensors up, but are no clock."""

    def __init__(self) -> None:
        self.is_counted: bool | None = None

    def timed(self, batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
        """The records, with such numbers for a clock. Ends early if none at all can be used."""
        useless = 0
        for rows in batches:
            sound = [at for at in range(len(rows.values)) if at not in rows.problems][:1]
            if sound and (rows.clock is None or rows.times is None):
                raise InputError("pivot: found no column of times; name it with --time")
            if rows.clock is not None and rows.times is not None:
                if self.is_counted is None and sound:
                    is_number = as_number(rows.times[sound[0]]) < _LARGEST_COUNT
                    self.is_counted = is_number and math.isnan(rows.clock[sound[0]])
                if self.is_counted:
                    counts = np.array(list(map(as_number, rows.times)))
                    rows.clock = np.where(counts < _LARGEST_COUNT, counts, np.nan)
                    rows.utc_offsets = np.zeros(len(counts))
            yield rows
            if useless >= 0:
                usable = (
                    sound and any(rows.tags or ()) and np.isfinite(np.asarray(rows.clock)).any()
                )
                useless = -1 if usable else useless + len(rows.values)
            if useless >= _RECORDS_TO_GIVE_UP:
                return

    def as_written(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The pivoted rows, without a clock that was none."""
        for rows in batches:
            if self.is_counted:
                rows.clock = rows.utc_offsets = None
            yield rows


class PipeOfRecords:
    """A dump has one sensor after another, and must be sorted. In a live pipe they take turns."""

    def __init__(self, source: Source, batches: Iterable[RecordBatch]) -> None:
        self._source, self._batches = source, iter(batches)
        self._first_live: list[RecordBatch] = []

    def dump(self) -> Iterator[RecordBatch]:
        """The records until one shows that the pipe is live."""
        seen: set[Hashable] = set()
        previous: Hashable = None
        for rows in self._batches:
            for at, series in enumerate(rows.series()):
                if series != previous and at not in rows.problems:
                    if series in seen:
                        yield from [rows.head(at)] if at else []
                        self._first_live = [rows.part(at, len(rows.values))]
                        return
                    seen.update([series] if len(seen) < _MOST_SERIES else [])
                    previous = series
            yield rows
            # A pipe with one sensor would be held for ever. Dumps do not keep a reader waiting.
            if len(seen) == 1 and self._source.seconds_waited > _SECONDS_TO_SEEM_LIVE:
                return

    def live(self) -> Iterator[RecordBatch]:
        """The rest."""
        yield from chain(self._first_live, self._batches)
