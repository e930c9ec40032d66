"""Looks at the cluster from time to time, since a consumer that gets nothing reports nothing."""

import time
from concurrent.futures import Future

from confluent_kafka import KafkaException

from streamdepth.config.kafka import KafkaOptions
from streamdepth.kafka.cluster import Cluster
from streamdepth.kafka.deadlines import in_background
from streamdepth.kafka.errors import (
    BrokerError,
    Unavailable,
    is_permanent,
    reason_of,
    repartitioned,
)
from streamdepth.kafka.watchdog import Watchdog

CHECK_SECONDS = 5
_READ = "read the input"
READ_PATIENCE_SECONDS = 15


class HealthCheck:
    """Tells a quiet input from one that cannot be read, and an outage from a deleted topic."""

    def __init__(
        self, cluster: Cluster, options: KafkaOptions, partitions: int, watchdog: Watchdog
    ) -> None:
        self._partitions = partitions
        self.caught_up = False
        self._cluster = cluster
        self._options = options
        self._watchdog = watchdog
        self._answer: Future[dict[int, int]] | None = None
        self._asked_at = time.monotonic()
        self._behind: dict[int, tuple[int, float]] = {}  # a position, and since when

    def update(self, positions: dict[int, int]) -> None:
        """Take the answer about these input partitions if it has come, or in time ask again."""
        self.caught_up = False
        if self._answer is None:
            if time.monotonic() - self._asked_at > CHECK_SECONDS:
                self._answer = in_background(lambda: self._readable_ends(list(positions)))
        elif self._answer.done():
            answer, self._answer, self._asked_at = self._answer, None, time.monotonic()
            try:
                self._compare(positions, answer.result())
            except (KafkaException, Unavailable) as error:
                if is_permanent(error):
                    raise
                self._watchdog.begin(_READ, reason_of(error), CHECK_SECONDS + 2)

    def note_full_batch(self) -> None:
        """In a backlog, a partition that does not advance may only be waiting for its turn."""
        self._behind = {}

    def is_whole(self) -> bool:
        """Whether every replica of the service's topics is in sync. A deleted topic is an error."""
        whole = True
        for role, topic in self._options.topics.items():
            if not (partitions := self._cluster.partitions_if_any(topic)):
                raise BrokerError(
                    f"kafka.{role}: topic {topic!r} has been deleted; create it again"
                    + ("" if role == "input_topic" else ", or let a restart do so")
                )
            whole &= all(p.leader >= 0 and len(p.isrs) == len(p.replicas) for p in partitions)
        return whole

    def require_same_partitions(self) -> None:
        """Refuse an input that has gained partitions. The group hears of them minutes later."""
        found = len(self._cluster.partitions(self._options.input_topic))
        if found > self._partitions:
            raise repartitioned(self._options, self._partitions, found)

    def _readable_ends(self, numbers: list[int]) -> dict[int, int]:
        self.is_whole()
        self.require_same_partitions()
        # Every leader is asked. A broker that has lost the others still answers for its own
        # partitions, but can commit no record to them, which would look like a quiet input.
        topic = self._options.input_topic
        one_each = {p.leader: p.id for p in self._cluster.partitions(topic) if p.leader >= 0}
        return self._cluster.readable_ends(topic, {*numbers, *one_each.values()})

    def _compare(self, positions: dict[int, int], ends: dict[int, int]) -> None:
        now, before = time.monotonic(), self._behind
        self._behind = {
            number: before[number] if before.get(number, (-1,))[0] == position else (position, now)
            for number, position in positions.items()
            if position < ends.get(number, 0)
        }
        self.caught_up = ends.keys() >= positions.keys() and not self._behind
        stuck = [
            number
            for number, (_, since) in self._behind.items()
            if now - since > READ_PATIENCE_SECONDS
        ]
        if stuck:
            self._watchdog.begin(_READ, f"partitions {stuck} have new records, but do not advance")
        else:
            self._watchdog.end(_READ)
