"""Keeps a sudden step out of a feature's trend, which would otherwise follow it and hide it.

A reading that leaves its level by far more than it usually does begins a step. Once the step has
lasted, the reading is measured from the level before it, until it has come most of the way back.
"""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel

STEP = np.dtype(
    [
        ("level", "f8"),  # a running mean that stands still during a step
        ("rows", "i8"),  # of the present step, or 0
        ("size", "f8"),
        ("origin", "f8"),  # the level before the last step that lasted
        ("recovering", "i8"),  # rows in which a further move towards that begins no step
        ("reading", "f8"),  # the last one
        ("changes", "i8"),  # readings that differed from the one before
        ("scale", "f8"),  # their median distance from the trend
        ("healthy_size", "f8"),  # of the largest step in rows that were known to be healthy
        ("offset", "f8"),  # the sum of the steps that became the new normal
    ]
)

TREND_ROWS = 20
_STEP_SCALES = 15.0  # ten standard deviations, about where a wandering feature alerts
_LASTING_ROWS = 8
_RETURNED = 0.25  # A step ends when less than this share of it is left.
_RECOVERY_ROWS = 3 * TREND_ROWS
_FEWEST_CHANGES = 16  # of the reading, before its scale is known and a step can begin


@kernel(_nrt=False, forceinline=True)
def _has_returned(step: Any, reading: float) -> bool:
    distance = reading - step.level
    overshot = abs(distance) > max(_RETURNED * abs(step.size), _STEP_SCALES * step.scale)
    return distance / step.size < _RETURNED and not overshot


@kernel(_nrt=False, forceinline=True)
def baseline(step: Any, reading: float, trend: float) -> float:
    """What a reading is measured from."""
    if step.rows >= _LASTING_ROWS:
        trend = reading if _has_returned(step, reading) else step.level
    return trend - step.offset


@kernel(_nrt=False, forceinline=True)
def _prolong(step: Any, distance: float, trend: float, hold_rows: int) -> None:
    step.rows += 1
    growth = distance / step.size - 1
    step.size = (
        distance if growth < -1 else step.size * (1 + min(max(growth, 0.0), 1.0) / TREND_ROWS)
    )
    if step.rows >= _LASTING_ROWS and step.rows >= hold_rows:
        if hold_rows:  # Measured as before, so that the new normal is learned without a jump.
            step.offset += trend - step.level
        else:
            step.healthy_size = max(step.healthy_size, abs(step.size))
        step.rows, step.level = 0, trend


@kernel(_nrt=False, forceinline=True)
def _update_scale(step: Any, residual: float) -> None:
    """Nudge the scale towards the median residual."""
    step.changes += 1
    gain = 1 + max(2 / step.changes, 0.02)
    step.scale = min(max(residual, step.scale / gain), step.scale * gain or residual)


@kernel(_nrt=False)
def follow(step: Any, reading: float, trend: float, first: bool, hold_rows: int) -> float:
    """Note a reading. Returns the trend, which jumps to the reading when a step ends."""
    if first or step.changes < _FEWEST_CHANGES:
        step.level = reading
    distance = reading - step.level
    if step.rows and _has_returned(step, reading):
        if step.rows >= _LASTING_ROWS:
            step.origin, step.recovering = step.level, _RECOVERY_ROWS
            trend = step.level = reading
        step.rows = 0
    elif step.rows:
        _prolong(step, distance, trend, hold_rows)
    elif abs(distance) <= max(_STEP_SCALES * step.scale, 1.5 * step.healthy_size):
        step.level += distance / TREND_ROWS
        step.recovering -= step.recovering > 0
        if reading != step.reading and reading != trend:  # A coarse sensor mostly repeats itself.
            _update_scale(step, abs(reading - trend))
    elif step.recovering and abs(reading - step.origin) < _RETURNED * abs(step.size):
        trend = step.level = reading
        step.recovering = _RECOVERY_ROWS
    else:
        step.rows, step.size, step.recovering = 1, distance, 0
    step.reading = reading
    return trend
