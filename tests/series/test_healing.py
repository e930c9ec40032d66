"""What has happened to a sensor does no lasting harm to it, or to the others."""

from datetime import timedelta

import numpy as np
import pytest
from scipy.signal import lfilter

from streamdepth import SeriesMonitor
from tests.series.streams import DAY, START, STEP, clock, closing, daily, noise, opened, watch


def twins(rows, seed):
    load = lfilter([10], [1, -0.9], noise(rows, seed=seed + 100))
    return (200 + load[:, None] + 0.5 * noise(rows, 2, seed)).T


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("phase", [0, 1])
def test_a_sensor_that_reports_on_every_other_row_is_compared_with_its_twin(phase, seed):
    a, b = twins(6100, seed)
    b[6000:] += 15
    b[phase::2] = np.nan
    assert opened(watch({"a": a, "b": b}), 6000)


def test_an_early_outage_does_not_hide_a_later_one():
    a, b = 50 + noise(30_600, 2).T
    a[20:600] = a[30_000:30_500] = np.nan
    assert opened(watch({"a": a, "b": b}), 30_000, kind="missing")


def test_an_early_stop_does_not_hide_a_frozen_sensor():
    values = 50 + noise(30_600)
    values[1000:1576], values[30_000:30_500] = 0, 50.2
    assert opened(watch(values), 30_000, kind="stuck")


def test_after_an_error_code_a_valve_may_still_rest_at_its_end():
    values = np.minimum(97 + 2 * noise(30_100), 100)
    values[1000], values[30_000:30_060] = 9999, 100
    assert not opened(watch(values), 30_000, kind="stuck")


def test_a_sensor_in_long_maintenance_leaves_the_others_their_relation():
    (a, b), monitor = twins(30_100, 0), SeriesMonitor()
    b[30_000:] += 15
    monitor.annotate("maintenance", clock(3001)[-1], clock(40_000)[-1], ["c"])
    (incident,) = opened(watch({"a": a, "b": b, "c": noise(30_100)}, monitor=monitor), 30_000)
    assert incident.row < 30_004


def test_a_stop_of_three_days_is_one_incident_and_the_cycle_outlives_it():
    flow = daily(22)
    flow[12 * DAY : 15 * DAY] = 0
    flow[17 * DAY + 144 : 17 * DAY + 156] *= 0.6
    assert [event.row for event in opened(watch(flow), 3 * DAY)] == [12 * DAY, 17 * DAY + 144]


def test_plain_noise_does_not_page_after_a_gap():
    kept = np.r_[:3000, 3024:3200]
    runs = (watch(dict(enumerate(noise(3200, 3, s)[kept].T)), clock(3200)[kept]) for s in range(20))
    assert not [event for run in runs for event in opened(run, 3000)]


def test_learning_a_cycle_leaves_no_false_wander_that_would_hide_a_small_step():
    values = 60 - 25 * np.cos(2 * np.pi * np.arange(13 * DAY) / DAY) + noise(13 * DAY)
    values[12 * DAY : 12 * DAY + 60] += 3.5
    verdicts = watch(values)
    (incident,) = opened(verdicts, 12 * DAY)
    assert closing(verdicts, incident).reason == "recovered"


@pytest.mark.parametrize("period", [DAY, 400])
@pytest.mark.parametrize("phase", [0.6, 0.8, 0.95])
def test_a_cycle_outlives_a_fault_of_half_a_turn(period, phase):
    rows, monitor = 30 * period, SeriesMonitor()
    values = 80 + 4 * np.sin(2 * np.pi * np.arange(rows) / period) + noise(rows)
    start = 24 * period - START // STEP % period + int(phase * period)
    values[start : start + period // 2] -= 40
    assert [event.row for event in opened(watch(values, monitor=monitor), start)] == [start]
    assert monitor.findings.cycles["x"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sensors", [1, 3])
def test_an_error_code_that_lasts_for_days_neither_deafens_nor_pages_later(sensors, seed):
    values, code, fault = 60 + noise(30 * DAY, sensors, seed), 20 * DAY + 50, 27 * DAY
    values[code : code + 500, 0] = -9999
    values[fault : fault + 20, 0] += 14
    incidents = opened(watch(dict(enumerate(values.T))), code)
    assert [event.row for event in incidents] == [code, fault]


@pytest.mark.parametrize("seed", range(3))
def test_sensors_that_grow_together_recover_together(seed):
    rows, outage = 38 * DAY, 37 * DAY
    values = 60 + np.outer(np.arange(rows) / 50, [1, 0.8, 0.6]) + noise(rows, 3, seed)
    values[outage : outage + 100] = 0
    verdicts = watch(dict(enumerate(values.T)))
    (incident,) = opened(verdicts, outage)
    end = closing(verdicts, incident)
    assert end.reason == "recovered"
    assert end.row < outage + 150


@pytest.mark.parametrize("kinds", [None, ["deviation"]])
def test_a_sensor_that_freezes_on_a_slope_pages_once(kinds):
    flow, start = daily(21), 20 * DAY + 50
    flow[start : start + 100] = flow[start]
    events = watch(flow, kinds=kinds).events
    found = [event.kind for event in events if event.event == "opened" and event.row >= start]
    assert found == (kinds or ["stuck"])


@pytest.mark.parametrize("seed", range(3))
def test_a_gap_does_not_spoil_a_period_that_was_right(seed):
    rows = np.r_[:8000, 8900:22_000]
    level = 60 + 20 * (rows % 173) / 173 + noise(len(rows), seed=seed)
    monitor = SeriesMonitor()
    verdicts = watch(level, START + 60.0 * rows, monitor)
    assert monitor.findings.cycles["x"] == (timedelta(minutes=173),)
    assert not opened(verdicts, 10_000)
