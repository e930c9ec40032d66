"""Scatter matrices of standardised rows, and the matrices that whiten them."""

import math

import numpy as np

from streamdepth.jit.compiler import Array, kernel

_SUMS = {"reassoc", "contract"}  # lets a dot product vectorise, and leaves NaN and infinity alone


@kernel(_nrt=False, fastmath=_SUMS, forceinline=True)
def _dot(a: Array, i: int, b: Array, j: int, length: int) -> float:
    result = 0.0
    for k in range(length):
        result += a[i, k] * b[j, k]
    return result


@kernel(fastmath=_SUMS)
def moments(columns: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance of data laid out as (column, row)."""
    width, count = columns.shape
    mass = 1e-300
    roots = np.empty(count)
    for row in range(count):
        mass += weights[row]
        roots[row] = math.sqrt(weights[row])
    mean, centred = np.empty(width), np.empty((width, count))
    scatter = np.empty((width, width))
    for j in range(width):
        centre = 0.0
        for row in range(count):
            centre += weights[row] * columns[j, row]
        mean[j] = centre = centre / mass
        for row in range(count):
            centred[j, row] = (columns[j, row] - centre) * roots[row]
        for k in range(j + 1):
            scatter[j, k] = scatter[k, j] = _dot(centred, j, centred, k, count) / max(mass - 1, 1)
    return mean, scatter


@kernel(fastmath=_SUMS)
def whitener(scatter: Array, noise: Array, shrinkage: float) -> Array:
    """The lower triangular W with W S W' = I, where S is the scatter plus a diagonal."""
    width = len(scatter)
    factor, inverse = np.zeros((width, width)), np.zeros((width, width))
    for j in range(width):
        inverse[j, j] = 1.0
        for k in range(j):
            entry = factor[j, k] = (scatter[j, k] - _dot(factor, j, factor, k, k)) / factor[k, k]
            for m in range(k + 1):
                inverse[j, m] -= entry * inverse[k, m]
        floor = noise[j] + shrinkage
        pivot = max(scatter[j, j] - _dot(factor, j, factor, j, j), 1e-13 * scatter[j, j]) + floor
        factor[j, j] = math.sqrt(pivot)
        for m in range(j + 1):
            inverse[j, m] /= factor[j, j]
    return inverse


@kernel(fastmath=_SUMS)
def precision_of(whitening: Array) -> Array:
    width = len(whitening)
    precision = np.zeros((width, width))
    for j in range(width):
        for k in range(j, width):
            for m in range(k + 1):
                precision[j, m] += whitening[k, j] * whitening[k, m]
    return precision


@kernel(_nrt=False, forceinline=True)
def _count_up_to(values: Array, bound: float) -> int:
    count = 0
    for row in range(len(values)):
        count += values[row] <= bound
    return count


@kernel(_nrt=False)
def _median_at_least(values: Array, low: float) -> float:
    """By bisection on a log scale, to about twelve digits."""
    high = 1e40
    if 2 * _count_up_to(values, low) > len(values):
        return low
    for _ in range(48):
        middle = math.sqrt(low * high)
        if 2 * _count_up_to(values, middle) > len(values):
            high = middle
        else:
            low = middle
    return low


@kernel(_nrt=False)
def _distances_to_weights(squares: Array, width: int) -> None:
    # The edge of normal data, widened where the bulk itself is wider, as with several modes.
    edge = (width + 3 * math.sqrt(2 * width) + 2) * _median_at_least(squares, float(width)) / width
    # Weights fall smoothly, so that rounding in the input cannot flip a row in or out.
    for row in range(len(squares)):
        squares[row] = (edge / max(squares[row], edge)) ** 4


@kernel(fastmath=_SUMS)
def robust_scatter(points: Array, noise: Array, shrinkage: float) -> Array:
    """The covariance, with far rows weighted down: first by length, then by whitened length."""
    count, width = points.shape
    columns, weights = np.empty((width, count)), np.zeros(count)
    for j in range(width):
        for row in range(count):
            columns[j, row] = points[row, j]
            weights[row] += points[row, j] ** 2
    _distances_to_weights(weights, width)
    mean, scatter = moments(columns, weights)

    whitening = whitener(scatter, noise, shrinkage)
    whitened = np.empty(count)
    weights[:] = 0.0
    for j in range(width):
        whitened[:] = 0.0
        for k in range(j + 1):
            weight, centre = whitening[j, k], mean[k]
            for row in range(count):
                whitened[row] += weight * (columns[k, row] - centre)
        for row in range(count):
            weights[row] += whitened[row] ** 2
    _distances_to_weights(weights, width)
    return moments(columns, weights)[1]


@kernel(fastmath=_SUMS)
def whiten(points: Array, whitening: Array) -> Array:
    """Unlike a BLAS product, gives a row the same bits alone as among others."""
    whitened = np.empty(points.shape)
    for row in range(len(points)):
        for j in range(len(whitening)):
            whitened[row, j] = _dot(whitening, j, points, row, j + 1)
    return whitened


@kernel(fastmath=_SUMS)
def whitened_lengths(points: Array, whitening: Array) -> Array:
    lengths = np.empty(len(points))
    for row in range(len(points)):
        square = 0.0
        for j in range(len(whitening)):
            square += _dot(whitening, j, points, row, j + 1) ** 2
        lengths[row] = math.sqrt(square)
    return lengths
