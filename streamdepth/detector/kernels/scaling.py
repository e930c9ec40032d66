"""Rows standardised by their columns' centres and scales, with gaps and tolerances resolved."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamdepth.jit.compiler import Array, kernel

FARTHEST = 1e18  # scores exactly 1, and stays finite in float32 when weighted and summed
_MOST_SWEEPS = 30  # of coordinate descent


class Scaling(NamedTuple):
    columns: Array  # of COLUMN
    precision: Array  # the inverse scatter of the standardised columns
    tolerant: bool  # whether any column has a tolerance or a side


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
        _move_to_most_ordinary(readings, scaling, out)


@kernel(_nrt=False)
def _move_to_most_ordinary(readings: Array, scaling: Scaling, point: Array) -> None:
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
