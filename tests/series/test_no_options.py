"""What a monitor works out by itself: running totals, slipping cycles, uneven clocks and modes."""

import numpy as np
import pandas as pd
import pytest

from streamdepth import SeriesMonitor, snapshot
from tests.series.streams import (
    DAY,
    START,
    assert_quiet,
    clock,
    closing,
    daily,
    noise,
    opened,
    pump,
    watch,
)

seeds = pytest.mark.parametrize("seed", range(2))


def total_with_restarts(seed):
    rate = daily(20, seed)
    rate[17 * DAY + 140 :][:12] *= 3
    total = np.cumsum(rate)
    for restart in (100, 8 * DAY, 13 * DAY):
        total[restart:] -= total[restart]
    return total


@seeds
def test_a_running_total_is_judged_by_its_rate(seed):
    monitor = SeriesMonitor()
    (surge,) = opened(watch(total_with_restarts(seed), monitor=monitor), 7 * DAY)
    assert surge.row == 17 * DAY + 140
    assert surge.summary.startswith("x rises by ")
    assert monitor.findings.counters == ("x",)
    assert "A running total, judged by its rate, in x" in monitor.findings.describe()


def test_a_total_is_found_alike_row_by_row_and_across_snapshots(tmp_path):
    total, times = total_with_restarts(0)[: 3 * DAY], clock(3 * DAY)
    monitor, scores = SeriesMonitor(), []
    for row, (value, time) in enumerate(zip(total.tolist(), times.tolist(), strict=True)):
        scores.append(monitor.observe_one({"x": value}, time).score)
        if row % 97 == 0:
            snapshot.save(monitor, tmp_path / "model")
            monitor = snapshot.load(tmp_path / "model")
    assert monitor.findings.counters == ("x",)
    np.testing.assert_array_equal(np.array(scores, float), watch(total).score)


def test_a_tank_that_only_filled_at_first_pages_when_it_loses_some():
    level = 1e5 + np.cumsum(10 + noise(10 * DAY))
    level[8 * DAY :] -= 5000
    assert opened(watch(level), 8 * DAY, 8 * DAY + 2)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(5.0 * DAY),
        np.arange(5 * DAY) + 2 * noise(5 * DAY),
        -np.cos(2 * np.pi * np.arange(5 * DAY) / DAY),
    ],
    ids=["a row's number", "a noisy ramp", "a smooth morning"],
)
def test_what_is_no_running_total(values):
    monitor = SeriesMonitor()
    watch(values, monitor=monitor)
    assert monitor.findings.counters == ()


@seeds
def test_a_sawtooth_whose_length_varies_keeps_to_the_budget(seed):
    random, heap = np.random.default_rng(seed), [200.0]
    for gain in random.gamma(4, 0.5, 10_000):
        heap.append(heap[-1] + gain if heap[-1] < 500 else random.normal(200, 10))
    assert_quiet(watch(heap, START + 60.0 * np.arange(len(heap))))


@seeds
def test_rows_that_come_at_random_times(seed):
    random = np.random.default_rng(seed)
    times = START + np.cumsum(random.exponential(120, 9000))
    values = 300 - 200 * np.cos(2 * np.pi * times / 86_400) + random.normal(0, 8, len(times))
    values[8000:8015] += 90
    verdicts = watch(values, times)
    assert opened(verdicts, 8000, 8015)
    assert_quiet(verdicts, besides=1)


@seeds
def test_the_other_sensors_narrow_the_band_of_one_that_starts_and_stops(seed):
    running, readings = pump(6000, seed)
    verdicts = SeriesMonitor().observe_many(pd.DataFrame(readings), clock(6000), bands=True)
    low, expected, high = verdicts.bands[4000:, 0].T
    assert np.quantile(high - low, 0.9) < 50  # The flow is 0 or 100, give or take 1.5.
    assert np.quantile(np.abs(expected - 100 * running[4000:]), 0.99) < 10


@seeds
def test_an_incident_ends_where_the_sensors_agree_again(seed):
    running, readings = pump(6000, seed)
    start = 5000 + int(np.argmax(np.diff(running[5000:].astype(int)) > 0)) + 1
    readings["flow"][start : start + 18] -= 100
    verdicts = watch(readings)
    (incident,) = opened(verdicts, start)
    assert np.flatnonzero(verdicts.anomaly[start:]).tolist() == list(range(18))
    assert closing(verdicts, incident).reason == "recovered"


@pytest.mark.parametrize("seed", range(3))
def test_growth_that_is_slow_beside_its_noise_is_a_ramp(seed):
    rows, step = 22 * DAY, 21 * DAY
    memory = 60 + np.outer(np.arange(rows) / 50, [1, 0.8, 0.6]) + noise(rows, 3, seed)
    memory[step : step + 20, 0] += 14
    incidents = opened(watch(dict(enumerate(memory.T))), 6 * DAY)
    assert [event.row for event in incidents] == [step]
