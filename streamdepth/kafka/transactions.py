"""One transaction at a time: records and offsets become visible together, or not at all."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from streamdepth.kafka.clients import DENIED, Clients

_CALL_SECONDS = 2

Record = tuple[bytes | None, bytes | None]


class TransactionFailed(Exception):
    """The transaction may or may not have been committed; only the broker knows."""


class Transactions:
    """A transactional producer that waits out an outage.

    `waiting` is called between attempts, and may raise to give up.
    """

    def __init__(self, clients: Clients, waiting: Callable[[], None]) -> None:
        self._clients = clients
        self._waiting = waiting
        self._producer: Producer = clients.producer()

    def start(self) -> None:
        """Register with the cluster, which settles whatever this worker had left open."""
        self._insist(self._producer.init_transactions)

    def restart(self) -> None:
        """Recover from a failure. Unlike an abort, this also works after a time-out fenced us."""
        self._producer.purge(blocking=False)
        self._producer = self._clients.producer()
        self.start()

    @contextmanager
    def committing(self, offsets: list[TopicPartition], membership: Any) -> Iterator[None]:
        """Commit what the block sends with `offsets`, provided that `membership` still stands."""
        try:
            self._producer.begin_transaction()
            yield
            self._insist(self._producer.send_offsets_to_transaction, offsets, membership)
            self._insist(self._producer.commit_transaction)
        except KafkaException as error:
            self.serve_logs()
            cause = self._first_cause(error.args[0])
            if cause.code() in DENIED:
                raise KafkaException(cause) from error
            raise TransactionFailed(cause.str()) from error

    def send(self, topic: str, partition: int, records: Iterable[Record], **extra: Any) -> None:
        """Add records, as (key, value), to the open transaction."""
        produce = self._producer.produce
        for key, value in records:
            while True:
                try:
                    produce(topic, value, key, partition, **extra)
                    break
                except BufferError:
                    self._waiting()
                    self._producer.flush(0.01)

    def serve_logs(self) -> None:
        """librdkafka queues its log lines until it is polled."""
        # A fenced producer raises here too, but only a transaction can recover from that.
        with suppress(KafkaException):
            self._producer.poll(0)

    def _first_cause(self, error: KafkaError) -> KafkaError:
        """A call overtaken by a failure says only "erroneous state"; the next call says why."""
        if error.code() == KafkaError._STATE:
            try:
                self._producer.begin_transaction()
            except KafkaException as stored:
                return stored.args[0]
        return error

    def _insist(self, call: Callable[..., None], *arguments: Any) -> None:
        while True:
            try:
                return call(*arguments, _CALL_SECONDS)
            except KafkaException as error:
                if not error.args[0].retriable():
                    raise
            self.serve_logs()
            self._waiting()
