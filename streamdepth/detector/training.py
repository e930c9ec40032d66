"""An even sample of a healthy stretch, however long it is."""

import numpy as np

from streamdepth.detector.kernels.window import RESERVOIR, Window, admit_rows
from streamdepth.detector.reference import Reference
from streamdepth.jit.compiler import Array
from streamdepth.options import DetectorOptions

_CALIBRATION_ROWS = 5000  # kept beside the window's rows, to set the first threshold
_MOST_VALUES = 2**22  # in those rows


class HealthySample:
    """Begins with the rows that the reference holds, and in the end replaces them."""

    def __init__(self, options: DetectorOptions, reference: Reference) -> None:
        self._reference, self._names = reference, reference.names
        self._needed = max(options.window_size, options.warm_up)
        width = reference.rows.shape[1]
        size = self._needed + min(_CALIBRATION_ROWS, _MOST_VALUES // max(width, 1))
        self._sample = Window(np.zeros((size, width)), RESERVOIR, options.seed, np.inf)
        self.offered = 0
        self.add(reference.oldest_first())

    def _rows(self) -> Array:
        rows, names = self._sample.rows, self._reference.names
        if names is not self._names:
            rows = self._reference.arranged(rows, self._names, names)
            self._sample, self._names = self._sample._replace(rows=rows), names
        return rows[: self.offered]

    def add(self, rows: Array) -> None:
        self._rows()
        admit_rows(self._sample, self.offered, rows)
        self.offered += len(rows)

    def fill_reference(self) -> Array:
        """Fill the reference from the whole sample, and return the rows that it did not get."""
        rows = self._rows()
        chosen = np.random.RandomState(self._sample.seed).permutation(len(rows)) < self._needed
        self._reference.forget()
        self._reference.learn(rows[chosen])
        return rows[~chosen]
