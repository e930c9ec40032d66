"""Creates or verifies the service's topics."""

import logging
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import NewPartitions, NewTopic

from streamdepth.config.kafka import MESSAGE_BYTES, KafkaOptions
from streamdepth.errors import ConfigError
from streamdepth.kafka.cluster import CALL_SECONDS, Cluster
from streamdepth.kafka.errors import DENIED, Unavailable, code_of, reason_of
from streamdepth.kafka.schedule import seconds_for

logger = logging.getLogger(__name__)

# The open segment is never compacted, and a restore reads all of it: keep it small.
SMALL_SEGMENTS = {"segment.bytes": str(128 * 2**20), "segment.ms": "3600000"}

# An annotation may be for next year, and a new generation reads them all again.
_KEPT_FOR_EVER = {"retention.ms": "-1"}

_FORBIDDEN = {KafkaError.INVALID_CONFIG, KafkaError.INVALID_REQUEST, KafkaError.POLICY_VIOLATION}
_REFUSED = (
    _FORBIDDEN
    | DENIED
    | {
        KafkaError._UNSUPPORTED_FEATURE,
        KafkaError.INVALID_PARTITIONS,
        KafkaError.INVALID_REPLICATION_FACTOR,
        KafkaError.TOPIC_EXCEPTION,
    }
)


@dataclass(frozen=True)
class _Wanted:
    name: str
    partitions: int
    policy: str = "delete"
    if_allowed: dict[str, str] = field(default_factory=dict)  # further settings


def prepare_topics(cluster: Cluster, options: KafkaOptions) -> dict[str, int]:
    """Require the input topic, create the others where they are absent, and verify them.

    Returns each topic's number of partitions. It is safe to call again after an outage.
    """
    count = len(cluster.partitions_if_any(options.input_topic))
    if not count:
        raise ConfigError(
            f"kafka.input_topic: topic {options.input_topic!r} does not exist at "
            f"{options.bootstrap_servers}; create it or correct the name"
        )
    wanted = [
        _Wanted(options.state_topic, count, "compact", SMALL_SEGMENTS),
        _Wanted(options.output_topic, count),
        _Wanted(options.dead_letter_topic, 1),
        *([_Wanted(options.incident_topic, count)] if options.incident_topic else []),
    ]
    for topic in wanted:
        if not cluster.partitions(topic.name):
            _create(cluster, topic, options.replication_factor)
    counts = {topic.name: _verify(cluster, topic) for topic in wanted}
    if counts[options.state_topic] < count:
        _grow(cluster, options.state_topic, count)
    if (name := options.annotation_topic) is not None:
        counts[name] = prepare_annotation_topic(cluster, name, options.replication_factor)
    _warn_of_compaction(cluster, options)
    _warn_of_one_replica(cluster, options.state_topic)
    return counts | {options.input_topic: count}


def prepare_annotation_topic(cluster: Cluster, name: str, replicas: int | None) -> int:
    """Create or verify it, and return its number of partitions."""
    topic = _Wanted(name, 1, if_allowed=_KEPT_FOR_EVER)
    if not cluster.partitions(name):
        _create(cluster, topic, replicas)
    return _verify(cluster, topic)


def _create(cluster: Cluster, topic: _Wanted, replicas: int | None) -> None:
    def create(settings: dict[str, str]) -> None:
        settings = {"cleanup.policy": topic.policy, **settings}
        new = [NewTopic(topic.name, topic.partitions, replicas or -1, config=settings)]
        cluster.ask(
            lambda admin: admin.create_topics(new, request_timeout=CALL_SECONDS)[
                topic.name
            ].result()
        )

    optional = topic.if_allowed
    try:
        try:
            create(optional)
        except KafkaException as error:
            if not optional or code_of(error) not in _FORBIDDEN:
                raise
            logger.warning(
                "topic %s: %s; going on without %s",
                *(topic.name, reason_of(error), " and ".join(optional)),
            )
            create({})
        logger.info("created topic %s with %d partitions", topic.name, topic.partitions)
    except KafkaException as error:
        if code_of(error) in _REFUSED:
            raise ConfigError(
                f"topic {topic.name!r} does not exist and cannot be created: {reason_of(error)}; "
                f"create it with {topic.partitions} partitions and cleanup.policy={topic.policy}"
            ) from None
        if code_of(error) != KafkaError.TOPIC_ALREADY_EXISTS:
            raise


def _verify(cluster: Cluster, topic: _Wanted) -> int:
    count = len(cluster.partitions_if_any(topic.name))
    if not count:
        raise Unavailable(f"the brokers have not heard of the new topic {topic.name!r}")
    found = cluster.settings(topic.name)
    if found.get("cleanup.policy", topic.policy) != topic.policy:
        raise ConfigError(
            f"topic {topic.name!r}: found cleanup.policy={found['cleanup.policy']}, expected "
            f"{topic.policy}, or records would be lost; alter the topic"
        )
    if int(found.get("max.message.bytes", MESSAGE_BYTES)) < MESSAGE_BYTES:
        raise ConfigError(
            f"topic {topic.name!r}: found max.message.bytes={found['max.message.bytes']}, "
            f"expected at least {MESSAGE_BYTES}; alter the topic"
        )
    return count


def _grow(cluster: Cluster, topic: str, partitions: int) -> None:
    more = [NewPartitions(topic, partitions)]
    try:
        cluster.ask(
            lambda admin: admin.create_partitions(more, request_timeout=CALL_SECONDS)[
                topic
            ].result()
        )
    except KafkaException as error:
        # The count is called invalid if another worker was first.
        if code_of(error) in _REFUSED - {KafkaError.INVALID_PARTITIONS}:
            raise ConfigError(
                f"topic {topic!r} has fewer partitions than the input and cannot be given more: "
                f"{reason_of(error)}; raise them to {partitions}"
            ) from None
        raise
    raise Unavailable(f"topic {topic!r} is being given {partitions} partitions")


def _warn_of_compaction(cluster: Cluster, options: KafkaOptions) -> None:
    found = cluster.settings(options.input_topic)
    lag_seconds = int(found.get("min.compaction.lag.ms", 0)) / 1000
    between = (
        seconds_for(found) if options.checkpoint_seconds == "auto" else options.checkpoint_seconds
    )
    if "compact" in found.get("cleanup.policy", "") and lag_seconds <= between:
        logger.warning(
            "topic %s is compacted, which can remove records that recovery must read again; "
            "set its min.compaction.lag.ms well above kafka.checkpoint_seconds",
            options.input_topic,
        )


def _warn_of_one_replica(cluster: Cluster, topic: str) -> None:
    single = any(len(partition.replicas) == 1 for partition in cluster.partitions(topic))
    if single and (brokers := cluster.brokers(topic)) > 1:
        logger.warning(
            "topic %s has one replica on a cluster of %d brokers, so losing one broker loses "
            "models; add replicas with kafka-reassign-partitions.sh, and set "
            "kafka.replication_factor for topics that are yet to be created",
            *(topic, brokers),
        )
