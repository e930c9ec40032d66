"""Exact halfspace and planar simplicial depth, by sorting the rows round the point."""

import numpy as np

from streamdepth.depth.kernels.basics import Floats, Ints, dot, rank_order, reach, sorting_space
from streamdepth.jit.compiler import kernel


@kernel
def _lines(xs: Floats, ys: Floats, errors: Floats, n: int, work: Floats, space: Ints) -> int:
    """Group non-zero vectors by the line through the origin that they lie on.

    Returns the number of lines. In order of angle, work[0] and work[1] count the vectors on each
    line's upper and lower ray, and work[2] holds a stand-in for its angle, in [-1, 1].
    """
    upper, lower, angle, keys, slack = work[0], work[1], work[2], work[3], work[4]
    for i in range(n):
        shrink = 1.0 / (abs(xs[i]) + abs(ys[i]))
        keys[i] = (xs[i] if ys[i] < 0 else -xs[i]) * shrink
        slack[i] = errors[i] * shrink
    count, first_slack, last_slack = 0, 0.0, 0.0
    for i in rank_order(keys, n, space):
        if count == 0 or keys[i] - angle[count - 1] > slack[i] + last_slack:
            upper[count], lower[count], last_slack = 0.0, 0.0, np.inf
            count += 1
        if slack[i] < last_slack:  # The longest vector gives the line's angle most exactly.
            angle[count - 1], last_slack = keys[i], slack[i]
            first_slack = last_slack if count == 1 else first_slack
        upper[count - 1] += ys[i] >= 0
        lower[count - 1] += ys[i] < 0
    if count > 1 and angle[0] + 2.0 - angle[count - 1] <= first_slack + last_slack:
        count -= 1
        upper[0] += lower[count]
        lower[0] += upper[count]
    return count


@kernel
def _emptiest_side(work: Floats, count: int, n: int) -> tuple[int, float, float]:
    """The fewest vectors on one side of a line that meets none, and that side's normal."""
    if count == 0:
        return 0, 1.0, 0.0
    left = 0.0
    for g in range(count):
        left += work[0, g]
    fewest, widest, angle, sign = n + 1.0, 0.0, 0.0, 1.0
    for g in range(count):
        left += work[1, g] - work[0, g]
        side = min(left, n - left)
        if side <= fewest:
            gap = (work[2, g + 1] if g + 1 < count else work[2, 0] + 2.0) - work[2, g]
            if side < fewest or gap > widest:
                fewest, widest, angle = side, gap, work[2, g] + 0.5 * gap
                sign = 1.0 if side == left else -1.0
    if angle > 1.0:
        angle, sign = angle - 2.0, -sign
    return int(fewest), sign * (abs(angle) - 1.0), -sign * angle


@kernel
def _round_point(point: Floats, data: Floats, errors: Floats, noise: float, out: Floats) -> int:
    """Fill the columns of `out` with each row less the point, and its error; skip equal rows."""
    d, kept, own = len(point), 0, noise * reach(point)
    for i in range(len(data)):
        size = 0.0
        for j in range(d):
            out[j, kept] = data[i, j] - point[j]
            size += abs(out[j, kept])
        out[d, kept] = errors[i] + own
        kept += size > errors[i] + own
    return kept


@kernel
def planar_simplicial(points: Floats, data: Floats, errors: Floats, noise: float) -> Floats:
    n, out = len(data), np.empty(len(points))
    vectors, work, space = np.empty((3, n)), np.empty((5, n)), sorting_space(n)
    for q in range(len(points)):
        kept = _round_point(points[q], data, errors, noise, vectors)
        count = _lines(vectors[0], vectors[1], vectors[2], kept, work, space)
        left = missing = 0.0
        for g in range(count):
            left += work[0, g]
        # A triangle misses the point when it fits an open half-plane: count it at its first ray.
        for g in range(count):
            left -= work[0, g]
            right = kept - left - work[0, g] - work[1, g]
            for ray, ahead in ((work[0, g], left), (work[1, g], right)):
                missing += ray * (3 * ahead * (ahead + ray - 2) + (ray - 1) * (ray - 2))
            left += work[1, g]
        out[q] = max(0.0, 1.0 - missing / (n * (n - 1.0) * (n - 2.0)))
    return out


