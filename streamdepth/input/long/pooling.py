"""Notices that the rows of several sensors or machines are about to pass as one series."""

import math
from collections.abc import Hashable

from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.long.shape import is_value_name, tag_rank


class PoolingWatch:
    """Looks at the row where a descriptive column first changes.

    A status changes as time goes on. A sensor's name changes while time stands still or starts
    again. Beside a column called `value`, the name `tag` or its like is proof enough.
    """

    def __init__(self, context: ReadContext) -> None:
        self.column: str | None = None
        self._context = context
        self._suspects: list[str] | None = None
        # key -> the time and the descriptors of its last row, and the sign of its steps in time
        self._latest: dict[Hashable, tuple[float, dict[str, object], float]] = {}
        self._repeats = False  # Whether the clock is too coarse to tell by.

    @property
    def is_open(self) -> bool:
        """Whether later rows may yet show that the input is pooled."""
        return self.column is None and self._suspects != []

    def add(self, rows: RecordBatch) -> int | None:
        """The position of the row that shows it, if that is among these."""
        if self._suspects is None and rows.descriptors:
            self._suspects = list(self._context.shape.descriptors)
        if not self._context.shape.descriptors and len(rows.problems) < len(rows.values):
            self._suspects = []
        if not self._suspects or self.column is not None:
            return None
        size = len(rows.values)
        clock = [math.nan] * size if rows.clock is None else rows.clock.tolist()
        if self._is_uneventful(rows, clock):
            return None
        for at, key in enumerate(rows.keys or [None] * size):
            if at not in rows.problems:
                self._step(key, clock[at], {n: rows.descriptors[n][at] for n in self._suspects})
            if not self.is_open:
                return None if self.column is None else at
        return None

    def _is_uneventful(self, rows: RecordBatch, clock: list[float]) -> bool:
        """A short cut for the usual batch, in which no suspect changes and time only rises."""
        if rows.keys is not None or rows.problems or None not in self._latest:
            return False
        time, cells, sign = self._latest[None]
        if any(rows.descriptors[n].count(cells[n]) < len(clock) for n in self._suspects or ()):
            return False
        self._repeats |= len({time, *clock}) <= len(clock)
        self._latest[None] = clock[-1], cells, sign
        return bool(sign) or len(clock) == 0 or self._learn_sign(time, clock[0])

    def _learn_sign(self, before: float, time: float) -> bool:
        self._latest[None] = *self._latest[None][:2], _sign(time - before)
        return True

    def _step(self, key: Hashable, time: float, cells: dict[str, object]) -> None:
        before, earlier, sign = self._latest.get(key, (math.nan, cells, 0.0))
        step = _sign(time - before)
        self._latest[key] = time, cells, sign or step
        changed = [name for name, cell in cells.items() if cell != earlier[name]]
        if not changed:
            self._repeats |= time == before
            return
        restarts = step * (sign or 1) < 0 or (time == before and not self._repeats)
        value = self._context.shape.value
        for name in changed:
            named = value is not None and is_value_name(value) and tag_rank(name) is not None
            if (restarts or named) and cells[name] not in (None, ""):
                self.column = name
                return
        self._suspects = [name for name in cells if name not in changed]


def _sign(step: float) -> float:
    return (step > 0) - (step < 0)
