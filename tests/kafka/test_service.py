"""What the service writes when nothing goes wrong with it."""

import json
import re
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from streamdepth import DepthDetector, DepthMonitor
from tests.kafka.broker import wait_for
from tests.kafka.job import NO_FAILOVER
from tests.kafka.workload import (
    DETECTOR,
    HALF,
    MAX_KEYS,
    MONITOR,
    PARTITIONS,
    RECORDS,
    Input,
    reading,
)


def naive_verdicts(partition, topic):
    """One monitor for each key, a row at a time. Also counts the models that it drops."""
    models, verdicts, dropped = {}, [], Counter()
    own = [record for record in RECORDS if record.partition == partition]
    for offset, (_, key, value) in enumerate(own):
        if value is None:
            dropped["tombstone"] += models.pop(key, None) is not None
        if value in (None, b"{broken"):
            continue
        if key not in models:
            models[key] = DepthMonitor(DepthDetector(**DETECTOR), **MONITOR)
        models[key] = models.pop(key)
        if len(models) > MAX_KEYS:
            del models[next(iter(models))]
            dropped["eviction"] += 1
        fields = json.loads(value)
        row = {"flow": fields["flow"]} | {f"motor.{k}": v for k, v in fields["motor"].items()}
        origin = {"topic": topic, "partition": partition, "offset": offset}
        origin |= {"key": key.decode()} if key else {}
        verdicts.append(origin | models[key].observe_one(row).to_dict())
    return verdicts, dropped


def samples(worker):
    totals = Counter()
    for family in text_string_to_metric_families(worker.get("/metrics")[1]):
        for sample in family.samples:
            totals[sample.name.removeprefix("streamdepth_")] += sample.value
    return totals


def test_verdicts_are_those_of_one_monitor_for_each_key(undisturbed_job):
    runs = [naive_verdicts(each, undisturbed_job.input) for each in range(PARTITIONS)]
    verdicts = undisturbed_job.verdicts()
    assert verdicts == [verdict for run, _ in runs for verdict in run]
    # The failure tests mean little unless this input exercises everything.
    dropped = sum((dropped for _, dropped in runs), Counter())
    assert dropped["eviction"] > 50
    assert dropped["tombstone"] > 3
    assert sum(each["anomaly"] for each in verdicts) > 20
    assert sum(each["status"] == "ok" for each in verdicts) > 1000


def test_verdicts_keyed_by_a_field_equal_those_of_score(job, tmp_path):
    random = np.random.default_rng(1)
    pumps = random.integers(6, size=900).tolist()
    objects = [
        {"meta": {"pump": pump, "at": f"t{index}"}, **reading(random, 9.0 * (index > 850))}
        for index, pump in enumerate(pumps)
    ]
    del objects[700]["flow"]
    objects[701]["flow"] = float("nan")
    lines = [json.dumps(each) for each in objects]
    job.feed(Input(pump % 4, None, line.encode()) for pump, line in zip(pumps, lines, strict=True))
    options = {"input": {"key": "meta.pump", "time": "meta.at"}}
    job.run(**options)
    (tmp_path / "pumps.jsonl").write_text("\n".join(lines))
    command = ["score", tmp_path / "pumps.jsonl", "--config", job.configure(**options)]
    printed = subprocess.check_output([sys.executable, "-m", "streamdepth", *command])

    def by_time(verdicts):
        origin = ("row", "topic", "partition", "offset")
        return {v["time"]: {name: v[name] for name in v if name not in origin} for v in verdicts}

    scored = by_time(map(json.loads, printed.splitlines()))
    assert len(scored) == 900
    assert scored["t700"]["missing"] == ["flow"]
    assert by_time(job.verdicts()) == scored


def test_alerts_only(job, undisturbed):
    job.feed(RECORDS)
    job.run(alerts_only=True)
    verdicts, dead_letters = undisturbed
    assert job.result() == ([v for v in verdicts if json.loads(v[2])["anomaly"]], dead_letters)


def test_unreadable_records_become_dead_letters_and_the_partition_goes_on(job):
    good = b'{"flow": 1, "heat": 2}'
    bad = [
        (b"k", b"{broken", "not valid JSON"),
        (b"k", b"", "not valid JSON"),
        (b"k", b"\xff\xfe\xfd", "not valid JSON"),
        (b"k", b"[1, 2]", "found a list, expected a JSON object"),
        (b"k", b"[" * 100_000, "nesting too deep"),
        (None, None, "not valid JSON"),
        (b"k" * 5000, good, "message key of over 4000 bytes"),
        (b"k", b"x" * 999_000, "not valid JSON"),
        (b"k", b'{"flow": 1, "at": "%s"}' % (b"x" * 950_000), "too large to send"),
    ]
    job.feed(Input(2, *record) for key, value, _ in bad for record in [(key, value), (b"k", good)])
    job.run(input={"time": "at"})
    assert [each["offset"] for each in job.verdicts()] == list(range(1, 2 * len(bad), 2))
    for index, (letter, (key, value, reason)) in enumerate(
        zip(job.dead_letters(), bad, strict=True)
    ):
        assert (letter["topic"], letter["partition"]) == (job.input, "2")
        assert letter["offset"] == str(2 * index)
        assert reason in letter["reason"]
        if "truncated" in letter:
            assert key.startswith(letter["key"])
            assert value.startswith(letter["value"])
        assert ("truncated" in letter) == ((letter["key"], letter["value"]) != (key, value))
        assert ("truncated" in letter) == (index >= 6)


