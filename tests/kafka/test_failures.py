"""Whatever happens to the workers or the broker, the output is that of an undisturbed run."""

import json
import re
import signal
import subprocess
import sys

import pytest

from streamdepth.config.loading import load_config
from streamdepth.kafka.assignment import Assignment
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.watchdog import Watchdog
from streamdepth.service.metrics import Metrics
from tests.kafka.broker import wait_for
from tests.kafka.launcher import Fault
from tests.kafka.workload import HALF, PARTITIONS, RECORDS


def aborted_records(job, topic):
    return len(job.read(topic, "read_uncommitted")) - len(job.read(topic))


@pytest.mark.parametrize(
    ("step", "nth", "left_open"),
    [
        ("verdicts produced", 15, "output"),
        ("verdicts offsets sent", 15, "output"),
        ("verdicts committed", 15, None),
        ("model produced", 11, "state"),
        ("checkpoint offsets sent", 3, "state"),
        ("checkpoint committed", 3, None),
    ],
)
def test_kill_at_each_step_of_a_transaction(job, undisturbed, step, nth, left_open):
    job.feed(RECORDS)
    assert job.start(Fault(step, nth)).exit_status() == -signal.SIGKILL
    successor = job.run()
    assert job.result() == undisturbed
    assert re.search(r"loaded [1-9]\d* models", successor.log)
    if left_open:
        assert aborted_records(job, getattr(job, left_open)) > 0


def test_kill_during_replay(job, undisturbed):
    job.feed(RECORDS[:HALF])
    first = job.start(checkpoint_records=10**6)
    job.caught_up(first)
    first.kill()
    job.feed(RECORDS[HALF:])
    assert job.start(Fault("replay", 8)).exit_status() == -signal.SIGKILL
    job.run()
    assert job.result() == undisturbed


@pytest.mark.parametrize("step", ["verdicts produced", "verdicts offsets sent", "model produced"])
def test_a_frozen_worker_is_fenced_and_then_rejoins(job, undisturbed, step):
    job.feed(RECORDS[:HALF])
    frozen = job.start(Fault(step, 6, signal.SIGSTOP))
    frozen.freezes()
    successor = job.start()
    job.caught_up(successor)
    frozen.signal(signal.SIGCONT)
    frozen.logged(r"(?s)a transaction failed.*assigned partitions \[\d")
    job.feed(RECORDS[HALF:])
    job.caught_up(frozen, successor)
    frozen.stop()
    successor.stop()
    assert job.result() == undisturbed


def test_the_group_fences_a_frozen_worker_whose_transaction_is_still_alive(job, undisturbed):
    job.feed(RECORDS)
    fault = Fault("verdicts produced", 6, signal.SIGSTOP)
    frozen = job.start(fault, client={"transaction.timeout.ms": 600_000})
    frozen.freezes()
    successor = job.start()
    job.caught_up(successor)
    frozen.signal(signal.SIGCONT)
    frozen.logged("a transaction failed .*(Unknown member|generation)")
    job.caught_up(frozen, successor)
    assert job.result() == undisturbed


def test_the_broker_is_killed_in_mid_transaction_and_restarted(job, undisturbed):
    job.feed(RECORDS)
    worker = job.start(Fault("verdicts offsets sent", 15, signal.SIGSTOP))
    worker.freezes()
    job.broker.kill()
    try:
        worker.signal(signal.SIGCONT)
        wait_for(lambda: worker.get("/readyz")[0] == 503, "the worker to notice")
        assert worker.get("/healthz")[0] == 200
    finally:
        job.broker.start()
    job.caught_up(worker.ready())
    worker.stop()
    assert job.result() == undisturbed


