"""Keys that fall silent while the others go on.

The keys' clocks need not agree, so the fleet keeps a time of its own. Each key adds its steps to
its place on that time, and the key that is furthest ahead sets the present. Only keys that take
turns with others count, so a file that lists one machine after another has no silent key.
"""

import heapq
import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from streamdepth.incidents.events import IncidentEvent
from streamdepth.jit.compiler import Array
from streamdepth.monitor.attendance import Attendance
from streamdepth.monitor.times import as_datetime

_TURNS_TO_LEAD, _TURNS_TO_BE_MISSED = 3, 8
_FIRST_STEPS = 3
SETTLES_SLOWER = 10
_LONGEST_STEP = 5  # usual ones; a longer one is a gap, or a wrong time
_GRACE_STEPS, _GRACE_ABSENCES, _LEAST_GRACE = 10, 3, 60.0


@dataclass
class Notice:
    """A silence that begins or ends at a position of a batch.

    It takes its turn among the key's rows like a monitor, so that incidents are numbered in order.
    """

    position: int
    key: Hashable
    monitor: Any
    reason: str | None  # why it ends
    times: list[tuple[float, float]]
    event: IncidentEvent = field(init=False)

    def judge_into(self, *_: Any) -> None:
        monitor, times = self.monitor, (as_datetime(*t) for t in self.times)
        if self.reason:
            event = monitor.close_silent(*times, self.reason)
        else:
            event = monitor.open_silent(*times)
        self.event = replace(event, key=self.key)


class Silence:
    """Follows the rows of all keys in their order of arrival."""

    def __init__(self, monitors: Mapping[Hashable, Any]) -> None:
        self._monitors = dict(monitors)
        known = {key: monitor.attendance for key, monitor in monitors.items()}
        self._now = max((seen.heard for seen in known.values()), default=0.0)
        self._rows = max((seen.row for seen in known.values()), default=0)
        # An entry may be earlier than its key's deadline, and is then renewed.
        self._deadlines = sorted(
            (seen.deadline, seen.row, key)
            for key, seen in known.items()
            if seen.deadline < math.inf
        )

    def follow(
        self,
        rows: Iterable[tuple[int, Hashable, Any, float, float]],
        evictions: Mapping[int, Hashable],
    ) -> list[Notice]:
        """Each row is its position, key, monitor, local time and UTC offset."""
        notices: list[Notice] = []
        now, count, deadlines, monitors = self._now, self._rows, self._deadlines, self._monitors
        for position, key, monitor, local, offset in rows:
            if position in evictions:
                monitors.pop(evictions[position], None)
            if monitor is None or not -6.2e10 < local < 2.5e11:
                continue
            seen = monitor.attendance
            move, step = local - seen.local, seen.step
            if move > 0 and seen.steps < _FIRST_STEPS:
                seen.step, seen.steps = min(step, move), seen.steps + 1
            elif move > 0:
                seen.step += (min(move, _LONGEST_STEP * step) - step) / 32
            if 0 <= move <= _LONGEST_STEP * step < math.inf and seen.turns >= _TURNS_TO_LEAD:
                seen.place += move
            else:
                seen.place = now
            absence = now - seen.heard if seen.row else 0.0
            if seen.silent or (seen.deadline == math.inf and seen.turns > _TURNS_TO_BE_MISSED):
                if seen.silent:
                    notices.append(Notice(position, key, monitor, "recovered", [(local, offset)]))
                seen.silent, seen.deadline = False, math.inf
                absence = min(absence, _grace(seen) / 2)
            if absence > seen.longest_absence:
                seen.longest_absence = absence
            if seen.place > now:
                now = seen.place
            seen.turns += seen.row != count
            seen.row = count = count + 1
            seen.heard, seen.local, seen.utc_offset = now, local, offset
            if seen.turns >= _TURNS_TO_BE_MISSED and seen.steps >= _FIRST_STEPS:
                deadline = now + _grace(seen)
                if seen.deadline == math.inf:
                    seen.deadline, monitors[key] = deadline, monitor
                    heapq.heappush(deadlines, (deadline, count, key))
                elif deadline > seen.deadline:
                    seen.deadline = deadline
            while deadlines and deadlines[0][0] < now:
                notices += self._expire(position, now, (local, offset))
        self._now, self._rows = now, count
        return notices

    def _expire(self, position: int, now: float, time: tuple[float, float]) -> list[Notice]:
        deadline, row, key = heapq.heappop(self._deadlines)
        if (monitor := self._monitors.get(key)) is None:
            return []
        seen, notices = monitor.attendance, []
        if (deadline, row) == (seen.deadline, seen.row):
            if seen.silent:
                notices.append(Notice(position, key, monitor, "new_normal", [time]))
                seen.deadline = math.inf
            else:
                since = seen.local, seen.utc_offset
                notices.append(Notice(position, key, monitor, None, [time, since]))
                seen.deadline = now + _patience(monitor, seen.step)
            seen.silent = not seen.silent
        if seen.deadline < math.inf:
            heapq.heappush(self._deadlines, (seen.deadline, seen.row, key))
        return notices


def _grace(seen: Attendance) -> float:
    return max(_GRACE_STEPS * seen.step, _GRACE_ABSENCES * seen.longest_absence, _LEAST_GRACE)


def _patience(monitor: Any, step: float) -> float:
    options = monitor.settings["series"]
    settle = options.settle_after if options.learning else None
    seconds = (
        settle.total_seconds() if isinstance(settle, timedelta) else (settle or math.inf) * step
    )
    return SETTLES_SLOWER * seconds


def arrivals(
    groups: list[Any], clock: Array, utc_offsets: Array | None
) -> Iterable[tuple[int, Hashable, Any, float, float]]:
    """The rows of the groups, in the order of the batch."""
    keys: list[Hashable] = [None] * len(clock)
    monitors: list[Any] = keys.copy()
    for key, monitor, positions in groups:
        for position in positions:
            keys[position], monitors[position] = key, monitor
    offsets = [math.nan] * len(clock) if utc_offsets is None else utc_offsets.tolist()
    return zip(range(len(clock)), keys, monitors, clock.tolist(), offsets, strict=True)


def with_notices(groups: list[Any], notices: list[Notice]) -> list[Any]:
    """The groups, cut so that each notice comes between its key's rows."""
    by_monitor = {id(group[1]): [group] for group in groups}
    for notice in notices:
        parts = by_monitor.setdefault(id(notice.monitor), [(notice.key, notice.monitor, [])])
        key, monitor, positions = parts.pop()
        cut = bisect_left(positions, notice.position)
        parts += (key, monitor, positions[:cut]), (key, notice, []), (key, monitor, positions[cut:])
    return [group for parts in by_monitor.values() for group in parts]
