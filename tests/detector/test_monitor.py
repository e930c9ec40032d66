"""Verdicts, lasting faults and drift."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamdepth import DepthDetector, DepthMonitor
from tests.detector.streams import dicts, eventful, fingerprint, normal, pieces, trained

MONITORS = {
    "default": lambda: DepthMonitor(),
    "adapting": lambda: DepthMonitor(DepthDetector(window_size=200), adapt_after=60),
    "adapting at once": lambda: DepthMonitor(adapt_after=1, confirm=(2, 5)),
    "unprotected": lambda: DepthMonitor(protect_anomaly_detector=False, depth_threshold=0.15),
    "fixed": lambda: DepthMonitor(DepthDetector(window="fixed", window_size=250), adapt_after=150),
    "mahalanobis": lambda: DepthMonitor(DepthDetector(notion="mahalanobis")),
    "forgiving": lambda: DepthMonitor(DepthDetector(tolerance={0: 0.5}, sides={1: "rise"})),
    "temporal": lambda: DepthMonitor(DepthDetector(lags=1, smoothing=0.5, detrend="auto")),
}


@pytest.mark.parametrize("kind", MONITORS)
def test_batches_give_the_verdicts_of_the_loop(kind):
    values = eventful()
    looped, cut = MONITORS[kind](), MONITORS[kind]()
    verdicts = [looped.observe_one(x) for x in dicts(values)]
    batches = [cut.observe_many(piece) for piece in pieces(values)]
    blanks = {"score": np.nan, "depth": np.nan, "p_value": np.nan, "episode": 0}
    for field in ("status", "anomaly", "adapted", *blanks):
        expected = [getattr(verdict, field) for verdict in verdicts]
        expected = [blanks[field] if value is None else value for value in expected]
        assert_array_equal(np.concatenate([batch[field] for batch in batches]), expected)
    assert any(verdict.anomaly for verdict in verdicts)
    looped.anomaly_detector.chain.reader.array_width = 3  # Only arrays have one.
    assert fingerprint(looped) == fingerprint(cut)


def test_score_and_classify_agree_with_the_verdict():
    monitor = DepthMonitor()
    for x in dicts(eventful()):
        score = monitor.score_one(x)
        outlying = monitor.classify(score)
        verdict = monitor.observe_one(x)
        assert (score, outlying) == (verdict.score or 0, verdict.anomaly)


def test_ten_rows_are_still_warming():
    monitor = DepthMonitor()
    assert set(monitor.observe_many(normal(10, 2)).status) == {"warming"}
    assert monitor.rows_until_warm == 90


def test_the_fields_of_a_verdict():
    monitor = trained(DepthMonitor(), normal(300, 2), "ab")
    always = ["status", "score", "depth", "p_value", "anomaly"]
    assert list(monitor.observe_one({"a": 0, "b": 0}).to_dict()) == always
    alert = monitor.observe_one({"a": 20}).to_dict()
    assert list(alert) == [*always, "missing", "episode", "contributions", "expected"]
    assert alert["score"] == pytest.approx(1 - alert["depth"])
    assert alert["p_value"] < 0.001
    assert alert["missing"] == ["b"]


def test_the_depth_threshold_is_the_whole_rule():
    verdicts = DepthMonitor(depth_threshold=0.22).observe_many(normal(3000, 2))
    assert verdicts.anomaly.any()
    assert_array_equal(verdicts.anomaly, verdicts.depth < 0.22)


def test_a_trained_detector_is_ready_at_once_and_may_go_on_learning():
    detector = trained(DepthDetector(), normal(1000, 2), "ab")
    monitor = DepthMonitor(detector)
    assert monitor.observe_one({"a": 8, "b": 0}).anomaly
    trained(detector, normal(1500, 3), "abc")
    verdicts = [monitor.observe_one(x) for x in dicts(normal(300, 3, seed=1), "abc")]
    assert sum(verdict.anomaly for verdict in verdicts) < 15
    assert monitor.observe_one({"a": 0, "b": 0, "c": 9}).anomaly


def test_identical_rows_never_alert():
    verdicts = DepthMonitor().observe_many(np.tile([5.0, 0, -2], (1000, 1)))
    assert np.isfinite(verdicts.score[100:]).all()
    assert not verdicts.anomaly.any()


def shifted(start, stop, rows=9000, by=10):
    values = normal(rows, 4)
    values[start:stop, 1] += by
    return values


@pytest.mark.parametrize("window", ["sliding", "reservoir", "fixed"])
def test_a_fault_that_outlasts_the_window_is_not_learned_and_clears(window):
    monitor = DepthMonitor(DepthDetector(window=window), adapt_after=None)
    verdicts = monitor.observe_many(shifted(2000, 7000))
    assert verdicts.anomaly[2000:7000].all()
    assert len(set(verdicts.episode[2000:7000])) == 1
    assert verdicts.anomaly[7000:].mean() < 0.02


def test_a_fault_that_alerts_on_most_rows_is_not_learned():
    anomaly = DepthMonitor().observe_many(shifted(2000, 6000, by=4.3)).anomaly
    assert 0.6 < anomaly[2000:2500].mean() < 0.95
    assert anomaly[5500:6000].mean() > 0.6


def test_without_protection_a_fault_is_learned():
    anomaly = DepthMonitor(protect_anomaly_detector=False).observe_many(shifted(2000, 9000)).anomaly
    assert anomaly[2000:2020].all()
    assert anomaly[4000:].mean() < 0.02


@pytest.mark.parametrize("window", ["sliding", "reservoir", "fixed"])
@pytest.mark.parametrize("rows", [20, 300, 2500])
def test_a_lasting_change_becomes_the_new_normal_once(window, rows):
    values = shifted(2000, 9000)
    values[8000, 1] = 0
    verdicts = DepthMonitor(DepthDetector(window=window), adapt_after=rows).observe_many(values)
    (adapted,) = np.flatnonzero(verdicts.adapted)
    assert abs(adapted - (2000 + rows)) <= 16
    assert verdicts.anomaly[2000:adapted].all()
    assert verdicts.anomaly[adapted + 1 :].mean() < 0.02
    assert verdicts.anomaly[8000]


def test_slow_drift_is_followed():
    values = normal(100_000, 4) + np.arange(100_000)[:, None] / 10_000
    anomaly = DepthMonitor(adapt_after=None).observe_many(values).anomaly
    assert anomaly.reshape(10, -1).mean(axis=1).max() < 0.016


def test_consecutive_alerts_share_an_episode():
    values = normal(600, 2).clip(-2, 2)
    values[[300, 301, 302, 400, 500, 501], 0] = 30
    episode = DepthMonitor(depth_threshold=0.1).observe_many(values).episode
    assert episode[episode > 0].tolist() == [1, 1, 1, 2, 3, 3]


def test_confirm_suppresses_blips():
    values = normal(600, 2).clip(-2, 2)
    values[[200, 300, 301, 400, 402, 404, 405], 0] = 30
    anomaly = DepthMonitor(depth_threshold=0.1, confirm=(3, 5)).observe_many(values).anomaly
    assert np.flatnonzero(anomaly).tolist() == [404, 405, 406]


@pytest.mark.parametrize(("healthy", "patience"), [(200, 168), (400, 5000), (1000, 5000)])
def test_only_a_very_short_history_gives_way_before_adapt_after(healthy, patience):
    values = normal(healthy + 5100, 3)
    values[healthy:] += 10
    (adapted,) = np.flatnonzero(DepthMonitor().observe_many(values).adapted)
    assert abs(adapted - (healthy + patience)) <= 16


@pytest.mark.parametrize(("notion", "threshold"), [("box", 0.5), ("halfspace", 0.001)])
def test_a_fixed_threshold_does_not_shrink_the_window(notion, threshold):
    monitor = DepthMonitor(DepthDetector(notion=notion), depth_threshold=threshold)
    assert monitor.observe_many(normal(30_000, 2)).anomaly[-10_000:].mean() < 0.08
