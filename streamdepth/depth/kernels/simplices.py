"""Sums over subsets of the rows. Each adds to `totals` and returns how many subsets count."""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, dot, project, reach
from streamdepth.depth.kernels.linear_program import total_weight
from streamdepth.jit.compiler import kernel


@kernel
def _remove(vector: Floats, frame: Floats, count: int, shares: Floats) -> float:
    """Make `vector` a unit normal to the first rows of `frame`; returns the length it had left."""
    for a in range(count):
        shares[a] = 0.0
    for _ in range(2):
        for a in range(count):
            share = 0.0
            for j in range(len(vector)):
                share += vector[j] * frame[a, j]
            shares[a] += share
            for j in range(len(vector)):
                vector[j] -= share * frame[a, j]
    length = np.sqrt(dot(vector, vector))
    for j in range(len(vector)):
        vector[j] /= length
    return length


@kernel
def _span(subset: Ints, data: Floats, errors: Floats, frame: Floats, heights: Floats) -> float:
    """Orthonormalise a subset's edges, so that they are `heights @ frame`.

    The most central row moves to the front, as their base. Returns by how much the frame may be
    tilted through rounding, or -1 if the subset is flat. The last row of `heights` is scratch.
    """
    for k in range(1, len(subset)):
        if errors[subset[k]] < errors[subset[0]]:
            subset[0], subset[k] = subset[k], subset[0]
    base, tilts, total = subset[0], heights[-1], 0.0
    for k in range(len(subset) - 1):
        for j in range(data.shape[1]):
            frame[k, j] = data[subset[k + 1], j] - data[base, j]
        heights[k, k] = _remove(frame[k], frame, k, heights[k])
        doubt = (errors[base] + errors[subset[k + 1]]) ** 2
        for a in range(k):
            doubt += (heights[k, a] * tilts[a]) ** 2
        if not heights[k, k] ** 2 > doubt:
            return -1.0
        tilts[k] = np.sqrt(doubt) / heights[k, k]
        total += tilts[k] ** 2
    return np.sqrt(total)


@kernel
def _complete(frame: Floats, scratch: Floats) -> None:
    """Fill the last row of `frame` with the normal to the others."""
    d, axis, least = frame.shape[1], 0, np.inf
    for j in range(d):
        frame[d - 1, j] = covered = 0.0
        for a in range(d - 1):
            covered += frame[a, j] ** 2
        if covered < least:
            axis, least = j, covered
    frame[d - 1, axis] = 1.0
    _remove(frame[d - 1], frame, d - 1, scratch)


@kernel
def barycentric(
    subset: Ints, data: Floats, errors: Floats, slopes: Floats, heights: Floats
) -> bool:
    """Fill `slopes` with the gradient of each corner's weight; false for a flat simplex."""
    d = data.shape[1]
    if len(subset) != d + 1 or _span(subset, data, errors, slopes[1:], heights) < 0:
        return False
    for j in range(d):
        slopes[0, j] = 0.0
        for k in range(d - 1, -1, -1):
            for a in range(k + 1, d):
                slopes[k + 1, j] -= heights[a, k] * slopes[a + 1, j]
            slopes[k + 1, j] /= heights[k, k]
            slopes[0, j] -= slopes[k + 1, j]
    return True


@kernel
def add_simplices(
    points: Floats, data: Floats, errors: Floats, noise: float, subsets: Ints, totals: Floats
) -> int:
    (m, d), size = points.shape, subsets.shape[1]
    slopes, heights, away = np.empty((d + 1, d)), np.empty((d + 1, d)), np.empty(d)
    corners, doubts, steep = np.empty((size, d)), np.empty(size), np.empty(size)
    for subset in subsets:
        solid = barycentric(subset, data, errors, slopes, heights)
        for k in range(size):
            doubts[k] = errors[subset[k]]
            steep[k] = np.sqrt(dot(slopes[k], slopes[k])) if solid else 0.0
            for j in range(d):
                corners[k, j] = data[subset[k], j]
        loose = 0.0
        for k in range(size):
            loose = max(loose, 4.0 * doubts[k])
        for q in range(m):
            if not solid:
                totals[q] += total_weight(points[q], corners, doubts, noise, away) > 0
                continue
            outside = doubt = 0.0
            for k in range(size):
                weight = 1.0 if k == 0 else 0.0
                for j in range(d):
                    weight += slopes[k, j] * (points[q, j] - corners[0, j])
                if weight < -loose * steep[k]:
                    break
                if weight < 0.0:
                    outside = max(outside, -weight / steep[k])
                doubt += min(abs(weight), 1.0) * doubts[k]
            else:
                totals[q] += outside <= 2.0 * doubt
    return len(subsets)


@kernel
def add_volumes(
    queries: Floats, data: Floats, errors: Floats, subsets: Ints, totals: Floats
) -> int:
    """`queries` has one column for each point."""
    d, m = queries.shape
    frame, heights, values = np.empty((d, d)), np.empty((d + 1, d)), np.empty((1, m))
    for subset in subsets:
        if _span(subset, data, errors, frame, heights) < 0:
            continue
        _complete(frame, heights[d])
        base = 1.0 / d
        for k in range(d - 1):
            base *= heights[k, k] / (k + 1)
        offset = dot(frame[d - 1], data[subset[0]])
        project(frame[d - 1 :], queries, values)
        for q in range(m):
            totals[q] += base * abs(values[0, q] - offset)
    return len(subsets)


@kernel
def add_major_sides(
    columns: Floats,
    reaches: Floats,
    data: Floats,
    errors: Floats,
    noise: float,
    subsets: Ints,
    totals: Floats,
) -> int:
    """`columns` and `reaches` cover the rows, then the points."""
    (n, d), counted = data.shape, 0
    frame, heights, values = np.empty((d, d)), np.empty((d + 1, d)), np.empty((1, len(reaches)))
    own, own_reaches = values[0, n:], reaches[n:]
    for subset in subsets:
        tilt = _span(subset, data, errors, frame, heights)
        if tilt < 0:
            continue
        _complete(frame, heights[d])
        project(frame[d - 1 :], columns, values)
        offset, above, below = values[0, subset[0]], 0, 0
        base, slack = reach(data[subset[0]]), noise + tilt
        for i in range(n):
            above += values[0, i] - offset >= -slack * (reaches[i] + base)
            below += values[0, i] - offset <= slack * (reaches[i] + base)
        for q in range(len(totals)):
            gap, margin = own[q] - offset, slack * (own_reaches[q] + base)
            totals[q] += ((2 * above >= n) & (gap >= -margin)) | (
                (2 * below >= n) & (gap <= margin)
            )
        counted += 1
    return counted
