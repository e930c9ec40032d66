"""The linear program behind zonoid depth and tests for a convex hull.

Maximise sum(t) subject to sum(t[i] * (x[i] - z)) = 0 and 0 <= t <= 1. The optimum is 0 outside the
closed hull and at least 1 inside. With only d constraints, a dual simplex method whose steps pass
many bounds at once needs a few times d steps; a general solver spends longer on setting up.
"""

import numpy as np

from streamdepth.depth.kernels.basics import (
    Floats,
    Ints,
    dot,
    project,
    rank_order,
    reach,
    sorting_space,
)
from streamdepth.jit.compiler import kernel

_LOWER, _UPPER, _BASIC = 0.0, 1.0, 2.0


@kernel
def _invert(vectors: Floats, basis: Ints, work: Floats) -> None:
    """Put the inverse of the basis in the right half of `work`. Index -1 is an axis, held at 0."""
    d = len(basis)
    for j in range(d):
        for k in range(d):
            work[j, d + k] = j == k
            work[j, k] = vectors[j, basis[k]] if basis[k] >= 0 else work[j, d + k]
    for k in range(d):
        pivot = k
        for j in range(k + 1, d):
            if abs(work[j, k]) > abs(work[pivot, k]):
                pivot = j
        shrink = 1.0 / work[pivot, k]
        for c in range(k, 2 * d):
            entry = work[pivot, c] * shrink
            work[pivot, c] = work[k, c]
            work[k, c] = entry
        for j in range(d):
            share = work[j, k]
            if j != k and share != 0.0:
                for c in range(k, 2 * d):
                    work[j, c] -= share * work[k, c]


@kernel
def _worst_violation(
    vectors: Floats, errors: Floats, state: Floats, basis: Ints, work: Floats, spare: Floats
) -> tuple[int, float, float, float]:
    """The basic weight farthest out of bounds (or -1), by how much, its error, and sum(t)."""
    d, total, error = len(basis), 0.0, 0.0
    pull, weights = spare[0], spare[1]
    for j in range(d):
        pull[j] = 0.0
    for i in range(len(state)):
        if state[i] == _UPPER:
            total, error = total + 1.0, error + errors[i]
            for j in range(d):
                pull[j] -= vectors[j, i]
    for k in range(d):
        weights[k] = dot(work[k, d:], pull)
        error += min(abs(weights[k]), 1.0) * errors[basis[k]] if basis[k] >= 0 else 0.0
    worst, steepest, amount, slack = -1, error, 0.0, 0.0
    for k in range(d):
        allowed = min(max(weights[k], 0.0), 1.0 if basis[k] >= 0 else 0.0)
        length = np.sqrt(dot(work[k, d:], work[k, d:]))
        total += allowed
        if abs(weights[k] - allowed) > steepest * length:
            worst, amount, slack = k, allowed - weights[k], error * length
            steepest = abs(amount) / length
    return worst, amount, slack, total


@kernel
def total_weight(point: Floats, data: Floats, errors: Floats, noise: float, away: Floats) -> float:
    """The optimum, or NaN if it was not reached. `away` becomes the optimal direction."""
    n, d = data.shape
    vectors, rows, space = np.empty((d, n)), np.empty((4, n)), sorting_space(n)
    work, spare, basis = np.empty((d, 2 * d)), np.empty((2, d)), np.empty(d, np.int64)
    state, costs, slacks, ratios = rows[0], rows[1], rows[2], rows[3]
    row, slopes, movable = np.empty((1, d)), np.empty((1, n)), np.empty(n, np.int64)
    own = noise * reach(point)
    for i in range(n):
        # Costs that differ a little keep ties from making the method go round in circles.
        state[i], costs[i] = _UPPER, 1.0 + 1e-10 * (i * 0.6180339887498949 % 1.0)
        slacks[i] = errors[i] + own
        for j in range(d):
            vectors[j, i] = data[i, j] - point[j]
    for j in range(d):
        basis[j], away[j] = -1, 0.0
    for _ in range(1000 + 100 * d):
        _invert(vectors, basis, work)
        leaving, amount, slack, total = _worst_violation(vectors, slacks, state, basis, work, spare)
        count = 0
        if leaving >= 0:
            for j in range(d):
                row[0, j] = work[leaving, d + j] if amount > 0 else -work[leaving, d + j]
            project(row, vectors, slopes)
            length = np.sqrt(dot(row[0], row[0]))
            for i in range(n):
                gain = slopes[0, i] if state[i] == _UPPER else -slopes[0, i]
                ratios[count], movable[count] = max(costs[i] / slopes[0, i], 0.0), i
                count += state[i] != _BASIC and gain > 0.5 * length * slacks[i]
        if count == 0:
            return total if total > 0.5 else 0.0
        entering, step, remaining = 0, 0.0, abs(amount)
        for k in rank_order(ratios, count, space):
            entering, step = movable[k], ratios[k]
            state[entering] = _UPPER - state[entering]
            remaining -= abs(slopes[0, entering])
            if remaining <= 0.5 * slack:
                break
        for i in range(n):
            costs[i] -= step * slopes[0, i]
        for j in range(d):
            away[j] -= step * row[0, j]
        if basis[leaving] >= 0:
            state[basis[leaving]] = _LOWER if amount > 0 else _UPPER
        basis[leaving], state[entering] = entering, _BASIC
    return np.nan


@kernel
def total_weights(
    points: Floats, data: Floats, errors: Floats, noise: float, out: Floats, directions: Floats
) -> None:
    for q in range(len(points)):
        out[q] = total_weight(points[q], data, errors, noise, directions[q])


@kernel
def mark_vertices(rows: Floats, errors: Floats, noise: float, first: int, extreme: Ints) -> None:
    """Mark the distinct rows, from `first` on, that are outside the hull of the others."""
    rows, errors = rows.copy(), errors.copy()
    last, away = len(rows) - 1, np.empty(rows.shape[1])
    for k in range(len(extreme)):
        i = first + k
        for turn in range(2):
            errors[i], errors[last] = errors[last], errors[i]
            for j in range(rows.shape[1]):
                rows[i, j], rows[last, j] = rows[last, j], rows[i, j]
            if turn == 0:
                extreme[k] = not total_weight(rows[last], rows[:last], errors, noise, away) > 0


@kernel
def count_copies(rows: Floats, errors: Floats, copies: Ints) -> None:
    """For rows sorted by their first column: count each at the first of those equal to it."""
    for i in range(len(rows)):
        copies[i] = 1
    for i in range(len(rows)):
        other = i + 1
        while copies[i] and other < len(rows) and rows[other, 0] - rows[i, 0] <= 4 * errors[i]:
            apart = 0.0
            for j in range(rows.shape[1]):
                apart = max(apart, abs(rows[other, j] - rows[i, j]))
            if apart <= 4 * errors[i]:
                copies[i], copies[other] = copies[i] + copies[other], 0
            other += 1
