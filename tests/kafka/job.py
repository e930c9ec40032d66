"""A service under test: its topics, its worker processes and what they have committed."""

import json
import multiprocessing
import os
import re
import signal
import uuid
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import tomli_w
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    Producer,
    TopicPartition,
)

from tests.kafka import launcher, workload
from tests.kafka.broker import answers, wait_for

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([launcher.__name__])

QUICK_FAILOVER = {
    "session.timeout.ms": 2000,
    "heartbeat.interval.ms": 200,
    "transaction.timeout.ms": 4000,
    "reconnect.backoff.max.ms": 500,
}
# For a test that counts restores, of which a timeout on a busy machine would add some.
NO_FAILOVER = {"session.timeout.ms": 120_000, "transaction.timeout.ms": 120_000}


def get(port, path):
    """The status and the text of a page on loopback."""
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}") as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, ""
    except OSError:
        return None, ""


class WorkerProcess:
    def __init__(self, config, fault, environment):
        self._log = config.with_suffix(".log")
        self._log.touch()
        self.process = PROCESSES.Process(
            target=launcher.consume, args=(config, self._log, fault, environment)
        )
        self.process.start()

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, pattern):
        def found():
            alive, match = self.process.is_alive(), re.search(pattern, self.log)
            assert match or alive, self.log
            return match

        return wait_for(found, f"{pattern!r} in the log")

    def get(self, path):
        return get(self.logged(r"probes on \S+ port (\d+)")[1], path)

    def ready(self):
        def answered():
            assert self.process.is_alive(), self.log
            return self.get("/readyz")[0] == 200

        wait_for(answered, "readiness")
        return self

    def freezes(self):
        """Wait until its fault has stopped it, since a SIGCONT that comes sooner is lost."""
        self.logged("fault: ")
        status = Path(f"/proc/{self.process.pid}/status")
        wait_for(lambda: "(stopped)" in status.read_text(), "the worker to freeze")

    def shows(self, pattern):
        """Wait for it in the metrics, which count a batch only after its commit."""
        wait_for(lambda: re.search(pattern, self.get("/metrics")[1], re.M), f"{pattern!r}")

    def signal(self, number):
        os.kill(self.process.pid, number)

    def exit_status(self):
        wait_for(lambda: not self.process.is_alive(), "the worker to exit")
        return self.process.exitcode

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.exit_status() == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.join()

    def refusal(self, status=2):
        """The message with which the worker gives up."""
        assert self.exit_status() == status, self.log
        assert "Traceback" not in self.log
        return re.search(r"^streamdepth: (.*)", self.log, re.MULTILINE)[1]


