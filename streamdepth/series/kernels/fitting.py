"""The part of a refresh that is each sensor's own: its range, its forecast, its noise by hour."""

import math
from typing import Any

import numpy as np

from streamdepth.jit.bfloat import load_packed
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most, if_less, known_or, magnitude
from streamdepth.jit.lanes import largest, load, spread, store, total
from streamdepth.series.kernels import edges
from streamdepth.series.kernels.edges import ABOVE, BELOW, CENTRE, EDGE_TABLE, SCRATCH_SHAPE
from streamdepth.series.kernels.hours import fit_gains, mean_by_hour
from streamdepth.series.kernels.order import median
from streamdepth.series.kernels.regression import regress
from streamdepth.series.kernels.replay import REGRESSION, SIGNAL_LANES, replay, weigh
from streamdepth.series.kernels.views import (
    HOURS,
    LONG,
    LONGEST,
    PLAIN_CHANGE,
    ROUGHNESS,
    SHORT,
    SIMILAR,
    SWING,
    TERMS,
)
from streamdepth.series.kernels.window import GROUPS
from streamdepth.series.tuning import (
    FLOOR_SHARE,
    HOUR_PRIOR_ROWS,
    LEVEL_VIEW_STRETCHES,
    MOST_BODIES,
    SPANS,
    STRETCH_ROWS,
    STRETCHES,
)

_SLOW_PRIOR_ROWS = 3 * HOUR_PRIOR_ROWS  # The rows of a slow signal say much the same.


@kernel(_nrt=True)
def fit_sensor(forecast: Any, window: Any, index: Any, shared: Any, origin: float) -> None:
    """With too few stretches, the forecast stays as it was."""
    signals = np.empty((TERMS + 3, STRETCH_ROWS, STRETCHES), np.float32)
    scratch, table = np.empty(SCRATCH_SHAPE, np.float32), np.empty(EDGE_TABLE, np.float32)
    weights, signal, gains = np.empty(STRETCHES, np.float32), signals[0], signals[TERMS + 2]
    timed, hours = shared.clock.timed, index.hours

    # 1. The values: their range, spread, slope and resolution.
    for at in range(SIGNAL_LANES):
        store(signal, at, load(window.values, at) + load(window.base, at % GROUPS))
        store(gains, at, spread(np.float32(1)))
    weigh(window, index, shared, SIMILAR, weights)
    stretches = edges.fit(table, 0, signal, weights, 0.0, scratch)
    if not stretches:
        return
    forecast.stretches, (forecast.low, forecast.high) = stretches, _range(table)
    body = edges.body(scratch, table[CENTRE, 0]) or np.inf
    forecast.spread = min(_clipped_spread(signal, weights, table), MOST_BODIES[0] * body)
    forecast.slope = _steady_slope(window, weights, scratch[0])
    if not forecast.slope and stretches >= LEVEL_VIEW_STRETCHES:
        forecast.slope = _slow_slope(window, weights, scratch[0])
    # A flag that has been up in an incident may be again, so that is no gross fault.
    resolution = max(_resolution(window, weights, 1.0), _resolution(window, weights, 1e-3) / 4)
    if_constant = 1e-3 * abs(origin + table[CENTRE, 0]) or 1e-3

    # 2. The same without the cycles, and how far that wanders from its long-term level.
    weigh(window, index, shared, SWING, weights)
    for at in range(SIGNAL_LANES):
        store(signal, at, load(signal, at) - load_packed(window.cycles, at))
    edges.fit(table, 0, signal, weights, 0.0, scratch)
    (forecast.plain_low, forecast.plain_high), forecast.swing_centre = _range(table), 0.0
    for hour in range(HOURS):
        forecast.by_hour[0, hour], forecast.by_hour[1, hour], forecast.by_hour[2, hour] = 1, 1, 0
    replay(window, index, forecast, SWING, signal, gains)
    edges.fit(table, 0, signal, weights, 0.0, scratch)
    forecast.swing_centre = table[CENTRE, 0] if forecast.slope else 0.0
    wander = _clipped_spread(signal, weights, table)
    size = max(wander, forecast.spread * (1e-4 if forecast.slope else 0.5))
    size = min(size, MOST_BODIES[1] * body)
    floor = forecast.floor = max(FLOOR_SHARE * size, resolution) or if_constant
    if timed:
        fit_gains(forecast.by_hour[1], signal, weights, table, hours, floor, _SLOW_PRIOR_ROWS)

    # 3. The forecast, and the size of its misses.
    replay(window, index, forecast, REGRESSION, signal, gains)
    edges.fit(table, 0, signals[TERMS - 1], weights, 0.0, scratch)
    forecast.cycle_reach = max(table[BELOW, 0], table[ABOVE, 0])
    regress(forecast, signals, weights, wander + floor)
    replay(window, index, forecast, PLAIN_CHANGE, signal, gains)
    edges.fit(table, 0, signal, weights, 0.0, scratch)
    steady_share = _clipped_spread(signal, weights, table) / (1.5 * wander) if wander else 1.0
    forecast.wandering = 1.0 if forecast.slope else max(1 - steady_share, 0.0)
    if timed:
        fit_gains(forecast.by_hour[0], signal, weights, table, hours, floor, HOUR_PRIOR_ROWS)

    # 4. The changes from row to row.
    replay(window, index, forecast, ROUGHNESS, signal, gains)
    root = mean_by_hour(forecast.by_hour[2], signal, weights, 0.0, np.inf, hours, _SLOW_PRIOR_ROWS)
    forecast.noise = root * root


