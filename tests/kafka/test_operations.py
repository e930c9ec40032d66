"""What operators and retention do to the topics: go on exactly, or refuse and name the way on."""

import json
import re
from collections import Counter

import pytest
from confluent_kafka.admin import NewPartitions

from tests.kafka import hosts
from tests.kafka.broker import wait_for
from tests.kafka.sabotage import never_look_around
from tests.kafka.workload import HALF, PARTITIONS, RECORDS, Input

MIDDLE = HALF // PARTITIONS
NEXT_GENERATION = "set kafka.generation = 2"


@pytest.fixture
def half_done(job):
    """A job that was stopped cleanly halfway, with the rest of its input waiting."""
    job.feed(RECORDS[:HALF])
    job.run()
    job.feed(RECORDS[HALF:])
    return job


@pytest.fixture
def half_done_and_killed(job):
    """The same, but the only checkpoints are at offset 0."""
    job.feed(RECORDS[:HALF])
    worker = job.start(checkpoint_records=10**6)
    job.caught_up(worker)
    worker.kill()
    job.feed(RECORDS[HALF:])
    return job


def origins(verdicts):
    return [(each["partition"], each["offset"]) for each in verdicts]


def assert_new_generation_goes_on(job, undisturbed_job, **options):
    """Each record still gets exactly one verdict, and the models warm up again."""
    resumed_at = job.committed()[0]
    job.run(generation=2, **options)
    verdicts = job.verdicts()
    assert origins(verdicts) == origins(undisturbed_job.verdicts())
    later = [each for each in verdicts if each["partition"] == 0 and each["offset"] >= resumed_at]
    assert {each["status"] for each in later[:15]} == {"warming"}
    assert "ok" in {each["status"] for each in later}


def test_a_compacted_state_topic_restores_the_same_models(half_done, undisturbed):
    job = half_done
    written = len(job.read(job.state))
    job.broker.alter_topic(job.state, "min.cleanable.dirty.ratio", "0.01")
    job.broker.alter_topic(job.state, "segment.ms", "1")

    def compacted():
        # The open segment is never compacted: a new record closes it.
        job.feed([Input(each, b"filler", b"") for each in range(PARTITIONS)], job.state)
        keys = [(each.partition(), each.key()) for each in job.read(job.state)]
        keys = [pair for pair in keys if pair[1] != b"filler"]
        return len(set(keys)) == len(keys) < written

    wait_for(compacted, "compaction")
    job.run()
    assert job.result() == undisturbed


def test_an_emptied_state_partition_is_refused(half_done, undisturbed_job):
    job = half_done
    job.broker.alter_topic(job.state, "cleanup.policy", "delete")
    job.trim(job.state, {0: job.ends(job.state)[0]})
    job.broker.alter_topic(job.state, "cleanup.policy", "compact")
    assert re.search(f"manifest is missing; {NEXT_GENERATION}", job.start().refusal())
    assert job.committed()[0] == MIDDLE
    assert_new_generation_goes_on(job, undisturbed_job)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("manifest", "the manifest is damaged"), ("key/pump-0-a", "'pump-0-a' is damaged")],
)
def test_a_corrupt_checkpoint_is_refused(half_done, undisturbed_job, name, cause):
    job, key = half_done, f"streamdepth/1/0/{name}".encode()
    value = [each.value() for each in job.read(job.state) if each.key() == key][-1]
    job.feed([Input(0, key, value[:-9] + b"corrupted")], job.state)
    assert re.search(rf"state\[0\]: .*{cause}; {NEXT_GENERATION}", job.start().refusal())
    assert_new_generation_goes_on(job, undisturbed_job)


def test_a_changed_configuration_needs_a_new_generation(half_done, undisturbed_job):
    job, wider = half_done, {"detector": {"window_size": 80}}
    message = job.start(**wider).refusal()
    assert "detector.window_size was 64 and is now 80" in message
    assert NEXT_GENERATION in message
    assert_new_generation_goes_on(job, undisturbed_job, **wider)
    latest = {(each.partition(), each.key()): each.value() for each in job.read(job.state)}
    assert {key[:14] for (_, key), value in latest.items() if value} == {b"streamdepth/2/"}
    assert "of generation 2, but kafka.generation is 1" in job.start().refusal()


