"""A feature's recent level, which follows it closely, except into an incident."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.kernels import tails
from streamdepth.series.kernels.sensors import bounded, wrapped

LEVEL_ROWS, MEAN_ROWS = 64, 4

LEVELS = np.dtype(
    [
        ("rows", "i8"),
        ("level", "f8"),  # without the cycles
        ("raw_level", "f8"),
        ("lag", "f8"),  # by how much the level trails a steady ramp, or 0
        ("before", "f8"),  # the level before the open incident
        ("variance_before", "f8"),
        ("onset", "f8"),  # the change with which that began
        ("reached", "f8"),  # where the values have been in its latest rows
        ("drift_rows", "i8"),
        ("drift", "f8"),  # the level again, but it follows a slow incident
        ("steady", "i8"),  # whether it was, until it last left the noise
        ("latest", "f8", (2, MEAN_ROWS - 1)),
        # Of the present row:
        ("swing", "f8"),
        ("similar", "f8"),  # the neighbours' mean
    ]
)


@kernel(_nrt=False, forceinline=True)
def follow_levels(feature: Any, change: Any, drift: Any) -> None:
    """`change` and `drift` are the feature's directions in those views."""
    sensor, levels = feature.sensor, feature.levels
    value = sensor.value - levels.swing
    if value != value:
        return
    if feature.incident and levels.rows:
        _follow_in_incident(feature, value, change, drift)
    else:
        if not levels.rows:
            start = sensor.mean + bounded(sensor, sensor.value - sensor.mean)
            levels.level, levels.raw_level = start - levels.swing, start
            for at in range(MEAN_ROWS - 1):
                levels.latest[0, at] = 0.0
        levels.rows += 1
        weight = 1 / min(levels.rows, LEVEL_ROWS)
        levels.level = levels.before = _towards(sensor, levels.level, value, weight)
        levels.raw_level = _towards(sensor, levels.raw_level, sensor.value, weight)
        levels.lag = change.centre if change.centre**2 > change.variance else 0.0
    if not levels.drift_rows:
        levels.drift = levels.level
    if feature.change <= 1:
        levels.drift_rows += 1
        levels.drift = _towards(sensor, levels.drift, value, 1 / min(levels.drift_rows, LEVEL_ROWS))


@kernel(_nrt=False)
def _follow_in_incident(feature: Any, value: float, change: Any, drift: Any) -> None:
    """The level may go on with its ramp, or to where it has often been, and no further."""
    sensor, levels = feature.sensor, feature.levels
    levels.before += levels.lag / LEVEL_ROWS
    levels.level += levels.lag / LEVEL_ROWS
    levels.reached = _towards(sensor, levels.reached, value, 2 / LEVEL_ROWS)
    from_before = wrapped(sensor, value - levels.before) - levels.lag
    if feature.change > 1 and tails.outlyingness(change, from_before) < 1:  # It has come back.
        levels.raw_level += levels.before - levels.level
        levels.level = levels.before
    low = min(drift.centre - drift.sides[1].edge, levels.before)
    high = max(drift.centre + drift.sides[0].edge, levels.before)
    move = wrapped(sensor, value - levels.level) / LEVEL_ROWS
    move = min(max(levels.level + move, low), high) - levels.level
    levels.level += move
    levels.raw_level += move + (levels.swing + levels.level - levels.raw_level) / LEVEL_ROWS


@kernel(_nrt=False, forceinline=True)
def _towards(sensor: Any, level: float, value: float, weight: float) -> float:
    return level + weight * bounded(sensor, wrapped(sensor, value - level))
