"""Order statistics of sixteen columns at once, by a sorting network."""

from typing import Any

import numpy as np

from streamdepth.jit.compiler import Array, kernel
from streamdepth.jit.elementwise import at_least, at_most
from streamdepth.jit.lanes import load, spread, store


@kernel(forceinline=True)
def _ordered(a: Any, b: Any) -> tuple[Any, Any]:
    return at_most(a, b), at_least(b, a)


@kernel
def sortable_rows(count: int) -> int:
    """The rows a table needs for `sort_lanes` to sort `count` of them: a power of two."""
    rows = 8
    while rows < count:
        rows *= 2
    return rows


@kernel(_nrt=False)
def sort_lanes(table: Array, count: int) -> None:
    """Sort the first `count` rows of each column, using the table's other rows as padding.

    Batcher's bitonic network, two or three layers to a pass so that values are loaded less often.
    """
    size = sortable_rows(count)
    for row in range(count, size):
        for lane in range(table.shape[1]):
            table[row, lane] = np.inf
    for i in range(0, count, 8):
        a, b, c, d = _sorted_four(table, i)
        e, f, g, h = _sorted_four(table, i + 4)
        _finish_eight(table, i, _ordered(a, h), _ordered(b, g), _ordered(c, f), _ordered(d, e))
    run = 16
    while run <= size:
        step = run // 4
        for start in range(0, count - run // 2, run):
            for offset in range(step):
                i, m = start + offset, start + run - 1 - offset
                outer = _ordered(load(table, i), load(table, m))
                inner = _ordered(load(table, i + step), load(table, m - step))
                _finish(table, i, i + step, m - step, m, outer, inner)
        _clean(table, min(size, (count + run // 2 - 1) // run * run), step // 2)
        run *= 2


@kernel(_nrt=False, forceinline=True)
def _finish(table: Array, i: int, j: int, k: int, m: int, first: Any, second: Any) -> None:
    a, b = _ordered(first[0], second[0])
    c, d = _ordered(first[1], second[1])
    store(table, i, a)
    store(table, j, b)
    store(table, k, c)
    store(table, m, d)


@kernel(_nrt=False, forceinline=True)
def _sorted_four(table: Array, i: int) -> tuple[Any, Any, Any, Any]:
    a, b = _ordered(load(table, i), load(table, i + 1))
    c, d = _ordered(load(table, i + 2), load(table, i + 3))
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    b, c = _ordered(b, c)
    return a, b, c, d


@kernel(_nrt=False, forceinline=True)
def _finish_eight(table: Array, i: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Sort four ordered pairs, whose lower values are bitonic, as are their higher ones."""
    _finish(table, i, i + 1, i + 2, i + 3, _ordered(a[0], c[0]), _ordered(b[0], d[0]))
    _finish(table, i + 4, i + 5, i + 6, i + 7, _ordered(a[1], c[1]), _ordered(b[1], d[1]))


@kernel(_nrt=False)
def _clean(table: Array, rows: int, distance: int) -> None:
    """Sort each bitonic run of twice `distance` rows."""
    while distance >= 2 and distance != 4:
        step = distance // 2
        for start in range(0, rows, 4 * step):
            for i in range(start, start + step):
                j, k, m = i + step, i + 2 * step, i + 3 * step
                first = _ordered(load(table, i), load(table, k))
                second = _ordered(load(table, j), load(table, m))
                _finish(table, i, j, k, m, first, second)
        distance //= 4
    if distance == 4:
        for i in range(0, rows, 8):
            a = _ordered(load(table, i), load(table, i + 4))
            b = _ordered(load(table, i + 1), load(table, i + 5))
            c = _ordered(load(table, i + 2), load(table, i + 6))
            d = _ordered(load(table, i + 3), load(table, i + 7))
            _finish_eight(table, i, a, b, c, d)


@kernel(_nrt=False)
def sorted_median(table: Array, start: int, count: int) -> Any:
    """The median of `count` sorted float32 rows from `start` on."""
    return (load(table, start + (count - 1) // 2) + load(table, start + count // 2)) * spread(0.5)


@kernel(_nrt=False)
def sorted_mad(table: Array, count: int, median: Any) -> Any:
    """The median absolute deviation of sorted float32 rows."""
    lower = radius_holding(table, count, median, (count + 1) // 2)
    return (lower + radius_holding(table, count, median, count // 2 + 1)) * spread(0.5)


@kernel(_nrt=False)
def radius_holding(table: Array, count: int, centre: Any, held: int) -> Any:
    """The distance from the centre within which `held` values lie: neighbours, once sorted."""
    radius = spread(np.inf)
    for first in range(count - held + 1):
        reach = at_least(centre - load(table, first), load(table, first + held - 1) - centre)
        radius = at_most(radius, reach)
    return radius
