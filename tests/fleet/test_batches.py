"""A fleet gives the loop's results, wherever batches are cut and however often it is stored."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import streamdepth
from streamdepth import KeyedMonitor, SeriesMonitor, StreamDepthError, snapshot
from streamdepth.fleet import judging
from tests.fleet.arrivals import at, in_time_order, in_turn, observe, pods, readings, series_fleet


def absent(key, step):
    return (key == 0 and (400 <= step < 450 or step >= 500)) or (key == 1 and step % 288 > 250)


ROWS = in_time_order(in_turn(4, 700, absent), pods(700, 150, ["web-{}"]))
VALUES = readings(ROWS)
VALUES.loc[2000:2030, "x"] += 30
VALUES.loc[1500:1503, "x"] = np.nan


def new_fleet():
    fleet = KeyedMonitor(SeriesMonitor(settle_after=10), max_keys=7)
    fleet.annotate(2, "retired", at(600))
    return fleet


def outcome(verdicts):
    events = zip(verdicts.event_positions, verdicts.events, strict=True)
    return verdicts.status.tolist(), np.nan_to_num(verdicts.score).tolist(), list(events)


@pytest.fixture(scope="module")
def looped():
    fleet = new_fleet()
    rows = zip(ROWS, VALUES.to_dict("records"), strict=True)
    verdicts = [fleet.observe_one(key, x, time) for (key, time), x in rows]
    events = [(row, event) for row, verdict in enumerate(verdicts) for event in verdict.events]
    assert {"recovered", "new_normal"} <= {e.reason for _, e in events if e.kind == "silent"}
    return [v.status for v in verdicts], [v.score or 0 for v in verdicts], events


@pytest.mark.parametrize("threads", [1, 3])
def test_one_batch(looped, monkeypatch, threads):
    monkeypatch.setattr(judging, "_threads_for", lambda rows, shares: threads)
    assert outcome(observe(new_fleet(), ROWS, VALUES)) == looped


def through_a_snapshot(fleet, stored):
    return streamdepth.load(io.BytesIO(snapshot.dumps(fleet)))


def through_a_pickle(fleet, stored):
    return pickle.loads(pickle.dumps(fleet))


def key_by_key(fleet, stored):
    """As a service does, which writes only the monitors that have changed."""
    stored |= {key: snapshot.dumps(fleet[key]) for key in fleet.take_changed_keys()}
    twin = fleet.fresh()
    for key in fleet:
        twin[key] = snapshot.loads(stored[key])
    twin.restore(snapshot.container.decode(snapshot.container.encode(fleet.state())))
    twin.take_changed_keys()
    return twin


@pytest.mark.parametrize("restart", [through_a_snapshot, through_a_pickle, key_by_key])
def test_cuts_and_restarts(looped, restart):
    fleet, stored, whole = new_fleet(), {}, ([], [], [])
    for start in range(0, len(ROWS), 47):
        part = slice(start, start + 47)
        status, scores, events = outcome(observe(fleet, ROWS[part], VALUES[part]))
        events = [(start + row, event) for row, event in events]
        whole = whole[0] + status, whole[1] + scores, whole[2] + events
        fleet = restart(fleet, stored)
    assert whole == looped


def test_each_key_has_the_bands_of_its_own_monitor():
    rows = in_turn(3, 400)
    values = readings(rows).assign(a=lambda frame: 100 + frame["x"][::-1].to_numpy())
    keys, times = map(np.array, zip(*rows, strict=True))
    bands = series_fleet().observe_many(keys, values, times, bands=True).bands
    alone = SeriesMonitor().observe_many(values[keys == 1], times[keys == 1], bands=True).bands
    np.testing.assert_array_equal(bands[keys == 1], alone)
    assert bands[-1, :, 1] == pytest.approx([0, 100], abs=3)


def test_a_frames_index_is_the_clock_and_a_missing_key_is_none():
    frame = pd.DataFrame({"key": ["a", None] * 2, "x": 1.0}, pd.date_range("2024-03-04", periods=4))
    fleet = series_fleet()
    fleet.observe_many(frame["key"], frame[["x"]])
    assert list(fleet) == ["a", None]
    assert fleet["a"].attendance.local == at(2 * 288)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("ab", "keys: found 'ab', expected a key for each row"),
        (["a"], "keys: found 1, expected one for each of 2 rows"),
        ([["a"], ["b"]], "key: found list"),
    ],
)
def test_bad_keys(keys, message):
    with pytest.raises(StreamDepthError, match=message):
        KeyedMonitor().observe_many(keys, np.zeros((2, 1)))
