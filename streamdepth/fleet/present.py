"""The keys that report, with their attendance in one table for the compiled count."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from itertools import repeat

import numpy as np

from streamdepth.fleet.rounds import COUNTS, allowed_gap, count_rows
from streamdepth.jit.compiler import Array, compiled_for
from streamdepth.monitor.attendance import ATTENDANCE, Attendance, Field, is_regular
from streamdepth.monitor.stage import Stage, State


@cache
def compiled_count() -> Callable[..., tuple[int, bool]]:
    rows = np.zeros(1, np.intp), np.zeros(1), np.zeros(1)
    return compiled_for(count_rows, np.zeros(1, COUNTS), np.zeros(1, ATTENDANCE), *rows, 0.0)


class Present(Stage):
    """While a key is here, its `Attendance.record` is a view of its slot in the table."""

    STORED = COUNTS.names or ()
    rows, rounds, seconds, latest, under_way = Field(), Field(), Field(), Field(), Field()

    def __init__(self) -> None:
        self.record = np.zeros(1, COUNTS)
        self.slots: dict[Hashable, int] = {}
        self._members: list[tuple[Hashable, Attendance]] = []  # by slot
        self._table = np.zeros(8, ATTENDANCE)
        self._used = self._table[:0]
        self._one_row = np.zeros(1, np.intp), np.zeros(1), np.zeros(1)

    def __setstate__(self, state: State) -> None:
        """A copy or a pickle has lost the views."""
        vars(self).update(state)
        self._move_to(self._table.copy())

    def add(self, key: Hashable, seen: Attendance) -> None:
        if len(self._members) == len(self._table):
            self._move_to(np.zeros(2 * len(self._table), ATTENDANCE))
        self._members.append((key, seen))
        self._seat(len(self._members) - 1)
        self._used = self._table[: len(self._members)]

    def discard(self, key: Hashable) -> None:
        if (slot := self.slots.pop(key, None)) is None:
            return
        _, seen = self._members[slot]
        seen.record = seen.record.copy()
        last = self._members.pop()
        if slot < len(self._members):
            self._members[slot] = last
            self._seat(slot)
        self._used = self._table[: len(self._members)]

    def count(
        self, keys: Sequence[Hashable], clock: Array, utc_offsets: Array, next_due: float
    ) -> tuple[int, bool]:
        """`count_rows`, up to the first row of a key that is not here."""
        slots = np.fromiter(map(self.slots.get, keys, repeat(-1)), np.intp, len(keys))
        return compiled_count()(self.record, self._used, slots, clock, utc_offsets, next_due)

    def count_one(self, key: Hashable, local: float, utc_offset: float, next_due: float) -> bool:
        slots, clock, utc_offsets = self._one_row
        slots[0], clock[0], utc_offsets[0] = self.slots[key], local, utc_offset
        return compiled_count()(self.record, self._used, slots, clock, utc_offsets, next_due)[1]

    def take_overdue(self) -> list[Hashable]:
        keys = [self._members[slot][0] for slot in np.flatnonzero(self._used["overdue"])]
        for key in keys:
            self.discard(key)
        return keys

    def last_heard(self, count: int) -> list[Attendance]:
        """The latest first."""
        rows = self._used["row"]
        slots = np.argpartition(-rows, count)[:count] if len(rows) > count else range(len(rows))
        return [self._members[slot][1] for slot in sorted(slots, key=lambda slot: -rows[slot])]

    def forgive(self, seen: Attendance) -> None:
        """Before a key's first row after an absence: limit what that teaches about its gaps."""
        if not is_regular(seen):
            most = allowed_gap(seen)
        else:  # A key that keeps falling silent gets half as long again each time.
            most = allowed_gap(seen) / 2 if seen.silent else seen.usual_gap
        seen.round = max(seen.round, self.rounds - most)

    def adopt(self, seen: Attendance) -> None:
        """Count a key from another fleet as just heard."""
        seen.row = self.rows = self.rows + 1
        seen.heard, seen.due, seen.round = self.seconds, self.seconds, self.rounds

    def catch_up_with(self, seen: Attendance) -> None:
        """For keys that were stored without the fleet's own counts."""
        self.rows = max(self.rows, seen.row)
        self.rounds, self.seconds = max(self.rounds, seen.round), max(self.seconds, seen.heard)
        self.under_way |= is_regular(seen)

    def _seat(self, slot: int) -> None:
        key, seen = self._members[slot]
        place = self._table[slot : slot + 1]
        place[:] = seen.record
        self.slots[key], seen.record = slot, place

    def _move_to(self, table: Array) -> None:
        self._table, self._used = table, table[: len(self._members)]
        for slot in range(len(self._members)):
            self._seat(slot)
