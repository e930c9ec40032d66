"""Depths whose regions are hulls of weighted means (Dyckerhoff and Mosler 2011).

`gaps` are the projections of the rows less that of the point, largest first: all `n` of them, or as
many as have any weight. The depth along that direction is the level at which their weighted mean
is zero.
"""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, dot, project, rank_order, sorting_space
from streamdepth.jit.compiler import kernel

ZONOID, EXPECTED_HULL, GEOMETRICAL = 0, 1, 2
_NEGLIGIBLE = 1e-200


@kernel
def _excess(kind: int, level: float, gaps: Floats, n: int, weights: Floats) -> float:
    """The weighted mean of the gaps at a level, whose weights are left in `weights`."""
    left, total, mass = 1.0, 0.0, 0.0
    for j in range(len(gaps)):
        if kind == GEOMETRICAL:
            weights[j], left = left, left * level
        else:
            chance = min(1.0, 1.0 / (level * (n - j)))  # that this row is the highest one drawn
            weights[j], left = left * chance, left * (1.0 - chance)
        total, mass = total + weights[j] * gaps[j], mass + weights[j]
        if left < _NEGLIGIBLE:
            for rest in range(j + 1, len(gaps)):
                weights[rest] = 0.0
            break
    return total / mass


@kernel
def level_along(kind: int, gaps: Floats, n: int, weights: Floats, ceiling: float) -> float:
    """The lesser of `ceiling` and the depth along a direction."""
    ties = 0
    if gaps[0] <= 0.0:
        while ties < len(gaps) and gaps[ties] == 0.0:
            ties += 1
        if ties == 0 or ties == n or kind == ZONOID:
            return min(ceiling, ties / n)
        return min(ceiling, 1.0 / (n - ties + 1)) if kind == EXPECTED_HULL else 0.0
    if kind == ZONOID:
        total = 0.0
        for j in range(n):
            if total + gaps[j] < 0.0:
                return min(ceiling, (j - total / gaps[j]) / n)
            total += gaps[j]
        return ceiling
    low, high = 1.0 / n if kind == EXPECTED_HULL else 0.0, ceiling
    above, below, moved = gaps[0], _excess(kind, high, gaps, n, weights) if high > low else 0.0, 0
    for step in range(200):  # The Illinois method, with a bisection now and then.
        if below >= 0.0 or high - low <= 1e-14:
            break
        level = (
            0.5 * (low + high) if step % 4 == 3 else low + (high - low) * above / (above - below)
        )
        level = min(max(level, low + 4e-15), high - 4e-15)
        excess = _excess(kind, level, gaps, n, weights)
        if excess > 0.0:
            low, above, below, moved = level, excess, below * (0.5 if moved > 0 else 1.0), 1
        else:
            high, below, above, moved = level, excess, above * (0.5 if moved < 0 else 1.0), -1
    return high


@kernel
def weighted_rule(kind: int, lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
    """A rule as in `univariate`, for sorted lines. It solves only where a bound improves."""
    n = lines.shape[1]
    gaps, weights = np.empty(n), np.empty(n)
    for q in range(values.shape[1]):
        ceiling = min(bounds[q], 1.0) if len(bounds) else 1.0
        for k in range(len(lines)):
            line, value, total = lines[k], values[k, q], 0.0
            slack = 2.0 * noise * (1.0 + abs(value))
            for j in range(n):
                total += line[j] - value
            for j in range(n):
                gap = value - line[j] if total > 0 else line[n - 1 - j] - value
                gaps[j] = gap if abs(gap) > slack else 0.0
            values[k, q] = level_along(kind, gaps, n, weights, ceiling)
            ceiling = values[k, q] if len(bounds) else 1.0


@kernel
def _cut(centre: Floats, shape: Floats, normal: Floats, spare: Floats) -> bool:
    """Shrink the ellipsoid round its part where normal'u >= 0; false if nothing is left to find."""
    k, d = shape.shape
    along, shift = spare[0], spare[1]
    for a in range(k):
        along[a] = dot(shape[a], normal)
    width = np.sqrt(dot(along[:k], along[:k]))
    depth = max(0.0, -dot(centre, normal) / width)
    if not (width > 1e-14 * np.sqrt(dot(normal, normal)) and depth < 1.0):
        return False
    for j in range(d):
        shift[j] = 0.0
        for a in range(k):
            shift[j] += along[a] / width * shape[a, j]
        centre[j] += (1.0 + k * depth) / (k + 1.0) * shift[j]
    across = k * np.sqrt((1.0 - depth * depth) / (k * k - 1.0)) if k > 1 else 0.0
    ahead = k * (1.0 - depth) / (k + 1.0)
    for a in range(k):
        for j in range(d):
            shape[a, j] = across * shape[a, j] + (ahead - across) * along[a] / width * shift[j]
    return True


@kernel
def least_level(
    kind: int, point: Floats, data: Floats, n: int, level: float, best: Floats
) -> float:
    """The depth, if under `level`, of a point well inside whitened data with mean 0.

    Each trial direction u gives the vertex x of the best region so far that lies farthest along it.
    Any better direction has u'(z - x) > 0, which is a cut for the ellipsoid method.
    """
    k, d = data.shape
    vectors, space = np.empty((d, k)), sorting_space(k)
    trial, keys, gaps, weights = np.empty((1, d)), np.empty((1, k)), np.empty(k), np.empty(k)
    shape, spare, normal = np.empty((d - 1, d)), np.empty((2, d)), np.empty(d)
    centre, length = trial[0], np.sqrt(dot(point, point))
    for i in range(k):
        for j in range(d):
            vectors[j, i] = point[j] - data[i, j]
    for j in range(d):
        centre[j] = point[j] / length
    # A reflection takes the last axis to the point's direction, and the others across it.
    sign = 1.0 if centre[d - 1] >= 0 else -1.0
    for a in range(d - 1):
        for j in range(d):
            mirrored = centre[a] * (centre[j] + sign * (j == d - 1)) / (1.0 + abs(centre[d - 1]))
            shape[a, j] = 10.0 * n * ((a == j) - mirrored)
    for _ in range(150 * d * d):
        project(trial, vectors, keys)
        order, size = rank_order(keys[0], k, space), np.sqrt(dot(centre, centre))
        for j in range(k):
            gaps[j] = -keys[0, order[j]]
        found = level_along(kind, gaps, n, weights, level)
        if found < level:
            level = found
            for j in range(d):
                best[j] = centre[j] / size
        if level == 0.0:
            break
        _excess(kind, level, gaps, n, weights)
        for j in range(k):
            keys[0, order[j]] = weights[j]
        largest = 1e-300
        for j in range(d):
            normal[j] = dot(keys[0], vectors[j])
            largest = max(largest, abs(normal[j]))
        for j in range(d):
            normal[j] /= largest
        if not _cut(centre, shape, normal, spare):
            break
    return level
