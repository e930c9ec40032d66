"""Questions to the cluster. Each has a deadline, and an answer that makes no sense is an error."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from confluent_kafka import IsolationLevel, KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    ConfigResource,
    OffsetSpec,
    PartitionMetadata,
    ResourceType,
)

from streamdepth.errors import ConfigError
from streamdepth.kafka.clients import Clients
from streamdepth.kafka.deadlines import discard, within
from streamdepth.kafka.errors import Unavailable, code_of, is_permanent

T = TypeVar("T")

CALL_SECONDS = 5
_ABSENT_SECONDS = 3


class Cluster:
    """An admin client that any thread may use. Its methods try once.

    It asks nothing of a group's coordinator: librdkafka 2.16 can abort the process if the
    connection drops during such a request (confluentinc/librdkafka, pull request 5397).
    """

    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._admins = [clients.connect()]

    def ask(self, question: Callable[[AdminClient], T]) -> T:
        """Put a question that times out by itself after `CALL_SECONDS`, or should."""
        try:
            return within(CALL_SECONDS + 1, lambda: question(self._admins[0]))
        except (KafkaException, Unavailable) as error:
            if not is_permanent(error):
                # A client can go on asking a broker that has left, or that no longer leads.
                stale, self._admins = self._admins, [self._clients.admin()]
                discard(stale)
            raise

    def serve_logs(self) -> None:
        """librdkafka queues its log lines until it is polled."""
        for admin in self._admins[:1]:
            admin.poll(0)

    def close(self) -> None:
        """Let go of the connections."""
        discard(self._admins)

    def brokers(self, topic: str) -> int:
        """How many brokers are up. Naming a topic spares the list of all of them."""
        return len(self.ask(lambda admin: admin.list_topics(topic, CALL_SECONDS)).brokers)

    def partitions(self, topic: str) -> list[PartitionMetadata]:
        """A topic's partitions, or none if the broker that answers has not heard of it."""
        found = self.ask(lambda admin: admin.list_topics(topic, CALL_SECONDS)).topics.get(topic)
        code = found.error.code() if found and found.error else None
        if code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise ConfigError(f"topic {topic!r}: this login may not use it; grant it access")
        if code == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return []
        if found is None or not found.partitions:
            raise Unavailable(f"topic {topic!r} is not described: {found and found.error}")
        return list(found.partitions.values())

    def partitions_if_any(self, topic: str) -> list[PartitionMetadata]:
        """The same for a topic that should exist. Brokers hear of a new one at different times."""
        deadline = time.monotonic() + _ABSENT_SECONDS
        while not (found := self.partitions(topic)) and time.monotonic() < deadline:
            time.sleep(0.2)
        return found

    def settings(self, topic: str) -> dict[str, str]:
        """Those of a topic's settings that the broker shows."""
        asked = ConfigResource(ResourceType.TOPIC, topic)
        try:
            entries = self.ask(
                lambda admin: admin.describe_configs([asked], request_timeout=CALL_SECONDS)[
                    asked
                ].result()
            )
        except KafkaException as error:
            if code_of(error) != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise
            raise ConfigError(
                f"topic {topic!r}: this login may not read its settings; grant it DescribeConfigs"
            ) from None
        return {name: entry.value for name, entry in entries.items() if entry.value is not None}

    def first_offset(self, topic: str, number: int) -> int:
        """The earliest offset that retention has left."""
        level = IsolationLevel.READ_UNCOMMITTED
        return self._offsets(topic, [number], OffsetSpec.earliest(), level)[number]

    def end_offset(self, topic: str, number: int) -> int:
        """The offset after the last record, even if that is in an open transaction."""
        level = IsolationLevel.READ_UNCOMMITTED
        return self._offsets(topic, [number], OffsetSpec.latest(), level)[number]

    def readable_ends(self, topic: str, numbers: Iterable[int]) -> dict[int, int]:
        """How far a reader of committed records can get in each partition."""
        return self._offsets(topic, numbers, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)

    def _offsets(
        self, topic: str, numbers: Iterable[int], which: OffsetSpec, level: IsolationLevel
    ) -> dict[int, int]:
        asked = {TopicPartition(topic, number): which for number in numbers}

        def question(admin: AdminClient) -> dict[int, int]:
            futures = admin.list_offsets(asked, isolation_level=level, request_timeout=CALL_SECONDS)
            return {place.partition: future.result().offset for place, future in futures.items()}

        offsets = self.ask(question) if asked else {}
        for place in asked:
            # After a dropped connection the client answers -1001, and reports no error.
            if offsets.get(place.partition, -1) < 0:
                raise Unavailable(f"{topic}[{place.partition}]: its leader gave no offset")
        return offsets
