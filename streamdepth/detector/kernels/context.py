"""Temporal context: detrending, smoothing and lags, each from earlier rows alone."""

from typing import Any, NamedTuple

import numpy as np

from streamdepth.detector.kernels.steps import TREND_ROWS, baseline, follow
from streamdepth.detector.kernels.window import OFF_SCALE
from streamdepth.jit.compiler import Array, kernel

AVERAGES = np.dtype(
    [
        ("detrended", "f8"),  # 1 or 0
        ("seen", "f8"),  # usable readings
        ("trend", "f8"),
        ("smoothed", "f8"),
        ("reading", "f8"),  # the last usable one, less its trend
        ("echo", "f8"),  # the weight, in `smoothed`, of what came before `reading` began to repeat
        ("lowest", "f8"),  # the range of the readings since the averages were last clamped
        ("highest", "f8"),
        ("running_total", "i8"),  # whether the trend is simply the last reading
        ("absences", "i8"),  # rows since that one
        ("restart", "i8"),  # whether the trend begins anew at the next reading
    ]
)

# Smoothing a reading that stays the same, such as a switch's, gives ever smaller steps, and those
# would be taken for its scale. So the average jumps to it once older readings weigh less than this.
_LEAST_OLD_WEIGHT = 0.1
_CLAMP_EVERY = 3  # times the rows that an average spans


class Memory(NamedTuple):
    averages: Array  # of AVERAGES, for each feature
    steps: Array  # of STEP
    earlier: Array  # outputs, as (lag, feature), the latest first
    smoothing: float
    healthy_rows: int  # the first ones, in which no step is a fault


@kernel(_nrt=False, forceinline=True)
def _clamp_averages(averages: Any, reading: float, smoothing: float) -> None:
    """Now and then, bring the averages within the range of the latest readings.

    An overflow mark such as 3.4e38 would otherwise take thousands of rows to fade from them.
    """
    span = max(TREND_ROWS * averages.detrended, 1 / smoothing, 5.0)
    every = int(_CLAMP_EVERY * min(span, 1e15))
    place = (int(averages.seen) - 1) % every
    low = averages.lowest = min(averages.lowest, reading) if place else reading
    high = averages.highest = max(averages.highest, reading) if place else reading
    if place == every - 1:
        if averages.detrended:
            averages.trend = min(max(averages.trend, low), high)
            low, high = low - high, high - low
        averages.smoothed = min(max(averages.smoothed, low), high)


@kernel(_nrt=False, forceinline=True)
def _trend(averages: Any, step: Any, reading: float, advance: bool, hold_rows: int) -> float:
    """What to take from a detrended feature's reading."""
    if not abs(reading) < OFF_SCALE:
        averages.absences += advance
        return averages.trend - step.offset
    first = averages.seen == 0 or averages.restart != 0
    trend = reading if first else averages.trend
    if averages.running_total:
        taken, trend = reading - (reading - trend) / (averages.absences + 1), reading
    else:
        taken = baseline(step, reading, trend)
        if advance:
            trend = follow(step, reading, trend, first, hold_rows)
            trend += (reading - trend) / min(averages.seen + 1, TREND_ROWS)
    if advance:
        averages.trend, averages.absences, averages.restart = trend, 0, 0
    return taken


@kernel
def transform(rows: Array, memory: Memory, advance: bool, hold_rows: int) -> tuple[Array, Array]:
    """Each row with its lags, feature by feature, and the trend that was taken from each value.

    Without `advance`, every row is treated as the next one, and the memory is left as it is.
    A step is kept out of its trend for `hold_rows`.
    """
    count, features = rows.shape
    span = len(memory.earlier) + 1
    out, trends = np.empty((count, features * span)), np.empty((count, features))
    for row in range(count):
        for j in range(features):
            averages, value, trend = memory.averages[j], rows[row, j], 0.0
            usable, seen = abs(value) < OFF_SCALE, averages.seen + 1
            if averages.detrended:
                holding = hold_rows if seen > memory.healthy_rows else 0
                trend = _trend(averages, memory.steps[j], value, advance, holding)
            value, trends[row, j] = value - trend, trend
            weight = max(memory.smoothing, 1 / seen)  # a plain mean at first, so that row 1 fades
            echo = (1 - weight) * (averages.echo if value == averages.reading else 1.0)
            if advance and usable:
                averages.reading, averages.echo = value, echo
            if usable and echo > _LEAST_OLD_WEIGHT * (1 - weight):
                value = averages.smoothed + weight * (value - averages.smoothed)
            out[row, j * span] = value
            for lag in range(1, span):
                out[row, j * span + lag] = memory.earlier[lag - 1, j]
            if advance:
                if usable:
                    averages.seen, averages.smoothed = seen, value
                    _clamp_averages(averages, rows[row, j], memory.smoothing)
                for lag in range(span - 1):
                    kept = lag > 0 or usable
                    memory.earlier[lag, j] = out[row, j * span + lag] if kept else np.nan
    return out, trends
