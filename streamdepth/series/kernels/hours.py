"""How large a signal usually is in each hour of the day."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_most, known_or
from streamdepth.series.kernels.edges import ABOVE, BELOW, CENTRE
from streamdepth.series.kernels.views import (
    HOURS,
)
from streamdepth.series.tuning import (
    STRETCH_ROWS,
    STRETCHES,
)


@kernel(_nrt=False)
def fit_gains(
    gains: Any, signal: Array, weights: Array, table: Array, hours: Any, floor: float, prior: float
) -> None:
    """For each hour, the mean size of the signal over its size in that hour."""
    largest_size = 2 * max(table[BELOW, 0], table[ABOVE, 0])
    mean = mean_by_hour(
        gains, signal, weights, np.float64(table[CENTRE, 0]), largest_size, hours, prior
    )
    for hour in range(HOURS):
        gains[hour] = (mean + floor) / (gains[hour] + floor)


@kernel(_nrt=True)
def mean_by_hour(
    means: Any,
    signal: Array,
    weights: Array,
    centre: float,
    largest_size: float,
    hours: Any,
    prior: float,
) -> float:
    """The mean distance from the centre in each hour and those beside it. Returns that of all."""
    sizes, rows = np.zeros(HOURS), np.zeros(HOURS)
    for slot in range(STRETCHES):
        for row in range(slot % 2, STRETCH_ROWS, 2):
            size = abs(signal[row, slot] - centre)
            counts = 2 * weights[slot] * (size == size)
            sizes[hours[row, slot]] += counts * at_most(known_or(size, 0.0), largest_size)
            rows[hours[row, slot]] += counts
    size_total = row_total = 0.0
    for hour in range(HOURS):
        size_total, row_total = size_total + sizes[hour], row_total + rows[hour]
    mean = size_total / max(row_total, 1.0)
    for hour in range(HOURS):
        before, after = hour - 1, (hour + 1) % HOURS
        size = sizes[hour] + (sizes[before] + sizes[after]) / 2 + prior * mean
        means[hour] = size / (rows[hour] + (rows[before] + rows[after]) / 2 + prior)
    return mean
