"""Sorts an input of any size: its rows are dealt into piles by time, which each fit in memory."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from streamdepth.input.account import Account, Reason
from streamdepth.input.context import RecordBatch
from streamdepth.input.order.joining import joined, taken
from streamdepth.input.order.setbacks import Passes, Setbacks
from streamdepth.input.order.spool import Spool
from streamdepth.input.order.steps import Floats, StepFinder
from streamdepth.input.order.survey import Survey

BYTES_IN_PILE = 2**25
BYTES_BESIDE_VALUES = 300  # A row's time, key and line as Python objects.
_SAMPLES_IN_PILE = 32
_ROWS_IN_BATCH, _CELLS_IN_BATCH = 32_768, 500_000


class _Ranked(NamedTuple):
    rows: RecordBatch
    ranks: Floats


class Sorter:
    """Rows of the same time keep their order, or turn round with a file that runs backwards."""

    def __init__(self, passes: Passes, survey: Survey, laps: bool) -> None:
        self._passes, self._direction = passes, 0 if survey.is_shuffled else survey.direction
        self.setbacks = Setbacks(passes, self._direction * laps)
        self.moves_rows, self._repeated = False, 0
        rows_in_pile = max(1, int(BYTES_IN_PILE / (survey.bytes_in_row + BYTES_BESIDE_VALUES)))
        stride, newest, samples = max(1, rows_in_pile // _SAMPLES_IN_PILE), -np.inf, [np.zeros(0)]
        for rows, ranks in self._ranked():
            self.moves_rows |= bool((ranks < np.append(newest, ranks[:-1])).any())
            newest = ranks[-1]
            samples.append(ranks[np.asarray(rows.numbers) % stride == 0])
        each = rows_in_pile // stride
        self._bounds = np.unique(np.sort(np.concatenate(samples))[each::each])

    def rows(self, account: Account) -> Iterator[RecordBatch]:
        """All rows, each with its number in the input, but for those that are there twice."""
        account.add(Reason.ALREADY_SEEN, self._repeated, "two parts of the input overlap")
        if not self.moves_rows:
            yield from (rows for rows, _ in self._ranked())
            return
        with closing(Spool()) as spool:
            piles: list[list[tuple[int, int]]] = [[] for _ in range(len(self._bounds) + 1)]
            for rows, ranks in self._ranked():
                numbers = np.searchsorted(self._bounds, ranks, side="right")
                for number, positions in _groups(numbers):
                    piles[number].append(spool.put((taken(rows, positions), ranks[positions])))
            for pile in filter(None, piles):
                yield from self._in_order([_Ranked(*spool.get(place)) for place in pile])

    def _ranked(self) -> Iterator[_Ranked]:
        finder, first_row, latest, self._repeated = StepFinder(), 0, -np.inf, 0
        for rows in self._passes():
            size, steps = len(rows.values), finder.add(rows)
            placed = self.setbacks.place(steps, first_row)
            # A row without a time stays beside the row before it.
            timed = np.searchsorted(steps.positions, np.arange(size), side="right")
            ranks, laps = np.append(latest, placed.ranks)[timed], np.append(0, placed.laps)[timed]
            rows = replace(rows, numbers=range(first_row, first_row + size), laps=laps)
            first_row, latest = first_row + size, ranks[-1]
            if placed.repeated.any():
                kept = np.delete(np.arange(size), steps.positions[placed.repeated])
                rows, ranks = taken(rows, kept), ranks[kept]
                self._repeated += size - len(kept)
            if len(ranks):
                yield _Ranked(rows, ranks)

    def _in_order(self, pile: Sequence[_Ranked]) -> Iterator[RecordBatch]:
        ranks = np.concatenate([part.ranks for part in pile])
        order = np.lexsort((np.arange(len(ranks)) * (self._direction or 1), ranks))
        starts = np.cumsum([0, *(len(part.ranks) for part in pile)])
        width = len({name for part in pile for name in part.rows.names})
        size = max(1, min(_ROWS_IN_BATCH, _CELLS_IN_BATCH // max(1, width)))
        for wanted in np.split(order, range(size, len(order), size)):
            groups = list(_groups(np.searchsorted(starts, wanted, side="right") - 1))
            rows = joined([taken(pile[at].rows, wanted[own] - starts[at]) for at, own in groups])
            yield taken(rows, np.argsort(np.concatenate([own for _, own in groups])))


def _groups(numbers: Any) -> Iterator[tuple[int, Any]]:
    """Each distinct number with the positions that hold it."""
    order = np.argsort(numbers, kind="stable")
    distinct, starts = np.unique(numbers[order], return_index=True)
    for number, (start, stop) in zip(distinct, pairwise([*starts, len(order)]), strict=True):
        yield int(number), order[start:stop]
