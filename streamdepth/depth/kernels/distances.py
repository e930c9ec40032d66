"""Depths made of distances between a point and the rows."""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, dot, reach
from streamdepth.jit.compiler import kernel

_EPSILON = 2.0**-52


@kernel
def _squared_distances(point: Floats, columns: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for j in range(len(point)):
        column, value = columns[j], point[j]
        for i in range(len(out)):
            out[i] += (value - column[i]) ** 2


@kernel(fastmath={"reassoc"})
def spatial_depths(points: Floats, columns: Floats, noise: float, out: Floats) -> None:
    d, n = columns.shape
    weights, mean = np.empty(n), np.empty(d)
    for q in range(len(points)):
        _squared_distances(points[q], columns, weights)
        same = (2.0 * noise * reach(points[q])) ** 2
        for i in range(n):
            weights[i] = 1.0 / np.sqrt(weights[i]) if weights[i] > same else 0.0
        for j in range(d):
            column, value, total = columns[j], points[q, j], 0.0
            for i in range(n):
                total += (value - column[i]) * weights[i]
            mean[j] = total / n
        out[q] = max(0.0, 1.0 - np.sqrt(dot(mean, mean)))


@kernel
def mean_distances(points: Floats, columns: Floats, p: float, out: Floats) -> None:
    d, n = columns.shape
    squares = np.empty(n)
    for q in range(len(points)):
        total = 0.0
        if p == 2.0:
            _squared_distances(points[q], columns, squares)
            for i in range(n):
                total += np.sqrt(squares[i])
        for i in range(0 if p == 2.0 else n):
            largest = powers = 0.0
            for j in range(d):
                largest = max(largest, abs(points[q, j] - columns[j, i]))
            for j in range(d if largest else 0):
                powers += (abs(points[q, j] - columns[j, i]) / largest) ** p
            total += largest * powers ** (1.0 / p)
        out[q] = total / n


@kernel
def _nearer(point: Floats, rival: Floats, target: Floats, errors: Floats) -> bool:
    """Whether `point` is nearer than `rival` to `target`, by more than the input's rounding.

    The difference of the squares is taken column by column, so a small column is not lost.
    """
    total = doubt = 0.0
    for j in range(len(point)):
        apart, beyond = rival[j] - point[j], (rival[j] - target[j]) + (point[j] - target[j])
        if apart != 0.0:
            error = errors[j] + 2 * _EPSILON * (abs(apart) + abs(beyond))
            total += apart * beyond
            doubt += error * (2.0 * abs(apart) + abs(beyond))
    return total > doubt


@kernel
def add_lenses(
    points: Floats, queries: Floats, data: Floats, errors: Floats, pairs: Ints, totals: Floats
) -> int:
    """`queries` is `points` transposed; `errors` is each column's rounding error."""
    m, d = points.shape
    first, second, held = np.empty(m), np.empty(m), -1
    error = np.sqrt(dot(errors, errors))
    for pair in range(len(pairs)):
        a, b, apart, close = pairs[pair, 0], pairs[pair, 1], 0.0, 0
        if a != held:
            _squared_distances(data[a], queries, first)
            held = a
        _squared_distances(data[b], queries, second)
        for j in range(d):
            apart += (data[a, j] - data[b, j]) ** 2
        margin = 8.0 * error * np.sqrt(apart) + 64.0 * d * _EPSILON * apart
        for q in range(m):
            second[q] = max(first[q], second[q]) - apart
            totals[q] += second[q] < -margin
            close += abs(second[q]) <= margin
        for q in range(m if close and apart else 0):
            if abs(second[q]) <= margin and _nearer(points[q], data[a], data[b], errors):
                totals[q] += _nearer(points[q], data[b], data[a], errors)
    return len(pairs)
