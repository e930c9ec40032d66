"""Which keys have a monitor. They are admitted row by row, and dropped with incidents closed."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile
from typing import Any

from streamdepth.fleet.annotation_book import AnnotationBook
from streamdepth.fleet.notices import Notice
from streamdepth.fleet.silence import RollCall
from streamdepth.incidents.annotations import Annotation
from streamdepth.incidents.events import Reason
from streamdepth.jit.compiler import Array
from streamdepth.monitor.protocol import Monitor
from streamdepth.monitor.times import as_datetime

Starter = Callable[[Hashable], Monitor]


class Roster:
    """Reads no readings and judges none, so a whole batch can be admitted before it is judged.

    What must happen to a monitor between its rows is left in `notices`, for the caller to deliver.
    """

    def __init__(self, max_keys: int, timed: bool) -> None:
        self.max_keys, self.timed = max_keys, timed
        self.monitors: OrderedDict[Hashable, Any] = OrderedDict()  # least recently seen first
        self.annotations = AnnotationBook()
        self.roll_call = RollCall(self.annotations)
        self.notices, self.changed = self.roll_call.notices, self.roll_call.changed
        self.evicted: list[Hashable] = []  # to make room, although they were still expected

    def admit(
        self, key: Hashable, local: float, utc_offset: float, blank: bool, start: Starter
    ) -> Monitor | None:
        """The monitor for a row. A blank row neither makes a key nor keeps it from eviction."""
        monitor: Any = self.monitors.get(key)
        if monitor is None:
            if blank:
                return None
            monitor = start(key)
            self.put(key, monitor, local, utc_offset)
        elif not blank:
            self.monitors.move_to_end(key)
        self.changed.add(key)
        if self.timed:
            self.roll_call.hear(key, monitor, local, utc_offset)
            self.drop_finished()
        return monitor

    def is_routine(self, key: Hashable) -> bool:
        """Whether `admit_routine` would take a row of this key."""
        return key in (self.roll_call.present.slots if self.timed else self.monitors)

    def admit_routine(self, keys: Sequence[Hashable], clock: Array, utc_offsets: Array) -> int:
        """`admit` for the first rows, none of them blank, for as long as they are routine.

        Gives how many it took. Any notices belong to the last. Call `drop_finished` afterwards.
        """
        if self.timed:
            taken = self.roll_call.hear_present(keys, clock, utc_offsets)
        else:
            taken = len(list(takewhile(self.monitors.__contains__, keys)))
        by_last_row = list(dict.fromkeys(reversed(keys[:taken])))[::-1]
        for key in by_last_row:
            self.monitors.move_to_end(key)
        self.changed.update(by_last_row)
        return taken

    def drop_finished(self) -> None:
        while self.roll_call.finished:
            self.drop(*self.roll_call.finished.pop(0))

    def turn_away(self, key: Hashable, local: float, utc_offset: float) -> bool:
        """Whether the key is retired at this time. If so, its monitor is dropped."""
        if math.isnan(local):
            seen = self.monitors[key].attendance if key in self.monitors else None
            local = seen.local if seen and seen.row else math.inf
        if retired := self.annotations.retires(key, local, utc_offset):
            self.drop(key, "annotated")
        return retired

    def put(
        self, key: Hashable, monitor: Any, local: float = math.nan, utc_offset: float = math.nan
    ) -> None:
        """The time is that of the key's first row, if that is what brings it."""
        self.roll_call.remove(key)
        if key not in self.monitors:
            self.make_room(1)
        self.monitors[key] = monitor
        self.monitors.move_to_end(key)
        self.changed.add(key)
        if self.timed:
            if not monitor.attendance.row:  # One that was stored has had its annotations.
                self.annotations.apply_to_new(key, monitor, local, utc_offset)
            self.roll_call.add(key, monitor)

    def make_room(self, keys: int) -> None:
        """Keys that are gone go first, and then the least recently seen."""
        while len(self.monitors) + keys > self.max_keys:
            spare = self.roll_call.spare
            key = next(key for key in self.monitors if key in spare or not spare)
            if not spare:
                self.evicted.append(key)
            self.drop(key, "forgotten")

    def drop(self, key: Hashable, reason: Reason) -> None:
        if key in self.monitors:
            self.close_incidents(key, reason)
            del self.monitors[key]
            self.roll_call.remove(key)

    def close_incidents(self, key: Hashable, reason: Reason) -> None:
        if self.timed:
            monitor = self.monitors[key]
            seen = monitor.attendance
            now = as_datetime(self.roll_call.time_of(seen), seen.utc_offset) if seen.row else None
            self.notices.append(Notice(key, monitor, now, close_others=reason))

    def annotate(self, annotation: Annotation) -> None:
        self.annotations.add(annotation)
        for key in [key for key in self.monitors if annotation.matches(key)]:
            monitor = self.monitors[key]
            self.annotations.apply(annotation, monitor)
            self.changed.add(key)
            self.roll_call.look_again(key)
            if annotation.kind == "retired":
                seen = monitor.attendance
                local = seen.local if seen.presence == "present" else self.roll_call.time_of(seen)
                self.turn_away(key, local, seen.utc_offset)
