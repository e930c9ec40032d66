"""Which sensor is to blame, what was expected of each, and the range around that."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels.depth import ALONE, GIVEN, block_of, combined
from streamdepth.series.kernels.edges import ABOVE, BELOW, reach
from streamdepth.series.kernels.views import (
    CHANGE,
    CYCLE_MEDIUM,
    JITTER,
    LEVEL,
    LONG_SWING,
    LONGEST,
    MEDIUM,
    PLAIN_CHANGE,
    ROUGHNESS,
    RUN,
    SIMILAR,
    SWING,
    VALUE,
    VIEWS,
)

LOW, EXPECTED, HIGH, SHARE = range(4)  # the columns of a row's explanation

BLAME = np.dtype(
    [
        ("score", "f8"),  # the sensor's own outlyingness, where that may matter
        ("alone_score", "f8"),  # its highest without regard to the others
        ("sudden_score", "f8"),  # its highest against the forecast
        ("worst_view", "i8"),
        ("relative", "?"),  # whether it is out in that view only beside the others
        ("expected", "f8"),  # as a value, like the two distances to the ends of its range
        ("below", "f8"),
        ("above", "f8"),
    ],
    align=True,
)


@kernel(_nrt=False, forceinline=True)
def noise(feature: Any) -> float:
    """The largest usual miss of the forecast at this hour."""
    edges = feature.depth.edges
    return (
        max(edges[ALONE, BELOW, CHANGE], edges[ALONE, ABOVE, CHANGE]) / feature.running.change_gain
    )


@kernel(_nrt=False)
def assess(features: Array, directions: Array, threshold: float, outlying: bool) -> int:
    """If the sensors that are in no excursion are `outlying`, returns the one to blame, else -1."""
    leader, leading = -1, 0.0
    for j in range(len(features)):
        feature, free = features[j], not features[j].excursion.active
        blame, running = feature.blame, feature.running
        blame.score = blame.alone_score = blame.sudden_score = 0.0
        blame.worst_view, blame.relative = CHANGE, False
        kind, view, gain, blame.expected = ALONE, CHANGE, running.change_gain, running.expected
        if not free or (outlying and feature.depth.worst > 0):
            _find_worst_view(feature)
            jumped = feature.depth.scores[ALONE, CHANGE] > threshold
            if blame.worst_view not in (JITTER, ROUGHNESS) and not jumped:
                kind, view = GIVEN if blame.relative else ALONE, blame.worst_view
                gain = gain if view in (CHANGE, RUN) else 1.0
                gain = running.swing_gain if view in (SWING, LONG_SWING) else gain
                blame.expected = _expected(feature, kind, view, gain)
            if free and blame.score > leading:
                leader, leading = j, blame.score
        height = threshold * feature.depth.caution
        blame.below = reach(feature.depth.edges[kind], view, BELOW, height) / gain
        blame.above = reach(feature.depth.edges[kind], view, ABOVE, height) / gain
        if free and not outlying:
            _narrow_by_others(feature, height)
    if leader >= 0 and features[leader].blame.relative:
        return _likeliest(features, directions, leader)
    return leader


@kernel(_nrt=False, forceinline=True)
def _narrow_by_others(feature: Any, height: float) -> None:
    """A sensor that starts and stops could read almost anything, but for what the others read."""
    blame, edges = feature.blame, feature.depth.edges[GIVEN]
    below, above = reach(edges, VALUE, BELOW, height), reach(edges, VALUE, ABOVE, height)
    miss = feature.depth.deviations[GIVEN, VALUE]
    if 2 * (below + above) < blame.below + blame.above and -below <= miss <= above:
        blame.expected, blame.below, blame.above = feature.sensor.value - miss, below, above


@kernel(_nrt=False)
def _find_worst_view(feature: Any) -> None:
    blame, scores, highest = feature.blame, feature.depth.scores, 1.0
    creeping = feature.excursion.active and feature.excursion.gradual
    blame.score = combined(scores)
    for view in range(VIEWS):
        alone, given = np.float64(scores[ALONE, view]), np.float64(scores[GIVEN, view])
        claim = max(alone, given)
        blame.alone_score = max(blame.alone_score, alone * (view != SIMILAR))
        if view in (CHANGE, PLAIN_CHANGE):
            blame.sudden_score = max(blame.sudden_score, claim)
        elif view == SIMILAR and blame.sudden_score > 2:
            claim /= 2  # The nearest remembered value is a poor expectation after a jump.
        if claim > highest and (view in (LEVEL, VALUE, LONG_SWING) or not creeping):
            highest, blame.worst_view, blame.relative = claim, view, given > 2 * alone


@kernel(_nrt=False)
def _likeliest(features: Array, directions: Array, leader: int) -> int:
    """Of the sensors whose correction would mend a broken relation, the one that needs least."""
    view, likeliest, least = features[leader].blame.worst_view, leader, np.inf
    first, stop = block_of(leader, len(features), directions.shape[1])
    broken = features[leader].depth.deviations[GIVEN, view]
    for j in range(first, stop):
        feature = features[j]
        correction = feature.depth.deviations[GIVEN, view]
        mended = directions[leader, j - first, view] * correction / broken if j != leader else 1.0
        size = abs(correction) / feature.forecast.spread / max(feature.blame.alone_score, 1.0)
        suspect = feature.blame.score > 1 and not feature.excursion.active
        if suspect and mended > 2 / 3 and size < least:
            likeliest, least = j, size
    return likeliest


@kernel(_nrt=False)
def _expected(feature: Any, kind: int, view: int, gain: float) -> float:
    running, deviations, value = feature.running, feature.depth.deviations, feature.sensor.value
    by_the_others = (deviations[ALONE, view] - deviations[kind, view]) / gain
    if view == SIMILAR:
        return value - running.unlike + by_the_others
    if view == VALUE or (kind == GIVEN and view in (SWING, LONG_SWING, LEVEL)):
        return value - deviations[kind, view] / gain
    if view == LEVEL:
        return running.next[MEDIUM] + running.next[CYCLE_MEDIUM] - deviations[kind, view]
    if view in (SWING, LONG_SWING):
        level = running.averages[LONGEST] + feature.forecast.swing_centre
        return level + running.cycle + by_the_others
    return running.expected + by_the_others


@kernel(_nrt=False, forceinline=True)
def explain(feature: Any, reading: float, expected: float, out: Any) -> None:
    """Write the sensor's range in the unit of its readings, within what it could have read."""
    sensor, blame = feature.sensor, feature.blame
    miss, centre = sensor.value - expected, expected + sensor.origin
    if sensor.counter:
        centre = expected = reading - sensor.gain * min(miss, sensor.value + sensor.origin)
    elif sensor.angle:
        centre = expected = centre % 360
    elif feature.forecast.slope:
        expected = centre
    else:
        expected = min(max(centre, sensor.lowest), sensor.highest)
    least = 0.0 if sensor.lowest >= 0 and not sensor.angle else -np.inf
    judged = 1.0 if miss == miss and blame.above < np.inf and not sensor.context else np.nan
    expected, tolerance = max(expected, least), min(sensor.harmless_rise, sensor.harmless_fall)
    low = max(centre - sensor.gain * max(blame.below, tolerance), least)
    out[LOW] = min(low, expected) * judged
    out[EXPECTED] = expected * judged
    out[HIGH] = max(centre + sensor.gain * max(blame.above, tolerance), expected) * judged
