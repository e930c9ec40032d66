"""Faults that users of other detectors met on time series, each on several draws of the noise."""

from datetime import timedelta

import numpy as np
import pytest

from streamdepth import SeriesMonitor
from tests.series.streams import (
    DAY,
    START,
    STEP,
    assert_quiet,
    clock,
    closing,
    daily,
    noise,
    opened,
    pump,
    watch,
)


@pytest.fixture(params=range(4))
def seed(request):
    return request.param


def test_a_daily_cycle_is_found_and_quiet(seed):
    monitor = SeriesMonitor()
    assert_quiet(watch(daily(30, seed), monitor=monitor))
    assert monitor.findings.cycles == {"x": (timedelta(days=1),)}
    assert monitor.findings.describe() == ["A row every 5 minutes", "A daily cycle in x"]


def test_night_traffic_at_noon(seed):
    traffic, noon = daily(30, seed), 20 * DAY + DAY // 2
    traffic[noon : noon + 12] = traffic[20 * DAY : 20 * DAY + 12]
    verdicts = watch(traffic)
    (incident,) = opened(verdicts, noon, noon + 12)
    assert incident.features[0].expected == pytest.approx(1000, rel=0.05)
    assert (incident.severity, closing(verdicts, incident).reason) == ("critical", "recovered")
    assert_quiet(verdicts, besides=1)


@pytest.mark.parametrize("first_day", [0, 5])
def test_a_daily_job_is_learned_and_a_stray_one_is_not(seed, first_day):
    load, stray = 20 + noise(30 * DAY, seed=seed), 21 * DAY + 200
    jobs = np.arange(first_day, 30) * DAY + 72
    for start in [*jobs, stray]:
        load[start : start + 3] += 60
    verdicts = watch(load)
    assert not verdicts.anomaly[jobs[7:]].any()
    assert opened(verdicts, stray, stray + 3)


def test_office_hours_are_learned_and_an_outage_in_them_is_found_at_once(seed):
    day, hour = np.divmod(np.arange(8 * 7 * DAY) * 24 / DAY, 24)
    load = 20 + 80 * ((day % 7 < 5) & (hour >= 8) & (hour < 18)) + 2 * noise(len(day), seed=seed)
    wednesday_noon = (6 * 7 + 2) * DAY + DAY // 2
    load[wednesday_noon : wednesday_noon + 48] -= 80
    assert opened(watch(load), 4 * 7 * DAY)[0].row == wednesday_noon


def test_a_disk_that_fills_and_dips(seed):
    used = np.arange(6000) + 3 * noise(6000, seed=seed)
    used[5000:5010] *= 0.6
    verdicts = watch(used)
    (incident,) = opened(verdicts, 5000, 5010)
    assert closing(verdicts, incident).reason == "recovered"
    assert_quiet(verdicts, besides=1)


@pytest.mark.parametrize("step", [900, 3600])
def test_a_disk_that_fills_is_quiet_after_a_short_warm_up(seed, step):
    used = np.arange(1000) + 0.3 * noise(1000, seed=seed)
    used[600:610] *= 0.6
    verdicts = watch(used, START + step * np.arange(1000))
    assert [event.row for event in opened(verdicts)] == [600]


def test_a_disk_that_fills_takes_no_blame_for_the_pump_beside_it(seed):
    running, readings = pump(6000, seed)
    start = next(row for row in range(5000, 5900) if running[row - 10 : row + 40].all())
    readings["flow"][start : start + 30] *= 0.8
    verdicts = watch(readings | {"disk": np.arange(6000) + 0.3 * noise(6000, seed=seed)})
    (incident,) = opened(verdicts, start, start + 30)
    assert incident.features[0].name == "flow"
    assert "disk" not in [event.features[0].name for event in opened(verdicts)]


