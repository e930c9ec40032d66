"""A robust centre and scale for each column."""

import math
from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import LANES, new_table
from streamdepth.jit.sorting import sort_lanes, sortable_rows

COLUMN = np.dtype(
    [
        ("centre", "f8"),  # the median
        ("scale", "f8"),  # the standard deviation, were the column normal
        ("inverse", "f8"),  # 1 / scale, or 0 while the column has too few values to be judged
        ("noise", "f8"),  # variance granted to the column on its own, in units of scale squared
        ("learned_scale", "f8"),  # the scale when the column last varied, or 0
        ("may_rise", "f8"),  # how far a reading may be moved to make its row look ordinary
        ("may_fall", "f8"),
        ("least_noise", "f8"),  # for a column that is known to outgrow its window
    ]
)

MAD_PER_SIGMA = 0.6744897501960817
_CONSTANT_SHARE = 0.01  # of its magnitude, as the scale of a column that never varied
_CONSTANT_AT_ZERO = 0.001  # the same for a column that was always 0
_SCALE_MEMORY = 0.8  # kept at each refresh by a column that has stopped varying
_MOSTLY_TIED = 0.4  # the share of values at the median from which a column gets all its noise
_MOST_SIGMAS_PER_STEP = 3.0  # that a tied column's usual step may count for
_FEWEST_VALUES = 16  # in the sample, for a column to be judged


@kernel(_nrt=False)
def _normal_radius(share: float) -> float:
    """The r for which a standard normal lies outside [-r, r] with probability `share`."""
    radius = MAD_PER_SIGMA
    for _ in range(8):  # Newton's method on the logarithm of the tail
        tail = math.erfc(radius / math.sqrt(2))
        slope = math.sqrt(2 / math.pi) * math.exp(-radius * radius / 2) / tail
        radius += math.log(tail / share) / slope
    return radius


@kernel(_nrt=False)
def _kth_distance(values: Array, centre: float, rank: int) -> float:
    """The `rank`-th smallest distance of sorted values from `centre`."""
    low, high = 0, len(values) - rank
    while low < high:
        middle = (low + high) // 2
        if centre - values[middle] > values[middle + rank] - centre:
            low = middle + 1
        else:
            high = middle
    return max(centre - values[low], values[low + rank - 1] - centre)


@kernel(_nrt=False)
def _centre_and_scale(values: Array) -> tuple[float, float, float]:
    """The median of sorted values, their scale (0 if constant), and the noise that ties call for.

    The MAD of a mostly tied column is zero. So the scale is the median of the deviations that are
    not zero, divided by where that quantile lies in a normal: without ties, the usual scaled MAD.
    """
    count = len(values)
    median = (values[(count - 1) // 2] + values[count // 2]) / 2
    low = high = count // 2  # the ends of the run of values that equal the median
    while low > 0 and median - values[low - 1] <= 1e-15 * abs(median):
        low -= 1
    while high < count and values[high] - median <= 1e-15 * abs(median):
        high += 1
    tied = high - low
    if tied == count:
        return median, 0.0, 1.0
    if tied == 1:
        tied = 0
    others = count - tied
    lower = _kth_distance(values, median, tied + (others + 1) // 2)
    typical = (lower + _kth_distance(values, median, tied + others // 2 + 1)) / 2
    radius = _normal_radius(others / count / 2) if tied else MAD_PER_SIGMA
    return (
        median,
        typical / radius,
        (min(tied / count / _MOSTLY_TIED, 1) * radius / _MOST_SIGMAS_PER_STEP) ** 2,
    )


@kernel
def fit_columns(sample: Array, columns: Array) -> bool:
    """Estimate every column's centre, scale and noise; return whether any is much tied."""
    discrete = False
    count, width = sample.shape
    table = new_table(sortable_rows(count), np.float64)
    for first in range(0, width, LANES):
        for lane in range(LANES):
            column = np.uintp(min(first + lane, width - 1))  # Spare lanes repeat the last column.
            for row in range(count):
                value = sample[row, column]
                table[row, lane] = value if value == value else np.inf
        sort_lanes(table, count)
        for lane in range(min(LANES, width - first)):
            present = count
            while present and table[present - 1, lane] == np.inf:
                present -= 1
            discrete |= _fit_column(table[:present, lane], count, columns[first + lane])
    return discrete


@kernel(_nrt=False)
def _fit_column(values: Array, rows: int, column: Any) -> bool:
    if len(values) < min(_FEWEST_VALUES, (rows + 1) // 2):
        column.inverse, column.noise = 0.0, 1.0
        return False
    centre, scale, tie_noise = _centre_and_scale(values)
    if scale > 1e-300:
        column.learned_scale = scale
    else:
        # The scale fades, so that a rare value is not extreme as soon as it has left the window.
        column.learned_scale *= _SCALE_MEMORY
        scale = min(column.may_rise, column.may_fall)
        if scale == 0:
            scale = _CONSTANT_SHARE * abs(centre) if abs(centre) > 1e-290 else _CONSTANT_AT_ZERO
        scale = max(scale, column.learned_scale)
    column.centre, column.scale, column.inverse = centre, scale, 1 / scale
    # Ties and filled-in gaps would otherwise pass for exact relations between columns.
    column.noise = max(tie_noise, min(2 - 2 * len(values) / rows, 1.0) ** 3, column.least_noise)
    return tie_noise > 0.01 and column.learned_scale > 0
