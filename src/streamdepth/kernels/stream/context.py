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
EARLIER = 6  # from this row on, earlier outputs, the latest first

TREND_ROWS = 20
# A switch would approach its new state for ever, by ever smaller steps that pass for its scale.
_SETTLED = 0.1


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
                for lag in range(span - 1):
                    kept = lag > 0 or usable
                    memory[EARLIER + lag, j] = out[row, j * span + lag] if kept else np.nan
    return out, trends
