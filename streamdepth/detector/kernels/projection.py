"""Projection outlyingness of a row, on fixed directions."""

from typing import Any, NamedTuple

import numpy as np

from streamdepth.detector.kernels.directions import ABOVE, BELOW, BLOCK, EXTRA_ROWS, OFFSET, project
from streamdepth.detector.kernels.geometry import Geometry
from streamdepth.detector.kernels.scaling import FARTHEST, standardise
from streamdepth.detector.kernels.window import unpack
from streamdepth.jit.binding import Pinned, unpin
from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least
from streamdepth.jit.lanes import largest, load, multiply_add, spread, total


class Projections(NamedTuple):
    """All the arrays of a projection scorer. Its kernels take this pinned."""

    geometry: Geometry
    normals: Array
    table: Array  # of directions
    radial: Array  # a table that whitens a row; it may be empty
    groups: int  # of the table, less those that only fill a block
    asymmetric: bool
    incremental: Array  # one flag: whether a refresh may count in place of sorting, or be skipped
    may_rest: bool
    rest: Array  # one record of REST
    row: Array  # scratch: a row as read, standardised, and the same in float32
    point: Array
    narrow: Array


@kernel(_nrt=False, forceinline=True)
def _scaled(deviation: Any, table: Array, extra: int) -> Any:
    return at_least(deviation * load(table, extra + ABOVE), deviation * load(table, extra + BELOW))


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
        ab = at_least(_scaled(a, table, extra), _scaled(b, table, extra + stride))
        cd = at_least(_scaled(c, table, extra + 2 * stride), _scaled(d, table, extra + 3 * stride))
        worst = at_least(worst, at_least(ab, cd))
    squares = spread(0.0)
    for top in range(0, len(radial), stride):
        whitened = project(point, radial, top, load(radial, top + width + OFFSET))
        squares = multiply_add(whitened, whitened, squares)
    return max(largest(worst), np.sqrt(min(total(squares), np.float32(1e36))))


@kernel(_nrt=False, forceinline=True)
def score_row(pinned: Pinned, readings: Array) -> float:
    model = unpin(pinned)
    scaling, odd = model.geometry.scaling, False
    for j in range(len(readings)):
        column = scaling.columns[np.uintp(j)]
        standard = (readings[np.uintp(j)] - column.centre) * column.inverse
        model.narrow[np.uintp(j)] = standard
        odd |= not abs(standard) < FARTHEST
    if odd or scaling.tolerant:  # Most rows have no gap and no wild value, and need no more.
        standardise(readings, scaling, model.point)
        for j in range(len(readings)):
            model.narrow[j] = model.point[j]
    return _outlyingness(model.narrow, model.table, model.radial)


@kernel(_nrt=False)
def score_rows(pinned: Pinned, rows: Array, out: Array) -> None:
    for row in range(len(rows)):
        out[row] = score_row(pinned, rows[row])


@kernel(_nrt=False, nogil=False)  # Releasing the GIL would take longer than the work.
def score_packed(pinned: Pinned, packed: bytes) -> float:
    """`score_row` for packed doubles."""
    row = unpin(pinned).row
    unpack(packed, row)
    return score_row(pinned, row)
