"""The frame: a robust centre and scale for each column, and rows expressed in it.

A frame is a float64 array with one column per feature and the rows named below.
"""

import math

import numpy as np

from streamdepth.kernels.jit import Array, kernel
from streamdepth.kernels.stream.lanes import LANES, new_table
from streamdepth.kernels.stream.sorting import sort_lanes, sortable_rows
from streamdepth.kernels.stream.window import draw_sample

CENTRE = 0  # the median
SCALE = 1  # the standard deviation, were the column normal
INVERSE = 2  # 1 / SCALE, or 0 while the column has too few values to be judged
NOISE = 3  # variance granted to the column on its own, in units of SCALE squared
LEARNED_SCALE = 4  # SCALE when the column last varied, or 0
MAY_RISE, MAY_FALL = 5, 6  # how far a reading may be moved to make its row look ordinary
LEEWAY = 7  # the least NOISE, for a column that is known to outgrow its window
PRECISION = 8  # from this row on, the inverse scatter of the standardised columns

MAD_PER_SIGMA = 0.6744897501960817
FARTHEST = 1e18  # scores exactly 1, and stays finite in float32 when weighted and summed
_CONSTANT_SHARE = 0.01  # of its magnitude, as the scale of a column that never varied
_CONSTANT_AT_ZERO = 0.001
_SCALE_MEMORY = 0.8  # kept at each refresh by a column that has stopped varying
_MOSTLY_TIED = 0.4
_USUAL_STEP = 3.0  # the most standard deviations that a tied column's usual step may count for
_FEWEST_VALUES = 16
_MOST_SWEEPS = 30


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
    tied = 0
    for value in values:
        tied += abs(value - median) <= 1e-15 * abs(median)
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
def fit_frame(sample: Array, frame: Array) -> bool:
    """Estimate every column's centre, scale and noise; return whether any is much tied."""
    discrete = False
    count, width = sample.shape
    table = new_table(sortable_rows(count), np.float64)
    present = np.empty(LANES, np.int64)
    for first in range(0, width, LANES):
        lanes = min(LANES, width - first)
        present[:] = 0
        table[:count] = 0.0
        for row in range(count):
            for lane in range(lanes):
                value = sample[row, first + lane]
                present[lane] += value == value
                table[row, lane] = value if value == value else np.inf
        sort_lanes(table, count)
        for lane in range(lanes):
            discrete |= _fit_column(table[: present[lane], lane], count, frame[:, first + lane])
    return discrete


@kernel(_nrt=False)
def _fit_column(values: Array, rows: int, column: Array) -> bool:
    if len(values) < min(_FEWEST_VALUES, (rows + 1) // 2):
        column[INVERSE], column[NOISE] = 0.0, 1.0
        return False
    centre, scale, tie_noise = _locate(values)
    if scale > 1e-300:
        column[LEARNED_SCALE] = scale
    else:
        # A rare event that has just left the window is not yet a novelty.
        column[LEARNED_SCALE] *= _SCALE_MEMORY
        scale = min(column[MAY_RISE], column[MAY_FALL])
        if scale == 0:
            scale = _CONSTANT_SHARE * abs(centre) if abs(centre) > 1e-290 else _CONSTANT_AT_ZERO
        scale = max(scale, column[LEARNED_SCALE])
    column[CENTRE], column[SCALE], column[INVERSE] = centre, scale, 1 / scale
    # Ties and filled-in gaps would otherwise pass for exact relations between columns.
    column[NOISE] = max(tie_noise, min(2 - 2 * len(values) / rows, 1.0) ** 3, column[LEEWAY])
    return tie_noise > 0.01 and column[LEARNED_SCALE] > 0


@kernel(_nrt=False, forceinline=True)
def standard_value(value: float, frame: Array, column: int) -> float:
    if frame[INVERSE, column] == 0 or value != value:
        return 0.0
    return min(max((value - frame[CENTRE, column]) * frame[INVERSE, column], -FARTHEST), FARTHEST)


@kernel(_nrt=False, forceinline=True)
def standardise(rows: Array, row: int, frame: Array, forgiving: bool, out: Array) -> None:
    """Express one row in the frame, as the most ordinary row that agrees with its readings.

    A missing value may be anything. With `forgiving`, a reading may also move within its
    tolerance, and any distance against its harmless side.
    """
    any_free = forgiving
    for column in range(len(out)):
        value = rows[row, column]
        any_free |= value != value
        out[column] = standard_value(value, frame, column)
    if any_free:
        _settle(rows[row], frame, forgiving, out)


@kernel(_nrt=False)
def _settle(readings: Array, frame: Array, forgiving: bool, point: Array) -> None:
    """Minimise the Mahalanobis distance over the allowed box, by coordinate descent."""
    for sweep in range(_MOST_SWEEPS):
        moved, free = 0.0, 0
        for j in range(len(point)):
            value = readings[j]
            low, high = -FARTHEST, FARTHEST
            if frame[INVERSE, j] == 0:
                continue
            if value == value:
                if not forgiving or frame[MAY_RISE, j] + frame[MAY_FALL, j] == 0:
                    continue
                if frame[MAY_FALL, j] < np.inf:
                    low = standard_value(value - frame[MAY_FALL, j], frame, j)
                if frame[MAY_RISE, j] < np.inf:
                    high = standard_value(value + frame[MAY_RISE, j], frame, j)
            before, pull = point[j], 0.0
            point[j] = 0.0
            if sweep:  # The first sweep starts each column as near its centre as allowed.
                for k in range(len(point)):
                    pull += frame[PRECISION + j, k] * point[k]
            point[j] = min(max(-pull / frame[PRECISION + j, j], low), high)
            moved, free = max(moved, abs(point[j] - before)), free + 1
        if free == 0 or (sweep and (free == 1 or moved < 1e-6)):
            return


@kernel
def standardise_rows(rows: Array, frame: Array, forgiving: bool) -> Array:
    points = np.empty(rows.shape)
    for row in range(len(rows)):
        standardise(rows, row, frame, forgiving, points[row])
    return points


@kernel
def draw_points(rows: Array, size: int, seed: int, draw: int, frame: Array) -> Array:
    """A standardised sample of the window."""
    return standardise_rows(draw_sample(rows, size, seed, draw), frame, False)
