"""Brings a partition's models back from the state topic, or says why it cannot."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec

from streamdepth.kafka.checkpoint import Note, StateRecords
from streamdepth.kafka.clients import TRANSIENT, Clients
from streamdepth.kafka.partition import Commit, Partition
from streamdepth.kafka.recipe import Recipe
from streamdepth.kafka.resume import Found, repartitioned, resume
from streamdepth.kafka.topics import Layout, partition_count

logger = logging.getLogger(__name__)

T = TypeVar("T")

_CALL_SECONDS = 2


class Cancelled(Exception):
    """The partition was taken away before it was restored."""


class Restore:
    """One attempt to restore one partition. It blocks, so it runs beside the worker's loop."""

    def __init__(
        self, clients: Clients, admin: AdminClient, recipe: Recipe, layout: Layout, number: int
    ) -> None:
        self.cancelled = threading.Event()
        self._clients = clients
        self._options = clients.options
        self._admin = admin
        self._recipe = recipe
        self._layout = layout
        self._number = number

    def run(self, kept: Partition | None) -> Partition:
        """`kept` is the partition as this worker had it before a rebalance, if it did."""
        topic = self._options.input_topic
        with closing(self._clients.consumer()) as consumer:
            partitions = self._patiently(lambda: partition_count(self._admin, topic, _CALL_SECONDS))
            if partitions > self._layout.input:
                raise repartitioned(self._options, self._layout.input, partitions)
            commit = self._committed(consumer)
            if kept is not None and kept.commit == commit:
                return kept
            while True:
                records = self._read_state(consumer)
                # Only a later owner can have moved it, but then the two would not match.
                commit, before = self._committed(consumer), commit
                if commit == before:
                    break
        first = self._offset(topic, OffsetSpec.earliest())
        end = self._offset(topic, OffsetSpec.latest())
        found = Found(self._number, self._layout.input, first, end, commit, records)
        return resume(self._options, self._recipe, found)

    def _committed(self, consumer: Consumer) -> Commit | None:
        """The broker holds the answer back while an open transaction has offsets in it."""

        def fetch() -> TopicPartition:
            asked = TopicPartition(self._options.input_topic, self._number)
            (answer,) = consumer.committed([asked], timeout=_CALL_SECONDS)
            if answer.error is not None:
                raise KafkaException(answer.error)
            return answer

        answer = self._patiently(fetch)
        return Commit(answer.offset, Note.parse(answer.metadata)) if answer.offset >= 0 else None

    def _read_state(self, consumer: Consumer) -> StateRecords:
        topic = self._options.state_topic
        records: StateRecords = {}
        # Behind an open transaction, the committed end can lie in the middle of a checkpoint.
        end = self._offset(topic, OffsetSpec.latest())
        if end == 0:
            return records
        consumer.assign([TopicPartition(topic, self._number, OFFSET_BEGINNING)])
        while not self.cancelled.is_set():
            message = consumer.poll(0.1)
            if message is None:
                continue
            if (error := message.error()) is None:
                key, value = message.key() or b"", message.value()
                if value is None:
                    records.pop(key, None)
                else:
                    records[key] = value
            elif error.code() == KafkaError._PARTITION_EOF:
                if (message.offset() or 0) >= end:
                    consumer.unassign()
                    return records
                logger.info("%s[%d]: waiting for an open transaction to end", topic, self._number)
            elif error.code() not in TRANSIENT:
                raise KafkaException(error)
        raise Cancelled

    def _offset(self, topic: str, which: OffsetSpec) -> int:
        def fetch() -> int:
            (future,) = self._admin.list_offsets(
                {TopicPartition(topic, self._number): which},
                isolation_level=IsolationLevel.READ_UNCOMMITTED,
                request_timeout=_CALL_SECONDS,
            ).values()
            return future.result().offset

        return self._patiently(fetch)

    def _patiently(self, call: Callable[[], T]) -> T:
        while not self.cancelled.is_set():
            try:
                return call()
            except KafkaException as error:
                if error.args[0].code() not in TRANSIENT:
                    raise
            self.cancelled.wait(0.2)
        raise Cancelled