def test_no_odd_record_stops_a_partition(job):
    values = [b'{"a": 1, "at": %s%s}' % (b"[" * n, b"]" * n) for n in range(900, 1010)]
    values += [b'{"a": 1e999}', b'{"a": 1e300}', b'{"a": %s}' % (b"9" * 400), b"{}", b'{"": 1}']
    values += [b'{"\\ud800": 1}', b'{"a": 1, "at": %s}' % (b"9" * 400), b'{"a": 1, "at": NaN}']
    values += [json.dumps({f"f{n}": n for n in range(20_000)}).encode()]
    records = [Input(0, b"\x00\xff", value) for value in values]
    records += [Input(0, b"%d" % n, b'{"only%d": 1}' % n) for n in range(3000)]
    job.feed(records)
    job.run(input={"time": "at"}, batch_size=10_000)
    # Some verdicts echo a time that is nested too deeply to be decoded under pytest.
    answered = [int(re.search(rb'"offset":(\d+)', v.value())[1]) for v in job.read(job.output)]
    answered += [int(each["offset"]) for each in job.dead_letters()]
    assert sorted(answered) == list(range(len(records)))
    assert job.read(job.output)[0].key() == b"\x00\xff"
    job.run(input={"time": "at"})


def test_a_model_larger_than_a_record_moves_in_chunks(job):
    rows = np.random.default_rng(2).normal(size=(1200, 150)).round(3)
    objects = [{f"f{n}": value for n, value in enumerate(row)} for row in rows.tolist()]
    detector = {"window": "sliding", "window_size": 1000, "lags": 0}
    for part in (objects[:1100], objects[1100:]):
        job.feed(Input(0, b"wide", json.dumps(each).encode()) for each in part)
        job.run(detector=detector)
    assert b"streamdepth/1/1/key/wide" in {each.key() for each in job.read(job.state)}
    monitor = DepthMonitor(DepthDetector(**DETECTOR | detector), **MONITOR)
    assert [v["score"] for v in job.verdicts()] == [monitor.observe_one(x).score for x in objects]


def test_metrics_count_what_was_committed(job, undisturbed_job):
    job.feed(RECORDS)
    worker = job.start(client=NO_FAILOVER).ready()
    job.caught_up(worker)
    wait_for(lambda: samples(worker)["records_total"] == len(RECORDS), "the counters")
    wait_for(lambda: samples(worker)["lag"] == 0, "the gauges")
    found = samples(worker)
    assert found["alerts_total"] == sum(each["anomaly"] for each in undisturbed_job.verdicts())
    assert found["dead_letters_total"] == len(undisturbed_job.dead_letters()) > 0
    assert found["models"] == PARTITIONS * MAX_KEYS
    assert found["evictions_total"] > 50
    assert found["restore_seconds_count"] >= PARTITIONS
    assert found["batch_seconds_count"] >= len(RECORDS) / 100
    assert worker.log.count("raise kafka.max_keys") == 1


def test_lag_shows_a_backlog(job):
    job.feed(RECORDS)
    worker = job.start(batch_size=1).ready()
    wait_for(lambda: HALF < samples(worker)["lag"] <= len(RECORDS), "the lag")


def test_an_idle_partition_is_checkpointed_after_a_time(job):
    job.feed(RECORDS[:40])
    job.start(checkpoint_seconds=0.2).ready()
    wait_for(lambda: any(b"pump" in each.key() for each in job.read(job.state)), "a checkpoint")


def test_sigterm_checkpoints_and_leaves_the_group(job, undisturbed):
    job.feed(RECORDS[:HALF])
    config = job.configure(checkpoint_records=10**6, client=NO_FAILOVER)
    command = [sys.executable, "-m", "streamdepth", "consume", "--config", config]
    with subprocess.Popen(command) as process:
        try:
            job.caught_up()
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert job.members() == []
    job.feed(RECORDS[HALF:])
    log = job.run(client=NO_FAILOVER).log
    assert re.findall(r"replaying offsets (.*)", log) == ["500 to 500"] * PARTITIONS
    assert job.result() == undisturbed
