"""One transaction at a time: records and offsets become visible together, or not at all."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from streamdepth.kafka.checkpoint import Record
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.deadlines import discard, within
from streamdepth.kafka.errors import DENIED, BrokerError, Unavailable, code_of, reason_of
from streamdepth.kafka.watchdog import Watchdog

# Longer than an election, which a transaction survives; a failed one costs a restore.
COORDINATOR_SECONDS = 15
STOP_PATIENCE_SECONDS = 15

_COMMIT = "commit a transaction"


class TransactionFailed(Exception):
    """The transaction may or may not have been committed; only the broker knows."""


class Transactions:
    """A transactional producer. Once `stop` is set, it gives up on a cluster that is silent."""

    def __init__(self, clients: Clients, watchdog: Watchdog, stop: threading.Event) -> None:
        self._clients = clients
        self._watchdog = watchdog
        self._stop = stop
        self._producers: list[Producer] = []  # the one in use, if any
        self._progress_at = time.monotonic()
        self._stop_seen_at: float | None = None

    def start(self) -> None:
        """Register a new producer, which settles whatever this worker had left open.

        Unlike an abort, this also works after a time-out fenced us, or with a call still stuck.
        """

        def attempt() -> None:
            self.close()
            self._producers = [self._clients.producer()]
            self._ask(lambda producer: producer.init_transactions(COORDINATOR_SECONDS - 1))

        self._watchdog.retrying("reach the transaction coordinator", attempt, self._stop)

    def close(self) -> None:
        """Let go of the producer, and of whatever it has not sent."""
        if self._producers:
            with suppress(KafkaException):
                self._producers[0].purge(blocking=False)
        old, self._producers = self._producers, []
        discard(old)

    @contextmanager
    def committing(self, offsets: list[TopicPartition], membership: Any) -> Iterator[None]:
        """Commit what the block sends with `offsets`, provided that `membership` still stands."""
        self._progressed()
        try:
            with self._watchdog.waiting(_COMMIT):
                self._producers[0].begin_transaction()
                yield
                self._drain(0)
                # With a timeout of their own, these would fail a transaction that can still commit.
                self._ask(lambda p: p.send_offsets_to_transaction(offsets, membership, -1))
                self._ask(lambda producer: producer.commit_transaction(-1))
        except (KafkaException, Unavailable) as error:
            self.serve_logs()
            cause = self._first_cause(error)
            if code_of(cause) in DENIED:
                raise cause from None
            raise TransactionFailed(reason_of(cause)) from None

    def send(self, topic: str, partition: int, records: Iterable[Record], **extra: Any) -> None:
        """Add records, as (key, value), to the open transaction."""
        produce = self._producers[0].produce
        for key, value in records:
            while True:
                try:
                    produce(topic, value, key, partition, **extra)
                    break
                except BufferError:  # Back-pressure, and no outage as long as the queue moves.
                    self._drain(len(self._producers[0]) // 2)
        self._progressed()

    def serve_logs(self) -> None:
        """librdkafka queues its log lines until it is polled."""
        # A fenced producer raises here too, but only a transaction can recover from that.
        with suppress(KafkaException):
            self._producers[0].poll(0)

    def _drain(self, most: int) -> None:
        """Wait until at most so many records are on their way."""
        producer, limit = self._producers[0], self._clients.transaction_seconds + 1
        self._progressed()
        queued = len(producer)
        while (left := producer.flush(0.05)) > most:
            if left < queued:
                queued = left
                self._progressed()
            elif time.monotonic() - self._progress_at > limit:
                raise Unavailable(f"no broker took {left} records within {limit:g} s")
            self._obey_stop()
        self._progressed()

    def _ask(self, call: Callable[[Producer], None]) -> None:
        def meanwhile() -> None:
            self.serve_logs()
            self._obey_stop()

        producer = self._producers[0]
        within(COORDINATOR_SECONDS, lambda: call(producer), meanwhile)

    def _progressed(self) -> None:
        self._progress_at = time.monotonic()
        self._watchdog.progressed(_COMMIT)

    def _obey_stop(self) -> None:
        if not self._stop.is_set():
            return
        self._stop_seen_at = self._stop_seen_at or time.monotonic()
        if time.monotonic() - max(self._stop_seen_at, self._progress_at) > STOP_PATIENCE_SECONDS:
            raise unsaved_stop(self._clients.options.bootstrap_servers)

    def _first_cause(self, error: Exception) -> Exception:
        """A call overtaken by a failure says only "erroneous state"; the next call says why."""
        if code_of(error) == KafkaError._STATE:
            try:
                self._producers[0].begin_transaction()
            except KafkaException as stored:
                return stored
        return error


def unsaved_stop(servers: str) -> BrokerError:
    """The error of a worker that is told to stop during an outage."""
    return BrokerError(
        f"stopped without a last checkpoint, as {servers} does not answer; "
        "nothing is lost, and the next start replays from the one before"
    )
