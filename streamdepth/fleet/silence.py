"""The roll call: which keys are overdue, and which of those are `silent`.

`rounds.py` says when a key is overdue. It is then silent unless it has an excuse: it is in
maintenance, it is usually away at this time, or it is one of the keys that come and go.
"""

import heapq
import math
from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import Any

from streamdepth.fleet.annotation_book import AnnotationBook
from streamdepth.fleet.notices import Notice, TimedMonitor
from streamdepth.fleet.present import Present
from streamdepth.fleet.rounds import FIRST_TIME, LAST_TIME
from streamdepth.fleet.turnover import Turnover, family_of
from streamdepth.incidents.events import Reason
from streamdepth.jit.compiler import Array
from streamdepth.monitor.attendance import DAY, Attendance, Presence, is_regular
from streamdepth.monitor.stage import Stage
from streamdepth.monitor.times import as_datetime

WITNESSES = 5  # the latest keys, whose clocks tell what time it is
SETTLES_SLOWER = 10  # than a change in the readings
MAX_WAIT_SECONDS = 30 * DAY
VISITOR_KEPT_SECONDS = 8 * DAY  # so that a weekly job finds its model again


class RollCall(Stage):
    """Follows the rows of all keys in their order of arrival.

    It adds to `notices`, and to `finished` the keys whose monitors should be dropped.
    """

    STORED = ("present", "turnover")

    def __init__(self, annotations: AnnotationBook) -> None:
        self.present, self.turnover = Present(), Turnover()
        self.notices: list[Notice] = []
        self.finished: list[tuple[Hashable, Reason]] = []
        self.changed: set[Hashable] = set()
        self.spare: set[Hashable] = set()  # gone, or away without ever having been regular
        self._annotations = annotations
        self._monitors: dict[Hashable, TimedMonitor] = {}
        self._family_sizes: Counter[str] = Counter()  # without the spare keys
        self._dues: list[tuple[float, int, Any]] = []  # a heap of the absent; may be out of date
        self._has_heard = False

    def add(self, key: Hashable, monitor: TimedMonitor) -> None:
        """Take up a monitor that was stored, or that comes from elsewhere."""
        seen = monitor.attendance
        if not seen.row:
            return
        if self._has_heard:
            self.present.adopt(seen)
        self.present.catch_up_with(seen)
        self._enrol(key, monitor)

    def remove(self, key: Hashable) -> None:
        self.changed.discard(key)
        if self._monitors.pop(key, None) is not None:
            if key not in self.spare:
                self._leave_family(key)
            self.present.discard(key)
            self.spare.discard(key)

    def hear(self, key: Hashable, monitor: TimedMonitor, local: float, utc_offset: float) -> None:
        if key not in self.present.slots:
            seen = monitor.attendance
            if not FIRST_TIME < local < LAST_TIME:
                if not seen.row:
                    return
                local, utc_offset = seen.local, seen.utc_offset
            self._welcome(key, monitor, local, utc_offset)
        self._has_heard = True
        if self.present.count_one(key, local, utc_offset, self._next_due()):
            self._call()

    def hear_present(self, keys: Sequence[Hashable], clock: Array, utc_offsets: Array) -> int:
        """`hear` for the first rows, while their keys are present and nothing happens.

        Gives how many it took. Whatever happens does so at the last of them.
        """
        self._has_heard = True
        taken, wants_call = self.present.count(keys, clock, utc_offsets, self._next_due())
        if wants_call:
            self._call()
        return taken

    def look_again(self, key: Hashable) -> None:
        """An absent key may have a new excuse."""
        if key in self._monitors and self._monitors[key].attendance.presence in ("away", "silent"):
            self._look_in(key, self._monitors[key].attendance, 0)

    def time_of(self, seen: Attendance) -> float:
        """What the key's clock would show now."""
        estimate = seen.local + self.present.seconds - seen.heard
        latest = self.present.last_heard(WITNESSES)
        times = [_on_clock_of(seen, other) for other in latest if other.row > seen.row]
        # If its clock agreed with the others', theirs are better, since they count gaps too.
        if times and abs(seen.lag) <= seen.grace:
            later = (time for time in sorted(times)[1:-1] or times if time > seen.local)
            agreed = min(later, key=lambda time: abs(time - estimate), default=estimate)
            estimate = times[0] if 0 < times[0] - agreed <= seen.grace else agreed
        return min(estimate, LAST_TIME)

    def _enrol(self, key: Hashable, monitor: TimedMonitor) -> None:
        seen = monitor.attendance
        self._monitors[key] = monitor
        if _is_spare(seen):
            self.spare.add(key)
        else:
            self._family_sizes[family_of(str(key))] += 1
        if seen.presence == "present":
            self.present.add(key, seen)
        elif seen.due < math.inf:
            heapq.heappush(self._dues, (seen.due, seen.row, key))

    def _welcome(self, key: Hashable, monitor: TimedMonitor, local: float, offset: float) -> None:
        """A key's first row, or its first after an absence."""
        seen = monitor.attendance
        if seen.row:
            self.present.forgive(seen)
            middle = (seen.local + local) / 2
            if not self._annotations.covers(key, "maintenance", middle, middle, offset):
                seen.note_absence(seen.local, local)
        elif self.present.under_way:
            self.turnover.note_latecomer(key, seen, self.present.seconds)
        if seen.silent:
            now = as_datetime(max(local, self.time_of(seen)), offset)  # It may send a backlog.
            self.notices.append(Notice(key, monitor, now, close_silent="recovered"))
        self.remove(key)
        self.changed.add(key)
        seen.presence, seen.due = "present", math.inf
        self._enrol(key, monitor)

    def _next_due(self) -> float:
        return self._dues[0][0] if self._dues else math.inf

    def _call(self) -> None:
        dues, wanted = self._dues, self.present.take_overdue()
        while dues and dues[0][0] <= self.present.seconds:
            due, row, key = heapq.heappop(dues)
            monitor = self._monitors.get(key)
            if monitor and (monitor.attendance.due, monitor.attendance.row) == (due, row):
                monitor.attendance.due = math.inf
                wanted.append(key)
        # In an order that is the same after a restart
        for key in sorted(wanted, key=lambda key: self._monitors[key].attendance.row):
            self.changed.add(key)
            self._look_for(key, self._monitors[key])

    def _look_for(self, key: Hashable, monitor: TimedMonitor) -> None:
        seen = monitor.attendance
        local = self.time_of(seen)
        now = as_datetime(local, seen.utc_offset)
        waited, patience = (
            min(local - seen.local, self.present.seconds - seen.heard),
            _wait(monitor),
        )
        # After an annotated period, a key has its usual grace to come back.
        lately = max(local - seen.grace, seen.local), local, seen.utc_offset
        if self._annotations.retires(key, local, seen.utc_offset):
            self.finished.append((key, "annotated"))
        elif seen.presence == "gone":
            self.finished.append((key, "forgotten"))
        elif self._annotations.covers(key, "maintenance", *lately):
            self._change(key, "away", Notice(key, monitor, now, close_others="annotated"))
        elif self._annotations.covers(key, "normal", *lately):
            self._change(key, "away", Notice(key, monitor, now, close_silent="annotated"))
        elif seen.silent or not is_regular(seen):
            if waited < min(patience, MAX_WAIT_SECONDS):
                self._change(key, "silent" if seen.silent else "away")
            else:
                settled: Reason | None = "new_normal" if patience < math.inf else None
                self._change(key, "gone", Notice(key, monitor, now, None, settled, "forgotten"))
        elif self._is_habit(key, seen, local):
            self._change(key, "away")
        elif self.turnover.explains_leaving(key, seen, self._family_sizes[family_of(str(key))]):
            self._change(key, "gone", Notice(key, monitor, now, close_others="forgotten"))
            self._look_in(key, seen, VISITOR_KEPT_SECONDS)
        else:
            since = as_datetime(seen.local, seen.utc_offset)
            self._change(key, "silent", Notice(key, monitor, now, silent_since=since))

    def _change(self, key: Hashable, presence: Presence, notice: Notice | None = None) -> None:
        seen = self._monitors[key].attendance
        seen.presence = presence
        if notice:
            self.notices.append(notice)
        if _is_spare(seen) and key not in self.spare:
            self.spare.add(key)
            self._leave_family(key)
        if presence != "gone":  # A stray key is looked for ever more seldom.
            waited = self.present.seconds - seen.heard
            self._look_in(key, seen, max(seen.grace, waited if key in self.spare else 0))

    def _leave_family(self, key: Hashable) -> None:
        family = family_of(str(key))
        self._family_sizes[family] -= 1
        if not self._family_sizes[family]:
            del self._family_sizes[family]

    def _look_in(self, key: Hashable, seen: Attendance, seconds: float) -> None:
        seen.due = self.present.seconds + seconds
        heapq.heappush(self._dues, (seen.due, seen.row, key))

    def _is_habit(self, key: Hashable, seen: Attendance, local: float) -> bool:
        """Whole days on which all keys were away, such as a holiday, do not count."""
        all_away = max(local - seen.local - (self.present.seconds - seen.heard), 0)
        return any(
            not self._annotations.covers(key, "fault", start, end, seen.utc_offset)
            for start, end in seen.precedents(local - all_away // DAY * DAY)
        )


def _is_spare(seen: Attendance) -> bool:
    return seen.presence == "gone" or (seen.presence == "away" and not is_regular(seen))


def _on_clock_of(seen: Attendance, other: Attendance) -> float:
    zones = seen.utc_offset - other.utc_offset
    return other.local if math.isnan(zones) else other.local + zones


def _wait(monitor: TimedMonitor) -> float:
    """The seconds after which a key's absence is the new normal."""
    options = monitor.settings["series"]
    settle, step = options.settle_after if options.learning else None, monitor.attendance.step
    if settle == "auto":
        return SETTLES_SLOWER * max(200 * step, DAY / 4)
    seconds = (
        settle.total_seconds() if isinstance(settle, timedelta) else (settle or math.inf) * step
    )
    return SETTLES_SLOWER * seconds