class Job:
    def __init__(self, broker, folder):
        self.broker, self.folder, self.workers = broker, folder, []
        self.group = f"job-{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.group}-in", f"{self.group}-out"
        self.state, self.dead = f"{self.group}-state", f"{self.group}-dead-letters"
        self.incident = f"{self.group}-incidents"
        broker.create_topic(self.input, workload.PARTITIONS)

    def configure(
        self, detector=None, monitor=None, series=None, input=None, client=None, tables=(), **kafka
    ):
        depth = {
            "detector": workload.DETECTOR | (detector or {}),
            "monitor": workload.MONITOR | (monitor or {}),
        }
        own = {
            **(depth if series is None else {"series": series}),
            "input": input or {},
            "metrics": {"port": 0},
            "kafka": {
                "bootstrap_servers": self.broker.servers,
                "group_id": self.group,
                "input_topic": self.input,
                "output_topic": self.output,
                "max_keys": workload.MAX_KEYS,
                "batch_size": 100,
                "checkpoint_records": 300,
                "client": QUICK_FAILOVER | (client or {}),
                **kafka,
            },
        }
        path = self.folder / f"{self.group}-{len(self.workers)}.toml"
        path.write_text(tomli_w.dumps(own | dict(tables)))
        return path

    def start(self, fault=None, environment=None, **options):
        self.workers.append(WorkerProcess(self.configure(**options), fault, environment or {}))
        return self.workers[-1]

    def run(self, **options):
        """Start a worker, let it finish the input, and stop it."""
        worker = self.start(**options).ready()
        self.caught_up(worker)
        worker.stop()
        return worker

    def close(self):
        for worker in self.workers:
            worker.kill()

    def feed(self, records, topic=None):
        producer = Producer(self.broker.settings(**{"max.in.flight": 1}))
        producer.list_topics(topic or self.input, 60)
        for partition, key, value, *stamp in records:
            producer.produce(topic or self.input, value, key, partition, timestamp=sum(stamp))
        assert producer.flush(60) == 0

    def transactional_producer(self):
        settings = {"transactional.id": uuid.uuid4().hex, "transaction.timeout.ms": 600_000}
        producer = Producer(self.broker.settings(**settings))
        producer.init_transactions(60)
        return producer

    def ends(self, topic):
        return self.broker.ends(topic)

    def committed(self):
        request = [ConsumerGroupTopicPartitions(self.group)]
        answer = answers(lambda: self.broker.admin.list_consumer_group_offsets(request))[self.group]
        return {place.partition: place.offset for place in answer.topic_partitions}

    def caught_up(self, *workers):
        def done():
            for worker in workers:
                assert worker.process.is_alive(), worker.log
            return self.committed() == self.ends(self.input)

        wait_for(done, "the input to be committed")

    def members(self):
        groups = answers(lambda: self.broker.admin.describe_consumer_groups([self.group]))
        return groups[self.group].members

    def left_empty(self):
        wait_for(lambda: not self.members(), "the group to be empty")

    def reset_offsets(self, offsets, note=""):
        """What `kafka-consumer-groups.sh --reset-offsets` does."""
        self.left_empty()
        places = [TopicPartition(self.input, *pair, note) for pair in offsets.items()]
        request = [ConsumerGroupTopicPartitions(self.group, places)]
        answers(lambda: self.broker.admin.alter_consumer_group_offsets(request))

    def trim(self, topic, offsets):
        places = [TopicPartition(topic, *pair) for pair in offsets.items()]
        answers(lambda: self.broker.admin.delete_records(places))

    def read(self, topic, isolation="read_committed"):
        """Every record by partition, once all transactions now open have ended."""
        settings = {"group.id": "reader", "enable.auto.commit": False, "fetch.wait.max.ms": 20}
        settings |= {"enable.partition.eof": True, "isolation.level": isolation}
        waiting, messages = self.ends(topic), []
        with closing(Consumer(self.broker.settings(**settings))) as consumer:
            consumer.list_topics(topic, 60)  # Or it waits for a timer to ask for the leaders.
            consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in waiting])

            def finished():
                for message in consumer.consume(100_000, 0.02):
                    if message.error() is None:
                        messages.append(message)
                    elif message.offset() >= waiting.get(message.partition(), 0):
                        waiting.pop(message.partition(), None)
                return not waiting

            wait_for(finished, f"the end of {topic}")
        return sorted(messages, key=lambda message: message.partition())

    def verdicts(self):
        return [json.loads(message.value()) for message in self.read(self.output)]

    def incidents(self):
        return [json.loads(message.value()) for message in self.read(self.incident)]

    def dead_letters(self):
        return [
            {name.removeprefix("streamdepth."): text.decode() for name, text in message.headers()}
            | {"key": message.key(), "value": message.value()}
            for message in self.read(self.dead)
        ]

    def result(self):
        """All committed output, byte for byte and in order, but for the name of the input topic."""
        verdicts = [
            (each.partition(), each.key(), each.value().replace(self.input.encode(), b"input"))
            for each in self.read(self.output)
        ]
        dead_letters = [letter | {"topic": "input"} for letter in self.dead_letters()]
        return verdicts, sorted(dead_letters, key=lambda letter: letter["partition"])
