"""The search for the direction in which a point is least deep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamdepth.depth.cloud import Cloud, lengths, product, unit, winsorised
from streamdepth.depth.inputs import Floats, Request
from streamdepth.depth.kernels.basics import project
from streamdepth.depth.kernels.evolution import propose, select
from streamdepth.depth.kernels.univariate import floored_rule, keep_lowest

# Overwrites projected points (directions, points) with their depths in projected data.
Rule = Callable[[Floats, Floats, float, Floats], None]
# The depths (points, trials) of points along their own trial directions (points, trials, d).
Objective = Callable[[Floats], Floats]

RANDOM_DIRECTIONS = 1000
NO_BOUNDS = np.empty(0)
_BLOCK = 1 << 16  # Projected values held at once: they should stay in the cache.
_TRIALS = 8
_WEIGHTS = np.array([0.5, 0.3, 0.15, 0.05, 0.0, 0.0, 0.0, 0.0])
_FIRST_STEP, _LAST_STEP = 0.4, 0.005


class Optimum(NamedTuple):
    """Depths, and the directions that give them."""

    depths: Floats
    directions: Floats


def _projections(directions: Floats, columns: Floats) -> Floats:
    lines = np.empty((len(directions), columns.shape[1]))
    project(directions, columns, lines)
    return lines


def after_sorting(rule: Rule) -> Rule:
    def sorting_rule(lines: Floats, values: Floats, noise: float, bounds: Floats) -> None:
        lines.sort(axis=1)
        rule(lines, values, noise, bounds)

    return sorting_rule


def _aligned(rows: int, width: int) -> Floats:
    """An unfilled array that starts on a cache line, where vector stores are fastest."""
    space = np.empty(rows * width + 8)
    return space[-space.ctypes.data % 64 // 8 :][: rows * width].reshape(rows, width)


def _columns(rows: Floats) -> Floats:
    columns = _aligned(*rows.shape[::-1])
    columns[:] = rows.T
    return columns


def scan(request: Request, cloud: Cloud, rule: Rule, directions: Floats) -> Optimum:
    """The least depth of each point over directions that all the points share."""
    columns = _columns(cloud.data)
    lowest = np.full(len(cloud.points), np.inf)
    winner = np.zeros(len(cloud.points), dtype=np.int64)

    def task(part: slice) -> None:
        queries = _columns(cloud.points[part])
        size = max(1, _BLOCK // (columns.shape[1] + queries.shape[1]))
        size = min(size, len(directions))
        spaces = _aligned(size, columns.shape[1]), _aligned(size, queries.shape[1])
        for first in range(0, len(directions), size):
            block = directions[first : first + size]
            lines, values = (space[: len(block)] for space in spaces)
            project(block, columns, lines)
            project(block, queries, values)
            rule(lines, values, cloud.noise, lowest[part])
            keep_lowest(values, first, lowest[part], winner[part])

    request.share_out(task, len(lowest), 2e-9 * directions.size)
    return Optimum(lowest, directions[winner])


def _steps(random: np.random.Generator, budget: int, d: int) -> Floats:
    """For each round, opposite pairs of random steps, shorter from round to round."""
    rounds = budget // _TRIALS
    half = random.standard_normal((rounds, _TRIALS // 2, d))
    sizes = np.geomspace(_FIRST_STEP, _LAST_STEP, rounds) / np.sqrt(d)
    return np.concatenate([half, -half], axis=1) * sizes[:, None, None]


def _refine(objective: Objective, found: Optimum, steps: Floats) -> None:
    """Improve `found` in place. Moving to a mean of good trials smooths over small local minima."""
    centres = found.directions.copy()
    trials = np.empty((len(centres), _TRIALS, centres.shape[1]))
    for step in steps:
        propose(centres, step, trials)
        select(trials, objective(trials), _WEIGHTS, centres, found.directions, found.depths)


def _own_depths(cloud: Cloud, rule: Rule, columns: Floats, points: Floats) -> Objective:
    def objective(trials: Floats) -> Floats:
        values = (trials * points[:, None]).sum(axis=2)
        lines = _projections(trials.reshape(-1, cloud.rank), columns)
        rule(lines, values.reshape(-1, 1), cloud.noise, NO_BOUNDS)
        return values

    return objective


def _default_budget(n: int, d: int) -> int:
    """With few rows, depth is a rougher function of the direction, and a trial is cheaper."""
    return max(160 + 30 * d, min(200_000 // n, 400 * d))


def search(request: Request, cloud: Cloud, rule: Rule, method: str, budget: int | None) -> Optimum:
    """An upper bound on each depth, from about `budget` directions a point."""
    random, d = request.random(1), cloud.rank
    if method == "random":
        directions = unit(random.standard_normal((budget or RANDOM_DIRECTIONS, d)))
        return scan(request, cloud, rule, directions)
    budget = budget or _default_budget(*cloud.data.shape)
    shared = np.vstack([cloud.axes, random.standard_normal((budget // 4, d))])
    found = scan(request, cloud, rule, unit(shared))
    steps = _steps(random, budget - budget // 4, d)
    columns = np.ascontiguousarray(cloud.data.T)
    size = max(1, _BLOCK // (_TRIALS * len(cloud.data)))

    def task(part: slice) -> None:
        for first in range(part.start, part.stop, size):
            few = slice(first, min(first + size, part.stop))
            objective = _own_depths(cloud, rule, columns, cloud.points[few])
            own = unit(cloud.points[few])
            depths = objective(own[:, None])[:, 0]
            better = depths < found.depths[few]
            found.depths[few][better], found.directions[few][better] = depths[better], own[better]
            _refine(objective, Optimum(found.depths[few], found.directions[few]), steps)

    request.share_out(task, len(cloud.points), 6e-9 * budget * len(cloud.data))
    return found


def towards(points: Floats, data: Floats, directions: Floats, centre: Callable) -> Floats:
    """Turn each direction so that its point projects above the centre of the data."""
    columns, size = np.ascontiguousarray(data.T), max(1, _BLOCK // len(data))
    below: NDArray[np.bool_] = np.empty(len(points), dtype=bool)
    for first in range(0, len(points), size):
        few = slice(first, first + size)
        values = (points[few] * directions[few]).sum(axis=1)
        below[few] = centre(_projections(directions[few], columns) - values[:, None]) > 0
    return np.where(below[:, None], -directions, directions)


def median_gap(gaps: Floats) -> Floats:
    return np.median(gaps, axis=1)


def refine_direction(
    point: Floats, data: Floats, starts: Floats, floor: Floats, seed: int
) -> Floats:
    """The unit direction, towards `point`, of the greatest projection outlyingness found.

    The scale along u is hypot(MAD, |floor * u|), so the data may be singular. The result is at
    least as good as each row of `starts`. All is in input units, and must be finite.
    """
    data, d = np.asarray(data, dtype=np.float64), len(point)
    centre = np.median(data, axis=0)
    scale = np.hypot(np.median(np.abs(data - centre), axis=0), floor)
    scale = np.where(scale > 0, scale, 1.0)
    with np.errstate(over="ignore"):
        rows = np.clip((np.vstack([data, point]) - centre) / scale, -1e100, 1e100)
    floors = np.diag(floor / scale)
    basis, axes = np.eye(d), np.eye(d)
    for _ in range(2):
        drawn_in = winsorised(rows[:-1], lengths(rows[:-1]))[1]
        variances, turn = np.linalg.eigh(drawn_in.T @ drawn_in + floors.T @ floors)
        sizes = np.sqrt(np.maximum(variances, 1e-14 * max(variances[-1], 1.0)))
        rows, floors, basis = (product(each, turn / sizes) for each in (rows, floors, basis))
        axes = axes @ (turn * sizes)
    columns, query = np.ascontiguousarray(rows[:-1].T), rows[-1:]

    def objective(trials: Floats) -> Floats:
        values = trials[0] @ query.T
        floored_rule(_projections(trials[0], columns), values, lengths(trials[0] @ floors.T))
        return values.reshape(1, -1)

    given = unit(np.reshape(starts, (-1, d)) * scale) @ axes
    trials = unit(np.vstack([given, query - np.median(rows[:-1], axis=0), axes]))
    depths = objective(trials[None])[0]
    found = Optimum(depths[[depths.argmin()]], trials[[depths.argmin()]])
    _refine(objective, found, _steps(np.random.default_rng(seed), min(160 + 30 * d, 2000), d))
    best = towards(query, rows[:-1], found.directions, median_gap)
    return unit(unit(best @ basis.T) / scale)[0]
