"""Series of any length in a fixed number of bins, each of which keeps its extremes."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdepth.report.canvas import LARGEST

MAX_SERIES = 2000

_EMPTY = np.array([np.nan, np.nan, 0.0, 0.0])
_MERGES = (np.fmin, np.fmax, np.add, np.add)


class Series(NamedTuple):
    """One value a bin."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    total: NDArray[np.float64]
    size: NDArray[np.float64]

    @property
    def mean(self) -> NDArray[np.float64]:
        return self.total / np.where(self.size > 0, self.size, np.nan)


class Envelope:
    """Named series over row numbers. When the bins run out, neighbours merge in pairs."""

    def __init__(self, bins: int) -> None:
        self.first_row = self.last_row = -1
        self.width = 1
        self._bins = bins
        self._columns: dict[Hashable, int] = {}
        self._cells = np.empty((len(_EMPTY), bins, 0))
        self._marks: dict[int, tuple[int, Any]] = {}

    def mark(self, rows: NDArray[np.int64], times: Sequence[Any] | NDArray[Any] | None) -> None:
        """Extend the span to `rows`, which ascend, and note where and when each bin starts."""
        if not len(rows):
            return
        if not self._marks:
            self.first_row = int(rows[0])
        self.last_row = int(rows[-1])
        while self.last_row - self.first_row >= self._bins * self.width:
            self._fold()
        for place, start in zip(*(part.tolist() for part in self._runs(rows)), strict=True):
            if place not in self._marks:
                self._marks[place] = int(rows[start]), None if times is None else times[start]

    def add(
        self, rows: NDArray[np.int64], names: Sequence[Hashable], values: NDArray[np.float64]
    ) -> None:
        """Take in one column of `values` a name, at rows already marked. NaN is no value."""
        if not values.size:
            return
        columns = self._make_room(names)
        values = values[:, columns >= 0].clip(-LARGEST, LARGEST)
        present = ~np.isnan(values)
        places, starts = self._runs(rows)
        target = np.ix_(places, columns[columns >= 0])
        parts = values, values, np.where(present, values, 0.0), present.astype(np.float64)
        for cells, merge, part in zip(self._cells, _MERGES, parts, strict=True):
            cells[target] = merge(cells[target], merge.reduceat(part, starts))

    @property
    def names(self) -> list[Hashable]:
        return list(self._columns)

    @property
    def marks(self) -> list[tuple[int, Any]]:
        """The first row of each bin that has one, and its time."""
        return list(self._marks.values())

    @property
    def centres(self) -> NDArray[np.float64]:
        """The middle of each bin that has a row, as a row number."""
        starts = self.first_row + np.array(list(self._marks), dtype=np.float64) * self.width
        return (starts + np.minimum(starts + self.width - 1, self.last_row)) / 2

    def __getitem__(self, name: Hashable) -> Series:
        """The series at `centres`; it is empty for a name that was never added."""
        if name not in self._columns:
            return Series(*np.repeat(_EMPTY[:, None], len(self._marks), axis=1))
        return Series(*self._cells[:, list(self._marks), self._columns[name]])

    def _runs(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        places = (rows - self.first_row) // self.width
        starts = np.flatnonzero(np.diff(places, prepend=-1))
        return places[starts], starts

    def _make_room(self, names: Sequence[Hashable]) -> NDArray[np.intp]:
        for name in names:
            if len(self._columns) < MAX_SERIES:
                self._columns.setdefault(name, len(self._columns))
        if extra := len(self._columns) - self._cells.shape[2]:
            blank = np.broadcast_to(_EMPTY[:, None, None], (len(_EMPTY), self._bins, extra))
            self._cells = np.concatenate([self._cells, blank], axis=2)
        return np.array([self._columns.get(name, -1) for name in names])

    def _fold(self) -> None:
        half = self._bins // 2
        for cells, merge, empty in zip(self._cells, _MERGES, _EMPTY, strict=True):
            cells[:half] = merge(cells[0::2], cells[1::2])
            cells[half:] = empty
        marks, self._marks = self._marks, {}
        for place, mark in marks.items():
            self._marks.setdefault(place // 2, mark)
        self.width *= 2
