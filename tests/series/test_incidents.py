"""The budget, what is found in the data, and how incidents relate to each other."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from streamdepth import SeriesMonitor
from tests.series.streams import DAY, assert_quiet, clock, closing, daily, noise, opened, watch


@pytest.mark.parametrize("width", [1, 5])
@pytest.mark.parametrize(("every", "rows"), [(None, 2000), (500, 500), ("14d", 14 * DAY)])
@pytest.mark.parametrize("shape", ["normal", "skewed", "wandering"])
def test_the_budget_is_a_ceiling(shape, every, rows, width):
    values = noise(25 * rows, width)
    if shape == "skewed":
        values = np.exp(values)
    elif shape == "wandering":
        values = pd.DataFrame(values).ewm(alpha=0.05).mean().to_numpy()
    assert len(opened(watch(dict(enumerate(values.T)), false_incident_every=every))) <= 25


@pytest.mark.parametrize("width", [1, 4, 20])
def test_the_budget_is_kept_in_the_first_week(width):
    weeks = [watch(dict(enumerate(noise(2000, width, seed).T))) for seed in range(20)]
    assert sum(len(opened(week)) for week in weeks) <= 1.5 * len(weeks)


def test_a_young_model_is_more_cautious_of_sensors_that_wander():
    values = np.column_stack([noise(6000, 2).cumsum(axis=0), noise(6000, 2, seed=1)])
    bands = SeriesMonitor().observe_many(values, clock(6000), bands=True).bands
    widths = bands[:, :, 2] - bands[:, :, 0]
    young, grown = np.median(widths[400:600], axis=0), np.median(widths[5000:], axis=0)
    assert (young / grown)[:2].min() > 1.3 * (young / grown)[2:].max()


def test_a_young_model_is_not_deaf_beside_constant_columns():
    busy = (50 + noise(700)).round()
    busy[600:612] += 20
    verdicts = watch({"busy": busy} | {f"idle {n}": np.full(700, float(n)) for n in range(5)})
    assert [event.row for event in opened(verdicts)] == [600]


def test_a_young_model_of_several_sensors_finds_gross_faults():
    eventful = noise(4000, 3)
    eventful[[400, 500], 0] += 30
    eventful[900, 1] += 30
    cautious = watch(dict(enumerate(eventful.T)))
    assert [event.row for event in opened(cautious)] == [400, 500, 900]


def test_the_default_budget_is_a_day_if_that_is_longer():
    values = noise(100_000)
    assert len(opened(watch(values, np.arange(len(values)) * 1.0))) <= 2


@pytest.mark.parametrize("size", [1e3, 1e9, 3.4e38, np.inf])
@pytest.mark.parametrize("row", [0, 50, 3000])
def test_a_huge_spike_hides_nothing(row, size):
    a, b = noise(4000, 2).T
    a[row : row + 1 + 4 * (row > 1000)] = size
    a[3300:3305] += 10
    verdicts = watch({"a": a, "b": b})
    assert opened(verdicts, 3300, 3305)[0].features[0].name == "a"
    assert np.isfinite(verdicts.score[300:]).all()
    assert verdicts.anomaly[row] == (row > 1000)


@pytest.mark.parametrize("starts", [range(3000, 5000, 500), range(3000, 60_000, 7000)])
def test_a_fault_that_returns_a_few_times_or_seldom_is_found_each_time(starts):
    values = noise(60_000)
    for start in starts:
        values[start : start + 5] += 20
    verdicts = watch(values)
    assert verdicts.anomaly[list(starts)].all()


def test_a_second_fault_is_an_incident_of_its_own():
    a, b, c = noise(4000, 3).T
    a[3000:3180] += 20
    b[3100:3110] += 20
    verdicts = watch({"a": a, "b": b, "c": c})
    first, second = opened(verdicts, 3000, 3200)
    assert [event.features[0].name for event in (first, second)] == ["a", "b"]
    assert closing(verdicts, second).row < closing(verdicts, first).row
    assert verdicts.episode[[3099, 3105, 3150]].tolist() == [
        first.episode,
        second.episode,
        first.episode,
    ]


def test_a_curved_relation():
    wind = np.random.RandomState(0).uniform(3, 12, 5000)
    power = wind**3 * (1 + 0.01 * noise(5000))
    wind[4500:4510], power[4500:4510] = 10 + 0.1 * noise(10), 400 + noise(10)
    verdicts = watch({"wind": wind, "power": power})
    assert opened(verdicts, 4500, 4510)
    assert_quiet(verdicts, besides=1)


def test_a_weekday_that_looks_like_a_weekend():
    days = np.arange(56 * DAY) // DAY
    traffic = 100 + (daily(56) - 100) * np.where((days % 7 >= 5) | (days == 51), 0.4, 1)
    monitor = SeriesMonitor()
    verdicts = watch(traffic, monitor=monitor)
    assert monitor.findings.cycles["x"] == (timedelta(days=1), timedelta(days=7))
    assert opened(verdicts, 51 * DAY, 52 * DAY)
    assert len(opened(verdicts, 21 * DAY, 51 * DAY)) <= 5


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("period", [7, 20, 37.3, 400])
def test_any_strong_period_is_found(period, timed):
    wave = np.sin(2 * np.pi * np.arange(8000) / period)
    fault = round(period * (7000 // period + 0.25))
    wave[fault : fault + 3] *= -1
    monitor = SeriesMonitor()
    frame = pd.DataFrame({"x": wave + 0.05 * noise(8000)})
    verdicts = monitor.observe_many(frame, clock(8000) if timed else None)
    (found,) = monitor.findings.cycles["x"]
    assert found.total_seconds() == pytest.approx(period * (300 if timed else 1), rel=0.01)
    assert opened(verdicts, fault, fault + 3)
    assert len(opened(verdicts, first=4 * period)) <= 1 + 4


@pytest.mark.parametrize("values", [noise(9000), np.cumsum(noise(9000)), np.arange(9000.0)])
def test_no_cycle_is_claimed_where_there_is_none(values):
    monitor = SeriesMonitor()
    watch(values, monitor=monitor)
    assert monitor.findings.cycles == {}


@pytest.mark.parametrize(("cycles", "found"), [(None, ()), (["1d"], (1,)), (["2d"], (2,))])
def test_cycles_can_be_given(cycles, found):
    monitor = SeriesMonitor(cycles=cycles)
    watch(daily(20), monitor=monitor)
    assert monitor.findings.cycles.get("x", ()) == tuple(timedelta(days=days) for days in found)


def test_cycles_follow_the_local_clock_into_summer_time():
    times = pd.date_range("2024-03-10", "2024-04-10", freq="5min", tz="Europe/Berlin")
    office = 50 * ((times.hour >= 8) & (times.hour < 17)) + noise(len(times))
    monitor = SeriesMonitor()
    verdicts = watch(office, times, monitor)
    assert not verdicts.anomaly[(times.hour == 8) & (times.minute == 0)][7:].any()
    assert (monitor.findings.gaps, monitor.findings.steps_back) == (0, 0)


def test_tolerance_and_sides():
    volts, errors = np.full(3000, 24.0), 100 + noise(3000)
    volts[1000:1010], errors[1500:1900], volts[2200:2205], errors[2500:2505] = 24.9, 0, 30, 200
    options = {"tolerance": {"volts": 1}, "sides": {"errors": "rise"}}
    verdicts = watch({"volts": volts, "errors": errors}, **options)
    assert not verdicts.anomaly[np.r_[1000:1020, 1500:1950]].any()
    assert [
        event.features[0].name
        for event in opened(verdicts, 2200, 2201) + opened(verdicts, 2500, 2501)
    ] == ["volts", "errors"]


def test_sensors_that_fail_together_share_an_incident_which_settles():
    a, b, c = noise(3000, 3).T
    b[1000:] = c[1000:] = np.nan
    verdicts = watch({"a": a, "b": b, "c": c}, settle_after=50)
    (incident,) = opened(verdicts, kind="missing")
    assert incident.summary == "b and c have not reported for 45 minutes"
    assert (closing(verdicts, incident).row, closing(verdicts, incident).reason) == (
        1500,
        "new_normal",
    )


def test_a_stretch_learned_as_healthy_is_quiet_next_time():
    def stretch(seed):
        a, b = noise(600, 2, seed).T
        a[300:330] += 30
        return {"a": a, "b": b}

    monitor = SeriesMonitor()
    monitor.learn_many(pd.DataFrame(noise(1500, 2), columns=["a", "b"]))
    assert opened(watch(stretch(1), monitor=monitor.warm_copy()), 300, 301)
    monitor.learn_many(pd.DataFrame(stretch(1)))
    assert not watch(stretch(2), monitor=monitor.warm_copy()).anomaly[295:400].any()


def learned_bytes(monitor):
    memories = monitor.chain.model.memories
    return memories["window"].tobytes() + memories["cycles"].tobytes()


def test_a_fixed_model_learns_nothing_and_never_settles():
    monitor = SeriesMonitor(learning=False)
    monitor.learn_many(pd.DataFrame({"x": daily(10)}), clock(10 * DAY))
    learned = learned_bytes(monitor)
    traffic = daily(10, seed=1) + 500 * (np.arange(10 * DAY) >= 1000)
    verdicts = watch(traffic, clock(20 * DAY)[10 * DAY :], monitor)
    assert set(verdicts.status) == {"ok"}
    assert verdicts.anomaly[1000:].all()
    assert learned_bytes(monitor) == learned


@pytest.mark.parametrize("day", [5, 10, 20])
@pytest.mark.parametrize("rows", [100, 180])
def test_a_huge_fault_neither_unseats_a_cycle_nor_closes_early(day, rows):
    traffic, start, monitor = daily(day + 3), day * DAY, SeriesMonitor()
    traffic[start : start + rows] += 10_000
    verdicts = watch(traffic, monitor=monitor)
    (incident,) = opened(verdicts, start, start + rows)
    assert verdicts.anomaly[start : start + rows].all()
    assert closing(verdicts, incident).reason == "recovered"
    assert monitor.findings.cycles == {"x": (timedelta(days=1),)}


@pytest.mark.parametrize("width", [4, 12])
@pytest.mark.parametrize("alpha", [1.0, 0.1], ids=["restless load", "slow load"])
def test_a_sensor_that_leaves_a_shared_load_is_blamed_within_its_usual_range(alpha, width):
    blamed = []
    for seed in range(20):
        load = pd.Series(noise(1100, seed=seed)).ewm(alpha=alpha).mean().to_numpy()
        values = load[:, None] / load.std() + 0.06 * noise(1100, width, seed + 100)
        values[1000:1040, 1] -= 1
        found = opened(watch(dict(enumerate(values.T))), 1000, 1040)
        blamed += [incident.features[0].name for incident in found[:1]]
    assert len(blamed) >= 17
    assert set(blamed) == {1}


@pytest.mark.parametrize("step", [9, 30])
def test_the_budget_is_kept_just_after_a_new_normal(step):
    rows, runs, false = np.arange(5800), 100, 0
    demand = 60 - 25 * np.cos(2 * np.pi * rows / DAY)
    for seed in range(runs):
        values = demand[:, None] * [1, 0.03, 0.1] + noise(len(rows), 3, seed) * [1.5, 0.04, 0.4]
        values[5000:, 2] += step
        verdicts = watch(dict(enumerate(values.T)))
        assert verdicts.adapted[5000:5300].any()
        false += len(opened(verdicts, 5300))
    assert false <= runs * 500 / 2000
