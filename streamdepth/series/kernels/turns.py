"""The end of a cycle's turn, at which its profile is judged and derived anew from the last five."""

import math
from typing import Any

import numpy as np

from streamdepth.jit.bfloat import PACKED_NAN, pack, unpack
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most, known_or
from streamdepth.series.kernels.order import median, nearer_zero
from streamdepth.series.tuning import CYCLE_CORRELATION, OWN_CYCLE_CORRELATION

TURNS = 5
# Half-hours of a week, and five minutes of a day: schedules change where a slot ends.
SLOTS, DAY_SLOTS = 336, 288
PROFILE, PRESENT_TURN = 0, 1  # rows of a cycle's table; earlier turns follow, the latest first
_BLOCKS = 48  # into which a turn is averaged, to compare it with the profile


@kernel(_nrt=True)
def end_turn(cycle: Any, table: Any, step: float, in_incident: bool) -> None:
    """Take the turn's level and trend out, see whether the profile foretold it, and renew that."""
    scratch, slots = np.empty(SLOTS), cycle.slots
    change = _level_change(table, slots, scratch)
    if change != change:
        return
    trend = nearer_zero(change, cycle.level_change)
    cycle.level, cycle.level_change = cycle.level + change, change
    correlation, share = _agreement(table, slots, scratch)
    # A fault says nothing against a cycle. If that is truly gone, its profile fades anyway.
    if share and not (cycle.used and cycle.disturbed and correlation < cycle.correlation):
        cycle.turns_compared += share
        evidence = share * min(cycle.period / step / 100, 1.0)  # A few rows may agree by chance.
        weight = max(min(evidence, 1.5 / TURNS), evidence / max(cycle.turns_compared, 1.0))
        cycle.correlation += weight * (correlation - cycle.correlation)
        if not in_incident:
            least = CYCLE_CORRELATION if cycle.follows_calendar else OWN_CYCLE_CORRELATION
            cycle.used = cycle.correlation > least[0 if cycle.used else 1]
    for slot in range(slots):
        latest = unpack(table[PRESENT_TURN, slot]) - change - trend * ((slot + 0.5) / slots - 0.5)
        if latest == latest:
            table[PRESENT_TURN, slot] = pack(latest)
            table[PROFILE, slot] = pack(_median_of_turns(table, slot))
            for row in range(TURNS, PRESENT_TURN, -1):
                table[row, slot] = table[row - 1, slot]
            table[PRESENT_TURN, slot] = PACKED_NAN


@kernel(_nrt=False)
def _level_change(table: Any, slots: int, scratch: Array) -> float:
    """How far the present turn lies from the profile, or from 0 where they have no slot alike."""
    count = 0
    for with_profile in (1, 0):
        for slot in range(0, slots if not count else 0, 1 + with_profile * slots // 64):
            scratch[count] = unpack(table[PRESENT_TURN, slot])
            scratch[count] -= unpack(table[PROFILE, slot]) if with_profile else 0.0
            count += scratch[count] == scratch[count]
    return median(scratch, count)


@kernel(_nrt=False, forceinline=True)
def _median_of_turns(table: Any, slot: int) -> float:
    """A tie is broken towards 0, so that one of two turns cannot bring a burst in."""
    count, first, second, third = 0, np.inf, np.inf, np.inf
    for row in range(PRESENT_TURN, 1 + TURNS):
        value = known_or(unpack(table[row, slot]), np.inf)
        count += value < np.inf
        first, value = at_most(first, value), at_least(first, value)
        second, third = at_most(second, value), at_most(third, at_least(second, value))
    lowest = first, second, third
    return nearer_zero(lowest[(count - 1) // 2], lowest[count // 2])


@kernel(_nrt=False)
def _agreement(table: Any, slots: int, scratch: Array) -> tuple[float, float]:
    """The correlation of the present turn with the profile, and the share of it that was compared.

    It is that of changes over an eighth of a turn, since levels that merely wander agree by chance.
    """
    blocks = min(slots, _BLOCKS)
    for block in range(blocks):
        present = profile = known = 0.0
        for slot in range(block * slots // blocks, (block + 1) * slots // blocks):
            new, old = unpack(table[PRESENT_TURN, slot]), unpack(table[PROFILE, slot])
            if new + old == new + old:
                present, profile, known = present + new, profile + old, known + 1
        scratch[block], scratch[_BLOCKS + block] = present / known, profile / known
    lag = max(blocks // 8, 1)
    pairs = sum_a = sum_b = aa = ab = bb = 0.0
    for block in range(lag, blocks):
        a = scratch[block] - scratch[block - lag]
        b = scratch[_BLOCKS + block] - scratch[_BLOCKS + block - lag]
        if a == a:
            pairs, sum_a, sum_b = pairs + 1, sum_a + a, sum_b + b
            aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
    if not pairs:
        return 0.0, 0.0
    centring = (pairs > 4) / pairs  # It takes a ramp out, but needs a few pairs.
    variances = (aa - centring * sum_a**2) * (bb - centring * sum_b**2)
    varied = variances > 1e-3 * aa * bb
    correlation = (ab - centring * sum_a * sum_b) / math.sqrt(variances) if varied else 0.0
    # A day off says nothing against the working days.
    return correlation, pairs / (blocks - lag) * (min(4 * aa / bb, 1.0) if bb else 1.0)
