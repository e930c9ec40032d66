"""Cycles: for each, a profile of what a feature adds to its level at each phase.

Every profile is learned all the time, and used only while it predicts. They form a cascade, the
shortest first: each learns what the earlier ones leave.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels.clock import DAY
from streamdepth.series.kernels.sensors import bounded

CYCLES, HISTORY = 3, 512
# Half-hours of a week, and five minutes of a day: schedules change where a slot ends.
SLOTS, DAY_SLOTS = 336, 288
_FEWEST_SLOTS = 2
_NEWEST_VISIT = 0.2  # its weight in a slot
_SURPRISE = 2.5  # standard deviations
_REPEATS_BELIEVED = 3  # a weekend is two days long
_USE_BELOW, _DROP_ABOVE = 0.7, 1.05  # squared error with the profile, over that without

CYCLE = np.dtype(
    [
        ("period", "f8"),  # seconds, or 0 for none
        ("next_period", "f8"),  # one that a search has just found
        ("follows_calendar", "i8"),  # or else it is a machine's, and a jump loses its phase
        ("slots", "i8"),
        ("used", "i8"),
        ("rows", "i8"),
        ("slot", "i8"),  # the one being visited
        ("visit_sum", "f8"),
        ("visit_rows", "i8"),
        ("visited", "i8"),
        ("total", "f8"),  # of the visited slots
        ("level_without", "f8"),
        ("level_with", "f8"),
        ("error_without", "f8"),
        ("error_with", "f8"),
        ("profile", "f4", SLOTS),
        ("visits", "i1", SLOTS),
        ("surprises", "i1", SLOTS),  # visits in a row that were far above (+) or below (-)
    ]
)
PHASE = np.dtype(
    [
        ("offset", "f8"),  # added to the local clock
        # After the clock was reset, the process may follow it or not. A day's rows decide.
        ("doubt", "f8"),
        ("doubt_until", "f8"),
        ("evidence", "f8"),
        ("binned", "i8"),  # rows in the history, which is searched for periods when full
        ("bin_rows", "i8"),
    ]
)


@kernel(_nrt=False)
def follow_clock(phase: Any, clock: Any) -> None:
    if clock.reset_by:
        phase.doubt -= clock.reset_by
        phase.doubt_until, phase.evidence = clock.elapsed + DAY, 0.0
    if phase.doubt and clock.elapsed > phase.doubt_until:
        phase.offset += phase.doubt if phase.evidence > 0 else 0.0
        phase.doubt = 0.0


@kernel(_nrt=False, forceinline=True)
def _slot(cycle: Any, time: float, step: float) -> int:
    turns = (time + min(step, cycle.period / cycle.slots) / 2) / cycle.period
    return min(int((turns - np.floor(turns)) * cycle.slots), cycle.slots - 1)


@kernel(_nrt=False, forceinline=True)
def _swing(cycle: Any, slot: int) -> float:
    return cycle.profile[slot] - cycle.total / cycle.visited if cycle.visits[slot] else np.nan


@kernel(_nrt=False)
def _swings(cycles: Any, time: float, step: float) -> float:
    swing = 0.0
    for index in range(CYCLES):
        if cycles[index].used:
            own = _swing(cycles[index], _slot(cycles[index], time, step))
            swing += own if own == own or not swing else 0.0
    return swing


@kernel(_nrt=False)
def expected_swing(cycles: Any, sensor: Any, level: float, phase: Any, clock: Any) -> float:
    """What the cycles in use add at this row, or NaN if that is not known."""
    swing = _swings(cycles, clock.local + phase.offset, clock.step)
    if not clock.trusted and swing:
        return np.nan
    if phase.doubt:
        other = _swings(cycles, clock.local + phase.offset + phase.doubt, clock.step)
        closer = abs(sensor.value - level - swing) - abs(sensor.value - level - other)
        if closer == closer:
            phase.evidence += closer / sensor.spread
        return other if closer > 0 else swing
    return swing


@kernel(_nrt=False)
def _forget(cycle: Any) -> None:
    cycle.period, cycle.next_period = cycle.next_period or cycle.period, 0.0
    cycle.slots = cycle.used = cycle.rows = cycle.visit_rows = cycle.visited = 0
    cycle.visit_sum = cycle.total = 0.0
    for slot in range(SLOTS):
        cycle.visits[slot] = cycle.surprises[slot] = 0


@kernel(_nrt=False)
def learn_cycles(cycles: Any, sensor: Any, phase: Any, clock: Any, abnormal_for: float) -> bool:
    """Learn one value, and return whether a cycle came into use or went out of it.

    A short incident is learned too, in case it is a job that returns at the same time. But which
    cycles are used does not change during one, since it is judged by them.
    """
    switched, value = False, sensor.mean + 100 * bounded(sensor, (sensor.value - sensor.mean) / 100)
    for index in range(CYCLES):
        cycle = cycles[index]
        replaced = cycle.next_period and not (abnormal_for and cycle.used)
        if switched or replaced or (clock.resumed and not cycle.follows_calendar):
            switched |= cycle.used != 0
            _forget(cycle)
        dated = clock.timed or not cycle.follows_calendar
        if cycle.period < _FEWEST_SLOTS * clock.step or not (dated and clock.trusted):
            continue
        if not cycle.slots:
            _divide(cycle, clock.step)
        slot = _slot(cycle, clock.local + phase.offset, clock.step)
        if slot != cycle.slot:
            _end_visit(cycle)
            cycle.slot = slot
        swing = _swing(cycle, slot)
        if not phase.doubt and 2 * abnormal_for < cycle.period:
            cycle.visit_sum += value - (
                cycle.level_with - cycle.total / cycle.visited if cycle.rows else 0.0
            )
            cycle.visit_rows += 1
            # A fault that is far off with the cycle and without says nothing about the cycle.
            far = (value - cycle.level_without) ** 2 > _SURPRISE**2 * cycle.error_without
            if not (abnormal_for and cycle.used and far):
                helps = _helps(cycle, sensor, value, swing, clock.pace)
                if helps != (cycle.used != 0) and not abnormal_for:
                    switched, cycle.used = True, helps
        value -= swing if cycle.used and swing == swing else 0.0
    return switched


@kernel(_nrt=False)
def _divide(cycle: Any, step: float) -> None:
    """Give each row of the period a slot, or each slot a whole number of rows if possible."""
    rows = int(cycle.period / step + 0.5)
    cycle.slots = min(rows, SLOTS if cycle.period > DAY else DAY_SLOTS)
    for slots in range(cycle.slots, DAY_SLOTS // 3, -1):
        if rows % slots == 0:
            cycle.slots = slots
            return


@kernel(_nrt=False)
def _end_visit(cycle: Any) -> None:
    if not cycle.visit_rows:
        return
    slot, seen = cycle.slot, cycle.visit_sum / cycle.visit_rows
    cycle.visit_sum, cycle.visit_rows = 0.0, 0
    visits = cycle.visits[slot] = min(cycle.visits[slot] + 1, 100)
    before = np.float64(cycle.profile[slot]) if visits > 1 else 0.0
    error, limit = seen - before, _SURPRISE * math.sqrt(cycle.error_with)
    sign = np.int64(error > limit) - np.int64(error < -limit) if visits > 1 else 0
    surprises = cycle.surprises[slot] + sign if cycle.surprises[slot] * sign > 0 else sign
    if visits == 1 or abs(surprises) >= min(max(visits - 1, 2), _REPEATS_BELIEVED):
        surprises = 0
    else:
        error = min(max(error, -limit), limit) * max(1 / visits, _NEWEST_VISIT)
    cycle.profile[slot], cycle.surprises[slot] = before + error, surprises
    cycle.total += cycle.profile[slot] - before
    cycle.visited += visits == 1


@kernel(_nrt=False)
def _helps(cycle: Any, sensor: Any, value: float, swing: float, pace: float) -> bool:
    """Track the error with the profile and without, and return whether it is worth using."""
    if swing != swing or 2 * cycle.visited < cycle.slots:
        return cycle.used != 0
    span = max(cycle.period / pace, 16.0)
    if not cycle.rows:
        cycle.level_without = cycle.level_with = cycle.total / cycle.visited
    cycle.rows += 1
    without = bounded(sensor, value - cycle.level_without)
    with_it = bounded(sensor, value - swing - cycle.level_with)
    cycle.level_without += without / span
    cycle.level_with += with_it / span
    weight = 1 / min(cycle.rows, max(4 * span, 500))
    cycle.error_without += weight * (without * without - cycle.error_without)
    cycle.error_with += weight * (with_it * with_it - cycle.error_with)
    if cycle.rows < max(0.9 * span, 100):
        return cycle.used != 0
    return cycle.error_with < cycle.error_without * (_DROP_ABOVE if cycle.used else _USE_BELOW)


@kernel(_nrt=False)
def add_to_history(history: Any, sensor: Any, phase: Any) -> None:
    value = sensor.value if abs(sensor.value) < np.inf else sensor.learned
    history[phase.binned // phase.bin_rows] += sensor.mean + bounded(sensor, value - sensor.mean)
