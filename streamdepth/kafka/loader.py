"""Reads all that the cluster holds about a partition: its checkpoint and its offsets."""

import logging
import threading
import time
from collections.abc import Callable

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from streamdepth.kafka.checkpoint import CommitMetadata, StateRecords
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import CALL_SECONDS, Cluster
from streamdepth.kafka.deadlines import in_background, within
from streamdepth.kafka.errors import StateError, Unavailable, code_of, repartitioned
from streamdepth.kafka.partition import Commit, Partition
from streamdepth.kafka.starting_point import ClusterState
from streamdepth.kafka.watchdog import Cancelled, Watchdog

logger = logging.getLogger(__name__)

_SILENCE_SECONDS = 15
_SECOND_LOOK_SECONDS = 1
_HELD = (
    "held by an open transaction; if that outlasts transaction.timeout.ms, "
    "look for it with kafka-transactions.sh find-hanging"
)


class PartitionLoader:
    """Restores partitions. It blocks, so it runs beside the worker's loop."""

    def __init__(
        self,
        clients: Clients,
        cluster: Cluster,
        watchdog: Watchdog,
        partitions: int,
        start: Callable[[ClusterState], Partition],
    ) -> None:
        self._clients = clients
        self._options = clients.options
        self._cluster = cluster
        self._watchdog = watchdog
        self._partitions = partitions
        self._start = start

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
        if (partitions := len(self._cluster.partitions(topic))) > self._partitions:
            raise repartitioned(self._options, self._partitions, partitions)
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
        return ClusterState(number, self._partitions, first, end, commit, records)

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
                    f"the group's coordinator does not answer, or its offset is {_HELD}"
                ) from None
            if code_of(error) != KafkaError.UNSTABLE_OFFSET_COMMIT:
                raise
            raise Unavailable(f"the group's offset is {_HELD}") from None
        if answer.offset < 0:
            return None
        return Commit(answer.offset, CommitMetadata.parse(answer.metadata))

    def _read_state(
        self, consumer: Consumer, number: int, cancelled: threading.Event, task: str
    ) -> StateRecords:
        topic = self._options.state_topic
        records: StateRecords = {}
        # Behind an open transaction, the committed end can lie in the middle of a checkpoint.
        end = self._cluster.end_offset(topic, number)
        if end == 0:
            return records
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING)])
        deadline = time.monotonic() + _SILENCE_SECONDS
        while not cancelled.is_set():
            if (message := consumer.poll(0.1)) is None:
                if time.monotonic() > deadline:
                    raise Unavailable(f"{topic}[{number}] gives no records, short of offset {end}")
            elif (error := message.error()) is None:
                key, value = message.key() or b"", message.value()
                if value is None:
                    records.pop(key, None)
                else:
                    records[key] = value
                deadline = time.monotonic() + _SILENCE_SECONDS
                self._watchdog.progressed(task)
            elif error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            elif (message.offset() or 0) >= end:
                return records
            else:
                self._watchdog.begin(task, f"{topic}[{number}] is {_HELD}")
                deadline += self._clients.transaction_seconds
        raise Cancelled
