"""The views of a row, and its outlyingness: the greatest over all their directions.

A view is a residual of each feature. Each feature's residual is one direction, and the length of
all the standardised residuals together, as in Mahalanobis depth, is one more.
"""

import math
from typing import Any

import numpy as np

from streamdepth.kernels.jit import Array, kernel
from streamdepth.kernels.series import tails
from streamdepth.kernels.series.cycles import expected_swing
from streamdepth.kernels.series.neighbours import add_distances, find_nearest, nearest_mean
from streamdepth.kernels.series.sensors import OFF_SCALE, bounded, wrapped

CHANGE = 0  # from the recent level and the cycles
CHANGE_MEAN = 1  # the same, over the last few rows
RAW_CHANGE_MEAN = 2  # from the recent level alone
NEIGHBOURS = 3  # from the most similar rows
NEIGHBOURS_MEAN = 4
DRIFT = 5  # the recent level itself, for a feature that has been steady
VALUE = 6
VIEWS = 7

_LEVEL_ROWS, _MEAN_ROWS = 64, 4
_FEWEST_LEVEL_ROWS = 8
FARTHEST = 1e18  # scores exactly 1

LEVELS = np.dtype(
    [
        ("rows", "i8"),
        ("level", "f8"),  # without the cycles; it stands still during an incident
        ("raw_level", "f8"),
        ("before", "f8"),  # the level before the open incident
        ("drift_rows", "i8"),
        ("drift", "f8"),  # the level again, but it follows a slow incident
        ("latest", "f8", (3, _MEAN_ROWS)),
        # Of the present row:
        ("swing", "f8"),
        ("similar", "f8"),  # the neighbours' mean
    ]
)


@kernel(_nrt=False, forceinline=True)
def _recent_mean(latest: Any, which: int, residual: float) -> float:
    if not abs(residual) < OFF_SCALE / 2:
        return residual
    total = residual
    for at in range(_MEAN_ROWS - 1, 0, -1):
        latest[which, at] = latest[which, at - 1]
        total += latest[which, at]
    latest[which, 0] = residual
    return total / _MEAN_ROWS


@kernel(_nrt=False, forceinline=True)
def _measure(feature: Any, view: int, signal: float, weight: float) -> float:
    direction, sensor = feature.directions[view], feature.sensor
    direction.signal = signal
    excess = tails.excess(direction, sensor.harmless_rise, sensor.harmless_fall)
    direction.outlyingness = weight * tails.outlyingness(direction, excess)
    return direction.outlyingness


@kernel(_nrt=False)
def _view_changes(feature: Any, shared: Any, weight: float) -> None:
    sensor, levels, weights = feature.sensor, feature.levels, shared.rule.weights
    levels.swing = expected_swing(feature.cycles, sensor, levels.level, shared.phase, shared.clock)
    if shared.clock.resumed and not feature.incident:
        levels.rows = 0
    value = sensor.value if levels.rows >= _FEWEST_LEVEL_ROWS else np.nan
    change = wrapped(sensor, value - levels.swing - levels.level)
    raw_change = wrapped(sensor, value - levels.raw_level)
    weight = 0.0 if feature.unjudged_rows else weight
    worst = _measure(feature, CHANGE, change, weight * weights[CHANGE])
    mean = _recent_mean(levels.latest, 0, change)
    worst = max(worst, _measure(feature, CHANGE_MEAN, mean, weight * weights[CHANGE_MEAN]))
    mean = _recent_mean(levels.latest, 1, raw_change)
    worst = max(worst, _measure(feature, RAW_CHANGE_MEAN, mean, weight * weights[RAW_CHANGE_MEAN]))
    feature.change = FARTHEST if abs(sensor.value) >= OFF_SCALE and weight else worst

    # A reading far out on its harmless side is treated as absent: it must not become the level.
    direction = feature.directions[CHANGE]
    slack = sensor.harmless_rise if change > direction.centre else sensor.harmless_fall
    far = tails.outlyingness(direction, change - direction.centre) > 1
    feature.learnable = abs(sensor.value) < OFF_SCALE and not (slack == np.inf and far)

    drift = feature.directions[DRIFT]
    ready = levels.drift_rows >= _LEVEL_ROWS and feature.learnable
    steady = (
        drift.sides[0].edge + drift.sides[1].edge
    ) ** 2 < shared.rule.tune.steady**2 * direction.variance
    _measure(feature, DRIFT, levels.drift if ready else np.nan, weight * weights[DRIFT] * steady)
    beyond = _measure(feature, VALUE, sensor.value, weight * weights[VALUE])
    feature.outlyingness = max(feature.change, drift.outlyingness, beyond)


