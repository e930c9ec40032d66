"""Creates or verifies the service's topics."""

import logging
import time
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic, ResourceType

from streamdepth.config.kafka import MESSAGE_BYTES, KafkaOptions
from streamdepth.errors import ConfigError
from streamdepth.kafka.errors import BrokerError

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 30
_PLAIN = {"cleanup.policy": "delete"}
# The open segment is never compacted, and a restore reads all of it: keep it small.
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(128 * 2**20),
    "segment.ms": "3600000",
}


@dataclass(frozen=True)
class Layout:
    """How many partitions each topic has."""

    input: int
    output: int
    dead_letters: int


def prepare_topics(admin: AdminClient, options: KafkaOptions) -> Layout:
    """Require the input topic, create the others where they are absent, and verify them."""
    count = partition_count(admin, options.input_topic)
    if not count:
        raise ConfigError(
            f"kafka.input_topic: topic {options.input_topic!r} does not exist at "
            f"{options.bootstrap_servers}; create it or correct the name"
        )
    _warn_of_compaction(admin, options)
    if _ensure(admin, options.state_topic, count, _COMPACTED) < count:
        _grow(admin, options.state_topic, count)
    return Layout(
        input=count,
        output=_ensure(admin, options.output_topic, count, _PLAIN),
        dead_letters=_ensure(admin, options.dead_letter_topic, 1, _PLAIN),
    )


def partition_count(admin: AdminClient, topic: str, timeout: float = _WAIT_SECONDS) -> int:
    """The number of partitions, or 0 if there is no such topic."""
    found = admin.list_topics(topic, timeout=timeout).topics[topic]
    if found.error is not None and found.error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        raise ConfigError(f"topic {topic!r}: this login may not use it; grant it access")
    return len(found.partitions)


def _ensure(admin: AdminClient, topic: str, partitions: int, settings: dict[str, str]) -> int:
    if not partition_count(admin, topic):
        try:
            admin.create_topics([NewTopic(topic, partitions, config=settings)])[topic].result()
            logger.info("created topic %s with %d partitions", topic, partitions)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise ConfigError(
                    f"topic {topic!r} does not exist and cannot be created: {error.args[0].str()}; "
                    f"create it with {partitions} partitions and "
                    f"cleanup.policy={settings['cleanup.policy']}"
                ) from None
    count = _await_partitions(admin, topic, 1)
    found = _settings(admin, topic)
    if found["cleanup.policy"] != settings["cleanup.policy"]:
        raise ConfigError(
            f"topic {topic!r}: found cleanup.policy={found['cleanup.policy']}, expected "
            f"{settings['cleanup.policy']}, or records would be lost; alter the topic"
        )
    if int(found["max.message.bytes"]) < MESSAGE_BYTES:
        raise ConfigError(
            f"topic {topic!r}: found max.message.bytes={found['max.message.bytes']}, "
            f"expected at least {MESSAGE_BYTES}; alter the topic"
        )
    return count


def _grow(admin: AdminClient, topic: str, partitions: int) -> None:
    try:
        admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
    except KafkaException as error:
        if error.args[0].code() != KafkaError.INVALID_PARTITIONS:  # Another worker was first.
            raise ConfigError(
                f"topic {topic!r} has fewer partitions than the input and cannot be given more: "
                f"{error.args[0].str()}; raise them to {partitions}"
            ) from None
    _await_partitions(admin, topic, partitions)


def _await_partitions(admin: AdminClient, topic: str, least: int) -> int:
    """Brokers hear of a change a moment after the controller has accepted it."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while (count := partition_count(admin, topic)) < least:
        if time.monotonic() > deadline:
            raise BrokerError(f"topic {topic!r}: not ready after {_WAIT_SECONDS} s")
        time.sleep(0.1)
    return count


def _settings(admin: AdminClient, topic: str) -> dict[str, str]:
    (future,) = admin.describe_configs([ConfigResource(ResourceType.TOPIC, topic)]).values()
    try:
        return {name: entry.value for name, entry in future.result().items()}
    except KafkaException as error:
        if error.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise
        raise ConfigError(
            f"topic {topic!r}: this login may not read its settings; grant it DescribeConfigs"
        ) from None


def _warn_of_compaction(admin: AdminClient, options: KafkaOptions) -> None:
    found = _settings(admin, options.input_topic)
    lag_seconds = int(found.get("min.compaction.lag.ms", 0)) / 1000
    if "compact" in found["cleanup.policy"] and lag_seconds <= options.checkpoint_seconds:
        logger.warning(
            "topic %s is compacted, which can remove records that recovery must read again; "
            "set its min.compaction.lag.ms well above kafka.checkpoint_seconds",
            options.input_topic,
        )
