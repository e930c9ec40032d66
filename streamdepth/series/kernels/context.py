"""What a change of the context does to the sensors that it explains.

An unusual move of the context begins an upheaval, which lasts until the sensors are steady again.
Meanwhile their scores are discounted, and wherever they arrive is taken as their level.
"""

from typing import Any

from streamdepth.jit.compiler import Array, kernel
from streamdepth.series.kernels.linear import eliminate
from streamdepth.series.kernels.views import (
    CHANGE,
    LEVEL,
    LONG_SWING,
    LONGEST,
    MEDIUM,
    PLAIN_CHANGE,
    RUN,
    SHORT,
    SWING,
)
from streamdepth.series.kernels.window import CONVINCING
from streamdepth.series.tuning import (
    SPANS,
    STRETCH_ROWS,
    UPHEAVAL_DECAY,
    UPHEAVAL_SCORES,
)

NO_NEWS, NEW_VALUE, NEW_STATE = range(3)
STRETCHES_TO_LEARN = CONVINCING + 2  # of a new context; the first ones show only the way there
_SLIGHT = 1.2  # an upheaval that excuses little, but lets the levels keep up with a slow move
_EXPLAINED = 0.5  # of a sensor's variance, for the context alone to be a guide to it
_OVER = 1.01  # an upheaval that has decayed to this
_ROUNDING = 1e-5  # of a state's code, in single precision
_RANGE_MARGIN = 0.1  # of the width of its range, by which a value must lie outside to be new


@kernel(_nrt=False)
def is_new(feature: Any) -> bool:
    """Whether a context feature has a state or a value that the window does not show."""
    sensor, forecast = feature.sensor, feature.forecast
    if sensor.textual:
        return abs(feature.running.unlike) > _ROUNDING
    beyond = max(forecast.low - sensor.value, sensor.value - forecast.high)
    return not forecast.slope and beyond > _RANGE_MARGIN * (forecast.high - forecast.low)


@kernel(_nrt=False)
def news(features: Array) -> int:
    found = NO_NEWS
    for j in range(len(features)):
        if features[j].sensor.context and is_new(features[j]):
            found = max(found, NEW_STATE if features[j].sensor.textual else NEW_VALUE)
    return found


@kernel(_nrt=False)
def unrest(scores: Any) -> float:
    """A sensor's highest score among the views of how it moves."""
    highest = 0.0
    for view in range(LEVEL):
        highest = scores[view] if scores[view] > highest else highest
    return highest


@kernel(_nrt=False)
def disturbance(feature: Any, scores: Any) -> float:
    """How unusually a context feature has just moved. A state's code has no size to go by."""
    sensor, (least, most) = feature.sensor, UPHEAVAL_SCORES
    if sensor.value != sensor.value:
        return 0.0
    # While it was blank, its averages have fallen out of step with those of the sensors.
    score = least if sensor.intervals > SPANS[MEDIUM] / 2 else 0.0
    if sensor.textual:
        changed = not sensor.repeats
        if is_new(feature) or (changed and feature.depth.slow_wait > 0):
            return most
        return least**2 if changed or score else 0.0
    for view in (PLAIN_CHANGE, RUN):
        score = scores[view] if scores[view] > score else score
    if score >= least:
        return min(score**2, most)
    return _SLIGHT if scores[SWING] >= least else 0.0


@kernel(_nrt=False)
def go_on(upheaval: float, sensors_unrest: float) -> float:
    """An upheaval dies down no faster than the sensors do. It is 0 when there is none."""
    held = min(upheaval, max(1 + UPHEAVAL_DECAY * (upheaval - 1), sensors_unrest**2))
    return held if held > _OVER else 0.0


@kernel(_nrt=False)
def catch_up(running: Any, forecast: Any, upheaval: float) -> None:
    """Make the recent level the long-term one, and believe the next value wherever it lies.

    All features do so alike, which keeps the relations between their averages.
    """
    recent = SHORT if upheaval > UPHEAVAL_SCORES[0] ** 2 else MEDIUM
    level = running.averages[recent] + forecast.slope * (SPANS[recent] - 1)
    for average in range(recent + 1, LONGEST):
        running.averages[average] = level - forecast.slope * (SPANS[average] - 1)
    running.averages[LONGEST] = level - forecast.swing_centre
    running.rows_out_of_range = STRETCH_ROWS


@kernel(_nrt=False)
def invert_correlations(matrix: Array, scratch: Array, features: Array, view: int) -> None:
    """Make each row a sensor's direction given the others, or given the context alone.

    Sensors that fail together would vouch for each other. So in four views, each of which has a
    near twin, one that the context explains well is compared with nothing else.
    """
    count, has_context = len(features), False
    for j in range(count):
        if features[j].sensor.context:
            eliminate(matrix, count, j)
            has_context = True
    apart = has_context and view in (CHANGE, RUN, LONG_SWING, LEVEL)
    for j in range(count if apart else 0):
        for other in range(count):
            scratch[j, other] = matrix[j, other]
    for j in range(count):
        if not features[j].sensor.context:
            eliminate(matrix, count, j)
    for j in range(count if apart else 0):
        if not features[j].sensor.context and scratch[j, j] < 1 - _EXPLAINED:
            for other in range(count):
                matrix[j, other] = scratch[j, other] * features[other].sensor.context
            matrix[j, j] = 1.0