def test_a_counter_that_resets_and_surges(seed):
    rate = 1000 + 100 * noise(6000, seed=seed)
    rate[5000:5020] *= 5
    total = np.cumsum(rate * STEP)
    total[3000:] -= total[3000]
    verdicts = watch(total, counters=["x"])
    assert not opened(verdicts, 2995, 3050)
    (incident,) = opened(verdicts, 5000, 5002)
    assert incident.features[0].expected == pytest.approx(total[4999] + 1000 * STEP, abs=3e4)
    assert incident.summary.startswith("x rises by ")
    assert_quiet(verdicts, besides=1)


def test_a_direction_across_north(seed):
    direction = (5 + 15 * noise(6000, seed=seed)) % 360
    direction[5000:5010] = 180
    verdicts = watch(direction, angles=["x"])
    (incident,) = opened(verdicts, 5000, 5010)
    assert abs((incident.features[0].expected - 5 + 180) % 360 - 180) < 10
    assert_quiet(verdicts, besides=1)


@pytest.mark.parametrize("others", [0, 5])
def test_a_slow_leak(seed, others):
    values = noise(9000, 1 + others, seed)
    values[4000:, 0] += np.linspace(0, 10, 5000)
    verdicts = watch(dict(enumerate(values.T)))
    leaks = [event for event in opened(verdicts, 4000, 6500) if event.features[0].name == 0]
    assert any(closing(verdicts, event).reason == "new_normal" for event in leaks)


@pytest.mark.parametrize("sensors", [["flow"], ["flow", "amps", "bar"]])
def test_a_pump_that_stops_and_starts_and_then_runs_low(seed, sensors):
    running, readings = pump(10_000, seed)
    start = next(row for row in range(8000, 9900) if running[row - 10 : row + 40].all())
    readings["flow"][start : start + 30] *= 0.8
    verdicts = watch({name: readings[name] for name in sensors})
    (incident,) = opened(verdicts, start, start + 30)
    assert incident.features[0].name == "flow"
    assert incident.features[0].expected == pytest.approx(100, abs=6)
    assert_quiet(verdicts, besides=1)


def test_a_reading_between_two_modes(seed):
    readings = 10 + 40 * pump(6000, seed)[0] + noise(6000, seed=seed)
    readings[5000:5030] = 30 + noise(30)
    verdicts = watch(readings)
    assert opened(verdicts, 5000, 5030)
    assert verdicts.anomaly[5005:5030].all()


@pytest.mark.parametrize(("settle_after", "rows"), [(200, 200), ("3d", 3 * DAY)])
@pytest.mark.parametrize("spread", [0, 1, 3])
def test_a_step_becomes_the_new_normal(seed, spread, settle_after, rows):
    gauge = 40 + spread * noise(6000, seed=seed) + 20 * (np.arange(6000) >= 3000)
    verdicts = watch(gauge, settle_after=settle_after)
    (incident,) = opened(verdicts, 2990, 3000 + rows + 130)
    end = closing(verdicts, incident)
    assert (end.reason, end.row) == ("new_normal", pytest.approx(3000 + rows, abs=5))
    assert np.flatnonzero(verdicts.adapted).tolist() == [end.row]
    assert_quiet(verdicts, besides=1)


def test_a_step_under_a_daily_cycle_is_one_incident(seed):
    verdicts = watch(daily(30, seed) + 600 * (np.arange(30 * DAY) >= 5000))
    (incident,) = opened(verdicts, 5000, 5000 + DAY)
    assert closing(verdicts, incident).reason == "new_normal"
    assert_quiet(verdicts, besides=1)


def test_a_step_stays_open_without_settling(seed):
    verdicts = watch(noise(9000, seed=seed) + 20 * (np.arange(9000) >= 3000), settle_after=None)
    assert verdicts.anomaly[3000:].all()
    assert closing(verdicts, opened(verdicts, 2980, 3001)[-1]) is None


def test_a_stuck_sensor_hides_no_other_fault(seed):
    a, b, c = 50 + noise(4000, 3, seed).T
    b[3000:3600] = 50.2
    c[3300:3310] += 15
    verdicts = watch({"a": a, "b": b, "c": c})
    (stuck,) = opened(verdicts, kind="stuck")
    assert [(f.name, f.reading) for f in stuck.features] == [("b", 50.2)]
    assert (closing(verdicts, stuck).row, closing(verdicts, stuck).reason) == (3600, "recovered")
    assert opened(verdicts, 3300, 3303)[0].features[0].name == "c"


