"""The part of a refresh that is a view's: its directions, and the edges along each.

The directions are each sensor alone, and each sensor given the others of its block, which are the
rows of the precision matrix. The length of all deviations together shows breadth.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most, known_or, square_root
from streamdepth.jit.lanes import load, multiply_add, spread, store, total
from streamdepth.series.kernels import context, edges
from streamdepth.series.kernels.depth import ALONE, GIVEN, WIDEST_PART, block_of
from streamdepth.series.kernels.edges import ABOVE, BELOW, CENTRE, SCRATCH_SHAPE
from streamdepth.series.kernels.replay import SIGNAL_LANES, replay, share, weigh
from streamdepth.series.kernels.views import (
    LONG_SWING,
    ROUGHNESS,
    SIMILAR,
    SWING,
    is_about_level,
)
from streamdepth.series.kernels.window import BARRED, GROUPS
from streamdepth.series.tuning import (
    LEVEL_VIEW_STRETCHES,
    SHRINKAGE,
    SPANS,
    STRETCH_ROWS,
    STRETCHES,
)


@kernel(_nrt=True)
def fit_view(
    view: int, shared: Any, index: Any, features: Array, memories: Array, directions: Array
) -> None:
    width, cursor = directions.shape[1], shared.cursor
    signals = np.empty((2 * width + 2, STRETCH_ROWS, STRETCHES), np.float32)
    deviations, clipped = signals[:width], signals[width : 2 * width]
    work, squares = signals[2 * width], signals[2 * width + 1]
    weights = np.empty((width + 2, STRETCHES), np.float32)
    trust, joint_weights = weights[width], weights[width + 1]
    scratch, precision = np.empty(SCRATCH_SHAPE, np.float32), np.empty((width, width))
    spreads, by_context = np.empty(width), np.empty((width, width))
    _fill(squares, SIGNAL_LANES, 0.0)
    _fill(work, SIGNAL_LANES, 1.0)
    _fill(joint_weights, GROUPS, 0.0)
    for first in range(0, len(features), width):
        count = block_of(first, len(features), width)[1] - first
        _fill(trust, GROUPS, 1.0)
        for k in range(count):
            feature, window = features[first + k], memories[first + k].window
            weigh(window, index, shared, view, weights[k])
            replay(window, index, feature.forecast, view, deviations[k], work)
            table, floor = feature.depth.edges[ALONE], _floor(feature, view)
            blind = _is_blind(feature, view, cursor.serial)
            if blind:
                table[BELOW, view] = table[ABOVE, view] = np.inf
            if blind or not edges.fit(table, view, deviations[k], weights[k], floor, scratch):
                _fill(weights[k], GROUPS, 0.0)
            _centre(deviations[k], clipped[k], weights[k], table, view)
            if not feature.sensor.context:
                _add_squares(squares, deviations[k], table, view)
            for slot in range(STRETCHES):
                joint_weights[slot] = max(joint_weights[slot], weights[k, slot])
                # A sensor that was blank for its maintenance has spoiled nothing for the others.
                ends = window.values[0, slot], window.values[STRETCH_ROWS - 1, slot]
                if window.marks[slot] != BARRED or ends[0] == ends[0] or ends[1] == ends[1]:
                    trust[slot] = min(trust[slot], share(window.marks[slot], view))
        groups = _groups_used(joint_weights)
        _fit_correlations(precision, spreads, clipped, trust, groups, count)
        context.invert_correlations(precision, by_context, features[first : first + count], view)
        for k in range(count):
            feature, direction = features[first + k], directions[first + k]
            for slot in range(STRETCHES):
                weights[k, slot] = min(weights[k, slot], trust[slot])
            for other in range(count):  # in the sensors' own units, and without the sensor itself
                units = _edge(feature, view) * spreads[k]
                units /= _edge(features[first + other], view) * spreads[other]
                factor = precision[k, other] / precision[k, k] * units
                direction[other, view] = factor if other != k and abs(factor) < 1e30 else 0.0
            _project(work, deviations, direction, k, groups, count, view)
            table = feature.depth.edges[GIVEN]
            if not edges.fit(table, view, work, weights[k], _floor(feature, view), scratch):
                table[BELOW, view] = table[ABOVE, view] = np.inf
        _fill(work, SIGNAL_LANES, 1.0)
    for at in range(SIGNAL_LANES):
        store(squares, at, square_root(load(squares, at)))
    for slot in range(STRETCHES):
        joint_weights[slot] *= trust[slot] if len(features) <= width else 1.0
    edges.fit(shared.depth.joint_edges, view, squares, joint_weights, WIDEST_PART / 60, scratch)


@kernel(_nrt=False)
def _fill(table: Array, rows: int, value: float) -> None:
    for row in range(rows):
        store(table, row, spread(np.float32(value)))


@kernel(_nrt=False)
def _groups_used(weights: Array) -> int:
    """A young window fills from the front, and the work on pairs of sensors can stop there."""
    groups = GROUPS
    while groups and not total(load(weights, groups - 1)):
        groups -= 1
    return groups


@kernel(_nrt=False)
def _is_blind(feature: Any, view: int, stretches: int) -> bool:
    """Whether a view says nothing of a sensor, or not yet."""
    ramp = feature.forecast.slope != 0  # It is always at a level that it never had.
    if view in (SWING, LONG_SWING):  # The longest average is still falling behind it.
        return ramp and feature.running.values < 5 * SPANS[-1]
    young = stretches < LEVEL_VIEW_STRETCHES / (2 if view == SIMILAR else 1)
    return is_about_level(view) and (ramp or feature.sensor.angle or young)


@kernel(_nrt=False)
def _floor(feature: Any, view: int) -> float:
    """Even the smallest step of a set-point is news, since the process may follow it far."""
    forecast = feature.forecast
    floor = forecast.floor
    if feature.sensor.context:
        floor = min(floor, 0.02 * forecast.spread or floor)
    elif view == SIMILAR:  # Remembered rows lie closer together than the noise.
        return floor + forecast.noise / 2
    return math.sqrt(floor / 10) if view == ROUGHNESS else floor


@kernel(_nrt=False, forceinline=True)
def _edge(feature: Any, view: int) -> float:
    table = feature.depth.edges[ALONE]
    return np.float64(max(table[BELOW, view], table[ABOVE, view]))


@kernel(_nrt=False)
def _centre(signal: Array, clipped: Array, weights: Array, table: Any, view: int) -> None:
    """Take the centre from the signal. `clipped` is that within the edges, and in their unit."""
    below, above = table[BELOW, view], table[ABOVE, view]
    unit = 1 / max(below, above)
    for at in range(SIGNAL_LANES):
        weight = load(weights, at % GROUPS)
        deviation = (load(signal, at) - table[CENTRE, view]) * (weight / weight)
        store(signal, at, deviation)
        store(clipped, at, at_most(at_least(known_or(deviation, 0.0), -below), above) * unit)


@kernel(_nrt=False)
def _add_squares(squares: Array, deviations: Array, table: Any, view: int) -> None:
    for at in range(SIGNAL_LANES):
        size = edges.in_edges(load(deviations, at), table[BELOW, view], table[ABOVE, view])
        size = at_most(known_or(size, 0.0), WIDEST_PART)
        store(squares, at, multiply_add(size, size, load(squares, at)))


@kernel(_nrt=False)
def _fit_correlations(
    precision: Array, spreads: Array, clipped: Array, trust: Array, groups: int, count: int
) -> None:
    """The correlations, shrunk the more the more sensors there are for each trusted stretch."""
    stretches = 0.0
    for slot in range(STRETCHES):
        stretches += trust[slot]
    for a in range(count):
        for b in range(a + 1):
            products = spread(np.float32(0))
            for group in range(groups):
                part = spread(np.float32(0))
                for at in range(group, SIGNAL_LANES, 2 * GROUPS):
                    part = multiply_add(load(clipped[a], at), load(clipped[b], at), part)
                products = multiply_add(part, load(trust, group), products)
            precision[a, b] = total(products) / max(stretches * STRETCH_ROWS / 2, 1.0)
        spreads[a] = math.sqrt(precision[a, a]) + 0.02
    for a in range(count):
        for b in range(a + 1):
            precision[a, b] = precision[b, a] = precision[a, b] / (spreads[a] * spreads[b])
        precision[a, a] += SHRINKAGE * (1 + 10 * count / max(stretches, 1.0))


@kernel(_nrt=False)
def _project(
    out: Array, deviations: Array, direction: Array, k: int, groups: int, count: int, view: int
) -> None:
    for at in range(SIGNAL_LANES):
        store(out, at, load(deviations[k], at))
    for other in range(count):
        factor, table = spread(direction[other, view]), deviations[other]
        for group in range(groups):
            for row in range(STRETCH_ROWS):
                at = row * GROUPS + group
                store(out, at, multiply_add(known_or(load(table, at), 0.0), factor, load(out, at)))