def test_input_trimmed_past_the_checkpoint_is_refused_until_the_gap_is_accepted(
    half_done_and_killed, undisturbed_job
):
    job = half_done_and_killed
    job.trim(job.input, {0: 100})
    message = job.start().refusal()
    assert "from offset 0, but retention has deleted those before 100" in message
    assert "--reset-offsets --to-current" in message
    job.reset_offsets(job.committed())
    worker = job.start(checkpoint_records=10**6)
    job.caught_up(worker)
    worker.kill()
    assert "going on without offsets 0 to 99" in worker.log
    job.run()  # The gap is accepted once and for all.
    assert origins(job.verdicts()) == origins(undisturbed_job.verdicts())


def test_input_trimmed_up_to_the_checkpoint_is_harmless(half_done, undisturbed):
    half_done.trim(half_done.input, dict.fromkeys(range(PARTITIONS), MIDDLE))
    half_done.run()
    assert half_done.result() == undisturbed


def test_input_compacted_before_its_replay_is_refused(job):
    records = [record for record in RECORDS[:400] if record.key and record.partition == 0]
    job.feed(records)
    worker = job.start()
    job.caught_up(worker)
    worker.kill()
    job.broker.alter_topic(job.input, "segment.ms", "1")
    job.broker.alter_topic(job.input, "cleanup.policy", "compact")
    job.feed(records[:1])
    wait_for(lambda: len(job.read(job.input)) < len(records), "compaction")
    worker = job.start()
    assert f"expected the {len(records)} that were scored" in worker.refusal()
    assert "min.compaction.lag.ms" in worker.log


def test_offsets_reset_to_before_the_checkpoint_are_refused(half_done, undisturbed):
    job = half_done
    job.reset_offsets({0: 10})
    assert f"set the group's offset to {MIDDLE} or later" in job.start().refusal()
    job.reset_offsets({0: MIDDLE})
    job.run()
    assert job.result() == undisturbed


def test_offsets_moved_forward_skip_verdicts_but_not_learning(half_done, undisturbed):
    half_done.reset_offsets(dict.fromkeys(range(PARTITIONS), MIDDLE + 200))
    half_done.run()
    skipped = range(MIDDLE, MIDDLE + 200)
    expected = [each for each in undisturbed[0] if json.loads(each[2])["offset"] not in skipped]
    assert half_done.result()[0] == expected


def test_offsets_moved_back_to_after_the_checkpoint_repeat_the_same_verdicts(
    half_done_and_killed, undisturbed
):
    job = half_done_and_killed
    job.reset_offsets(dict.fromkeys(range(PARTITIONS), 200))
    job.run()
    repeated = [each for each in undisturbed[0] if 200 <= json.loads(each[2])["offset"] < MIDDLE]
    assert Counter(job.result()[0]) == Counter(undisturbed[0] + repeated)


def test_deleted_offsets_are_refused(half_done):
    half_done.left_empty()
    half_done.broker.admin.delete_consumer_groups([half_done.group])[half_done.group].result()
    assert "has no committed offset" in half_done.start().refusal()


def test_a_new_group_starts_at_offsets_set_beforehand(job):
    job.feed(RECORDS[:HALF])
    job.reset_offsets(job.ends(job.input))
    job.feed(RECORDS[HALF:])
    job.run()
    assert min(each["offset"] for each in job.verdicts()) == MIDDLE


def test_added_partitions_stop_a_running_worker_and_the_next(job, undisturbed_job):
    job.feed(RECORDS[:HALF])
    worker = job.start()
    job.caught_up(worker)
    job.broker.admin.create_partitions([NewPartitions(job.input, 6)])[job.input].result()
    for refused in (lambda: worker, job.start):
        assert re.search(f"found 6 partitions, expected 4.*{NEXT_GENERATION}", refused().refusal())
    job.feed(RECORDS[HALF:])
    assert_new_generation_goes_on(job, undisturbed_job)
    assert job.broker.partitions(job.state) == 6


def test_a_key_that_moves_to_a_new_partition_does_not_page_as_silent(job):
    records = [record for record in hosts.wide_records() if record.partition == 0]
    moved = 2 * hosts.SILENCE.start
    job.feed(records[:moved])
    worker = job.start(never_look_around, series={}, incident_topic=job.incident)
    job.caught_up(worker)
    job.broker.admin.create_partitions([NewPartitions(job.input, 6)])[job.input].result()
    wait_for(lambda: job.broker.partitions(job.input) == 6, "the new partitions")
    job.feed(records[moved:])
    assert "found 6 partitions, expected 4" in worker.refusal()
    assert "silent" not in {event["kind"] for event in job.incidents()}


def test_two_jobs_cannot_share_a_state_topic(job, undisturbed_job):
    message = job.start(state_topic=undisturbed_job.state).refusal()
    assert f"holds the models of topic {undisturbed_job.input!r}" in message
