"""How the clock moves from row to row within each series: a key's rows, or one of its sensors'."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdepth.input.context import RecordBatch

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_MOST_SERIES = 1_000_000  # Further ones share the last number.


class Steps(NamedTuple):
    """A batch's rows that have a time."""

    positions: Integers
    series: Integers
    instants: Floats
    before: Floats  # the series' previous instant, or NaN


def instants_of(rows: RecordBatch) -> Floats:
    """Seconds in UTC, or on the local clock if that has no offset. NaN for no time."""
    if rows.clock is None:
        return np.full(len(rows.values), np.nan)
    return rows.clock if rows.utc_offsets is None else rows.clock - np.nan_to_num(rows.utc_offsets)


class StepFinder:
    """Follows one pass over the rows. Each pass gives the series the same numbers."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._latest = np.full(1, np.nan)

    def add(self, rows: RecordBatch) -> Steps:
        instants = instants_of(rows)
        positions = np.flatnonzero(~np.isnan(instants))
        series, instants = self._series(rows)[positions], instants[positions]
        order = np.argsort(series, kind="stable")
        grouped, times = series[order], instants[order]
        first, last = np.diff(grouped, prepend=-1) != 0, np.diff(grouped, append=-1) != 0
        before = np.empty(len(order))
        before[order] = np.where(first, self._latest[grouped], np.roll(times, 1))
        self._latest[grouped[last]] = times[last]
        return Steps(positions, series, instants, before)

    def _series(self, rows: RecordBatch) -> Integers:
        if rows.keys is None and rows.tags is None:
            return np.zeros(len(rows.values), np.int64)
        names, known = rows.series(), self._numbers
        numbers = dict.fromkeys(names, _MOST_SERIES)
        for name in numbers:
            if name in known or len(known) < _MOST_SERIES:
                numbers[name] = known.setdefault(name, len(known))
        if len(known) >= len(self._latest):
            self._latest = np.append(self._latest, np.full(len(known) + 1, np.nan))
        return np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))
