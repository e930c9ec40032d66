"""The robust depths that come from quantiles of projections."""

from numpy.typing import ArrayLike

from streamdepth.depth.directional import least_depth
from streamdepth.depth.inputs import Floats, Method


def projection(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Projection depth (Zuo and Serfling 2000): 1 / (1 + max over u of |u'z - median| / MAD).

    The MAD has no consistency factor; 0 / 0 is 0. The exact method covers one and two dimensions,
    and small data with an odd number of rows in more.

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
    >>> projection([[2.0], [5.0]], [[1.0], [2.0], [4.0]])
    array([1.  , 0.25])
    """
    return least_depth("projection", points, data, method, n_directions, subsample, seed, threads)


def asymmetric_projection(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Asymmetric projection depth (Dyckerhoff 2004), whose regions follow skewed data.

    As `projection`, but the scale is the median of the deviations on the point's side of the
    median. The exact method covers one and two dimensions.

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
    >>> asymmetric_projection([[0.0], [4.0]], [[1.0], [2.0], [4.0]]).round(2)
    array([0.33, 0.5 ])
    """
    return least_depth(
        "asymmetric_projection", points, data, method, n_directions, subsample, seed, threads
    )


def halfspace(
    points: ArrayLike,
    data: ArrayLike,
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Halfspace depth (Tukey 1975): the least share of rows in a closed halfspace that holds z.

    It is 0 outside the convex hull. The exact method takes O(n^(d-1) log n) for each point.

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
    >>> halfspace([[1, 1], [0, 0], [3, 3]], [[0, 0], [2, 0], [2, 2], [0, 2]])
    array([0.5 , 0.25, 0.  ])
    """
    return least_depth("halfspace", points, data, method, n_directions, subsample, seed, threads)
