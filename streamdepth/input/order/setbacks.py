"""Tells a clock that was set back from rows that are merely out of place.

Rows that are out of place fill a hole in their series. After a clock is set back, the series
goes over a stretch of time again, in a second lap. If every reading of that lap is the same too,
it is no clock, but two exports that overlap.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdepth.input.context import RecordBatch
from streamdepth.input.order.steps import Floats, Integers, StepFinder, Steps

Passes = Callable[[], Iterable[RecordBatch]]  # Each call goes through the input again.

HOUR = 3600.0
_SERIES = 2**42  # A row's address is its series times this, plus or minus its number.
_ALIKE = 0.75  # Each lap has at least this share of the other's rows.
# A lap that shares no time with the one before must have so many rows, and last at most so long.
_LEAST_ROWS, _LONGEST_SECONDS = 5, 86_400


class Placed(NamedTuple):
    """For each row that has a time."""

    ranks: Floats  # to sort by
    laps: Integers  # how often the clock has been over this time before
    repeated: NDArray[np.bool_]


def _addresses(steps: Steps, first_row: int, direction: int) -> Integers:
    return steps.series * _SERIES + _SERIES // 2 + direction * (first_row + steps.positions)


def _walk(passes: Passes, direction: int) -> Iterator[tuple[RecordBatch, Steps, Integers]]:
    finder, first_row = StepFinder(), 0
    for rows in passes():
        steps = finder.add(rows)
        yield rows, steps, _addresses(steps, first_row, direction)
        first_row += len(rows.values)


class Setbacks:
    """`direction` is -1 if the input runs newest first, and 0 if no lap is to be looked for."""

    def __init__(self, passes: Passes, direction: int) -> None:
        self._direction = direction or 1
        # A turn is a step against the direction: from the time `_top` down to `_bottom`.
        self._address, self._bottom, self._top = self._turns(passes if direction else tuple)
        real, same = self._compare_laps(passes) if len(self._address) else np.zeros((2, 0), bool)
        self._lap, self._repeated = np.zeros(len(real), np.int64), np.zeros(len(real), bool)
        self._stretch = np.zeros(len(real), np.int64)
        ends: list[tuple[float, float]] = []
        room = [0.0]
        self.count = 0
        for turns in _overlapping(np.flatnonzero(real), self._bottom, self._top):
            if same[turns].all():
                self._repeated[turns] = True
                continue
            series = self._address[turns] // _SERIES
            self._lap[turns] = 1 + np.arange(len(turns)) - np.searchsorted(series, series)
            self._stretch[turns], self.count = len(ends), self.count + 1
            ends.append((self._bottom[turns].min(), self._top[turns].max()))
            room.append(room[-1] + self._lap[turns].max() * (ends[-1][1] - ends[-1][0] + 1))
        self._starts, self._ends = np.array(ends).reshape(-1, 2).T
        self._room = np.array(room)  # Later times make way for the laps before them.

    def place(self, steps: Steps, first_row: int) -> Placed:
        """Where a batch's rows belong."""
        instants = steps.instants
        ranks = instants + self._room[np.searchsorted(self._ends, instants)]
        laps, repeated = np.zeros(len(ranks), np.int64), np.zeros(len(ranks), bool)
        if len(self._address):
            rows, turns = self._beside(_addresses(steps, first_row, self._direction), after=True)
            repeated[rows] = self._repeated[turns] & (instants[rows] <= self._top[turns])
            rows, turns = rows[self._lap[turns] > 0], turns[self._lap[turns] > 0]
            stretch = self._stretch[turns]
            laps[rows] = self._lap[turns] * (instants[rows] <= self._ends[stretch])
            ranks[rows] += laps[rows] * (self._ends[stretch] - self._starts[stretch] + 1)
        return Placed(ranks, laps, repeated)

    def _turns(self, passes: Passes) -> tuple[Integers, Floats, Floats]:
        found = [(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))]
        hourly: dict[int, bool] = {}
        for rows, steps, addresses in _walk(passes, self._direction):
            moves = (steps.instants - steps.before) * self._direction
            turns = moves < 0
            # An hourly series goes back by standing still. Only a pivot would lose a row by it.
            if rows.tags is not None and np.isnan(np.asarray(rows.utc_offsets, float)).all():
                for at in np.flatnonzero((moves == 0) | (moves == HOUR)).tolist():
                    turns[at] = moves[at] == 0 and hourly.get(steps.series[at], False)
                    hourly[steps.series[at]] = moves[at] == HOUR
            times = steps.instants[turns], steps.before[turns]
            found.append(
                (addresses[turns] + (self._direction < 0), np.fmin(*times), np.fmax(*times))
            )
        addresses, bottoms, tops = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(addresses)
        return addresses[order], bottoms[order], tops[order]

    def _beside(self, addresses: Integers, after: bool) -> tuple[Integers, Integers]:
        """The rows that come after a turn of their series, or before one, each with the nearest."""
        turns = np.searchsorted(self._address, addresses, side="right") - after
        rows = np.flatnonzero((turns >= 0) & (turns < len(self._address)))
        rows = rows[self._address[turns[rows]] // _SERIES == addresses[rows] // _SERIES]
        return rows, turns[rows]

    def _compare_laps(self, passes: Passes) -> NDArray[np.bool_]:
        """For each turn, whether a second lap follows it, and whether that has the same rows."""
        size = len(self._address)
        counts, sums = np.zeros((2, 2, size))
        reach, shared = np.full(size, -np.inf), np.zeros(size, bool)
        for lap, last in ((1, self._top), (0, reach)):
            for batch, steps, addresses in _walk(passes, self._direction):
                rows, turns = self._beside(addresses, after=bool(lap))
                times = steps.instants[rows]
                within = (times >= self._bottom[turns]) & (times <= last[turns])
                rows, turns, times = rows[within], turns[within], times[within]
                np.add.at(counts[lap], turns, 1)
                values = np.nan_to_num(batch.values[steps.positions[rows]], posinf=0, neginf=0)
                np.add.at(sums[lap], turns, np.arcsinh(values).sum(axis=1))
                if lap:
                    np.maximum.at(reach, turns, times)
                else:
                    shared[turns[times == self._bottom[turns]]] = True
        plausible = (counts[1] >= _LEAST_ROWS) & (self._top - self._bottom <= _LONGEST_SECONDS)
        real = (counts.min(axis=0) >= _ALIKE * counts.max(axis=0)) & (shared | plausible)
        same = shared & (counts[0] == counts[1]) & np.isclose(sums[0], sums[1], rtol=1e-12, atol=0)
        # One stray row of a time long past may be a correction, but it is no lap.
        return np.array([real & (same | (counts[1] > 1) | (reach == self._top)), same])


def _overlapping(turns: Integers, bottoms: Floats, tops: Floats) -> Iterator[Integers]:
    """The turns in groups that cover one stretch of time, as all sensors' do in autumn."""
    turns = turns[np.argsort(bottoms[turns], kind="stable")]
    apart = bottoms[turns][1:] > np.maximum.accumulate(tops[turns])[:-1]
    return map(np.sort, np.split(turns, np.flatnonzero(apart) + 1) if len(turns) else ())
