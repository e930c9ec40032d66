"""The depths that come from distances after whitening."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from streamdepth.depth.cloud import evenly_scaled, product, unit
from streamdepth.depth.inputs import Floats, Method, Request, one_of
from streamdepth.depth.kernels.distances import mean_distances, spatial_depths
from streamdepth.depth.scatter import Scatter, whitened
from streamdepth.errors import ConfigError


def mahalanobis(
    points: ArrayLike,
    data: ArrayLike,
    *,
    scatter: Scatter = "moment",
    method: Method = "auto",
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Mahalanobis depth (Mahalanobis 1936): 1 / (1 + the squared Mahalanobis distance).

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    scatter, method, subsample, seed, threads
        See `streamdepth.depth`. The method is always exact.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> mahalanobis([[1.0], [3.0]], [[0.0], [1.0], [2.0]])
    array([1. , 0.2])
    """
    request = Request("mahalanobis", points, data, method, (), subsample, seed, threads)
    cloud, location = whitened(request, scatter)
    return 1 / (1 + np.square(cloud.points - location).sum(axis=1))


def spatial(
    points: ArrayLike,
    data: ArrayLike,
    *,
    scatter: Scatter | None = "moment",
    method: Method = "auto",
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Spatial depth (Serfling 2002): 1 - the length of the mean unit vector from the rows to z.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    scatter, method, subsample, seed, threads
        See `streamdepth.depth`. The method is always exact; `scatter=None` does not whiten.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> spatial([[1.5], [0.5], [9.0]], [[0.0], [1.0], [2.0], [3.0]])
    array([1. , 0.5, 0. ])
    """
    request = Request("spatial", points, data, method, (), subsample, seed, threads)
    one_of(request.place, "scatter", scatter, ("moment", "mcd", None))
    if scatter is None:
        queries, rows, _ = evenly_scaled(request)
        noise = 0.0
    else:
        cloud, _ = whitened(request, scatter)
        queries, rows, noise = cloud.points, cloud.data, cloud.noise
    columns, out, seconds = np.ascontiguousarray(rows.T), np.empty(len(queries)), 1e-9 * rows.size
    request.check_time(0.0, seconds)
    request.share_out(
        lambda part: spatial_depths(queries[part], columns, noise, out[part]), len(out), seconds
    )
    return out


def lp(
    points: ArrayLike,
    data: ArrayLike,
    *,
    p: float = 2.0,
    scatter: Scatter | None = "moment",
    method: Method = "auto",
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Lp depth (Zuo and Serfling 2000): 1 / (1 + the mean p-norm distance to the rows).

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    p : float
        From 1 to infinity. Only with 2 is the depth affine invariant; otherwise it matters that
        columns are standardised, then whitened by the symmetric root of their correlations.
    scatter, method, subsample, seed, threads
        See `streamdepth.depth`. The method is always exact; `scatter=None` does not whiten.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> lp([0, 0], [[1, 2], [2, 1]], p=1, scatter=None)
    array([0.25])
    """
    request = Request("lp", points, data, method, (), subsample, seed, threads)
    one_of(request.place, "scatter", scatter, ("moment", "mcd", None))
    if isinstance(p, bool) or not isinstance(p, Real) or not float(p) >= 1:
        raise ConfigError(f"{request.place}: found p={p!r}, expected a number of at least 1")
    if scatter is None:
        queries, rows, scale = evenly_scaled(request)
    else:
        cloud, _ = whitened(request, scatter)
        queries, rows, scale = cloud.points, cloud.data, 1.0
        if p != 2:
            left, _, right = np.linalg.svd(unit(cloud.axes))
            queries, rows = product(queries, (left @ right).T), product(rows, (left @ right).T)
    columns, out = np.ascontiguousarray(rows.T), np.empty(len(queries))
    seconds = (1e-9 if p == 2 else 2e-8) * rows.size
    request.check_time(0.0, seconds)
    request.share_out(
        lambda part: mean_distances(queries[part], columns, float(p), out[part]), len(out), seconds
    )
    return 1 / (1 + scale * out)
