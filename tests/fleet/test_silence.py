"""Keys that fall silent, and ways of arriving that must make no key silent."""

import numpy as np
import pytest

from tests.fleet.arrivals import (
    DAY,
    HOUR,
    MONDAY,
    STEP,
    at,
    in_time_order,
    in_turn,
    observe,
    openings,
    series_fleet,
    silences,
)


def away(steps, *keys):
    return lambda key, step: key in keys and step in steps


def dies(step, *keys):
    return away(range(step, 10**9), *keys)


def test_one_key_of_ten_goes_silent_and_comes_back():
    opening, closing = silences(in_turn(10, 300, away(range(100, 200), 3)))
    assert (opening.key, opening.event, opening.severity) == (3, "opened", "critical")
    assert (opening.time - opening.start).total_seconds() == 11 * STEP
    assert (closing.key, closing.episode, closing.reason) == (3, opening.episode, "recovered")
    assert (closing.time - opening.start).total_seconds() == 101 * STEP


@pytest.mark.parametrize(
    ("keys", "dead", "within"), [(2, 1, 17), (3, 1, 13), (20, 10, 13), (32, 30, 35), (3, 2, 110)]
)
def test_the_fewer_keys_go_on_the_longer_it_takes(keys, dead, within):
    found = openings(in_turn(keys, 250, dies(100, *range(dead))))
    assert [key for key, _ in found] == list(range(dead))
    assert all(110 <= step <= 100 + within for _, step in found)


def test_one_key_alone_shows_in_the_end_that_many_have_stopped():
    assert len(openings(in_turn(10, 2400, dies(100, *range(9))))) == 9


def test_a_long_silence_has_its_true_length():
    _, closing = silences(in_turn(3, 1900, away(range(100, 100 + 6 * 288 - 1), 0)))
    assert "6 days" in closing.summary


def test_a_gap_of_all_keys_counts_in_the_length():
    rows = in_turn(5, [*range(105), *range(105 + 576, 800)], dies(100, 3))
    (opening,) = silences(rows)
    assert "2 days" in opening.summary


@pytest.mark.parametrize(
    ("options", "reason", "days"),
    [({"settle_after": 10}, "new_normal", 100 / 288), ({"settle_after": None}, "forgotten", 30)],
)
def test_a_key_that_never_comes_back_is_given_up(options, reason, days):
    fleet = series_fleet(**options)
    opening, closing = silences(in_turn(3, int(days * 288) + 150, dies(100, 0)), fleet)
    assert closing.reason == reason
    assert (closing.time - opening.start).total_seconds() == pytest.approx(days * DAY, abs=HOUR)


def outage(keys, length, late=lambda key: 0, agent=lambda key: key):
    """From step 100 on, each key keeps its rows back, and then sends them at once."""
    rows = in_turn(keys, 200 + length)

    def arrival(row):
        key, time = row
        back = at(100 + length + late(key))
        return (back if at(100) <= time <= back else time), agent(key)

    return sorted(rows, key=arrival)


def resend(keys, length):
    old = in_turn([0], range(100 - length, 100))
    return [*in_turn(keys, 100), *old, *in_turn(keys, range(100, 200))]


def with_clock(clock, keys=5):
    """Key 0 has this clock from step 100 on."""
    rows = in_turn(keys, 200)
    return [(key, clock(time) if key == 0 and time >= at(100) else time) for key, time in rows]


def irregular(keys):
    gaps = np.random.default_rng(1).exponential(STEP, (keys, 300))
    rows = in_time_order(*([(key, MONDAY + t) for t in gaps[key].cumsum()] for key in range(keys)))
    return [row for row in rows if row[1] < at(200)]


