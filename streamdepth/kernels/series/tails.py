"""Outlyingness along one direction: the distance from the centre, in units of the tail's reach.

This is asymmetric projection depth, with a scale taken from the tails instead of the bulk. Each
side keeps its highest peaks, one for each excursion, and its reach rests on the fourth highest.
So a burst that comes every day is within reach, while a few huge incidents hide nothing.
"""

import math
from typing import Any

import numpy as np

from streamdepth.kernels.jit import kernel

BLOCK = 16  # rows between two updates of the reach
_PEAKS, _EDGE = 8, 3
_FEWEST_BLOCKS = 4
_MOMENT_MEMORY = 5000
_WIDEST = 10.0  # standard deviations that one value can count for

SIDE = np.dtype(
    [
        ("inverse_reach", "f8"),  # 0 until enough has been seen
        ("block_peak", "f8"),
        ("excursion_peak", "f8"),
        ("excursion_start", "i8"),
        ("steady_since", "i8"),  # when a peak last passed the edge
        ("healthy_peak", "f8"),  # the highest in rows known to be healthy
        ("edge", "f8"),  # from the centre
        ("count", "i8"),
        ("peaks", "f4", _PEAKS),  # the highest first
        ("peak_rows", "i8", _PEAKS),
    ]
)
DIRECTION = np.dtype(
    [
        ("signal", "f8"),  # of the present row, or NaN
        ("outlyingness", "f8"),
        ("rows", "i8"),
        ("rows_needed", "i8"),
        ("centre", "f8"),
        ("variance", "f8"),
        ("sides", SIDE, 2),  # above the centre, and below
    ]
)


@kernel(_nrt=False)
def restart(direction: Any, rows_needed: int) -> None:
    direction.rows_needed = rows_needed
    direction.rows, direction.centre, direction.variance = 0, 0.0, 0.0
    direction.sides[0].inverse_reach = direction.sides[1].inverse_reach = 0.0


@kernel(_nrt=False, forceinline=True)
def excess(direction: Any, harmless_rise: float, harmless_fall: float) -> float:
    """The signal's distance from the centre, less what is harmless."""
    deviation = direction.signal - direction.centre
    if deviation > harmless_rise:
        return deviation - harmless_rise
    return deviation + harmless_fall if deviation < -harmless_fall else 0.0


@kernel(_nrt=False, forceinline=True)
def outlyingness(direction: Any, deviation: float) -> float:
    sides = direction.sides
    return max(deviation * sides[0].inverse_reach, -deviation * sides[1].inverse_reach)


@kernel(_nrt=False)
def learn_signal(direction: Any, abnormal: bool, floor: float) -> None:
    signal, above, below = direction.signal, direction.sides[0], direction.sides[1]
    if signal != signal:
        return
    if not direction.rows:
        direction.centre = signal
        for index in range(2):
            side = direction.sides[index]
            side.block_peak = side.excursion_peak = side.healthy_peak = -np.inf
            side.count = 0
    above.block_peak = max(above.block_peak, signal)
    below.block_peak = max(below.block_peak, -signal)
    if not abnormal or not direction.rows:
        direction.rows += 1
        weight, deviation = 1 / min(direction.rows, _MOMENT_MEMORY), signal - direction.centre
        if deviation * deviation > _WIDEST**2 * direction.variance and direction.rows > BLOCK:
            widest = _WIDEST * (math.sqrt(direction.variance) + floor)
            deviation = min(max(deviation, -widest), widest)
        direction.centre += weight * deviation
        direction.variance += weight * (deviation * deviation - direction.variance)


@kernel(_nrt=False)
def end_block(
    direction: Any,
    floor: float,
    ceiling: float,
    held: bool,
    healthy: bool,
    age: int,
    memory: float,
    tune: Any,
    joint: bool,
) -> None:
    """Take in the block's peaks, but no more of them than `ceiling` times the reach."""
    for index in range(2 if direction.rows else 0):
        side, centre = direction.sides[index], direction.centre * (1 - 2 * index)
        peak, side.block_peak = side.block_peak, -np.inf
        if peak == -np.inf:
            continue
        if healthy:
            side.healthy_peak = max(side.healthy_peak, peak)
        if side.count < _PEAKS:
            side.steady_since = side.excursion_start = age
        side.excursion_peak = max(side.excursion_peak, peak)
        # A direction that was steady for long is slow to accept a climb, and a restless one quick.
        patience = min((side.excursion_start - side.steady_since) * tune.frac, memory / 10)
        overdue = age - side.excursion_start >= patience and not held
        if side.count < _PEAKS or overdue or peak <= side.peaks[_PEAKS - 1] or ceiling == np.inf:
            incident = (side.excursion_peak - centre) * side.inverse_reach > ceiling
            _end_excursion(side, age, memory, age - int(memory * (1 - tune.a)) if incident else age)
        last = min(side.count, _PEAKS) - 1
        side.edge = max(side.peaks[min(_EDGE, last // 2)] - centre, 0.0)
        edge = side.edge + floor
        scatter = min(side.peaks[min(1, last // 2)] - side.peaks[last], tune.scap * edge)
        reach = edge + (tune.jal if joint else tune.al) * scatter
        if joint:
            reach = reach ** (1 - tune.jb) * (4 * math.sqrt(direction.variance) + floor) ** tune.jb
        reach = max(reach, side.healthy_peak - centre)
        side.inverse_reach = (
            1 / reach
            if side.count >= _FEWEST_BLOCKS and direction.rows >= direction.rows_needed
            else 0.0
        )


@kernel(_nrt=False)
def _end_excursion(side: Any, age: int, memory: float, born: int) -> None:
    peaks, rows, peak = side.peaks, side.peak_rows, side.excursion_peak
    side.excursion_peak, side.excursion_start = -np.inf, age
    if side.count > _EDGE and peak > peaks[_EDGE]:
        side.steady_since = age
    rank = min(side.count, _PEAKS - 1)
    side.count += 1
    if side.count > _PEAKS:
        for old in range(_PEAKS - 1):
            if age - rows[old] > memory:
                for later in range(old, _PEAKS - 1):
                    peaks[later], rows[later] = peaks[later + 1], rows[later + 1]
                break
        if peak <= peaks[rank] and age - rows[rank] <= memory:
            return
    while rank and peaks[rank - 1] < peak:
        peaks[rank], rows[rank] = peaks[rank - 1], rows[rank - 1]
        rank -= 1
    peaks[rank], rows[rank] = peak, born
