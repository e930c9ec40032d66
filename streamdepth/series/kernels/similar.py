"""What each sensor read in the rows of the window that are most like the present one.

That covers operating modes, curved relations, and text states. A sensor's own value hardly counts
in its search, and no other can count for much, so one odd sensor does not mislead the rest.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_most, if_less
from streamdepth.jit.lanes import largest, load, multiply_add, spread, store, total
from streamdepth.series.kernels.views import MEAN_UNLIKE
from streamdepth.series.kernels.window import GROUPS, SEARCHED_ROWS
from streamdepth.series.tuning import ALIKE, OWN_WEIGHT, SIMILAR_CAP

CANDIDATE_LANES = SEARCHED_ROWS * GROUPS


@kernel(_nrt=False, forceinline=True)
def _differences(window: Any, candidates: int, value: float) -> Any:
    """The value minus that of sixteen candidates."""
    return value - load(window.searchable, candidates)


@kernel(_nrt=False, forceinline=True)
def _weights(feature: Any) -> tuple[float, float]:
    """What makes a difference free of its unit, and what its square counts for."""
    sensor = feature.sensor
    unit = 1e4 if sensor.textual else 1 / (feature.forecast.spread + feature.forecast.floor)
    return unit, 4.0 if sensor.context else 1.0


@kernel(_nrt=False, forceinline=True)
def takes_part(feature: Any) -> bool:
    value = feature.sensor.value
    return value == value and feature.forecast.stretches > 0 and not feature.sensor.angle


@kernel(_nrt=False, forceinline=True)
def _guides(feature: Any) -> bool:
    """A sensor at fault, or at a level that the window hardly knows, would mislead the search."""
    known = feature.sensor.context or (feature.depth.guides and not feature.depth.slow_wait)
    return takes_part(feature) and known and not feature.excursion.abnormal


@kernel(_nrt=False)
def search(features: Array, memories: Array, distances: Any) -> None:
    """Set each sensor's `unlike` and `likeness`. Short loops let the CPU overlap the sensors."""
    guides = _measure_distances(features, memories, distances)
    for j in range(len(features)):
        if takes_part(features[j]):
            _find_nearest(features[j], memories[j].window, distances)
    for j in range(len(features)):
        running = features[j].running
        running.unlike, running.likeness = _unlike(features[j], guides)


@kernel(_nrt=False, forceinline=True)
def _measure_distances(features: Array, memories: Array, distances: Any) -> int:
    """Returns the number of sensors that guide the search."""
    guides = 0
    for candidates in range(CANDIDATE_LANES):
        store(distances, candidates, spread(np.float32(0)))
    for j in range(len(features)):
        feature, window = features[j], memories[j].window
        if _guides(feature):
            guides += 1
            (unit, weight), value = _weights(feature), feature.sensor.value
            for candidates in range(CANDIDATE_LANES):
                apart = _differences(window, candidates, value) * unit
                part, so_far = at_most(apart * apart, SIMILAR_CAP), load(distances, candidates)
                store(distances, candidates, multiply_add(part, spread(weight), so_far))
    return guides


@kernel(_nrt=False, forceinline=True)
def _leaning(feature: Any) -> float:
    """Between two modes, stay with one."""
    return feature.running.averages[MEAN_UNLIKE] / 4


@kernel(_nrt=False, forceinline=True)
def _find_nearest(feature: Any, window: Any, distances: Any) -> None:
    (unit, weight), leaning = _weights(feature), _leaning(feature)
    weight *= _guides(feature)
    nearest, misses = spread(np.float32(1e30)), spread(np.float32(0))
    for candidates in range(CANDIDATE_LANES):
        miss = _differences(window, candidates, feature.sensor.value)
        apart = miss * unit
        part, own = at_most(apart * apart, SIMILAR_CAP), apart - leaning * unit
        others = multiply_add(part, spread(-weight), load(distances, candidates))
        # In this order, a candidate without a value stays NaN, and is never the nearest.
        distance = multiply_add(at_most(1e6, own * own), spread(OWN_WEIGHT), others)
        misses = if_less(distance, nearest, miss, misses)
        nearest = at_most(distance, nearest)
    store(feature.running.nearest, 0, nearest)
    store(feature.running.nearest, 1, misses)


@kernel(_nrt=False, forceinline=True)
def _unlike(feature: Any, guides: int) -> tuple[float, float]:
    """The sensor's value minus its value in similar rows, and from 0 to 1 how similar those are."""
    if not takes_part(feature):
        return 0.0, 0.0
    unit, leaning = _weights(feature)[0], _leaning(feature)
    nearest, misses = load(feature.running.nearest, 0), load(feature.running.nearest, 1)
    # Each lane has found its nearest candidate. The nearer of these count for far more.
    least = max(-largest(nearest * -1.0), 0.0)
    closeness = at_most((least + 1e-5) / (nearest + 1e-5), 1.0)
    closeness = (closeness * closeness) * (closeness * closeness)
    difference = total(misses * closeness) / total(closeness)
    remote = max(least - OWN_WEIGHT * ((difference - leaning) * unit) ** 2, 0.0)
    alike = ALIKE * max(guides - 1, 1)
    return difference, alike / (alike + remote)
