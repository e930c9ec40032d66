"""Outlyingness along one direction, measured against the tail instead of the bulk.

This is asymmetric projection depth with another scale. Each side of the centre keeps its highest
peaks, one for each excursion, and the fourth highest is the edge, where the outlyingness is 1. So a
burst that comes every day is ordinary, while one huge incident hides nothing. Past the edge, the
outlyingness grows more slowly where the peaks are scattered, which is to say the tail is heavy.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel

BLOCK = 16  # rows between two updates of the edge
_PEAKS, _EDGE = 8, 3
_SCATTER_FROM = 2  # the two highest peaks are left out, as likely incidents
_FLOOR_AT_EDGE = 0.4
_FEWEST_BLOCKS = 4
_MOMENT_MEMORY = 5000
_WIDEST = 10.0  # standard deviations that one value can count for
_OUTLYING = 1.5  # from here on, a peak is an incident's
_HEALTHY_MARGIN = 1.25

SIDE = np.dtype(
    [
        ("edge", "f8"),  # from the centre
        ("inverse_edge", "f8"),  # these two are 0 until enough has been seen
        ("inverse_scale", "f8"),
        ("block_peak", "f8"),
        ("excursion_peak", "f8"),
        ("healthy_edge", "f8"),  # covers the outlying rows that were declared healthy
        ("count", "i8"),
        ("peaks", "f4", _PEAKS),  # the highest first
        ("peak_ages", "i8", _PEAKS),  # the model's age at each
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
    direction.rows, direction.rows_needed, direction.variance = 0, rows_needed, 0.0
    for index in range(2):
        direction.sides[index].inverse_edge = direction.sides[index].inverse_scale = 0.0


@kernel(_nrt=False, forceinline=True)
def excess(direction: Any, harmless_rise: float, harmless_fall: float) -> float:
    """The signal's distance from the centre, less what is harmless; 0 for no signal."""
    deviation = direction.signal - direction.centre
    return max(0.0, deviation - harmless_rise) + min(0.0, deviation + harmless_fall)


@kernel(_nrt=False, forceinline=True)
def outlyingness(direction: Any, deviation: float) -> float:
    return _beyond(direction.sides[np.uintp(deviation < 0)], abs(deviation))


@kernel(_nrt=False, forceinline=True)
def _beyond(side: Any, distance: float) -> float:
    inside = distance * side.inverse_edge
    return inside if inside <= 1 else 1 + (distance - 1 / side.inverse_edge) * side.inverse_scale


@kernel(_nrt=False)
def distance_at(side: Any, outlyingness: float) -> float:
    if outlyingness <= 1:
        return outlyingness / side.inverse_edge
    return 1 / side.inverse_edge + (outlyingness - 1) / side.inverse_scale


@kernel(_nrt=False, forceinline=True)
def learn_signal(direction: Any, floor: float) -> None:
    signal, above, below = direction.signal, direction.sides[0], direction.sides[1]
    if signal != signal:
        return
    if not direction.rows:
        _begin(direction)
    above.block_peak = max(above.block_peak, signal)
    below.block_peak = max(below.block_peak, -signal)
    direction.rows += 1
    weight, deviation = 1 / min(direction.rows, _MOMENT_MEMORY), signal - direction.centre
    if deviation * deviation > _WIDEST**2 * direction.variance:
        widest = _WIDEST * (math.sqrt(direction.variance) + floor)
        deviation = min(max(deviation, -widest), widest)
    direction.centre += weight * deviation
    direction.variance += weight * (deviation * deviation - direction.variance)


@kernel(_nrt=False)
def _begin(direction: Any) -> None:
    direction.centre = direction.signal
    for index in range(2):
        side = direction.sides[index]
        side.block_peak = side.excursion_peak = -np.inf
        side.count, side.healthy_edge = 0, 0.0


@kernel(_nrt=False)
def end_block(direction: Any, held: bool, healthy: bool, age: int, memory: float) -> None:
    """Take in the block's peaks. While an incident is `held` open, its excursion goes on."""
    for index in range(2 if direction.rows else 0):
        side, centre = direction.sides[index], direction.centre * (1 - 2 * index)
        peak, side.block_peak = side.block_peak, -np.inf
        if peak == -np.inf:
            continue
        if healthy and _beyond(side, peak - centre) > _OUTLYING:
            side.healthy_edge = _HEALTHY_MARGIN * (peak - centre)
        side.excursion_peak = max(side.excursion_peak, peak)
        if not held:
            _end_excursion(side, age, memory)


@kernel(_nrt=False)
def place_edges(direction: Any, floor: float, least_edge: float, scatter_share: float) -> None:
    """`floor` is a distance that is always harmless, so that no scale is ever 0."""
    for index in range(2 if direction.rows else 0):
        side, centre = direction.sides[index], direction.centre * (1 - 2 * index)
        if side.count < _FEWEST_BLOCKS:
            continue
        last = min(side.count, _PEAKS) - 1
        side.edge = max(side.peaks[min(_EDGE, last // 2)] - centre, side.healthy_edge, least_edge)
        if direction.rows >= direction.rows_needed:
            scatter = side.peaks[min(_SCATTER_FROM, last // 2)] - side.peaks[last]
            scale = scatter_share * scatter + (1 - scatter_share) * side.edge
            side.inverse_edge = 1 / (side.edge + _FLOOR_AT_EDGE * floor)
            side.inverse_scale = 1 / (scale + floor)


@kernel(_nrt=False)
def _end_excursion(side: Any, age: int, memory: float) -> None:
    peaks, ages, peak = side.peaks, side.peak_ages, side.excursion_peak
    side.excursion_peak = -np.inf
    rank = min(side.count, _PEAKS - 1)
    side.count += 1
    if side.count > _PEAKS:
        for old in range(_PEAKS - 1):
            if age - ages[old] > memory:
                for later in range(old, _PEAKS - 1):
                    peaks[later], ages[later] = peaks[later + 1], ages[later + 1]
                break
        if peak <= peaks[rank] and age - ages[rank] <= memory:
            return
    while rank and peaks[rank - 1] < peak:
        peaks[rank], ages[rank] = peaks[rank - 1], ages[rank - 1]
        rank -= 1
    peaks[rank], ages[rank] = peak, age
