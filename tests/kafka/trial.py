"""Workers on three brokers under a steady feed, the faults to put them through, and the verdict."""

import itertools
import json
import signal
import threading
import time
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from tests.kafka import hosts
from tests.kafka.broker import wait_for
from tests.kafka.cluster import GROUP_COORDINATOR, TRANSACTION_COORDINATOR
from tests.kafka.job import Job
from tests.kafka.launcher import Fault
from tests.kafka.workload import PARTITIONS

ROLES = ("group coordinator", "transaction coordinator", "input", "output", "state")
FEED_SECONDS, FEED_RECORDS = 0.5, 12 * PARTITIONS
HEALTHY_RECORDS = 4 * PARTITIONS * hosts.FAULT.start
SERIES_WITH_PIVOT = {"series": {}, "input": hosts.LONG_INPUT}


class Trial:
    """Each fault returns the seconds until every partition's output flowed again."""

    def __init__(self, cluster, folder, **options):
        self.cluster, self.job, self.workers = cluster, Job(cluster, folder), []
        self._options = SERIES_WITH_PIVOT | {"incident_topic": self.job.incident} | options
        self._fed = 0
        self._ended = threading.Event()
        self._feeder = threading.Thread(target=self._feed, daemon=True)
        self._answered = dict.fromkeys(range(PARTITIONS), -1)
        self._reader = Consumer(cluster.settings(**{"group.id": "trial"}))

    def __enter__(self):
        self._feeder.start()
        for _ in range(2):  # Together, so that they race to create the topics.
            self._add_worker()
        self.workers[0].logged("assigned partitions")
        places = [TopicPartition(self.job.output, n, OFFSET_BEGINNING) for n in self._answered]
        self._reader.assign(places)
        self.flows(time.monotonic())
        return self

    def __exit__(self, *error):
        self._ended.set()
        self.job.close()
        self._reader.close()

    def flows(self, since):
        """Wait for verdicts on records that are fed from now on. No worker may exit meanwhile."""
        fed = self._fed // PARTITIONS + 1

        def passed():
            for worker in self.workers:
                assert worker.process.is_alive(), worker.log[-3000:]
            for message in self._reader.consume(10_000, 0.2):
                if message.error() is None:
                    self._answered[message.partition()] = json.loads(message.value())["offset"]
            return min(self._answered.values()) > fed

        wait_for(passed, "the output to flow", seconds=400)
        return time.monotonic() - since

    def lose_broker(self, role, partition=0, roll=False, in_restore=False):
        """Kill or roll the broker that has a role, and bring it back once the output flows."""
        if in_restore:
            restoring = self._add_worker(Fault("restore", 1, signal.SIGSTOP))
            self.workers.pop(0).kill()
            restoring.freezes()
        number, since = self._holder(role, partition), time.monotonic()
        if roll:
            self.cluster.nodes[number].process.terminate()
        else:
            self.cluster.nodes[number].kill()
        if in_restore:
            restoring.signal(signal.SIGCONT)
        if roll:
            self.cluster.nodes[number].process.wait(300)
        seconds = self.flows(since)
        self.cluster.heal()
        return seconds

    def lose_two_brokers(self, spared, meanwhile):
        """The seconds count from when the cluster is whole again."""
        for number, node in self.cluster.nodes.items():
            if number != spared:
                node.kill()
        meanwhile()
        self.cluster.heal()
        return self.flows(time.monotonic())

    def replace_worker(self, index, how):
        """`how` is "kill", "stop", or the step of a transaction at which a newcomer dies."""
        since = time.monotonic()
        if how in ("kill", "stop"):
            getattr(self.workers.pop(index), how)()
            self._add_worker()
        else:
            doomed = self.job.start(Fault(how), **self._options | {"checkpoint_records": 5})
            assert doomed.exit_status() == -signal.SIGKILL, doomed.log[-3000:]
            since = time.monotonic()
        return self.flows(since)

    def freeze_worker(self, index, seconds):
        """The seconds count from when it goes on."""
        self.workers[index].signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.workers[index].signal(signal.SIGCONT)
        return self.flows(time.monotonic())

    def results(self):
        """The verdicts, dead letters and events, and those of an undisturbed worker."""
        self._ended.set()
        self._feeder.join()
        self.job.caught_up(*self.workers)
        for worker in self.workers:
            worker.stop()
        with closing(Job(self.cluster, self.job.folder)) as quiet:
            quiet.input = self.job.input
            at_once = {"batch_size": 5000, "checkpoint_records": 10**6}
            quiet.run(**self._options | at_once | {"incident_topic": quiet.incident})
            return tuple((*job.result(), job.incidents()) for job in (self.job, quiet))

    def _add_worker(self, fault=None):
        self.workers.append(self.job.start(fault, **self._options))
        return self.workers[-1]

    def _holder(self, role, partition):
        if role == "group coordinator":
            return self.cluster.leader(GROUP_COORDINATOR)
        if role == "transaction coordinator":
            return self.cluster.leader(TRANSACTION_COORDINATOR)
        return self.cluster.leader(getattr(self.job, role), partition)

    def _feed(self):
        settings = {"enable.idempotence": True, "message.timeout.ms": 0}
        producer = Producer(self.cluster.settings(**settings))
        records, count = hosts.endless_long_records(), HEALTHY_RECORDS
        while not self._ended.wait(FEED_SECONDS):
            for partition, key, value, _ in itertools.islice(records, count):
                damaged = self._fed % 997 == 0
                producer.produce(self.job.input, value[damaged:], key, partition)
                self._fed += 1
            producer.poll(0)
            count = FEED_RECORDS
        producer.flush(120)