HARMLESS = {
    "a backlog from each key": outage(6, 12),
    "long backlogs, some later": outage(6, 700, late=lambda key: key),
    "backlogs of two keys": outage(2, 12),
    "backlogs of three keys": outage(3, 90),
    "backlogs of agents with five keys": outage(30, 15, agent=lambda key: key // 5),
    "a resend": resend(20, 15),
    "a long resend": resend(2, 99),
    "a new key with its history": [
        *in_turn(2, range(900, 1000)),
        *in_turn(["new"], 1000),
        *in_turn([0, 1, "new"], range(1000, 1050)),
    ],
    "new keys with theirs": [
        *in_turn(2, range(900, 1000)),
        *in_turn("abc", 1000, lambda key, step: (key == "c" and step < 500) or 300 < step < 400),
        *in_turn([0, 1, *"abc"], range(1000, 1050)),
    ],
    "a clock that jumps ahead": with_clock(lambda time: time + DAY),
    "a clock that is set back": with_clock(lambda time: time - 50 * 365 * DAY),
    "a clock that races": with_clock(lambda time: time + 100 * (time - at(100))),
    "a clock that stands": with_clock(lambda time: at(100)),
    "a clock that cannot be read": with_clock(lambda time: np.nan),
    "an absurd time": with_clock(lambda time: 4e9 if time == at(100) else time),
    "a gap for all": in_turn(10, [*range(100), *range(400, 500)]),
    "a slow start after it": in_turn(10, 500, lambda key, step: 100 <= step < 400 + key),
    "one key after another": sorted(in_turn(4, 300)),
    "in blocks": sorted(in_turn(4, 1000), key=lambda row: ((row[1] - MONDAY) // (50 * STEP), row)),
    "a slow key": in_turn(10, 400, lambda key, step: key == 3 and step % 12),
    "faster keys join": in_time_order(
        in_turn(5, 110), [(key, at(100) + second) for second in range(3000) for key in "ab"]
    ),
    "many keys join": [*in_turn(5, 100), *in_turn(150, range(100, 130))],
    "irregular keys": irregular(30),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_no_key_is_silent(case):
    assert openings(HARMLESS[case]) == []


@pytest.mark.parametrize(
    "case", [case for case in HARMLESS if "clock" in case or case in ("a resend", "an absurd time")]
)
def test_a_dead_key_is_found_on_time_beside_it(case):
    rows = [(key, time) for key, time in HARMLESS[case] if key != 2 or time < at(150)]
    ((key, step),) = openings(rows)
    assert (key, step) == (2, pytest.approx(160, abs=2))


def test_a_dead_key_is_found_on_time_after_backlogs():
    rows = [(key, time) for key, time in outage(6, 120) if key != 2 or time < at(250)]
    assert openings(rows) == [(2, 260)]


@pytest.mark.parametrize("error", [DAY, -50 * 365 * DAY])
def test_a_dead_key_whose_own_clock_was_wrong(error):
    rows = in_turn(5, 150, dies(100, 2))
    (opening,) = silences([(key, time + error * (key == 2)) for key, time in rows])
    assert (opening.time - opening.start).total_seconds() == 11 * STEP


def test_a_key_that_flaps_pages_less_and_that_fades():
    def absent(key, step):
        return key == 0 and ((100 <= step < 600 and step % 50 < 14) or step >= 2500)

    *flaps, death = openings(in_turn(6, 2530, absent))
    assert 1 <= len(flaps) <= 3
    assert death in [(0, 2509), (0, 2510)]


def off_duty(key, step):
    """Key 0 works from about 8:00 to about 18:00 on weekdays."""
    day, hour = step // 288, step % 288 / 12
    return key == 0 and (day % 7 >= 5 or not 8 + day % 3 / 4 <= hour < 18 - day % 2 / 2)


def test_only_the_first_night_and_the_first_weekend_page():
    found = openings(in_turn(3, 16 * 288, off_duty))
    assert [step // 288 for _, step in found] == [0, 5]


@pytest.mark.parametrize(("stop", "by"), [(2 * 288 + 144, 2 * 288 + 165), (3 * 288, 3 * 288 + 140)])
def test_such_a_key_is_missed_in_its_working_hours(stop, by):
    rows = in_turn(3, 4 * 288, lambda key, step: off_duty(key, step) or (key == 0 and step >= stop))
    _, (_, step) = openings(rows)
    assert max(stop, stop // 288 * 288 + 96) < step <= by


def test_a_day_off_for_all_does_not_spoil_the_habits():
    def absent(key, step):
        return step // 288 == 3 or not 96 + 2 * key <= step % 288 < 216 + 2 * key

    assert openings(in_turn(12, 5 * 288, absent)) == []


def test_an_outage_that_was_a_fault_is_no_habit():
    rows = in_turn(3, 3 * 288, lambda key, step: key == 0 and step % 288 in range(100, 200))
    fleet = series_fleet()
    observe(fleet, rows[:1])
    fleet.annotate(0, "fault", at(100), at(200))
    assert [step // 288 for _, step in openings(rows[1:], fleet)] == [0, 1]
