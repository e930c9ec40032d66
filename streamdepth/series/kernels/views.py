"""The views of a row, and its outlyingness.

A view is a residual of each feature. Each feature's residual is one direction. The length of all
the standardised residuals together, as in Mahalanobis depth, is one more, and shows breadth. A row
is outlying by its worst feature and its breadth together, since real incidents have both.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels import tails
from streamdepth.series.kernels.cycles import expected_swing
from streamdepth.series.kernels.levels import LEVEL_ROWS, MEAN_ROWS
from streamdepth.series.kernels.neighbours import add_distances, find_nearest, similar_value
from streamdepth.series.kernels.sensors import OFF_SCALE, wrapped

CHANGE = 0  # from the recent level and the cycles
RAW_CHANGE_MEAN = 1  # from the recent level alone, over the last few rows
NEIGHBOURS = 2  # from the most similar rows
NEIGHBOURS_MEAN = 3
DRIFT = 4  # the recent level itself, for a feature that has been steady
VALUE = 5  # never judged; its edges say how far the feature ranges
VIEWS = 6
# What each view counts for: of one feature, and of all together.
WEIGHTS = (1.0, 0.0, 1.0, 0.75, 0.55, 0.0)
JOINT_WEIGHTS = (1.0, 1.15, 0.0, 1.0, 0.0, 0.0)

CLEARLY = 2.0  # a feature's outlyingness from which it is surely at fault
FARTHEST = 1e18  # scores exactly 1
_STEADY_ROWS = 1000
_FEWEST_LEVEL_ROWS, _FEWEST_JOINT_ROWS = 8, 32
_STEADY = 0.4  # the most that a steady level varies, over the noise
_SEVERAL = 0.88  # several features have more chances to be outlying than one
_MOST_STRETCH = 0.5  # of the similar rows' distance from the mean
_TOGETHER = 1.5  # features' worth of that distance, from which they move together
_NARROWEST = 0.5  # the breadth that one feature has alone


@kernel(_nrt=False, forceinline=True)
def _recent_mean(latest: Any, which: int, residual: float) -> float:
    if not abs(residual) < OFF_SCALE / 2:
        return residual
    total = residual
    for at in range(MEAN_ROWS - 1):
        total += latest[which, at]
        latest[which, at] = latest[which, at + 1] if at < MEAN_ROWS - 2 else residual
    # A row that is ordinary in itself is not blamed for those before it.
    return min(max(total / MEAN_ROWS, -2 * abs(residual)), 2 * abs(residual))


@kernel(_nrt=False, forceinline=True)
def _measure(feature: Any, view: int, signal: float, rule: Any) -> float:
    direction, sensor = feature.directions[view], feature.sensor
    direction.signal, direction.outlyingness = signal, 0.0
    if rule.weights[view] and not feature.unjudged_rows:
        excess = tails.excess(direction, sensor.harmless_rise, sensor.harmless_fall)
        direction.outlyingness = rule.weights[view] * tails.outlyingness(direction, excess)
    return direction.outlyingness


@kernel(_nrt=False, forceinline=True)
def _view_changes(feature: Any, shared: Any) -> None:
    sensor, levels, rule = feature.sensor, feature.levels, shared.rule
    levels.swing = expected_swing(feature.cycles, sensor, levels.level, shared.phase, shared.clock)
    if shared.clock.resumed and not feature.incident:
        levels.rows = 0
    value = sensor.value if levels.rows >= _FEWEST_LEVEL_ROWS else np.nan
    change = wrapped(sensor, value - levels.swing - levels.level)
    raw_change = wrapped(sensor, value - levels.raw_level)
    feature.change = _measure(feature, CHANGE, change, rule)
    feature.directions[RAW_CHANGE_MEAN].signal = _recent_mean(levels.latest, 0, raw_change)
    if abs(sensor.value) >= OFF_SCALE and not feature.unjudged_rows:
        feature.change = FARTHEST

    # A reading far out on its harmless side is treated as absent: it must not become the level.
    direction = feature.directions[CHANGE]
    slack = sensor.harmless_rise if change > direction.centre else sensor.harmless_fall
    harmless = slack == np.inf and tails.outlyingness(direction, change - direction.centre) > 1
    feature.learnable = abs(sensor.value) < OFF_SCALE and not harmless

    _view_drift(feature, rule)
    feature.directions[VALUE].signal = sensor.value


@kernel(_nrt=False, forceinline=True)
def _view_drift(feature: Any, rule: Any) -> None:
    """A level that has always stayed well within the noise must not leave it, however slowly."""
    sensor, levels, drift = feature.sensor, feature.levels, feature.directions[DRIFT]
    ready = levels.drift_rows >= LEVEL_ROWS and feature.learnable
    drift.signal = levels.drift if ready else np.nan
    noise = (
        math.sqrt(feature.directions[CHANGE].variance) + sensor.spread / 10 + sensor.resolution / 2
    )
    excess = tails.excess(drift, sensor.harmless_rise, sensor.harmless_fall)
    distance = abs(excess) / max(noise, drift.sides[np.uintp(excess < 0)].healthy_edge)
    if distance < 1:
        levels.steady = drift.rows >= _STEADY_ROWS and drift.variance < (_STEADY * noise) ** 2
    judged = levels.steady and not feature.unjudged_rows
    drift.outlyingness = rule.weights[DRIFT] * distance if judged else 0.0


@kernel(_nrt=False, forceinline=True)
def _is_compared(feature: Any, ordinary: int) -> bool:
    """Whether it counts among similar rows. On a ramp, no row of the past is similar."""
    looks_right = feature.change < CLEARLY or not ordinary
    return feature.learnable and looks_right and not feature.levels.lag


@kernel(_nrt=False)
def _view_similar(neighbours: Any, features: Array, ordinary: int) -> float:
    """Set each feature's value in the similar rows, and return how far to stretch those outward.

    Sensors that follow one load lie along a line, with few remembered rows at its ends. A row
    further along it breaks no relation, and is left to the other views.
    """
    along = square = most = 0.0
    for j in range(len(features)):
        feature, sensor = features[j], features[j].sensor
        similar = similar_value(neighbours, feature.remembered, sensor.value)
        feature.levels.similar = np.nan if feature.levels.lag else similar
        if _is_compared(feature, ordinary):
            outward = (similar - sensor.mean) / sensor.spread
            along += outward * (sensor.value - similar) / sensor.spread
            square += outward * outward
            most = max(most, outward * outward)
    together = square > _TOGETHER * most
    return min(max(along / square, 0.0), _MOST_STRETCH) if together else 0.0


@kernel(_nrt=False)
def assess(shared: Any, features: Array) -> float:
    """The row's outlyingness. Each feature is left with its own."""
    rule, neighbours, ordinary = shared.rule, shared.neighbours, 0
    for j in range(len(features)):
        _view_changes(features[j], shared)
        ordinary += features[j].learnable and features[j].change < CLEARLY
    # Similar rows are found by the features that look right, so that the others take the blame.
    for j in range(len(features)):
        if _is_compared(features[j], ordinary):
            add_distances(neighbours, features[j].remembered, features[j].sensor)
    find_nearest(neighbours, shared.rows)
    stretch = _view_similar(neighbours, features, ordinary)
    worst, drift = 0.0, 0.0
    for j in range(len(features)):
        feature, levels = features[j], features[j].levels
        levels.similar += stretch * (levels.similar - feature.sensor.mean)
        compared = _is_compared(feature, ordinary)
        residual = feature.sensor.value - levels.similar if compared else np.nan
        own = max(
            feature.change,
            _measure(feature, NEIGHBOURS, residual, rule),
            _measure(feature, NEIGHBOURS_MEAN, _recent_mean(levels.latest, 1, residual), rule),
        )
        worst, drift = max(worst, own), max(drift, feature.directions[DRIFT].outlyingness)
        feature.outlyingness = min(max(own, feature.directions[DRIFT].outlyingness), FARTHEST)
    shared.worst = min(worst, FARTHEST)
    if len(features) > 1 and worst < FARTHEST:
        worst = _SEVERAL * math.sqrt(worst) * max(_breadth(shared, features), _NARROWEST)
    return min(max(worst, drift), FARTHEST)


