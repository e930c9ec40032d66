"""What operators tell a running service."""

import json
import re
import signal
from datetime import UTC, datetime

import numpy as np
import pytest

from streamdepth import cli
from streamdepth.snapshot import dumps
from tests.kafka import hosts
from tests.kafka.launcher import Fault
from tests.kafka.partitions import (
    Run,
    as_messages,
    assert_each_opens_once_and_closes_once,
    configuration,
)
from tests.kafka.workload import Input

SERIES = configuration(series={})
RECORDS = hosts.wide_records()
MESSAGES = as_messages(record[1:] for record in RECORDS if record.partition == 0)


def at(step):
    return datetime.fromtimestamp(hosts.START + 60 * step, UTC).isoformat()


def during(steps):
    return {"start": at(steps.start), "end": at(steps.stop)}


def opened(events, key):
    return [event for event in events if (event["key"], event["event"]) == (key, "opened")]


@pytest.mark.parametrize("sent_at", [0, 2 * 500])
def test_planned_work_is_skipped_for_its_key_alone_and_crashes_change_nothing(sent_at):
    def annotated():
        run = Run(SERIES, MESSAGES)
        if sent_at:
            run.advance(sent_at)
        run.annotate(kind="maintenance", key="faulty-*", **during(hosts.FAULT))
        return run.advance(sent_at + 2)

    run, plain = annotated().advance(), Run(SERIES, MESSAGES).advance()
    assert run.results == ["applied" if sent_at else "unmatched"]
    skipped = [(v["key"], v["reason"]) for v in run.verdicts if v["status"] == "skipped"]
    assert skipped == [("faulty-0", "maintenance")] * len(hosts.FAULT)
    assert opened(plain.incidents, "faulty-0")
    assert not opened(run.incidents, "faulty-0")
    assert dumps(run.partition.models.fleet["quiet-0"]) == dumps(
        plain.partition.models.fleet["quiet-0"]
    )
    shaken = annotated().stumble(SERIES, np.random.default_rng(0), 150)
    assert (shaken.output, shaken.results) == (run.output, run.results)


def test_that_was_no_fault_for_one_pump_leaves_the_other_as_it_was():
    cleanings = [range(start, start + 12) for start in (700, 1000)]
    rows = hosts.readings(range(1100), lambda step: any(step in each for each in cleanings), bool)
    readings = [
        (seconds, fields) for partition, host, seconds, fields in rows if host == "faulty-0"
    ]
    messages = as_messages(
        (pump, json.dumps(fields).encode(), 1000 * seconds)
        for seconds, fields in readings
        for pump in (b"A", b"B")
    )
    run, plain = Run(SERIES, messages).advance(2 * 800), Run(SERIES, messages).advance()
    run.annotate(kind="normal", key="A", **during(cleanings[0])).advance(2 * 900)
    run.crash(SERIES).advance()
    assert [len(opened(run.incidents, pump)) for pump in "AB"] == [1, 2]
    assert run.verdicts[1::2] == plain.verdicts[1::2]


def test_a_retired_key_is_not_missed_and_its_incident_closes():
    run = Run(SERIES, MESSAGES).advance(2 * (hosts.FAULT.start + 15))
    run.annotate(kind="retired", key="quiet-0", start=at(hosts.SILENCE.start))
    run.annotate(kind="retired", key="faulty-0", start=at(hosts.FAULT.start + 10))
    run.advance(run.partition.position).stumble(SERIES, np.random.default_rng(0), 100)
    assert [event["key"] for event in run.incidents] == ["faulty-0"] * 2
    assert_each_opens_once_and_closes_once(run.incidents)


@pytest.mark.parametrize(
    ("fields", "result"),
    [
        ({"kind": "holiday", "start": at(0)}, "unreadable"),
        ({"kind": "maintenance", "start": at(0), "keys": "faulty-0"}, "unreadable"),
        ({"kind": "normal", "start": "2001-01-01"}, "too_old"),
        ({"kind": "normal", "key": "misspelt", **during(hosts.FAULT)}, "unmatched"),
    ],
)
def test_an_annotation_without_effect_is_answered_once_and_changes_no_verdict(fields, result):
    run = Run(SERIES, MESSAGES).advance(1000).annotate(**fields).advance(1100).crash(SERIES)
    assert run.advance().results == [result]
    assert run.output == Run(SERIES, MESSAGES).advance().output


def test_independent_rows_take_no_annotation():
    run = Run(configuration(), MESSAGES).annotate(kind="normal", start=at(0)).advance(10)
    assert run.results == ["unsupported"]


def annotate(config, capsys, **flags):
    arguments = [part for name, text in flags.items() for part in (f"--{name}", text)]
    status = cli.main(["annotate", "--config", str(config), *arguments])
    return status, *capsys.readouterr()


def test_the_command_names_what_is_wrong_before_it_connects(tmp_path, capsys):
    status, _, error = annotate("kafka", capsys, kind="normal", start="2024-01-01")
    assert (status, "found no kafka.annotation_topic" in error) == (2, True)
    config = tmp_path / "worker.toml"
    topics = 'input_topic = "a"\noutput_topic = "b"\nannotation_topic = "c"'
    config.write_text(f'[kafka]\nbootstrap_servers = "unused"\n{topics}')
    status, _, error = annotate(config, capsys, kind="normal", start="soon")
    assert (status, error.startswith("streamdepth: --start: ")) == (2, True)


@pytest.mark.usefixtures("patient_annotate")
def test_a_running_service_takes_annotations_and_keeps_them_through_kills(job, capsys):
    topic, half = f"{job.group}-annotations", 8 * 500
    options = {"series": {}, "incident_topic": job.incident, "annotation_topic": topic}
    config = job.configure(**options)
    job.feed(RECORDS[:half])
    worker = job.start(**options).ready()
    job.caught_up(worker)
    work = {"kind": "maintenance", **during(hosts.FAULT)}
    status, output, _ = annotate(config, capsys, key="faulty-0", **work)
    assert (status, output.endswith("is applied\n")) == (0, True)
    assert "matches no key" in annotate(config, capsys, key="fualty-1", **work)[2]
    assert "too old" in annotate(config, capsys, kind="normal", start="2001-01-01")[2]
    job.feed([Input(0, None, b"not JSON")], topic)
    worker.logged(r"WARNING .* offset \d+: the annotation cannot be read: not valid JSON")
    counts = dict(
        re.findall(r'annotations_total{outcome="(\w+)"} (\S+)', worker.get("/metrics")[1])
    )
    assert counts == dict.fromkeys(["applied", "unmatched", "too_old", "unreadable"], "1.0")
    worker.kill()

    job.feed([Input(0, None, json.dumps(work | {"key": "faulty-2"}).encode())], topic)
    job.feed(RECORDS[half:])
    assert job.start(Fault("checkpoint produced"), **options).exit_status() == -signal.SIGKILL
    worker = job.start(**options).ready()
    worker.logged("faulty-2")
    job.caught_up(worker)
    worker.stop()
    paged = {event["key"] for event in job.incidents() if event["key"].startswith("faulty")}
    assert paged == {"faulty-1", "faulty-3"}
    assert sum(job.ends(job.input).values()) == len(job.verdicts()) == len(RECORDS)
