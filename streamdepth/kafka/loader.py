"""Reads all that the cluster holds about a partition: its checkpoint and its offsets."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from streamdepth.kafka.checkpoint import CommitMetadata, StateRecords
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import CALL_SECONDS, Cluster
from streamdepth.kafka.deadlines import in_background, within
from streamdepth.kafka.errors import DENIED, StateError, Unavailable, code_of, repartitioned
from streamdepth.kafka.partition import Commit, Partition
from streamdepth.kafka.reading import HELD, WholeReader
from streamdepth.kafka.starting_point import ClusterState
from streamdepth.kafka.watchdog import Cancelled, Watchdog

logger = logging.getLogger(__name__)

_SECOND_LOOK_SECONDS = 1


class PartitionLoader:
    """Restores partitions. It blocks, so it runs beside the worker's loop."""

    def __init__(
        self,
        clients: Clients,
        cluster: Cluster,
        watchdog: Watchdog,
        partitions: dict[str, int],
        start: Callable[[ClusterState], Partition],
    ) -> None:
        self._clients = clients
        self._options = clients.options
        self._cluster = cluster
        self._watchdog = watchdog
        self._partitions = partitions
        self._start = start
        self._reader = WholeReader(clients, cluster, watchdog)

    def load(self, number: int, kept: Partition | None, cancelled: threading.Event) -> Partition:
        """`kept` is the partition as this worker had it before a rebalance, if it did."""
        task = f"restore {self._options.input_topic}[{number}]"

        def load() -> Partition:
            found = self._watchdog.retrying(
                task, lambda: self._look(number, kept, cancelled, task), cancelled
            )
            return found if isinstance(found, Partition) else self._start(found)

        try:
            return load()
        except StateError:
            # Its remedy discards models, so it must not rest on one answer from a deposed leader.
            logger.info("%s[%d]: checking once more", self._options.input_topic, number)
            if cancelled.wait(_SECOND_LOOK_SECONDS):
                raise Cancelled from None
        return load()

    def _look(
        self, number: int, kept: Partition | None, cancelled: threading.Event, task: str
    ) -> Partition | ClusterState:
        if cancelled.is_set():
            raise Cancelled
        topic = self._options.input_topic
        if (partitions := len(self._cluster.partitions(topic))) > self._partitions[topic]:
            raise repartitioned(self._options, self._partitions[topic], partitions)
        consumer = self._clients.consumer()  # A new one has no stale idea of who leads.
        try:
            commit = self._committed(consumer, number)
            if kept is not None and kept.commit == commit:
                return kept
            first = self._cluster.first_offset(topic, number)
            end = self._cluster.end_offset(topic, number)
            records = self._read_state(consumer, number, cancelled, task)
            if self._committed(consumer, number) != commit:
                raise Unavailable("another worker is still committing its offset")
        finally:
            in_background(consumer.close)
        incidents = partial(self._read_incidents, number, cancelled, task)
        return ClusterState(number, self._partitions[topic], first, end, commit, records, incidents)

    def _committed(self, consumer: Consumer, number: int) -> Commit | None:
        """The broker holds the answer back while an open transaction has offsets in it."""
        topic = self._options.input_topic
        asked = [TopicPartition(topic, number)]
        try:
            (answer,) = within(CALL_SECONDS + 1, lambda: consumer.committed(asked, CALL_SECONDS))
            if answer.error is not None:
                raise KafkaException(answer.error)
        except KafkaException as error:
            if code_of(error) == KafkaError._TIMED_OUT:
                raise Unavailable(
                    f"the group's coordinator does not answer, or its offset is {HELD}"
                ) from None
            if code_of(error) != KafkaError.UNSTABLE_OFFSET_COMMIT:
                raise
            raise Unavailable(f"the group's offset is {HELD}") from None
        if answer.offset < 0:
            return None
        return Commit(answer.offset, CommitMetadata.parse(answer.metadata))

    def _read_state(
        self, consumer: Consumer, number: int, cancelled: threading.Event, task: str
    ) -> StateRecords:
        records: StateRecords = {}
        topic = self._options.state_topic
        for message in self._reader.read(consumer, topic, number, task, cancelled):
            key, value = message.key() or b"", message.value()
            if value is None:
                records.pop(key, None)
            else:
                records[key] = value
        return records

    def _read_incidents(
        self, number: int, cancelled: threading.Event, task: str
    ) -> list[bytes] | None:
        """The values that a partition's incidents are among, or None if they may not be read."""
        topic = self._options.incident_topic or ""

        def read() -> list[bytes]:
            consumer = self._clients.consumer()
            try:
                own = number % self._partitions[topic]
                messages = self._reader.read(consumer, topic, own, task, cancelled)
                return [message.value() or b"" for message in messages]
            finally:
                in_background(consumer.close)

        try:
            return self._watchdog.retrying(task, read, cancelled)
        except KafkaException as error:
            if code_of(error) not in DENIED:
                raise
            return None
