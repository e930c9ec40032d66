"""Learning a healthy stretch, and starting from it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamdepth import DepthDetector, DepthMonitor, KeyedMonitor
from streamdepth.batch import Batch
from tests.detector.streams import dicts, fingerprint, normal, pieces, trained

FIXED = {"window": "fixed", "window_size": 400, "warm_up": 400}


def fitted(parts, **options):
    monitor = DepthMonitor(DepthDetector(**options))
    for part in parts:
        monitor.learn_batch(Batch(range(part.shape[1]), part))
    return monitor


def sweep(rows, seed):
    """A load that rises through the whole stretch, and a sensor that follows it."""
    values = normal(rows, 2, seed)
    return values + np.linspace(0, 100, rows)[:, None]


@pytest.mark.parametrize("options", [FIXED, {}, {"window": "reservoir"}])
@pytest.mark.parametrize("rows", [3000, 40_000])
def test_the_whole_stretch_is_learned_wherever_it_is_cut(options, rows):
    values = sweep(rows, 0)
    monitor = fitted(pieces(values), **options)
    assert monitor.rows_until_warm == 0
    assert fingerprint(monitor) == fingerprint(fitted([values], **options))
    assert len(fingerprint(monitor)) < 60_000
    outlying = [monitor.classify(monitor.score_one(x)) for x in dicts(sweep(4000, 1))]
    assert 0.004 < np.mean(outlying) < 0.02
    assert monitor.observe_one({0: 30, 1: 45}).anomaly


def test_too_few_rows_leave_the_rest_of_the_warm_up():
    monitor = fitted([normal(60, 2)])
    assert monitor.rows_until_warm == 40
    assert (monitor.observe_many(normal(50, 2)).status == "ok").sum() == 10


def test_a_further_stretch_joins_what_was_learned():
    monitor = fitted([normal(3000, 2)], **FIXED).warm_copy()
    assert monitor.classify(monitor.score_one({0: 8, 1: 0}))
    monitor.learn_batch(Batch([0, 1], normal(400, 2) + np.array([8, 0])))
    outlying = [monitor.observe_one({0: x, 1: y}).anomaly for x, y in [(8, 0), (0, 0), (0, 8)]]
    assert outlying == [False, False, True]


def test_a_warm_start_has_the_training_but_not_the_alarm():
    values = normal(600, 2)
    values[550:] += 20
    template = trained(DepthMonitor(confirm=(2, 3)), values)
    before, fleet = fingerprint(template), KeyedMonitor(template, warm_start=True)
    for key in "ab":
        verdicts = [fleet.observe_one(key, {0: 20, 1: 20}) for _ in range(2)]
        assert [(each.status, each.episode) for each in verdicts] == [("ok", None), ("ok", 1)]
    assert fingerprint(template) == before


def test_a_warm_copy_finds_a_wandering_sensor_at_any_level():
    values = normal(4000, 2)
    values[:, 0] = 0.05 * values[:, 0].cumsum()
    monitor = fitted([values[:3000]], **FIXED, detrend="auto", smoothing=0.2).warm_copy()
    assert monitor.observe_many(values[3000:] + np.array([15, 0])).anomaly.mean() < 0.04


def test_each_key_learns_its_own_rows_and_a_starter_comes_first():
    values, keys = normal(1000, 2) + np.array([[0], [50]] * 500), ["low", "high"] * 500
    known = KeyedMonitor()
    known.learn_batch(Batch([0, 1], values, keys))
    fleet = KeyedMonitor()
    fleet.starter = lambda key: known[key].warm_copy() if key in known else None
    verdicts = fleet.judge(Batch([0, 1], np.zeros((3, 2)), ["low", "high", "new"]))
    assert verdicts.status.tolist() == ["ok", "ok", "warming"]
    assert_array_equal(verdicts.anomaly, [False, True, False])
