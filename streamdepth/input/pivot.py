"""Records of one sensor each as rows of all sensors, for files and for Kafka alike.

Nothing here looks at the wall clock or at where batches are cut, so a replay gives the same rows.
"""

import sys
from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from streamdepth.batch import Batch
from streamdepth.config.input import InputOptions
from streamdepth.input.account import Reason
from streamdepth.input.context import RecordBatch
from streamdepth.input.long.intervals import MAX_SENSORS, OpenInterval, Row, Timing
from streamdepth.input.long.readings import Record, RecordNamer

_SPARE_CELLS = 20_000
_CELLS_FOR_A_READING = 16


@dataclass
class Pivoted:
    """What some records gave. Positions count those records."""

    rows: list[Row] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)  # of the record that closed each row
    problems: dict[int, str] = field(default_factory=dict)
    late: list[int] = field(default_factory=list)
    clashes: list[int] = field(default_factory=list)  # a second value for a sensor and instant
    evicted: list[Hashable] = field(default_factory=list)
    no_room: list[int] = field(default_factory=list)  # those of `problems` with one key too many
    resent: list[int] = field(default_factory=list)

    def unjudged(self) -> dict[str, int]:
        """How many records gave no row and are no `problems`, by a label for the reason."""
        fates = {
            Reason.LATE: self.late,
            Reason.DISPLACED: self.clashes,
            Reason.ALREADY_SEEN: self.resent,
        }
        return {why.name.lower(): len(records) for why, records in fates.items() if records}

    @property
    def parts(self) -> list[tuple[Batch, list[int]]]:
        """The finished rows in batches, each with its rows' positions."""
        return [(_batch(self.rows[part]), self.positions[part]) for part in _dense(self.rows)]


class Pivot:
    """A key's row is finished by its first record of a later interval."""

    def __init__(
        self,
        options: InputOptions,
        max_keys: int = sys.maxsize,
        *,
        counters: Sequence[str] = (),
    ) -> None:
        self.namer, self.timing = RecordNamer(options), Timing.of(options)
        self._max_keys = max_keys
        self._intervals: OrderedDict[Hashable, OpenInterval] = OrderedDict()
        self._records = 0
        self._in_order_of_use = True

    def add(self, rows: RecordBatch) -> Pivoted:
        """Take the next records."""
        out = Pivoted(problems=dict(rows.problems))
        for position, record in self.namer.records(rows, out.problems):
            self.take(record, position, out)
        return out

    def take(self, record: Record, position: int, out: Pivoted) -> None:
        """Take one record, and add to `out` what comes of it."""
        interval, start = self._interval_of(record.key, out), self.timing.start(record.instant)
        if interval.is_late(record, start):
            out.late.append(position)  # Its reading may still be the newest, to be carried.
        elif start != interval.start or not interval.filling:
            self.close(record.key, position, out)
            interval.open(record, start, self.timing)
        if not interval.has_room_for(record):
            out.problems[position] = f"found over {MAX_SENSORS:,} sensors in one row"
        elif interval.take(record, self.timing):
            out.clashes.append(position)

    def close(self, key: Hashable, position: int, out: Pivoted) -> None:
        """Finish the key's row, if it has begun one."""
        interval = self._intervals.get(key)
        if interval is not None and interval.filling:
            out.rows.append(interval.close(key))
            out.positions.append(position)

    def keys(self) -> list[Hashable]:
        """The keys that have a state."""
        return list(self._intervals)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._intervals

    def state(self) -> list[tuple[Hashable, dict[str, Any]]]:
        """Each key with its `dump`."""
        return [(key, self.dump(key)) for key in self._intervals]

    def dump(self, key: Hashable) -> dict[str, Any]:
        """The key's half-filled row and carried readings, as plain data."""
        state: dict[str, Any] = msgspec.to_builtins(self._intervals[key])
        return state

    def restore(self, key: Hashable, state: dict[str, Any]) -> None:
        """Go on from `dump`. Keys may be restored in any order."""
        interval = self._intervals[key] = msgspec.convert(state, OpenInterval)
        self._records, self._in_order_of_use = max(self._records, interval.last_used), False

    def forget(self, key: Hashable) -> None:
        """Drop the key's state, with its half-filled row."""
        self._intervals.pop(key, None)

    def _interval_of(self, key: Hashable, out: Pivoted) -> OpenInterval:
        if not self._in_order_of_use:
            by_use = sorted(self._intervals.items(), key=lambda item: item[1].last_used)
            self._intervals, self._in_order_of_use = OrderedDict(by_use), True
        if key not in self._intervals:
            while len(self._intervals) >= self._max_keys:
                out.evicted.append(self._intervals.popitem(last=False)[0])
            self._intervals[key] = OpenInterval()
        self._intervals.move_to_end(key)
        self._records += 1
        interval = self._intervals[key]
        interval.last_used = self._records
        return interval


def _dense(rows: Sequence[Row]) -> Iterator[slice]:
    """Runs of rows that share enough names for one array not to be mostly gaps."""
    first, readings = 0, 0
    names: set[str] = set()
    for at, row in enumerate(rows):
        names.update(row.readings)
        readings += len(row.readings)
        if len(names) * (at + 1 - first) > _SPARE_CELLS + _CELLS_FOR_A_READING * readings:
            yield slice(first, at)
            first, readings, names = at, len(row.readings), set(row.readings)
    if rows:
        yield slice(first, len(rows))


def _batch(rows: Sequence[Row]) -> Batch:
    keys, clock, offsets, times, labels, readings = map(list, zip(*rows, strict=True))
    names = list({name: None for row in readings for name in row})
    values = np.array([list(map(row.get, names)) for row in readings], np.float64)
    return Batch(
        names,
        values.reshape(len(rows), len(names)),
        keys=keys,
        times=times,
        clock=np.array(clock),
        utc_offsets=np.array(offsets, np.float64),
        labels=np.array(labels, np.float64),
    )
