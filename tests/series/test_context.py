"""Set-points, weather and text states explain the other sensors, and are never at fault."""

import numpy as np
import pandas as pd
import pytest

from streamdepth import KeyedMonitor, SeriesMonitor
from tests.series.streams import DAY, assert_quiet, clock, noise, opened, pump, watch

ROWS, CHANGE = 20 * DAY, 14 * DAY + 100


@pytest.fixture(params=range(3))
def seed(request):
    return request.param


def lagging(values, rows):
    return pd.Series(values, dtype=float).ewm(alpha=1 / rows, adjust=False).mean().to_numpy()


def loop(seed, hold, lag=3, new=70):
    """A set-point that is held for `hold` rows at a time, and then goes where it has never been."""
    known = np.random.RandomState(seed).choice([45.0, 48, 52, 55], ROWS)
    set_point = np.repeat(known[: ROWS // hold + 1], hold)[:ROWS]
    set_point[CHANGE - 200 :], set_point[CHANGE:] = 45, new
    flow, (a, b) = lagging(set_point, lag), noise(ROWS, 2, seed).T
    amps = 3 + 0.2 * flow + 0.002 * flow**2
    return {"set point": set_point, "flow": flow + 0.5 * a, "amps": amps + 0.15 * b}


def cold_front(seed, rows):
    a, b, c = noise(ROWS, 3, seed).T
    outside = 12 + 4 * np.sin(2 * np.pi * np.arange(ROWS) / DAY) + 20 * lagging(a - a[0], 200)
    outside -= 18 * np.clip((np.arange(ROWS) - CHANGE) / rows, 0, 1)
    return {"outside": outside, "bearing": 45 + 0.8 * lagging(outside, 4) + 0.3 * b, "hum": c}


def with_state(seed):
    running, readings = pump(ROWS, seed)
    return readings | {"state": np.where(running, "RUN", "IDLE").astype(object)}


def first_run(state, rows):
    return next(row for row in range(CHANGE, ROWS) if (state[row - 10 : row + rows] == "RUN").all())


@pytest.mark.parametrize("lag", [1, 6, 24])
@pytest.mark.parametrize("hold", [200, 1200, ROWS])
def test_a_new_set_point_that_the_process_follows(seed, hold, lag):
    verdicts = watch(loop(seed, hold, lag), context=["set point"])
    assert not opened(verdicts, CHANGE)
    assert_quiet(verdicts)


def test_without_context_a_new_set_point_pages():
    assert opened(watch(loop(0, 1200)), CHANGE, CHANGE + 5)


@pytest.mark.parametrize("later", [120, 300, 900])
@pytest.mark.parametrize("hold", [200, ROWS])
def test_a_fault_at_the_new_set_point(seed, hold, later):
    columns, start = loop(seed, hold), CHANGE + later
    columns["flow"][start : start + 12] -= 8
    incident = opened(watch(columns, context=["set point"]), CHANGE)[0]
    assert (incident.row, incident.features[0].name) == (start, "flow")
    assert incident.features[0].expected == pytest.approx(70, abs=2)


def test_a_process_that_does_not_follow_its_set_point(seed):
    columns = loop(seed, 200, lag=1, new=55)
    columns["flow"][CHANGE : CHANGE + 100] -= 10
    (incident,) = opened(watch(columns, context=["set point"]), CHANGE, CHANGE + 50)
    assert incident.features[0].name == "flow"


@pytest.mark.parametrize("rows", [6, 36, 144])
def test_a_cold_front_that_a_bearing_follows(seed, rows):
    columns, start = cold_front(seed, rows), CHANGE + 500
    columns["bearing"][start : start + 24] += 6
    incident = opened(watch(columns, context=["outside"]), CHANGE)[0]
    assert (incident.row, incident.features[0].name) == (start, "bearing")


@pytest.mark.parametrize("trouble", [9999.0, np.nan, 12.5], ids=["wild", "blank", "stuck"])
def test_context_is_never_at_fault(seed, trouble):
    columns = cold_front(seed, 36)
    columns["outside"][2000:2100] = trouble
    events = watch(columns, context=["out*"]).events
    assert "outside" not in {feature.name for event in events for feature in event.features}
    assert {event.kind for event in events} <= {"deviation"}


@pytest.mark.parametrize("sensors", [["flow"], ["flow", "amps", "bar"]])
def test_run_with_no_flow(seed, sensors):
    columns = with_state(seed)
    start = first_run(columns["state"], 40)
    for name in sensors:
        columns[name][start : start + 30] *= 0.01
    columns = {name: columns[name] for name in [*sensors, "state"]}
    (incident,) = opened(watch(columns, context=["state"]), start, start + DAY)
    assert incident.row <= start + 3
    assert incident.features[0].name in sensors


@pytest.mark.parametrize("rows", [40, ROWS])
def test_a_state_never_seen_before(seed, rows):
    columns, period = with_state(seed), slice(CHANGE, CHANGE + rows)
    columns["state"][period] = "CLEAN"
    for name, level, scatter in zip(columns, (160, 19, 6), noise(ROWS, 3, 9).T, strict=False):
        columns[name][period] = level * (1 + 0.01 * scatter[period])
    assert not opened(watch(columns, context=["state"]), CHANGE, CHANGE + 2 * DAY)


def test_a_fleet_reads_text_only_for_the_keys_whose_group_has_it_as_context():
    frame, times = pd.DataFrame(with_state(0))[:1500], clock(1500)
    alone = SeriesMonitor(context=["state"]).observe_many(frame, times)

    def fleet():
        return KeyedMonitor(SeriesMonitor(), groups={"pump*": SeriesMonitor(context=["state"])})

    keys, twice = ["fan", "pump"] * len(frame), frame.loc[frame.index.repeat(2)]
    at_once, in_turn = fleet(), fleet()
    scores = at_once.observe_many(keys, twice, times.repeat(2)).score
    np.testing.assert_array_equal(scores[1::2], alone.score)
    assert ("state" in at_once["fan"].features, "state" in at_once["pump"].features) == (0, 1)
    rows = zip(keys, twice.to_dict("records"), times.repeat(2), strict=True)
    with pytest.warns(UserWarning, match="'state' is left out"):
        looped = [in_turn.observe_one(*row).score for row in rows]
    np.testing.assert_array_equal(np.array(looped, float), scores)


def test_twin_sensors_that_leave_their_load_together(seed):
    load, a, b, shared = noise(ROWS, 4, seed).T
    load = 50 + 40 * lagging(load - load[0], 4)
    power = 2 * load + shared
    power[CHANGE : CHANGE + 24] -= 10
    columns = {"load": load, "ac": power + 0.05 * a, "dc": 10 * power + 0.5 * b}
    assert opened(watch(columns, context=["load"]), CHANGE, CHANGE + 12)
