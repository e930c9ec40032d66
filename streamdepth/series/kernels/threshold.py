"""The threshold that keeps false incidents under the budget, and each row's p-value.

The outlyingness has one peak for each excursion. The threshold is the height that peaks pass as
often as the budget allows, but never so low that noise pages. A gross fault has one of its own.
"""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import kernel
from streamdepth.series.tuning import (
    BUDGET_ROWS,
    FADING,
    GROSS_HEIGHT,
    LEAST_HEIGHT,
    LEAST_HEIGHT_BY_PACE,
    LEAST_HEIGHT_BY_SENSORS,
    QUIET_ROWS,
    SPARE_PEAKS,
    SPENT_SHARE,
    STRETCH_ROWS,
    TAIL_POWER,
    YOUNG_ROWS,
    YOUTH_MARGIN,
    YOUTH_MARGIN_BY_SENSORS,
)

USUAL_PACE = 300.0  # seconds a row, at which LEAST_HEIGHT holds; rows without a clock have it too
PEAKS = 128
BINS, _BINS_PER_E, _BIN_OF_ONE = 96, 12, 36  # a log scale of outlyingness
_STEP = 1.04  # between two heights that are tried
_BUDGETS_REMEMBERED = 10
_MANY_SENSORS = 8  # from here on, more of them mostly repeat each other

THRESHOLD = np.dtype(
    [
        ("height", "f8"),  # 0 if it must be set anew
        ("gross", "f8"),  # the height for a value far outside its usual range, if that is lower
        ("margin", "f8"),  # the factor for youth in both
        ("present", "f8"),  # the one that holds for the present row
        ("rows", "i8"),  # judged and learned
        ("peak", "f8"),  # of the present excursion, and its local time
        ("peak_time", "f8"),
        ("rows_since_peak", "i8"),
        ("was_gross", "i8"),  # whether the row before had a gross value
    ]
)
HISTORY = np.dtype(
    [
        ("heights", "f8", PEAKS),
        ("rows", "i8", PEAKS),
        ("times", "f8", PEAKS),
        ("scores", "f8", BINS),  # how many normal rows had each, fading
        ("at_least", "f8", BINS),
    ]
)


@kernel(_nrt=False, forceinline=True)
def _bin(outlyingness: float) -> int:
    return min(max(int(math.log(outlyingness + 1e-9) * _BINS_PER_E + _BIN_OF_ONE), 0), BINS - 1)


@kernel(_nrt=False)
def youth_margin(learned_rows: int, sensors: int, unsteadiness: float) -> float:
    """A young window has not seen all that is normal, least of all of sensors that wander."""
    by_sensors = YOUTH_MARGIN_BY_SENSORS * math.log(min(sensors, _MANY_SENSORS))
    margin = YOUTH_MARGIN + by_sensors * unsteadiness
    return 1 + margin * max(math.log(YOUNG_ROWS / learned_rows), 0.0)


@kernel(_nrt=False)
def p_value(history: Any, outlyingness: float) -> float:
    beyond = (1 / max(outlyingness, 1.0) ** 2) ** 2
    return (history.at_least[_bin(outlyingness)] + beyond) / (history.at_least[0] + 1)


@kernel(_nrt=False)
def count(threshold: Any, history: Any, outlyingness: float, normal: bool, time: float) -> None:
    """Take in a judged row. After each stretch, the height must be set anew."""
    threshold.rows += 1
    threshold.rows_since_peak += 1
    history.scores[_bin(outlyingness)] += normal
    if outlyingness > threshold.peak:
        threshold.peak, threshold.peak_time, threshold.rows_since_peak = outlyingness, time, 0
    if threshold.rows_since_peak >= QUIET_ROWS:
        height, lowest, least = threshold.peak / threshold.margin, 0, np.inf
        for index in range(PEAKS if height > 1 else 0):
            if history.heights[index] < least:
                lowest, least = index, history.heights[index]
        if height > least:
            history.heights[lowest], history.rows[lowest] = height, threshold.rows
            history.times[lowest] = threshold.peak_time
        threshold.peak, threshold.rows_since_peak = 0.0, 0
    if threshold.rows % STRETCH_ROWS == 0:
        threshold.height = at_least = 0.0
        for index in range(BINS - 1, -1, -1):
            history.scores[index] *= 1 - STRETCH_ROWS / (_BUDGETS_REMEMBERED * BUDGET_ROWS)
            at_least += history.scores[index]
            history.at_least[index] = at_least


@kernel(_nrt=False)
def set_height(
    threshold: Any,
    history: Any,
    allowed: float,
    strictness: float,
    learned: int,
    sensors: int,
    pace: float,
) -> None:
    """One false incident is `allowed` in so many rows: `strictness` times the default."""
    # A loose budget lowers the floor only half as fast, since noise must still not page.
    scale = strictness ** (1 / TAIL_POWER if strictness > 1 else 0.5 / TAIL_POWER)
    memory = min(_BUDGETS_REMEMBERED * allowed, threshold.rows * (1 - 1 / FADING) + BUDGET_ROWS / 2)
    filled = min(threshold.rows, memory) / (_BUDGETS_REMEMBERED * allowed)
    height = scale * _least_height(sensors, pace)
    affordable = filled * SPENT_SHARE * _BUDGETS_REMEMBERED + (1 - filled) * SPARE_PEAKS
    lately = height / 2
    for index in range(PEAKS):
        age = threshold.rows - history.rows[index]
        history.heights[index] *= age < memory
        lately = max(lately, history.heights[index] * (age < 1.25 * allowed))
    step = 2.0 if _passing(history, height) > affordable else 1.0
    while step > _STEP:  # Find the last height that too many peaks pass, in ever smaller steps.
        if _passing(history, height * step) > affordable:
            height *= step
        else:
            step = math.sqrt(step)
    threshold.margin = youth_margin(learned, sensors, 0.0)
    # Where nothing has come near it for over a budget, what once did has been learned since.
    threshold.height = min(height, 2 * lately) * threshold.margin
    threshold.gross = GROSS_HEIGHT * max(scale, 1.0) ** 1.5 * threshold.margin


@kernel(_nrt=False, forceinline=True)
def _least_height(sensors: int, pace: float) -> float:
    """Chance has more tries in a day with more sensors, and with more rows."""
    by_sensors = LEAST_HEIGHT_BY_SENSORS * math.log(min(sensors, _MANY_SENSORS))
    by_pace = LEAST_HEIGHT_BY_PACE * math.log(USUAL_PACE / min(max(pace, 60.0), 3600.0))
    return LEAST_HEIGHT + by_sensors + by_pace


@kernel(_nrt=False, fastmath={"reassoc"})
def _passing(history: Any, height: float) -> float:
    """The further a peak is past the height, the likelier it was a fault, so the less it counts."""
    passing = 0.0
    for index in range(PEAKS):
        share = height / max(history.heights[index], 1e-9)
        passing += 0.1 + 0.9 * share if share < 1 else 0.0
    return passing


@kernel(_nrt=False, forceinline=True)
def choose(threshold: Any, gross_sensors: int) -> None:
    """One gross value of one sensor may be a glitch, and is held to the budget like any other."""
    gross = gross_sensors > 0 and gross_sensors + threshold.was_gross > 1
    threshold.present = min(threshold.height, threshold.gross) if gross else threshold.height
    threshold.was_gross = gross_sensors > 0
