"""Options by group of keys."""

import io

import pytest

import streamdepth
from streamdepth import DepthMonitor, KeyedMonitor, SeriesMonitor, StreamDepthError, snapshot
from tests.fleet.arrivals import at, in_turn, observe, silences

KEYS = ("fan-1", "fan-big", "pump")


def groups(**fans):
    return {"*-big": SeriesMonitor(seed=1), "fan-*": SeriesMonitor(**{"seed": 2} | fans)}


@pytest.fixture
def fleet():
    fleet = KeyedMonitor(SeriesMonitor(), groups=groups())
    observe(fleet, in_turn(KEYS, 400))
    return fleet


def test_the_first_match_wins_also_after_a_restart(fleet):
    fleet = streamdepth.load(io.BytesIO(snapshot.dumps(fleet)))
    fleet.observe_one("fan-2", {"x": 0}, at(400))
    assert [fleet[key].seed for key in (*KEYS, "fan-2")] == [2, 1, 0, 2]


def test_a_new_budget_keeps_what_the_group_has_learned(fleet):
    fleet.regroup(groups(false_incident_every=9999))
    assert [fleet[key].false_incident_every for key in KEYS] == [9999, None, None]
    assert fleet["fan-1"].rows_until_warm == 0


def test_another_change_starts_only_that_group_afresh(fleet):
    before = [snapshot.dumps(fleet[key]) for key in KEYS[1:]]
    fleet.regroup(groups(angles=["x"]))
    assert [snapshot.dumps(fleet[key]) for key in fleet] == before
    assert fleet.observe_one("fan-1", {"x": 0}, at(400)).status == "warming"


@pytest.mark.parametrize("bad", [["fan-*"], {"fan-*": DepthMonitor()}, {3: SeriesMonitor()}])
def test_bad_groups(bad):
    with pytest.raises(StreamDepthError, match="groups: found"):
        KeyedMonitor(SeriesMonitor(), groups=bad)


@pytest.mark.parametrize("kinds", [["deviation", "stuck", "missing"], []])
def test_a_group_that_leaves_out_silent_is_not_missed_and_takes_no_number(kinds):
    fleet = KeyedMonitor(SeriesMonitor(), groups={"fan-*": SeriesMonitor(kinds=kinds)})
    keys = (*KEYS, *"abcdef")
    rows = in_turn(keys, 90, lambda key, step: key in ("fan-1", "pump") and 30 <= step < 70)
    found = [(event.key, event.event) for event in silences(rows, fleet)]
    assert found == [("pump", "opened"), ("pump", "closed")]
    assert fleet["fan-1"].last_episode == 0
