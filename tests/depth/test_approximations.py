"""Accuracy floors, optimal directions, and results that depend on the arguments alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamdepth import depth
from streamdepth.depth.search import refine_direction
from tests.depth.cases import DIRECTIONAL, NOTIONS, OVER_SUBSETS, disguises, gaussian, lattice


@pytest.mark.parametrize(
    ("notion", "n", "d", "random", "refined"),
    [
        ("projection", 200, 2, 0.002, 0.002),
        ("projection", 41, 3, 0.03, 0.015),
        ("asymmetric_projection", 200, 2, 0.003, 0.003),
        ("halfspace", 200, 3, 0.005, 0.003),
        ("zonoid", 200, 5, 0.02, 0.001),
        ("expected_convex_hull", 100, 4, 0.005, 0.001),
        ("geometrical", 100, 4, 0.03, 0.005),
    ],
)
def test_searches_bound_the_depth_closely_from_above(notion, n, d, random, refined):
    function, (points, data) = getattr(depth, notion), gaussian(0, n, d)
    exact = function(points, data, method="exact")
    for method, floor in (("random", random), ("refined", refined)):
        excess = function(points, data, method=method) - exact
        assert excess.min() >= -1e-9
        assert excess.mean() < floor, method


@pytest.mark.parametrize("method", ["random", "refined"])
def test_a_geometrical_search_is_zero_outside_the_hull(method):
    points, data = gaussian(0, 100, 4, m=100)
    outside = points[depth.zonoid(points, data) == 0]
    assert len(outside) > 20
    assert not depth.geometrical(outside, data, method=method, n_directions=16).any()
    away = depth.optimal_directions(outside, data, "geometrical", method=method, n_directions=16)
    assert ((outside * away).sum(axis=1) > (data @ away.T).max(axis=0)).all()


@pytest.mark.parametrize("notion", DIRECTIONAL)
def test_searches_stay_above_the_depth_on_ties(notion):
    function, write = getattr(depth, notion), disguises(2)["tenths"]
    for seed in range(8):
        points, data = map(write, lattice(seed, 15, 2))
        for method in ("random", "refined"):
            found = function(points, data, method=method, n_directions=200)
            assert (found >= function(points, data) - 1e-9).all(), (seed, method)


@pytest.mark.parametrize("notion", ["projection", "asymmetric_projection", "halfspace"])
def test_refining_beats_as_many_random_directions(notion):
    function, (points, data) = getattr(depth, notion), gaussian(0, 500, 10)
    points = (points + data.mean(axis=0)) / 2
    refined, random = (
        function(points, data, method=name, n_directions=500) for name in ("refined", "random")
    )
    assert refined.mean() < 0.9 * random.mean()


@pytest.mark.parametrize("notion", OVER_SUBSETS)
def test_random_subsets(notion):
    function, (points, data) = getattr(depth, notion), gaussian(0, 40, 3)
    exact = function(points, data, method="exact")
    few, many = (
        np.abs(function(points, data, method="random", n_subsets=count) - exact).max()
        for count in (100, 40_000)
    )
    assert 0 < many < 0.01 < few


@pytest.mark.parametrize("notion", [name for name in NOTIONS if name != "convex_hull_peeling"])
def test_subsample(notion):
    function, (points, data) = getattr(depth, notion), gaussian(0, 500, 2)
    data = data[np.argsort(data[:, 0])]
    full = function(points, data)
    assert 0 < np.abs(function(points, data, subsample=250) - full).mean() < 0.04
    assert_array_equal(function(points, data, subsample=10**9), full)


def test_a_subsample_keeps_the_order_of_peeling_depths():
    points, data = gaussian(0, 1000, 2, m=100)
    full, part = (depth.convex_hull_peeling(points, data, subsample=size) for size in (None, 300))
    assert np.corrcoef(full, part)[0, 1] > 0.97


@pytest.mark.parametrize(
    ("notion", "method"),
    [(name, "exact") for name in NOTIONS]
    + [(name, "random") for name in DIRECTIONAL + OVER_SUBSETS]
    + [(name, "refined") for name in DIRECTIONAL],
)
def test_neither_threads_nor_other_points_change_a_bit(notion, method):
    function = getattr(depth, notion)
    points, data = gaussian(0, 51, 2 if "projection" in notion and method == "exact" else 3, m=11)
    alone = function(points, data, method=method, threads=1)
    assert_array_equal(function(points, data, method=method, threads=3), alone)
    assert_array_equal(function(points[7], data, method=method), alone[7:8])


@pytest.mark.parametrize("notion", DIRECTIONAL + OVER_SUBSETS)
def test_the_seed_changes_the_draws(notion):
    function, (points, data) = getattr(depth, notion), gaussian(0, 51, 3)
    few = {"n_directions" if notion in DIRECTIONAL else "n_subsets": 20}
    first, second = (function(points, data, method="random", seed=seed, **few) for seed in (0, 1))
    assert (first != second).any()


@pytest.mark.parametrize("notion", DIRECTIONAL)
@pytest.mark.parametrize(
    ("method", "d"),
    [("auto", 1), ("exact", 2), ("auto", 3), ("auto", 4), ("random", 5), ("refined", 5)],
)
def test_the_depth_is_reached_along_the_optimal_direction(notion, method, d):
    function, (points, data) = getattr(depth, notion), gaussian(3, 25, d, m=10)
    points = (points + data.mean(axis=0)) / 2
    points[0] = 30 * points[0] - 29 * data.mean(axis=0)
    directions = depth.optimal_directions(points, data, notion, method=method)
    assert_allclose(np.linalg.norm(directions, axis=1), 1)
    along = [
        function([z @ u], (data @ u)[:, None])[0] for z, u in zip(points, directions, strict=True)
    ]
    assert_allclose(along, function(points, data, method=method), atol=1e-6)
    centre = np.median if "projection" in notion or notion == "halfspace" else np.mean
    assert ((points * directions).sum(axis=1) >= centre(data @ directions.T, axis=0)).all()


@pytest.mark.parametrize("d", [2, 3, 4])
def test_the_best_halfspace_holds_the_count_on_a_grid(d):
    for seed in range(12):
        points, data = lattice(seed, 14, d)
        directions = depth.optimal_directions(points, data, "halfspace", method="exact")
        held = (((data - points[:, None]) * directions[:, None]).sum(axis=2) >= 0).mean(axis=1)
        assert_allclose(held, depth.halfspace(points, data, method="exact"))


def test_a_point_off_a_constant_column_is_explained_by_it():
    points, data = gaussian(0, 50, 3, m=1)
    data[:, 1], points[:, 1] = 7.0, 6.9
    assert_allclose(depth.optimal_directions(points, data), [[0, -1, 0]], atol=1e-9)


def test_refine_direction_improves_on_its_starts_in_singular_data():
    data = gaussian(0, 200, 5)[1]
    data[:, 3], data[:, 4] = 2.0, data[:, 0] + data[:, 1]
    floor = 1e-3 * np.maximum(data.std(axis=0), 1e-3)
    point = data[0] + [0, 0, 0, 0, data[:, 4].std()]

    def outlyingness(u):
        centre = np.median(data @ u)
        scale = np.hypot(np.median(np.abs(data @ u - centre)), np.linalg.norm(floor * u))
        return (point @ u - centre) / scale

    found = refine_direction(point, data, np.eye(5), floor, 0)
    assert np.linalg.norm(found) == pytest.approx(1)
    assert outlyingness(found) >= 0.99 * outlyingness(np.array([-1.0, -1, 0, 0, 1])) > 100
    again = refine_direction(point, data, -found[None], floor, 1)
    assert outlyingness(again) >= outlyingness(found) * (1 - 1e-9)
