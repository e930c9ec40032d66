"""Directions, sixteen to a group, and the projections of rows on them.

A direction table gives each group `width + EXTRA_ROWS` rows: one of weights for each standardised
column, then the rows named below. The number of groups is a multiple of BLOCK; a direction that
only fills up a group or block has zero weights.
"""

from typing import Any, NamedTuple

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.lanes import LANES, load, multiply_add, spread, store
from streamdepth.jit.sorting import sort_lanes, sorted_median

OFFSET = 0  # minus the median of the projections
ABOVE, BELOW = 1, 2  # 1 / scale above the median, and -1 / scale below it
EXTRA_ROWS = 3
BLOCK = 4  # groups scored together, to hide the latency of a multiply-add
TIGHT_LANES = 4  # of each group follow the tightly fitted scatter; the rest, the shrunk one


class Sources(NamedTuple):
    """What directions are made from."""

    normals: Array  # random, as (group, column, lane)
    tight: Array  # whitenings of the scatter, hardly shrunk and much shrunk
    loose: Array
    precision: Array


@kernel(_nrt=False)
def set_directions(table: Array, group: int, sources: Sources) -> None:
    """Set a group's weights: whitened random directions first, then one for each column.

    A column's direction is its residual given the other columns, in which a fault of that sensor
    alone is largest. Random directions miss such a fault when there are many columns.
    """
    normals, width = sources.normals, len(sources.precision)
    top = group * (width + EXTRA_ROWS)
    if group < len(normals):
        table[top : top + width] = 0.0
        for k in range(width):
            normal = load(normals[group], k)
            for j in range(k + 1):
                loose = spread(sources.loose[k, j])
                store(table, top + j, multiply_add(loose, normal, load(table, top + j)))
        for j in range(width):
            for lane in range(TIGHT_LANES):
                weight = 0.0
                for k in range(j, width):
                    weight += sources.tight[k, j] * normals[group, k, lane]
                table[top + j, lane] = weight
    else:
        first = (group - len(normals)) * LANES
        for j in range(width):
            for lane in range(min(LANES, width - first)):
                table[top + j, lane] = sources.precision[j, first + lane]


@kernel(_nrt=False)
def project_sorted(points: Array, table: Array, group: int, out: Array) -> Any:
    """Sort the points' projections on a group into `out`; store and return their median."""
    count, width = points.shape
    top = group * (width + EXTRA_ROWS)
    for row in range(0, count - 3, 4):
        a = b = c = d = spread(0.0)
        for j in range(width):
            weights = load(table, top + j)
            a = multiply_add(weights, spread(points[row, j]), a)
            b = multiply_add(weights, spread(points[row + 1, j]), b)
            c = multiply_add(weights, spread(points[row + 2, j]), c)
            d = multiply_add(weights, spread(points[row + 3, j]), d)
        store(out, row, a)
        store(out, row + 1, b)
        store(out, row + 2, c)
        store(out, row + 3, d)
    for row in range(count - count % 4, count):
        store(out, row, project(points[row], table, top, spread(0.0)))
    sort_lanes(out, count)
    median = sorted_median(out, 0, count)
    store(table, top + width + OFFSET, spread(0.0) - median)
    return median


@kernel(_nrt=False, forceinline=True)
def project(point: Array, table: Array, top: int, start: Any) -> Any:
    for j in range(len(point)):
        start = multiply_add(load(table, top + j), spread(point[j]), start)
    return start


@kernel(_nrt=False)
def rescale(table: Array, old: Array, new: Array) -> bool:
    """Express the directions in newly scaled columns, or return False if they changed too much."""
    width = len(new)
    for j in range(width):
        if old[j].inverse == 0 and new[j].inverse == 0:
            continue
        stretch = new[j].scale * old[j].inverse
        shift = (new[j].centre - old[j].centre) * old[j].inverse
        if not (new[j].inverse and 1 / 8 < stretch < 8 and abs(shift) < 64):
            return False
        for top in range(0, len(table), width + EXTRA_ROWS):
            weights, offset = load(table, top + j), top + width + OFFSET
            store(table, offset, multiply_add(weights, spread(shift), load(table, offset)))
            store(table, top + j, weights * spread(stretch))
    return True


@kernel
def to_float32(points: Array) -> Array:
    narrow = np.empty(points.size, np.float32)
    wide = points.reshape(points.size)
    for i in range(points.size):
        narrow[i] = wide[i]
    return narrow.reshape(points.shape)