def test_sigterm_while_the_broker_hangs_ends_the_whole_process(job):
    job.feed(RECORDS[:100])
    command = [sys.executable, "-m", "streamdepth", "consume", "--config", job.configure()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            job.caught_up()
            with job.broker.frozen():
                process.terminate()
                log = process.communicate(timeout=90)[1]
        finally:
            process.kill()
    assert process.returncode == 1
    assert "stopped without a last checkpoint" in log.splitlines()[-1]


def test_four_workers_join_one_after_another_and_leave_again(job, undisturbed):
    shares = [RECORDS[start : start + 500] for start in range(0, len(RECORDS), 500)]
    workers = []
    for share in shares[:4]:
        workers.append(job.start(batch_size=20))
        workers[-1].logged("probes on")
        job.feed(share)
        workers[-1].ready()
    wait_for(
        lambda: [len(each.assignment.topic_partitions) for each in job.members()] == [1] * 4,
        "one partition for each worker",
    )
    job.feed(shares[4])
    job.caught_up(*workers)
    for worker in workers:
        worker.shows(r"^streamdepth_records_total [1-9]")
    for share in shares[5:]:
        job.feed(share)
        workers.pop(0).stop()
    job.caught_up(*workers)
    assert job.result() == undisturbed


def test_a_restore_waits_behind_an_open_transaction(job, undisturbed):
    job.feed(RECORDS[:500])
    job.run()
    stranger = job.transactional_producer()
    stranger.begin_transaction()
    first = job.start().ready()
    stranger.produce(job.state, b"never committed", b"streamdepth/1/0/manifest", 0)
    stranger.flush()
    # These checkpoints are committed, but lie beyond what a read_committed consumer can see.
    job.feed(RECORDS[500:HALF])
    job.caught_up(first)
    first.stop()
    job.feed(RECORDS[HALF:])
    second = job.start()
    second.logged(r"state\[0\] is held by an open transaction")
    wait_for(lambda: job.committed()[1] == job.ends(job.input)[1], "the other partitions to go on")
    assert job.committed()[0] == HALF // PARTITIONS
    assert second.get("/readyz")[0] == 503
    stranger.abort_transaction()
    job.caught_up(second)
    assert job.result() == undisturbed


def test_aborted_input_and_trailing_control_records(job, undisturbed_job):
    producer = job.transactional_producer()

    def feed(records):
        for start in range(0, len(records), 500):
            for end in (producer.commit_transaction, producer.abort_transaction):
                producer.begin_transaction()
                for partition, key, value in records[start : start + 500]:
                    producer.produce(job.input, value, key, partition)
                producer.flush()
                end()

    feed(RECORDS[:HALF])
    first = job.start(checkpoint_records=400)
    job.caught_up(first)
    first.kill()
    second = job.start().ready()  # Its replay ends on a marker, not on a record.
    feed(RECORDS[HALF:])
    job.caught_up(second)

    def without_origin(records):
        return [record | {"topic": None, "offset": None} for record in records]

    assert without_origin(job.verdicts()) == without_origin(undisturbed_job.verdicts())
    assert len(job.dead_letters()) == len(undisturbed_job.dead_letters())


def test_a_producer_queue_of_ten(job, undisturbed):
    job.feed(RECORDS)
    job.run(client={"queue.buffering.max.messages": 10})
    assert job.result() == undisturbed


@pytest.mark.parametrize(("batch_size", "count"), [(1, 400), (7, 2000), (1000, len(RECORDS))])
def test_the_batch_size_changes_nothing(job, undisturbed, batch_size, count):
    job.feed(RECORDS[:count])
    job.run(batch_size=batch_size)
    verdicts, dead_letters = undisturbed
    end = count // PARTITIONS
    assert job.result() == (
        [each for each in verdicts if json.loads(each[2])["offset"] < end],
        [each for each in dead_letters if int(each["offset"]) < end],
    )


def test_a_transaction_that_can_never_commit_ends_the_worker(job):
    job.feed(RECORDS[:100])
    worker = job.start().ready()
    job.caught_up(worker)
    job.broker.alter_topic(job.output, "max.message.bytes", "100")
    job.feed(RECORDS[100:200])
    assert re.search("5 transactions in a row failed.*too large", worker.refusal(status=1))
    assert job.committed() == dict.fromkeys(range(PARTITIONS), 25)


def test_checkpoints_that_can_never_commit_end_the_worker_although_its_batches_commit(job):
    worker = job.start(checkpoint_records=20, batch_size=7).ready()
    wait_for(lambda: len(job.committed()) == PARTITIONS, "the first checkpoints")
    job.broker.alter_topic(job.state, "max.message.bytes", "100")
    job.feed(record for record in RECORDS if record.partition == 0)
    assert re.search("5 checkpoints in a row failed.*too large", worker.refusal(status=1))
    assert job.committed()[0] < 100


def test_leaving_while_an_assignment_is_on_its_way(job):
    options = load_config(job.configure()).kafka
    restores = []
    assignment = Assignment(
        Clients(options), lambda *asked: restores.append(asked), Metrics(), Watchdog(Metrics(), str)
    )
    wait_for(lambda: any(each.assignment.topic_partitions for each in job.members()), "the group")
    assignment.close()
    assert restores == job.members() == []
