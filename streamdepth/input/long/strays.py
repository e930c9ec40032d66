"""Live records whose time is far from the rest of their key's.

They are held until later records tell what they are. If most sensors follow, there was a gap, or
the key's clock was set back, or its rows are being sent again. If the other sensors go on as
before, the sensor's own clock is wrong, and its readings are placed by when they arrive.
"""

import math
from dataclasses import dataclass, field
from itertools import chain

import msgspec

from streamdepth.input.long.intervals import MAX_SENSORS, OpenInterval, Timing, fingerprint
from streamdepth.input.long.readings import Record

_STEPS_AHEAD = 3
_ROWS_TO_CONFIRM = 3
_MOST_HELD = 100  # for each tag


@dataclass
class Released:
    """`records` are to be put in rows, in this order. The others are only counted."""

    records: list[Record] = field(default_factory=list)
    late: int = 0
    resent: int = 0
    misdated: int = 0  # These are among the records, with another time.


class KeyState(OpenInterval):
    """All that the pivot knows of a key."""

    ahead: dict[str, list[Record]] = msgspec.field(default_factory=dict)  # by tag
    behind: dict[str, list[Record]] = msgspec.field(default_factory=dict)
    rows_behind: dict[str, int] = msgspec.field(default_factory=dict)
    majority: int = 0  # of the tags that were reporting when the first record was held
    resending: bool = False

    def is_usual(self, instant: int, timing: Timing) -> bool:
        """Whether a record can go straight to its row."""
        if self.ahead or self.behind or self.rows_behind or self.resending:
            return False
        return self._side(instant, timing) == 0

    def admit(self, record: Record, timing: Timing) -> Released:
        """What comes of any other record."""
        if self.resending and record.instant <= (self.newest or 0):
            return Released(resent=1)
        self.resending = False
        side = self._side(record.instant, timing)
        if side == 0:
            return self._go_on(record, timing)
        if not (self.ahead or self.behind):
            since = (self.start or 0) - self.step
            self.majority = sum(self.has_heard(tag, since) for tag in self.heard) // 2 + 1
        held = self.ahead if side > 0 else self.behind
        if len(held) >= MAX_SENSORS and record.tag not in held:
            return Released(late=1)
        own = held.setdefault(record.tag, [])
        late = len(own) if own and record.instant < own[-1].instant else len(own) // _MOST_HELD
        own[:] = *own[late:], record
        span = timing.start(record.instant) - timing.start(own[0].instant)
        agreed = len(held) >= self.majority
        if side > 0:
            moved = agreed or span >= self._reach(timing) or len(own) == _MOST_HELD
        else:
            rows = {timing.start(one.instant) for one in own}
            moved = agreed and len(rows) >= _ROWS_TO_CONFIRM
        released = self.release(timing, ahead=side > 0) if moved else Released()
        released.late += late
        return released

    def release(self, timing: Timing, ahead: bool = True) -> Released:
        """Believe the records on one side, and give up those on the other."""
        believed, others = (self.ahead, self.behind) if ahead else (self.behind, self.ahead)
        records = sorted(chain.from_iterable(believed.values()), key=lambda one: one.instant)
        late = sum(map(len, others.values()))
        self.ahead, self.behind, self.rows_behind = {}, {}, {}
        self.resending = not ahead and self._were_seen(records, timing)
        return Released([], late, len(records)) if self.resending else Released(records, late)

    def _reach(self, timing: Timing) -> float:
        return (
            max(timing.carry, _STEPS_AHEAD * self.step) if self.step or timing.carry else math.inf
        )

    def _side(self, instant: int, timing: Timing) -> int:
        """-1 if the reading is too old to be carried, 1 if it would make the others so, or 0."""
        if self.start is None:
            return 0
        if instant < self.start - timing.carry:
            return -1
        return timing.start(instant) - self.start > self._reach(timing)

    def _go_on(self, record: Record, timing: Timing) -> Released:
        """The key's time goes on as before. With its next row, the held records are proved off."""
        start, released = self.start or 0, Released([record])
        self.rows_behind.pop(record.tag, None)
        released.late = sum(len(held.pop(record.tag, ())) for held in (self.ahead, self.behind))
        if timing.start(record.instant) <= start:
            return released
        misdated, self.ahead = self.ahead, {}
        for tag, own in self.behind.items():  # For a few rows, it may as well be a backlog.
            rows = self.rows_behind.get(tag, 0) + 1
            if tag in self.rows_behind or len(self.rows_behind) < MAX_SENSORS:
                self.rows_behind[tag] = min(rows, _ROWS_TO_CONFIRM)
            if rows < _ROWS_TO_CONFIRM or tag in misdated:
                released.late += len(own)
                own = [own[-1]._replace(readings=[])]  # It only keeps the sensor's turn.
            misdated.setdefault(tag, own)
        self.behind = {}
        for tag, own in misdated.items():
            released.misdated += len(own) if own[-1].readings else 0
            if self.has_heard(tag, start) or not self.filling:
                released.records.append(own[-1]._replace(instant=record.instant))
            else:
                released.records.insert(0, own[-1]._replace(instant=start))
        return released

    def _were_seen(self, records: list[Record], timing: Timing) -> bool:
        rows: dict[int, dict[str, float]] = {}
        for record in records:
            rows.setdefault(timing.start(record.instant), {}).update(record.readings)
        return any(
            (start, fingerprint(value for value in row.values() if value == value))
            in self.fingerprints
            for start, row in rows.items()
        )
