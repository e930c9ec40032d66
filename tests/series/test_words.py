"""What verdicts and events say is true."""

import numpy as np
import pandas as pd
import pytest
from river import preprocessing

from streamdepth import SeriesMonitor
from tests.series.streams import DAY, clock, closing, daily, noise, opened, watch


@pytest.fixture(params=range(3))
def seed(request):
    return request.param


def test_a_sensor_that_is_still_being_learned_is_not_said_to_be_judged():
    monitor, times = SeriesMonitor(), clock(1052)
    watch({"old": noise(1000)}, monitor=monitor)
    watch({"old": noise(50), "new": 50 + noise(50, seed=1)}, times[1000:1050], monitor)
    beside = monitor.observe_one({"old": 0.1, "new": 0.0}, times[1050])
    assert (beside.status, list(beside.warming)) == ("ok", ["new"])
    alone = monitor.observe_one({"new": 0.0}, times[1051])
    assert (alone.status, alone.depth) == ("warming", None)


@pytest.mark.parametrize("gap", [1, 100, 30 * DAY])
def test_a_fitted_model_names_the_sensor_of_a_fault_in_its_first_row(seed, gap):
    fitted = SeriesMonitor()
    fitted.learn_many(pd.DataFrame(50 + noise(3000, 2, seed), columns=["a", "b"]), clock(3000))
    (event,) = fitted.warm_copy().observe_one({"a": 50, "b": 90}, clock(3000 + gap)[-1]).events
    assert [(feature.name, feature.reading) for feature in event.features] == [("b", 90)]
    assert event.summary.startswith("b is 90, expected ")


@pytest.mark.parametrize(("way", "word"), [(1, "high"), (-1, "low")])
@pytest.mark.parametrize("rows", [6, 60, 150])
def test_the_true_direction_extreme_and_end(seed, rows, way, word):
    values = 50 + noise(4000, seed=seed)
    values[3000 : 3000 + rows] += 20 * way
    verdicts = watch(values)
    (incident,) = opened(verdicts, 2900, 3500)
    end = closing(verdicts, incident)
    assert end.summary.startswith(f"x went as {word} as ")
    assert end.features[0].reading == way * (way * values).max()
    assert end.features[0].expected == pytest.approx(50, abs=2)
    assert end.reason == "recovered"
    assert (end.start.timestamp(), end.end.timestamp()) == tuple(clock(4000)[[3000, 3000 + rows]])


@pytest.mark.parametrize("name", ["asd_01", "asd_07", "asd_11"])
def test_on_real_servers_each_worst_reading_happened_and_lay_on_the_side_named(shared_data, name):
    host = np.load(shared_data / "series" / f"{name}.npz")
    times, columns = host["t"], dict(zip(host["names"].tolist(), host["X"].T, strict=True))
    ends = [e for e in watch(columns, times).events if e.end and e.kind == "deviation"]
    assert ends
    for end in ends:
        first = end.features[0]
        during = (end.start.timestamp() <= times) & (times <= end.end.timestamp())
        assert first.reading in columns[first.name][during], end
        assert first.reading != first.expected, end
        wrong = "low" if first.reading > first.expected else "high"
        assert not end.summary.startswith(f"{first.name} went as {wrong}")


@pytest.mark.parametrize(("reading", "words"), [(50.25, "was stuck at 50.25"), (np.nan, "did not")])
def test_a_dead_sensors_true_length(reading, words):
    a, b = 50 + noise(3000, 2).T
    b[2000:2024] = reading
    (end,) = [e for e in watch({"a": a, "b": b}, kinds=["stuck", "missing"]).events if e.end]
    assert end.summary.startswith(f"b {words}")
    # The first reading of a run that sticks is no repeat yet.
    assert end.summary.endswith(("back to normal after 2 hours", "after 115 minutes"))


def test_power_that_is_never_negative_is_never_expected_to_be(seed):
    days = np.arange(25 * DAY) / DAY
    clouds = np.repeat(np.random.RandomState(seed).uniform(0.2, 1, 25 * 8), DAY // 8)
    power = np.maximum(-1000 * np.cos(2 * np.pi * days), 0) * clouds
    power[20 * DAY + 12 : 20 * DAY + 24] = 3000
    verdicts = SeriesMonitor().observe_many(power[:, None], clock(len(power)), bands=True)
    assert opened(verdicts, 20 * DAY, 20 * DAY + 24)
    assert min(feature.expected for event in verdicts.events for feature in event.features) >= 0
    assert np.nanmin(verdicts.bands) >= 0


@pytest.mark.parametrize("total", [15, 40])
def test_a_month_of_wear_is_one_incident_that_says_it_is_a_trend(seed, total):
    values = 50 + noise(50 * DAY, seed=seed)
    values[20 * DAY :] += np.linspace(0, total, 30 * DAY)
    verdicts = watch(values)
    (incident,) = opened(verdicts, 20 * DAY)
    assert "slow upward trend" in incident.summary
    assert not [event for event in verdicts.events if event.reason == "recovered"]


def test_a_river_pipeline_scores_alike_with_and_without_the_time():
    """river gives `t` to `score_one`, and withholds it from `learn_one`."""
    pipeline, traffic = preprocessing.StandardScaler() | SeriesMonitor(), daily(10)
    *times, now = clock(len(traffic) + 1)
    for value, time in zip(traffic, times, strict=True):
        pipeline.learn_one({"x": value}, t=time)
    for reading in (100, 1000):
        row = {"x": reading}
        assert pipeline.score_one(row, t=now + 7777) == pipeline.score_one(row)
    assert pipeline.score_one({"x": 100}, t=now) < 0.7 < pipeline.score_one({"x": 1000}, t=now)
