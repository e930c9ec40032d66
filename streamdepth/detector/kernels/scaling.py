"""A robust centre and scale for each column, and rows standardised by them."""

import math
from typing import Any, NamedTuple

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
FARTHEST = 1e18  # scores exactly 1, and stays finite in float32 when weighted and summed
_CONSTANT_SHARE = 0.01  # of its magnitude, as the scale of a column that never varied
_CONSTANT_AT_ZERO = 0.001
_SCALE_MEMORY = 0.8  # kept at each refresh by a column that has stopped varying
_MOSTLY_TIED = 0.4
_USUAL_STEP = 3.0  # the most standard deviations that a tied column's usual step may count for
_FEWEST_VALUES = 16
_MOST_SWEEPS = 30


class Scaling(NamedTuple):
    columns: Array  # of COLUMN
    precision: Array  # the inverse scatter of the standardised columns
    tolerant: bool  # whether any column has a tolerance or a side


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
def _nearest(values: Array, centre: float, rank: int) -> float:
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
def _locate(values: Array) -> tuple[float, float, float]:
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
    lower = _nearest(values, median, tied + (others + 1) // 2)
    typical = (lower + _nearest(values, median, tied + others // 2 + 1)) / 2
    radius = _normal_radius(others / count / 2) if tied else MAD_PER_SIGMA
    return (
        median,
        typical / radius,
        (min(tied / count / _MOSTLY_TIED, 1) * radius / _USUAL_STEP) ** 2,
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
    centre, scale, tie_noise = _locate(values)
    if scale > 1e-300:
        column.learned_scale = scale
    else:
        # A rare event that has just left the window is not yet a novelty.
        column.learned_scale *= _SCALE_MEMORY
        scale = min(column.may_rise, column.may_fall)
        if scale == 0:
            scale = _CONSTANT_SHARE * abs(centre) if abs(centre) > 1e-290 else _CONSTANT_AT_ZERO
        scale = max(scale, column.learned_scale)
    column.centre, column.scale, column.inverse = centre, scale, 1 / scale
    # Ties and filled-in gaps would otherwise pass for exact relations between columns.
    column.noise = max(tie_noise, min(2 - 2 * len(values) / rows, 1.0) ** 3, column.least_noise)
    return tie_noise > 0.01 and column.learned_scale > 0


@kernel(_nrt=False, forceinline=True)
def standard_value(value: float, column: Any) -> float:
    standard = (value - column.centre) * column.inverse
    if abs(standard) < FARTHEST:
        return standard
    return 0.0 if standard != standard else math.copysign(FARTHEST, standard)


@kernel(_nrt=False, forceinline=True)
def standardise(readings: Array, scaling: Scaling, out: Array) -> None:
    """Standardise one row, as the most ordinary row that agrees with its readings.

    A missing value may be anything. A reading may also move within its tolerance, and any
    distance against its harmless side.
    """
    any_free, columns = scaling.tolerant, scaling.columns
    for j in range(len(out)):
        value = readings[np.uintp(j)]
        any_free |= value != value
        out[np.uintp(j)] = standard_value(value, columns[np.uintp(j)])
    if any_free:
        _settle(readings, scaling, out)


@kernel(_nrt=False)
def _settle(readings: Array, scaling: Scaling, point: Array) -> None:
    """Minimise the Mahalanobis distance over the allowed box, by coordinate descent."""
    columns, precision, tolerant = scaling
    for sweep in range(_MOST_SWEEPS):
        moved, free = 0.0, 0
        for j in range(len(point)):
            value = readings[j]
            low, high = -FARTHEST, FARTHEST
            if columns[j].inverse == 0:
                continue
            if value == value:
                if not tolerant or columns[j].may_rise + columns[j].may_fall == 0:
                    continue
                if columns[j].may_fall < np.inf:
                    low = standard_value(value - columns[j].may_fall, columns[j])
                if columns[j].may_rise < np.inf:
                    high = standard_value(value + columns[j].may_rise, columns[j])
            before, pull = point[j], 0.0
            point[j] = 0.0
            if sweep:  # The first sweep starts each column as near its centre as allowed.
                for k in range(len(point)):
                    pull += precision[j, k] * point[k]
            point[j] = min(max(-pull / precision[j, j], low), high)
            moved, free = max(moved, abs(point[j] - before)), free + 1
        if free == 0 or (sweep and (free == 1 or moved < 1e-6)):
            return


@kernel(_nrt=False)
def _standardise_into(points: Array, rows: Array, scaling: Scaling) -> None:
    for row in range(len(rows)):
        standardise(rows[row], scaling, points[row])


@kernel
def centres_and_inverses(columns: Array) -> tuple[Array, Array]:
    """Copies of these two fields, over which a loop can use vector instructions."""
    centres, inverses = np.empty(len(columns)), np.empty(len(columns))
    for j in range(len(columns)):
        centres[j], inverses[j] = columns[j].centre, columns[j].inverse
    return centres, inverses


@kernel
def standardise_rows(scaling: Scaling, rows: Array) -> Array:
    count, width = rows.shape
    points, (centres, inverses) = np.empty((count, width)), centres_and_inverses(scaling.columns)
    # Most samples have no gap and no wild value, and this loop without branches is all they need.
    odd = 0
    for row in range(count):
        for j in range(width):
            points[row, j] = standard = (rows[row, j] - centres[j]) * inverses[j]
            odd += not abs(standard) < FARTHEST
    if odd or scaling.tolerant:
        _standardise_into(points, rows, scaling)
    return points
