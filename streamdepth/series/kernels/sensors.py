"""From a sensor's reading to the value that is judged, and the sensor's own faults."""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.monitor.states import FIRST_CODE
from streamdepth.series.kernels import climb
from streamdepth.series.tuning import (
    DEAD_SENSOR_PATIENCE,
    MEMORY_ROWS,
    MISSING_ROWS,
    RUN_MARGIN,
    SLOW_STEP_SECONDS,
    STUCK_ROWS,
    WARM_UP_ROWS,
)

WORKING, STUCK, MISSING, GIVEN_UP = range(4)
OFF_SCALE = 1e30  # beyond this, a reading is an overflow mark; sums of values still fit float32
_WILD = 50  # widths of the usual range
_FADE_EVERY = 1024  # readings
FIRST_VALUES = 9  # that fix the origin

SENSOR = np.dtype(
    [
        # From the options:
        ("counter", "?"),
        ("angle", "?"),
        ("context", "?"),
        ("textual", "?"),  # whether it has given a text state
        ("harmless_rise", "f8"),
        ("harmless_fall", "f8"),
        ("climb", climb.CLIMB),
        ("reading", "f8"),  # the latest that was a number
        ("read_at", "f8"),  # the clock's `elapsed` then, or NaN if it has jumped since
        ("readings", "i8"),
        ("lowest", "f8"),
        ("highest", "f8"),
        ("repeats", "i8"),
        ("longest_repeat", "i8"),
        ("change", "f8"),  # the latest
        ("flat_share", "f8"),  # of readings that repeat, or go on in a straight line
        ("blanks", "i8"),
        ("longest_blank", "i8"),
        ("odd_row", "i8"),  # the first of these repeats or blanks, and its local time
        ("odd_time", "f8"),
        ("fault", "i8"),
        ("fault_at", "f8"),  # the clock's `elapsed`
        ("first", "f8", FIRST_VALUES),
        ("values", "i8"),
        ("origin", "f8"),  # values count from here, so that float32 holds their changes
        ("heading", "f8"),  # of an angle: its recent values, which go on past 360
        ("idle_rows", "i8"),  # since the latest value
        ("spacing", "f8"),  # the usual rows from one value to the next
        # Of the present row:
        ("value", "f8"),  # NaN if there is nothing to judge
        ("intervals", "f8"),  # how many of its usual intervals have passed since the last value
        ("gain", "f8"),  # a change of the value by 1 is a change of the reading by this
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def read(sensor: Any, reading: float, clock: Any, rule: Any, row: int, watching: bool) -> bool:
    """Set the sensor's value, and return whether a fault of its own began or ended."""
    fault, previous, seconds = sensor.fault, sensor.reading, clock.elapsed - sensor.read_at
    value, sensor.gain = np.nan, 1.0
    if clock.resumed or not clock.trusted:
        sensor.read_at = seconds = np.nan
    if FIRST_CODE <= reading < 2 * FIRST_CODE:
        sensor.textual |= sensor.context
        reading = 1 + reading / FIRST_CODE if sensor.context else np.nan
    if not (sensor.blanks if reading != reading else sensor.repeats or sensor.blanks):
        sensor.odd_row, sensor.odd_time = row, clock.local
    if reading != reading:
        _count_blank(sensor, rule, clock)
    elif abs(reading) >= OFF_SCALE:
        value = math.copysign(OFF_SCALE, reading) if sensor.values >= FIRST_VALUES else np.nan
    else:
        if sensor.climb.possible:
            climb.follow(sensor.climb, reading, previous, sensor.change, seconds)
        _count_reading(sensor, reading, rule, clock)
        sensor.reading, sensor.read_at = reading, clock.elapsed
        if sensor.counter:  # A restart says nothing about the rate.
            # One that nobody named may be a filling tank after all, so a lesser fall is judged.
            doubtful = sensor.climb.found and not climb.is_restart(reading, previous)
            counting = seconds > 0 and (reading >= previous or doubtful)
            reading, sensor.gain = (reading - previous) / seconds if counting else np.nan, seconds
        if abs(reading) < OFF_SCALE and sensor.fault != STUCK:
            value = _from_origin(sensor, reading)
    _set_value(sensor, value, clock.leap)
    if sensor.fault != fault:
        sensor.fault_at = clock.elapsed
    if sensor.fault == STUCK or sensor.fault == MISSING:
        rows = (sensor.blanks or sensor.repeats) / DEAD_SENSOR_PATIENCE
        lasted = (clock.elapsed - sensor.fault_at) / DEAD_SENSOR_PATIENCE
        if not watching or sensor.context:
            sensor.fault = WORKING
        elif sensor.fault == fault and has_settled(rule, clock, rows, lasted):
            sensor.fault = GIVEN_UP
    return sensor.fault != fault


@kernel(_nrt=False)
def rest(sensor: Any) -> None:
    """Pass over a row of a planned stop, in which a blank or a repeat means nothing."""
    sensor.fault, sensor.repeats, sensor.blanks = WORKING, 0, 0
    sensor.value = sensor.read_at = np.nan
    sensor.idle_rows += 1


@kernel(_nrt=False, forceinline=True)
def forget_wild_ends(sensor: Any, low: float, high: float) -> None:
    """An error code must not stay the end of the range. Values usually lie between these."""
    if sensor.counter or sensor.angle or not low < high:
        return
    low, high, width = low + sensor.origin, high + sensor.origin, high - low
    if sensor.highest > high + _WILD * width:
        sensor.highest = high - width / 1000  # The window has rounded the true end.
    if sensor.lowest < low - _WILD * width:
        sensor.lowest = low + width / 1000


@kernel(_nrt=False)
def has_settled(rule: Any, clock: Any, rows: float, seconds: float) -> bool:
    """Whether a change has lasted long enough to be the new normal."""
    counts_rows = rule.settle_rows and not clock.timed
    long_enough = rows > rule.settle_rows and (counts_rows or seconds >= rule.settle_seconds)
    return bool(rule.learning) and long_enough


@kernel(_nrt=False, forceinline=True)
def _set_value(sensor: Any, value: float, leap: float) -> None:
    sensor.value = value
    sensor.idle_rows += 1
    if value == value:
        sensor.intervals = leap - 1 + sensor.idle_rows / sensor.spacing
        sensor.spacing += (min(sensor.idle_rows, 2 * sensor.spacing) - sensor.spacing) / 8
        sensor.idle_rows = 0


@kernel(_nrt=False, forceinline=True)
def _limit(shortest: int, longest_seen: int, rule: Any, clock: Any) -> float:
    """The run that is a fault. A strict budget waits longer."""
    step = min(clock.pace, SLOW_STEP_SECONDS) if clock.timed else SLOW_STEP_SECONDS
    return max(shortest * SLOW_STEP_SECONDS / step, RUN_MARGIN * longest_seen) * rule.patience


@kernel(_nrt=False)
def _count_blank(sensor: Any, rule: Any, clock: Any) -> None:
    sensor.blanks += 1
    known = sensor.readings >= WARM_UP_ROWS[0] and sensor.fault in (WORKING, STUCK)
    if known and sensor.blanks >= _limit(MISSING_ROWS, sensor.longest_blank, rule, clock):
        sensor.fault = MISSING


@kernel(_nrt=False, forceinline=True)
def is_freezing(sensor: Any) -> bool:
    """Whether it repeats itself for longer than usual, and will be stuck if that goes on."""
    # Zero and the ends of the range are where healthy machines rest.
    ordinary = sensor.reading != 0 and sensor.lowest < sensor.reading < sensor.highest
    lively = sensor.flat_share < 0.5 and sensor.repeats > sensor.longest_repeat
    known = sensor.readings - sensor.repeats >= WARM_UP_ROWS[0] and not sensor.fault
    return bool(ordinary and lively and known)


@kernel(_nrt=False, forceinline=True)
def _count_reading(sensor: Any, reading: float, rule: Any, clock: Any) -> None:
    # A fault counts only as a little longer than the usual run, so that the next is found too.
    if sensor.fault and sensor.blanks:
        sensor.blanks = max(MISSING_ROWS, sensor.longest_blank + sensor.longest_blank // 2)
        sensor.fault, sensor.repeats = WORKING, 0
    sensor.longest_blank, sensor.blanks = max(sensor.longest_blank, sensor.blanks), 0
    sensor.readings += 1
    if sensor.readings % _FADE_EVERY == 0:  # One long outage must not hide all later ones.
        kept = 1 - _FADE_EVERY / rule.memory_rows
        sensor.longest_blank = math.ceil(kept * sensor.longest_blank)
        sensor.longest_repeat = math.ceil(kept * sensor.longest_repeat)
    if sensor.readings == 1:
        sensor.lowest = sensor.highest = reading
    if reading == sensor.reading and not sensor.counter:
        sensor.repeats += 1
        limit = _limit(STUCK_ROWS, sensor.longest_repeat, rule, clock)
        if limit <= sensor.repeats and is_freezing(sensor):
            sensor.fault = STUCK
        return
    if sensor.fault:
        sensor.fault = WORKING
        sensor.repeats = max(STUCK_ROWS, RUN_MARGIN * sensor.longest_repeat) // 2
    weight = min((sensor.repeats + 1) / min(sensor.readings, MEMORY_ROWS / 4), 1.0)
    change = reading - sensor.reading
    straight = abs(change - sensor.change) < abs(change) / 8  # as a historian fills in
    flat = (sensor.repeats + straight) / (sensor.repeats + 1)
    sensor.flat_share, sensor.change = (
        sensor.flat_share + weight * (flat - sensor.flat_share),
        change,
    )
    sensor.longest_repeat, sensor.repeats = max(sensor.longest_repeat, sensor.repeats), 0
    sensor.lowest, sensor.highest = min(sensor.lowest, reading), max(sensor.highest, reading)


@kernel(_nrt=False)
def _from_origin(sensor: Any, reading: float) -> float:
    """NaN for the first values. Their median is the origin, so a wild one does no harm."""
    if sensor.angle:
        turn = reading - sensor.heading
        turn -= 360 * np.floor(turn / 360 + 0.5)
        reading = sensor.heading + turn
        sensor.heading += turn / min(sensor.values + 1, 64)
    sensor.values += 1
    if sensor.values > FIRST_VALUES:
        return reading - sensor.origin
    first, at = sensor.first, sensor.values - 1
    while at and first[at - 1] > reading:
        first[at] = first[at - 1]
        at -= 1
    first[at] = reading
    sensor.origin = first[FIRST_VALUES // 2]
    return np.nan
