"""Depths that are a minimum over directions: what they share, and the table of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamdepth.depth import exact
from streamdepth.depth.cloud import Cloud
from streamdepth.depth.inputs import Floats, Method, Request, one_of
from streamdepth.depth.kernels import univariate, weighted
from streamdepth.depth.search import Optimum, Rule, after_sorting, median_gap, scan, search, towards


class Notion(NamedTuple):
    rule: Rule
    # For data of rank 2 or more: the seconds of setting up and for each point, and the method.
    cost: Callable[[Request, int, int], tuple[float, float]]
    exact: Callable[[Request, Cloud], Optimum]
    # From the projections less the point's: positive if the direction points away from it.
    side: Callable[[Floats], Floats]


def _count_gap(gaps: Floats) -> Floats:
    return np.sign(np.where(np.abs(gaps) > 1e-13, gaps, 0.0)).sum(axis=1)


def _mean_gap(gaps: Floats) -> Floats:
    return gaps.sum(axis=1)


def _weighted_rule(kind: int) -> Rule:
    return after_sorting(partial(weighted.weighted_rule, kind))


def _weighted_mean(kind: int) -> Notion:
    solve = partial(exact.weighted_mean, kind)
    return Notion(_weighted_rule(kind), exact.weighted_mean_cost, solve, _mean_gap)


NOTIONS = {
    "projection": Notion(
        univariate.projection_rule, exact.projection_cost, exact.projection, median_gap
    ),
    "asymmetric_projection": Notion(
        after_sorting(univariate.asymmetric_rule),
        exact.asymmetric_cost,
        exact.asymmetric_projection,
        median_gap,
    ),
    "halfspace": Notion(
        after_sorting(univariate.halfspace_rule), exact.halfspace_cost, exact.halfspace, _count_gap
    ),
    "zonoid": Notion(_weighted_rule(weighted.ZONOID), exact.zonoid_cost, exact.zonoid, _mean_gap),
    "expected_convex_hull": _weighted_mean(weighted.EXPECTED_HULL),
    "geometrical": _weighted_mean(weighted.GEOMETRICAL),
}


def _solve(name: str, request: Request, n_directions: int | None) -> tuple[Cloud, Optimum]:
    notion, budget = NOTIONS[name], request.draws("n_directions", n_directions)
    cloud = Cloud(request.points, request.data)
    n, m = len(cloud.data), len(cloud.points)
    if cloud.rank == 0:
        return cloud, Optimum(np.ones(m), np.empty((m, 0)))
    unrivalled = name == "zonoid" or (name == "halfspace" and cloud.rank == 2)
    if cloud.rank == 1:
        found = scan(request, cloud, notion.rule, np.ones((1, 1)))
    elif (method := request.choose(*notion.cost(request, n, cloud.rank), unrivalled)) == "exact":
        found = notion.exact(request, cloud)
    else:
        cloud.resist_outliers()
        found = search(request, cloud, notion.rule, method, budget)
        if name == "geometrical":  # So steep at the hull that a near miss can be 0.5 too high.
            exact.zero_outside_hull(request, cloud, found)
    if name == "halfspace":
        found = Optimum(np.floor(found.depths) / n, found.directions)
    return cloud, found


def least_depth(
    name: str,
    points: ArrayLike,
    data: ArrayLike,
    method: Method,
    n_directions: int | None,
    subsample: int | None,
    seed: int,
    threads: int | None,
) -> Floats:
    request = Request(name, points, data, method, ("random", "refined"), subsample, seed, threads)
    cloud, found = _solve(name, request, n_directions)
    return cloud.everywhere(found.depths)


def optimal_directions(
    points: ArrayLike,
    data: ArrayLike,
    notion: str = "projection",
    *,
    method: Method = "auto",
    n_directions: int | None = None,
    subsample: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """For each point, the direction along which it is least deep.

    Parameters
    ----------
    points : array-like of shape (m, d) or (d,)
    data : array-like of shape (n, d)
    notion : str
        "projection", "asymmetric_projection", "halfspace", "zonoid", "expected_convex_hull" or
        "geometrical".
    method, n_directions, subsample, seed, threads
        As for the notion's function, whose depth is reached along the direction returned.

    Returns
    -------
    ndarray of shape (m, d)
        Unit vectors in the units of the input, pointing from the data's centre towards the point.

    Examples
    --------
    >>> optimal_directions([-5.0], [[1.0], [2.0], [4.0]])
    array([[-1.]])
    """
    name = "optimal_directions"
    one_of(f"depth.{name}", "notion", notion, NOTIONS)
    request = Request(name, points, data, method, ("random", "refined"), subsample, seed, threads)
    cloud, found = _solve(notion, request, n_directions)
    turned = towards(cloud.points, cloud.data, found.directions, NOTIONS[notion].side)
    return cloud.input_directions(turned)
