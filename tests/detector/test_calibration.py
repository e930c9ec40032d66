"""The false-alarm rate is kept, on clean and on polluted data."""

import numpy as np
import pytest

from streamdepth import DepthMonitor
from tests.detector.streams import normal

CONTINUOUS = {
    "normal": lambda rng, size: rng.standard_normal(size),
    "t(3)": lambda rng, size: rng.standard_t(3, size),
    "log-normal": lambda rng, size: rng.lognormal(size=size),
}
TIED = {
    "counts": lambda rng, size: rng.poisson(3, size),
    "rare counts": lambda rng, size: rng.poisson(0.3, size),
    "binary": lambda rng, size: rng.random(size) < 0.3,
    "rare binary": lambda rng, size: rng.random(size) < 0.02,
}
RATES = [(0.01, 0.5, 1.6), (0.001, 0.5, 1.6), (0.0001, 1 / 3, 3)]


@pytest.mark.parametrize("kind", CONTINUOUS)
@pytest.mark.parametrize("width", [1, 5, 50])
@pytest.mark.parametrize(("rate", "least", "most"), RATES)
def test_the_rate_is_kept(kind, width, rate, least, most):
    values = CONTINUOUS[kind](np.random.default_rng(7), (100_000, width))
    ratio = DepthMonitor(false_alarm_rate=rate).observe_many(values).anomaly.mean() / rate
    assert least <= ratio <= most


@pytest.mark.parametrize("kind", TIED)
@pytest.mark.parametrize("width", [1, 5, 50])
@pytest.mark.parametrize(("rate", "most"), [(rate, most) for rate, _, most in RATES])
def test_ties_only_lower_the_rate_and_hide_no_fault(kind, width, rate, most):
    values = TIED[kind](np.random.default_rng(7), (100_000, width))
    monitor = DepthMonitor(false_alarm_rate=rate)
    assert monitor.observe_many(values).anomaly.mean() / rate <= most
    # With few distinct rows no alert is right, so a fault has to show that alerts can happen.
    values = values[:1000].astype(float)
    values[::100, 0] = 10 * values.max()
    assert monitor.observe_many(values).anomaly[::100].all()


def test_p_values_are_uniform():
    p_values = DepthMonitor().observe_many(normal(50_000, 5)).p_value[100:]
    for level in (0.005, 0.05, 0.2, 0.5, 0.9):
        assert (p_values <= level).mean() == pytest.approx(level, rel=0.15)


@pytest.mark.parametrize("width", [1, 10, 50])
def test_no_burst_after_warm_up(width):
    counts = [
        DepthMonitor().observe_many(normal(350, width, seed)).anomaly.sum() for seed in range(30)
    ]
    assert np.mean(counts) <= 1.6 * 2.5
    assert max(counts) <= 12


@pytest.mark.parametrize("width", [1, 2, 10, 50])
@pytest.mark.parametrize("clustered", [False, True])
def test_pollution_from_the_first_row_is_found(width, clustered):
    values, rng = normal(20_000, width), np.random.default_rng(1)
    polluted = rng.random(len(values)) < 0.05
    directions = rng.standard_normal((1 if clustered else polluted.sum(), width))
    values[polluted] += 15 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    anomaly, polluted = DepthMonitor().observe_many(values).anomaly[100:], polluted[100:]
    assert anomaly[polluted].mean() >= 0.95
    assert anomaly[~polluted].mean() <= 0.016


def test_one_feature_of_fifty_alerts():
    values, rows = normal(22_000, 50), np.arange(2000, 22_000, 100)
    values[rows, np.arange(len(rows)) % 50] += 8
    assert DepthMonitor().observe_many(values).anomaly[rows].mean() >= 0.95
