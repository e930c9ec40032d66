"""librdkafka's clients, set up as the service needs them."""

import logging
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

from streamdepth.config.kafka import MASK, KafkaOptions
from streamdepth.errors import ConfigError
from streamdepth.kafka.deadlines import within
from streamdepth.kafka.errors import DENIED, BrokerError, Unavailable, code_of

CONNECT_SECONDS = 10

_CONSUMER_DEFAULTS = {
    "session.timeout.ms": 15_000,
    "heartbeat.interval.ms": 1000,
    "fetch.wait.max.ms": 100,
    # librdkafka's own second of rest after its queue fills would starve a busy worker.
    "fetch.queue.backoff.ms": 20,
    # In a backlog, long runs of one partition give each key's model more rows at a time.
    "max.partition.fetch.bytes": 4 * 2**20,
}
_PRODUCER_DEFAULTS = {
    "transaction.timeout.ms": 30_000,
    "compression.type": "lz4",
    "queue.buffering.max.kbytes": 65_536,
}


class _ClientLog:
    """Stands where librdkafka expects a logger."""

    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._scrub = scrub

    def log(self, level: int, template: str, facility: str, *parts: str) -> None:
        # One table serves producers and consumers, and each warns of the other's settings.
        if facility != "CONFWARN":
            line = self._scrub(template % (facility, *parts))
            # Debug lines come only when kafka.client asks for them, so they must show.
            logging.getLogger("streamdepth.kafka.client").log(max(level, logging.INFO), "%s", line)


def _msk_login(region: str) -> Callable[[str], tuple[str, float]]:
    """The callback that signs a token for Amazon MSK, with the AWS credentials at hand."""
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise ConfigError(
            "kafka.msk_iam_region needs an extra: pip install 'streamdepth[msk]'"
        ) from None

    def token(_: str) -> tuple[str, float]:
        try:
            text, expiry_ms = MSKAuthTokenProvider.generate_auth_token(region)
        except Exception as error:  # The client would say only that the callback failed.
            logging.getLogger(__name__).warning("cannot sign a token for MSK: %r", error)
            raise
        return text, expiry_ms / 1000

    return token


class Clients:
    """Makes every client of one worker."""

    def __init__(self, options: KafkaOptions) -> None:
        self.options = options
        self.user_settings = dict(options.client)
        self.user_settings.pop("delivery.report.only.error", None)  # The service asks for none.
        self._transactional_id = f"{options.group_id}-{uuid.uuid4()}"
        self._login: dict[str, Any] = {}
        if options.msk_iam_region is not None:
            self._login = {
                "security.protocol": "SASL_SSL",
                "sasl.mechanism": "OAUTHBEARER",
                "oauth_cb": _msk_login(options.msk_iam_region),
            }

    @property
    def transaction_seconds(self) -> float:
        """How long the broker lets a transaction stay open."""
        return int(self.producer_settings()["transaction.timeout.ms"]) / 1000

    def scrub(self, text: str) -> str:
        """The text, with every secret masked."""
        for secret in sorted(self.options.secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    def consumer_settings(self) -> dict[str, Any]:
        """For a consumer that commits nothing and never moves to another offset by itself."""
        return self._settings(_CONSUMER_DEFAULTS) | {
            "group.id": self.options.group_id,
            "group.protocol": "classic",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "error",
            "enable.partition.eof": True,
        }

    def producer_settings(self) -> dict[str, Any]:
        """For a transactional producer. Once initialised, it fences this worker's earlier ones."""
        return self._settings(_PRODUCER_DEFAULTS) | {
            "transactional.id": self._transactional_id,
            "delivery.report.only.error": True,
        }

    def consumer(self) -> Consumer:
        return self.make(Consumer, self.consumer_settings())

    def producer(self) -> Producer:
        return self.make(Producer, self.producer_settings())

    def plain_producer(self) -> Producer:
        """Without transactions, so that its login needs only the right to write."""
        return self.make(Producer, self._settings({}))

    def admin(self, **more: Any) -> AdminClient:
        return self.make(AdminClient, self._settings({}) | more)

    def connect(self) -> AdminClient:
        """An admin client that has reached the cluster, or an error that says why it cannot."""
        errors: dict[int, str] = {}

        def remember(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                errors[error.code()] = self.scrub(error.str())

        servers = self.options.bootstrap_servers
        try:
            admin = self.admin(error_cb=remember)
        except Unavailable as error:
            raise ConfigError(f"cannot log in to {servers}: {error}") from None
        deadline = time.monotonic() + CONNECT_SECONDS
        while time.monotonic() < deadline:
            try:
                within(2, partial(admin.list_topics, self.options.input_topic, timeout=1))
            except (KafkaException, Unavailable):
                admin.poll(0)
            else:
                return admin
            if KafkaError._AUTHENTICATION in errors:
                raise ConfigError(
                    f"{servers} refused the login: {errors[KafkaError._AUTHENTICATION]}; "
                    "check the sasl settings in kafka.client"
                )
        raise BrokerError(
            f"cannot reach a broker at {servers} within {CONNECT_SECONDS} s: "
            f"{'; '.join(errors.values()) or 'no answer'}; "
            "check kafka.bootstrap_servers, and security.protocol in kafka.client"
        )

    def make(self, kind: Any, settings: dict[str, Any]) -> Any:
        """A client of that class."""
        try:
            return kind(settings)
        except KafkaException as error:
            if code_of(error) == KafkaError.SASL_AUTHENTICATION_FAILED:
                raise Unavailable(f"no token for the login: {error.args[0].str()}") from None
            raise self.refusal(error) from None
        except (ImportError, TypeError, ValueError) as error:  # from the client's Python half
            raise ConfigError(f"kafka.client: {self.scrub(str(error))}") from None

    def refusal(self, error: KafkaException) -> ConfigError:
        """The error for settings that librdkafka does not accept."""
        return ConfigError(f"kafka.client: {self.scrub(error.args[0].str())}")

    def failure(self, error: KafkaException) -> ConfigError | BrokerError:
        """The error with which a command ends when the cluster has failed a request."""
        reason = f"Kafka at {self.options.bootstrap_servers}: {self.scrub(error.args[0].str())}"
        if code_of(error) in DENIED:
            return ConfigError(f"{reason.rstrip('.')}; grant this login the right")
        return BrokerError(reason)

    def _settings(self, defaults: dict[str, Any]) -> dict[str, Any]:
        return {
            "client.id": "streamdepth",
            "socket.nagle.disable": True,
            **defaults,
            **self._login,
            **self.user_settings,
            "bootstrap.servers": self.options.bootstrap_servers,
            "allow.auto.create.topics": False,
            "logger": _ClientLog(self.scrub),
        }
