"""Brings a projection scorer up to date with its window, one stage at a time.

Stage 0 estimates the geometry. Each later stage sets a block of directions anew, and finds the
median and the MAD of a sample along each.
"""

from typing import Any

import numpy as np

from streamdepth.detector.kernels.columns import MAD_PER_SIGMA
from streamdepth.detector.kernels.counting import FEWEST_COUNTED, correct_by_counting
from streamdepth.detector.kernels.directions import (
    ABOVE,
    BELOW,
    BLOCK,
    EXTRA_ROWS,
    OFFSET,
    project_all,
    rescale,
    set_directions,
)
from streamdepth.detector.kernels.geometry import (
    LOOSE_SHRINKAGE,
    fit_geometry,
    sample_narrow,
    to_float32,
)
from streamdepth.detector.kernels.resting import begin_cycle
from streamdepth.detector.kernels.scaling import centres_and_inverses
from streamdepth.jit.binding import Pinned, unpin
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, square_root
from streamdepth.jit.lanes import LANES, load, multiply_add, new_table, spread, store
from streamdepth.jit.sorting import (
    radius_holding,
    sort_lanes,
    sortable_rows,
    sorted_mad,
    sorted_median,
)

FIRST_FIT = -1  # in place of a stage: all of them at once, with no earlier estimates

# One column's tail is often far heavier than its MAD suggests, and would drown the other
# directions. So a column's own direction is scaled by its 95% radius, and counts for a little less.
_WIDE_SHARE = 0.95
_MAD_PER_WIDE_RADIUS = MAD_PER_SIGMA / 1.959964
_COLUMN_DISCOUNT = 0.85
_COLUMN_NOISE = 16.0
_RADIAL_DISCOUNT = 0.9
_TYPICAL_RADIAL = 3.5  # standard deviations


@kernel(_nrt=False)
def _measure_by_sorting(
    projections: Array, count: int, asymmetric: bool, of_columns: bool
) -> tuple[Any, Any, Any]:
    """The median, and the scales above and below it."""
    sort_lanes(projections, count)
    median = sorted_median(projections, 0, count)
    if asymmetric and count > 1:
        above = sorted_median(projections, count - count // 2, count // 2) - median
        below = median - sorted_median(projections, 0, count // 2)
    else:
        above = below = sorted_mad(projections, count, median)
    if of_columns:
        wide = radius_holding(projections, count, median, max(1, int(_WIDE_SHARE * count)))
        wide = wide * spread(_MAD_PER_WIDE_RADIUS)
        above, below = at_least(above, wide), at_least(below, wide)
    return median, above, below


@kernel(_nrt=False)
def _refresh_group(
    pinned: Pinned, group: int, points: Array, projections: Array, has_estimates: bool
) -> None:
    """Set a group's directions anew, and measure the points along them."""
    model = unpin(pinned)
    table, geometry, (count, width) = model.table, model.geometry, points.shape
    top = group * (width + EXTRA_ROWS)
    extra, of_columns = top + width, group * width >= len(model.normals)
    set_directions(table, group, model.normals, geometry)
    project_all(points, table, group, projections)

    median = spread(0.0) - load(table, extra + OFFSET)
    above = below = spread(1.0) / load(table, extra + ABOVE)
    found = False
    is_full_sample = count == geometry.sample_size >= FEWEST_COUNTED
    if model.incremental[0] and has_estimates and is_full_sample and not of_columns:
        found, median, above = correct_by_counting(projections, count, median, above)
        below = above
    if not found:
        median, above, below = _measure_by_sorting(projections, count, model.asymmetric, of_columns)

    # No scale may fall below what the noise granted to the columns would give.
    weight, noise = (_COLUMN_DISCOUNT, _COLUMN_NOISE) if of_columns else (1.0, 1.0)
    floor, shrinkage = spread(1e-30), geometry.shrinkage[0]
    for j in range(width):
        variance = (noise * geometry.scaling.columns[j].noise + shrinkage) * MAD_PER_SIGMA**2
        weights = load(table, top + j)
        floor = multiply_add(weights * weights, spread(variance), floor)
    store(table, extra + OFFSET, spread(0.0) - median)
    store(table, extra + ABOVE, spread(weight) / at_least(above, square_root(floor)))
    store(table, extra + BELOW, spread(-weight) / at_least(below, square_root(floor)))


@kernel(_nrt=False)
def _refresh_radial(radial: Array, whitening: Array, columns: Array, shrinkage: float) -> None:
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


@kernel(_nrt=True)  # It allocates, and would otherwise inherit the setting of its caller.
def refresh(pinned: Pinned, stage: int, rows: Array, draw: int) -> None:
    """Do one stage from the window's rows. `draw` picks the sub-sample."""
    model = unpin(pinned)
    if stage == 0 and model.incremental[0]:
        begin_cycle(pinned, rows, draw)
    if model.rest[0].resting:
        return
    geometry, columns = model.geometry, model.geometry.scaling.columns
    first, stop, has_estimates = 0, model.groups, stage != FIRST_FIT
    if stage > 0:
        first, stop = (stage - 1) * BLOCK, min(stage * BLOCK, stop)
        points = sample_narrow(geometry, rows, draw)
    else:
        centres, inverses = centres_and_inverses(columns)
        points = to_float32(fit_geometry(geometry, rows, draw))
        if len(model.radial):
            shrinkage = max(LOOSE_SHRINKAGE, geometry.shrinkage[0])
            _refresh_radial(model.radial, geometry.loose, columns, shrinkage)
        has_estimates = has_estimates and rescale(model.table, centres, inverses, columns)
        if has_estimates and not geometry.scaling.tolerant:
            return
    projections = new_table(sortable_rows(len(points)), np.float32)
    for group in range(first, stop):
        _refresh_group(pinned, group, points, projections, has_estimates)
