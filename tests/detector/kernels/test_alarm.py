"""The calibration against plain quantiles, and the alarm against a plain loop."""

import numpy as np
import pytest

from streamdepth import DepthDetector, DepthMonitor
from streamdepth.detector.kernels import calibration
from tests.detector.kernels import naive


def calibrated(scores, rate, screen=True):
    state = np.zeros(1, calibration.CALIBRATION)
    calibration.count_all(state, scores, rate, 1e6, screen, False)
    return state[0]


@pytest.mark.parametrize("rate", [0.2, 0.01, 0.002])
def test_threshold_and_p_values_are_the_empirical_ones(rate):
    scores = np.random.default_rng(0).lognormal(1, 0.5, 20_000)
    state = calibrated(scores, rate)
    assert state["threshold"] == pytest.approx(np.quantile(scores, 1 - rate), rel=0.02)
    for score in np.quantile(scores, [0.1, 0.5, 0.9, 0.99]):
        assert calibration.p_value(state, score) == pytest.approx(
            (scores >= score).mean(), rel=0.05
        )


def test_the_fitted_tail_keeps_a_rate_beyond_the_sample():
    rng = np.random.default_rng(0)
    thresholds = [calibrated(2 + 2 * rng.pareto(4, 1000), 1e-4)["threshold"] for _ in range(400)]
    assert np.mean((np.array(thresholds) / 2) ** -4) == pytest.approx(1e-4, rel=0.35)


def test_scores_beyond_a_gap_are_set_aside():
    rng = np.random.default_rng(0)
    clean, far = 1 + np.abs(rng.normal(size=5000)), rng.uniform(20, 30, 500)
    both = np.r_[clean, far]
    assert calibrated(both, 0.01)["threshold"] == pytest.approx(np.quantile(clean, 0.99), rel=0.02)
    assert calibrated(both, 0.01, screen=False)["threshold"] > 20


@pytest.mark.parametrize("confirm", [(1, 1), (3, 5), (20, 70)])
def test_episodes(confirm):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 2))
    rows[rng.random(3000) < np.repeat([0, 0, 0.02, 0.6, 0.1, 0, 0.9, 0, 0.3, 0], 300)] += 30
    verdicts = DepthMonitor(depth_threshold=0.1, confirm=confirm, adapt_after=None).observe_many(
        rows
    )
    assert verdicts.episode.tolist() == naive.episodes((verdicts.depth < 0.1).tolist(), confirm)
    assert verdicts.episode.max() > 1


# Strays as frequent as false alarms would pass for normal under a notion that is not robust.
@pytest.mark.parametrize(("notion", "strays"), [("projection", 0.1), ("mahalanobis", 0.003)])
def test_the_window_gets_what_leaves_the_quarantine(notion, strays):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3100, 2)).clip(-2, 2)
    shares = [0, 0, strays, 0.9, strays, 0, 0.9, 0, 3 * strays, 0]
    far = rng.random(3000) < np.repeat(shares, 300)
    rows[100:][far] += 1000
    detector = DepthDetector(notion=notion, window_size=5000)
    threshold = 0.02 if notion == "projection" else 1e-4
    monitor = DepthMonitor(detector, depth_threshold=threshold, adapt_after=None)
    assert (monitor.observe_many(rows).depth[100:] < threshold).tolist() == far.tolist()
    released = naive.released_from_quarantine(far.tolist())
    assert far[released].any()
    # Only a robust notion learns stray outlying rows.
    learned = [100 + row for row in released if notion == "projection" or not far[row]]
    assert detector.chain.reference.rows.tolist() == rows[[*range(100), *learned]].tolist()
