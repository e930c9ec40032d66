"""Rows of all keys in one table, where neighbours can be merged and keep their extremes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Each column of the table, and how it merges. `row` is the input's, and `time` the local clock.
_MERGES = {
    "key": np.minimum,
    "size": np.add,
    "row": np.minimum,
    "last_row": np.maximum,
    "time": np.fmin,
    "last_time": np.fmax,
    "warming": np.logical_and,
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
