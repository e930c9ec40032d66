"""The log, its ranking and its words, on made-up events and alerts."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from streamdepth.batch import Batch
from streamdepth.incidents.events import BlamedFeature, IncidentEvent
from streamdepth.incidents.listing import describe_gaps, describe_incidents
from streamdepth.incidents.log import MAX_FINDINGS, IncidentLog
from streamdepth.incidents.ranking import worst_events
from streamdepth.results import Verdicts

START = datetime(2024, 3, 1)
SECONDS = (START - datetime(1970, 1, 1)).total_seconds()


def opened(key, minute, kind="deviation", severity="critical", number=1):
    start = START + timedelta(minutes=minute)
    features = () if kind == "silent" else (BlamedFeature("flow", 0.0, 9.0, 1.0),)
    noticed = start + timedelta(minutes=5)
    summary = "as first seen"
    return IncidentEvent(
        "opened", number, key, kind, 0, noticed, start, severity, features, summary
    )


def closed(event, minutes, reason="recovered"):
    end = event.start + timedelta(minutes=minutes)
    later = end + timedelta(hours=1)
    return replace(event, event="closed", time=later, end=end, reason=reason, summary="in full")


def add(log, minutes, keys=None, episodes=None, readings=None, events=(), first_row=0):
    size = len(minutes)
    episodes = np.zeros(size, int) if episodes is None else np.array(episodes)
    readings = np.zeros(size) if readings is None else np.array(readings, float)
    alert = {"contributions": {"flow": 1.0}, "expected": {"flow": 0.0}}
    unused, depth = np.zeros(size), 1 / (1 + np.abs(readings))
    verdicts = Verdicts(
        *(np.full(size, "ok"), unused, depth, unused, episodes > 0, unused > 0, episodes),
        threshold=np.full(size, 0.2),
        events=tuple(events),
        event_positions=(0,) * len(events),
        details=dict.fromkeys(np.flatnonzero(episodes).tolist(), alert),
    )
    clock = SECONDS + 60 * np.array(minutes, float)
    log.add(first_row, Batch(["flow"], readings[:, None], keys, clock=clock), verdicts)
    return log


def test_an_episode_runs_across_batches_and_past_other_keys():
    log = add(IncidentLog(), [0, 1, 1], list("ppq"), [0, 1, 1], [0, 20, -5])
    add(log, [2, 3, 4], list("ppp"), [1, 1, 0], [55.5, 20, 0], first_row=3)
    assert describe_incidents(log) == [
        "4 alerts (66.7% of scored rows) in 2 episodes, 1 still open:",
        "  p #1 deviation, critical: 2024-03-01 00:01:00 (row 1) to "
        "2024-03-01 00:03:00 (row 4), recovered",
        "    flow was as high as 56, where 0 was expected",
        "  q #1 deviation, warning: 2024-03-01 00:01:00 (row 2), still open",
        "    flow was as low as -5.0, where 0.0 was expected",
    ]


def test_a_closed_incident_runs_from_its_start_to_its_end_in_its_last_words():
    event = opened(None, 60)
    log = add(IncidentLog(), [999], events=[event, closed(event, 30, "annotated")])
    assert describe_incidents(log)[1:] == [
        "  #1 deviation, critical: 2024-03-01 01:00:00 to 2024-03-01 01:30:00, "
        "closed by an annotation; noticed at 2024-03-01 16:39:00 (row 0)",
        "    in full",
    ]


@pytest.mark.parametrize(
    ("kind", "words"),
    [("stuck", "flow stayed stuck at 0 for 6 days"), ("silent", "nothing arrived for 6 days")],
)
def test_an_open_incident_has_lasted_until_the_last_row(kind, words):
    log = add(IncidentLog(), [5, 6 * 1440], events=[opened("a", 0, kind)])
    assert words in describe_incidents(log)[2]


def test_an_open_deviation_tells_that_it_grew_worse():
    log = add(IncidentLog(), [5, 6], None, [1, 1], [-9, -80], [opened(None, 0)])
    assert describe_incidents(log)[2].endswith("then, flow was as low as -80, where 0 was expected")


def test_all_are_counted_and_the_longest_are_kept():
    lengths = np.random.default_rng(0).permutation(5 * MAX_FINDINGS) + 1
    log = IncidentLog()
    for number, minutes in enumerate(lengths.tolist(), 1):
        event = opened(None, 5000 * number, number=number)
        add(log, [0], events=[event, closed(event, minutes)])
    assert log.counts() == {(None, "fault"): len(lengths)}
    kept = [finding[0].seconds / 60 for finding in log.findings()]
    assert len(kept) <= 2 * MAX_FINDINGS
    assert kept[:MAX_FINDINGS] == sorted(lengths, reverse=True)[:MAX_FINDINGS]


def test_a_key_that_counts_from_one_again_keeps_both_incidents():
    first = opened("a", 0)
    log = add(IncidentLog(), [0], events=[first, closed(first, 9, "forgotten"), opened("a", 900)])
    assert [finding[0].reason for finding in log.findings()] == [None, "forgotten"]


def test_a_site_that_trips_is_one_finding_with_its_keys():
    pumps = [f"pump-{number}" for number in range(30)]
    events = [opened(pump, 600 + place % 7) for place, pump in enumerate(pumps)]
    events += [closed(event, 60) for event in events[1:]]
    lines = describe_incidents(add(IncidentLog(), [999], events=[*events, opened("fan", 30)]))
    assert lines[1].startswith("  fan #1")
    assert lines[3:] == [
        "  Outage of 30 keys, critical: 2024-03-01 10:00:00, 1 still open",
        "    flow abnormal on 30 keys",
        f"    {', '.join(pumps)}",
    ]


def test_a_large_fleets_steady_trickle_is_no_outage():
    minutes = np.random.default_rng(0).uniform(0, 2000, 800)
    events = [opened(key, minute) for key, minute in enumerate(minutes.tolist())]
    assert max(map(len, add(IncidentLog(), [0], events=events).findings())) == 1


def test_thousands_of_silent_keys_hide_no_fault_from_the_metrics():
    pods = [opened(f"pod-{n}", 3 * n, "silent") for n in range(2000)]
    site = [opened(f"pump-{n}", 9000) for n in range(300)]
    slight, gross = opened("fan", 9500, severity="warning"), opened("mill", 9900)
    events = [*pods, *site, slight, gross]
    worst = worst_events(events)
    assert worst == worst_events(events[::-1])
    assert len(worst) == len(events)
    assert worst.index(gross) < worst.index(slight) < 5


def test_a_gap_of_all_keys_is_named_once_wherever_batches_are_cut():
    minutes = np.repeat([*range(0, 600, 5), *range(720, 900, 5)], 3)
    keys = list("abc") * (len(minutes) // 3)
    for size in (1, 100, len(minutes)):
        log = IncidentLog()
        for first in range(0, len(minutes), size):
            add(log, minutes[first:][:size], keys[first:][:size])
        assert describe_gaps(log) == [
            "no rows from any key for 2.1 hours, between 2024-03-01 09:55:00 and 12:00:00"
        ]


@pytest.mark.parametrize("seed", range(4))
def test_gaps_of_some_keys_are_the_same_in_long_batches_as_row_by_row(seed):
    draw = np.random.default_rng(seed)
    keys, minutes = np.tile(list("abcd"), 600), np.repeat(np.arange(600.0), 4)
    kept = np.ones(len(keys), bool)
    for key, start in zip("abc", draw.integers(50, 500, 3), strict=True):
        kept &= (keys != key) | (minutes < start) | (minutes > start + 30)
    keys, minutes, found = keys[kept].tolist(), minutes[kept], []
    for size in (1, 200, 700):
        log = IncidentLog()
        for first in range(0, len(minutes), size):
            add(log, minutes[first:][:size], keys[first:][:size])
        found.append(sorted(log.gaps.of_each_key(), key=lambda gap: gap.key))
    assert [(gap.key, gap.seconds) for gap in found[0]] == [(key, 32 * 60) for key in "abc"]
    assert found[0] == found[1] == found[2]


def test_a_silent_key_is_not_told_again_as_a_gap():
    minutes = [*range(20), *range(100, 120)]
    assert "from a for 81 minutes" in describe_gaps(add(IncidentLog(), minutes, ["a"] * 40))[0]
    events = [opened("a", 19, "silent")]
    assert not describe_gaps(add(IncidentLog(), minutes, ["a"] * 40, events=events))


def test_an_irregular_clock_a_wrong_time_and_a_slow_key_are_no_gaps():
    minutes = np.random.default_rng(0).exponential(1, 2000).cumsum()
    minutes[[500, 900, 1200]] = 1e7, -1e7, np.nan
    log = add(IncidentLog(), minutes, ["a"] * 2000)
    assert not describe_gaps(add(log, range(0, 6000, 60), ["slow"] * 100))
