"""Several sensors or machines whose rows alternate, each at moments of its own."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

import numpy as np

from streamdepth.input.context import RecordBatch
from streamdepth.input.names import words_of
from streamdepth.input.order.steps import instants_of

_ROWS_TO_SEE_TURNS = 2000
_LEAST_STEPS_TO_BE_SURE = 30
_MOST_SERIES = 100_000
_MACHINE = re.compile(
    r"(.* )?(host|device|machine|station|site|node|sensor|instance|server|pod|container|asset)"
    r" ?(name|id|uuid|serial)?"
)
_PACE_TOLERANCE, _IN_PACE = 0.2, 0.8  # an even pace: most steps are this near the usual one


class TurnWatch:
    """Looks for a few names that take turns in the first rows."""

    def __init__(self) -> None:
        self._seen: dict[str, set[str]] = {}
        self._changes: Counter[str] = Counter()
        self._features: set[str] = set()  # Such as a switch, or a sensor that began with text.
        self._steps = 0
        self._times: dict[Hashable, list[float]] = defaultdict(list)  # by series
        self._cells: dict[Hashable, list[dict[str, str]]] = defaultdict(list)

    @property
    def column(self) -> str | None:
        """The column that changes on most rows, and comes back to earlier values."""
        for name, changes in self._changes.items():
            few = 3 * len(self._seen[name]) < self._steps
            if few and 2 * changes > self._steps and name not in self._features:
                return name
        return None

    @property
    def is_sure(self) -> bool:
        """Shifts and weekdays take turns too, but then the rows as a whole keep an even pace."""
        if (column := self.column) is None or self._steps < _LEAST_STEPS_TO_BE_SURE:
            return False
        if _MACHINE.fullmatch(words_of(column)):
            return True
        by_name = defaultdict(list)
        for series, times in self._times.items():
            for time, cells in zip(times, self._cells[series], strict=True):
                by_name[series, cells.get(column)].append(time)
        return _is_even(by_name.values()) and not _is_even(self._times.values())

    def add(self, rows: RecordBatch) -> None:
        """Take in the next rows."""
        if self._steps >= _ROWS_TO_SEE_TURNS or len(self._cells) > _MOST_SERIES:
            return
        self._features.update(rows.descriptors.keys() & set(rows.names))
        instants = instants_of(rows)
        for at, series in enumerate(rows.series() if rows.descriptors else ()):
            if self._steps >= _ROWS_TO_SEE_TURNS:
                break
            if at in rows.problems:
                continue
            cells = {name: str(column[at]) for name, column in rows.descriptors.items()}
            earlier = self._cells[series][-1] if series in self._cells else None
            self._times[series].append(instants[at])
            self._cells[series].append(cells)
            self._steps += earlier is not None
            for name, cell in cells.items():
                self._seen.setdefault(name, set()).add(cell)
                self._changes[name] += earlier is not None and cell != earlier.get(name)


def _is_even(series: Iterable[list[float]]) -> bool:
    steps = np.abs(np.concatenate([np.diff(times) for times in series]))
    if not len(steps := steps[steps > 0]):
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < _PACE_TOLERANCE) > _IN_PACE)
