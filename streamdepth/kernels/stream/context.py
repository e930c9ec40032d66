"""Temporal context: detrending, smoothing and lags, each from earlier rows alone."""

import numpy as np

from streamdepth.kernels.jit import Array, kernel
from streamdepth.kernels.stream.window import OFF_SCALE

# The rows of a context's memory, which has one column per feature.
DETRENDED = 0  # 1 or 0
SEEN = 1  # usable readings so far
TREND = 2
SMOOTHED = 3
READING = 4  # the last usable one
ECHO = 5  # the weight, in SMOOTHED, of whatever came before READING began to repeat
LOWEST, HIGHEST = 6, 7  # the range of the readings since the averages were last confined
EARLIER = 8  # from this row on, earlier outputs, the latest first

TREND_ROWS = 20
# A switch would approach its new state for ever, by ever smaller steps that pass for its scale.
_SETTLED = 0.1
_CONFINE_EVERY = 3  # times the rows that an average spans


@kernel(_nrt=False, forceinline=True)
def _confine(memory: Array, j: int, reading: float, smoothing: float) -> None:
    """Now and then, bring the averages within the range of the latest readings.

    An overflow mark such as 3.4e38 would otherwise take thousands of rows to fade from them.
    """
    span = max(TREND_ROWS * memory[DETRENDED, j], 1 / smoothing, 5.0)
    every = int(_CONFINE_EVERY * min(span, 1e15))
    place = (int(memory[SEEN, j]) - 1) % every
    low = memory[LOWEST, j] = min(memory[LOWEST, j], reading) if place else reading
    high = memory[HIGHEST, j] = max(memory[HIGHEST, j], reading) if place else reading
    if place == every - 1:
        if memory[DETRENDED, j]:
            memory[TREND, j] = min(max(memory[TREND, j], low), high)
            low, high = low - high, high - low
        memory[SMOOTHED, j] = min(max(memory[SMOOTHED, j], low), high)


@kernel
def transform(rows: Array, memory: Array, smoothing: float, advance: bool) -> tuple[Array, Array]:
    """Each row with its lags, feature by feature, and the trend that was taken from each value.

    Without `advance`, every row is treated as the next one, and the memory is left as it is.
    """
    count, features = rows.shape
    span = len(memory) - EARLIER + 1
    out, trends = np.empty((count, features * span)), np.zeros((count, features))
    for row in range(count):
        for j in range(features):
            value, seen = rows[row, j], memory[SEEN, j] + 1
            usable = abs(value) < OFF_SCALE
            if memory[DETRENDED, j]:
                trends[row, j] = trend = memory[TREND, j] if seen > 1 or not usable else value
                value -= trend
                if advance and usable:
                    memory[TREND, j] = trend + value / min(seen, TREND_ROWS)
            weight = max(smoothing, 1 / seen)  # a plain mean at first, not an echo of row one
            echo = (1 - weight) * (memory[ECHO, j] if value == memory[READING, j] else 1.0)
            if advance and usable:
                memory[READING, j], memory[ECHO, j] = value, echo
            if usable and echo > _SETTLED * (1 - weight):
                value = memory[SMOOTHED, j] + weight * (value - memory[SMOOTHED, j])
            out[row, j * span] = value
            for lag in range(1, span):
                out[row, j * span + lag] = memory[EARLIER + lag - 1, j]
            if advance:
                if usable:
                    memory[SEEN, j], memory[SMOOTHED, j] = seen, value
                    _confine(memory, j, rows[row, j], smoothing)
                for lag in range(span - 1):
                    kept = lag > 0 or usable
                    memory[EARLIER + lag, j] = out[row, j * span + lag] if kept else np.nan
    return out, trends
