"""The depths that are a mean over subsets of the rows."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from streamdepth.depth.cloud import ROUNDING, Cloud, Columns, evenly_scaled, lengths
from streamdepth.depth.inputs import Floats, Method, Request
from streamdepth.depth.kernels.angles import planar_simplicial
from streamdepth.depth.kernels.distances import add_lenses
from streamdepth.depth.kernels.simplices import add_major_sides, add_simplices, add_volumes
from streamdepth.depth.scatter import Scatter, full_rank, whitened
from streamdepth.depth.subsets import subset_mean


def simplicial(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_subsets: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Simplicial depth (Liu 1990): the share of closed simplices of d + 1 rows that hold z.

    The exact method takes O(n log n) for each point in the plane, and O(n^(d+1)) above it.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, n_subsets, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> simplicial([[1, 1], [0, 0], [3, 3]], [[0, 0], [2, 0], [2, 2], [0, 2]])
    array([1.  , 0.75, 0.  ])
    """
    request = Request("simplicial", points, data, method, ("random",), subsample, seed, threads)
    draws, (n, d) = request.draws("n_subsets", n_subsets), request.data.shape
    request.need_rows(d + 1)
    cloud = Cloud(request.points, request.data)
    errors, out = cloud.errors(), np.ones(len(cloud.points))
    if cloud.rank == 1:
        for beyond in cloud.counts_beyond():
            out -= np.prod([np.maximum(beyond - k, 0) / (n - k) for k in range(d + 1)], axis=0)
    elif cloud.rank == d == 2 and method != "random":

        def task(part: slice) -> None:
            out[part] = planar_simplicial(cloud.points[part], cloud.data, errors, cloud.noise)

        request.check_time(0.0, 4e-8 * n)
        request.share_out(task, len(out), 4e-8 * n)
    elif cloud.rank:
        add = partial(add_simplices, cloud.points, cloud.data, errors, cloud.noise)
        seconds = (4e-8 * d * d, 1e-8 * d if cloud.rank == d else 1e-6 * d)
        out = subset_mean(request, add, len(out), d + 1, draws, seconds)
    return cloud.everywhere(out)


def simplicial_volume(
    points: ArrayLike,
    data: ArrayLike,
    *,
    scatter: Scatter = "moment",
    method: Method = "auto",
    n_subsets: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Simplicial volume depth (Oja 1983): 1 / (1 + V / sqrt(det S)).

    V is the mean volume of the simplices made of z and d rows, and S is the scatter matrix.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    scatter, method, n_subsets, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> simplicial_volume([[1.0], [4.0]], [[0.0], [1.0], [2.0]])
    array([0.6 , 0.25])
    """
    request = Request(
        "simplicial_volume", points, data, method, ("random",), subsample, seed, threads
    )
    draws, (n, d) = request.draws("n_subsets", n_subsets), request.data.shape
    cloud, _ = whitened(request, scatter)
    add = partial(add_volumes, np.ascontiguousarray(cloud.points.T), cloud.data, np.zeros(n))
    seconds = (4e-8 * d * d, 1e-9 * d)
    return 1 / (1 + subset_mean(request, add, len(cloud.points), d, draws, seconds))


def majority(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_subsets: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Majority depth (Singh 1991): the share of hyperplanes through d rows with z on a major side.

    A closed side is major if it holds at least half of the rows. Subsets that span no hyperplane
    are left out. The depth does not tend to 0 far from the data.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, n_subsets, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> majority([[1.5], [9.0]], [[0.0], [1.0], [2.0], [3.0]])
    array([1.  , 0.75])
    """
    request = Request("majority", points, data, method, ("random",), subsample, seed, threads)
    draws, (n, d) = request.draws("n_subsets", n_subsets), request.data.shape
    cloud = full_rank(request)
    rows = np.vstack([cloud.data, cloud.points])
    columns, reaches = np.ascontiguousarray(rows.T), 1 + lengths(rows)
    add = partial(add_major_sides, columns, reaches, cloud.data, cloud.errors(), cloud.noise)
    seconds = (4e-8 * d * d + 3e-10 * n * (d + 1), 1e-9 * d)
    return subset_mean(request, add, len(cloud.points), d, draws, seconds)


def lens(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_subsets: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Lens depth (Liu and Modarres 2011): the share of pairs of rows whose open lens holds z.

    That is, z is nearer to both than they are to each other. Distances are Euclidean, in the
    units of the input.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, n_subsets, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> lens([[1.5], [0.5], [0.0]], [[0.0], [1.0], [2.0], [3.0]]).round(2)
    array([0.67, 0.5 , 0.  ])
    """
    request = Request("lens", points, data, method, ("random",), subsample, seed, threads)
    draws, d = request.draws("n_subsets", n_subsets), request.data.shape[1]
    request.need_rows(2)
    queries, rows, scale = evenly_scaled(request)
    varies = np.ptp(rows, axis=0) > 0
    errors = np.where(varies, ROUNDING * Columns(request.data).scale / scale, 0.0)
    add = partial(add_lenses, queries, np.ascontiguousarray(queries.T), rows, errors)
    return subset_mean(request, add, len(queries), 2, draws, (3e-8 + 1e-8 * d, 1e-9 * d))
