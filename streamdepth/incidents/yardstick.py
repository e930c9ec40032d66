"""Tells a gross reading from a slight one where depth cannot.

Halfspace depth and its like are 0 everywhere outside the data, however near or far.
"""

from collections import deque
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from streamdepth.batch import Batch

_ROWS_KEPT, _CELLS_KEPT = 5000, 2_000_000
_LEAST_READINGS = 10


class Yardstick:
    """The latest rows of the input, and which of them raised no alert."""

    def __init__(self) -> None:
        self._batches: deque[tuple[Batch, np.ndarray]] = deque()
        self._most = _ROWS_KEPT
        self._earlier_rows = 0  # in the batches between the oldest and the newest

    def add(self, batch: "Batch", anomaly: np.ndarray) -> None:
        if len(self._batches) > 1:
            self._earlier_rows += len(self._batches[-1][1])
        self._batches.append((batch, anomaly))
        self._most = min(_ROWS_KEPT, _CELLS_KEPT // (len(batch.names) or 1))
        while self._earlier_rows > self._most:
            self._batches.popleft()
            self._earlier_rows -= len(self._batches[0][1])

    def is_gross(self, position: int, name: Hashable, reading: float) -> bool:
        """Whether a reading of the newest batch left its usual range by that range's width."""
        newest = self._batches[-1][0]
        key = None if newest.keys is None else newest.keys[position]
        columns = []
        for batch, anomaly in self._batches:
            usable = ~anomaly & (name in batch.names)
            if batch.keys is not None:
                usable &= np.array([other == key for other in batch.keys])
            column = batch.values[:, batch.names.index(name)] if usable.any() else np.nan
            columns.append(
                np.where(usable, column, np.nan)[: position if batch is newest else None]
            )
        usual = np.concatenate(columns)[-self._most :]
        if np.count_nonzero(~np.isnan(usual)) < _LEAST_READINGS:
            return False
        low, high = np.nanquantile(usual, [0.01, 0.99], method="nearest").tolist()
        return max(reading - high, low - reading) > high - low
