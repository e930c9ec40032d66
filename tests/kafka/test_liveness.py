"""A worker that cannot go on says why, turns its probes, obeys signals, and recovers."""

import ctypes
import json
import re
import signal
import threading
import time
from contextlib import closing
from functools import partial

import pytest
from confluent_kafka import KafkaError, Producer, TopicPartition, cimpl

from streamdepth.config.kafka import KafkaOptions
from streamdepth.config.loading import load_config
from streamdepth.kafka import health
from streamdepth.kafka import transactions as transactions_module
from streamdepth.kafka import watchdog as watchdog_module
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.transactions import Transactions
from streamdepth.kafka.watchdog import Watchdog
from streamdepth.service.metrics import Metrics
from tests.kafka import sabotage
from tests.kafka.broker import answers, wait_for
from tests.kafka.workload import HALF, RECORDS, Input

PATIENT = {"transaction.timeout.ms": 120_000}


def probes(worker):
    return [worker.get(path)[0] for path in ("/healthz", "/readyz")]


def turns_unready_then_unhealthy(worker):
    wait_for(lambda: probes(worker) == [503, 503], "both probes to turn")


def membership(clients):
    with closing(clients.consumer()) as consumer:
        return consumer.consumer_group_metadata()


@pytest.mark.parametrize("call", ["send_offsets_to_transaction", "commit_transaction"])
def test_a_call_that_never_returns_costs_one_transaction(job, undisturbed, call):
    job.feed(RECORDS)
    worker = job.start(partial(sabotage.hang, call, [12]), client=PATIENT)
    worker.logged(r"waiting \d+ s to commit a transaction")
    job.caught_up(worker)
    wait_for(lambda: probes(worker) == [200, 200], "both probes to recover")
    worker.stop()
    assert "a transaction failed (no answer within" in worker.log
    assert job.result() == undisturbed


def test_a_worker_whose_calls_all_hang_turns_its_probes_and_obeys_sigterm(job):
    job.feed(RECORDS)
    calls = "send_offsets_to_transaction", range(8, 10**6)
    worker = job.start(partial(sabotage.hang, *calls, stop_patience=1))
    worker.logged("fault: hang")  # A slow start would turn the probes too.
    turns_unready_then_unhealthy(worker)
    worker.signal(signal.SIGTERM)
    assert "stopped without a last checkpoint" in worker.refusal(status=1)


def test_answers_that_make_no_sense_are_logged_and_asked_for_again(job, undisturbed):
    job.feed(RECORDS[:HALF])
    first = job.run(fault=sabotage.unsteady_admin)
    job.feed(RECORDS[HALF:])
    second = job.run(fault=sabotage.unsteady_admin)
    assert job.result() == undisturbed
    for reason in ("UNKNOWN_TOPIC_OR_PART", "_NOENT", "its leader gave no offset"):
        assert reason in first.log
        assert reason in second.log


def test_a_restore_that_cannot_end_names_the_cause_and_does_not_hold_up_a_stop(job):
    stranger = Producer(job.broker.settings(**{"transactional.id": job.group, **PATIENT}))
    stranger.init_transactions(60)
    stranger.begin_transaction()
    anonymous = membership(Clients(load_config(job.configure()).kafka))
    stranger.send_offsets_to_transaction([TopicPartition(job.input, 2, 0)], anonymous, 60)
    worker = job.start(sabotage.hurry)
    worker.logged(r"restore \S+\[2\]: .* offset is held by an open transaction")
    turns_unready_then_unhealthy(worker)
    worker.stop()
    stranger.abort_transaction(60)


def test_a_reader_that_gets_nothing_is_told_from_a_quiet_input(job):
    worker = job.start(sabotage.deaf_reader).ready()
    job.feed([Input(1, b"key", b"{}")])
    worker.logged(r"read the input: partitions \[1\] have new records, but do not advance")
    turns_unready_then_unhealthy(worker)


@pytest.mark.parametrize("in_backlog", [True, False])
def test_a_partition_that_waits_for_its_turn_in_a_backlog_is_no_stall(
    in_backlog, monkeypatch, caplog
):
    monkeypatch.setattr(health, "READ_PATIENCE_SECONDS", 0)
    check = health.HealthCheck(None, None, 2, Watchdog(Metrics(), str))
    for position in (100, 200):
        check._compare({0: position, 1: 0}, {0: 1000, 1: 1000})
        if in_backlog:
            check.note_full_batch()
    assert ("partitions [1] have new records" in caplog.text) != in_backlog


