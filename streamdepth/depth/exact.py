"""Exact minima over directions, for data of rank 2 or more, and what each costs in seconds."""

import itertools
import math

import numpy as np

from streamdepth.depth.cloud import Cloud, lengths, unit
from streamdepth.depth.faces import weighted_mean_depth
from streamdepth.depth.inputs import CHEAP_POINT_SECONDS, Floats, Request, binomial
from streamdepth.depth.kernels import angles, levels, linear_program, univariate
from streamdepth.depth.kernels.slabs import critical_slabs
from streamdepth.depth.planar import corners, sweep_seconds
from streamdepth.depth.search import Optimum
from streamdepth.depth.subsets import all_subsets
from streamdepth.errors import LimitError

_MAX_PATTERN_DIMENSIONS = 8


def _no_exact_method(request: Request, found: str, expected: str) -> tuple[float, float]:
    if request.method == "exact":
        raise LimitError(
            f"{request.place}: found {found}, but the exact method needs {expected}; "
            "use method='refined'"
        )
    return math.inf, math.inf


def _over_slabs(request: Request, cloud: Cloud, slabs: Floats, directions: Floats) -> Optimum:
    depths, winner = np.empty(len(cloud.points)), np.empty(len(cloud.points), dtype=np.int64)

    def task(part: slice) -> None:
        points = cloud.points[part]
        univariate.lowest_over_slabs(points, slabs, cloud.noise, depths[part], winner[part])

    request.share_out(task, len(depths), 1e-9 * slabs.size)
    return Optimum(depths, directions[winner])


def projection_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    if d == 2:
        return sweep_seconds(n), 1e-7 * n
    if n % 2 == 0 or d > _MAX_PATTERN_DIMENSIONS:
        expected = (
            f"one or two dimensions, or an odd number of rows in up to {_MAX_PATTERN_DIMENSIONS}"
        )
        return _no_exact_method(request, f"{n} rows in {d} dimensions", expected)
    candidates = binomial(n, d + 1) * 3.0 ** (d + 1) / 2
    return 1e-9 * candidates * (n + 10), 2e-9 * candidates * d / n**1.5


def _patterns(d: int) -> Floats:
    """Columns of -1, 0 and 1 with a zero in them, up to sign."""
    signs = itertools.product((0.0, 1.0, -1.0), repeat=d + 1)
    kept = [each for each in signs if 0 in each and next(filter(None, each), 0) > 0]
    return np.ascontiguousarray(np.transpose(kept))


def _enumerate_slabs(request: Request, cloud: Cloud) -> Optimum:
    (n, d), errors = cloud.data.shape, cloud.errors()
    patterns, space = _patterns(d), np.empty((1 << 16, d + 2))
    best = Optimum(np.full(len(cloud.points), np.inf), np.ones_like(cloud.points))
    for subsets in all_subsets(n, d + 1):
        while len(subsets):
            count, done = critical_slabs(cloud.data, errors, patterns, subsets, space)
            subsets, slabs = subsets[done:], space[:count] / lengths(space[:count, :d])[:, None]
            if count:
                slabs = np.vstack([slabs, slabs * np.append(-np.ones(d + 1), 1.0)])
                found = _over_slabs(request, cloud, slabs, slabs[:, :d])
                better = found.depths < best.depths
                best.depths[better] = found.depths[better]
                best.directions[better] = found.directions[better]
    return best


def projection(request: Request, cloud: Cloud) -> Optimum:
    if cloud.rank > 2:
        return _enumerate_slabs(request, cloud)
    slabs = corners(cloud, levels.TWO_SIDED).slabs
    return _over_slabs(request, cloud, slabs, slabs[:, :-2])


def asymmetric_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    if d == 2:
        return sweep_seconds(n), 1e-7 * n
    return _no_exact_method(request, f"{d} dimensions", "one or two")


def asymmetric_projection(request: Request, cloud: Cloud) -> Optimum:
    # The scale jumps where a row meets the median, so the supremum is a limit from one side.
    slabs, inward, _ = corners(cloud, levels.ONE_SIDED)
    return _over_slabs(request, cloud, slabs, inward)


def halfspace_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    sweeps = binomial(n, d - 2) if 2 * d <= n else 2.0 ** min(n, 500)
    return 0.0, 4e-8 * n * sweeps


def halfspace(request: Request, cloud: Cloud) -> Optimum:
    """The depths are counts of rows."""
    found, errors = Optimum(np.empty(len(cloud.points)), np.ones_like(cloud.points)), cloud.errors()

    def task(part: slice) -> None:
        counts, normals = found.depths[part], found.directions[part]
        angles.exact_halfspace(cloud.points[part], cloud.data, errors, cloud.noise, counts, normals)

    request.share_out(task, len(cloud.points), halfspace_cost(request, *cloud.data.shape)[1])
    return found


def zonoid_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    return 0.0, 2e-8 * d * (n + d * d) * (2 + d / 10)


def _programs(request: Request, cloud: Cloud) -> Optimum:
    """The greatest total weight for each point: 0 outside the hull, NaN if it did not settle."""
    points = cloud.points
    found, errors = Optimum(np.empty(len(points)), np.empty_like(points)), cloud.errors()

    def task(part: slice) -> None:
        totals, away = found.depths[part], found.directions[part]
        linear_program.total_weights(points[part], cloud.data, errors, cloud.noise, totals, away)

    request.share_out(task, len(points), zonoid_cost(request, *cloud.data.shape)[1])
    return found


def zero_outside_hull(request: Request, cloud: Cloud, found: Optimum) -> None:
    """Correct a search's result for the points outside the hull, where that is cheap."""
    if zonoid_cost(request, *cloud.data.shape)[1] <= CHEAP_POINT_SECONDS:
        totals, away = _programs(request, cloud)
        missed = (totals == 0) & (found.depths > 0)
        found.depths[missed], found.directions[missed] = 0.0, unit(away[missed])


def zonoid(request: Request, cloud: Cloud) -> Optimum:
    found = _programs(request, cloud)
    if np.isnan(found.depths).any():
        raise LimitError(
            f"{request.place}: the linear program did not settle within its limit on steps; "
            "use method='refined'"
        )
    return Optimum(np.minimum(found.depths / len(cloud.data), 1.0), unit(found.directions))


def weighted_mean_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    return 0.0, 25 * d * (d - 1) * (3e-8 * n + 2e-9 * d * (n + d))


def weighted_mean(kind: int, request: Request, cloud: Cloud) -> Optimum:
    cloud.shift(cloud.whiten_by_moments())
    found, n = zonoid(request, cloud), len(cloud.data)
    inside = np.flatnonzero(found.depths)

    def task(part: slice) -> None:
        for q in inside[part]:
            found.depths[q], found.directions[q] = weighted_mean_depth(
                kind, cloud.points[q], cloud.data, cloud.noise, n
            )

    request.share_out(task, len(inside), weighted_mean_cost(request, n, cloud.rank)[1])
    return found
