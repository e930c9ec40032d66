"""Keys that fall silent."""

import numpy as np
import pytest

import streamdepth
from streamdepth import KeyedMonitor, SeriesMonitor
from streamdepth.batch import Batch
from tests.series.streams import STEP, clock, noise

TIMES = clock(700)


def fleet_rows(keys=10, away=range(0), offset=lambda key: 0):
    """Key and time of each row. Key 3 is away for some steps."""
    return [
        (key, time + offset(key))
        for step, time in enumerate(TIMES)
        for key in range(keys)
        if not (key == 3 and step in away)
    ]


def judge(fleet, rows, first=0):
    keys, times = zip(*rows, strict=True)
    values = noise(first + len(rows), 1)[first:]
    return fleet.judge(Batch(("x",), values, keys=list(keys), clock=np.array(times))).events


def silences(rows, **options):
    events = judge(KeyedMonitor(SeriesMonitor(**options)), rows)
    return [event for event in events if event.kind == "silent"]


def test_one_key_of_ten_goes_silent_and_comes_back():
    opening, closing = silences(fleet_rows(away=range(400, 500)))
    assert (opening.key, opening.event, opening.severity) == (3, "opened", "critical")
    assert (opening.time - opening.start).total_seconds() == 11 * STEP
    assert (closing.key, closing.episode, closing.reason) == (3, opening.episode, "recovered")
    assert (closing.time - opening.start).total_seconds() == 101 * STEP


def test_a_key_that_is_gone_for_good_settles():
    _, closing = silences(fleet_rows(away=range(400, 700)), settle_after=10)
    assert closing.reason == "new_normal"


@pytest.mark.parametrize(
    "rows",
    [
        sorted(fleet_rows()),
        sorted(fleet_rows(offset=lambda key: key * len(TIMES) * STEP)),
        sorted(fleet_rows(), key=lambda row: ((row[1] - TIMES[0]) // (50 * STEP), row[0])),
        fleet_rows(offset=lambda key: 7200 * (key == 3)),
        [(key, time + 86_400 * (time > TIMES[400])) for key, time in fleet_rows()],
        [(key, 4e9 if (key, time) == (5, TIMES[400]) else time) for key, time in fleet_rows()],
        fleet_rows(away={step for step in range(700) if step % 12}),
    ],
    ids=[
        "one after another",
        "one after another in time too",
        "in blocks",
        "a clock that is ahead",
        "a gap for all",
        "an absurd time",
        "a slow key",
    ],
)
def test_no_key_is_silent(rows):
    assert silences(rows) == []


def test_cuts_restarts_and_the_loop_give_the_same_events(tmp_path):
    rows = fleet_rows(keys=5, away={*range(400, 450), *range(500, 700)})
    whole = judge(KeyedMonitor(SeriesMonitor(settle_after=10)), rows)
    assert [e.reason for e in whole if e.kind == "silent"] == [
        None,
        "recovered",
        None,
        "new_normal",
    ]

    fleet, events = KeyedMonitor(SeriesMonitor(settle_after=10)), []
    for start in range(0, len(rows), 97):
        events += judge(fleet, rows[start : start + 97], start)
        streamdepth.save(fleet, tmp_path / "fleet")
        fleet = streamdepth.load(tmp_path / "fleet")
    assert events == list(whole)

    fleet = KeyedMonitor(SeriesMonitor(settle_after=10))
    loop = [
        (event.key, event.episode, event.kind, event.reason, event.time.timestamp())
        for (key, time), x in zip(rows, noise(len(rows)), strict=True)
        for event in fleet.observe_one(key, {"x": x}, time).events
    ]
    assert [event[:4] for event in loop] == [(e.key, e.episode, e.kind, e.reason) for e in whole]
