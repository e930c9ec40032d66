"""`SeriesMonitor` in the service: events exactly once, a fitted start, and options that change."""

import json
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from streamdepth import KeyedMonitor, SeriesMonitor
from streamdepth.errors import ConfigError
from streamdepth.kafka.errors import StateError
from tests.kafka import hosts
from tests.kafka.broker import wait_for
from tests.kafka.launcher import Fault
from tests.kafka.partitions import Run, as_messages, configuration
from tests.kafka.workload import PARTITIONS

RECORDS = hosts.wide_records()
MESSAGES = as_messages(record[1:] for record in RECORDS if record.partition == 0)
SERIES = configuration(series={})


def outline(events):
    return [(event["key"], event["kind"], event["event"]) for event in events]


def starting_from(path, **series):
    return configuration(series=series, kafka={"initial_model": str(path)})


@pytest.fixture(scope="module")
def expected():
    return Run(SERIES, MESSAGES).advance()


def test_events_are_those_of_a_monitor_that_is_given_the_timestamps(expected):
    fleet, events = KeyedMonitor(SeriesMonitor()), []
    for message in MESSAGES:
        key, seconds = message.key().decode(), message.timestamp()[1] / 1000
        for event in fleet.observe_one(key, json.loads(message.value()), seconds).events:
            fields = event.to_dict() | {"topic": "in", "partition": 0, "offset": message.offset()}
            del fields["row"]
            events.append(fields)
    assert expected.incidents == events
    for planted in [("faulty-0", "deviation"), ("quiet-0", "silent")]:
        assert {(*planted, "opened"), (*planted, "closed")} <= set(outline(events))


def test_crashes_at_random_places_change_no_event(expected):
    run = Run(SERIES, MESSAGES).stumble(SERIES, np.random.default_rng(0), 60)
    assert run.output == expected.output


def test_a_silence_is_in_the_checkpoint_although_its_key_had_no_record(expected):
    (noticed,) = [
        event["offset"]
        for event in expected.incidents
        if (event["kind"], event["event"]) == ("silent", "opened")
    ]
    run = Run(SERIES, MESSAGES).advance(noticed).checkpoint().advance(noticed + 1).checkpoint()
    models = run.crash(SERIES).partition.models
    assert "silent" in [event.kind for event in models.fleet["quiet-0"].open_incidents]
    assert not run.partition.must_checkpoint
    assert models.last_record == MESSAGES[noticed].timestamp()[1] / 1000
    assert run.advance().output == expected.output


@pytest.mark.parametrize(
    "change", [{"settle_after": 5}, {"learning": False}, {"false_incident_every": 10**9}]
)
def test_a_changed_option_applies_from_the_committed_offset_and_keeps_the_models(expected, change):
    changed, at = configuration(series=change), 2 * (hosts.FAULT.start - 20)
    direct = Run(SERIES, MESSAGES).advance(at)
    for key in direct.partition.models.fleet:
        direct.partition.models.fleet[key].adjust(**change)
    direct.advance()
    assert direct.output != expected.output
    run = Run(SERIES, MESSAGES).advance(at - 300).checkpoint().advance(at).crash(changed)
    assert run.advance(at + 90).crash(changed).advance().output == direct.output


def test_an_option_that_shapes_the_models_cannot_change():
    run = Run(SERIES, MESSAGES).advance(10)
    with pytest.raises(StateError, match=r"series\.seed was 0 and is now 1"):
        run.crash(configuration(series={"seed": 1}))


def test_a_fitted_model_spares_each_key_that_it_serves_the_warm_up(tmp_path):
    def first_statuses(keys):
        run = Run(starting_from(hosts.fitted(tmp_path / "m", keys=keys)), MESSAGES).advance(2)
        return [verdict["status"] for verdict in run.verdicts]

    assert first_statuses(None) == ["ok", "ok"]
    assert first_statuses(["faulty-0", "another"]) == ["ok", "warming"]


@pytest.mark.parametrize("later", ["gone", "changed", "unset"])
def test_a_replay_needs_no_file(tmp_path, later):
    path = Path(hosts.fitted(tmp_path / "m"))
    newcomer = as_messages([(b"new", MESSAGES[0].value(), 1000 * hosts.START + 6_000_000)], 200)
    config, messages = starting_from(path), MESSAGES[:200] + newcomer
    undisturbed = Run(config, messages).advance().verdicts
    run = Run(config, messages).advance(100)  # Its only checkpoint has no key yet.
    if later == "changed":
        hosts.fitted(path, level=500)
    else:
        path.unlink()
    config = SERIES if later == "unset" else config
    *known, new = run.crash(config).advance(150).crash(config).advance().verdicts
    assert known == undisturbed[:-1]
    assert (new == undisturbed[-1]) == (later == "gone")
    assert (new["status"] == "warming") == (later == "unset")
    stored = [value for key, value in run.state if key.endswith(b"initial_model")]
    assert len(stored) == (1 if later == "gone" else 2)


def test_a_model_file_that_was_never_there_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match=r"initial_model: found no file .*misspelt"):
        Run(starting_from(tmp_path / "misspelt"), MESSAGES)


def test_each_event_is_committed_once_whatever_kills_the_worker(job, expected):
    options = {"series": {}, "incident_topic": job.incident}
    job.feed(RECORDS)
    faults = [Fault("incidents produced"), Fault("model produced", 3)]
    # Only a kill between a commit and its checkpoint is sure to leave something to replay.
    for fault in [*faults, Fault("verdicts committed"), Fault("replay")]:
        assert job.start(fault, **options).exit_status() == -signal.SIGKILL
    assert re.search(r"loaded 2 models \(SeriesMonitor\)", job.run(**options).log)
    events = job.incidents()
    assert len(job.read(job.incident, "read_uncommitted")) > len(events)
    assert [each | {"topic": "in"} for each in events if not each["partition"]] == (
        expected.incidents
    )
    for partition in range(PARTITIONS):
        assert outline(events).count((f"quiet-{partition}", "silent", "opened")) == 1
    assert [each.key().decode() for each in job.read(job.incident)] == [e["key"] for e in events]


def test_the_page_and_the_bands_show_a_workers_keys(job):
    job.feed(RECORDS[: 2 * PARTITIONS * (hosts.FAULT.start + 15)])
    worker = job.start(series={}, tables={"metrics": {"port": 0, "bands": True}}).ready()
    job.caught_up(worker)
    wait_for(lambda: "faulty-3" in worker.get("/")[1], "the page")
    assert job.input in worker.get("/")[1]

    def band():
        pattern = r'^streamdepth_(reading|low|high){feature="cpu",key="faulty-3"} (\S+)'
        return dict(re.findall(pattern, worker.get("/metrics")[1], re.MULTILINE))

    found = {name: float(value) for name, value in wait_for(band, "the bands").items()}
    assert found["low"] < 30 < found["high"] < found["reading"]
