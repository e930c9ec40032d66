"""Optimising directions and halfspace regions of untidy data.

The depth functions keep to the textbook: no value is missing, and any departure from a constant
column is infinitely outlying. Plant data is put in order here before they see it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from streamdepth import depth
from streamdepth.report.bins import LARGEST

Array = NDArray[np.float64]

LEVELS = (0.01, 0.05, 0.15, 0.3)  # the depths of the regions
MIN_ROWS = 5
# With fewer rows a column, the search finds a direction in which any point is outlying.
ROWS_PER_COLUMN = 5
# In units of a column's spread: the noise that thickens flat data, and the farthest value.
THICKNESS = 0.01
FARTHEST = 1e9


@dataclass(frozen=True)
class Projection:
    """A point and the normal rows along the point's optimising direction, in MADs from the median.

    `weights` is that direction once the normal rows are whitened: of unit length, free of units,
    largest weight first.
    """

    normal: Array
    position: float
    weights: dict[Hashable, float]

    @property
    def outline(self) -> Array:
        """Evenly spaced ranks of the normal rows, which keep their shape and both extremes."""
        return np.quantile(self.normal, np.linspace(0, 1, 101), method="nearest")


def project(point: Array, data: Array, names: Sequence[Hashable]) -> Projection | None:
    """Look along the optimising direction; None if no feature of `point` has enough data."""
    columns = np.flatnonzero(np.isfinite(point) & (np.isfinite(data).sum(axis=0) >= MIN_ROWS))
    if not len(columns):
        return None
    centre, scale = _centre_and_scale(data[:, columns])
    point = _standardise(point[columns], centre, scale)
    farthest = np.sort(np.argsort(-np.abs(point), kind="stable")[: len(data) // ROWS_PER_COLUMN])
    point, columns = point[farthest], columns[farthest]
    random = np.random.default_rng(0)
    data = _standardise(data[:, columns], centre[farthest], scale[farthest])
    data = _thicken(_complete(data, random), random)

    direction = depth.optimal_directions(point, data, notion="projection", method="refined")[0]
    along = data @ direction
    median = np.median(along)
    spread = max(float(np.median(np.abs(along - median))), 1 / FARTHEST)
    sign = 1.0 if point @ direction >= median else -1.0
    weights = sign * _scatter_root(data) @ direction
    weights /= np.linalg.norm(weights)
    return Projection(
        normal=sign * (along - median) / spread,
        position=float(abs(point @ direction - median) / spread),
        weights={names[columns[j]]: float(weights[j]) for j in np.argsort(-np.abs(weights))},
    )


def angles_between(projections: Sequence[Projection]) -> tuple[Array, list[int]]:
    """The angle in degrees between each pair, and an order that puts like with like."""
    names = list(dict.fromkeys(name for one in projections for name in one.weights))
    whitened = np.array([[one.weights.get(name, 0.0) for name in names] for one in projections])
    degrees = np.degrees(np.arccos((whitened @ whitened.T).clip(-1, 1)))
    np.fill_diagonal(degrees, 0.0)
    if len(projections) < 3:
        return degrees, list(range(len(projections)))
    tree = linkage(squareform(degrees, checks=False), "average", optimal_ordering=True)
    return degrees, leaves_list(tree).tolist()


def complete_rows(rows: Array) -> Array:
    """Those that can be drawn as points."""
    return rows[np.isfinite(rows).all(axis=1)].clip(-LARGEST, LARGEST)


def regions(data: Array) -> list[Array]:
    """The halfspace regions of finite, planar data, whatever its units."""
    centre, scale = _centre_and_scale(data)
    standard = _standardise(data, centre, scale)
    return [depth.halfspace_region(standard, level) * scale + centre for level in LEVELS]


def _centre_and_scale(data: Array) -> tuple[Array, Array]:
    data = np.where(np.isfinite(data), data, np.nan).clip(-LARGEST, LARGEST)
    centre = np.nanmedian(data, axis=0)
    distance = np.abs(data - centre)
    choices = [np.nanmedian(distance, axis=0), np.nanmean(distance, axis=0), np.abs(centre) / 1000]
    return centre, np.select([choice > 0 for choice in choices], choices, default=1e-3)


def _standardise(values: Array, centre: Array, scale: Array) -> Array:
    with np.errstate(over="ignore"):
        standard = ((values - centre) / scale).clip(-FARTHEST, FARTHEST)
    return np.where(np.isfinite(values), standard, np.nan)


def _complete(data: Array, random: np.random.Generator) -> Array:
    """The rows with no gap if they suffice; else all, with gaps drawn from their own column."""
    gaps = np.isnan(data)
    whole = data[~gaps.any(axis=1)]
    if len(whole) >= ROWS_PER_COLUMN * data.shape[1]:
        return whole
    for column, gap in zip(data.T, gaps.T, strict=True):
        column[gap] = random.choice(column[~gap], gap.sum())
    return data


def _thicken(data: Array, random: np.random.Generator) -> Array:
    """Add noise where most rows lie in one plane, across which the MAD would be zero."""
    # A column that mostly holds one value gets so much that its other values are not outlying.
    usual = np.median(data, axis=0)
    tied = (data == usual).mean(axis=0) >= 0.5
    noise = np.where(tied, np.maximum(np.quantile(np.abs(data - usual), 0.99, axis=0) / 3, 1), 0)
    data = data + noise * random.standard_normal(data.shape)
    if np.linalg.eigvalsh(_scatter_root(data))[0] < THICKNESS:
        data = data + THICKNESS * random.standard_normal(data.shape)
    return data


def _scatter_root(data: Array) -> Array:
    """The symmetric square root of the covariance, leaving out the farthest rows."""
    distance = np.abs(data).max(axis=1)
    inner = data[distance <= np.quantile(distance, 0.9, method="higher")]
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(inner, rowvar=False)))
    return (axes * np.sqrt(variances.clip(1 / FARTHEST))) @ axes.T
