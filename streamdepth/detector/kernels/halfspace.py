"""Halfspace depth on fixed directions, from the sorted projections of a sample."""

import numpy as np

from streamdepth.detector.kernels.directions import (
    ABOVE,
    EXTRA_ROWS,
    OFFSET,
    project,
    project_all,
    set_directions,
)
from streamdepth.detector.kernels.geometry import Geometry, to_float32
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, square_root
from streamdepth.jit.lanes import (
    largest,
    load,
    multiply_add,
    new_table,
    spread,
    store,
)
from streamdepth.jit.sorting import sort_lanes, sortable_rows, sorted_median

_ROUNDING = 1e-5  # of a direction's length: a row that ties with the query stays on its side


@kernel
def refresh_groups(
    points: Array,
    table: Array,
    first: int,
    stop: int,
    normals: Array,
    geometry: Geometry,
    projections: Array,
) -> None:
    """Set some groups anew, and keep the points' centred projections on them, in order."""
    count, width = points.shape
    narrow = to_float32(points)
    ordered = new_table(sortable_rows(count), np.float32)
    for group in range(first, stop):
        top = group * (width + EXTRA_ROWS)
        set_directions(table, group, normals, geometry)
        project_all(narrow, table, group, ordered)
        sort_lanes(ordered, count)
        median = sorted_median(ordered, 0, count)
        store(table, top + width + OFFSET, spread(0.0) - median)
        for row in range(count):
            store(projections[group], row, load(ordered, row) - median)
        squares = spread(0.0)
        for j in range(width):
            squares = multiply_add(load(table, top + j), load(table, top + j), squares)
        store(table, top + width + ABOVE, square_root(squares) * spread(_ROUNDING))


@kernel
def depths(points: Array, table: Array, projections: Array, counts: Array) -> Array:
    """The smallest share of a group's `counts` rows on either closed side of each point."""
    width = points.shape[1]
    narrow = to_float32(points)
    out = np.empty(len(points))
    for row in range(len(points)):
        point, depth = narrow[row], 1.0
        for group in range(len(counts)):
            top, count, ordered = group * (width + EXTRA_ROWS), counts[group], projections[group]
            position = project(point, table, top, load(table, top + width + OFFSET))
            slack = load(table, top + width + ABOVE)
            # Bisect for the fewest rows on one side in any lane. Most groups cannot beat the depth
            # so far, which the first probe shows.
            low, high = 0, min(count, int(np.ceil(depth * count)))
            rank = high - 1
            while low < high:
                outside = at_least(
                    load(ordered, rank) - position, position - load(ordered, count - 1 - rank)
                )
                if largest(outside - slack) > 0:
                    high = rank
                else:
                    low = rank + 1
                rank = (low + high) // 2
            depth = min(depth, low / count)
        out[row] = depth
    return out
