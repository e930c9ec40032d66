"""State that earlier releases wrote."""

import json

import numpy as np
import pytest

from streamdepth.kafka import checkpoint
from streamdepth.kafka.checkpoint import CommitMetadata
from streamdepth.kafka.errors import StateError
from streamdepth.kafka.partition import Commit
from tests.kafka import state_fixture
from tests.kafka.partitions import (
    Run,
    as_messages,
    assert_each_opens_once_and_closes_once,
    configuration,
    restored,
)
from tests.kafka.workload import PARTITIONS, Input

KILLED = state_fixture.read("2-killed")
FORMATS = range(2, checkpoint.FORMAT + 1)


def resumed(fixture, committed=None, note=None, **kafka):
    """A run that has the fixture's state and committed events, and has not replayed yet."""
    start, offset, _ = fixture["offsets"]
    tables = fixture["tables"]
    config = configuration(**tables | {"kafka": tables.get("kafka", {}) | kafka})
    run = Run(configuration(), [None] * start + as_messages(fixture["input"], start))
    run.state = list(fixture["records"])
    if "note_at_checkpoint" in fixture:
        events = map(json.loads, fixture["incidents"])
        run.incidents = [event for event in events if event["offset"] < (committed or offset)]
    run.partition.commit = Commit(
        committed or offset, CommitMetadata.parse(note or fixture["note"])
    )
    return run.crash(config), config


def with_tombstones(run):
    """The run, finished, with every key deleted at the end."""
    keys = {message.key() for message in run.messages if message}
    run.messages += as_messages([(key, None) for key in sorted(keys)], len(run.messages))
    return run


@pytest.mark.parametrize("version", [1, *FORMATS])
def test_depth_monitors_of_each_format_go_on(version):
    fixture = state_fixture.read(version)
    found = resumed(fixture)[0].advance().verdicts
    expected = list(map(json.loads, fixture["verdicts"]))
    for name in ("offset", "key", "status"):
        assert [each.get(name) for each in found] == [each.get(name) for each in expected]
    scores = np.array(
        [(a["score"], b["score"]) for a, b in zip(found, expected, strict=True)], float
    )
    assert np.count_nonzero(~np.isnan(scores[:, 0])) > 40
    assert np.nanmax(np.abs(scores[:, 0] - scores[:, 1])) < 1e-4


@pytest.mark.parametrize("version", FORMATS)
def test_series_monitors_of_each_format_go_on_warm_and_close_their_open_incident(version):
    fixture = state_fixture.read(version)["series"]
    run = resumed(fixture)[0].advance()
    expected = list(map(json.loads, fixture["verdicts"]))
    assert [(each["offset"], each["status"]) for each in run.verdicts] == [
        (each["offset"], "skipped" if each.get("reason") == "maintenance" else "ok")
        for each in expected
    ]
    assert run.unjudged["maintenance"] == (10 if version > 2 else 0)
    closing = json.loads(fixture["incidents"][0])
    for name in ("event", "key", "episode", "reason", "start"):
        assert run.incidents[0][name] == closing[name]


@pytest.mark.parametrize("shape", KILLED)
@pytest.mark.parametrize("killed", [True, False])
def test_what_the_earlier_release_committed_stands(shape, killed):
    fixture = KILLED[shape]
    stopped = () if killed else (fixture["offsets"][0], fixture["note_at_checkpoint"])
    run = with_tombstones(resumed(fixture, *stopped)[0]).advance()
    assert_each_opens_once_and_closes_once(
        [event for event in run.incidents if event["key"] != "deleted" or killed]
    )
    assert {v["status"] for v in run.verdicts if v["key"] != "deleted"} == {"ok"}
    before = resumed(fixture, *stopped)[0].incidents
    opened = [event for event in run.incidents[len(before) :] if event["event"] == "opened"]
    blamed = {(event["key"], feature["name"]) for event in opened for feature in event["features"]}
    # The fault that goes on does not page again. Other sensors may, as the stored budget is "2h".
    assert ("lasts", "cpu") not in blamed


@pytest.mark.parametrize("shape", KILLED)
def test_crashes_during_and_after_the_upgrade_change_nothing(shape):
    def output(run):
        # The incident of a model that is gone already closes at the time of the upgrade.
        events = [e | {"time": 0, "end": 0} if e["key"] == "deleted" else e for e in run.incidents]
        return run.verdicts, events

    run, config = resumed(KILLED[shape])
    run.stumble(config, np.random.default_rng(0), 200)
    assert output(run) == output(resumed(KILLED[shape])[0].advance())


def test_a_new_generation_closes_what_the_earlier_release_left_open():
    run, _ = resumed(KILLED["wide"], generation=2)
    assert_each_opens_once_and_closes_once(run.advance(run.partition.position).incidents)


def test_without_the_right_to_read_the_incidents_only_a_killed_workers_state_is_refused():
    fixture = KILLED["wide"]
    config, (saved, committed, _) = configuration(**fixture["tables"]), fixture["offsets"]
    stopped = Commit(saved, CommitMetadata.parse(fixture["note_at_checkpoint"]))
    assert restored(config, fixture["records"], stopped, incidents=None).ledger.open_incidents
    killed = Commit(committed, CommitMetadata.parse(fixture["note"]))
    with pytest.raises(StateError, match="grant this login Read on it"):
        restored(config, fixture["records"], killed, incidents=None)


def test_a_worker_finds_the_killed_workers_events_in_the_incident_topic(job):
    fixture = KILLED["wide"]
    saved, committed, _ = fixture["offsets"]
    job.input = "in"  # as in the fixture
    job.broker.create_topic(job.input, 1)
    job.broker.create_topic(job.state, 1, {"cleanup.policy": "compact"})
    job.broker.create_topic(job.incident, PARTITIONS)
    records = dict(fixture["records"])
    manifest = checkpoint.read_manifest(1, records)
    job.feed([Input(0, *record) for record in records.items()], job.state)
    job.feed([Input(0, None, event) for event in fixture["incidents"]], job.incident)
    keys = [(key.encode(), None) for key, _ in manifest.models]
    job.feed((0, *record) for record in [(None, b"{}")] * saved + fixture["input"] + keys)
    job.reset_offsets({0: committed}, fixture["note"])
    job.run(
        **fixture["tables"]["kafka"] | {"incident_topic": job.incident},
        series=fixture["tables"]["series"],
    )
    assert_each_opens_once_and_closes_once(job.incidents())
    assert job.verdicts()[0]["offset"] == committed
