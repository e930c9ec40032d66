"""Why an excursion need not page. It pages from the first outlying row that has no excuse."""

from typing import Any

import numpy as np

from streamdepth.jit.bfloat import unpack
from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels import aftermath, cycles
from streamdepth.series.kernels.blame import noise
from streamdepth.series.kernels.excursions import RECOVERED
from streamdepth.series.kernels.sensors import is_freezing
from streamdepth.series.kernels.turns import PRESENT_TURN, PROFILE, TURNS
from streamdepth.series.kernels.views import LONGEST
from streamdepth.series.tuning import DAY, GROWTH_ROWS, LIKENESS

UNMARKED, NORMAL, FAULT, MAINTENANCE = range(4)  # what annotations say of a row
_ROWS_TO_TRUST_A_REPAIR = 8

EXCUSES = np.dtype(
    [
        ("verdict", "i1"),  # of an annotation that the present excursion has met
        ("routine", "?"),  # whether that is a daily job, a little early or late
        ("repairing", "?"),  # whether it leads back to the former level
        ("first_progress", "f8"),  # the share of the way there that its first row went
        # What the last lasting change has left:
        ("trend_is_relative", "?"),
        ("trend", "f8"),  # the way that it crept, or 0
        ("former_level", "f8"),  # or NaN
        ("remembered_rows", "f8"),  # for which going back, or creeping on, is no news
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def stay_calm(feature: Any, pace: float) -> None:
    excuses = feature.excuses
    excuses.verdict, excuses.routine, excuses.repairing = UNMARKED, False, False
    excuses.remembered_rows -= 1
    # Early in a trend, noise alone often takes a value back to where that began.
    way = abs(excuses.former_level - feature.excursion.held)
    plain_way = not excuses.trend or way > 2 * noise(feature)
    arrived = plain_way and _repair_progress(feature) == 1
    if arrived and aftermath.is_smooth(feature):
        lag = abs(excuses.former_level - feature.running.averages[LONGEST])
        aftermath.begin(feature, lag, pace)
    if excuses.remembered_rows <= 0 or arrived:
        excuses.former_level, excuses.trend = np.nan, 0.0


@kernel(_nrt=False)
def has_excuse(shared: Any, feature: Any, memory: Any, threshold: float) -> bool:
    """For the present row of an excursion that does not page yet."""
    excursion, excuses, sensor = feature.excursion, feature.excuses, feature.sensor
    miss = sensor.value - excursion.expected
    moving = excursion.began or excursion.displaced or feature.blame.sudden_score > threshold
    if excursion.abnormal and moving:
        excuses.routine = _is_routine(shared, feature, memory, abs(miss))
    # It is back, or on its way at a pace that will soon get it there.
    progress, pace = _repair_progress(feature), excursion.rows / (2 * GROWTH_ROWS) - 0.1
    if excursion.began:
        excuses.first_progress = progress
    # One that jumps part of the way and stays there is a fault.
    onward = min(excuses.first_progress * (1 + excursion.rows / 12), 0.7) - 0.1
    excuses.repairing = progress == 1 or max(pace, onward, 0.0) < progress < 1
    excuses.repairing |= aftermath.is_smooth(feature) and _is_on_way_back(feature)
    same_trend = excursion.gradual and excursion.way == excuses.trend
    excuses.repairing &= not same_trend
    harmless = -sensor.harmless_fall < miss < sensor.harmless_rise
    # The averages still show an excused move for a while after it.
    lingering = not (moving or progress > 0) and excursion.rows <= 2 * GROWTH_ROWS
    freezing = shared.rule.pages_stuck and is_freezing(sensor)  # That has its own incident.
    if harmless or freezing or lingering or excuses.repairing or excuses.verdict == NORMAL:
        return True
    same_trend &= excuses.trend_is_relative or not excursion.relative
    known = feature.precedented or same_trend or excuses.routine
    return excuses.verdict != FAULT and (known or aftermath.explains(feature, miss))


@kernel(_nrt=False)
def _is_routine(shared: Any, feature: Any, memory: Any, miss: float) -> bool:
    time, step = shared.clock.local + shared.phase.offset, shared.clock.step
    for index in range(cycles.CYCLES):
        cycle, table = feature.cycles[index], memory.cycles[index]
        if cycle.period == DAY and cycle.slots:
            slot = cycles.slot_at(cycle, time, step)
            return _happens_near(cycle, table, slot, feature.sensor.value, miss, noise(feature))
    return False


@kernel(_nrt=False)
def _happens_near(
    cycle: Any, table: Any, slot: int, value: float, miss: float, usual: float
) -> bool:
    """Whether most days made a sharp move to this value within an hour of this time.

    Where the profile has such a move and today has not, its time must be known to vary.
    """
    own, near = value - cycle.level, max(cycle.slots // 24, 1)
    days = odd_days = 0
    for row in range(PRESENT_TURN + 1, 1 + TURNS):
        alike = sharp = odd = False
        before = np.nan
        for place in range(slot - near - 1, slot + near + 1):
            at = place % cycle.slots
            then, profile = unpack(table[row, at]), unpack(table[PROFILE, at])
            alike |= abs(then - own) <= LIKENESS * miss + usual
            sharp |= abs(then - before) > miss / 2 + usual
            odd |= abs(then - profile) > miss / 2 + usual
            before = then
        days, odd_days = days + (alike and sharp), odd_days + odd
    absent = cycle.used and 2 * abs(own) < abs(unpack(table[PROFILE, slot]))
    return 2 * days > TURNS and (odd_days > 1 or not absent)


@kernel(_nrt=False)
def _repair_progress(feature: Any) -> float:
    """1 if the sensor is back at the level before its last lasting change, 0 if it has not left."""
    former, held = feature.excuses.former_level, feature.excursion.held
    plain, way = feature.sensor.value - feature.running.cycle, abs(former - held)
    arrived = abs(plain - former) <= min(LIKENESS * way / 2 + 1.5 * noise(feature), way / 2)
    return 1.0 if arrived else (plain - held) / (former - held)


@kernel(_nrt=False)
def _is_on_way_back(feature: Any) -> bool:
    """Whether it lies between its long-term level and the one before its last lasting change."""
    plain, level = feature.sensor.value - feature.running.cycle, feature.running.averages[LONGEST]
    return 0 < (plain - level) / (feature.excuses.former_level - level) < 1


@kernel(_nrt=False)
def is_repaired(feature: Any) -> bool:
    trusted = feature.excuses.repairing and feature.excursion.rows >= _ROWS_TO_TRUST_A_REPAIR
    return trusted and _repair_progress(feature) == 1


@kernel(_nrt=False)
def remember_ending(feature: Any, memory_rows: float, pace: float) -> None:
    excursion, excuses = feature.excursion, feature.excuses
    if excursion.ending == RECOVERED:
        return
    smooth = aftermath.is_smooth(feature)
    if excuses.repairing and not smooth:  # The old reference holds again.
        feature.aftermath.rows_left = 0.0
    elif feature.member.paging or excuses.repairing:
        # A wild reading on the way is no part of the change.
        most = abs(excursion.shift) + feature.forecast.high - feature.forecast.low
        aftermath.begin(feature, min(excursion.widest_shift, most), pace)
    if excuses.repairing and smooth:
        return  # It may have further to go.
    excuses.remembered_rows = 0.0 if excuses.repairing else memory_rows
    if not excursion.gradual:
        more_of_last = not feature.member.paging and feature.aftermath.rows_left > 0
        if not more_of_last or excuses.former_level != excuses.former_level:
            excuses.former_level = excursion.held
        return
    if not excuses.trend:
        excuses.former_level = excursion.expected - feature.running.cycle
        excuses.trend_is_relative = False
    excuses.trend = excursion.way
    excuses.trend_is_relative |= excursion.relative
