"""One key's readings, gathered into a row for each interval."""

import math
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

import msgspec

from streamdepth.config.input import InputOptions
from streamdepth.input.clock.numbers import UNIX_UNITS, unix_unit
from streamdepth.input.clock.reader import as_number
from streamdepth.input.long.readings import Record

MAX_SENSORS = 10_000
INTERVALS_CARRIED = 10

_INTERVALS_TO_RESET = 3
_MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Timing(NamedTuple):
    """In microseconds. Without an interval, each time is a row, and nothing is carried."""

    interval: int
    carry: int

    @classmethod
    def of(cls, options: InputOptions) -> "Timing":
        """As the options ask."""
        interval = options.interval or timedelta(0)
        carry = options.carry or INTERVALS_CARRIED * interval
        return cls(interval // _MICROSECOND, carry // _MICROSECOND)

    def start(self, instant: int) -> int:
        """When the row begins to which this instant belongs."""
        return instant - instant % (self.interval or 1)


class Row(NamedTuple):
    """A finished row."""

    key: Any
    clock: float
    utc_offset: float | None
    time: Any
    label: float | None
    readings: dict[str, float]


class OpenInterval(msgspec.Struct):
    """The row that is being filled. Checkpoints store this, so a new field needs a default."""

    start: int | None = None
    filling: bool = False
    utc_offset: float | None = None
    time: Any = None
    label: float | None = None
    latest: dict[str, tuple[int, float]] = {}  # sensor -> its last reading's instant and value
    reporting: list[str] = []  # the sensors of the last finished row
    # The present run of late records: their last interval, how many intervals, which sensors.
    late_start: int = 0
    late_intervals: int = 0
    late_sensors: dict[str, None] = {}
    last_used: int = 0

    def has_room_for(self, record: Record) -> bool:
        """Whether the key stays within the limit on sensors."""
        room = MAX_SENSORS - len(self.latest)
        return len(record.readings) <= room or room >= sum(
            name not in self.latest for name, _ in record.readings
        )

    def is_late(self, record: Record, start: int) -> bool:
        """Whether the record's row is gone.

        When most sensors go on from an earlier time, it is the clock that was wrong or was set
        back. Then the record is not late, or one time in 2099 would stop the key for good.
        """
        if self.start is None or start >= self.start:
            if self.late_intervals:
                self.late_start, self.late_intervals, self.late_sensors = 0, 0, {}
            return False
        if start > self.late_start or not self.late_intervals:
            self.late_intervals += 1
        self.late_start = start
        known = self.reporting or list(self.latest)
        if len(self.late_sensors) < MAX_SENSORS:
            self.late_sensors.update((name, None) for name, _ in record.readings)
        if self.late_intervals < _INTERVALS_TO_RESET or 2 * len(self.late_sensors) <= len(known):
            return True
        return 2 * sum(name in self.late_sensors for name in known) <= len(known)

    def open(self, record: Record, start: int, timing: Timing) -> None:
        """Begin the row of this record, with the readings that may be carried into it."""
        oldest, end = start - timing.carry, start + (timing.interval or 1)
        self.latest = {name: at for name, at in self.latest.items() if oldest <= at[0] < end}
        self.start, self.filling, self.label = start, True, None
        self.utc_offset = None if math.isnan(record.utc_offset) else record.utc_offset
        self.time = _written(start, record) if timing.interval else record.time
        self.late_start, self.late_intervals, self.late_sensors = 0, 0, {}

    def take(self, record: Record, timing: Timing) -> bool:
        """Keep the newest readings. Returns whether one displaced another of the same instant."""
        clash, latest, instant = False, self.latest, record.instant
        if self.start is not None and instant < self.start - timing.carry:
            return False
        for name, value in record.readings:
            before, earlier = latest.get(name, (instant, value))
            if math.isnan(value):
                if before <= instant:
                    latest.pop(name, None)
            elif before <= instant:
                clash |= before == instant and earlier != value
                latest[name] = instant, value
        if record.label >= (self.label or 0) and instant >= (self.start or 0):
            self.label = record.label
        return clash

    def close(self, key: Any) -> Row:
        """Finish the row."""
        self.filling, self.reporting = False, list(self.latest)
        clock = (self.start or 0) / 1e6 + (self.utc_offset or 0)
        readings = {name: value for name, (_, value) in self.latest.items()}
        return Row(key, clock, self.utc_offset, self.time, self.label, readings)


def _written(start: int, record: Record) -> Any:
    """An interval's start: a Unix time if the record has one, and otherwise ISO text."""
    if record.time is None:
        return None
    if unit := unix_unit(as_number(record.time)):
        whole, part = divmod(start * int(UNIX_UNITS[unit]), 10**6)
        number = whole + part / 1e6 if part else whole
        return str(number) if isinstance(record.time, str) else number
    zoned, written = not math.isnan(record.utc_offset), str(record.time)
    try:
        zone = timezone(timedelta(seconds=record.utc_offset if zoned else 0))
        moment = (_EPOCH + start * _MICROSECOND).astimezone(zone)
    except OverflowError:
        return record.time
    text = (moment if zoned else moment.replace(tzinfo=None)).isoformat(
        "T" if written[10:11] == "T" else " "
    )
    return text.replace("+00:00", "Z") if written.endswith("Z") else text
