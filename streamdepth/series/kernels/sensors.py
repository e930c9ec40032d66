"""From a sensor's reading to the value that is judged, and the sensor's own faults."""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel

WORKING, STUCK, MISSING = range(3)
OFF_SCALE = 1e30  # beyond this, a reading is an overflow mark, and is never learned
SETTLES_SLOWER = 10  # than a deviation, since a dead sensor is seldom meant
_FIRST = 9  # readings that fix the origin and a first spread
_SEEN_ENOUGH = 100
_SHORTEST_STUCK, _SHORTEST_MISSING = 20, 10  # rows
_BEYOND_LONGEST = 3
_MOST_REPEATS = 0.5  # the share of repeated readings from which a sensor is coarse
_MEMORY = 5000
_EXTENT_IN_SPREADS = 10.0
_JITTER_STEP = 1.02  # by which each row moves the running median
_WIDEST = 30.0  # standard deviations that one value can count for

SENSOR = np.dtype(
    [
        ("counter", "i8"),
        ("angle", "i8"),
        ("harmless_rise", "f8"),
        ("harmless_fall", "f8"),
        ("reading", "f8"),  # the latest that was a number
        ("read_at", "f8"),  # the clock's `elapsed` then, or NaN if it has jumped since
        ("readings", "i8"),
        ("lowest", "f8"),
        ("highest", "f8"),
        ("repeats", "i8"),
        ("longest_repeat", "i8"),
        ("repeat_share", "f8"),
        ("blanks", "i8"),
        ("longest_blank", "i8"),
        ("odd_since", "f8"),  # the local time of the first of these repeats or blanks
        ("fault", "i8"),
        ("fault_at", "f8"),  # the clock's `elapsed`
        ("first", "f8", _FIRST),
        ("values", "i8"),  # learned so far
        ("origin", "f8"),  # values count from here, so that float32 holds their changes
        ("mean", "f8"),
        ("variance", "f8"),
        ("resolution", "f8"),  # the smallest change seen, or 0
        ("jitter", "f8"),  # the median change from row to row
        ("learned", "f8"),  # the latest value learned
        ("extent", "f8"),  # how far from the mean several excursions have gone
        ("spread", "f8"),
        # Of the present row:
        ("value", "f8"),  # NaN if there is nothing to judge
        ("base", "f8"),  # the reading is `base + gain * (origin + value)`
        ("gain", "f8"),
    ]
)


@kernel(_nrt=False, forceinline=True)
def wrapped(sensor: Any, difference: float) -> float:
    """For an angle, the shorter way round."""
    return difference - 360 * np.floor(difference / 360 + 0.5) if sensor.angle else difference


@kernel(_nrt=False)
def read(sensor: Any, reading: float, clock: Any, rule: Any, watching: bool) -> bool:
    """Set the sensor's value, and return whether a fault of its own began or ended."""
    before, previous, since = sensor.fault, sensor.reading, clock.elapsed - sensor.read_at
    sensor.value, sensor.base, sensor.gain = np.nan, 0.0, 1.0
    if clock.resumed or not clock.trusted:
        sensor.read_at = since = np.nan
    if reading != reading:
        _count_blank(sensor, clock)
    elif abs(reading) >= OFF_SCALE:
        sensor.value = math.copysign(OFF_SCALE, reading) if sensor.values >= _FIRST else np.nan
    else:
        _count_reading(sensor, reading, clock)
        sensor.reading, sensor.read_at = reading, clock.elapsed
        if sensor.counter:
            counting = since > 0 and reading >= previous  # or else it was reset
            sensor.base, sensor.gain = previous, since
            reading = (reading - previous) / since if counting else np.nan
        if not abs(reading) < OFF_SCALE:
            pass
        elif sensor.values < _FIRST:
            _begin(sensor, reading)
        elif sensor.fault != STUCK:
            sensor.value = wrapped(sensor, reading - sensor.origin)
    if sensor.fault != before:
        sensor.fault_at = clock.elapsed
    if sensor.fault:
        rows = (sensor.blanks or sensor.repeats) / SETTLES_SLOWER
        seconds = (clock.elapsed - sensor.fault_at) / SETTLES_SLOWER
        settled = rows > rule.settle_rows or seconds >= rule.settle_seconds
        if not watching or (settled and rule.learning and sensor.fault == before):
            sensor.fault = WORKING
    return sensor.fault != before