@kernel(_nrt=False, forceinline=True)
def _joint_square(feature: Any, view: int) -> float:
    """A feature's squared standardised residual, limited so that the length shows breadth."""
    direction, sensor = feature.directions[view], feature.sensor
    if feature.unjudged_rows or direction.rows < _FEWEST_JOINT_ROWS:
        return 0.0
    excess = tails.excess(direction, sensor.harmless_rise, sensor.harmless_fall)
    widest = 5.0 if view == CHANGE else 10.0
    return min(excess * excess / (direction.variance + (0.001 * sensor.spread) ** 2), widest**2)


@kernel(_nrt=False)
def _breadth(shared: Any, features: Array) -> float:
    worst = 0.0
    for view in range(VIEWS):
        joint, weight = shared.joint[view], shared.rule.joint_weights[view]
        square = 0.0
        for j in range(len(features) if weight else 0):
            square += _joint_square(features[j], view)
        joint.signal = math.sqrt(square) if square else np.nan
        joint.outlyingness = weight * tails.outlyingness(joint, tails.excess(joint, 0.0, np.inf))
        worst = max(worst, joint.outlyingness)
    return worst


@kernel(_nrt=False)
def part_in_relation(shared: Any, feature: Any) -> float:
    """The feature's part of the joint distance from similar rows, which no one alone may show."""
    joint = shared.joint[NEIGHBOURS_MEAN]
    if not joint.outlyingness > 1:
        return 0.0
    square = _joint_square(feature, NEIGHBOURS_MEAN)
    return joint.outlyingness * math.sqrt(square) / joint.signal


@kernel(_nrt=False)
def restart_cycle_views(feature: Any, rows_needed: int) -> None:
    """Residuals from before a cycle was known must not set the edge."""
    feature.levels.rows = feature.levels.drift_rows = 0
    for view in (CHANGE, DRIFT):
        tails.restart(feature.directions[view], rows_needed)
