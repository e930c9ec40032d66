from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from streamdepth import depth
from streamdepth.errors import ConfigError, InputError, LimitError
from tests.depth.cases import disguises, gaussian, lattice

TALK_LEVELS = [2, 5, 9, 13, 17, 25, 33, 41, 49, 57, 65, 68]


def area(polygon):
    x, y = (polygon - polygon[:1]).T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def naive_region(data, count):
    """Cut by every line through two rows, in exact arithmetic, and keep the extreme points."""
    polygon = [
        np.array([Fraction(x), Fraction(y)])
        for x, y in [(-99, -99), (99, -99), (99, 99), (-99, 99)]
    ]
    normals = {(b[1] - a[1], a[0] - b[0]) for a, b in combinations(data.tolist(), 2)}
    for u in normals | {(-x, -y) for x, y in normals}:
        limit, cut = int(np.sort(data @ u)[-count]), []
        for here, ahead in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            over, next_over = here @ u - limit, ahead @ u - limit
            cut += [here] * (over <= 0)
            if over * next_over < 0:
                cut.append((over * ahead - next_over * here) / (over - next_over))
        polygon = cut
    corners = sorted({tuple(vertex) for vertex in polygon})
    inner = {
        b
        for a, b, c in combinations(corners, 3)
        if (b[0] - a[0]) * (c[1] - a[1]) == (b[1] - a[1]) * (c[0] - a[0])
    }
    return np.array([corner for corner in corners if corner not in inner], float).reshape(-1, 2)


@pytest.mark.parametrize("seed", range(16))
def test_every_level_on_a_grid(seed):
    data = lattice(seed, 13, 2)[1]
    for count in range(1, 11):
        expected = naive_region(data, count)
        for name, write in disguises(2).items():
            region, wanted = depth.halfspace_region(write(data), count / 13), write(expected)
            assert region.shape == wanted.shape, (name, count)
            slack = 1e-9 * np.ptp(write(data), axis=0) + 2 * np.spacing(np.abs(write(data)).max(0))
            for vertex in wanted:
                assert (np.abs(region - vertex) <= slack).all(axis=1).any(), (name, count)
            if name != "timestamps":  # There, floats are too coarse to hold a vertex.
                assert len(region) < 3 or area(region) > 0
                assert (depth.halfspace(region, write(data)) >= count / 13).all(), (name, count)


def test_baby_regions(reference):
    data, depths = (
        np.array(reference["baby"]["data"]),
        np.array(reference["baby"]["depths"]["halfspace"]),
    )
    areas = []
    for count in [*TALK_LEVELS, 70]:
        region = depth.halfspace_region(data, count / 161)
        areas.append(area(region))
        assert (depth.halfspace(region, data) >= count / 161).all()
        edges = (region + np.roll(region, 1, axis=0)) / 2
        beyond = edges + 1e-7 * (edges - region.mean(axis=0))
        assert (depth.halfspace(beyond, data) < count / 161).all()
        assert ((depth.zonoid(data, region) > 0) == (depths > (count - 0.5) / 161)).all()
    assert (np.diff([*areas, 0]) < 0).all()
    assert len(depth.halfspace_region(data, 71 / 161)) == 2
    assert depth.halfspace_region(data, 0.6).shape == (0, 2)


def test_the_lowest_level_is_the_hull():
    data = gaussian(0, 500, 2)[1]
    region = depth.halfspace_region(data, 1e-6)
    assert sorted(region.tolist()) == sorted(data[ConvexHull(data).vertices].tolist())


def test_a_level_near_a_count_means_that_count():
    data = gaussian(1, 30, 2)[1]
    at, above = depth.halfspace_region(data, 7 / 30), depth.halfspace_region(data, 8 / 30)
    assert_allclose(depth.halfspace_region(data, 7 / 30 + 9e-10), at)
    assert_allclose(depth.halfspace_region(data, 7 / 30 + 2e-9), above)


def test_collinear_and_equal_rows():
    line = [[0.1 * i, 0.3 * i + 1] for i in range(5)]
    assert sorted(depth.halfspace_region(line, 0.4).tolist()) == [line[1], line[3]]
    assert depth.halfspace_region(line, 0.6).tolist() == [line[2]]
    assert depth.halfspace_region(line, 0.8).shape == (0, 2)
    assert depth.halfspace_region([[1, 2]] * 3, 1).tolist() == [[1, 2]]


def test_refusals():
    for level in (0, -1, 1.1, np.nan, "0.5", None, True):
        with pytest.raises(ConfigError, match="level="):
            depth.halfspace_region(np.eye(2), level)
    with pytest.raises(InputError, match="3 columns, expected 2"):
        depth.halfspace_region(np.eye(3), 0.5)
    with pytest.raises(LimitError, match="sample"):
        depth.halfspace_region(np.zeros((10**6, 2)), 0.5)
