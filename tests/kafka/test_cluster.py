"""Three brokers with replication 3. The long version is benchmarks/kafka_faults.py."""

from contextlib import closing, suppress

import pytest
from confluent_kafka import ElectionType, KafkaException, TopicPartition

from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from tests.kafka.broker import MISSING, answers, available, wait_for
from tests.kafka.cluster import ThreeBrokers
from tests.kafka.job import Job
from tests.kafka.partitions import configuration
from tests.kafka.trial import Trial
from tests.needs import need

pytestmark = pytest.mark.xdist_group("cluster")

OWN_TIMEOUTS = {
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,
    "transaction.timeout.ms": 30_000,
    "reconnect.backoff.max.ms": 10_000,
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need(available(), MISSING)
    with ThreeBrokers(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def test_the_replication_can_be_set_and_a_single_replica_gets_a_warning(cluster, tmp_path):
    with closing(Job(cluster, tmp_path)) as job:
        worker = job.start(replication_factor=1)
        worker.logged(f"topic {job.state} has one replica on a cluster of 3 brokers")
        worker.kill()
        answers(lambda: cluster.admin.delete_topics([job.output, job.state, job.dead]))
    with closing(Job(cluster, tmp_path)) as job:
        assert "cannot be created" in job.start(replication_factor=4).refusal()


def test_offsets_are_found_after_their_leader_has_moved_without_a_fault(cluster):
    cluster.create_topic("moving", 1)
    preferred = cluster.leader("moving")
    cluster.shut_down(preferred)
    options = configuration(kafka={"bootstrap_servers": cluster.servers}).kafka
    with closing(Cluster(Clients(options))) as client:

        def is_empty():
            with suppress(KafkaException):
                return client.end_offset("moving", 0) == 0

        def has_moved_back():
            place = TopicPartition("moving", 0)
            cluster.admin.elect_leaders(ElectionType.PREFERRED, [place]).result()
            return cluster.leader("moving") == preferred

        wait_for(is_empty, "the offset")
        cluster.heal()
        wait_for(has_moved_back, "the first leader")
        for _ in range(20):  # The other broker may hear of it a little later.
            wait_for(is_empty, "the offset from the new leader", seconds=30)


def test_the_output_goes_on_and_stays_exact_while_brokers_come_and_go(cluster, tmp_path):
    with Trial(cluster, tmp_path, client=OWN_TIMEOUTS) as trial:

        def notice():
            for worker in trial.workers:
                wait_for(lambda worker=worker: worker.get("/readyz")[0] == 503, "the probe")
                worker.logged(r"waiting \d+ s to ")

        assert trial.lose_broker("group coordinator") < 60
        assert trial.lose_broker("group coordinator", roll=True) < 60
        assert trial.lose_broker("transaction coordinator", roll=True, in_restore=True) < 60
        assert trial.lose_broker("state", in_restore=True) < 60
        trial.lose_two_brokers(1, notice)
        found, expected = trial.results()
    assert found == expected
    verdicts, dead_letters, events = found
    assert len(verdicts) > 500
    assert dead_letters
    assert {(event["kind"], event["event"]) for event in events} >= {
        ("deviation", "opened"),
        ("deviation", "closed"),
    }
