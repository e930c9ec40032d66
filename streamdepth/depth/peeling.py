"""Convex hull peeling depth."""

import math
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamdepth.depth.cloud import Cloud
from streamdepth.depth.inputs import Floats, Method, Request
from streamdepth.depth.kernels.basics import Ints
from streamdepth.depth.kernels.linear_program import count_copies, mark_vertices, total_weights

_QHULL_DIMENSIONS = 5  # Above this, there are so many facets that linear programs are faster.


def convex_hull_peeling(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Convex hull peeling depth (Barnett 1976): the number of layers that hold z, over n.

    While more than d + 1 rows remain, their closed hull is a layer, and one copy of each of its
    vertices is taken away.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, subsample, seed, threads
        See `streamdepth.depth`. The method is always exact. With `subsample`, both the layers and
        the divisor are the sub-sample's, so compare depths only at one size.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> convex_hull_peeling([[2.0], [0.5], [9.0]], [[0.0], [1.0], [2.0], [3.0], [4.0]])
    array([0.4, 0.2, 0. ])
    """
    request = Request("convex_hull_peeling", points, data, method, (), subsample, seed, threads)
    n, d = request.data.shape
    request.need_rows(d + 2)
    cloud = Cloud(request.points, request.data)
    if cloud.rank == 0:
        return cloud.everywhere((n - d - 1) / n)
    if cloud.rank == 1:
        nearer_end = n - np.maximum(*cloud.counts_beyond())
        # Two rows go in each round, until only copies of one are left.
        layers = np.minimum(nearer_end, np.maximum((n - d) // 2, nearer_end - d - 1))
        return cloud.everywhere(layers / n)
    request.check_time(*_seconds(n, cloud.rank))
    return cloud.everywhere(_layers_round(request, cloud, d + 1) / n)


def _program_seconds(n: int, d: int) -> float:
    return 2e-8 * d * (n + d * d) * (1 + d / 10)


def _seconds(n: int, d: int) -> tuple[float, float]:
    layers = max(1.0, 0.5 * n ** (2 / (d + 1)))
    program = _program_seconds(n, d)
    if d > _QHULL_DIMENSIONS:
        layers += math.log(n)  # Heavy tails add thin layers, and each costs a pass over all rows.
        return 0.5 * n * layers * program, layers * program
    return n * (1e-7 * layers + 2e-7 * 6.0 ** (d - 1) + program / layers), program


def _layers_round(request: Request, cloud: Cloud, leftover: int) -> Floats:
    order = np.argsort(cloud.data[:, 0])
    rows, errors = cloud.data[order], cloud.errors()[order]
    copies = np.empty(len(rows), dtype=np.int64)
    count_copies(rows, errors, copies)
    layers, held = np.zeros(len(cloud.points)), np.arange(len(cloud.points))
    while len(held) and copies.sum() > leftover:
        rows, errors, copies = rows[copies > 0], errors[copies > 0], copies[copies > 0]
        vertices = _vertices(request, rows, errors, cloud.noise)
        held = held[_in_hull(request, cloud.points[held], rows[vertices], errors[vertices], cloud)]
        # The hull stays the same until one of its vertices runs out of copies.
        rounds = min(copies[vertices].min(), -((leftover - copies.sum()) // len(vertices)))
        layers[held] += rounds
        copies[vertices] -= rounds
    return layers


def _vertices(request: Request, rows: Floats, errors: Floats, noise: float) -> Ints:
    """Qhull proposes; a row that sticks out of an edge only through rounding is then dropped."""
    from scipy.spatial import ConvexHull, QhullError

    candidates = np.arange(len(rows))
    # Qhull's precision is relative to the farthest row, and it refuses a flat layer.
    if rows.shape[1] <= _QHULL_DIMENSIONS and errors.max() < 1e6 * errors.min():
        with suppress(QhullError):
            candidates = ConvexHull(rows).vertices.astype(np.int64)
    extreme = np.empty(len(candidates), dtype=np.int64)
    rows, errors = rows[candidates], errors[candidates]

    def task(part: slice) -> None:
        mark_vertices(rows, errors, noise, part.start, extreme[part])

    request.share_out(task, len(rows), _program_seconds(*rows.shape))
    return candidates[extreme > 0] if extreme.any() else candidates


def _in_hull(
    request: Request, points: Floats, rows: Floats, errors: Floats, cloud: Cloud
) -> NDArray[np.bool_]:
    totals, away = np.empty(len(points)), np.empty_like(points)

    def task(part: slice) -> None:
        total_weights(points[part], rows, errors, cloud.noise, totals[part], away[part])

    request.share_out(task, len(points), 4e-8 * rows.size)
    return totals > 0
