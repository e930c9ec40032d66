"""librdkafka's clients, set up as the service needs them."""

import logging
import time
import uuid
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streamdepth.config.kafka import MASK, KafkaOptions
from streamdepth.errors import ConfigError
from streamdepth.kafka.errors import BrokerError

CONNECT_SECONDS = 10

# What an outage, an election or another worker's open transaction looks like.
TRANSIENT = {
    KafkaError._ALL_BROKERS_DOWN,
    KafkaError._MAX_POLL_EXCEEDED,
    KafkaError._RESOLVE,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError._WAIT_COORD,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NETWORK_EXCEPTION,
    KafkaError.NOT_COORDINATOR,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.UNSTABLE_OFFSET_COMMIT,
}

DENIED = {
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}

_CONSUMER_DEFAULTS = {
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,
    "fetch.wait.max.ms": 100,
    # librdkafka's own second of rest after its queue fills would starve a busy worker.
    "fetch.queue.backoff.ms": 20,
}
_PRODUCER_DEFAULTS = {
    "transaction.timeout.ms": 30_000,
    "compression.type": "lz4",
    "queue.buffering.max.kbytes": 65_536,
    "delivery.report.only.error": True,
}


def scrub(text: str, options: KafkaOptions) -> str:
    """The text, with every secret masked."""
    for secret in sorted(options.secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def check_settings(options: KafkaOptions) -> None:
    """Have librdkafka judge each name and value in `[kafka.client]`, without connecting."""
    # It reads settings in order, so an unknown last one stops it before it starts a client.
    last = "end.of.settings"
    try:
        Producer({**options.client, last: ""})
    except KafkaException as error:
        if last not in error.args[0].str():
            raise _refused(error, options) from None


def _refused(error: KafkaException, options: KafkaOptions) -> ConfigError:
    return ConfigError(f"kafka.client: {scrub(error.args[0].str(), options)}")


class _ClientLog:
    """Stands where librdkafka expects a logger."""

    def __init__(self, options: KafkaOptions) -> None:
        self._options = options

    def log(self, level: int, template: str, facility: str, *parts: str) -> None:
        # One table serves producers and consumers, and each warns of the other's settings.
        if facility != "CONFWARN":
            line = scrub(template % (facility, *parts), self._options)
            # Debug lines come only when kafka.client asks for them, so they must show.
            logging.getLogger("streamdepth.kafka.client").log(max(level, logging.INFO), "%s", line)


class Clients:
    """Makes every client of one worker."""

    def __init__(self, options: KafkaOptions) -> None:
        self.options = options
        self._transactional_id = f"{options.group_id}-{uuid.uuid4()}"

    def consumer(self) -> Consumer:
        """A consumer that commits nothing and never moves to another offset by itself."""
        fixed = {
            "group.id": self.options.group_id,
            "group.protocol": "classic",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "error",
            "enable.partition.eof": True,
        }
        return self._make(Consumer, _CONSUMER_DEFAULTS, fixed)

    def producer(self) -> Producer:
        """A transactional producer. Once initialised, it fences this worker's earlier ones."""
        fixed = {"transactional.id": self._transactional_id}
        return self._make(Producer, _PRODUCER_DEFAULTS, fixed)

    def connect(self) -> AdminClient:
        """An admin client that has reached the cluster, or an error that says why it cannot."""
        errors: dict[int, str] = {}

        def note(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                errors[error.code()] = scrub(error.str(), self.options)

        admin = self._make(AdminClient, {}, {"error_cb": note})
        servers = self.options.bootstrap_servers
        deadline = time.monotonic() + CONNECT_SECONDS
        while time.monotonic() < deadline:
            try:
                admin.list_topics(self.options.input_topic, timeout=1)
            except KafkaException:
                admin.poll(0)
            else:
                return admin
            if KafkaError._AUTHENTICATION in errors:
                raise ConfigError(
                    f"{servers} refused the login: {errors[KafkaError._AUTHENTICATION]}; "
                    "check sasl.mechanism, sasl.username and sasl.password in kafka.client"
                )
        raise BrokerError(
            f"cannot reach a broker at {servers} within {CONNECT_SECONDS} s: "
            f"{'; '.join(errors.values()) or 'no answer'}; "
            "check kafka.bootstrap_servers, and security.protocol in kafka.client"
        )

    def _make(self, kind: Any, defaults: dict[str, Any], fixed: dict[str, Any]) -> Any:
        settings = {
            "client.id": "streamdepth",
            "socket.nagle.disable": True,
            **defaults,
            **self.options.client,
            "bootstrap.servers": self.options.bootstrap_servers,
            "allow.auto.create.topics": False,
            "logger": _ClientLog(self.options),
            **fixed,
        }
        try:
            return kind(settings)
        except KafkaException as error:
            raise _refused(error, self.options) from None