@pytest.mark.parametrize("role", ["input", "output"])
def test_a_deleted_topic_is_named(job, role):
    worker, topic = job.start(sabotage.hurry).ready(), getattr(job, role)
    answers(lambda: job.broker.admin.delete_topics([topic]))
    if role == "output":
        job.feed(RECORDS[:100])
    assert f"kafka.{role}_topic: topic {topic!r} has been deleted" in worker.refusal(status=1)


def test_a_long_checkpoint_through_a_small_queue_is_no_outage(job, monkeypatch):
    monkeypatch.setattr(transactions_module, "STOP_PATIENCE_SECONDS", 8)
    monkeypatch.setattr(watchdog_module, "STALLED_SECONDS", 8)
    small = PATIENT | {"queue.buffering.max.messages": 2}
    clients, metrics = Clients(load_config(job.configure(client=small)).kafka), Metrics()
    watchdog, stop, readiness = Watchdog(metrics, str), threading.Event(), set()

    def slow_records():
        for _ in range(100):
            time.sleep(0.1)
            readiness.add(metrics.ready)
            yield b"key", b"value"

    with watchdog.running(), closing(Transactions(clients, watchdog, stop)) as transactions:
        transactions.start()
        watchdog.set_serving(True)
        stop.set()
        with transactions.committing([TopicPartition(job.input, 0, 0)], membership(clients)):
            transactions.send(job.input, 0, slow_records())
    assert readiness == {True}
    assert len(job.read(job.input)) == 100


def test_a_coordinator_that_loads_for_some_seconds_fails_no_transaction():
    """Only librdkafka's mock can be told to answer so, and only through its C interface."""
    library, pointer = ctypes.CDLL(cimpl.__file__), ctypes.c_void_p
    library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = pointer
    library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
    host = pointer(library.rd_kafka_new(0, None, ctypes.create_string_buffer(200), 200))
    mock = pointer(library.rd_kafka_mock_cluster_new(host, 1))
    library.rd_kafka_mock_topic_create(mock, b"i", 1, 1)
    servers = library.rd_kafka_mock_cluster_bootstraps(mock).decode()
    clients = Clients(KafkaOptions(bootstrap_servers=servers, input_topic="i", output_topic="o"))
    loading, add_offsets = [KafkaError.COORDINATOR_LOAD_IN_PROGRESS] * 7, 25
    codes = (ctypes.c_int * len(loading))(*loading)
    library.rd_kafka_mock_push_request_errors_array(mock, add_offsets, len(loading), codes)
    watchdog = Watchdog(Metrics(), str)
    with closing(Transactions(clients, watchdog, threading.Event())) as transactions:
        transactions.start()
        started = time.monotonic()
        with transactions.committing([TopicPartition("i", 0, 1)], membership(clients)):
            pass
    assert time.monotonic() - started > 3
    library.rd_kafka_mock_cluster_destroy(mock)
    library.rd_kafka_destroy(host)


def test_records_past_a_limit_are_dead_letters_and_leave_their_key_as_it_was(job):
    def value(index, **more):
        return json.dumps({"flow": index % 7, "heat": index % 5, **more}).encode()

    harmful = {
        100: value(0, **{f"new{n}": n for n in range(4000)}),
        110: value(0, **{"a" * 460_000: 1}),
        111: value(0, **{"b" * 460_000: 1}),
    }
    job.feed(Input(0, b"hit", harmful.get(n, value(n))) for n in range(200))
    job.feed(Input(1, b"spared", value(n)) for n in range(200) if n not in harmful)
    job.feed(Input(2, b"restless", value(n, **{f"once{n}": 1})) for n in range(6000))
    job.run(batch_size=10_000, checkpoint_records=10**6)
    assert [int(letter["offset"]) for letter in job.dead_letters()] == list(harmful)
    assert all(re.search("found .*expected", letter["reason"]) for letter in job.dead_letters())
    verdicts = job.verdicts()
    hit, spared = ([v["score"] for v in verdicts if v["key"] == key] for key in ("hit", "spared"))
    assert hit == spared
    # What a key costs in time follows its columns, and so does its size.
    assert len(verdicts[-1].get("missing", ())) < 100
    sizes = {each.key().rpartition(b"/")[2]: len(each.value()) for each in job.read(job.state)}
    assert sizes[b"restless"] < 20 * sizes[b"spared"]
