"""The depths whose regions are hulls of weighted means of the rows."""

from numpy.typing import ArrayLike

from streamdepth.depth.directional import least_depth
from streamdepth.depth.inputs import Floats, Method


def zonoid(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Zonoid depth (Koshevoy and Mosler 1997).

    The largest a for which z is a mean of the rows with no weight above 1 / (n a); 0 outside the
    convex hull. The exact method solves a linear program for each point, in any dimension.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, n_directions, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> zonoid([[1, 1], [0, 0], [3, 3]], [[0, 0], [2, 0], [2, 2], [0, 2]])
    array([1.  , 0.25, 0.  ])
    """
    return least_depth("zonoid", points, data, method, n_directions, subsample, seed, threads)


def expected_convex_hull(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Expected convex hull depth (Cascos 2007), in its continuous form.

    The largest a for which z is in the mean hull of 1 / a rows drawn without replacement; 0
    outside the convex hull. The exact method works in any dimension, to about 1e-10.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, n_directions, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> expected_convex_hull([[1, 1], [0, 0], [3, 3]], [[0, 0], [2, 0], [2, 2], [0, 2]])
    array([1.  , 0.25, 0.  ])
    """
    return least_depth(
        "expected_convex_hull", points, data, method, n_directions, subsample, seed, threads
    )


def geometrical(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Geometrical depth (Dyckerhoff and Mosler 2011).

    The largest a for which z is in the hull of the means with weights 1, a, a^2, ... in any order;
    0 on and outside the convex hull. The exact method works in any dimension, to about 1e-10.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    method, n_directions, subsample, seed, threads
        See `streamdepth.depth`.

    Returns
    -------
    ndarray of shape (m,)

    Examples
    --------
    >>> geometrical([[1.5], [2.0], [3.0]], [[0.0], [3.0]])
    array([1. , 0.5, 0. ])
    """
    return least_depth("geometrical", points, data, method, n_directions, subsample, seed, threads)
