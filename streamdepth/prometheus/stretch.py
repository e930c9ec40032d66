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
        self.keys = sorted({key for key, _, _ in named}, key=str)
        self._names = sorted({name for _, name, _ in named})
        key_index = {key: index for index, key in enumerate(self.keys)}
        name_index = {name: index for index, name in enumerate(self._names)}
        # Keys may each have names of their own, so a key's features lie side by side in slots.
        slots: list[dict[int, int]] = [{} for _ in self.keys]
        for key, name, _ in named:
            own = slots[key_index[key]]
            own.setdefault(name_index[name], len(own))
        width = max(map(len, slots), default=0)
        self._columns = np.full((len(slots), width), len(self._names))  # the last is a spare one
        self._values = np.full((len(slots), width, last - first + 1), np.nan)
        for key, name, series in named:
            at, column = key_index[key], name_index[name]
            self._columns[at, slots[at][column]] = column
            self._values[at, slots[at][column], series.steps - first] = series.values

    def batches(self) -> Iterator[Batch]:
        """In the order of time, and within a step in that of the keys."""
        steps, owners = np.nonzero(~np.isnan(self._values).all(axis=1).T)
        keys, width = np.array(self.keys, object), len(self._names) + 1
        size = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // width))
        for start in range(0, len(steps), size):
            step, owner = steps[start : start + size], owners[start : start + size]
            values = np.full((len(step), width), np.nan)
            np.put_along_axis(values, self._columns[owner], self._values[owner, :, step], axis=1)
            yield Batch(
                self._names,
                np.ascontiguousarray(values[:, :-1]),
                keys=keys[owner].tolist(),
                clock=(self.first + step) * self._step_ms / 1000,
                utc_offsets=np.zeros(len(step)),
            )