@kernel(_nrt=False)
def assess(shared: Any, features: Array) -> float:
    """The row's outlyingness. Each feature is left with its own."""
    rule, threshold, neighbours = shared.rule, shared.budget.threshold, shared.neighbours
    weight, ordinary = rule.single_weight, 0
    for j in range(len(features)):
        _view_changes(features[j], shared, weight)
        ordinary += features[j].learnable and features[j].change <= threshold
    # Similar rows are found by the features that look right, so that the others take the blame.
    for j in range(len(features)):
        feature = features[j]
        if feature.learnable and (feature.change <= threshold or not ordinary):
            add_distances(neighbours, feature.remembered, feature.sensor)
    find_nearest(neighbours, shared.rows)
    worst, shared.novelty = 0.0, 0.0
    for j in range(len(features)):
        feature, levels = features[j], features[j].levels
        levels.similar = nearest_mean(neighbours, feature.remembered)
        compared = feature.learnable and (feature.change <= threshold or not ordinary)
        residual = feature.sensor.value - levels.similar if compared else np.nan
        own = 0.0 if feature.unjudged_rows else weight
        novelty = _measure(feature, NEIGHBOURS, residual, own * rule.weights[NEIGHBOURS])
        mean = _recent_mean(levels.latest, 2, residual)
        lasting = _measure(feature, NEIGHBOURS_MEAN, mean, own * rule.weights[NEIGHBOURS_MEAN])
        feature.outlyingness = min(max(feature.outlyingness, novelty, lasting), FARTHEST)
        worst, shared.novelty = max(worst, feature.outlyingness), max(shared.novelty, novelty)
    shared.joint_outlyingness = _view_jointly(shared, features)
    return max(worst, shared.joint_outlyingness)


@kernel(_nrt=False, forceinline=True)
def joint_square(feature: Any, view: int, widest: float) -> float:
    """A feature's squared standardised residual, limited so that the length shows breadth."""
    direction, sensor = feature.directions[view], feature.sensor
    if feature.unjudged_rows or not direction.sides[0].inverse_reach:
        return 0.0
    excess = tails.excess(direction, sensor.harmless_rise, sensor.harmless_fall)
    return min(excess * excess / (direction.variance + (0.01 * sensor.spread) ** 2), widest**2)


@kernel(_nrt=False)
def _view_jointly(shared: Any, features: Array) -> float:
    worst = 0.0
    for view in range(VIEWS):
        joint, weight = shared.joint[view], shared.rule.joint_weights[view]
        square = 0.0
        for j in range(len(features) if weight and len(features) > 1 else 0):
            square += joint_square(
                features[j], view, shared.rule.tune.cap if view else shared.rule.tune.cap0
            )
        joint.signal = math.sqrt(square) if square else np.nan
        joint.outlyingness = weight * tails.outlyingness(joint, tails.excess(joint, 0.0, np.inf))
        worst = max(worst, joint.outlyingness)
    return worst


@kernel(_nrt=False)
def follow_levels(feature: Any, threshold: float, tune: Any) -> None:
    sensor, levels = feature.sensor, feature.levels
    value = sensor.value - levels.swing
    if value != value:
        return
    if feature.incident and levels.rows:
        # The level may go on to where it has often been, and no further.
        drift = feature.directions[DRIFT]
        low = min(drift.centre - tune.b * drift.sides[1].edge, levels.before)
        high = max(drift.centre + tune.b * drift.sides[0].edge, levels.before)
        move = wrapped(sensor, value - levels.level) / _LEVEL_ROWS
        move = min(max(levels.level + move, low), high) - levels.level
        levels.level += move
        levels.raw_level += move + (levels.swing + levels.level - levels.raw_level) / _LEVEL_ROWS
    else:
        if not levels.rows:
            start = sensor.mean + bounded(sensor, sensor.value - sensor.mean)
            levels.level, levels.raw_level = start - levels.swing, start
            for at in range(_MEAN_ROWS):
                levels.latest[0, at] = levels.latest[1, at] = 0.0
        levels.rows += 1
        weight = 1 / min(levels.rows, _LEVEL_ROWS)
        levels.level += weight * bounded(sensor, wrapped(sensor, value - levels.level))
        levels.raw_level += weight * bounded(
            sensor, wrapped(sensor, sensor.value - levels.raw_level)
        )
        levels.before = levels.level
    if not levels.drift_rows:
        levels.drift = levels.level
    if feature.change <= threshold:
        levels.drift_rows += 1
        weight = 1 / min(levels.drift_rows, _LEVEL_ROWS)
        levels.drift += weight * bounded(sensor, wrapped(sensor, value - levels.drift))


@kernel(_nrt=False)
def restart_cycle_views(feature: Any, rows_needed: int) -> None:
    """Residuals from before a cycle was known must not set the reach."""
    feature.levels.rows = feature.levels.drift_rows = 0
    for view in (CHANGE, CHANGE_MEAN, DRIFT):
        tails.restart(feature.directions[view], rows_needed)
