"""The state of a detector that has streamed, against a batch computation on its window."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamdepth import DepthDetector, depth
from streamdepth.detector.kernels.columns import MAD_PER_SIGMA
from streamdepth.detector.kernels.directions import EXTRA_ROWS
from tests.detector.kernels import naive

WINDOW = 200


def streamed(notion, width, **options):
    """A scorer refreshed at every row, its window and some queries, the last two standardised."""
    rng = np.random.default_rng(width)
    rows = rng.normal(size=(650, width)) @ (np.eye(width) + rng.random((width, width)) / width) + 5
    detector = DepthDetector(
        notion=notion, window_size=WINDOW, subsample=None, refresh_every=1, **options
    )
    detector.learn_many(rows[:600])
    window, queries = rows[600 - WINDOW : 600], rows[600:]
    centre, scale = np.median(window, axis=0), naive.mad(window) / MAD_PER_SIGMA
    scorer = detector.chain.reference.scorer
    return scorer, queries, (window - centre) / scale, (queries - centre) / scale


def directions(table, width):
    """The table's weights as (direction, column)."""
    groups = table.reshape(-1, width + EXTRA_ROWS, table.shape[1])[:, :width]
    return groups.transpose(0, 2, 1).reshape(-1, width).astype(float)


@pytest.mark.parametrize("width", [1, 3, 10, 20])
@pytest.mark.parametrize("notion", ["projection", "asymmetric_projection"])
def test_projection(notion, width):
    scorer, queries, window, points = streamed(notion, width)
    weights = directions(scorer.table, width)[: 240 + width]
    ordered = np.sort(window @ weights.T, axis=0)
    median = np.median(ordered, axis=0)
    above = below = naive.mad(ordered)
    if notion == "asymmetric_projection":
        above = np.median(ordered[WINDOW // 2 :], axis=0) - median
        below = median - np.median(ordered[: WINDOW // 2], axis=0)
    deviation = points @ weights.T - median
    scale = np.where(deviation > 0, above, below)
    wide = np.sort(np.abs(ordered - median), axis=0)[189] * 0.6744897 / 1.959964
    scale[:, 240:] = np.maximum(scale, wide)[:, 240:] / 0.85
    radial = naive.radial(points, window) if notion == "projection" and width > 4 else 0
    expected = np.maximum((np.abs(deviation) / scale).max(axis=1), radial)
    assert_allclose(scorer.outlyingness(queries), expected, rtol=1e-4)


@pytest.mark.parametrize("width", [5, 16, 17, 40])
def test_the_radial_table_gives_the_discounted_whitened_length(width):
    scorer, _, window, points = streamed("projection", width)
    found = np.linalg.norm(points @ directions(scorer.radial, width).T, axis=1)
    assert_allclose(found, naive.radial(points, window), rtol=1e-4)


def test_directions_are_the_seeded_normals_whitened_then_the_columns():
    scorer, _, window, _ = streamed("projection", 3)
    scatter = naive.robust_scatter(window, np.full(3, 1e-4))
    tight, loose = (np.linalg.inv(np.linalg.cholesky(scatter + s * np.eye(3))) for s in (1e-4, 0.2))
    normals = np.random.RandomState(0).standard_normal((240, 3))
    random = np.where(np.arange(240)[:, None] % 16 < 4, normals @ tight, normals @ loose)
    assert_allclose(directions(scorer.table, 3)[:243], np.r_[random, tight.T @ tight], atol=1e-4)


@pytest.mark.parametrize("width", [1, 2, 5])
def test_halfspace(width):
    scorer, queries, window, points = streamed("halfspace", width)
    weights = directions(scorer.table, width)[: 240 + width]
    beyond = ((window @ weights.T)[None] >= (points @ weights.T)[:, None]).mean(axis=1)
    expected = np.minimum(beyond, 1 - beyond).min(axis=1)
    found = np.exp(-(scorer.outlyingness(queries) ** 2) / 2)
    assert np.isclose(found, expected, atol=1e-9).mean() >= 0.96  # a near tie counts as a tie
    assert_allclose(found, expected, atol=1.01 / WINDOW)


def test_spatial():
    scorer, queries, window, points = streamed("spatial", 4)
    gaps = (points[:, None] - window) @ scorer.tight.T
    units = gaps / np.linalg.norm(gaps, axis=2, keepdims=True)
    expected = 1 - np.linalg.norm(units.mean(axis=1), axis=1)
    assert_allclose(np.exp(-(scorer.outlyingness(queries) ** 2) / 2), expected, atol=1e-5)


def test_mahalanobis():
    scorer, queries, window, points = streamed("mahalanobis", 4)
    found = 1 / (1 + scorer.outlyingness(queries) ** 2)
    assert_allclose(found, depth.mahalanobis(points, window), rtol=1e-3)


def test_box():
    scorer, queries, window, points = streamed("box", 20)
    outside = ((points < window.min(axis=0)) | (points > window.max(axis=0))).any(axis=1)
    assert outside.any()
    assert_array_equal(scorer.outlyingness(queries) > 1, outside)


@pytest.mark.parametrize("width", [1, 2])
def test_projection_depth_is_close_to_the_exact_one(width):
    scorer, queries, window, points = streamed("projection", width)
    exact = depth.projection(points, window, method="exact")
    excess = 1 / (1 + scorer.outlyingness(queries)) - exact
    assert excess.min() > -1e-5
    assert excess.max() < (1e-5 if width == 1 else 0.02)


def test_a_staged_refresh_stays_close_to_a_whole_refit():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(5300, 6)) + np.linspace(0, 0.5, 5300)[:, None]
    staged, refitted = DepthDetector(), DepthDetector(window="fixed", subsample=None)
    staged.learn_many(rows)
    refitted.learn_many(rows[-1000:])
    queries = 2 * rng.normal(size=(500, 6))
    assert np.abs(staged.score_many(queries) - refitted.score_many(queries)).mean() < 0.012
