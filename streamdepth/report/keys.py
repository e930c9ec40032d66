"""A small number for each key, and how many of its rows were checked."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import NDArray

from streamdepth.batch import Batch
from streamdepth.results import Verdicts

# The model limits the keys that have readings. Nothing else limits those that never have one.
MAX_BLANK_KEYS = 10_000
NO_KEY = -1


class KeyCounts:
    """An input without keys has the one key None.

    `counts` has a column for each code: its rows, and those scored, warming and flagged.
    """

    def __init__(self) -> None:
        self.codes: dict[Hashable, int] = {}
        self.counts = np.zeros((4, 0), np.int64)

    def code(self, key: Hashable) -> int:
        if key not in self.codes:
            self.codes[key] = len(self.codes)
            self._grow()
        return self.codes[key]

    def add(self, batch: Batch, verdicts: Verdicts) -> NDArray[np.int64]:
        """Count the batch, and return each row's code, or `NO_KEY`."""
        status = verdicts.status
        if batch.keys is None:
            codes = np.full(len(status), self.code(None))
        else:
            used = (status != "skipped").tolist()
            for key, has_readings in dict.fromkeys(zip(batch.keys, used, strict=True)):
                if has_readings or (key is not None and len(self.codes) < MAX_BLANK_KEYS):
                    self.codes.setdefault(key, len(self.codes))
            self._grow()
            codes = np.array([self.codes.get(key, NO_KEY) for key in batch.keys])
        known = codes != NO_KEY
        counted = (known, status == "ok", status == "warming", verdicts.anomaly)
        for counts, which in zip(self.counts, counted, strict=True):
            np.add.at(counts, codes[which], 1)
        return codes

    def _grow(self) -> None:
        if new := len(self.codes) - self.counts.shape[1]:
            self.counts = np.pad(self.counts, ((0, 0), (0, new)))
