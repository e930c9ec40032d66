"""Reads a partition of one of the service's own topics from its beginning."""

import threading
import time
from collections.abc import Iterator

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from streamdepth.kafka.clients import Clients
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.errors import Unavailable
from streamdepth.kafka.watchdog import Cancelled, Watchdog

HELD = (
    "held by an open transaction; if that outlasts transaction.timeout.ms, "
    "look for it with kafka-transactions.sh find-hanging"
)
_SILENCE_SECONDS = 15


class WholeReader:
    """Tries once. `task` is the watchdog's wait, of which each record counts as progress."""

    def __init__(self, clients: Clients, cluster: Cluster, watchdog: Watchdog) -> None:
        self._clients = clients
        self._cluster = cluster
        self._watchdog = watchdog

    def read(
        self, consumer: Consumer, topic: str, number: int, task: str, cancelled: threading.Event
    ) -> Iterator[Message]:
        """Every committed record, once the transactions that are open now have ended."""
        # Behind an open transaction, the committed end can lie in the middle of a checkpoint.
        end = self._cluster.end_offset(topic, number)
        if end == 0:
            return
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING)])
        deadline = time.monotonic() + _SILENCE_SECONDS
        while not cancelled.is_set():
            if (message := consumer.poll(0.1)) is None:
                if time.monotonic() > deadline:
                    raise Unavailable(f"{topic}[{number}] gives no records, short of offset {end}")
            elif (error := message.error()) is None:
                yield message
                deadline = time.monotonic() + _SILENCE_SECONDS
                self._watchdog.progressed(task)
            elif error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            elif (message.offset() or 0) >= end:
                return
            else:
                self._watchdog.begin(task, f"{topic}[{number}] is {HELD}")
                deadline += self._clients.transaction_seconds
        raise Cancelled
