"""The postulates D1 to D4 of a depth, for the notions that claim them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from streamdepth import depth
from tests.depth.cases import DIRECTIONAL, NOTIONS, lattice

seeded = settings(max_examples=20, derandomize=True, deadline=None, database=None)


@st.composite
def samples(draw, notion):
    """Points and rows, on a grid or not, at a size where the exact method is quick."""
    d = draw(st.integers(1, 2 if "projection" in notion else 3))
    seed, n = draw(st.integers(0, 10**6)), draw(st.integers(7, 16))
    random = np.random.default_rng(seed)
    if draw(st.booleans()):
        return *lattice(seed, n, d), random
    data = random.standard_t(3, (n, d))
    return np.vstack([data[:3], random.normal(size=(5, d))]), data, random


def rotation(random, d):
    return np.linalg.qr(random.normal(size=(d, d)))[0]


@pytest.mark.parametrize("notion", NOTIONS)
@seeded
@given(st.data())
def test_d1_translation_invariance(notion, source):
    function, (points, data, random) = getattr(depth, notion), source.draw(samples(notion))
    shift = random.uniform(-1000, 1000, data.shape[1])
    assert_allclose(function(points + shift, data + shift), function(points, data), atol=1e-9)


@pytest.mark.parametrize("notion", NOTIONS)
@seeded
@given(st.data())
def test_d2_linear_invariance(notion, source):
    function, (points, data, random) = getattr(depth, notion), source.draw(samples(notion))
    d = data.shape[1]
    matrix = 3.7 * rotation(random, d)
    if notion != "lens":  # Which claims only rotations and a common scale.
        matrix = (
            matrix
            * random.uniform(0.2, 1, d)
            @ rotation(random, d)
            * 10 ** random.uniform(-6, 6, d)
        )
    assert_allclose(function(points @ matrix, data @ matrix), function(points, data), atol=1e-9)


@pytest.mark.parametrize("notion", [name for name in NOTIONS if name != "majority"])
@seeded
@given(st.data(), st.sampled_from([1e9, 1e30, 1e299]))
def test_d3_vanishing_at_infinity(notion, source, distance):
    _, data, random = source.draw(samples(notion))
    depths = getattr(depth, notion)(distance * rotation(random, data.shape[1]), data)
    assert ((depths >= 0) & (depths < 1e-6)).all()


@pytest.mark.parametrize(
    "notion", [*DIRECTIONAL, "convex_hull_peeling", "mahalanobis", "lp", "simplicial_volume"]
)
@seeded
@given(st.data())
def test_d4_monotone_on_rays(notion, source):
    """No segment has a dip: so depth falls along each ray from any deepest point."""
    points, data, _ = source.draw(samples(notion))
    for start, end in ((data.mean(axis=0), 3 * points[-1]), (points[0], points[1]), points[-2:]):
        depths = getattr(depth, notion)(np.linspace(start, end, 17), data)
        peak = depths.argmax()
        assert (np.diff(depths[: peak + 1]) >= -1e-9).all()
        assert (np.diff(depths[peak:]) <= 1e-9).all()
