"""Exact methods against stored values, and against the definitions on data full of ties."""

import doctest
import importlib
import pkgutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from streamdepth import depth
from tests.depth import naive
from tests.depth.cases import NOTIONS, disguises, gaussian, lattice

CASES = [
    "gaussian_d2",
    "skewed_d2",
    "correlated_d3",
    "gaussian_d5",
    "univariate_d1",
    "grid_ties_d2",
    "baby",
]


def assert_close(found, expected, message=""):
    assert_allclose(found, expected, rtol=0, atol=1e-9, err_msg=message)


@pytest.mark.parametrize("name", CASES)
def test_reference_depths_with_no_options(reference, name):
    case = reference[name]
    for notion, expected in case["depths"].items():
        function = getattr(depth, "lp" if notion == "l2" else notion)
        assert_close(function(case["points"], case["data"]), expected, notion)


@pytest.mark.parametrize(
    ("notion", "n", "d", "samples"),
    [
        ("halfspace", 8, 1, 8),
        ("halfspace", 14, 2, 16),
        ("halfspace", 11, 3, 4),
        ("halfspace", 8, 4, 4),
        ("simplicial", 7, 1, 8),
        ("simplicial", 8, 2, 4),
        ("simplicial", 7, 3, 4),
        ("simplicial_volume", 7, 1, 4),
        ("simplicial_volume", 9, 2, 4),
        ("simplicial_volume", 8, 4, 4),
        ("majority", 8, 1, 8),
        ("majority", 10, 2, 12),
        ("majority", 9, 3, 8),
        ("convex_hull_peeling", 9, 1, 12),
        ("convex_hull_peeling", 14, 2, 4),
        ("convex_hull_peeling", 9, 3, 4),
        ("zonoid", 9, 1, 4),
        ("zonoid", 30, 2, 8),
        ("zonoid", 40, 5, 8),
        ("projection", 8, 1, 8),
        ("projection", 9, 2, 12),
        ("projection", 8, 2, 12),
        ("projection", 5, 3, 4),
        ("asymmetric_projection", 10, 1, 8),
        ("asymmetric_projection", 9, 2, 8),
        ("asymmetric_projection", 10, 2, 8),
        ("expected_convex_hull", 8, 1, 4),
        ("expected_convex_hull", 12, 2, 4),
        ("expected_convex_hull", 8, 3, 4),
        ("geometrical", 8, 1, 4),
        ("geometrical", 14, 2, 8),
        ("geometrical", 8, 3, 4),
    ],
)
def test_ties_count_however_the_grid_is_written(notion, n, d, samples):
    for seed in range(samples):
        points, data = lattice(seed, n, d)
        expected = [getattr(naive, notion)(point, data) for point in points]
        for name, write in disguises(d).items():
            found = getattr(depth, notion)(write(points), write(data), method="exact")
            assert_close(found, expected, f"seed {seed}, {name}")


@pytest.mark.parametrize("d", [1, 2, 3])
def test_lens_is_open_on_a_decimal_grid(d):
    for seed in range(8):
        points, data = lattice(seed, 15, d)
        expected = [naive.lens(point, data) for point in points]
        for name in ("whole", "tenths", "offset", "timestamps"):
            write = disguises(d)[name]
            assert_close(depth.lens(write(points), write(data)), expected, name)


def test_lens_sees_a_small_column_beside_a_large_one():
    points, data = (rows * [10**11, 1] for rows in lattice(1, 20, 2))
    assert_close(depth.lens(points, data), [naive.lens(point, data) for point in points])


@pytest.mark.parametrize(("n", "d"), [(1000, 5), (300, 12), (100, 30)])
def test_zonoid_agrees_with_a_general_solver(n, d):
    random = np.random.default_rng(d)
    for data in (random.standard_t(3, (n, d)), random.integers(0, 2, (n, d))):
        points = np.vstack([data[:3], (data[:3] + data[3:6]) / 2, (data[:3] + data.mean(0)) / 2])
        assert_close(depth.zonoid(points, data), [naive.zonoid(point, data) for point in points])


@pytest.mark.parametrize(
    "notion",
    [
        "halfspace",
        "simplicial",
        "majority",
        "convex_hull_peeling",
        "zonoid",
        "projection",
        "asymmetric_projection",
    ],
)
def test_a_gross_outlier_does_not_blur_the_other_rows(notion):
    for seed in range(3):
        points, data = lattice(seed, 9, 2)
        data[-1] = [10**6, 1]
        near = getattr(depth, notion)(points, data)
        assert_close(near, [getattr(naive, notion)(point, data) for point in points])
        data[-1] = [10**11, 1]
        assert_allclose(getattr(depth, notion)(points, data), near, atol=1e-4)


