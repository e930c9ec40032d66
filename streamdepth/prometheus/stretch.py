"""Turns the series of some consecutive steps into rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamdepth.batch import Batch
from streamdepth.prometheus.naming import Key
from streamdepth.prometheus.series import Series

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 100_000, 2_000_000


class Stretch:
    """The readings from step `first` to step `last`. A key has a row wherever it has a reading."""

    def __init__(
        self, first: int, last: int, step_ms: int, named: Sequence[tuple[Key, str, Series]]
    ) -> None:
        self.first, self.last, self._step_ms = first, last, step_ms
        self._named = [entry for entry in named if len(entry[2].steps)]
        self.keys = sorted({key for key, _, _ in self._named}, key=str)

    def batches(self) -> Iterator[Batch]:
        """In the order of time, and within a step in that of the keys."""
        if not self._named:
            return
        names = sorted({name for _, name, _ in self._named})
        places, columns, readings = self._readings(names)
        # Keys come and go, and may have names of their own, so only a batch is ever a full table.
        starts = np.flatnonzero(np.r_[True, places[1:] != places[:-1], True])
        size = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // len(names)))
        for row in range(0, len(starts) - 1, size):
            bounds = starts[row : row + size + 1]
            count, part = len(bounds) - 1, slice(bounds[0], bounds[-1])
            values = np.full((count, len(names)), np.nan)
            values[np.repeat(np.arange(count), np.diff(bounds)), columns[part]] = readings[part]
            steps, owners = np.divmod(places[bounds[:-1]], len(self.keys))
            yield Batch(
                names,
                values,
                keys=np.array(self.keys, object)[owners].tolist(),
                clock=steps * self._step_ms / 1000,
                utc_offsets=np.zeros(count),
            )

    def _readings(self, names: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each reading's place, column and value, by place: one number for a step and a key."""
        owner = {key: index for index, key in enumerate(self.keys)}
        column = {name: index for index, name in enumerate(names)}
        named = self._named
        places = np.concatenate([one.steps * len(owner) + owner[key] for key, _, one in named])
        columns = np.repeat(
            np.array([column[name] for _, name, _ in named], np.int32),
            [len(one.steps) for _, _, one in named],
        )
        readings = np.concatenate([one.values for _, _, one in named])
        order = np.argsort(places)
        return places[order], columns[order], readings[order]
