"""Keys that come and go."""

import numpy as np
import pytest

from streamdepth import KeyedMonitor, SeriesMonitor
from streamdepth.fleet.turnover import family_of
from tests.fleet.arrivals import (
    at,
    in_time_order,
    in_turn,
    observe,
    openings,
    pods,
    readings,
    series_fleet,
)


def jobs(steps, name="job-{}", life=24):
    """One starts every third step or so, and each lives for a random time."""
    random = np.random.default_rng(0)
    starts = [0] * 8 + sorted(random.integers(steps, size=steps // 3))
    lives = (
        range(start, min(steps, start + 1 + int(random.exponential(life)))) for start in starts
    )
    return in_time_order(*(in_turn([name.format(n)], steps) for n, steps in enumerate(lives)))


@pytest.mark.parametrize(
    "rows",
    [
        pods(600, 72),
        pods(1300, 600),
        pods(1300, 600, ["db-{}", "{:012x}", "10.0.0.{}:9100"]),
        jobs(600),
        in_time_order(in_turn(3, 200), in_turn(range(3, 13), range(50, 100))),
    ],
    ids=["every six hours", "every two days", "other names", "at random", "scaled up and down"],
)
def test_they_page_nobody(rows):
    assert openings(rows) == []


@pytest.mark.parametrize(
    ("host", "others", "stop"),
    [
        ("db", pods(200, 72), 144),
        ("db-1", jobs(200), 150),
        ("7", jobs(600, "10{}"), 550),
    ],
)
def test_a_lasting_key_among_them_is_missed(host, others, stop):
    ((key, step),) = openings(in_time_order(in_turn([host], stop), others))
    assert (key, step) == (host, pytest.approx(stop + 14, abs=4))


def test_one_new_key_stands_in_for_only_one():
    rows = in_time_order(
        in_turn(range(3), 400), in_turn(range(3, 9), 450), in_turn([9], range(400, 450))
    )
    assert len(openings(rows)) == 2


def test_a_machine_that_was_added_is_missed():
    assert openings(in_time_order(in_turn(5, 200), in_turn([5], range(50, 150)))) == [(5, 160)]


def test_they_make_room_before_a_key_that_is_silent():
    rows = in_time_order(in_turn(["db"], 50), pods(600, 30))
    fleet = KeyedMonitor(SeriesMonitor(), max_keys=8)
    assert observe(fleet, rows).evicted == []
    assert (fleet.presence("db"), fleet.room) == ("silent", 4)


@pytest.mark.parametrize("life", [1, 2, 5])
def test_keys_of_a_few_rows_make_room_too(life):
    fleet = KeyedMonitor(SeriesMonitor(), max_keys=150)
    assert observe(fleet, pods(100 * life, life)).evicted == []
    assert fleet.room > 75


def test_their_models_are_dropped_in_the_end():
    fleet = series_fleet()
    observe(fleet, pods(9 * 288, 144, ["web-{}"] * 2))
    assert ("web-0" in fleet, "web-4" in fleet) == (False, True)


def test_the_incident_of_a_pod_closes_when_it_has_left():
    rows = pods(650, 600)
    values = readings(rows)
    values.loc[3 * 595 : 3 * 599 : 3, "x"] += 30
    events = [e for e in observe(series_fleet(), rows, values).events if e.key == "web-0"]
    assert [event.reason for event in events[-2:]] == [None, "forgotten"]
    assert events[-1].time.timestamp() < at(625)


@pytest.mark.parametrize(
    ("names", "family"),
    [
        (["web-7f9c6-x2kqp", "web-b", "web3", "web 12"], "web"),
        (["prod-db-1", "prod_db_two"], "prod db"),
        (["10.0.0.3:9100", "17", "3fa85f64-5717"], ""),
    ],
)
def test_families(names, family):
    assert set(map(family_of, names)) == {family}
