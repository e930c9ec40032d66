"""Each feature's share of an anomaly, and its expected value, in closed form."""

from typing import Any

import numpy as np

from streamdepth.detector.kernels.scaling import Scaling, standard_value, standardise
from streamdepth.detector.kernels.window import OFF_SCALE
from streamdepth.jit.compiler import Array, kernel

# Duplicated sensors that fail together explain each other, so distance from the centre counts
# too, where it is beyond three standard deviations.
_ORDINARY_SQUARE = 9.0


@kernel(_nrt=False)
def _eliminate(precision: Array, point: Array, j: int) -> None:
    """Turn the precision into that of the other columns, with column j unknown."""
    for k in range(len(point)):
        if k != j:
            factor = precision[k, j] / precision[j, j]
            for m in range(len(point)):
                precision[k, m] -= factor * precision[j, m]
    point[j] = 0.0


@kernel(_nrt=False)
def _residual(precision: Array, point: Array, first: int, system: Array) -> tuple[float, float]:
    """The squared length and first entry of a feature's residual, given all other features."""
    span = len(system)
    for a in range(span):
        system[a, span] = 0.0
        for k in range(len(point)):
            system[a, span] += precision[first + a, k] * point[k]
        for b in range(span):
            system[a, b] = precision[first + a, first + b]
    square = 0.0
    for a in range(span - 1, -1, -1):  # The oldest lag goes first, which leaves the present value.
        square += system[a, span] ** 2 / system[a, a]
        for b in range(a):
            factor = system[b, a] / system[a, a]
            for c in range(span + 1):
                system[b, c] -= factor * system[a, c]
    return square, system[0, span] / system[0, 0]


@kernel(_nrt=False)
def _is_informative(reading: float, settled: float, column: Any) -> bool:
    """False for no number, and for a one-sided reading that another sensor's fault has moved."""
    if not abs(reading) < OFF_SCALE:
        return False
    one_sided = column.may_rise + column.may_fall == np.inf
    own = standard_value(reading, column)
    return not (one_sided and settled**2 > own**2 + _ORDINARY_SQUARE)


@kernel
def blame(rows: Array, scaling: Scaling, span: int) -> tuple[Array, Array, Array]:
    """Shares and expected values, per row and feature; NaN for a feature that was not judged.

    Last comes each row's whole blame, of which the shares are parts.
    """
    count, width = rows.shape
    columns, totals = scaling.columns, np.empty(count)
    shares, expected = np.empty((count, width // span)), np.empty((count, width // span))
    point, system = np.empty(width), np.empty((span, span + 1))
    known = np.empty(width, np.bool_)
    for row in range(count):
        standardise(rows[row], scaling, point)
        precision, copied = scaling.precision, False
        judged, total, unbounded = 0, 0.0, 0
        for first in range(0, width, span):
            shares[row, first // span] = expected[row, first // span] = np.nan
            known[first] = _is_informative(rows[row, first], point[first], columns[first])
            if not known[first] and columns[first].inverse:
                if not copied:
                    precision, copied = precision.copy(), True
                if abs(rows[row, first]) >= OFF_SCALE and abs(point[first]) > 1e15:
                    shares[row, first // span] = 1.0
                    unbounded += 1
                for j in range(first, first + span):
                    _eliminate(precision, point, j)
        for feature in range(width // span):
            first = feature * span
            if rows[row, first] != rows[row, first] or columns[first].inverse == 0:
                continue
            if known[first]:
                square, residual = _residual(precision, point, first, system)
                farthest = 0.0
                for j in range(first, first + span):
                    farthest = max(farthest, point[j] ** 2 - _ORDINARY_SQUARE)
                shares[row, feature] = 0.0 if unbounded else square + farthest
                ordinary = point[first] - residual
            else:
                ordinary = 0.0
                if shares[row, feature] != 1.0:
                    shares[row, feature] = 0.0
            expected[row, feature] = columns[first].centre + ordinary * columns[first].scale
            judged, total = judged + 1, total + shares[row, feature]
        for feature in range(width // span):
            share = shares[row, feature]
            shares[row, feature] = share / total if total > 0 else share + 1 / max(judged, 1)
        totals[row] = 1e300 * unbounded if unbounded else total
    return shares, expected, totals
