"""Faults that users of `DepthMonitor` met on time series."""

import tomllib
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from streamdepth import DepthDetector, DepthMonitor, StreamDepthError
from tests.detector.streams import dicts, fingerprint, normal, pieces, trained
from tests.needs import ROOT

PLANT = tomllib.loads((ROOT / "configs" / "plant.toml").read_text())
pytestmark = pytest.mark.filterwarnings("ignore:over .* of the rows alerted")


def plant(**options):
    return DepthMonitor(DepthDetector(**PLANT["detector"]), **PLANT["monitor"] | options)


def wandering(rows=5000, seed=0):
    values = normal(rows, 3, seed)
    values[:, 0] = 60 + 0.05 * values[:, 0].cumsum()
    return values


@pytest.mark.parametrize("step", [40, -40, 5])
@pytest.mark.parametrize("rise_rows", [1, 30])
def test_a_step_in_a_wandering_sensor_alerts_to_the_end(step, rise_rows):
    values = wandering(3000 if step == 5 else 9000)
    values[1500:, 0] += step * np.minimum(np.arange(1, len(values) - 1499) / rise_rows, 1)
    verdicts = plant().observe_many(values)
    assert verdicts.anomaly[400:1500].mean() < 0.03
    assert verdicts.anomaly[1530:].all()
    assert len(set(verdicts.episode[1530:])) == 1


@pytest.mark.parametrize("cooling_rows", [1, 20, 100])
def test_the_alarm_clears_when_the_sensor_comes_back(cooling_rows):
    values = wandering()
    values[1500:3000, 0] += 40
    values[3000:, 0] += 40 * np.exp(-np.arange(1, 2001) * 5 / cooling_rows)
    anomaly = plant().observe_many(values).anomaly
    assert anomaly[1505:3000].all()
    assert anomaly[3020 + 2 * cooling_rows :].mean() < 0.04


def test_a_step_names_the_level_before_it_and_survives_a_swing_to_the_other_side():
    values = wandering(2400)
    level = values[1500, 0]
    values[1500:2000, 0] += 40
    values[2000:, 0] -= 40
    monitor = plant()
    verdicts = [monitor.observe_one(x) for x in dicts(values)]
    for verdict in (verdicts[1999], verdicts[-1]):
        assert next(iter(verdict.contributions)) == 0
        assert verdict.expected[0] == pytest.approx(level, abs=1)


@pytest.mark.parametrize(("mark", "rows"), [(500, 1), (3.4e38, 3), (3.4e38, 30)])
def test_a_glitch_is_no_lasting_step(mark, rows):
    values = wandering()
    values[1500 : 1500 + rows, 0] = mark
    assert plant().observe_many(values).anomaly[1800:].mean() < 0.04


def test_a_step_becomes_the_new_normal_once_wherever_batches_are_cut():
    values = wandering()
    values[1500:, 0] += 40
    whole, cut = plant(adapt_after=500), plant(adapt_after=500)
    verdicts = whole.observe_many(values)
    (adapted,) = np.flatnonzero(verdicts.adapted)
    assert abs(adapted - 2000) <= 16
    assert verdicts.anomaly[2600:].mean() < 0.04
    assert_array_equal(
        np.concatenate([cut.observe_many(piece).score for piece in pieces(values)]), verdicts.score
    )


@pytest.mark.parametrize("detrend", [[0], "auto"])
@pytest.mark.parametrize("seed", range(3))
def test_a_one_sided_running_total_keeps_the_rate(detrend, seed):
    increases = 1000 + 100 * normal(3000, 1, seed)
    increases[2500] *= 2
    totals = increases.cumsum(axis=0)
    totals[2000:2003] = np.nan
    monitor = DepthMonitor(DepthDetector(detrend=detrend, sides={0: "rise"}))
    anomaly = monitor.observe_many(np.c_[totals, np.ones(3000)]).anomaly
    assert 15 <= anomaly.sum() <= 50
    assert anomaly[2500]
    assert not anomaly[2003]


def warnings_of(feed):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        feed()
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("by_row", [False, True])
def test_far_too_many_alerts_give_one_warning(by_row):
    cycle = 550 - 450 * np.cos(2 * np.pi * np.arange(3000) / 288)
    values, monitor = cycle[:, None] * (1 + 0.03 * normal(3000, 1)), DepthMonitor()
    (message,) = warnings_of(
        lambda: trained(monitor, values) if by_row else [*map(monitor.observe_many, pieces(values))]
    )
    assert "1% were asked for" in message
    assert "SeriesMonitor" in message


@pytest.mark.parametrize("rule", [{}, {"false_alarm_rate": 0.3}, {"depth_threshold": 0.5}])
def test_the_alerts_that_were_asked_for_give_no_warning(rule):
    assert warnings_of(lambda: DepthMonitor(**rule).observe_many(normal(5000, 2))) == []


@pytest.mark.parametrize(
    ("changes", "least", "most"),
    [
        ({"false_alarm_rate": 0.3}, 0.22, 0.38),
        ({"false_alarm_rate": 0.3, "confirm": (40, 40)}, 0, 0),
        ({"false_alarm_rate": 0.3, "anomaly_detector": (DepthDetector, {"seed": 1})}, 0.22, 0.38),
    ],
)
def test_a_trained_clone_takes_new_arguments_at_once(changes, least, most):
    monitor = trained(DepthMonitor(), normal(1500, 2))
    before = fingerprint(monitor)
    verdicts = monitor.clone(changes, include_attributes=True).observe_many(normal(300, 2, seed=1))
    assert set(verdicts.status) == {"ok"}
    assert least <= verdicts.anomaly.mean() <= most
    assert fingerprint(monitor) == before


@pytest.mark.parametrize("context", [{}, {"lags": 1, "smoothing": 0.5}])
def test_a_trained_detector_clone_takes_new_arguments(context):
    detector, x = trained(DepthDetector(**context), normal(500, 2)), {0: 30, 1: 0}
    tolerant = detector.clone({"tolerance": {0: 40}}, include_attributes=True)
    assert 0 < tolerant.score_one(x) < 0.8 < detector.score_one(x)


def test_rows_cannot_be_given_other_lags():
    detector = trained(DepthDetector(lags=1), normal(200, 2))
    with pytest.raises(StreamDepthError, match="lags: found 2, but the rows were learned with 1"):
        detector.clone({"lags": 2}, include_attributes=True)


def test_no_seed_is_a_random_one():
    detector = DepthDetector(seed=None)
    first, second = detector.clone(), detector.clone()
    assert first.seed is None
    assert (first.score_learn_many(normal(200, 3)) != second.score_learn_many(normal(200, 3))).any()
    assert fingerprint(first.clone(include_attributes=True)) == fingerprint(first)