@kernel(_nrt=False, forceinline=True)
def _range(table: Array) -> tuple[float, float]:
    return table[CENTRE, 0] - table[BELOW, 0], table[CENTRE, 0] + table[ABOVE, 0]


@kernel(_nrt=False)
def _clipped_spread(signal: Array, weights: Array, table: Array) -> float:
    """The root mean square distance from the centre, with each value held within the edges."""
    unit = max(table[BELOW, 0], table[ABOVE, 0]) or 1.0
    squares = counts = spread(np.float32(0))
    for at in range(SIGNAL_LANES):
        deviation = load(signal, at) - table[CENTRE, 0]
        weight = known_or(load(weights, at % GROUPS) + (deviation - deviation), 0.0)
        clipped = at_most(at_least(deviation, -table[BELOW, 0]), table[ABOVE, 0]) / unit
        squares, counts = squares + clipped * clipped * weight, counts + weight
    return unit * math.sqrt(total(squares) / max(total(counts), 1.0))


@kernel(_nrt=False)
def _resolution(window: Any, weights: Array, least_weight: float) -> float:
    """The smallest change from row to row, of a sensor that is coarse enough to repeat itself."""
    least, repeats = spread(np.float32(np.inf)), spread(np.float32(0))
    for at in range(GROUPS, SIGNAL_LANES):
        change = magnitude(load(window.values, at) - load(window.values, at - GROUPS))
        change = if_less(load(weights, at % GROUPS), least_weight, np.nan, change)
        repeats = repeats + if_less(change, 1e-37, 1.0, 0.0)
        least = at_most(if_less(0.0, change, change, np.inf), least)
    smallest = -largest(least * -1.0)
    return smallest if smallest < np.inf and total(repeats) else 0.0


@kernel(_nrt=False)
def _steady_slope(window: Any, weights: Array, scratch: Array) -> float:
    """The median slope of the stretches, if nearly all of them go the same way."""
    count = rising = falling = 0
    for slot in range(STRETCHES):
        rise = window.averages[SHORT, slot] - window.averages[LONG, slot]
        first, last = window.values[0, slot], window.values[STRETCH_ROWS - 1, slot]
        slope = (last - first) / (STRETCH_ROWS - 1)
        if weights[slot] and slope == slope:
            scratch[count], count = slope, count + 1
            rising, falling = rising + (min(rise, slope) > 0), falling + (max(rise, slope) < 0)
    return median(scratch, count) if count and max(rising, falling) >= 0.9 * count else 0.0


@kernel(_nrt=False)
def _slow_slope(window: Any, weights: Array, scratch: Array) -> float:
    """One that noise hides within a stretch shows in how far the longest average trails."""
    count = 0
    for slot in range(STRETCHES):
        if weights[slot]:
            lead = window.averages[LONG, slot] - window.averages[LONGEST, slot]
            scratch[count], count = lead / (SPANS[LONGEST] - SPANS[LONG]), count + 1
    slope, alike = median(scratch, count), 0
    for at in range(count):
        alike += abs(scratch[at] - slope) < abs(slope) / 2
    return slope if 3 * alike > 2 * count else 0.0
