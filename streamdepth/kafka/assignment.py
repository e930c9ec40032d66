"""The partitions that the group gives this worker, from restore to revocation."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamdepth.kafka.clients import Clients
from streamdepth.kafka.deadlines import in_background
from streamdepth.kafka.errors import is_permanent, reason_of
from streamdepth.kafka.partition import Partition
from streamdepth.kafka.watchdog import Watchdog
from streamdepth.service.metrics import Metrics

logger = logging.getLogger(__name__)

LINGER_SECONDS = 0.05
_PARALLEL_RESTORES = 4
_LEAVE_SECONDS = 5
_JOIN = "join the consumer group"

Load = Callable[[int, Partition | None, threading.Event], Partition]


class Fetched(NamedTuple):
    """A partition's next records, and the offset after them."""

    partition: Partition
    messages: list[Message]
    end: int


class Assignment:
    """Holds two consumers: one is the group's member and reads nothing, the other only reads.

    A rebalance can therefore happen only in `update`: never inside a batch or a transaction.
    """

    def __init__(self, clients: Clients, load: Load, metrics: Metrics, watchdog: Watchdog) -> None:
        self.active: dict[int, Partition] = {}
        self.membership: Any = None
        self._options = clients.options
        self._load = load
        self._metrics = metrics
        self._watchdog = watchdog
        self._restoring: dict[int, tuple[threading.Event, Future[Partition]]] = {}
        self._restore_slots = threading.Semaphore(_PARALLEL_RESTORES)
        self._catching_up_since: dict[int, float] = {}
        self._kept: dict[int, Partition] = {}
        self._leaving = False
        self._reader = clients.consumer()
        self._member = clients.consumer()
        self._member.subscribe(
            [self._options.input_topic],
            on_assign=self._on_assign,
            on_revoke=self._on_revoke,
            on_lost=self._on_revoke,
        )
        watchdog.begin(_JOIN)

    @property
    def restored(self) -> bool:
        """Whether the worker is in the group, with all its partitions loaded and replayed."""
        return self.membership is not None and not self._catching_up_since

    def update(self) -> None:
        """Follow the group, start reading what has been restored, and set the gauges."""
        while (event := self._member.poll(0)) is not None:
            self._examine(event)
        for number, (_, future) in list(self._restoring.items()):
            if future.done():
                del self._restoring[number]
                self.active[number] = partition = future.result()
                self._reader.incremental_assign([self._place(number, partition.position)])
        for number, partition in self.active.items():
            _, end = self._reader.get_watermark_offsets(self._place(number), cached=True)
            self._metrics.show_partition(
                number,
                lag=max(0, end - partition.position),
                models=len(partition.models.fleet),
                last_record=partition.models.last_record,
            )
            if number in self._catching_up_since and not partition.replaying:
                seconds = time.monotonic() - self._catching_up_since.pop(number)
                self._metrics.restore_seconds.observe(seconds)
                self._metrics.show_incidents(number, partition.ledger.open_incidents)
                logger.info("%s[%d]: ready in %.1f s", self._options.input_topic, number, seconds)
        self._watchdog.set_serving(self.restored)

    def read(self) -> list[Fetched]:
        """What has come for each partition that has moved."""
        messages: dict[int | None, list[Message]] = defaultdict(list)
        ends: dict[int | None, int] = {}
        lost = set()
        for message in self._reader.consume(self._options.batch_size, LINGER_SECONDS):
            if (error := message.error()) is None:
                messages[message.partition()].append(message)
            elif error.code() == KafkaError._PARTITION_EOF:
                # The last offsets may hold no record, only the markers of transactions.
                ends[message.partition()] = message.offset() or 0
            else:
                self._examine(message)
                if error.code() == KafkaError._AUTO_OFFSET_RESET:
                    lost.add(message.partition())
        # A restore tells records that are really gone from a leader that was behind.
        self.restore_again([number for number in self.active if number in lost])
        fetched = []
        for number, partition in self.active.items():
            own = messages[number]
            end = max(ends.get(number, 0), (own[-1].offset() or 0) + 1 if own else 0)
            if end > partition.position:
                fetched.append(Fetched(partition, own, end))
        return fetched

    def read_again(self, partition: Partition) -> None:
        """Go back to a partition's position, as the records after it could not be used yet."""
        self._reader.incremental_unassign([self._place(partition.number)])
        self._reader.incremental_assign([self._place(partition.number, partition.position)])

    def restore_again(self, numbers: Iterable[int]) -> None:
        """Discard partitions whose models may be ahead of what was committed."""
        for number in numbers:
            self._deactivate(number)
            self._begin_restore(number, None)
            self._watchdog.set_serving(False)

    def close(self) -> None:
        """Leave the group, or leave it to the session timeout."""
        self._leaving = True
        self._release()
        closing = [in_background(consumer.close) for consumer in (self._member, self._reader)]
        if wait(closing, _LEAVE_SECONDS).not_done:
            logger.warning("could not leave the consumer group within %d s", _LEAVE_SECONDS)

    def _on_assign(self, member: Consumer, assigned: list[TopicPartition]) -> None:
        member.assign([])
        if self._leaving:  # Closing a consumer delivers an assignment that was on its way.
            return
        # Taken now, not at each commit: a member that has timed out reports a blank identity,
        # and the broker lets a blank one through unchecked.
        self.membership = member.consumer_group_metadata()
        self._watchdog.end(_JOIN)
        numbers = sorted(place.partition for place in assigned)
        logger.info("assigned partitions %s of %s", numbers, self._options.input_topic)
        for number in numbers:
            self._begin_restore(number, self._kept.get(number))
        self._kept = {}

    def _on_revoke(self, member: Consumer, revoked: list[TopicPartition]) -> None:
        if not self._leaving:
            self._kept.update(self.active)
            self._release()
            self._watchdog.begin(_JOIN)

    def _release(self) -> None:
        self.membership = None
        self._watchdog.set_serving(False)
        for cancelled, _ in self._restoring.values():
            cancelled.set()
        self._restoring.clear()
        self._catching_up_since.clear()
        for number in list(self.active):
            self._deactivate(number)

    def _begin_restore(self, number: int, kept: Partition | None) -> None:
        cancelled = threading.Event()

        def restore() -> Partition:
            with self._restore_slots:
                return self._load(number, kept, cancelled)

        self._restoring[number] = cancelled, in_background(restore)
        self._catching_up_since[number] = time.monotonic()

    def _deactivate(self, number: int) -> None:
        del self.active[number]
        self._reader.incremental_unassign([self._place(number)])
        self._metrics.drop_partition(number)

    def _place(self, number: int, *offset: Any) -> TopicPartition:
        return TopicPartition(self._options.input_topic, number, *offset)

    def _examine(self, event: Message) -> None:
        if (error := event.error()) is None:
            return
        if is_permanent(failure := KafkaException(error)):
            raise failure
        logger.warning("reading %s: %s", self._options.input_topic, reason_of(failure))