@kernel(_nrt=False)
def _count_blank(sensor: Any, clock: Any) -> None:
    if not sensor.blanks:
        sensor.odd_since = clock.local
    sensor.blanks += 1
    limit = max(_SHORTEST_MISSING, _BEYOND_LONGEST * sensor.longest_blank)
    if sensor.blanks == limit and sensor.readings >= _SEEN_ENOUGH:
        sensor.fault = MISSING


@kernel(_nrt=False)
def _count_reading(sensor: Any, reading: float, clock: Any) -> None:
    # Only so much of a fault counts as usual, so that the next one is found too.
    if sensor.fault == MISSING:
        sensor.blanks = max(_SHORTEST_MISSING, sensor.longest_blank + sensor.longest_blank // 2)
        sensor.fault, sensor.repeats = WORKING, 0
    sensor.longest_blank, sensor.blanks = max(sensor.longest_blank, sensor.blanks), 0
    sensor.readings += 1
    if sensor.readings == 1:
        sensor.lowest = sensor.highest = reading
    limit = max(_SHORTEST_STUCK, _BEYOND_LONGEST * sensor.longest_repeat)
    if reading == sensor.reading and not sensor.counter:
        if not sensor.repeats:
            sensor.odd_since = clock.local
        sensor.repeats += 1
        # Zero and the ends of the range are where healthy machines rest.
        ordinary = reading != 0 and sensor.lowest < reading < sensor.highest
        lively = sensor.repeat_share < _MOST_REPEATS and sensor.readings - limit >= _SEEN_ENOUGH
        if sensor.repeats == limit and ordinary and lively:
            sensor.fault = STUCK
        return
    if sensor.fault == STUCK:
        sensor.fault, sensor.repeats = WORKING, limit // 2
    weight = min((sensor.repeats + 1) / min(sensor.readings, _MEMORY), 1.0)
    sensor.repeat_share += weight * (sensor.repeats / (sensor.repeats + 1) - sensor.repeat_share)
    sensor.longest_repeat, sensor.repeats = max(sensor.longest_repeat, sensor.repeats), 0
    sensor.lowest, sensor.highest = min(sensor.lowest, reading), max(sensor.highest, reading)


@kernel(_nrt=False)
def _begin(sensor: Any, value: float) -> None:
    """Sort the first values, so that a wild one among them sets neither origin nor spread."""
    first, at = sensor.first, sensor.values
    if at and sensor.angle:
        value = first[0] + wrapped(sensor, value - first[0])
    while at and first[at - 1] > value:
        first[at] = first[at - 1]
        at -= 1
    first[at] = value
    sensor.values += 1
    if sensor.values == _FIRST:
        sensor.origin = first[_FIRST // 2]
        sensor.variance = ((first[_FIRST - 2] - first[1]) / 2) ** 2
        _set_spread(sensor)


@kernel(_nrt=False, forceinline=True)
def _set_spread(sensor: Any) -> None:
    constant = 0.01 * abs(sensor.origin + sensor.mean) or 0.001
    varied = max(math.sqrt(sensor.variance), sensor.extent / _EXTENT_IN_SPREADS)
    sensor.spread = varied if sensor.resolution and varied else max(varied, constant)


@kernel(_nrt=False, forceinline=True)
def bounded(sensor: Any, difference: float) -> float:
    """As much of a difference as may be learned, so that one wild value does no lasting harm."""
    return min(max(difference, -_WIDEST * sensor.spread), _WIDEST * sensor.spread)


@kernel(_nrt=False)
def learn_value(sensor: Any, ordinary: bool) -> None:
    sensor.values += 1
    weight, deviation = 1 / min(sensor.values, _MEMORY), bounded(sensor, sensor.value - sensor.mean)
    sensor.mean += weight * deviation
    sensor.variance += weight * (deviation * deviation - sensor.variance)
    change = abs(sensor.value - sensor.learned)
    if ordinary:
        if 0 < change < 1000 * sensor.spread and (
            change < sensor.resolution or not sensor.resolution
        ):
            sensor.resolution = change
        jitter = sensor.jitter or sensor.spread / 2
        jitter = jitter * _JITTER_STEP if change > jitter else jitter / _JITTER_STEP
        sensor.jitter = max(jitter, sensor.spread / 100)
        sensor.learned = sensor.value
    _set_spread(sensor)
