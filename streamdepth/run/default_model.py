"""Whether rows follow each other in time, which decides the model where none is named."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch

# Either model is still warming up to a key's 100th row, so no verdict waits for the choice.
ROWS_TO_DECIDE = 100
_MOST_ROWS = 50_000  # of all keys together
# Of the correlation between neighbouring rows. Shuffled rows pass it once in millions of columns.
_STANDARD_ERRORS = 5.0
_LARGEST_TIED_SHARE = 0.9  # In a column of mostly one value, two odd neighbours would decide.
_IN_TIME = "each row is like the one before it"
_INDEPENDENT = "the rows have no readable clock, and seem independent"


class FirstRows:
    """Keeps an input's first rows until they settle `in_time`, which is None before that."""

    def __init__(self, stored: Sequence[dict[str, Any]] = ()) -> None:
        self.in_time: bool | None = None
        self.evidence = "the rows have a clock"
        self.kept: list[Batch] = []
        self._rows_by_key: Counter[Any] = Counter()
        self._count = 0
        for fields in stored:
            self.take(Batch(**fields))

    def take(self, rows: Batch) -> int:
        """Keep the rows that come before the decision, and give their number."""
        for position in np.flatnonzero(~np.isnan(rows.values).all(axis=1)).tolist():
            if rows.clock is not None and np.isfinite(rows.clock[position]):
                self.in_time = True
                self._keep(rows.head(position))
                return position
            key = None if rows.keys is None else rows.keys[position]
            self._rows_by_key[key] += 1
            self._count += 1
            if self._rows_by_key[key] == ROWS_TO_DECIDE or self._count == _MOST_ROWS:
                self._keep(rows.head(position + 1))
                self.in_time = any(map(_follows_itself, self._columns_of_longest_key()))
                self.evidence = _IN_TIME if self.in_time else _INDEPENDENT
                return position + 1
        self._keep(rows)
        return len(rows.values)

    def stored(self) -> list[dict[str, Any]]:
        return [{"names": one.names, "values": one.values, "keys": one.keys} for one in self.kept]

    def _keep(self, rows: Batch) -> None:
        filled = np.flatnonzero(~np.isnan(rows.values).all(axis=1))
        if len(filled):
            keys = None if rows.keys is None else [rows.keys[at] for at in filled.tolist()]
            self.kept.append(Batch(list(rows.names), rows.values[filled], keys))

    def _columns_of_longest_key(self) -> list[NDArray[np.float64]]:
        ((longest, _),) = self._rows_by_key.most_common(1)
        pieces: dict[Any, list[NDArray[np.float64]]] = {}
        for rows in self.kept:
            own = rows.values if rows.keys is None else rows.values[_is_key(rows.keys, longest)]
            for name, column in zip(rows.names, own.T, strict=True):
                pieces.setdefault(name, []).append(column[~np.isnan(column)])
        return [np.concatenate(column) for column in pieces.values()]


def _is_key(keys: Sequence[Any], wanted: Any) -> list[bool]:
    return [key == wanted for key in keys]


def _follows_itself(readings: NDArray[np.float64]) -> bool:
    """Whether each reading is like the one before. Ranks keep outliers from deciding."""
    _, places, counts = np.unique(readings, return_inverse=True, return_counts=True)
    if not len(readings) or counts.max() > _LARGEST_TIED_SHARE * len(readings):
        return False
    ranks = (np.cumsum(counts) - counts / 2)[places] - len(readings) / 2
    correlation = ranks[1:] @ ranks[:-1] / (ranks @ ranks)
    return bool(correlation * np.sqrt(len(readings)) > _STANDARD_ERRORS)
