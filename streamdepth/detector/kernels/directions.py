"""Directions, sixteen to a group, and the projections of rows on them.

A direction table gives each group `width + EXTRA_ROWS` rows: one of weights for each standardised
column, then the rows named below. The number of groups is a multiple of BLOCK; a direction that
only fills up a group or block has zero weights.
"""

from typing import Any

import numpy as np

from streamdepth.detector.kernels.geometry import Geometry
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import LANES, load, multiply_add, spread, store

OFFSET = 0  # minus the median of the projections
ABOVE, BELOW = 1, 2  # 1 / scale above the median, and -1 / scale below it
EXTRA_ROWS = 3
BLOCK = 4  # groups scored together, to hide the latency of a multiply-add
# Four lanes of each group follow the tight whitening, and the rest the loose one.
_LANE_MASKS = np.array([np.arange(LANES) < 4, np.arange(LANES) >= 4], np.float32)


@kernel(_nrt=False)
def set_directions(table: Array, group: int, normals: Array, geometry: Geometry) -> None:
    """Set a group's weights: whitened random directions first, then one for each column.

    A column's direction is its residual given the other columns, in which a fault of that sensor
    alone is largest. Random directions miss such a fault when there are many columns. `normals`
    holds the random numbers, a table row for each group and column.
    """
    precision = geometry.scaling.precision
    width = len(precision)
    top = group * (width + EXTRA_ROWS)
    if group * width < len(normals):
        for j in range(width):
            tight = loose = spread(0.0)
            for k in range(j, width):
                normal = load(normals, group * width + k)
                tight = multiply_add(spread(geometry.tight[k, j]), normal, tight)
                loose = multiply_add(spread(geometry.loose[k, j]), normal, loose)
            store(table, top + j, load(_LANE_MASKS, 0) * tight + load(_LANE_MASKS, 1) * loose)
    else:
        first = (group - len(normals) // width) * LANES
        for j in range(width):
            for lane in range(min(LANES, width - first)):
                table[top + j, lane] = precision[j, first + lane]


@kernel(_nrt=False)
def project_all(points: Array, table: Array, group: int, out: Array) -> None:
    """Write each point's projections on a group into a row of `out`."""
    count, width = points.shape
    top = group * (width + EXTRA_ROWS)
    for row in range(0, count - 3, 4):
        a = b = c = d = spread(0.0)
        first, second, third, fourth = (
            points[row],
            points[row + 1],
            points[row + 2],
            points[row + 3],
        )
        for j in range(width):
            weights = load(table, top + j)
            a = multiply_add(weights, spread(first[np.uintp(j)]), a)
            b = multiply_add(weights, spread(second[np.uintp(j)]), b)
            c = multiply_add(weights, spread(third[np.uintp(j)]), c)
            d = multiply_add(weights, spread(fourth[np.uintp(j)]), d)
        store(out, row, a)
        store(out, row + 1, b)
        store(out, row + 2, c)
        store(out, row + 3, d)
    for row in range(count - count % 4, count):
        store(out, row, project(points[row], table, top, spread(0.0)))


@kernel(_nrt=False, forceinline=True)
def project(point: Array, table: Array, top: int, start: Any) -> Any:
    for j in range(len(point)):
        start = multiply_add(load(table, top + j), spread(point[j]), start)
    return start


@kernel(_nrt=False)
def rescale(table: Array, centres: Array, inverses: Array, columns: Array) -> bool:
    """Express the directions in newly scaled columns, or return False if they changed too much.

    `centres` and `inverses` are those that the columns had before.
    """
    width = len(columns)
    for j in range(width):
        if inverses[j] == 0 and columns[j].inverse == 0:
            continue
        stretch = columns[j].scale * inverses[j]
        shift = (columns[j].centre - centres[j]) * inverses[j]
        if not (columns[j].inverse and 1 / 8 < stretch < 8 and abs(shift) < 64):
            return False
        for top in range(0, len(table), width + EXTRA_ROWS):
            weights, offset = load(table, top + j), top + width + OFFSET
            store(table, offset, multiply_add(weights, spread(shift), load(table, offset)))
            store(table, top + j, weights * spread(stretch))
    return True