@pytest.mark.parametrize(
    "notion",
    [
        "halfspace",
        "zonoid",
        "projection",
        "asymmetric_projection",
        "expected_convex_hull",
        "geometrical",
    ],
)
@pytest.mark.parametrize("d", [1, 2])
def test_singular_data_is_judged_within_its_flat(notion, d):
    function, (points, data) = getattr(depth, notion), lattice(2, 11, d)
    lift = np.random.default_rng(0).normal(size=(d, 4)) * [1, 1e4, 0, 1e-3]
    assert_close(function(points @ lift + 0.7, data @ lift + 0.7), function(points, data))
    assert not function(points @ lift + [0.7, 0.7, 0.701, 0.7], data @ lift + 0.7).any()


@pytest.mark.parametrize("notion", ["simplicial", "convex_hull_peeling"])
@pytest.mark.parametrize("rank", [0, 1, 2])
def test_singular_data_keeps_the_dimension_in_its_counts(notion, rank):
    lift = np.array([[1, 2, 0], [0, 1, 3]]) * (np.arange(2) < rank)[:, None]
    points, data = (rows @ lift for rows in lattice(1, 7, 2))
    points[-1] += [0, 0, 1]
    expected = [getattr(naive, notion)(point, data) for point in points]
    assert_close(getattr(depth, notion)(points * 0.1, data * 0.1), expected)


def test_peeling_without_qhull():
    points, data = gaussian(0, 60, 6, m=0)
    points = np.vstack([data[:8], data.mean(axis=0)])
    rows, expected = data, np.zeros(len(points))
    while len(rows) > 7:
        expected += [naive.zonoid(point, rows) > 1e-9 for point in points]
        rows = rows[[naive.zonoid(row, rows) > 1.001 / len(rows) for row in rows]]
    for threads in (1, 3):
        assert_close(depth.convex_hull_peeling(points, data, threads=threads), expected / 60)


@pytest.mark.parametrize("p", [1, 1.5, 2, 50, np.inf])
def test_lp(p):
    points, data = np.split(np.random.default_rng(0).normal(size=(30, 3)) @ np.tri(3), [5])
    variances, turn = np.linalg.eigh(np.corrcoef(data.T))
    whitening = (turn / np.sqrt(variances)) @ turn.T / data.std(axis=0, ddof=1)[:, None]
    for scatter, matrix in ((None, np.eye(3)), ("moment", whitening)):
        distances = 10 * np.linalg.norm((points[:, None] - data) @ matrix / 10, p, axis=2)
        found = depth.lp(points, data, p=p, scatter=scatter)
        assert_close(found, 1 / (1 + distances.mean(axis=1)))


@pytest.mark.parametrize("n", [1, 2, 3, 64, 999, 1000])
def test_medians_whatever_the_distribution(n):
    random = np.random.default_rng(n)
    for line in (random.normal(size=n), random.integers(-2, 3, n), random.lognormal(0, 9, n)):
        for shift in (0, -1, 1e6):
            expected = [naive.projection(z, line[:, None] + shift) for z in line[:5, None] + shift]
            assert_close(depth.projection(line[:5, None] + shift, line[:, None] + shift), expected)


def test_spatial_without_whitening():
    assert_close(depth.spatial([0, 0], [[1, -1], [0, 0]], scatter=None), [0.5])


@pytest.mark.parametrize("d", [1, 3])
def test_mcd_resists_a_cluster_of_outliers(d):
    from sklearn.covariance import MinCovDet

    data = np.random.default_rng(0).normal(size=(100, d))
    data[:25] += 30
    expected = 1 / (1 + MinCovDet(random_state=0).fit(data).mahalanobis(data))
    found = depth.mahalanobis(data * 1e-6, data * 1e-6, scatter="mcd")
    assert_close(found, expected)
    assert found[:25].max() < 0.01 < depth.mahalanobis(data[:25], data).min()
    for function in (depth.spatial, depth.lp, depth.simplicial_volume):
        robust = function(data, data, scatter="mcd")
        assert robust[:25].mean() < robust[25:].mean()
        assert d == 1 or not np.allclose(robust, function(data, data))


@pytest.mark.parametrize("notion", [name for name in NOTIONS if name != "lens"])
@pytest.mark.parametrize("factor", [1e-250, 1e250])
def test_extreme_units(notion, factor):
    function, (points, data) = getattr(depth, notion), gaussian(0, 15, 2)
    assert_close(function(points * factor, data * factor), function(points, data))


def test_examples_in_docstrings():
    names = (f"{depth.__name__}.{module.name}" for module in pkgutil.iter_modules(depth.__path__))
    failed, tried = np.sum([doctest.testmod(importlib.import_module(name)) for name in names], 0)
    assert not failed
    assert tried >= len(depth.__all__)
