"""Notices that the rows of several sensors or machines are about to pass as one series."""

import math
import re
from collections.abc import Hashable

import numpy as np

from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.long.shape import TableShape, is_value_name, tag_rank
from streamdepth.input.names import COUNTER, kind_of, words_of
from streamdepth.input.order.steps import instants_of
from streamdepth.input.order.survey import Survey

_ROWS_TO_SEE_PARTS = 20
_PART = re.compile(r"(cpu|core|gpu|channel|node|unit|port|disk|zone|phase|pump)( (no|nr|number))?")
_TURNS_TO_BE_SHUFFLED = 10
_MOST_SERIES = 100_000


class PoolingWatch:
    """Looks at the row where a descriptive column first changes.

    A status changes as time goes on. A sensor's name changes while time stands still or starts
    again. Beside a column called `value`, the name `tag` or its like is proof enough.
    Under a pivot, it looks within each sensor's records.
    """

    def __init__(self, context: ReadContext) -> None:
        self.column: str | None = None
        self._context = context
        self._shape: TableShape | None = None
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
        if self._shape != self._context.shape and len(rows.problems) < len(rows.values):
            self._shape = self._context.shape
            self._suspects = [name for name in rows.descriptors if kind_of(name) != COUNTER]
            self._latest.clear()
            if self.column is None and (part := _numbered_part(rows)):
                self.column = part
                return 0
            if self._suspects and self.column is None and self._is_shuffled(rows):
                return self._look_at_shuffled(rows)
        if not self._suspects or self.column is not None:
            return None
        size = len(rows.values)
        moments = np.full(size, np.nan) if rows.clock is None else rows.clock
        if self._is_uneventful(rows, moments):
            return None
        clock = moments.tolist()
        for at, key in enumerate(rows.series()):
            if at not in rows.problems or not math.isnan(clock[at]):
                self._step(key, clock[at], {n: rows.descriptors[n][at] for n in self._suspects})
            if not self.is_open:
                return None if self.column is None else at
        if len(self._latest) > _MOST_SERIES:
            self._suspects = []
        return None

    def _is_shuffled(self, rows: RecordBatch) -> bool:
        survey = Survey()
        survey.add(rows)
        return survey.is_shuffled and min(survey.back, survey.forward) >= _TURNS_TO_BE_SHUFFLED

    def _look_at_shuffled(self, rows: RecordBatch) -> int | None:
        """Neighbouring lines tell nothing here, but two names at one time still do."""
        moments = list(zip(rows.series(), instants_of(rows).tolist(), strict=True))
        suspects, self._suspects = self._suspects or [], []
        for name in suspects:
            cells = list(map(str, rows.descriptors[name]))
            named, shared = set(zip(moments, cells, strict=True)), len(moments) - len(set(moments))
            tells_apart = shared and 10 * (len(moments) - len(named)) < shared
            if len(set(cells)) > 1 and (tells_apart or self._names_sensors(name)):
                self.column = name
                return 0
        return None

    def _names_sensors(self, column: str) -> bool:
        value = None if self._context.options.pivot else self._context.shape.value
        return value is not None and is_value_name(value) and tag_rank(column) is not None

    def _is_uneventful(self, rows: RecordBatch, clock: np.ndarray) -> bool:
        """A short cut for the usual batch, in which no suspect changes and time only rises."""
        if rows.keys or rows.tags or rows.problems or None not in self._latest:
            return False
        time, cells, sign = self._latest[None]
        if any(rows.descriptors[n].count(cells[n]) < len(clock) for n in self._suspects or ()):
            return False
        self._repeats |= bool((np.diff(clock, prepend=time) == 0).any())
        self._latest[None] = float(clock[-1]), cells, sign
        return bool(sign) or self._learn_sign(time, float(clock[0]))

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
        for name in changed:
            if (restarts or self._names_sensors(name)) and cells[name] not in (None, ""):
                self.column = name
                return
        self._suspects = [name for name in cells if name not in changed]


def _sign(step: float) -> float:
    return (step > 0) - (step < 0)


def _numbered_part(rows: RecordBatch) -> str | None:
    """A column that numbers the cores or the channels: each number comes once at every time."""
    for at, name in enumerate(rows.names):
        if _PART.fullmatch(words_of(name)) and len(rows.values) >= _ROWS_TO_SEE_PARTS:
            moments = list(zip(rows.series(), instants_of(rows).tolist(), strict=True))
            numbers = np.nan_to_num(rows.values[:, at], nan=-1).tolist()
            parts, times = len(set(numbers)), len(set(moments))
            distinct = len(set(zip(moments, numbers, strict=True))) == len(moments)
            if distinct and 1 < parts < len(moments) / 2 and parts * (times - 2) <= len(moments):
                return name
    return None
