"""Halfspace-trimmed regions in the plane."""

import math
from fractions import Fraction
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from streamdepth.depth.arrays import table
from streamdepth.depth.cloud import Cloud, lengths
from streamdepth.depth.inputs import MAX_EXACT_SECONDS, Floats
from streamdepth.depth.kernels.levels import QUANTILE, clip_polygon
from streamdepth.depth.planar import Corners, corners, sweep_seconds
from streamdepth.errors import ConfigError, InputError, LimitError

_PLACE = "depth.halfspace_region"


def halfspace_region(data: ArrayLike, level: float) -> Floats:
    """The exact region of the plane in which halfspace depth is at least `level`.

    Parameters
    ----------
    data : array-like of shape (n, 2)
    level : float
        Above 0 and at most 1. A level within 1e-9 of j/n means j/n.

    Returns
    -------
    ndarray of shape (k, 2)
        The vertices, anticlockwise. A segment has two, a point one, and an empty region none.

    Examples
    --------
    >>> halfspace_region([[0, 0], [2, 0], [2, 2], [0, 2]], 0.5)
    array([[1., 1.]])
    """
    rows = table(_PLACE, data)
    n = len(rows)
    if rows.shape[1] != 2:
        raise InputError(f"{_PLACE}: found {rows.shape[1]} columns, expected 2; pass two of them")
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level <= 1 + 1e-9:
        raise ConfigError(f"{_PLACE}: found level={level!r}, expected a number in (0, 1]")
    if sweep_seconds(n) / 4 > MAX_EXACT_SECONDS:
        raise LimitError(
            f"{_PLACE}: found {n:,} rows, which would take more than "
            f"{MAX_EXACT_SECONDS / 60:.0f} minutes; pass a sample of 50,000 rows or fewer"
        )
    count = min(n, max(1, math.ceil((float(level) - 1e-9) * n)))
    cloud = Cloud(rows[:0], rows)
    if cloud.rank < 2:
        return _on_a_line(rows, cloud, count)
    edges = corners(cloud, QUANTILE, n - count)
    slack = 64 * cloud.noise * (1 + np.median(np.abs(edges.slabs[:, 2])))
    low, high = np.sort(cloud.data, axis=0)[[count - 1, n - count]] + [[-1.0], [1.0]]
    box = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    polygon = _true_vertices(clip_polygon(box, edges.slabs, slack), 4 * slack)
    vertices = np.array([_exactly(vertex, rows, cloud, edges, 16 * slack) for vertex in polygon])
    return vertices.reshape(-1, 2)[:: 1 if np.linalg.det(cloud.basis) > 0 else -1].copy()


def _on_a_line(rows: Floats, cloud: Cloud, count: int) -> Floats:
    along = cloud.data[:, 0] if cloud.rank else np.zeros(len(rows))
    first, last = np.argsort(along)[[count - 1, len(rows) - count]]
    if abs(along[last] - along[first]) <= 4 * cloud.noise:
        return rows[[first]]
    return rows[[first, last]] if along[first] < along[last] else rows[:0]


def _true_vertices(polygon: Floats, slack: float) -> Floats:
    """Drop each vertex that lies on the segment between its neighbours."""
    kept = [complex(x, y) for x, y in polygon]
    position = unchanged = 0
    while len(kept) > 1 and unchanged < len(kept):
        position %= len(kept)
        before = kept[position - 1]
        offset, chord = kept[position] - before, kept[(position + 1) % len(kept)] - before
        share = min(max((offset / chord).real, 0.0), 1.0) if chord else 0.0
        if abs(offset - share * chord) <= slack:
            del kept[position]
            unchanged = 0
        else:
            position, unchanged = position + 1, unchanged + 1
    return np.array([[vertex.real, vertex.imag] for vertex in kept])


def _exactly(vertex: Floats, rows: Floats, cloud: Cloud, edges: Corners, slack: float) -> Floats:
    """The vertex in input units, correctly rounded, so that its own depth reaches the level."""
    slack = max(slack, 64 * cloud.noise * float(lengths(vertex)))
    distances = lengths(cloud.data - vertex)
    if distances.min() <= slack:
        return rows[distances.argmin()]
    misses = np.abs(edges.slabs[:, :2] @ vertex - edges.slabs[:, 2])
    through = (misses <= slack) & (edges.rows[:, 1] >= 0)
    normals, pairs = edges.slabs[through, :2], edges.rows[through]
    sines = np.abs(normals @ (normals[:, ::-1] * [1, -1]).T)
    if sines.max(initial=0.0) <= slack:
        return (cloud.axes @ vertex + cloud.origin) * cloud.columns.scale + cloud.columns.centre
    ends = rows[pairs[list(np.unravel_index(sines.argmax(), sines.shape))].ravel()]
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = ([Fraction(x), Fraction(y)] for x, y in ends.tolist())
    share = ((cx - ax) * (dy - cy) - (cy - ay) * (dx - cx)) / (
        (bx - ax) * (dy - cy) - (by - ay) * (dx - cx)
    )
    return np.array([float(ax + share * (bx - ax)), float(ay + share * (by - ay))])
