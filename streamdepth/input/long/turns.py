"""A weaker sign that rows are those of several sensors or machines."""

from collections import Counter
from collections.abc import Hashable

from streamdepth.input.context import RecordBatch

_ROWS_TO_SEE_TURNS = 200
_MOST_SERIES = 100_000


class TurnWatch:
    """Looks for a few names that take turns in the first rows, each at a moment of its own.

    Shifts and weekdays do so too, so this is only ground for a note.
    """

    def __init__(self) -> None:
        self._latest: dict[Hashable, dict[str, str]] = {}
        self._seen: dict[str, set[str]] = {}
        self._changes: Counter[str] = Counter()
        self._features: set[str] = set()  # Such as a switch, or a sensor that began with text.
        self._steps = 0

    @property
    def column(self) -> str | None:
        """The column that changes on most rows, and comes back to earlier values."""
        for name, changes in self._changes.items():
            few = 3 * len(self._seen[name]) < self._steps
            if few and 2 * changes > self._steps and name not in self._features:
                return name
        return None

    def add(self, rows: RecordBatch) -> None:
        """Take in the next rows."""
        if self._steps >= _ROWS_TO_SEE_TURNS or len(self._latest) > _MOST_SERIES:
            return
        self._features.update(rows.descriptors.keys() & set(rows.names))
        for at, series in enumerate(rows.series() if rows.descriptors else ()):
            if at in rows.problems or self._steps >= _ROWS_TO_SEE_TURNS:
                continue
            cells = {name: str(column[at]) for name, column in rows.descriptors.items()}
            earlier, self._latest[series] = self._latest.get(series), cells
            self._steps += earlier is not None
            for name, cell in cells.items():
                self._seen.setdefault(name, set()).add(cell)
                self._changes[name] += earlier is not None and cell != earlier.get(name)
