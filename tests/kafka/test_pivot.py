"""Long records on Kafka: one row for each interval, exactly once."""

import json
import signal
import tomllib
from datetime import UTC, datetime

import numpy as np

from tests.kafka import hosts
from tests.kafka.launcher import Fault
from tests.kafka.partitions import Run, as_messages, configuration
from tests.needs import ROOT

LONG = configuration(series={}, input=hosts.LONG_INPUT)
RECORDS = [record[1:] for record in hosts.long_records() if record.partition == 0]
MESSAGES = as_messages(RECORDS)


def by_key(verdicts, key):
    return [(v["status"], v["score"], v["anomaly"]) for v in verdicts if v["key"] == key]


def test_long_records_give_the_verdicts_of_wide_ones_but_for_the_open_interval():
    wide = as_messages(record[1:] for record in hosts.wide_records() if record.partition == 0)
    expected = Run(configuration(series={}), wide).advance().verdicts
    found = Run(LONG, MESSAGES).advance().verdicts
    assert by_key(found, "faulty-0") == by_key(expected, "faulty-0")[:-1]
    assert any(verdict["anomaly"] for verdict in found)


def test_half_filled_intervals_survive_crashes():
    run = Run(LONG, MESSAGES).stumble(LONG, np.random.default_rng(0), 90)
    assert run.output == Run(LONG, MESSAGES).advance().output


def test_without_a_time_field_the_timestamps_place_the_records():
    config = configuration(series={}, input={"pivot": "tag", "interval": "1m", "ignore": ["at"]})
    found, expected = (Run(each, MESSAGES[:2000]).advance().verdicts for each in (config, LONG))
    assert found == expected


def test_a_late_record_is_reported_and_a_tombstone_drops_the_open_interval(caplog):
    late, tombstone = RECORDS[0], (b"faulty-0", None)
    run = Run(LONG, as_messages([*RECORDS[:12], late, tombstone, *RECORDS[12:16]])).advance()
    assert "after their interval has closed" in caplog.text
    assert [len(by_key(run.verdicts, key)) for key in ("faulty-0", "quiet-0")] == [2, 3]


def test_a_composite_key_has_one_model_for_each_combination():
    config = configuration(input={"key": ["plant", "pump"]})
    objects = [{"plant": f"p{n % 2}", "pump": n // 2 % 2, "flow": n % 7} for n in range(200)]
    messages = as_messages((None, json.dumps(each).encode()) for each in objects)
    run = Run(config, messages).stumble(config, np.random.default_rng(0), 20)
    assert {verdict["key"] for verdict in run.verdicts} == {"p0|0", "p0|1", "p1|0", "p1|1"}
    assert run.output == Run(config, messages).advance().output


def telegraf_records(steps, flood):
    """Two hosts' messages, as Telegraf's JSON serializer writes them every ten seconds."""
    random = np.random.default_rng(0)
    totals = dict.fromkeys(("web-1", "web-2"), 10**9)
    for step in range(steps):
        for partition, host in enumerate(totals):
            rate = random.normal(50_000, 2000) * (20 if host == "web-2" and step in flood else 1)
            totals[host] += int(10 * rate)
            for name, tags, fields in [
                ("cpu", {"cpu": "cpu-total"}, {"usage_user": random.normal(30, 1)}),
                ("mem", {}, {"used_percent": random.normal(60, 1)}),
                ("net", {"interface": "eth0"}, {"bytes_recv": totals[host]}),
            ]:
                message = {"fields": fields, "name": name, "tags": tags | {"host": host}}
                message["timestamp"] = hosts.START + 10 * step
                yield partition, host.encode(), json.dumps(message).encode()


def test_the_shipped_telegraf_configuration(job):
    shipped = tomllib.loads((ROOT / "configs/telegraf.toml").read_text())
    options = {"series": shipped["series"], "input": shipped["input"]}
    options |= {"incident_topic": job.incident}
    steps, flood = 1000, range(900, 930)
    job.feed(telegraf_records(steps, flood))
    assert job.start(Fault("verdicts produced", 20), **options).exit_status() == -signal.SIGKILL
    job.run(**options)
    verdicts = job.verdicts()
    for host in ("web-1", "web-2"):
        times = [verdict["time"] for verdict in verdicts if verdict["key"] == host]
        assert len(set(times)) == len(times) == steps - 1
    assert not any("missing" in verdict for verdict in verdicts if verdict["status"] == "ok")
    assert job.dead_letters() == []
    events = [event for event in job.incidents() if event["key"] == "web-2"]
    began = datetime.fromtimestamp(hosts.START + 10 * flood.start, UTC).isoformat()
    opened, closed = (event for event in events if event["start"] == began)
    assert (opened["event"], closed["reason"]) == ("opened", "recovered")
    assert opened["features"][0]["name"].endswith("bytes_recv")
