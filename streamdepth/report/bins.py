"""Rows of all keys in one table, where neighbours can be merged and keep their extremes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.incidents.moment import Moment

Array = NDArray[Any]

LARGEST = 1e290  # Charts overflow when they lay out an axis near the largest float.

# Each column of the table, and how it merges. `row` counts the rows as they were judged, which may
# not be the input's order, and `time` is the local clock.
_MERGES = {
    "key": np.minimum,
    "size": np.add,
    "row": np.minimum,
    "last_row": np.maximum,
    "input_row": np.minimum,
    "time": np.fmin,
    "last_time": np.fmax,
    "warming": np.logical_and,
    "maintenance": np.logical_and,
    "abnormal": np.logical_or,
    "depth": np.fmin,
    "high_depth": np.fmax,
    "threshold": np.fmax,
    # These have a value for each sensor. The last three are there if the model gives ranges.
    "readings": np.add,
    "low": np.fmin,
    "high": np.fmax,
    "floor": np.fmin,
    "ceiling": np.fmax,
    "expected": np.maximum,
}


@dataclass(frozen=True)
class Bins:
    """A bin holds `size` consecutive rows of one key. They are ordered by key, then by row."""

    columns: dict[str, Array]

    def __getattr__(self, name: str) -> Array:
        if name not in _MERGES:
            raise AttributeError(name)
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, which: Any) -> "Bins":
        return Bins({name: column[which] for name, column in self.columns.items()})

    @property
    def has_ranges(self) -> bool:
        return "expected" in self.columns

    @cached_property
    def clocked(self) -> bool:
        """Times that can be read on under half of the rows would make a misleading axis."""
        return bool(2 * np.count_nonzero(np.isnan(self.time)) < len(self))

    @cached_property
    def key_starts(self) -> Array:
        """For each bin, whether it is its key's first."""
        return np.diff(self.key, prepend=-1) != 0

    @cached_property
    def rows_before(self) -> Array:
        """For each bin, how many rows of its key precede it."""
        total = np.cumsum(self.size) - self.size
        return total - np.maximum.accumulate(np.where(self.key_starts, total, 0))

    def of_key(self, code: int) -> slice:
        return slice(*np.searchsorted(self.key, [code, code + 1]).tolist())

    def runs(self, flags: NDArray[np.bool_], code: int) -> list[list[int]]:
        """The first and last bin of each stretch of a key's bins that are flagged."""
        own = self.of_key(code)
        edges = np.flatnonzero(np.diff(flags[own], prepend=False, append=False))
        return (own.start + edges.reshape(-1, 2) - [0, 1]).tolist()

    def period(self, first: int, last: int) -> tuple[Moment, Moment]:
        ends = (self.row[first], self.time[first]), (self.last_row[last], self.last_time[last])
        start, end = (
            Moment(int(row)) if np.isnan(time) else Moment(None, float(time)) for row, time in ends
        )
        return start, end

    def thinned(self, most: int, kept: NDArray[np.bool_]) -> "Bins":
        """At most `most` bins. Those `kept` stay as they are, and the keys share the rest."""
        if len(self) <= most:
            return self
        key_rows = np.bincount(self.key, self.size).clip(1)
        fixed = self.key_starts | kept | np.roll(kept, 1)

        def starts(quota: int) -> NDArray[np.bool_]:
            # Widths are powers of two, so that an earlier bin lies within one later bin.
            shifts = np.ceil(np.log2(key_rows / quota)).clip(0).astype(np.int64)
            return fixed | (np.diff(self.rows_before >> shifts[self.key], prepend=-1) != 0)

        quota = bisect_right(range(1, most), most, key=lambda quota: int(starts(quota).sum()))
        first = np.flatnonzero(starts(max(quota, 1)))
        columns = {name: _MERGES[name].reduceat(self.columns[name], first) for name in self.columns}
        if self.has_ranges:
            columns["expected"][columns["size"] > 1] = np.nan
        if len(first) <= most:
            return Bins(columns)
        # There are more keys than bins, so some keys go.
        return Bins(columns)[np.sort(np.argsort(~kept[first], kind="stable")[:most])]


def single_rows(values: Array, bands: Array | None, **given: Any) -> Bins:
    """A bin for each row. `given` are columns, each an array or one value for all rows."""

    def drawable(table: Array) -> Array:
        return np.where(np.isfinite(table), table.astype(float).clip(-LARGEST, LARGEST), np.nan)

    unflagged = dict.fromkeys(("warming", "maintenance", "abnormal"), False)
    defaults = {"key": 0, "size": 1, "depth": np.nan, "threshold": np.nan, **unflagged}
    table = {name: np.full(len(values), one) for name, one in (defaults | given).items()}
    table |= {"last_row": table["row"], "last_time": table["time"], "high_depth": table["depth"]}
    table["low"] = table["high"] = drawable(values)
    table["readings"] = np.isfinite(values).astype(np.int32)
    if bands is not None:
        for place, name in enumerate(("floor", "expected", "ceiling")):
            table[name] = drawable(bands[:, :, place])
    return Bins(table)


def joined(parts: Sequence[tuple[Bins, Array]], sensors: int) -> Bins:
    """One table from parts in the input's order, each with the numbers of its sensors."""
    keys = np.concatenate([part.key for part, _ in parts])
    places = np.empty(len(keys), np.intp)
    places[np.argsort(keys, kind="stable")] = np.arange(len(keys))
    columns: dict[str, Array] = {}
    for part, own_sensors in parts:
        own, places = places[: len(part)], places[len(part) :]
        for name, values in part.columns.items():
            if name not in columns:
                shape = (len(keys), sensors)[: values.ndim]
                columns[name] = np.full(shape, np.nan if values.dtype == float else 0, values.dtype)
            columns[name][own if values.ndim == 1 else np.ix_(own, own_sensors)] = values
    return Bins(columns)
