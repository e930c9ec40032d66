"""Spatial depth of whitened points in a whitened sample."""

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, square_root
from streamdepth.jit.lanes import (
    LANES,
    load,
    multiply_add,
    new_table,
    spread,
    store,
    total,
)


@kernel
def fill_table(sample: Array, table: Array) -> None:
    """Lay a sample out sixteen rows at a time: a table row per column, then one of 0/1 weights."""
    count, width = sample.shape
    table[:] = 0.0
    for row in range(count):
        top, lane = row // LANES * (width + 1), row % LANES
        for j in range(width):
            table[top + j, lane] = sample[row, j]
        table[top + width, lane] = 1.0


@kernel
def depths(points: Array, table: Array, count: int) -> Array:
    width = points.shape[1]
    point, sums = new_table(width, np.float32), new_table(width, np.float32)
    out = np.empty(len(points))
    for row in range(len(points)):
        for j in range(width):
            store(point, j, spread(points[row, j]))
            store(sums, j, spread(0.0))
        for top in range(0, (count + LANES - 1) // LANES * (width + 1), width + 1):
            squares = spread(0.0)
            for j in range(width):
                gap = load(point, j) - load(table, top + j)
                squares = multiply_add(gap, gap, squares)
            inverse = load(table, top + width) / square_root(at_least(squares, spread(1e-30)))
            for j in range(width):
                gap = load(point, j) - load(table, top + j)
                store(sums, j, multiply_add(gap, inverse, load(sums, j)))
        length = 0.0
        for j in range(width):
            length += (total(load(sums, j)) / count) ** 2
        out[row] = 1 - np.sqrt(length)
    return out
