"""Projection outlyingness on fixed directions: the refresh and the score."""

from typing import Any, NamedTuple

import numpy as np

from streamdepth.detector.kernels.directions import (
    ABOVE,
    BELOW,
    BLOCK,
    EXTRA_ROWS,
    OFFSET,
    Sources,
    project,
    project_sorted,
    set_directions,
    to_float32,
)
from streamdepth.detector.kernels.scaling import MAD_PER_SIGMA, Scaling, standardise
from streamdepth.detector.kernels.window import unpack
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import (
    LANES,
    larger,
    largest,
    load,
    multiply_add,
    new_table,
    root,
    spread,
    store,
    total,
)
from streamdepth.jit.sorting import (
    radius_holding,
    sortable_rows,
    sorted_mad,
    sorted_median,
)

# One column's tail is often far heavier than its MAD suggests, and would drown the other
# directions. So a column's own direction is scaled by its 95% radius, and counts for a little less.
_WIDE_SHARE = 0.95
_MAD_PER_WIDE_RADIUS = MAD_PER_SIGMA / 1.959964
_COLUMN_DISCOUNT = 0.85
_COLUMN_NOISE = 16.0
_RADIAL_DISCOUNT = 0.9
_TYPICAL_RADIAL = 3.5  # standard deviations


class Projections(NamedTuple):
    scaling: Scaling
    table: Array
    radial: Array
    point: Array  # scratch for a standardised row, and for the same in float32
    narrow: Array


@kernel
def refresh_groups(
    points: Array,
    table: Array,
    first: int,
    stop: int,
    sources: Sources,
    columns: Array,
    shrinkage: float,
    asymmetric: bool,
) -> None:
    """Set some groups anew, and measure the median and scale of the points along them."""
    count, width = points.shape
    narrow = to_float32(points)
    ordered = new_table(sortable_rows(count), np.float32)
    for group in range(first, stop):
        top = group * (width + EXTRA_ROWS)
        set_directions(table, group, sources)
        median = project_sorted(narrow, table, group, ordered)
        if asymmetric and count > 1:
            above = sorted_median(ordered, count - count // 2, count // 2) - median
            below = median - sorted_median(ordered, 0, count // 2)
        else:
            above = below = sorted_mad(ordered, count, median)
        weight, noise = 1.0, 1.0
        if group >= len(sources.normals):
            wide = radius_holding(ordered, count, median, max(1, int(_WIDE_SHARE * count)))
            wide = wide * spread(_MAD_PER_WIDE_RADIUS)
            above, below = larger(above, wide), larger(below, wide)
            weight, noise = _COLUMN_DISCOUNT, _COLUMN_NOISE
        floor = spread(1e-30)
        for j in range(width):
            variance = (noise * columns[j].noise + shrinkage) * MAD_PER_SIGMA**2
            weights = load(table, top + j)
            floor = multiply_add(weights * weights, spread(variance), floor)
        store(table, top + width + ABOVE, spread(weight) / larger(above, root(floor)))
        store(table, top + width + BELOW, spread(-weight) / larger(below, root(floor)))


@kernel(_nrt=False)
def refresh_radial(radial: Array, whitening: Array, columns: Array, shrinkage: float) -> None:
    """Fill the table whose projections of a row have the length of its radial outlyingness.

    That stands in for the one direction which no fixed set holds, the row's own whitened one,
    with the scale that the robust scatter predicts. It is discounted to about the size of the
    largest random projection, so that it does not drown a fault in a single column.
    """
    width = len(whitening)
    mean_square = 0.0  # the trace of the whitened scatter
    for k in range(width):
        for j in range(k + 1):
            mean_square -= whitening[k, j] ** 2 * (columns[j].noise + shrinkage)
        mean_square += 1
    weight = min(_RADIAL_DISCOUNT, _TYPICAL_RADIAL / np.sqrt(max(mean_square, 1))) / MAD_PER_SIGMA
    for k in range(width):
        for j in range(k + 1):
            radial[k // LANES * (width + EXTRA_ROWS) + j, k % LANES] = weight * whitening[k, j]


@kernel(_nrt=False, forceinline=True)
def _scaled(deviation: Any, table: Array, extra: int) -> Any:
    return larger(deviation * load(table, extra + ABOVE), deviation * load(table, extra + BELOW))


@kernel(_nrt=False, forceinline=True)
def _outlyingness(point: Array, table: Array, radial: Array) -> float:
    width = len(point)
    stride = width + EXTRA_ROWS
    worst = spread(0.0)
    for top in range(0, len(table), BLOCK * stride):
        extra = top + width
        a, b = load(table, extra + OFFSET), load(table, extra + stride + OFFSET)
        c, d = load(table, extra + 2 * stride + OFFSET), load(table, extra + 3 * stride + OFFSET)
        for j in range(width):
            value = spread(point[np.uintp(j)])
            a = multiply_add(load(table, top + j), value, a)
            b = multiply_add(load(table, top + stride + j), value, b)
            c = multiply_add(load(table, top + 2 * stride + j), value, c)
            d = multiply_add(load(table, top + 3 * stride + j), value, d)
        ab = larger(_scaled(a, table, extra), _scaled(b, table, extra + stride))
        cd = larger(_scaled(c, table, extra + 2 * stride), _scaled(d, table, extra + 3 * stride))
        worst = larger(worst, larger(ab, cd))
    squares = spread(0.0)
    for top in range(0, len(radial), stride):
        whitened = project(point, radial, top, load(radial, top + width + OFFSET))
        squares = multiply_add(whitened, whitened, squares)
    return max(largest(worst), np.sqrt(min(total(squares), np.float32(1e36))))


@kernel(_nrt=False, forceinline=True)
def _score(readings: Array, scorer: Projections) -> float:
    standardise(readings, scorer.scaling, scorer.point)
    for j in range(len(readings)):
        scorer.narrow[j] = scorer.point[j]
    return _outlyingness(scorer.narrow, scorer.table, scorer.radial)


@kernel(_nrt=False)
def _score_into(out: Array, rows: Array, scorer: Projections) -> None:
    for row in range(len(rows)):
        out[row] = _score(rows[row], scorer)


@kernel
def score_rows(scaling: Scaling, table: Array, radial: Array, rows: Array) -> Array:
    count, width = rows.shape
    out, point, narrow = np.empty(count), np.empty(width), np.empty(width, np.float32)
    _score_into(out, rows, Projections(scaling, table, radial, point, narrow))
    return out


@kernel(_nrt=False, nogil=False)  # The GIL guards the scratch rows.
def score_packed(scorer: Projections, row: Array, packed: bytes) -> float:
    """`score_rows` for one row of packed doubles. `row` is scratch."""
    unpack(packed, row)
    return _score(row, scorer)