def test_set_points_and_coarse_sensors_are_never_stuck(seed):
    random, rows = np.random.RandomState(seed), 10_000
    columns = {
        "set point": np.repeat(random.choice([18, 20, 21, 23], 20), rows // 20),
        "coarse": np.round(20 + 0.4 * noise(rows, seed=seed)),
        "slow and coarse": np.round(20 + 3 * np.sin(np.arange(rows) / 200) + 0.1 * noise(rows)),
        "idle at night": np.maximum(daily(35, seed)[:rows] - 500, 0),
    }
    assert not opened(watch(columns), kind="stuck")


@pytest.mark.parametrize("names", ["ab", "b"])
def test_a_sensor_that_goes_blank(names):
    columns = dict(zip(names, noise(3000, len(names)).T, strict=True))
    columns["b"][2000:] = np.nan
    verdicts = watch(columns)
    (incident,) = opened(verdicts, kind="missing")
    assert [(f.name, f.reading) for f in incident.features] == [("b", None)]
    assert incident.start.timestamp() == clock(2001)[-1]
    assert closing(verdicts, incident) is None


def test_a_sensor_that_reports_now_and_then_is_not_missing():
    a, b = noise(5000, 2).T
    b[np.arange(5000) % 12 > 0] = np.nan
    assert not opened(watch({"a": a, "b": b}), kind="missing")


def _gap(times, values):
    kept = np.r_[:4000, 4000 + 3 * DAY + 100 : len(times)]
    return times[kept], values[kept]


def _set(row, time):
    return lambda times, values: (np.where(np.arange(len(times)) == row, time, times), values)


@pytest.mark.parametrize(
    ("spoil", "count", "sentence"),
    [
        (_gap, "gaps", "1 gap"),
        (lambda t, v: (t - 3600 * (t >= t[4000]), v), "steps_back", "steps back 1 time"),
        (lambda t, v: (np.r_[t[:4012], t[4000:]], np.r_[v[:4012], v[4000:]]), "steps_back", "back"),
        (_set(4000, clock(4000)[-1]), "repeats", "1 repeated time"),
        (_set(4000, 0), "stray_times", "1 time out of order"),
        (_set(4000, 4_080_000_000), "stray_times", "1 time out of order"),
        (_set(0, 0), "gaps", "1 gap"),
        (_set(4000, 1e18), "unreadable_times", "absurd in 1 row"),
    ],
)
def test_a_bad_clock_does_no_lasting_harm(seed, spoil, count, sentence):
    traffic, noon = daily(30, seed), 26 * DAY + DAY // 2
    traffic[noon : noon + 12] *= 0.6
    monitor = SeriesMonitor()
    times, values = spoil(clock(len(traffic)), traffic)
    verdicts = watch(values, times, monitor)
    fault = len(values) - (len(traffic) - noon)
    assert opened(verdicts, fault, fault + 12)
    assert_quiet(verdicts, besides=1)
    assert getattr(monitor.findings, count) == 1
    assert sentence in monitor.findings.describe()[-1]


@pytest.mark.parametrize("rows", [2, 5])
@pytest.mark.parametrize("wrong", [4_080_000_000, 0])
def test_a_few_rows_from_another_century_do_no_harm(seed, wrong, rows):
    times = clock(20 * DAY)
    times[4000 : 4000 + rows] = wrong + STEP * np.arange(rows)
    assert not watch(daily(20, seed), times).anomaly[3990:4400].any()


def test_times_in_milliseconds_are_reported_as_absurd():
    monitor = SeriesMonitor()
    watch(noise(50), 1000 * clock(50), monitor)
    assert monitor.findings.describe()[-1] == "The clock is missing or absurd in 50 rows"
