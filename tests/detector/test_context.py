"""Lags, smoothing, detrending, tolerance and sides."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from streamdepth import DepthDetector, DepthMonitor
from tests.detector.streams import normal, trained


def monitor(**options):
    return DepthMonitor(DepthDetector(**options), false_alarm_rate=0.001)


@pytest.mark.parametrize(
    "options", [{"lags": 3}, {"smoothing": 0.2}, {"detrend": [0]}, {"detrend": "auto"}]
)
def test_no_score_depends_on_a_later_row(options):
    values = normal(600, 2).cumsum(axis=0)
    changed = values.copy()
    changed[300:] *= -5
    first, second = (DepthDetector(**options).score_learn_many(rows) for rows in (values, changed))
    assert_array_equal(first[:300], second[:300])


def test_lags_are_earlier_rows_joined_on():
    values = normal(600, 2)
    earlier = np.r_[np.full((1, 2), np.nan), values[:-1]]
    joined = np.c_[values[:, 0], earlier[:, 0], values[:, 1], earlier[:, 1]]
    assert_allclose(
        DepthDetector(lags=1).score_learn_many(values), DepthDetector().score_learn_many(joined)
    )


def test_lags_show_a_jump_within_the_usual_range():
    values = np.sin(np.arange(3000) / 20)[:, None] + 0.01 * normal(3000, 1)
    values[2500] *= -1
    assert not monitor().observe_many(values).anomaly[2500]
    assert monitor(lags=1).observe_many(values).anomaly[2500]


def test_smoothing_shows_a_small_lasting_shift():
    values = normal(3300, 3)
    values[3000:, 0] += 1.5
    assert monitor().observe_many(values).anomaly[3050:].mean() < 0.1
    assert monitor(smoothing=0.05).observe_many(values).anomaly[3050:].mean() > 0.9


def test_context_moves_on_while_rows_are_withheld():
    values = normal(4000, 2)
    values[2000:3000] += 20
    anomaly = monitor(smoothing=0.3, lags=2).observe_many(values).anomaly
    assert anomaly[2000:3000].all()
    assert anomaly[3020:].mean() < 0.01


@pytest.mark.parametrize("detrend", [["heat"], "auto"])
def test_a_wandering_sensor_is_judged_against_its_trend(detrend):
    values = normal(3000, 2) * [1, 0.1]
    values[:, 1] += np.arange(3000) / 100
    jump = {"flow": 0, "heat": 33}
    assert not trained(monitor(warm_up=400), values, ["flow", "heat"]).observe_one(jump).anomaly
    following = trained(monitor(warm_up=400, detrend=detrend), values, ["flow", "heat"])
    assert not following.observe_one({"flow": 0, "heat": 30}).anomaly
    verdict = following.observe_one(jump)
    assert next(iter(verdict.contributions)) == "heat"
    assert verdict.expected["heat"] == pytest.approx(30, abs=0.3)


def test_a_change_within_the_tolerance_is_quiet():
    steady = DepthMonitor(DepthDetector(tolerance=dict.fromkeys("abc", 1)))
    trained(steady, np.tile([5.0, 10, 2], (500, 1)), "abc")
    assert not steady.observe_one({"a": 5, "b": 10, "c": 3}).anomaly
    assert steady.observe_one({"a": 5, "b": 10, "c": 300}).contributions["c"] > 0.99


@pytest.mark.parametrize(("side", "quiet", "loud"), [("rise", 0, 500), ("fall", 500, 0)])
def test_only_the_named_side_alerts(side, quiet, loud):
    values = normal(1000, 2) @ [[5, 1], [0, 1]] + 100
    watching = DepthMonitor(DepthDetector(sides={"errors": side}))
    trained(watching, values, ["errors", "load"])
    assert not watching.observe_one({"errors": quiet, "load": 100}).anomaly
    assert watching.observe_one({"errors": loud, "load": 100}).anomaly
    assert watching.observe_one({"errors": quiet, "load": 130}).anomaly


def test_a_lasting_change_within_the_tolerance_is_quiet():
    values = np.tile([5.0, 10, 2], (5000, 1))
    values[2000:, 2] = 3
    assert not monitor(tolerance={2: 1}).observe_many(values).anomaly.any()


def test_a_lasting_change_to_the_harmless_side_is_quiet():
    values = normal(6000, 3) + 50
    values[2000:, 0] -= 40
    assert monitor(sides={0: "rise"}).observe_many(values).anomaly.mean() < 0.005


@pytest.mark.parametrize("mark", [3.4e38, -1e100])
@pytest.mark.parametrize(
    ("options", "rows"),
    [({"smoothing": 0.2}, 45), ({"detrend": [0]}, 180), ({"smoothing": 0.2, "detrend": [0]}, 180)],
)
def test_an_overflow_mark_soon_fades_from_the_averages(options, rows, mark):
    values = normal(4000, 2)
    values[2000:2003, 0] = mark
    anomaly = monitor(**options).observe_many(values).anomaly
    assert anomaly[2000:2003].all()
    assert anomaly[2000 + rows :].mean() < 0.01
