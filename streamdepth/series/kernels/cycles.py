"""Cycles: for each, the readings of its last five turns, and their median as its profile.

They form a cascade, the shortest first: each holds what the earlier ones leave. A profile is used
only while it has lately foretold the next turn.
"""

from typing import Any

import numpy as np

from streamdepth.jit.bfloat import PACKED_NAN, pack, unpack
from streamdepth.jit.compiler import kernel
from streamdepth.jit.elementwise import known_or
from streamdepth.series.kernels.order import nearer_zero
from streamdepth.series.kernels.turns import (
    DAY_SLOTS,
    PRESENT_TURN,
    PROFILE,
    SLOTS,
    TURNS,
    end_turn,
)
from streamdepth.series.tuning import DAY

CYCLES = 3

CYCLE = np.dtype(
    [
        ("period", "f8"),  # seconds, or 0 for none
        ("next_period", "f8"),  # one that a search has just found
        ("follows_calendar", "?"),  # or else it is a machine's, and a gap loses its phase
        ("used", "?"),
        ("disturbed", "?"),  # whether the present turn has had an incident
        ("slots", "i4"),
        ("slot", "i4"),  # the one being visited
        ("visit_rows", "i4"),
        ("visit_sum", "f8"),
        ("lead", "f8"),  # seconds added to the clock, to keep the phase at a corrected period
        ("turn", "f8"),  # periods since 1970
        ("turns_compared", "f8"),
        ("correlation", "f8"),  # of new turns with the profile, on average
        ("level", "f8"),  # of the turn before
        ("level_change", "f8"),
    ],
    align=True,
)
TABLES = ("u2", (CYCLES, 1 + TURNS, SLOTS))


@kernel(_nrt=False, forceinline=True)
def _position(cycle: Any, time: float, step: float) -> tuple[float, float]:
    """The turn, and the place in it in slots. A row stands for the step that it begins."""
    slot_is_shorter = cycle.period < step * cycle.slots
    half_step = (cycle.period / cycle.slots if slot_is_shorter else step) / 2
    turns = (time + cycle.lead + half_step) / cycle.period
    return np.floor(turns), min((turns - np.floor(turns)) * cycle.slots, cycle.slots - 1e-6)


@kernel(_nrt=False, forceinline=True)
def slot_at(cycle: Any, time: float, step: float) -> int:
    return int(_position(cycle, time, step)[1])


@kernel(_nrt=False)
def _swing(cycle: Any, profile: Any, time: float, step: float) -> float:
    """Within a slot it slopes only as far as both neighbours agree, so that steps stay sharp."""
    place = _position(cycle, time, step)[1]
    slot = int(place)
    here = unpack(profile[slot])
    before = unpack(profile[slot - 1 if slot else cycle.slots - 1])
    after = unpack(profile[slot + 1 if slot + 1 < cycle.slots else 0])
    if (before + here + after) != (before + here + after):
        return known_or(here, known_or(after, known_or(before, 0.0)))
    return here + (place - slot - 0.5) * nearer_zero(here - before, after - here)


@kernel(_nrt=False)
def swing(cycles: Any, tables: Any, time: float, calendar_offset: float, step: float) -> float:
    """What the cycles in use add at this time, rounded as the window will keep it."""
    total = 0.0
    for index in range(CYCLES):
        cycle = cycles[index]
        if cycle.used:
            at = time + calendar_offset * cycle.follows_calendar
            total += _swing(cycle, tables[index, PROFILE], at, step)
    return unpack(pack(total))


@kernel(_nrt=False, forceinline=True)
def is_day_off(cycles: Any, tables: Any, time: float, step: float, noise: float) -> bool:
    """Whether the week says that this is no ordinary day.

    If the day learned such hours, a holiday beside a weekend would be three of its five turns.
    """
    for index in range(1, CYCLES):
        day, week = cycles[index - 1], cycles[index]
        if day.used and week.used and day.period == DAY:
            return abs(_swing(week, tables[index, PROFILE], time, step)) > noise
    return False


@kernel(_nrt=False, forceinline=True)
def level(cycles: Any) -> float:
    """What the cycles in use leave of the values, over the last turn of the longest."""
    left = 0.0
    for index in range(CYCLES):
        left = cycles[index].level if cycles[index].used else left
    return left


@kernel(_nrt=False, forceinline=True)
def learn(
    cycles: Any, tables: Any, value: float, clock: Any, offset: float, abnormal_for: float
) -> tuple[bool, bool, float]:
    """Returns whether a profile changed, whether one was lost, and a newly used period, or 0.

    A short incident is learned too, in case it is a job that returns at the same time.
    """
    changed, lost, adopted = False, False, 0.0
    for index in range(CYCLES):
        cycle, table = cycles[index], tables[index]
        if cycle.next_period and not abnormal_for:
            lost |= _change_period(cycle, clock.local)
        if adopted and not cycle.used:  # Its turns hold what the shorter cycle now explains.
            cycle.slots = 0
        dated = clock.timed or not cycle.follows_calendar
        if cycle.period < 2 * clock.step or not (dated and clock.trusted):
            continue
        time = clock.local + offset * cycle.follows_calendar
        if not cycle.slots:
            _begin(cycle, table, value, time, clock.step)
        turn, place = _position(cycle, time, clock.step)
        if cycle.visit_rows and (int(place) != cycle.slot or turn != cycle.turn):
            table[PRESENT_TURN, cycle.slot] = pack(cycle.visit_sum / cycle.visit_rows - cycle.level)
            cycle.visit_sum, cycle.visit_rows = 0.0, 0
        if turn != cycle.turn:
            was_used = cycle.used
            end_turn(cycle, table, clock.step, abnormal_for > 0)
            changed |= was_used or cycle.used
            adopted = cycle.period if cycle.used and not was_used else adopted
        cycle.disturbed = abnormal_for > 0 or (cycle.disturbed and turn == cycle.turn)
        cycle.turn, cycle.slot = turn, int(place)
        if 2 * abnormal_for < cycle.period:
            cycle.visit_sum += value
            cycle.visit_rows += 1
        if cycle.used:
            value -= _swing(cycle, table[PROFILE], time, clock.step)
    return changed or lost, lost, adopted


@kernel(_nrt=False)
def _change_period(cycle: Any, time: float) -> bool:
    """A small correction keeps the profile and the phase. Returns whether one in use is lost."""
    old, lost = cycle.period, cycle.used
    cycle.period, cycle.next_period = cycle.next_period, 0.0
    if cycle.slots and abs(cycle.period - old) < old / 20:
        cycle.lead = (time + cycle.lead) / old * cycle.period - time
        return False
    cycle.slots = cycle.used = cycle.lead = 0
    return lost


@kernel(_nrt=False)
def _begin(cycle: Any, table: Any, value: float, time: float, step: float) -> None:
    """Give each row of the period a slot, or each slot a whole number of rows if possible."""
    rows = int(cycle.period / step + 0.5)
    cycle.slots = min(rows, SLOTS if cycle.period > DAY else DAY_SLOTS)
    for slots in range(cycle.slots, DAY_SLOTS // 3, -1):
        if rows % slots == 0:
            cycle.slots = slots
            break
    cycle.turn, cycle.level, cycle.visit_rows = _position(cycle, time, step)[0], value, 0
    cycle.visit_sum = cycle.turns_compared = cycle.correlation = cycle.level_change = 0.0
    for row in range(1 + TURNS):
        for slot in range(SLOTS):
            table[row, slot] = PACKED_NAN
