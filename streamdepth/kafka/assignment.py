"""The partitions that the group gives this worker, from restore to revocation."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamdepth.kafka.clients import TRANSIENT, Clients
from streamdepth.kafka.errors import StateError, accept_gap
from streamdepth.kafka.metrics import Metrics
from streamdepth.kafka.partition import Partition
from streamdepth.kafka.restore import Restore

logger = logging.getLogger(__name__)

LINGER_SECONDS = 0.05
_PARALLEL_RESTORES = 4

Batch = tuple[Partition, list[Message], int]


class Assignment:
    """Holds two consumers: one is the group's member and reads nothing, the other only reads.

    A rebalance can therefore happen only in `update`: never inside a batch or a transaction.
    """

    def __init__(
        self, clients: Clients, new_restore: Callable[[int], Restore], metrics: Metrics
    ) -> None:
        self.active: dict[int, Partition] = {}
        self.membership: Any = None
        self._options = clients.options
        self._new_restore = new_restore
        self._metrics = metrics
        self._restoring: dict[int, tuple[Restore, Future[Partition]]] = {}
        self._catching_up_since: dict[int, float] = {}
        self._kept: dict[int, Partition] = {}
        self._leaving = False
        self._pool = ThreadPoolExecutor(_PARALLEL_RESTORES, "restore")
        self._reader = clients.consumer()
        self._member = clients.consumer()
        self._member.subscribe(
            [self._options.input_topic],
            on_assign=self._on_assign,
            on_revoke=self._on_revoke,
            on_lost=self._on_revoke,
        )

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
            if number in self._catching_up_since and not partition.replaying:
                seconds = time.monotonic() - self._catching_up_since.pop(number)
                self._metrics.restore_seconds.observe(seconds)
                logger.info("%s[%d]: ready in %.1f s", self._options.input_topic, number, seconds)
            _, end = self._reader.get_watermark_offsets(self._place(number), cached=True)
            self._metrics.lag.labels(number).set(max(0, end - partition.position))
            self._metrics.models.labels(number).set(len(partition.models.fleet))
        self._metrics.ready = self.membership is not None and not self._catching_up_since

    def read(self) -> list[Batch]:
        """For each partition that has moved: its next records, and the offset after them."""
        messages: dict[int | None, list[Message]] = defaultdict(list)
        ends: dict[int | None, int] = {}
        for message in self._reader.consume(self._options.batch_size, LINGER_SECONDS):
            if (error := message.error()) is None:
                messages[message.partition()].append(message)
            elif error.code() == KafkaError._PARTITION_EOF:
                # The last offsets may hold no record, only the markers of transactions.
                ends[message.partition()] = message.offset() or 0
            else:
                self._examine(message)
        batches = []
        for number, partition in self.active.items():
            own = messages[number]
            end = max(ends.get(number, 0), (own[-1].offset() or 0) + 1 if own else 0)
            if end > partition.position:
                batches.append((partition, own, end))
        return batches

    def restore_again(self, numbers: Iterable[int]) -> None:
        """Discard partitions whose models may be ahead of what was committed."""
        for number in numbers:
            self._deactivate(number)
            self._begin_restore(number, None)
        self._metrics.ready = False

    def close(self) -> None:
        """Leave the group."""
        self._leaving = True
        self._release()
        self._pool.shutdown(cancel_futures=True)
        self._member.close()
        self._reader.close()

    def _on_assign(self, member: Consumer, assigned: list[TopicPartition]) -> None:
        member.assign([])
        if self._leaving:  # Closing a consumer delivers an assignment that was on its way.
            return
        # Taken now, not at each commit: a member that has timed out reports a blank identity,
        # and the broker lets a blank one through unchecked.
        self.membership = member.consumer_group_metadata()
        numbers = sorted(place.partition for place in assigned)
        logger.info("assigned partitions %s of %s", numbers, self._options.input_topic)
        for number in numbers:
            self._begin_restore(number, self._kept.get(number))
        self._kept = {}

    def _on_revoke(self, member: Consumer, revoked: list[TopicPartition]) -> None:
        self._kept.update(self.active)
        self._release()

    def _release(self) -> None:
        self.membership = None
        self._metrics.ready = False
        for restore, _ in self._restoring.values():
            restore.cancelled.set()
        self._restoring.clear()
        self._catching_up_since.clear()
        for number in list(self.active):
            self._deactivate(number)

    def _begin_restore(self, number: int, kept: Partition | None) -> None:
        restore = self._new_restore(number)
        self._restoring[number] = restore, self._pool.submit(restore.run, kept)
        self._catching_up_since[number] = time.monotonic()

    def _deactivate(self, number: int) -> None:
        del self.active[number]
        self._reader.incremental_unassign([self._place(number)])
        self._metrics.lag.remove(str(number))
        self._metrics.models.remove(str(number))

    def _place(self, number: int, *offset: Any) -> TopicPartition:
        return TopicPartition(self._options.input_topic, number, *offset)

    def _examine(self, event: Message) -> None:
        error = event.error()
        if error is None:
            return
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise StateError(
                f"{event.topic()}[{event.partition()}]: records were deleted before they were "
                f"read ({error.str()}); {accept_gap(self._options.generation)}"
            )
        if error.code() not in TRANSIENT:
            raise KafkaException(error)
        logger.warning("%s", error.str())
