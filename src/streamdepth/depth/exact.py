"""Exact minima over directions, for data of rank 2 or more, and what each costs in seconds."""

import math

import numpy as np

from streamdepth.depth.cloud import Cloud
from streamdepth.depth.inputs import Floats, Request, binomial
from streamdepth.depth.planar import corners, sweep_seconds
from streamdepth.depth.search import Found
from streamdepth.errors import LimitError
from streamdepth.kernels.batch import angles, levels, univariate


def _no_exact_method(request: Request, found: str, expected: str) -> tuple[float, float]:
    if request.method == "exact":
        raise LimitError(
            f"{request.place}: found {found}, but the exact method needs {expected}; "
            "use method='refined'"
        )
    return math.inf, math.inf


def _over_slabs(request: Request, cloud: Cloud, slabs: Floats, directions: Floats) -> Found:
    depths, winner = np.empty(len(cloud.points)), np.empty(len(cloud.points), dtype=np.int64)

    def task(part: slice) -> None:
        points = cloud.points[part]
        univariate.lowest_over_slabs(points, slabs, cloud.noise, depths[part], winner[part])

    request.share_out(task, len(depths), 1e-9 * slabs.size)
    return Found(depths, directions[winner])


def projection_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    if d == 2:
        return sweep_seconds(n), 1e-7 * n
    return _no_exact_method(request, f"{d} dimensions", "one or two")


def projection(request: Request, cloud: Cloud) -> Found:
    slabs = corners(cloud, levels.TWO_SIDED).slabs
    return _over_slabs(request, cloud, slabs, slabs[:, :-2])


def asymmetric_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    if d == 2:
        return sweep_seconds(n), 1e-7 * n
    return _no_exact_method(request, f"{d} dimensions", "one or two")


def asymmetric_projection(request: Request, cloud: Cloud) -> Found:
    # The scale jumps where a row meets the median, so the supremum is a limit from one side.
    slabs, inward, _ = corners(cloud, levels.ONE_SIDED)
    return _over_slabs(request, cloud, slabs, inward)


def halfspace_cost(request: Request, n: int, d: int) -> tuple[float, float]:
    sweeps = binomial(n, d - 2) if 2 * d <= n else 2.0 ** min(n, 500)
    seconds = 4e-8 * n * sweeps
    # In the plane, no approximation is cheaper.
    return 0.0, min(seconds, 0.02) if d == 2 and request.method == "auto" else seconds


def halfspace(request: Request, cloud: Cloud) -> Found:
    """The depths are counts of rows."""
    found, errors = Found(np.empty(len(cloud.points)), np.ones_like(cloud.points)), cloud.errors()

    def task(part: slice) -> None:
        counts, normals = found.depths[part], found.directions[part]
        angles.exact_halfspace(cloud.points[part], cloud.data, errors, cloud.noise, counts, normals)

    request.share_out(task, len(cloud.points), halfspace_cost(request, *cloud.data.shape)[1])
    return found
