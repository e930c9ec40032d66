"""Sorting, scaling, scatter and context, each against its twin."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal

from streamdepth.detector.kernels import context, scaling, steps, whitening, window
from streamdepth.detector.kernels.blame import blame
from streamdepth.detector.kernels.columns import COLUMN, fit_columns
from streamdepth.jit import sorting
from streamdepth.jit.lanes import LANES, new_table, store
from tests.detector.kernels import naive


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def unit_scaling(scatter, tolerant=False):
    columns = np.zeros(len(scatter), COLUMN)
    columns[["scale", "inverse"]] = 1
    return scaling.Scaling(columns, np.linalg.inv(scatter), tolerant)


def random_scatter(rng, width):
    return np.atleast_2d(np.corrcoef(rng.normal(size=(width, 3 * width))))


@njit
def median_and_mad(table, count, out):
    median = sorting.sorted_median(table, 0, count)
    store(out, 0, median)
    store(out, 1, sorting.sorted_mad(table, count, median))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_network_sorts_every_length(rng, dtype):
    for count in [*range(1, 140), 255, 256, 257, 511, 512, 513, 1000]:
        values = rng.normal(size=(count, LANES)).round(1).astype(dtype)
        table = new_table(sorting.sortable_rows(count), dtype)
        table[:count] = values
        sorting.sort_lanes(table, count)
        assert_array_equal(table[:count], np.sort(values, axis=0))


def test_median_and_mad(rng):
    out = np.empty((2, LANES), np.float32)
    for count in range(1, 70):
        values = np.sort(rng.integers(20, size=(count, LANES)), axis=0).astype(np.float32)
        median_and_mad(values, count, out)
        assert_array_equal(out, [np.median(values, axis=0), naive.mad(values)])


@pytest.mark.parametrize("count", [100, 101])
def test_columns_have_median_and_scale(rng, count):
    sample = np.c_[rng.lognormal(size=(count, 18)), rng.poisson(3, count), rng.random(count) < 0.1]
    sample[:7, 0] = np.nan
    columns = np.zeros(20, COLUMN)
    assert fit_columns(sample, columns)
    assert_allclose(columns["centre"], np.nanmedian(sample, axis=0))
    scales = [naive.column_scale(column[~np.isnan(column)]) for column in sample.T]
    assert_allclose(columns["scale"], scales)


@pytest.mark.parametrize("width", [1, 3, 17])
def test_scatter_and_whitening(rng, width):
    points = rng.standard_t(2, (200, width)) @ random_scatter(rng, width)
    noise = rng.random(width) / 10
    scatter = whitening.robust_scatter(points, noise, 0.01)
    assert_allclose(scatter, naive.robust_scatter(points, noise + 0.01), atol=1e-10)

    shrunk = scatter + np.diag(noise + 0.01)
    matrix = whitening.whitener(scatter, noise, 0.01)
    assert_allclose(matrix, np.linalg.inv(np.linalg.cholesky(shrunk)), atol=1e-9)
    assert_allclose(whitening.precision_of(matrix), np.linalg.inv(shrunk), atol=1e-9)
    assert_allclose(whitening.whiten(points, matrix), points @ matrix.T, atol=1e-9)
    lengths = np.linalg.norm(points @ matrix.T, axis=1)
    assert_allclose(whitening.whitened_lengths(points, matrix), lengths)


def test_gaps_tolerances_and_sides_give_the_most_ordinary_row(rng):
    for _ in range(20):
        scaled, row = unit_scaling(random_scatter(rng, 5), True), 2 * rng.normal(size=5)
        columns = scaled.columns
        columns["may_rise"], columns["may_fall"] = [0, 0, 1, np.inf, 0], [0, 0, 1, 0, 0]
        low, high = row - columns["may_fall"], row + columns["may_rise"]
        row[4], low[4], high[4] = np.nan, -np.inf, np.inf
        expected = naive.nearest_in_box(scaled.precision, low, high)
        assert_allclose(scaling.standardise_rows(scaled, row[None])[0], expected, atol=1e-4)


@pytest.mark.parametrize("span", [1, 3])
@pytest.mark.parametrize("gap", [False, True])
def test_blame_is_the_conditional_residual(rng, span, gap):
    scatter, point = random_scatter(rng, 4 * span), rng.uniform(-2.5, 2.5, 4 * span)
    point[3 * span :] += np.nan if gap else 0
    squares, expected = np.full((2, 4), np.nan)
    for feature in range(4 - gap):
        own = list(range(feature * span, (feature + 1) * span))
        residual, covariance = naive.conditional_residual(scatter, point, own)
        squares[feature] = residual @ np.linalg.solve(covariance, residual)
        expected[feature] = point[own[0]] - residual[0]
    shares, values, _ = blame(point[None], unit_scaling(scatter), span)
    assert_allclose(shares[0], squares / np.nansum(squares))
    assert_allclose(values[0], expected)


@pytest.mark.parametrize(("lags", "smoothing"), [(0, 1.0), (2, 1.0), (0, 0.2), (3, 0.4)])
def test_context(rng, lags, smoothing):
    readings = rng.normal(size=(60, 2)).cumsum(axis=0)
    averages, earlier = np.zeros(2, context.AVERAGES), np.full((lags, 2), np.nan)
    averages["detrended"][1] = 1
    memory = context.Memory(averages, np.zeros(2, steps.STEP), earlier, smoothing, 0)
    expected = np.hstack([naive.context(readings[:, j], lags, smoothing, j) for j in range(2)])
    assert_allclose(context.transform(readings, memory, True, 0)[0], expected, atol=1e-12)


def kept_rows(kind, recency, seed=0):
    kept = np.zeros((500, 1))
    window.admit_rows(window.Window(kept, kind, seed, recency), 0, np.arange(20_000.0)[:, None])
    return np.sort(kept[:, 0])


def test_sliding_and_fixed_windows():
    assert_array_equal(kept_rows(window.SLIDING, np.inf), np.arange(19_500, 20_000))
    assert_array_equal(kept_rows(window.FIXED, np.inf), np.arange(500))


def test_a_reservoir_keeps_all_ages_alike():
    kept = np.concatenate([kept_rows(window.RESERVOIR, np.inf, seed) for seed in range(20)])
    assert_allclose(np.histogram(kept, 10, (0, 20_000))[0], 1000, rtol=0.1)


def test_recency_is_the_mean_age():
    kept = np.concatenate([kept_rows(window.RESERVOIR, 2000.0, seed) for seed in range(20)])
    assert (20_000 - kept).mean() == pytest.approx(2000, rel=0.05)


def test_a_subsample_takes_one_row_from_each_stretch():
    rows = np.arange(1000.0)[:, None]
    first, second = (window.draw_sample(rows, 100, 0, draw)[:, 0] for draw in (1, 2))
    assert_array_equal(first // 10, np.arange(100))
    assert (first != second).mean() > 0.8
    assert_array_equal(window.draw_sample(rows, 5000, 0, 1), rows)
