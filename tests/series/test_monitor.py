"""The monitor as a Python object: rows and batches, state, river, times and options."""

import copy
import pickle
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, compose, preprocessing

import streamdepth
from streamdepth import KeyedMonitor, SeriesMonitor
from streamdepth.errors import ConfigError, InputError
from tests.series.streams import DAY, START, clock, daily, noise, opened, watch

ROWS = 8 * DAY


@pytest.fixture(scope="module")
def plant():
    """A frame with every kind of incident, and its times, which have a gap."""
    frame = pd.DataFrame(noise(ROWS, 3), columns=["a", "b", "c"]).assign(load=daily(8))
    frame.loc[900:910, "a"] += 15
    frame.loc[1100:1160, "b"] = 0.25
    frame.loc[1300:1340, "c"] = np.nan
    frame.loc[1500] = np.nan
    frame.loc[1800:, "a"] += 25
    return frame, clock(ROWS) + 86_400 * (np.arange(ROWS) > 1400)


@pytest.fixture(scope="module")
def whole(plant):
    verdicts = SeriesMonitor().observe_many(*plant)
    assert {event.kind for event in verdicts.events} == {"deviation", "stuck", "missing"}
    assert {event.reason for event in verdicts.events} == {None, "recovered", "new_normal"}
    return verdicts


def assert_same(parts, whole):
    for field in ("status", "score", "p_value", "anomaly", "episode"):
        joined = np.concatenate([getattr(part, field) for part in parts])
        np.testing.assert_array_equal(joined, getattr(whole, field))
    assert [event for part in parts for event in part.events] == list(whole.events)


def test_the_loop_gives_the_batch(plant, whole):
    monitor = SeriesMonitor()
    loop = [
        monitor.observe_one(x, t)
        for x, t in zip(plant[0].to_dict("records"), plant[1], strict=True)
    ]
    assert [v.status for v in loop] == whole.status.tolist()
    assert [v.score for v in loop if v.status == "ok"] == whole.score[whole.status == "ok"].tolist()
    assert [v.episode or 0 for v in loop] == whole.episode.tolist()
    assert [event for v in loop for event in v.events] == list(whole.events)
    assert loop[900].expected["a"] == pytest.approx(0, abs=0.5)
    assert next(iter(loop[900].contributions)) == "a"
    assert sum(loop[900].contributions.values()) == pytest.approx(1)
    assert loop[1310].missing == ("c",)


def _through_a_file(monitor, folder):
    streamdepth.save(monitor, folder / "model")
    return streamdepth.load(folder / "model")


@pytest.mark.parametrize(
    "carry",
    [
        lambda monitor, _: monitor,
        lambda monitor, _: pickle.loads(pickle.dumps(monitor)),
        lambda monitor, _: copy.deepcopy(monitor),
        lambda monitor, _: monitor.clone(include_attributes=True),
        _through_a_file,
    ],
    ids=["itself", "pickle", "deepcopy", "clone", "snapshot"],
)
def test_batches_can_be_cut_and_the_monitor_carried_over_anywhere(plant, whole, carry, tmp_path):
    frame, times = plant
    random = np.random.RandomState(0).randint(0, ROWS, 20)
    cuts = sorted([0, 0, 1, 5, 905, 1130, 1320, 1401, 1402, 1900, 2001, ROWS, *random])
    monitor, parts = SeriesMonitor(), []
    for start, stop in pairwise(cuts):
        parts.append(monitor.observe_many(frame[start:stop], times[start:stop]))
        monitor = carry(monitor, tmp_path)
    assert_same(parts, whole)


def test_the_order_of_columns_does_not_matter(plant, whole):
    frame, times = plant
    assert_same([SeriesMonitor().observe_many(frame[frame.columns[::-1]], times)], whole)


def test_score_one_is_the_next_score_and_changes_nothing(plant):
    frame, times = plant
    monitor = SeriesMonitor()
    assert monitor.score_one({"a": 1.0}) == 0
    monitor.observe_many(frame[:900], times[:900])
    before, x = pickle.dumps(monitor.state()), frame.iloc[900].to_dict()
    (score,) = {monitor.score_one(x, times[900]) for _ in range(3)}
    assert pickle.dumps(monitor.state()) == before
    assert monitor.observe_one(x, times[900]).score == score > 0.8


def test_in_a_river_pipeline():
    model = compose.Select("x") | preprocessing.StandardScaler() | SeriesMonitor()
    for value in noise(600):
        model.learn_one({"x": value, "other": 1})
    assert model.score_one({"x": 0.0}) < 0.5 < model.score_one({"x": 20.0})


