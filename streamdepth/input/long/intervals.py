"""One key's readings, gathered into a row for each interval."""

import math
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple

import msgspec

from streamdepth.config.input import InputOptions
from streamdepth.input.clock.numbers import UNIX_UNITS, unix_unit
from streamdepth.input.clock.reader import as_number
from streamdepth.input.long.readings import Record
from streamdepth.monitor.states import FIRST_CODE

MAX_SENSORS = 10_000
INTERVALS_CARRIED = 10

_ROWS_REMEMBERED = 64  # to know them when they are sent again
_STEPS_OF_A_LEAP = 100
_STEPS_TO_BE_GONE = 3
_SPARE_TAGS = 100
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
    # tag -> its last record's instant, its last step and its shortest, which are 0 until known
    heard: dict[str, tuple[int, int, int]] = {}
    step: int = 0  # between rows; a gap at most doubles it
    leapt: bool = False  # Whether the row is so far from the one before that its time may be wrong.
    newest: int | None = None  # the last instant, leaving out such a row
    fingerprints: list[tuple[int, float]] = []  # of the last rows, after their starts
    last_used: int = 0
    opened: int = 0  # `last_used` when the row was begun

    def has_room_for(self, record: Record) -> bool:
        """Whether the key stays within the limit on sensors."""
        room = MAX_SENSORS - len(self.latest)
        return len(record.readings) <= room or room >= sum(
            name not in self.latest for name, _ in record.readings
        )

    def open(self, record: Record, start: int, timing: Timing) -> None:
        """Begin the row of this record, with the readings that may be carried into it."""
        oldest, move = start - timing.carry, 0 if self.start is None else start - self.start
        end = start + (timing.interval or 1) if move > 0 else record.instant
        self.latest = {
            name: (instant, value)
            for name, (instant, value) in self.latest.items()
            if oldest <= instant < end
        } | {  # A state such as RUN is often logged only when it changes.
            name: (min(instant, start - 1), value)
            for name, (instant, value) in self.latest.items()
            if FIRST_CODE <= value < 2 * FIRST_CODE
        }
        self.leapt = 0 < _STEPS_OF_A_LEAP * self.step < move
        if move > 0:
            self.step = min(move, 2 * self.step or move)
        else:
            self.heard = {tag: last for tag, last in self.heard.items() if last[0] < end}
            self.newest = record.instant
        if len(self.heard) > 2 * (room := len(self.latest) + _SPARE_TAGS) + MAX_SENSORS // 10:
            self.heard = dict(sorted(self.heard.items(), key=lambda item: item[1])[-room:])
        self.start, self.filling, self.label, self.opened = start, True, None, self.last_used
        self.utc_offset = None if math.isnan(record.utc_offset) else record.utc_offset
        self.time = _written(start, record) if timing.interval else record.time

    def take(self, record: Record) -> bool:
        """Keep the newest readings. Returns whether one displaced another of the same instant."""
        clash, latest, instant = False, self.latest, record.instant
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
        if (last := self.heard.get(record.tag)) is None:
            self.heard[record.tag] = instant, 0, 0
        elif (step := instant - last[0]) > 0:
            self.heard[record.tag] = instant, step, step if step < last[2] else last[2] or step
        if not self.leapt and (self.newest is None or instant > self.newest):
            self.newest = instant
        return clash

    def has_heard(self, tag: str, since: int) -> bool:
        """Whether the tag has had a record of that instant or a later one."""
        return tag in self.heard and self.heard[tag][0] >= since

    def expects_more(self, timing: Timing) -> bool:
        """Whether a sensor that is still reporting may be due again within the row."""
        start = self.start or 0
        return self.filling and any(
            instant + shortest < start + (timing.interval or 1)
            and start - instant <= _STEPS_TO_BE_GONE * max(step, self.step)
            for instant, step, shortest in self.heard.values()
        )

    def close(self, key: Any, is_counter: Callable[[str], bool] | None) -> Row:
        """Finish the row. A counter is not carried, for it would seem to stand still."""
        start, self.filling = self.start or 0, False
        readings = {name: value for name, (_, value) in self.latest.items()}
        fresh = [value for instant, value in self.latest.values() if instant >= start]
        self.fingerprints.append((start, fingerprint(fresh)))
        del self.fingerprints[:-_ROWS_REMEMBERED]
        for name in filter(is_counter, readings) if is_counter else ():
            del self.latest[name]
        clock = start / 1e6 + (self.utc_offset or 0)
        return Row(key, clock, self.utc_offset, self.time, self.label, readings)


def fingerprint(values: Iterable[float]) -> float:
    """The same for the same readings, in any order."""
    return sum(sorted(values), 0.0)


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
