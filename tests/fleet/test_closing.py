"""Every incident closes, also when its key's model is dropped."""

import io

import pytest

import streamdepth
from streamdepth import KeyedMonitor, SeriesMonitor, snapshot
from tests.fleet.arrivals import at, in_turn, observe, readings


@pytest.fixture
def fleet():
    """Key "a" is silent, and "b" is in a deviation."""
    fleet = KeyedMonitor(SeriesMonitor(), max_keys=3)
    rows = in_turn("acb", 500, lambda key, step: key == "a" and step >= 450)
    values = readings(rows)
    values.loc[len(rows) - 9 :: 2, "x"] += 30
    observe(fleet, rows, values)
    assert [(e.key, e.kind) for e in fleet.open_incidents] == [("a", "silent"), ("b", "deviation")]
    return fleet


def closings(events):
    return [(event.key, event.reason, event.time.timestamp()) for event in events]


def test_an_eviction(fleet):
    verdicts = observe(fleet, in_turn("xyz", [500]))
    assert [closing[:2] for closing in closings(verdicts.events)] == [
        ("a", "forgotten"),
        ("b", "forgotten"),
    ]
    assert (verdicts.event_positions, verdicts.evicted) == ((0, 2), ["a", "c", "b"])


def test_forgetting_is_told_with_the_next_row_even_after_a_restart(fleet):
    fleet.forget("a")
    fleet.forget("b")
    fleet = streamdepth.load(io.BytesIO(snapshot.dumps(fleet)))
    events = fleet.observe_one("c", {"x": 0.1}, at(500)).events
    assert closings(events) == [("a", "forgotten", at(499)), ("b", "forgotten", at(499))]
    assert fleet.observe_one("c", {"x": 0.2}, at(501)).events == fleet.open_incidents == ()


def test_a_lower_limit_and_the_end_of_the_fleet(fleet):
    fleet.max_keys = 2
    assert closings(fleet.take_events()) == [("a", "forgotten", at(499))]
    fleet.close_incidents()
    assert closings(fleet.take_events()) == [("b", "forgotten", at(499))]


def test_retiring(fleet):
    assert fleet.annotate("a", "retired", at(460))
    assert closings(fleet.take_events()) == [("a", "annotated", at(499))]
    assert list(fleet) == ["c", "b"]


def test_a_key_that_is_given_up_closes_its_deviation_too(fleet):
    fleet["b"].adjust(settle_after="1h")
    events = observe(fleet, in_turn("ac", range(500, 650))).events
    assert [(e.kind, e.reason) for e in events if e.key == "b"] == [
        ("silent", None),
        ("silent", "new_normal"),
        ("deviation", "forgotten"),
    ]
