"""Slow, obvious twins of the streaming kernels. They share no code with them."""

import numpy as np
from scipy import optimize, stats


def mad(values):
    return np.median(np.abs(values - np.median(values, axis=0)), axis=0)


def column_scale(values):
    """The median of the non-zero deviations, over the same quantile of a normal."""
    deviations = np.abs(values - np.median(values))
    if (deviations == 0).sum() > 1:
        deviations = deviations[deviations > 0]
    return np.median(deviations) / stats.norm.isf(len(deviations) / len(values) / 4)


def weighted_moments(points, weights):
    mean = np.average(points, axis=0, weights=weights)
    centred = points - mean
    return mean, (centred.T * weights) @ centred / (weights.sum() - 1)


def robust_scatter(points, diagonal):
    width = points.shape[1]

    def weights(squares):
        bulk = max(1, np.sort(squares)[len(squares) // 2] / width)
        return np.minimum(1, bulk * (width + 3 * np.sqrt(2 * width) + 2) / squares) ** 4

    mean, scatter = weighted_moments(points, weights((points**2).sum(axis=1)))
    inverse = np.linalg.inv(scatter + np.diag(diagonal))
    squares = np.array([row @ inverse @ row for row in points - mean])
    return weighted_moments(points, weights(squares))[1]


def radial(points, window):
    """The Mahalanobis length in MADs under the shrunk scatter, at most 3.5 for a typical row."""
    count, width = window.shape
    scatter = robust_scatter(window, np.full(width, max(1e-4, 0.1 * (width / count) ** 2)))
    inverse = np.linalg.inv(scatter + 0.2 * np.eye(width))
    discount = min(0.9, 3.5 / np.sqrt(np.trace(inverse @ scatter)))
    return discount * np.sqrt([row @ inverse @ row for row in points]) / stats.norm.ppf(0.75)


def nearest_in_box(precision, low, high):
    """The point of a box with the smallest Mahalanobis distance."""
    root = np.linalg.cholesky(precision).T
    bounds = (low - 1e-12, high + 1e-12)
    return optimize.lsq_linear(root, np.zeros(len(low)), bounds, method="bvls").x


def conditional_residual(scatter, point, own):
    """The residual of the columns `own` given the others, and its covariance."""
    other = [j for j in range(len(point)) if j not in own and not np.isnan(point[j])]
    slope = scatter[np.ix_(own, other)] @ np.linalg.inv(scatter[np.ix_(other, other)])
    covariance = scatter[np.ix_(own, own)] - slope @ scatter[np.ix_(other, own)]
    return point[own] - slope @ point[other], covariance


def context(column, lags, smoothing, detrended):
    """One feature with its lags, for readings that never repeat."""
    values = list(column)
    if detrended:
        trend, values = column[0], []
        for count, reading in enumerate(column, 1):
            values.append(reading - trend)
            trend += (reading - trend) / min(count, 20)
    for row in range(1, len(values)):
        weight = max(smoothing, 1 / (row + 1))
        values[row] = weight * values[row] + (1 - weight) * values[row - 1]
    return np.array(
        [
            [values[row - lag] if lag <= row else np.nan for lag in range(lags + 1)]
            for row in range(len(values))
        ]
    )


def episodes(outlying, confirm, begin=8, end=6):
    """Each row's episode, or 0. Alerts share one while adjacent, or during a lasting alarm."""
    result, count, is_open, lasting = [], 0, False, False
    for row in range(len(outlying)):

        def among(last, row=row):
            return sum(outlying[max(0, row + 1 - last) : row + 1])

        lasting = among(32) > end if lasting else among(16) >= begin
        alert = among(confirm[1]) >= confirm[0]
        count += alert and not is_open
        is_open = alert or (is_open and lasting)
        result.append(count if alert else 0)
    return result


def released_from_quarantine(outlying, begin=8, end=6):
    """The rows that were followed by 32 more, with no lasting alarm at any of the 33."""
    lasting = [False]
    for row in range(1, len(outlying) + 1):
        among = [sum(outlying[max(0, row - last) : row]) for last in (16, 32)]
        lasting.append(among[1] > end if lasting[-1] else among[0] >= begin)
    return [row for row in range(len(outlying) - 32) if not any(lasting[row + 1 : row + 34])]
