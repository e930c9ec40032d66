"""Small loops that the other batch kernels share."""

import numpy as np
from numpy.typing import NDArray

from streamdepth.jit.compiler import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_SMALL_BUCKET = 24


@kernel
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@kernel
def reach(row: Floats) -> float:
    """By how much a row's rounding error exceeds that of a central row."""
    return 1.0 + np.sqrt(dot(row, row))


@kernel(fastmath={"contract"})
def project(directions: Floats, columns: Floats, out: Floats) -> None:
    """`directions @ columns`. Unlike with BLAS, an entry does not depend on the shapes."""
    d, n = columns.shape
    for k in range(len(directions)):
        u, line = directions[k], out[k]
        if d % 4 >= 2:
            a, b, p, q = u[0], u[1], columns[0], columns[1]
            for i in range(n):
                line[i] = a * p[i] + b * q[i]
        else:
            for i in range(n):
                line[i] = 0.0
        if d % 2:
            a, p = u[d % 4 - 1], columns[d % 4 - 1]
            for i in range(n):
                line[i] += a * p[i]
        for j in range(d % 4, d, 4):
            a, b, c, e = u[j], u[j + 1], u[j + 2], u[j + 3]
            p, q, r, s = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
            for i in range(n):
                line[i] = line[i] + a * p[i] + b * q[i] + c * r[i] + e * s[i]


@kernel
def sorting_space(n: int) -> Ints:
    return np.empty((5, n + 2), np.int64)


@kernel
def rank_order(keys: Floats, n: int, space: Ints) -> Ints:
    """The indices that sort the finite `keys[:n]`, as a view of `space`.

    Crowded buckets are split again, and an insertion sort finishes. Each split narrows the keys'
    range many times over, so the depth is bounded by the precision of a float.
    """
    order, spare, bucket, ends, pending = space[0], space[1], space[2], space[3], space[4]
    for i in range(n):
        order[i] = i
    pending[0], pending[1] = 0, n
    waiting = 2 if n > _SMALL_BUCKET else 0
    while waiting:
        waiting -= 2
        start, stop = pending[waiting], pending[waiting + 1]
        size, low, high = stop - start, np.inf, -np.inf
        for i in range(start, stop):
            low, high = min(low, keys[order[i]]), max(high, keys[order[i]])
        if not 1e-290 < high - low < np.inf:
            continue
        stretch = (size - 0.5) / (high - low)
        for b in range(size + 1):
            ends[b] = 0
        for i in range(start, stop):
            spare[i] = order[i]
            bucket[i] = max(0, min(size - 1, int((keys[order[i]] - low) * stretch)))
            ends[bucket[i] + 1] += 1
        ends[0] = start
        for b in range(size):
            if ends[b + 1] > _SMALL_BUCKET:
                pending[waiting], pending[waiting + 1] = ends[b], ends[b] + ends[b + 1]
                waiting += 2
            ends[b + 1] += ends[b]
        for i in range(start, stop):
            order[ends[bucket[i]]] = spare[i]
            ends[bucket[i]] += 1
    for i in range(1, n):
        moved, place = order[i], i
        while place and keys[order[place - 1]] > keys[moved]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = moved
    return order[:n]


@kernel
def count_below(ascending: Floats, value: float) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
