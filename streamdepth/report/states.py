"""Text states, such as RUN or IDLE, as small numbers that a chart can hold, and their texts."""

from collections.abc import Mapping

import numpy as np

from streamdepth.monitor.states import is_state
from streamdepth.report.bins import Array

_MOST_STATES = 1000


class States:
    """`columns` are the numbers of the sensors that hold states."""

    def __init__(self) -> None:
        self.columns: set[int] = set()
        self._numbers: dict[float, int] = {}
        self._texts: dict[float, str] = {}

    def renumber(self, values: Array, sensors: Array, texts: Mapping[float, str]) -> None:
        """Replace each state's code in `values`, whose columns are those of `sensors`."""
        coded = is_state(values)
        if not coded.any():
            return
        self.columns.update(sensors[coded.any(axis=0)].tolist())
        codes, places = np.unique(values[coded], return_inverse=True)
        for code in codes.tolist():
            if len(self._numbers) < _MOST_STATES:
                self._numbers.setdefault(code, len(self._numbers))
            if code in self._numbers and code in texts:
                self._texts.setdefault(code, texts[code])
        numbers = [self._numbers.get(code, _MOST_STATES) for code in codes.tolist()]
        values[coded] = np.array(numbers)[places]

    @property
    def texts(self) -> list[str]:
        """By number. The last stands for all those past the limit."""
        named = (self._texts.get(code, f"state {n + 1}") for code, n in self._numbers.items())
        return [*named, "another state"]