def test_rivers_own_checks():
    for check in checks.yield_checks(SeriesMonitor()):
        if "dataset" not in getattr(check, "keywords", {}):
            check(SeriesMonitor())


_NAIVE = pd.to_datetime(clock(ROWS), unit="s")


@pytest.mark.parametrize(
    "times",
    [
        clock(ROWS).astype(int).tolist(),
        _NAIVE,
        _NAIVE.to_numpy().astype("M8[s]"),
        _NAIVE.to_pydatetime().tolist(),
        pd.Series(_NAIVE.tz_localize("Asia/Tokyo")),
        pl.Series(_NAIVE.to_numpy()),
    ],
    ids=["integers", "pandas", "numpy", "datetimes", "zoned", "polars"],
)
def test_times_of_any_type(plant, times):
    usual, verdicts = (SeriesMonitor().observe_many(plant[0], t) for t in (clock(ROWS), times))
    np.testing.assert_array_equal(verdicts.score, usual.score)
    assert opened(verdicts, 900, 901)[0].time.replace(tzinfo=None) == _NAIVE[900]


def test_without_a_clock_events_count_rows(plant):
    (event,) = opened(SeriesMonitor().observe_many(plant[0]), 900, 901)
    assert (event.time, event.start) == (None, pytest.approx(900, abs=1))


def test_what_is_no_time_is_refused_and_changes_nothing():
    monitor = SeriesMonitor()
    with pytest.raises(InputError, match="t: found str, expected a datetime"):
        monitor.observe_one({"x": 1.0}, "noon")
    with pytest.raises(InputError, match="each of 3 rows"):
        monitor.observe_many(np.zeros((3, 1)), [1, 2])
    assert monitor.rows_until_warm == SeriesMonitor().rows_until_warm


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_incident_every": 0}, "false_incident_every"),
        ({"false_incident_every": "often"}, "false_incident_every"),
        ({"settle_after": timedelta(0)}, "settle_after"),
        ({"cycles": ["1h", "2h", "3h", "4h"]}, "at most 3"),
        ({"counters": ["x"], "angles": ["x"]}, "both counters and angles"),
        ({"sides": {"x": "up"}}, "sides"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ConfigError, match=message):
        SeriesMonitor(**options)


@pytest.mark.parametrize("learning", [True, False])
def test_the_budget_can_change_on_a_trained_monitor(learning):
    monitor = SeriesMonitor()
    watch(np.exp(noise(4000)), monitor=monitor)
    monitor.adjust(learning=learning)
    lax = monitor.clone({"false_incident_every": 100}, include_attributes=True)
    skewed = np.exp(noise(20_000, seed=1))
    usual, many = (watch(skewed, clock(24_000)[4000:], m) for m in (monitor, lax))
    assert set(many.status) == {"ok"}
    assert many.threshold[0] > usual.threshold[0]
    assert len(opened(many)) > 5 + len(opened(usual))
    with pytest.raises(ConfigError, match="counters"):
        monitor.adjust(counters=["x"])


def test_a_new_key_starts_warm_and_leaves_the_template_alone():
    trained = SeriesMonitor()
    trained.learn_many(pd.DataFrame({"x": daily(10)}), clock(10 * DAY))
    before, fleet = pickle.dumps(trained.state()), KeyedMonitor(trained, warm_start=True)
    noon = datetime.fromtimestamp(START, UTC) + timedelta(days=20, hours=12)
    readings = [1000] * 12 + [100]
    verdicts = [
        fleet.observe_one("new", {"x": x + row % 2}, noon + timedelta(minutes=5 * row))
        for row, x in enumerate(readings)
    ]
    assert [(v.status, v.anomaly) for v in verdicts] == [("ok", False)] * 12 + [("ok", True)]
    assert (verdicts[-1].events[0].key, verdicts[-1].episode) == ("new", 1)
    assert pickle.dumps(trained.state()) == before


def test_ten_features_stay_under_400_kb(tmp_path):
    monitor = SeriesMonitor()
    for part in range(2):
        monitor.observe_many(noise(30_000, 10, part), clock(60_000)[30_000 * part :][:30_000])
        streamdepth.save(monitor, tmp_path / "model")
        assert 50_000 < (tmp_path / "model").stat().st_size < 400_000
        assert len(pickle.dumps(monitor)) < 400_000


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_do_not_matter(plant, whole, scale):
    verdicts = SeriesMonitor().observe_many((plant[0] + 1000) * scale, plant[1])
    assert [(e.row, e.kind) for e in verdicts.events] == [(e.row, e.kind) for e in whole.events]