@kernel
def _look_along(
    vectors: Floats, size: int, d: int, pivot: int, out: Floats
) -> tuple[int, int, int, int, int]:
    """Project along one vector by eliminating its largest coordinate, and drop those on its line.

    Returns that coordinate, how many vectors are left, how many of them came before the pivot,
    and how many were dropped on the coordinate's positive and negative side.
    """
    axis = kept = before = positive = negative = 0
    for j in range(d):
        if abs(vectors[j, pivot]) > abs(vectors[axis, pivot]):
            axis = j
    for i in range(size):
        share, length = vectors[axis, i] / vectors[axis, pivot], 0.0
        for j in range(d - 1):
            source = j + (j >= axis)
            out[j, kept] = vectors[source, i] - share * vectors[source, pivot]
            length += abs(out[j, kept])
        out[d - 1, kept] = 1.5 * (vectors[d, i] + abs(share) * vectors[d, pivot])
        if length > out[d - 1, kept]:
            kept += 1
            before += i < pivot
        else:
            positive += vectors[axis, i] > 0
            negative += vectors[axis, i] <= 0
    return axis, kept, before, positive, negative


@kernel
def _lift(normal: Floats, vectors: Floats, d: int, step: Ints) -> None:
    """Undo `_look_along` for a normal, tilting it so that the dropped vectors fall as counted."""
    size, pivot, axis, side = step[0], step[1], step[2], step[3]
    for j in range(d - 1, axis, -1):
        normal[j] = normal[j - 1]
    normal[axis] = along = total = 0.0
    for j in range(d):
        along += normal[j] * vectors[j, pivot]
        total += abs(normal[j])
    normal[axis] = -along / vectors[axis, pivot]
    tilt = total
    for i in range(size):
        height = 0.0
        for j in range(d):
            height += normal[j] * vectors[j, i]
        share = abs(vectors[axis, i] / vectors[axis, pivot])
        if abs(height) > 2.0 * total * (vectors[d, i] + share * vectors[d, pivot]):
            tilt = min(tilt, 0.5 * abs(height / vectors[axis, i]))
    normal[axis] += side * tilt


@kernel
def exact_halfspace(
    points: Floats, data: Floats, errors: Floats, noise: float, out: Floats, normals: Floats
) -> None:
    """Counts and normals for data of full rank d >= 2 (Dyckerhoff and Mozharovskyi 2016).

    The best halfspace can be turned until it touches a row, so look along each row in turn and
    solve one dimension lower. Taking the rows in rising order reaches every cell, even with ties.
    """
    n, d = data.shape
    vectors, work, space = np.empty((d - 1, d + 1, n)), np.empty((5, n)), sorting_space(n)
    steps = np.empty((d - 1, 5), np.int64)  # By level: size, pivot, axis, side, rows counted.
    for q in range(len(points)):
        size = _round_point(points[q], data, errors, noise, vectors[0])
        steps[0, 0], steps[0, 1], steps[0, 4] = size, -1, n - size
        level, fewest, normal = 0, n + 1, normals[q]
        while level >= 0:
            here, size, counted = vectors[level], steps[level, 0], steps[level, 4]
            steps[level, 1] += 1
            if level == d - 2 or size == 0:
                count = _lines(here[0], here[1], here[2], size, work, space)
                side, x, y = _emptiest_side(work, count, size)
                if counted + side < fewest:
                    fewest = counted + side
                    for j in range(d):
                        normal[j] = x if j == 0 else y if j == 1 else 0.0
                    for above in range(level - 1, -1, -1):
                        _lift(normal, vectors[above], d - above, steps[above])
                level -= 1
            elif steps[level, 1] >= size or counted >= fewest:
                level -= 1
            else:
                axis, kept, before, positive, negative = _look_along(
                    here, size, d - level, steps[level, 1], vectors[level + 1]
                )
                steps[level, 2], steps[level, 3] = axis, 1 if positive < negative else -1
                level += 1
                steps[level, 0], steps[level, 1] = kept, before - 1
                steps[level, 4] = counted + min(positive, negative)
        out[q], length = min(fewest, n), np.sqrt(dot(normal, normal))
        for j in range(d):
            normal[j] /= length
